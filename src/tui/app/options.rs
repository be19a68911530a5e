//! What the command line settles.

use std::path::PathBuf;

use crate::engine::domain::Width;
use crate::engine::field::{Boundary, Shape};
use crate::engine::request::{PerDimension, Request};
use crate::format::{Choice, Origin};
use crate::report::color::GivenLook;

pub struct Options {
    pub origin: Origin,
    /// Applies to `origin`, and to no input that is opened later.
    pub choice: Choice,
    /// What one iteration is.
    pub request: Request,
    /// Whether patterns are shown off with a wider smoothing, as they are when no option says how to smooth.
    pub showcases_patterns: bool,
    /// Whether a file gets a width that shows on it, in place of the default.
    pub picks_widths: bool,
    /// Whether the user chose `origin`, which is then no showcase.
    pub is_origin_named: bool,
    pub shows_removed: bool,
    pub colors: GivenLook,
    pub first_iteration: u64,
    pub check: bool,
    /// The file of a user's kernel.
    pub kernel: Option<PathBuf>,
    pub has_workgroup: bool,
    pub names_graphics: bool,
    /// The size of a pattern that is picked from the list.
    pub pattern_size: Shape,
    /// What `~` stands for.
    pub home: Option<PathBuf>,
}

impl Options {
    pub fn opens_the_showcase(&self) -> bool {
        self.showcases_patterns && !self.is_origin_named
    }

    pub fn choice_for(&self, origin: &Origin) -> Choice {
        if *origin == self.origin { self.choice.clone() } else { Choice::default() }
    }

    pub fn request_for(&self, origin: &Origin) -> Request {
        /// In cells: over half a pixel of the showcase at 80×24, so that one iteration shows there.
        const SHOWCASE_SIGMA: f64 = 5.0;
        let is_named = self.is_origin_named && *origin == self.origin;
        if !self.showcases_patterns || !origin.is_pattern() || is_named {
            return self.request.clone();
        }
        // Fixed edges would leave a rough frame around it.
        let sigma = Some(PerDimension::One(Some(Width::of_cells(SHOWCASE_SIGMA).into())));
        Request { sigma, boundary: Some(PerDimension::One(Boundary::Reflect)), ..self.request.clone() }
    }

    /// A range and an exaggeration suit only the input that they were given for.
    pub fn colors_for(&self, origin: &Origin) -> GivenLook {
        if *origin == self.origin { self.colors } else { GivenLook { range: None, exaggerate: None, ..self.colors } }
    }
}
