//! What the command line settles.

use anyhow::Result;

use super::GivenWidth;
use crate::{engine::field::geo::Geo, format::Request, report::color::ColorArgs};

/// Gives a width, and notices about its conversion to cells.
type ParseSigma = fn(&str, &Geo) -> Result<(GivenWidth, Vec<String>)>;

pub struct Options {
    /// The input's name, shown until it is open.
    pub name: String,
    pub request: Request,
    pub colors: ColorArgs,
    pub first_iteration: u64,
    pub check: bool,
    /// Whether the heatmap is drawn in the terminal's own pixels.
    pub real_pixels: bool,
    /// These two read what the user types as the options of the same meaning are read.
    pub parse_iteration: fn(&str) -> Result<u64>,
    pub parse_sigma: ParseSigma,
}
