//! The `info` command: what a file holds.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::input::ChoiceArgs;
use super::{Outcome, output};
use crate::engine::domain::{Axis, Beams, Dimension, Geo, Quantity};
use crate::engine::field::{Summary, Window};
use crate::engine::text::{number, printable};
use crate::format::{Choice, Dataset, Selection, SliceChoice, Variable};

/// Cells read at a time, so that a file larger than memory can be described.
const BAND_CELLS: usize = 1 << 23;

/// A field with more cells than this, and with this many for each byte of its file, is nearly all unwritten or alike.
const HUGE: usize = 1 << 28;
const SPARSE_CELLS_PER_BYTE: u64 = 1 << 10;

/// Show the fields, dimensions, units, cell size and statistics of a file
#[derive(clap::Args)]
pub struct InfoArgs {
    /// The file; - for standard input
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choice: ChoiceArgs,
}

/// What the header says of one field.
struct FieldFacts {
    selection: Selection,
    geo: Geo,
    quantity: Quantity,
    beams: Beams,
}

pub fn main(args: InfoArgs) -> Result<Outcome> {
    let dataset = Dataset::open(&args.choice.origin(args.file))?;
    let choice = args.choice.choice();
    let names = match &choice.field {
        Some(name) => vec![name.clone()],
        None => dataset.choices().into_iter().map(|variable| variable.name).collect(),
    };
    let mut all_facts = vec![];
    for name in names {
        let choice = Choice { field: Some(name), ..choice.clone() };
        let every_slice =
            |_| dataset.select(&Choice { slice: choice.slice.clone().or(Some(SliceChoice::All)), ..choice.clone() });
        all_facts.push(FieldFacts::of(dataset.select(&choice).or_else(every_slice)?)?);
    }
    let (choices, mut notices) = (dataset.choices(), vec![]);
    let others = dataset.variables().iter().filter(|variable| !choices.contains(variable));
    let others: Vec<&str> = others.map(|variable| variable.name.as_str()).collect();
    if args.json {
        let fields = all_facts.iter().map(|facts| Ok(facts.json(facts.measure(&mut notices)?)));
        let fields: Vec<Value> = fields.collect::<Result<_>>()?;
        let file = dataset.origin().name();
        output::print_json(
            &json!({ "file": file, "format": dataset.format(), "fields": fields, "auxiliary": others }),
        )?;
    } else {
        print([format!("{}: {}", dataset.origin().name(), dataset.format())])?;
        for facts in &all_facts {
            // The header is not kept waiting for the cells.
            print(facts.lines())?;
            print(facts.statistics(facts.measure(&mut notices)?))?;
        }
        if !others.is_empty() {
            print([String::new(), format!("coordinates and other arrays: {}", others.join(", "))])?;
        }
    }
    notices.iter().for_each(output::notice);
    Ok(Outcome::Done)
}

fn print(lines: impl IntoIterator<Item = String>) -> Result<()> {
    output::print(Vec::from_iter(lines.into_iter().map(|line| printable(&line))).join("\n"))
}

fn listed<const N: usize>(facts: [(&str, Option<String>); N]) -> impl Iterator<Item = String> {
    facts.into_iter().filter_map(|(label, fact)| Some(format!("  {label:<10} {}", fact?)))
}

/// `selection`'s rows, in bands of bounded size.
pub fn bands(selection: &Selection) -> impl Iterator<Item = Window> + use<> {
    let shape = selection.shape();
    let rows = BAND_CELLS.div_ceil(shape.cols);
    (0..shape.rows).step_by(rows).map(move |row| Window::new(row..shape.rows.min(row + rows), 0..shape.cols))
}

/// Adds those of `new` that have not been given yet.
pub fn add_notices(notices: &mut Vec<String>, new: Vec<String>) {
    for notice in new {
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }
}

impl FieldFacts {
    fn of(selection: Selection) -> Result<Self> {
        Ok(Self { geo: selection.geo()?, quantity: selection.quantity()?, beams: selection.beams()?, selection })
    }

    fn is_per_beam(&self) -> bool {
        self.beams.is_per_beam && self.quantity == Quantity::Number
    }

    /// `None` for a huge field of which the file stores next to nothing.
    fn measure(&self, notices: &mut Vec<String>) -> Result<Option<Summary>> {
        let selection = &self.selection;
        let count = selection.shape().cells().saturating_mul(selection.slices());
        let is_sparse = |bytes: u64| count as u64 / SPARSE_CELLS_PER_BYTE > bytes;
        if count > HUGE && selection.dataset().stored_bytes().is_some_and(is_sparse) {
            return Ok(None);
        }
        let (mut summary, mut cells) = (Summary::EMPTY, vec![]);
        for slice in 0..selection.slices() {
            let mut rows = selection.rows(slice);
            for band in bands(selection) {
                cells.resize(band.shape().cells(), 0.0);
                rows.read(band, &mut cells)?;
                summary = summary.merge(Summary::of(&cells));
            }
            add_notices(notices, rows.notices());
        }
        selection.release();
        Ok(Some(summary))
    }

    fn json(&self, summary: Option<Summary>) -> Value {
        let Self { selection, geo, quantity, .. } = self;
        let (variable, shape, range) = (selection.variable(), selection.shape(), summary.and_then(|own| own.range()));
        let leading = selection.leading();
        let dimensions = variable.dimensions.iter().enumerate().map(|(axis, dimension)| {
            let spacing = leading.get(axis).and_then(|own| own.even_spacing());
            let spacing = spacing.map(|spacing| json!({ "step": spacing.step, "unit": spacing.unit }));
            json!({ "name": dimension.name, "length": dimension.len, "spacing": spacing })
        });
        let cell_size = geo.grid.as_ref().and_then(|grid| {
            Some(json!({ "x": grid.step(Axis::X)?, "y": grid.step(Axis::Y)?, "text": geo.cell_size()? }))
        });
        json!({
            "name": variable.name, "title": variable.title, "type": variable.sample.to_string(), "units": geo.units,
            "quantity": if self.is_per_beam() { "per beam" } else { quantity.name() },
            "rows": shape.rows, "cols": shape.cols, "dimensions": dimensions.collect::<Vec<_>>(),
            "cell_size": cell_size, "first_cell": geo.coordinates(0, 0),
            "last_cell": geo.coordinates(shape.rows - 1, shape.cols - 1),
            "slices": selection.slices(), "missing": summary.map(|own| own.missing),
            "min": range.map(|(min, _)| min), "max": range.map(|(_, max)| max),
            "mean": summary.and_then(|own| own.mean()),
        })
    }

    fn statistics(&self, summary: Option<Summary>) -> Vec<String> {
        let Some(summary) = summary else {
            let why = "not read, since the file is huge and nearly empty; choose some with --slice or --window";
            return listed([("values", Some(why.into()))]).collect();
        };
        let slices = self.selection.slices();
        let scope = if slices > 1 { format!(", over {slices} slices") } else { String::new() };
        let mean = summary.mean().filter(|_| !matches!(self.quantity, Quantity::Direction { .. }));
        let mean = mean.map_or(String::new(), |mean| format!(", mean {}", number(mean, 7)));
        let values = summary
            .range()
            .map(|(min, max)| format!("{} to {}{mean}{scope}", number(min.into(), 7), number(max.into(), 7)));
        let share = 100.0 * summary.missing as f64 / (summary.missing + summary.valid) as f64;
        listed([("values", values), ("missing", Some(format!("{} ({} %)", summary.missing, number(share, 3))))])
            .collect()
    }

    fn lines(&self) -> Vec<String> {
        let Self { selection, geo, quantity, beams } = self;
        let (Variable { name, title, dimensions, sample, .. }, shape) = (selection.variable(), selection.shape());
        let slices: Vec<String> =
            dimensions.iter().map(|dimension| format!("{} {}", dimension.name, dimension.len)).collect();
        let spaced = |Dimension { name, spacing, .. }| Some(format!("{name} {}", spacing?));
        let spacings: Vec<String> = selection.leading().into_iter().filter_map(spaced).collect();
        let extent = geo.coordinates(0, 0).zip(geo.coordinates(shape.rows - 1, shape.cols - 1));
        let image =
            selection.dataset().variables().iter().find(|own| Some(&own.name) == selection.variable().image.as_ref());
        let taken_for = match image {
            Some(image) => format!("{quantity} of {}", image.label()),
            None if self.is_per_beam() => "values per beam".into(),
            None => quantity.to_string(),
        };
        let facts = [
            ("size", Some(format!("{} rows × {} columns of {sample}", shape.rows, shape.cols))),
            ("slices", (!slices.is_empty()).then(|| slices.join(" × "))),
            ("spacing", (!spacings.is_empty()).then(|| spacings.join(", "))),
            ("units", geo.units.clone()),
            ("taken for", Some(taken_for)),
            ("beam", beams.summary()),
            ("cell size", geo.cell_size()),
            ("centres", extent.map(|(first, last)| format!("{first} to {last}"))),
        ];
        let heading = format!("field {name}{}", title.as_ref().map_or(String::new(), |title| format!(": {title}")));
        [String::new(), heading].into_iter().chain(listed(facts)).collect()
    }
}
