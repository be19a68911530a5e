//! Options that say which field to read.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::engine::field::{Pattern, Shape, Window};
use crate::format::{Choice, Mark, Nodata, Origin, Separator, SliceChoice, TableOptions};

const DEFAULT_SIZE: Shape = Shape::new(1000, 1000);

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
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
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
pub struct ChoiceArgs {
    /// The size of a pattern (1000 unless given), or of a text file with one value a line
    #[arg(long, value_name = "N|WxH", help_heading = "Input")]
    pub size: Option<Shape>,
    /// The variable, key or HDU, where the file holds several; for run also A,B or all
    #[arg(long, value_name = "NAME", help_heading = "Input")]
    pub field: Option<String>,
    /// Indices from 0 into the leading dimensions (time, band, page, channel); all, or a range such as 10:20, takes several; luma makes a colour picture grey
    #[arg(long, value_name = "I[,J]|all", help_heading = "Input")]
    pub slice: Option<SliceChoice>,
    /// One more value that means missing; none keeps the markers, such as -9999, that the file does not declare
    #[arg(long, value_name = "V|none", allow_hyphen_values = true, help_heading = "Input")]
    pub nodata: Option<Nodata>,
    /// A field of the same shape; cells are missing where it is 0 or missing
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath, help_heading = "Input")]
    pub mask: Option<PathBuf>,
    /// The mask's variable, key or HDU: in the input, unless --mask names a file
    #[arg(long, value_name = "NAME", help_heading = "Input")]
    pub mask_field: Option<String>,
    /// A field of the same shape that gives each cell a weight, such as 1/variance or an exposure
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath, help_heading = "Input")]
    pub weights: Option<PathBuf>,
    /// The weights' variable, key or HDU: in the input, unless --weights names a file
    #[arg(long, value_name = "NAME", help_heading = "Input")]
    pub weights_field: Option<String>,
    /// Only this part of the field; run reads the cells around it too
    #[arg(long, value_name = "ROW,COL,HEIGHT,WIDTH", help_heading = "Input")]
    pub window: Option<Window>,
    /// Whether a row names the columns [default: guessed]
    #[arg(long, value_name = "yes|no", value_parser = yes_or_no, num_args = 0..=1, default_missing_value = "yes", help_heading = "Text tables")]
    pub header: Option<bool>,
    /// Whether the first column names the rows [default: guessed]
    #[arg(long, value_name = "yes|no", value_parser = yes_or_no, num_args = 0..=1, default_missing_value = "yes", help_heading = "Text tables")]
    pub index: Option<bool>,
    /// What separates the cells: space, tab, or a character such as ';' [default: guessed]
    #[arg(long, value_name = "C", help_heading = "Text tables")]
    pub delimiter: Option<Separator>,
    /// The decimal mark; the other one may group thousands [default: guessed]
    #[arg(long, value_name = "point|comma", help_heading = "Text tables")]
    pub decimal: Option<Mark>,
}

/// A number is refused: in pandas 0 names the header's row, and elsewhere it counts the rows to skip.
fn yes_or_no(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "yes" | "true" => Ok(true),
        "no" | "false" | "none" => Ok(false),
        _ => bail!("expected yes or no"),
    }
}

impl ChoiceArgs {
    pub fn origin(&self, path: PathBuf) -> Origin {
        let Self { size, header, index, delimiter, decimal, .. } = *self;
        Origin::File { path, table: TableOptions { size, header, index, delimiter, decimal } }
    }

    pub fn choice(&self) -> Choice {
        let Self { field, slice, nodata, window, mask, mask_field, weights, weights_field, .. } = self.clone();
        Choice { field, slice, nodata, window, mask, mask_field, weights, weights_field, ..Choice::default() }
    }
}

impl InputArgs {
    pub fn origin(&self) -> Origin {
        match &self.file {
            Some(path) => self.choice.origin(path.clone()),
            None => Origin::Pattern(self.pattern.unwrap_or(Pattern::Step), self.choice.size.unwrap_or(DEFAULT_SIZE)),
        }
    }
}
