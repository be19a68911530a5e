//! Linux's files without a name (`O_TMPFILE`), which vanish with the process.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};

use super::cleanup::Temporary;

fn proc_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Fails on a file system without such files, and without the /proc that names them later.
pub fn create(folder: &Path) -> io::Result<File> {
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666))?);
    std::fs::metadata(proc_path(&file))?;
    Ok(file)
}

/// Fails if `path` exists.
pub fn link(file: &File, path: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, proc_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

/// `folder` is that of `path`.
pub fn replace(file: &File, folder: &Path, path: &Path) -> io::Result<()> {
    match link(file, path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Temporary::make(folder, |name| link(file, name))?.1.rename(path)
        }
        done => done,
    }
}
