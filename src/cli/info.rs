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

/// One field, with statistics of the slices that `selection` covers.
struct FieldFacts {
    selection: Selection,
    geo: Geo,
    quantity: Quantity,
    beams: Beams,
    summary: Summary,
}

pub fn main(args: InfoArgs) -> Result<Outcome> {
    let dataset = Dataset::open(&args.choice.origin(args.file))?;
    let choice = args.choice.choice();
    let names = match &choice.field {
        Some(name) => vec![name.clone()],
        None => dataset.choices().into_iter().map(|variable| variable.name).collect(),
    };
    let (mut all_facts, mut notices) = (vec![], vec![]);
    for name in names {
        let choice = Choice { field: Some(name), ..choice.clone() };
        let every_slice =
            |_| dataset.select(&Choice { slice: choice.slice.clone().or(Some(SliceChoice::All)), ..choice.clone() });
        all_facts.push(FieldFacts::measure(dataset.select(&choice).or_else(every_slice)?, &mut notices)?);
    }
    notices.iter().for_each(output::notice);
    let choices = dataset.choices();
    let others = dataset.variables().iter().filter(|variable| !choices.contains(variable));
    let others: Vec<&str> = others.map(|variable| variable.name.as_str()).collect();
    if args.json {
        let fields: Vec<Value> = all_facts.iter().map(FieldFacts::json).collect();
        let file = dataset.origin().name();
        output::print_json(
            &json!({ "file": file, "format": dataset.format(), "fields": fields, "auxiliary": others }),
        )?;
    } else {
        let mut lines = vec![format!("{}: {}", dataset.origin().name(), dataset.format())];
        lines.extend(all_facts.iter().flat_map(FieldFacts::lines));
        if !others.is_empty() {
            lines.extend([String::new(), format!("coordinates and other arrays: {}", others.join(", "))]);
        }
        output::print(lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n"))?;
    }
    Ok(Outcome::Done)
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
    fn measure(selection: Selection, notices: &mut Vec<String>) -> Result<Self> {
        let (mut summary, mut cells) = (Summary::EMPTY, vec![]);
        for slice in 0..selection.slices() {
            let mut rows = selection.rows(slice);
            for band in bands(&selection) {
                cells.resize(band.shape().cells(), 0.0);
                rows.read(band, &mut cells)?;
                summary = summary.merge(Summary::of(&cells));
            }
            add_notices(notices, rows.notices());
        }
        Ok(Self {
            geo: selection.geo()?,
            quantity: selection.quantity()?,
            beams: selection.beams()?,
            selection,
            summary,
        })
    }

    fn json(&self) -> Value {
        let Self { selection, geo, quantity, beams, summary } = self;
        let (variable, shape, range) = (selection.variable(), selection.shape(), summary.range());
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
            "quantity": if beams.is_per_beam && *quantity == Quantity::Number { "per beam" } else { quantity.name() },
            "rows": shape.rows, "cols": shape.cols, "dimensions": dimensions.collect::<Vec<_>>(),
            "cell_size": cell_size, "first_cell": geo.coordinates(0, 0),
            "last_cell": geo.coordinates(shape.rows - 1, shape.cols - 1),
            "slices": selection.slices(), "missing": summary.missing,
            "min": range.map(|(min, _)| min), "max": range.map(|(_, max)| max), "mean": summary.mean(),
        })
    }

    fn lines(&self) -> Vec<String> {
        let Self { selection, geo, quantity, beams, summary } = self;
        let (Variable { name, title, dimensions, sample, .. }, shape) = (selection.variable(), selection.shape());
        let slices: Vec<String> =
            dimensions.iter().map(|dimension| format!("{} {}", dimension.name, dimension.len)).collect();
        let spaced = |Dimension { name, spacing, .. }| Some(format!("{name} {}", spacing?));
        let spacings: Vec<String> = selection.leading().into_iter().filter_map(spaced).collect();
        let extent = geo.coordinates(0, 0).zip(geo.coordinates(shape.rows - 1, shape.cols - 1));
        let scope =
            if selection.slices() > 1 { format!(", over {} slices", selection.slices()) } else { String::new() };
        let values = summary.range().zip(summary.mean()).map(|((min, max), mean)| {
            format!("{} to {}, mean {}{scope}", number(min.into(), 7), number(max.into(), 7), number(mean, 7))
        });
        let share = 100.0 * summary.missing as f64 / (summary.missing + summary.valid) as f64;
        let image =
            selection.dataset().variables().iter().find(|own| Some(&own.name) == selection.variable().image.as_ref());
        let taken_for = match image {
            Some(image) => format!("{quantity} of {}", image.label()),
            None if beams.is_per_beam => "values per beam".into(),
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
            ("values", values),
            ("missing", Some(format!("{} ({} %)", summary.missing, number(share, 3)))),
        ];
        let heading = format!("field {name}{}", title.as_ref().map_or(String::new(), |title| format!(": {title}")));
        let facts = facts.into_iter().filter_map(|(label, fact)| Some(format!("  {label:<10} {}", fact?)));
        [String::new(), heading].into_iter().chain(facts).collect()
    }
}
