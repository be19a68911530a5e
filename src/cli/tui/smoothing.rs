//! The smoothing options, and the widths that are typed, in the cells of an input.

use anyhow::Result;

use crate::{
    cli::options::{self, PerAxis, SmoothingArgs},
    engine::{
        field::geo::{Geo, Unit, Width},
        operator::{Axes, Boundary, Recipe, StencilKind},
    },
    format::Origin,
    tui::{Tuned, app::GivenWidth},
};

/// In cells: over half a pixel of the showcase at 80×24, so that one iteration shows there.
const SHOWCASE_SIGMA: f64 = 5.0;

/// The smoothing of a launch without options. Fixed edges would leave a rough frame around it.
pub fn showcase() -> Tuned {
    let recipe = Recipe { sigma: Axes::both(Some(SHOWCASE_SIGMA)), ..Recipe::standard(Boundary::Reflect) };
    Tuned { recipe, width: None, notices: Vec::new() }
}

pub fn tune(smoothing: &SmoothingArgs, origin: &Origin, geo: &Geo) -> Result<Tuned> {
    let (recipe, mut notices) = smoothing.recipe(geo, origin.is_pattern())?;
    // The screen offers a key for that, for as long as it applies.
    notices.retain(|notice| notice != options::SEAM_NOTICE);
    let width = smoothing.fwhm.or(smoothing.sigma).map(|widths| GivenWidth {
        is_fwhm: smoothing.fwhm.is_some(),
        text: spelling(widths),
        has_unit: has_unit(widths),
        sigma: recipe.sigma,
        lengths: recipe.lengths.clone(),
    });
    Ok(Tuned { recipe, width, notices })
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
