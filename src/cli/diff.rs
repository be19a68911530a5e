//! The `diff` command: the largest difference between two fields, and where it is.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::info::{add_notices, bands};
use super::input::ChoiceArgs;
use super::{Outcome, output};
use crate::engine::field::Summary;
use crate::engine::text::number;
use crate::format::{Choice, Dataset, Selection};

/// Compare two fields: the largest difference, and where it is
#[derive(clap::Args)]
pub struct DiffArgs {
    /// A file in any supported format; - for standard input
    #[arg(value_hint = clap::ValueHint::FilePath)]
    a: PathBuf,
    /// The file to compare it with
    #[arg(value_hint = clap::ValueHint::FilePath)]
    b: PathBuf,
    /// The difference allowed, relative to the largest |value| in either file
    #[arg(long, value_name = "T", default_value = "1e-5", allow_hyphen_values = true)]
    tolerance: f64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choice: ChoiceArgs,
}

#[derive(Clone, Copy)]
struct Cell {
    slice: usize,
    row: usize,
    col: usize,
    values: [f32; 2],
}

#[derive(Default)]
struct Comparison {
    largest: f64,
    /// Where that is, among the cells that are valid in both.
    worst: Option<Cell>,
    /// Cells that are missing in only one, and the first of them.
    unmatched: u64,
    first_unmatched: Option<Cell>,
    magnitude: f32,
}

pub fn main(args: DiffArgs) -> Result<Outcome> {
    ensure!(args.tolerance >= 0.0 && args.tolerance.is_finite(), "--tolerance must be a finite number, 0 or more");
    ensure!(args.a != *"-" || args.b != *"-", "only one of the files can be standard input");
    let datasets = [Dataset::open(&args.choice.origin(args.a))?, Dataset::open(&args.choice.origin(args.b))?];
    let [a, b] = select_both(&datasets, &args.choice.choice())?;
    let size = |side: &Selection| match side.slices() {
        1 => format!("{} is {}", side.dataset().origin().name(), side.shape()),
        slices => format!("{} is {slices} slices of {}", side.dataset().origin().name(), side.shape()),
    };
    ensure!((a.shape(), a.slices()) == (b.shape(), b.slices()), "the shapes differ: {}, and {}", size(&a), size(&b));

    let found = Comparison::of(&a, &b)?;
    let allowed = args.tolerance * f64::from(found.magnitude);
    let passed = found.largest <= allowed && found.unmatched == 0;
    if args.json {
        let place = |cell: Cell| json!({ "slice": cell.slice, "row": cell.row, "col": cell.col });
        output::print_json(&json!({
            "rows": a.shape().rows, "cols": a.shape().cols, "slices": a.slices(),
            "max_error": found.largest, "tolerance": allowed,
            "slice": found.worst.map(|cell| cell.slice), "row": found.worst.map(|cell| cell.row),
            "col": found.worst.map(|cell| cell.col), "values": found.worst.map(|cell| cell.values),
            "missing_in_one": found.unmatched, "first_missing_in_one": found.first_unmatched.map(place),
            "passed": passed,
        }))?;
    } else {
        output::print(found.describe(allowed, passed, a.slices() > 1))?;
    }
    Ok(if passed { Outcome::Done } else { Outcome::CheckFailed })
}

/// `--field` and `--slice` may be meant for one file only, as when a slice is compared with its own result.
fn select_both(datasets: &[Dataset; 2], choice: &Choice) -> Result<[Selection; 2]> {
    let has_fields = |dataset: &Dataset| dataset.choices().len() > 1;
    let has_slices = |dataset: &Dataset| dataset.variables().iter().any(|variable| variable.slices() > 1);
    let select = |own: &Dataset, other: &Dataset| {
        own.select(choice).or_else(|_| {
            let mut relaxed = choice.clone();
            if !has_fields(own) && (has_fields(other) || other.select(choice).is_ok()) {
                relaxed.field = None;
            }
            if !has_slices(own) && has_slices(other) {
                relaxed.slice = None;
            }
            own.select(&relaxed)
        })
    };
    Ok([select(&datasets[0], &datasets[1])?, select(&datasets[1], &datasets[0])?])
}

impl Comparison {
    fn of(a: &Selection, b: &Selection) -> Result<Self> {
        let (mut found, mut notices, mut cells) = (Self::default(), vec![], [vec![], vec![]]);
        for slice in 0..a.slices() {
            let mut sides = [a.rows(slice), b.rows(slice)];
            for band in bands(a) {
                for (side, cells) in sides.iter_mut().zip(&mut cells) {
                    cells.resize(band.shape().cells(), 0.0);
                    side.read(band, cells)?;
                    found.magnitude = found.magnitude.max(Summary::of(cells).magnitude());
                }
                for (i, (&a, &b)) in cells[0].iter().zip(&cells[1]).enumerate() {
                    found.add([a, b], || Cell {
                        slice,
                        row: band.row + i / band.cols,
                        col: i % band.cols,
                        values: [a, b],
                    });
                }
            }
            sides.iter().for_each(|side| add_notices(&mut notices, side.notices()));
        }
        notices.iter().for_each(output::notice);
        Ok(found)
    }

    fn add(&mut self, [a, b]: [f32; 2], cell: impl Fn() -> Cell) {
        let difference = (f64::from(a) - f64::from(b)).abs();
        if a.is_nan() != b.is_nan() {
            self.unmatched += 1;
            self.first_unmatched.get_or_insert_with(cell);
        } else if difference > self.largest || self.worst.is_none() && !a.is_nan() {
            (self.largest, self.worst) = (difference, Some(cell()));
        }
    }

    fn describe(&self, allowed: f64, passed: bool, has_slices: bool) -> String {
        let place = |Cell { slice, row, col, values }: Cell| {
            let [a, b] = values.map(|value| if value.is_nan() { "missing".into() } else { format!("{value:?}") });
            let slice = if has_slices { format!("slice {slice}, ") } else { String::new() };
            format!("{slice}row {row}, col {col} ({a} and {b})")
        };
        let largest = match self.worst {
            Some(cell) => format!(
                "largest difference {} of {} allowed, at {}",
                number(self.largest, 4),
                number(allowed, 4),
                place(cell)
            ),
            None => "no cell is valid in both".into(),
        };
        let unmatched = self
            .first_unmatched
            .map(|cell| format!("\ncells missing in only one file: {}, the first at {}", self.unmatched, place(cell)));
        format!("{}: {largest}{}", if passed { "same" } else { "different" }, unmatched.unwrap_or_default())
    }
}
