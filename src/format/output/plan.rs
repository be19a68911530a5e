//! What an output is to hold, and the checks that nothing is lost in silence.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::writers;
use crate::engine::domain::{Beams, Quantity};
use crate::engine::field::Window;

use crate::format::model::{
    Description, Draft, Dtype, Metadata, Sample, SliceFacts, Smoothed, StorageOptions, Variable,
};
use crate::format::recognise::Format;
use crate::format::selection::Selection;
use crate::format::storage::{cannot_write, guarded, is_same_file};

/// The names that a notice lists.
const NAMES_SHOWN: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct OutputOptions {
    /// Allow writing over the input.
    pub force: bool,
    /// The command line, for formats that keep a history.
    pub command: String,
    /// Give the unfinished file a name, so that other processes can join it.
    pub shared: bool,
    /// Copy whatever else the input's file holds.
    pub keeps_rest: bool,

    /// The names of other variables that are to be copied as they are, and of those that must not be.
    pub copied: Arc<[String]>,
    pub dropped: Vec<String>,
    /// `None` for the default, which each field's values decide. It takes the place of that in `storage`.
    pub dtype: Option<Dtype>,
    pub storage: StorageOptions,
}

/// One of an output's fields. They all come from one dataset.
#[derive(Clone, Copy)]
pub struct OutputField<'a> {
    pub selection: &'a Selection,
    /// Those of the result.
    pub beams: &'a Beams,
    pub smoothed: &'a Smoothed,
}

pub struct OutputPlan {
    pub descriptions: Vec<Description>,

    pub draft: Draft,
}

impl OutputPlan {
    pub fn new(path: &Path, fields: &[OutputField], options: &OutputOptions) -> Result<Self> {
        let first = fields[0].selection;
        let replaces = |input: Option<&Path>| input.is_some_and(|input| is_same_file(input, path));
        let replaces_input = replaces(first.dataset().origin().path());
        ensure!(options.force || !replaces_input, "{} is the input; add --force to write over it", path.display());
        for overlay in first.overlays() {
            ensure!(
                options.force || !replaces(overlay.path()),
                "{} is the {}; add --force to write over it",
                path.display(),
                overlay.role
            );
        }

        let mut descriptions = vec![];
        let (mut are_scattered, mut has_mixed_units) = (false, false);
        for &OutputField { selection, beams, smoothed } in fields {
            let mut metadata = selection.metadata()?;
            let extension = writers::extension(path);
            // Noise that has been lowered would round to 0 in its own integers.
            let is_integer_noise = selection.image.is_some() && !selection.variable().sample.is_float();
            let asked = options.dtype.filter(|&dtype| dtype != Dtype::Same || !is_integer_noise);
            let dtype = asked.map_or_else(|| default_dtype(selection, &extension), Ok)?;
            // An integer cannot be NaN, so its writer must know of every kind of missing cell.
            if dtype == Dtype::Same && !selection.variable().sample.is_float() {
                metadata.is_masked |= selection.land()?.is_some();
                if metadata.nodata.or(metadata.blank).is_none() && !selection.variable().sample.is_unsigned() {
                    metadata.nodata = selection.markers()?.missing.first().copied();
                }
            }
            ensure!(
                dtype != Dtype::Same || selection.variable().sample.is_float() || smoothed.derivative.is_none(),
                "a derivative does not fit the input's integers, as --dtype same asks; write --dtype f32"
            );
            let (mut slice_facts, is_one_place) = slice_facts(selection, &metadata)?;

            are_scattered |= !is_one_place;
            if slice_facts.iter().any(|facts| facts.units != metadata.geo.units) {
                metadata.geo.units = None;
                has_mixed_units = true;
            }

            relabel(&mut metadata, &mut slice_facts, smoothed);

            descriptions.push(Description {
                variable: selection.variable().clone(),
                pick: selection.pick.clone(),
                // A repeated meridian is in no block.
                window: Window {
                    cols: if smoothed.blocks.is_some() { selection.shape().cols } else { selection.window.cols },
                    ..selection.window
                },
                spacings: selection.leading().iter().map(|dimension| dimension.even_spacing().cloned()).collect(),
                metadata,
                slice_facts,
                beams: beams.clone(),
                smoothed: smoothed.clone(),

                storage: StorageOptions { dtype, ..options.storage },
                copied: options.copied.clone(),
                dropped: options.dropped.clone(),
                history: options.command.clone(),
                keeps_rest: options.keeps_rest || replaces_input,
                replaces_input,
                extension,
                is_named_ome: writers::is_named_ome(path),
                natural_extension: selection.dataset().format.natural_extension(),
            });
        }
        let mut draft = guarded(|| writers::draft(&descriptions)).with_context(|| cannot_write(path))?;
        let writes_place = ["tif", "tiff", "nc", "nc4"].contains(&&*descriptions[0].extension);
        ensure!(
            !(are_scattered && writes_place) || draft.keeps_each_place,
            "{}: the pages lie at different places, and it can give them only one; write a plain .tif, or take one page",
            cannot_write(path)
        );
        if has_mixed_units && !draft.keeps_each_unit {
            draft.notices.push("the slices differ in unit, so the output names none; .tif keeps each band's".into());
        }
        let mut plan = Self { descriptions, draft };
        plan.account_for_rest(first).with_context(|| cannot_write(path))?;

        Ok(plan)
    }

    /// Gives a notice of what the output leaves out, or refuses if it replaces the input or was to keep the rest.
    fn account_for_rest(&mut self, selection: &Selection) -> Result<()> {
        let Self { descriptions, draft, .. } = self;
        let dataset = selection.dataset();
        let is_other = |variable: &&Variable| descriptions.iter().all(|own| own.variable.name != variable.name);
        let name = |variable: &Variable| match variable.name.parse::<usize>() {
            Ok(_) => format!(
                "field {}{}",
                variable.name,
                variable.title.as_ref().map_or(String::new(), |title| format!(" ({title})"))
            ),
            Err(_) => variable.name.clone(),
        };
        let mut others = vec![];
        if !draft.copies_fields {
            let variables = if descriptions[0].keeps_rest { dataset.variables().to_vec() } else { dataset.choices() };
            others.extend(variables.iter().filter(is_other).map(name).chain(dataset.reader.other_members()));
        }
        if descriptions[0].replaces_input {
            ensure!(
                descriptions[0].dropped.is_empty(),
                "it is the input, whose noise would be lost; write to another file"
            );
            ensure!(others.is_empty(), "it is the input, whose other fields would be lost; write to another file");
            descriptions.iter().try_for_each(ensure_all_is_replaced)?;
            ensure!(
                draft.lost.is_empty(),
                "it is the input, and {} would be lost; write to another file",
                list(&draft.lost)
            );
        }
        ensure!(
            others.is_empty() || !descriptions[0].keeps_rest,
            "--keep-rest copies other fields only into the input's own format, and not a TIFF's, so {} would be lost",
            list(&others)
        );
        others.append(&mut draft.lost);
        if !others.is_empty() {
            draft.notices.push(format!("the output leaves out {}", list(&others)));
        }
        if !draft.left_out.is_empty() {
            draft
                .notices
                .push(format!("the output leaves out {}, which --keep-rest would copy", list(&draft.left_out)));
        }
        Ok(())
    }
}

/// Whether a colour picture that is written to `path` keeps its colours by default.
pub fn keeps_colours(path: &Path) -> bool {
    ["png", "tif", "tiff"].contains(&&*writers::extension(path))
}

/// f64 for float64, and for whatever else has a signal that f32 would flatten.
fn default_dtype(selection: &Selection, extension: &str) -> Result<Dtype> {
    let Variable { sample, is_packed, .. } = *selection.variable();
    let is_text = matches!(selection.dataset().format, Format::Table | Format::Points | Format::Esri)
        || ["csv", "tsv", "txt", "asc"].contains(&extension);
    let resolves_packing = || {
        let scaling = selection.metadata()?.scaling;
        let largest = scaling.offset.abs() + scaling.scale.abs() * sample.range()[1];
        anyhow::Ok(largest * f64::from(f32::EPSILON) < scaling.scale.abs())
    };
    let is_finer = if extension == "png" || !selection.is_finer_than_f32() || is_packed && resolves_packing()? {
        false
    } else {
        matches!(sample, Sample::F64 | Sample::F80) && !is_text || selection.survey_of_data()?.is_flattened_by_f32()
    };
    Ok(if is_finer { Dtype::F64 } else { Dtype::F32 })
}

/// The facts of each slice, and whether all lie at one place. Only the bands and pages of a raster can differ.
fn slice_facts(selection: &Selection, first: &Metadata) -> Result<(Vec<SliceFacts>, bool)> {
    let count = if selection.dataset().format.has_sidecars() { selection.slices() } else { 1 };
    // A raster that is known by its file's name alone would lose that.
    let is_direction = matches!(selection.quantity()?, Quantity::Direction { .. });
    let guessed = first.nodata.filter(|_| selection.metadata().is_ok_and(|declared| declared.nodata.is_none()));
    let (mut facts, mut is_one_place) = (vec![], true);
    for slice in 0..count {
        let Metadata { scaling, nodata, native, geo, label, .. } = selection.metadata_of(slice)?;
        let label = label.or_else(|| is_direction.then(|| "azimuth".into()));
        is_one_place &= geo.grid == first.geo.grid;
        facts.push(SliceFacts { scaling, nodata: nodata.or(guessed), units: geo.units, label, native });
    }
    Ok((facts, is_one_place))
}

/// Turns what the input says of its cells into what holds for the result's.
fn relabel(metadata: &mut Metadata, slices: &mut [SliceFacts], smoothed: &Smoothed) {
    /// A marker nearer to 0, such as 0 or 255, could well be a slope.
    const LEAST_MARKER: f64 = 9999.0;
    if let Some(sides) = smoothed.blocks {
        metadata.coarsen(sides);
    }
    let could_be_a_value = |marker: &mut f64| smoothed.derivative.is_some() && marker.abs() < LEAST_MARKER;
    metadata.geo.units = smoothed.units(metadata.geo.units.as_deref());
    metadata.nodata.take_if(could_be_a_value);
    for facts in slices {
        facts.units = smoothed.units(facts.units.as_deref());
        facts.label = smoothed.title(facts.label.as_deref()).or(facts.label.take());
        facts.nodata.take_if(could_be_a_value);
    }
}

fn ensure_all_is_replaced(description: &Description) -> Result<()> {
    let rest = if description.variable.is_colour { "colours" } else { "other slices" };
    ensure!(
        description.has_every_slice(),
        "it is the input, whose {rest} would be lost; take --slice all, or write to another file"
    );
    ensure!(
        description.smoothed.blocks.is_none(),
        "it is the input, whose cells would be lost in the blocks of --coarsen; write to another file"
    );
    ensure!(
        !description.has_other_cells(),
        "it is the input, whose cells outside --window would be lost; write to another file"
    );
    Ok(())
}

fn list(names: &[String]) -> String {
    match names.split_at(names.len().min(NAMES_SHOWN)) {
        (all, []) => all.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), rest.len()),
    }
}
