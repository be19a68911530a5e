//! What an output is to hold, and the checks that nothing is lost in silence.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::writers;
use crate::format::mask::Mask;
use crate::format::model::{
    Blur, Description, Draft, Metadata, SliceFacts, Smoothed, StorageOptions, Variable, widen_beam,
};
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
    /// The values are what the smoothing removed.
    pub is_removed: bool,
    pub storage: StorageOptions,
}

/// One of an output's fields. They all come from one dataset.
#[derive(Clone, Copy)]
pub struct OutputField<'a> {
    pub selection: &'a Selection,
    /// What the smoothing does to its beam, if it has one.
    pub blur: Blur,
    pub smoothed: &'a Smoothed,
}

pub struct OutputPlan {
    pub descriptions: Vec<Description>,
    /// For each field, the factor that makes values per beam refer to the new beam.
    pub gains: Vec<f64>,
    pub draft: Draft,
}

impl OutputPlan {
    pub fn new(path: &Path, fields: &[OutputField], options: &OutputOptions) -> Result<Self> {
        let first = fields[0].selection;
        let replaces = |input: Option<&Path>| input.is_some_and(|input| is_same_file(input, path));
        let replaces_input = replaces(first.dataset().origin().path());
        ensure!(options.force || !replaces_input, "{} is the input; add --force to write over it", path.display());
        let replaces_mask = replaces(first.mask.as_deref().and_then(Mask::path));
        ensure!(options.force || !replaces_mask, "{} is the mask; add --force to write over it", path.display());

        let (mut descriptions, mut gains, mut notices) = (vec![], vec![], vec![]);
        let (mut are_scattered, mut has_mixed_units) = (false, false);
        for &OutputField { selection, blur, smoothed } in fields {
            let mut metadata = selection.metadata()?;
            // What was removed has the fine detail, and so the input's beam.
            let blur = if options.is_removed { Blur::None } else { blur };
            let (gain, about_beam) = widen_beam(&metadata.geo, &mut metadata.resolution, blur);
            let extension = writers::extension(path);
            let (slice_facts, is_one_place) = slice_facts(selection, &metadata)?;
            notices.extend(about_beam);
            are_scattered |= !is_one_place;
            if slice_facts.iter().any(|facts| facts.units != metadata.geo.units) {
                metadata.geo.units = None;
                has_mixed_units = true;
            }
            gains.push(gain);
            descriptions.push(Description {
                variable: selection.variable().clone(),
                pick: selection.pick.clone(),
                window: selection.window,
                metadata,
                slice_facts,
                smoothed: smoothed.clone(),
                is_removed: options.is_removed,
                storage: options.storage,
                history: options.command.clone(),
                keeps_rest: options.keeps_rest || replaces_input,
                replaces_input,
                extension,
                natural_extension: selection.dataset().format.natural_extension(),
            });
        }
        let draft = guarded(|| writers::draft(&descriptions)).with_context(|| cannot_write(path))?;
        if are_scattered && !draft.keeps_each_place {
            notices.push(
                "the pages lie at different places, and all take the first one's; a plain .tif keeps each".into(),
            );
        }
        if has_mixed_units && !draft.keeps_each_unit {
            notices.push("the slices differ in unit, so the output names none; .tif keeps each band's".into());
        }
        let mut plan = Self { descriptions, gains, draft };
        plan.account_for_rest(first).with_context(|| cannot_write(path))?;
        plan.draft.notices.extend(notices);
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

/// The facts of each slice, and whether all lie at one place. Only the bands and pages of a raster can differ.
fn slice_facts(selection: &Selection, first: &Metadata) -> Result<(Vec<SliceFacts>, bool)> {
    let count = if selection.dataset().format.has_sidecars() { selection.slices() } else { 1 };
    let (mut facts, mut is_one_place) = (vec![], true);
    for slice in 0..count {
        let Metadata { scaling, nodata, native, geo, label, .. } = selection.metadata_of(slice)?;
        is_one_place &= geo.grid == first.geo.grid;
        facts.push(SliceFacts { scaling, nodata, units: geo.units, label, native });
    }
    Ok((facts, is_one_place))
}

fn ensure_all_is_replaced(description: &Description) -> Result<()> {
    let rest = if description.variable.is_colour { "colours" } else { "other slices" };
    ensure!(
        description.has_every_slice(),
        "it is the input, whose {rest} would be lost; take --slice all, or write to another file"
    );
    ensure!(
        !description.is_cropped(),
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
