//! Watching a user's kernel for saves. It is polled, since editors replace files and NFS sends no events.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::engine::op::wgsl::UserKernel;
use crate::format::wgsl;

const PERIOD: Duration = Duration::from_millis(30);
/// An editor may empty or move the file for a moment while saving, so that is reported only after this many polls.
const LOOKS_AT_NOTHING: u32 = 10;

/// When the file was written, and its text or why it has none.
type Sighting = (Option<SystemTime>, Result<String, String>);

pub struct KernelFile {
    path: PathBuf,
    known: Sighting,
}

fn look(path: &Path) -> Sighting {
    let text = wgsl::read_source(path).map_err(|error| format!("{error:#}"));
    (path.metadata().and_then(|metadata| metadata.modified()).ok(), text)
}

impl KernelFile {
    /// Fails where there is no text to read.
    pub fn open(path: &Path) -> Result<Self> {
        let known = look(path);
        known.1.clone().map_err(anyhow::Error::msg)?;
        Ok(Self { path: path.to_owned(), known })
    }

    /// As it was last seen.
    pub fn kernel(&self) -> Result<Arc<UserKernel>> {
        let source = self.known.1.as_ref().map_err(|why| anyhow::Error::msg(why.clone()))?;
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        Ok(Arc::new(UserKernel::parse(&name, source)?))
    }

    /// Tells `report` of each save, for as long as the program runs. A pipe can be read only once.
    pub fn watch(mut self, report: impl Fn(Result<Arc<UserKernel>>)) {
        let (mut last, mut looks) = (self.known.clone(), 0);
        while !self.path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir()) {
            thread::sleep(PERIOD);
            let seen = look(&self.path);
            looks = if seen == last { looks + 1 } else { 0 };
            last = seen;
            // A file that is the same in two polls is no longer being written.
            let needed = if last.1.as_ref().is_ok_and(|text| !text.is_empty()) { 1 } else { LOOKS_AT_NOTHING };
            if looks >= needed && last != self.known {
                self.known = last.clone();
                report(self.kernel());
            }
        }
    }
}
