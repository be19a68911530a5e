//! Overlays, which receive the keys while they are open.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ValueEnum;

use crate::engine::field::Pattern;
use crate::format::{Dataset, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Iteration,
    Sigma,
    Options,
    Slice,
    FileName,
}

impl Question {
    /// The words before the answer, and examples of one.
    pub fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Iteration => ("go to", "an iteration, such as 250 or 1e5"),
            Self::Sigma => ("σ of one iteration", "2, 5km or x=2,y=0"),
            Self::Options => (":", ""),
            Self::Slice => ("go to slice", "an index from 0, such as 3, 3,1 or time=3"),
            Self::FileName => ("write to", "the extension picks the format"),
        }
    }
}

pub enum Overlay {
    Help {
        scroll: usize,
    },
    /// `selected` is among the completions, where the question has any.
    Prompt {
        question: Question,
        answer: String,
        selected: usize,
    },
    Picker {
        source: Dataset,
        choices: Vec<Variable>,
        selected: usize,
    },
    Browser(Browser),
}

/// A setting that a key goes round. Its choices are shown for a moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cycle {
    View,
    Colors,
    Range,
    Stretch,
    Shade,
    Graphics,
    Boundary,
    Missing,
    Strategy,
    Device,
    Dimension,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Pattern(Pattern),
    Folder(OsString),
    File(OsString),
}

impl Entry {
    pub fn name(&self) -> String {
        match self {
            Self::Pattern(pattern) => pattern.name().to_owned(),
            Self::Folder(name) | Self::File(name) => name.to_string_lossy().into_owned(),
        }
    }
}

/// The list of patterns and files to open.
#[derive(Default)]
pub struct Browser {
    /// Empty for the working directory, which alone has the patterns.
    pub folder: PathBuf,
    /// Those of the folder, once it has been read.
    pub entries: Vec<Entry>,
    pub typed: String,
    /// Among the matches.
    pub selected: usize,
}

impl Browser {
    /// The entries whose names hold what was typed, with one of exactly that name first.
    pub fn matches(&self) -> Vec<Entry> {
        let patterns = if self.folder.as_os_str().is_empty() { Pattern::value_variants() } else { &[] };
        let all = patterns.iter().copied().map(Entry::Pattern).chain(self.entries.iter().cloned());
        let typed = self.typed.to_lowercase();
        let mut matches: Vec<Entry> = all.filter(|entry| entry.name().to_lowercase().contains(&typed)).collect();
        matches.sort_by_key(|entry| entry.name() != self.typed);
        matches
    }
}
