//! Options that say which field to read.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    engine::field::{Pattern, Shape, Window},
    format::{Origin, Request, Selection, Slice, Source},
};

const DEFAULT_SIZE: Shape = Shape::new(1000, 1000);

#[derive(Clone, Debug, clap::Args)]
pub struct InputArgs {
    /// A .npy, .npz, text table, ESRI grid, PNG, JPEG, TIFF, NetCDF or FITS file; - for standard input
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub file: Option<PathBuf>,
    /// A built-in field in place of FILE [default: step, or terrain in the TUI if no option sets the field or the smoothing]
    #[arg(long, conflicts_with = "file", help_heading = "Input")]
    pub pattern: Option<Pattern>,
    #[command(flatten)]
    pub choice: ChoiceArgs,
}

/// The options that every command with an input takes.
#[derive(Clone, Debug, clap::Args)]
pub struct ChoiceArgs {
    /// The size of a pattern (1000 unless given), or of a text file with one value a line
    #[arg(long, value_name = "N|WxH", help_heading = "Input")]
    pub size: Option<Shape>,
    /// The variable, key or HDU, where the file holds several
    #[arg(long, value_name = "NAME", help_heading = "Input")]
    pub field: Option<String>,
    /// Indices from 0 into the leading dimensions (time, band, page, channel), or all
    #[arg(long, value_name = "I[,J]|all", help_heading = "Input")]
    pub slice: Option<Slice>,
    /// One more value that means missing
    #[arg(long, value_name = "V", allow_hyphen_values = true, help_heading = "Input")]
    pub nodata: Option<f64>,
    /// Read only this part of the field
    #[arg(long, value_name = "ROW,COL,HEIGHT,WIDTH", help_heading = "Input")]
    pub window: Option<Window>,
}

impl ChoiceArgs {
    pub fn origin(&self, path: PathBuf) -> Origin {
        Origin::File { path, size: self.size }
    }

    pub fn request(&self) -> Request {
        Request { field: self.field.clone(), slice: self.slice.clone(), nodata: self.nodata, window: self.window }
    }
}

impl InputArgs {
    pub fn origin(&self) -> Origin {
        match &self.file {
            Some(path) => self.choice.origin(path.clone()),
            None => Origin::Pattern(self.pattern.unwrap_or(Pattern::Step), self.choice.size.unwrap_or(DEFAULT_SIZE)),
        }
    }

    pub fn request(&self) -> Request {
        self.choice.request()
    }

    /// Opens the input and chooses from it. [`Selection::arguments`] is the way back.
    pub fn select(&self) -> Result<Selection> {
        let selection = Source::open(&self.origin())?.select(&self.request())?;
        selection.ensure_slices_are_maps()?;
        Ok(selection)
    }
}
