//! What an output is to hold, and the checks that nothing is lost in silence.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::writers;
use crate::format::{
    mask::Mask,
    model::{Blur, Description, Draft, Metadata, SliceFacts, Storage, widen_beam},
    selection::Selection,
    storage::{cannot_write, guarded, is_same_file},
};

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
    pub storage: Storage,
}

/// One of an output's fields. They all come from one dataset.
#[derive(Clone, Copy)]
pub struct OutputField<'a> {
    pub selection: &'a Selection,
    /// What the smoothing does to its beam, if it has one.
    pub blur: Blur,
}

pub struct Plan {
    pub descriptions: Vec<Description>,
    /// For each field, the factor that makes values per beam refer to the new beam.
    pub gains: Vec<f64>,
    pub draft: Draft,
    pub replaces_input: bool,
}

impl Plan {
    pub fn new(path: &Path, fields: &[OutputField], options: &OutputOptions) -> Result<Self> {
        let first = fields[0].selection;
        let replaces = |input: Option<&Path>| input.is_some_and(|input| is_same_file(input, path));
        let replaces_input = replaces(first.dataset().origin().path());
        ensure!(options.force || !replaces_input, "{} is the input; add --force to write over it", path.display());
        let replaces_mask = replaces(first.mask.as_ref().and_then(Mask::path));
        ensure!(options.force || !replaces_mask, "{} is the mask; add --force to write over it", path.display());

        let (mut descriptions, mut gains, mut notices) = (vec![], vec![], vec![]);
        for &OutputField { selection, blur } in fields {
            let mut metadata = selection.metadata()?;
            // What was removed has the fine detail, and so the input's beam.
            let blur = if options.is_removed { Blur::None } else { blur };
            let (gain, about_beam) = widen_beam(&metadata.geo, &mut metadata.resolution, blur);
            let extension = writers::extension(path);
            let (slice_facts, is_one_place) = slice_facts(selection, &metadata)?;
            let keeps_places = extension.starts_with("tif") && !options.storage.is_cog;
            let scattered = "the pages lie at different places, and all take the first one's; a plain .tif keeps each";
            notices.extend(about_beam.into_iter().chain((!is_one_place && !keeps_places).then(|| scattered.into())));
            if slice_facts.iter().any(|facts| facts.units != metadata.geo.units) {
                metadata.geo.units = None;
                let mixed = "the slices differ in unit, so the output names none; .tif keeps each band's";
                notices.extend(
                    ["nc", "fit", "fts"].iter().any(|start| extension.starts_with(start)).then(|| mixed.into()),
                );
            }
            gains.push(gain);
            descriptions.push(Description {
                variable: selection.variable().clone(),
                pick: selection.pick.clone(),
                window: selection.window,
                metadata,
                slice_facts,
                is_removed: options.is_removed,
                storage: options.storage,
                history: options.command.clone(),
                keeps_rest: options.keeps_rest || replaces_input,
                extension,
                natural_extension: selection.dataset().format.natural_extension(),
            });
        }
        let draft = guarded(|| writers::draft(&descriptions)).with_context(|| cannot_write(path))?;
        let mut plan = Self { descriptions, gains, draft, replaces_input };
        plan.account_for_rest(first).with_context(|| cannot_write(path))?;
        plan.draft.notices.extend(notices);
        Ok(plan)
    }

    /// What the output lacks of the input is refused where it was to be kept, and is named otherwise.
    fn account_for_rest(&mut self, selection: &Selection) -> Result<()> {
        let Self { descriptions, draft, replaces_input, .. } = self;
        let Description { keeps_rest, extension, natural_extension, .. } = &descriptions[0];
        let loses_fields = !draft.copies_fields && selection.dataset().variables().len() > descriptions.len();
        if *replaces_input {
            ensure!(!loses_fields, "it is the input, whose other fields would be lost; write to another file");
            descriptions.iter().try_for_each(ensure_all_is_replaced)?;
        }
        ensure!(
            !(*keeps_rest && loses_fields),
            "--keep-rest copies other fields only from .nc to .nc, from .fits to .fits and from .npz to .npz"
        );
        if !draft.left_out.is_empty() {
            draft
                .notices
                .push(format!("the output leaves out {}, which --keep-rest would copy", list(&draft.left_out)));
        }
        if loses_fields && extension.starts_with("tif") && *natural_extension == "tif" {
            let others = selection.dataset().variables().iter().filter(|other| *other != selection.variable());
            let names: Vec<String> = others.map(|other| format!("field {}", other.name)).collect();
            draft.notices.push(format!("the output leaves out the pages of other sizes: {}", list(&names)));
        }
        Ok(())
    }
}

/// Also whether they all lie at one place. Only the bands and pages of a raster can differ.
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
        description.slices() == description.variable.slices(),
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
