//! A smoothing and its look, as the arguments of `run` that repeat them.

use std::{ffi::OsString, fmt::Display, path::Path};

use super::color::{Colormap, Levels, Look, RangeMode, Scale, Shade, Shading, Stretch};
use crate::{
    engine::{
        Strategy,
        domain::Geo,
        field::Axes,
        op::{Boundary, FWHM_PER_SIGMA, Lead, Lengths, Missing, Operator, Recipe, Stencil, StencilKind},
        text::number,
    },
    format::Selection,
};

/// A width as the user gave it, with its unit.
#[derive(Clone, Debug, PartialEq)]
pub struct GivenWidth {
    pub is_fwhm: bool,
    pub text: String,
    pub has_unit: bool,
    /// What it comes to, in cells.
    pub sigma: Axes<Option<f64>>,
    /// And on the ground, where cells differ in size.
    pub lengths: Option<Lengths>,
}

impl GivenWidth {
    /// False where the engine has yet to take the width up, or has refused it.
    pub fn describes(&self, recipe: &Recipe) -> bool {
        self.sigma == recipe.sigma && self.lengths == recipe.lengths
    }
}

/// Work that was done by hand.
pub struct Repeat<'a> {
    pub recipe: &'a Recipe,
    pub width: Option<&'a GivenWidth>,
    pub iterations: u64,
    pub stepping: Strategy,
    pub kernel: Option<&'a Path>,
    /// From [`Look::arguments`].
    pub look: &'a [String],
}

impl Repeat<'_> {
    pub fn arguments(&self, selection: &Selection) -> Vec<OsString> {
        let mut options = match self.width.filter(|width| width.describes(self.recipe)) {
            Some(width) => {
                let (flag, factor) = if width.is_fwhm { ("--fwhm", FWHM_PER_SIGMA) } else { ("--sigma", 1.0) };
                let given = spelled([(
                    flag,
                    self.recipe.with_leads(Some(width.text.clone()), |lead| Some(lead.sigma * factor)),
                )]);
                [given, self.recipe.arguments_besides_sigma()].concat()
            }
            None => self.recipe.arguments(),
        };
        options.extend(["-n".to_owned(), self.iterations.to_string()]);
        // Left to itself, `run` may leap with a wide Gaussian's tails uncut, or take several iterations on a
        // sphere as one, which is not quite what was shown.
        let may_differ = |operator: Operator| match &operator.stencil {
            Stencil::Sphere(sphere) => sphere.longest_leap().min(self.iterations) > 1,
            _ => operator.may_be_uncut(),
        };
        if !matches!(self.stepping, Strategy::Leap | Strategy::Custom) && self.recipe.operator().is_ok_and(may_differ) {
            options.extend(["--strategy".to_owned(), Strategy::Fused.to_string()]);
        }
        let kernel = self.kernel.filter(|_| self.stepping == Strategy::Custom);
        let kernel = kernel.into_iter().flat_map(|path| ["--kernel".into(), path.into()]);
        selection
            .arguments()
            .into_iter()
            .chain(kernel)
            .chain(options.iter().chain(self.look).map(OsString::from))
            .collect()
    }
}

impl Look {
    /// The options with which `run` gives `scale` and `shading` to a field that has the levels `own`.
    pub fn arguments(&self, scale: &Scale, shading: Option<Shading>, geo: &Geo, own: &Levels) -> Vec<String> {
        let with = |range| Look { map: scale.map, range, stretch: scale.stretch(), ..*self }.scale_of(own);
        let range = match self.range {
            RangeMode::Given(given) if with(self.range) == *scale => Some(given.to_string()),
            // `run` would take a photograph's white from its first channel.
            _ if with(RangeMode::Locked) == *scale && scale.map != Colormap::Photo => None,
            _ => Some(scale.range().to_string()),
        };
        let exaggeration = shading
            .filter(|shading| *shading != Shading::new(geo, own, None))
            .map(|shading| number(f64::from(shading.relief.down / Shading::new(geo, own, Some(1.0)).relief.down), 6));
        let options = [
            ("--colormap", (scale.map != Colormap::default()).then(|| scale.map.name().to_owned())),
            ("--range", range),
            ("--stretch", (scale.stretch() != Stretch::default()).then(|| scale.stretch().name().to_owned())),
            ("--shade", shading.map(|_| Shade::Hill.name().to_owned())),
            ("--exaggerate", exaggeration),
        ];
        spelled(options)
    }
}

impl Recipe {
    /// Command-line options that give this recipe, unquoted.
    pub fn arguments(&self) -> Vec<String> {
        let lengths = self.lengths.as_ref().map(|lengths| per_axis(lengths.widths().map(Some)));
        let sigma = self.with_leads(lengths.unwrap_or(per_axis(self.sigma)), |lead| Some(lead.sigma));
        [spelled([("--sigma", sigma)]), self.arguments_besides_sigma()].concat()
    }

    /// An option's value for the `map`, followed by that for each smoothed leading dimension that has one.
    fn with_leads<T: Display>(&self, map: Option<String>, value: impl Fn(&Lead) -> Option<T>) -> Option<String> {
        let leads = self.volume.iter().flat_map(|volume| &volume.leads).filter(|lead| lead.sigma > 0.0);
        let named: Vec<String> = leads.filter_map(|lead| Some(format!("{}={}", lead.name, value(lead)?))).collect();
        if named.is_empty() {
            return map;
        }
        let map = map.map(|map| if map.contains('=') { map } else { format!("x={map},y={map}") });
        Some(map.into_iter().chain(named).collect::<Vec<_>>().join(","))
    }

    /// The boundary is among them, unless a length makes it the default: a window does not close as its globe does.
    fn arguments_besides_sigma(&self) -> Vec<String> {
        let boundary = self.boundary.zip(self.default_boundary(Boundary::Reflect));
        let boundary = boundary.map(|(own, default)| (self.lengths.is_none() || own != default).then(|| own.name()));
        spelled([
            ("--stencil", (self.stencil != StencilKind::default()).then(|| self.stencil.name().to_owned())),
            ("--radius", self.with_leads(per_axis(self.radius), |lead| lead.radius)),
            (
                "--boundary",
                self.with_leads(per_axis(boundary), |lead| {
                    (lead.boundary != Boundary::Reflect).then(|| lead.boundary.name())
                }),
            ),
            ("--missing", (self.missing != Missing::default()).then(|| self.missing.name().to_owned())),
        ])
    }
}

fn spelled<const N: usize>(options: [(&str, Option<String>); N]) -> Vec<String> {
    options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten().collect()
}

fn per_axis<T: Display + PartialEq>(values: Axes<Option<T>>) -> Option<String> {
    match (values.x, values.y) {
        (None, None) => None,
        (Some(x), Some(y)) if x == y => Some(x.to_string()),
        (Some(x), Some(y)) => Some(format!("x={x},y={y}")),
        (Some(x), None) => Some(format!("x={x}")),
        (None, Some(y)) => Some(format!("y={y}")),
    }
}
