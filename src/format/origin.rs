//! Where a field comes from.

use std::path::{Path, PathBuf};

use super::foreign;
use super::table::TableOptions;
use crate::engine::field::{Pattern, Shape};

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Pattern(Pattern, Shape),
    /// `-` is standard input.
    File {
        path: PathBuf,
        table: TableOptions,
    },
}

impl Origin {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Pattern(..) => None,
            Self::File { path, .. } => Some(path),
        }
    }

    pub fn is_pattern(&self) -> bool {
        matches!(self, Self::Pattern(..))
    }

    /// A short name for a heading: the pattern's, or the file's without its folder.
    pub fn name(&self) -> String {
        match self {
            Self::Pattern(pattern, _) => pattern.name().into(),
            Self::File { path, .. } if path == "-" => "standard input".into(),
            Self::File { path, .. } => path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into(),
        }
    }

    /// `error` with the file's name before it, and in the command that a reader advises, which has `FILE` for it.
    pub(super) fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let text = format!("{error:#}");
        let error = match (self.path(), text.rsplit_once(" FILE")) {
            (Some(path), Some((start, end))) if end.contains('`') => {
                anyhow::anyhow!("{start} {}{end}", foreign::as_argument(path))
            }
            _ => error,
        };
        error.context(self.cannot_read())
    }

    pub(super) fn cannot_read(&self) -> String {
        match self.path() {
            Some(path) if path != "-" => format!("cannot read {}", path.display()),
            _ => format!("cannot read {}", self.name()),
        }
    }
}
