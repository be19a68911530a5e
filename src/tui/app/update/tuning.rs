//! Changing the smoothing without leaving.

use anyhow::{Result, ensure};

use crate::{
    engine::{
        domain::Geo,
        field::Axes,
        op::{Boundary, Lengths, Missing, Recipe, StencilKind, Taps},
    },
    tui::{
        app::{App, Cycle, GivenWidth, keys::Turn},
        live::Command,
    },
};

/// The widths that the keys go through.
const WIDTHS: [f64; 19] =
    [0.3, 0.5, Taps::STANDARD_SIGMA, 1., 1.5, 2., 3., 4., 6., 8., 12., 16., 24., 32., 48., 64., 96., 128., 256.];
/// Times powers of ten, in metres.
const ROUND_LENGTHS: [f64; 6] = [1., 1.5, 2., 3., 5., 7.];
const NO_FURTHER: &str = "that is as far as these keys go; i takes any σ";

impl App {
    /// Says whether the edit was valid.
    fn edit_recipe(&mut self, edit: impl FnOnce(Recipe) -> Result<Recipe>) -> bool {
        let Some(before) = self.recipe.clone() else { return false };
        let edited = edit(before).and_then(|recipe| recipe.operator().map_err(anyhow::Error::from).map(|_| recipe));
        match &edited {
            Ok(recipe) if Some(recipe) == self.recipe.as_ref() => {}
            Ok(recipe) => {
                (self.recipe, self.recipe_is_edited) = (Some(recipe.clone()), true);
                self.command(Command::SetRecipe(recipe.clone()));
            }
            Err(error) => self.complain(error),
        }
        edited.is_ok()
    }

    pub(super) fn stencil(&self) -> StencilKind {
        self.recipe.as_ref().map(|recipe| recipe.stencil).unwrap_or_default()
    }

    /// The radius follows, since one that suited the old width would cut the new one short.
    fn set_sigma(&mut self, sigma: Axes<Option<f64>>, lengths: Option<Lengths>) -> bool {
        self.edit_recipe(|recipe| {
            ensure!(recipe.stencil != StencilKind::Laplace, "the Laplace stencil has no width");
            // A length goes round the globe by default, as it does on the command line.
            let newly = lengths.as_ref().filter(|_| recipe.lengths.is_none());
            let boundary =
                newly.map(Lengths::closed_axes).unwrap_or_default().zip(recipe.boundary).map(|axis| match axis {
                    (true, Boundary::Reflect) => Boundary::Wrap,
                    (_, boundary) => boundary,
                });
            Ok(Recipe { sigma, lengths, radius: Axes::default(), boundary, ..recipe })
        })
    }

    pub(super) fn set_width(&mut self, width: GivenWidth, notices: &[String]) {
        if self.set_sigma(width.sigma, width.lengths.clone()) {
            self.width = Some(width);
            notices.iter().for_each(|notice| self.notify(notice));
        }
    }

    /// The edited recipe, if there is one and it suits cells that lie as `geo` says. A length is measured on them anew.
    pub(super) fn carried_recipe(&self, geo: &Geo) -> Option<Recipe> {
        let recipe = self.recipe.clone().filter(|_| self.recipe_is_edited)?;
        match recipe.lengths.as_ref().map(Lengths::widths) {
            Some(widths) if self.layer.as_ref().is_none_or(|layer| layer.geo != *geo) => {
                let (recipe, _) = recipe.with_sigma(widths.map(Some), geo).ok()?;
                recipe.operator().is_ok().then_some(recipe)
            }
            _ => Some(recipe),
        }
    }

    /// An edited recipe keeps its width in cells, which on another grid may be another length.
    pub(super) fn carry_width(&mut self, from_options: Option<GivenWidth>, geo: &Geo) {
        let is_same = |width: &GivenWidth| match width.is_fwhm {
            true => from_options.as_ref() == Some(width),
            false => {
                (self.options.parse_sigma)(&width.text, self.stencil(), geo).is_ok_and(|(again, _)| again == *width)
            }
        };
        self.width = if self.recipe_is_edited { self.width.clone().filter(is_same) } else { from_options };
    }

    /// The wider axis goes to the next of [`WIDTHS`], and the other keeps its proportion.
    pub(super) fn step_sigma(&mut self, turn: Turn) {
        let Some(recipe) = &self.recipe else { return };
        if let Some(lengths) = recipe.lengths.clone() {
            return self.step_lengths(&lengths, turn);
        }
        let sigma = recipe.sigma.map(|sigma| sigma.unwrap_or(Taps::STANDARD_SIGMA));
        let widest = sigma.x.max(sigma.y);
        let next = match turn {
            Turn::Next => WIDTHS.into_iter().find(|&width| width > widest),
            Turn::Previous => WIDTHS.into_iter().rfind(|&width| width < widest),
        };
        let Some(next) = next else { return self.say(NO_FURTHER) };
        let scaled = sigma.map(|sigma| if sigma == widest { next } else { sigma * next / widest });
        if self.set_sigma(scaled.map(|sigma| (sigma != Taps::STANDARD_SIGMA).then_some(sigma)), None) {
            self.width = None;
        }
    }

    /// The same through the round lengths.
    fn step_lengths(&mut self, lengths: &Lengths, turn: Turn) {
        let widest = lengths.metres.x.max(lengths.metres.y);
        let mut round = (0..7).flat_map(|power| ROUND_LENGTHS.map(|metres| metres * 10f64.powi(power)));
        let next = match turn {
            Turn::Next => round.find(|&metres| metres > widest),
            Turn::Previous => round.rfind(|&metres| metres < widest),
        };
        let Some(next) = next else { return self.say(NO_FURTHER) };
        let lengths = lengths.with_metres(lengths.metres.map(|metres| metres / widest * next));
        if self.set_sigma(lengths.in_cells().map(Some), Some(lengths)) {
            self.width = None;
        }
    }

    pub(super) fn next_boundary(&mut self) {
        let (&Some(Recipe { boundary: before, .. }), Some(layer)) = (&self.recipe, &self.layer) else { return };
        let boundary = Turn::Next.among(&self.boundary_cycle(), before);
        // A meridian that is stored twice is in the field once where the rows wrap, and twice where they do not.
        let changes_field = layer.repeats_a_meridian && (before.x == Boundary::Wrap) != (boundary.x == Boundary::Wrap);
        self.show_choices(Cycle::Boundary);
        self.set_boundary(boundary);
        if let Some(selection) = self.latest_selection().filter(|_| changes_field).cloned() {
            self.boundary_before = Some(before);
            self.load(selection);
        }
    }

    pub(super) fn set_boundary(&mut self, boundary: Axes<Boundary>) {
        self.edit_recipe(|recipe| Ok(Recipe { boundary, ..recipe }));
    }

    pub(super) fn next_missing_rule(&mut self) {
        if self.layer.as_ref().is_some_and(|layer| !layer.has_holes) {
            return self.say("this field has no missing cells");
        }
        if self.stencil() == StencilKind::Diffusion {
            return self.say("diffusion has one rule for missing cells: nothing crosses them");
        }
        self.show_choices(Cycle::Missing);
        let rules = [Missing::Normalize, Missing::Conserve, Missing::Fill];
        self.edit_recipe(|recipe| Ok(Recipe { missing: Turn::Next.among(&rules, recipe.missing), ..recipe }));
    }
}
