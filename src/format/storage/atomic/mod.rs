//! A file that appears whole or not at all.

mod cleanup;
#[cfg(target_os = "linux")]
mod unnamed;

pub use cleanup::{leave_signals_to_caller, remove_unfinished_files, survive_memory_limit};

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cleanup::Temporary;

/// Bytes that are gathered for one call to the system.
pub const WRITE_BUFFER: usize = 1 << 18;

/// Where the bytes wait until the commit.
enum Stage {
    /// In the target's folder but without a name, so that not even a kill leaves anything.
    #[cfg(target_os = "linux")]
    Unnamed,
    Named(Temporary),
    /// In the system's temporary folder, to be copied to this device or pipe.
    CopyTo(Box<dyn Write + Send + Sync>, Option<Temporary>),
}

/// Create it before the work, so that an unwritable path fails early; write to it; then commit.
/// Dropped without a commit, it leaves nothing behind and any existing file as it was.
pub struct AtomicFile {
    file: File,
    stage: Stage,
    /// As the user gave it.
    path: PathBuf,
    /// With symbolic links followed, so that a link stays a link.
    target: PathBuf,
}

impl AtomicFile {
    pub fn create(path: &Path) -> Result<Self> {
        Self::stage(path, false).with_context(|| cannot_write(path))
    }

    /// As [`Self::create`], with a temporary name by which other processes can open it.
    pub fn create_named(path: &Path) -> Result<Self> {
        Self::stage(path, true).with_context(|| cannot_write(path))
    }

    /// Its bytes go to standard output on commit.
    pub fn for_stdout() -> Result<Self> {
        ensure!(!io::stdout().is_terminal(), "standard output is a terminal; pipe -o - into a program, or name a file");
        cleanup::survive_file_size_limit();
        let path = PathBuf::from("standard output");
        let file = tempfile::tempfile().with_context(|| cannot_write(&path))?;
        Ok(Self { file, stage: Stage::CopyTo(Box::new(io::stdout()), None), target: path.clone(), path })
    }

    fn stage(path: &Path, needs_name: bool) -> Result<Self> {
        cleanup::survive_file_size_limit();
        let names_folder =
            path.as_os_str().as_encoded_bytes().last().is_none_or(|&end| std::path::is_separator(end.into()));
        ensure!(!names_folder && !path.is_dir(), "it is a folder; give a file name");
        let existing = match File::options().write(true).open(path) {
            Ok(file) => Some((file.metadata()?, file)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        let target = follow_links(path);
        let (file, stage) = match existing {
            Some((metadata, device)) if !metadata.is_file() => {
                (tempfile::tempfile()?, Stage::CopyTo(Box::new(device), None))
            }
            existing => {
                let folder = folder_of(&target);
                ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
                let (file, stage) = stage_in(folder, needs_name)?;
                if let Some((metadata, _)) = existing {
                    // Some file systems have no permissions to set.
                    let _ = file.set_permissions(metadata.permissions());
                }
                (file, stage)
            }
        };
        Ok(Self { file, stage, path: path.into(), target })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Hands `write` a buffered writer.
    pub fn write_with(&self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut writer = BufWriter::with_capacity(WRITE_BUFFER, &self.file);
        write(&mut writer)?;
        Ok(writer.flush()?)
    }

    /// A name for the unfinished file, for a library that takes no open file.
    pub fn name_for_library(&mut self) -> Result<PathBuf> {
        match &mut self.stage {
            Stage::Named(temporary) => Ok(temporary.path().into()),
            #[cfg(target_os = "linux")]
            Stage::Unnamed => {
                let ((), temporary) = Temporary::make(folder_of(&self.target), |name| unnamed::link(&self.file, name))?;
                self.stage = Stage::Named(temporary);
                self.name_for_library()
            }
            Stage::CopyTo(_, name) => {
                let (file, temporary) = Temporary::make(&std::env::temp_dir(), create_new)?;
                self.file = file;
                Ok(name.insert(temporary).path().into())
            }
        }
    }

    pub fn temporary_path(&self) -> Option<&Path> {
        if let Stage::Named(temporary) = &self.stage { Some(temporary.path()) } else { None }
    }

    /// Puts the file in place, over any that has its name.
    pub fn commit(mut self) -> Result<()> {
        // Without this, a power cut could keep the new name and lose both the old bytes and the new.
        if !matches!(self.stage, Stage::CopyTo(..)) && self.target.exists() {
            self.file.sync_all().with_context(|| cannot_write(&self.path))?;
        }
        let done = match self.stage {
            #[cfg(target_os = "linux")]
            Stage::Unnamed => unnamed::replace(&self.file, folder_of(&self.target), &self.target),
            Stage::Named(temporary) => temporary.rename(&self.target),
            Stage::CopyTo(mut device, _) => match self.file.rewind().and_then(|()| copy(&self.file, &mut device)) {
                Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
                _ => Ok(()),
            },
        };
        done.with_context(|| cannot_write(&self.path))
    }

    /// The name that [`Self::commit_new`] would give `path` now.
    pub fn free_name(path: &Path) -> PathBuf {
        (1..).map(|number| numbered(path, number)).find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
    }

    /// Puts the file in place under the first free name of `a.png`, `a-2.png`, `a-3.png`, …, and returns that name.
    pub fn commit_new(mut self) -> Result<PathBuf> {
        let mut number = 1;
        loop {
            let path = numbered(&self.path, number);
            let done = match &mut self.stage {
                #[cfg(target_os = "linux")]
                Stage::Unnamed => unnamed::link(&self.file, &path),
                Stage::Named(temporary) => temporary.rename_new(&path),
                Stage::CopyTo(..) => Err(io::Error::other("it exists, and is not a file")),
            };
            match done {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                done => return done.with_context(|| cannot_write(&path)).map(|()| path),
            }
        }
    }
}

/// Unbuffered. Errors name the file.
impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", cannot_write(&self.path)));
        self.file.write(bytes).map_err(named)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn copy(file: &File, device: &mut dyn Write) -> io::Result<()> {
    io::copy(&mut BufReader::with_capacity(WRITE_BUFFER, file), device)?;
    device.flush()
}

/// The output's own folder, where it is a file, since the system's temporary folder is often small, or is memory itself.
pub fn folder_for_scratch(output: Option<&Path>) -> PathBuf {
    let is_a_file = |path: &&Path| *path != "-" && path.metadata().map_or(true, |existing| existing.is_file());
    output.filter(is_a_file).map_or_else(std::env::temp_dir, |path| folder_of(&follow_links(path)).into())
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn stage_in(folder: &Path, needs_name: bool) -> io::Result<(File, Stage)> {
    match needs_name {
        #[cfg(target_os = "linux")]
        false if let Ok(file) = unnamed::create(folder) => Ok((file, Stage::Unnamed)),
        _ => Temporary::make(folder, create_new).map(|(file, temporary)| (file, Stage::Named(temporary))),
    }
}

fn create_new(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).open(path)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet. Opening has ruled out a loop.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.into()), next).take(64).last().unwrap_or_default()
}

fn numbered(path: &Path, number: u64) -> PathBuf {
    if number == 1 {
        return path.into();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_commit_changes_the_folder() {
        for create in [AtomicFile::create, AtomicFile::create_named] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("a.1.png");
            let written = |text: &str| {
                let mut file = create(&path).unwrap();
                file.write_all(text.as_bytes()).unwrap();
                file
            };
            assert_eq!(written("first").commit_new().unwrap(), path);
            drop(written("dropped"));
            let second = written("second").commit_new().unwrap();
            assert_eq!(second, folder.path().join("a.1-2.png"));
            assert_eq!([&path, &second].map(|path| fs::read_to_string(path).unwrap()), ["first", "second"]);
            written("third").commit().unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), "third");
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        }
    }
}
