//! The smoothing options, and the widths that are typed, in the cells of an input.

use anyhow::Result;

use crate::{
    cli::{
        dimensions::{Dimensions, PerAxis},
        options::{self, SmoothingArgs},
    },
    engine::{
        domain::{Geo, Unit, Width},
        field::Axes,
        op::{Boundary, Recipe, StencilKind},
    },
    format::{Choice, Selection, SliceChoice},
    tui::{Tuned, app::GivenWidth},
};

/// In cells: over half a pixel of the showcase at 80×24, so that one iteration shows there.
const SHOWCASE_SIGMA: f64 = 5.0;

/// The smoothing of a launch without options. Fixed edges would leave a rough frame around it.
pub fn showcase() -> Tuned {
    let recipe = Recipe { sigma: Axes::both(Some(SHOWCASE_SIGMA)), ..Recipe::standard(Boundary::Reflect) };
    Tuned { recipe, width: None, notices: Vec::new(), stack: None }
}

/// For one `slice` of those that `choice` chooses.
pub fn tune(smoothing: &SmoothingArgs, choice: &Choice, slice: &Selection) -> Result<Tuned> {
    let stack = smoothing.names_a_dimension().then(|| stack_around(slice, smoothing, choice)).transpose()?;
    let selection = stack.as_ref().map_or(slice, |(stack, _)| stack);
    let (recipe, mut notices) = smoothing.recipe(selection, &Dimensions::of(selection))?;
    // The screen offers a key for that, for as long as it applies.
    notices.retain(|notice| notice != options::SEAM_NOTICE);
    let widths = smoothing.widths(&Dimensions::of(selection))?.map;
    let width = (!widths.all(Option::is_none)).then(|| GivenWidth {
        is_fwhm: smoothing.fwhm.is_some(),
        text: spelling(widths),
        has_unit: has_unit(widths),
        sigma: recipe.sigma,
        lengths: recipe.lengths.clone(),
    });
    Ok(Tuned { stack: stack.filter(|_| recipe.volume.is_some()), recipe, width, notices })
}

/// The slices that are smoothed together with `slice`, and its place among them.
fn stack_around(slice: &Selection, smoothing: &SmoothingArgs, choice: &Choice) -> Result<(Selection, usize)> {
    let field = Some(slice.variable().name.clone());
    let slices = choice.slice.clone().or(Some(SliceChoice::All));
    let chosen = slice.dataset().select(&Choice { field, slice: slices, ..choice.clone() })?;
    chosen.ensure_slices_are_maps()?;
    let leading = smoothing.widths(&Dimensions::of(&chosen))?.leading;
    let axes: Vec<usize> = (0..leading.len()).filter(|&axis| leading[axis].is_some()).collect();
    slice.among(&chosen, &axes)
}

/// With notices about what its conversion to cells assumed.
pub fn typed_sigma(text: &str, stencil: StencilKind, geo: &Geo) -> Result<(GivenWidth, Vec<String>)> {
    let widths = options::widths(text)?;
    let plain = Recipe { stencil, ..Recipe::standard(Boundary::Reflect) };
    let (Recipe { sigma, lengths, .. }, notices) = options::with_sigma(plain, widths, geo)?;
    Ok((GivenWidth { is_fwhm: false, text: spelling(widths), has_unit: has_unit(widths), sigma, lengths }, notices))
}

fn has_unit(widths: PerAxis<Width>) -> bool {
    !widths.all(|width| width.is_none_or(|width| width.unit == Unit::Cells))
}

fn spelling(widths: PerAxis<Width>) -> String {
    match (widths.x, widths.y) {
        (Some(x), Some(y)) if x == y => x.to_string(),
        (x, y) => {
            let named = [x.map(|x| format!("x={x}")), y.map(|y| format!("y={y}"))];
            named.into_iter().flatten().collect::<Vec<_>>().join(",")
        }
    }
}
