//! What the command line settles.

use std::path::PathBuf;

use anyhow::Result;

use super::GivenWidth;
use crate::{
    engine::{domain::Geo, field::Shape, op::StencilKind},
    format::{Choice, Origin},
    report::color::GivenLook,
    tui::live::Pace,
};

/// Gives a width, and notices about its conversion to cells.
type ParseSigma = fn(&str, StencilKind, &Geo) -> Result<(GivenWidth, Vec<String>)>;

pub struct Options {
    pub origin: Origin,
    /// Applies to `origin`, and to no input that is opened later.
    pub choice: Choice,
    pub colors: GivenLook,
    pub first_iteration: u64,
    pub pace: Pace,
    pub check: bool,
    /// The file of a user's kernel.
    pub kernel: Option<PathBuf>,
    pub has_workgroup: bool,
    pub names_graphics: bool,
    /// The size of a pattern that is picked from the list.
    pub pattern_size: Shape,
    /// What `~` stands for.
    pub home: Option<PathBuf>,
    /// These two read what the user types as the options of the same meaning are read.
    pub parse_iteration: fn(&str) -> Result<u64>,
    pub parse_sigma: ParseSigma,
}

impl Options {
    pub fn choice_for(&self, origin: &Origin) -> Choice {
        if *origin == self.origin { self.choice.clone() } else { Choice::default() }
    }

    /// A range and an exaggeration suit only the input that they were given for.
    pub fn colors_for(&self, origin: &Origin) -> GivenLook {
        if *origin == self.origin { self.colors } else { GivenLook { range: None, exaggerate: None, ..self.colors } }
    }
}
