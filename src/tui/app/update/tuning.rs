//! Changing the smoothing without leaving.

use anyhow::{Result, ensure};

use crate::{
    engine::{
        field::geo::Geo,
        operator::{Axes, Boundary, Missing, Recipe, StencilKind, Taps},
    },
    tui::{
        app::{App, Cycle, GivenWidth, keys::Turn},
        live::Command,
    },
};

/// The widths that the keys go through.
const WIDTHS: [f64; 19] =
    [0.3, 0.5, Taps::STANDARD_SIGMA, 1., 1.5, 2., 3., 4., 6., 8., 12., 16., 24., 32., 48., 64., 96., 128., 256.];

impl App {
    /// Says whether the edit was valid.
    fn edit_recipe(&mut self, edit: impl FnOnce(Recipe) -> Result<Recipe>) -> bool {
        let Some(before) = self.recipe else { return false };
        let edited = edit(before).and_then(|recipe| recipe.operator().map_err(anyhow::Error::from).map(|_| recipe));
        match edited {
            Ok(recipe) if recipe == before => {}
            Ok(recipe) => {
                (self.recipe, self.recipe_is_edited) = (Some(recipe), true);
                self.command(Command::SetRecipe(recipe));
            }
            Err(ref error) => self.complain(error),
        }
        edited.is_ok()
    }

    /// The radius follows, since one that suited the old width would cut the new one short.
    fn set_sigma(&mut self, sigma: Axes<Option<f64>>) -> bool {
        self.edit_recipe(|recipe| {
            ensure!(recipe.stencil == StencilKind::Gaussian, "the Laplace stencil has no width");
            Ok(Recipe { sigma, radius: Axes::default(), ..recipe })
        })
    }

    pub(super) fn set_width(&mut self, width: GivenWidth, notices: &[String]) {
        if self.set_sigma(width.sigma) {
            self.width = Some(width);
            notices.iter().for_each(|notice| self.notify(notice));
        }
    }

    /// An edited recipe keeps its width in cells, which on another grid may be another length.
    pub(super) fn carry_width(&mut self, from_options: Option<GivenWidth>, geo: &Geo) {
        let is_same = |width: &GivenWidth| match width.is_fwhm {
            true => from_options.as_ref() == Some(width),
            false => (self.options.parse_sigma)(&width.text, geo).is_ok_and(|(again, _)| again == *width),
        };
        self.width = if self.recipe_is_edited { self.width.clone().filter(is_same) } else { from_options };
    }

    /// The wider axis goes to the next of [`WIDTHS`], and the other keeps its proportion.
    pub(super) fn step_sigma(&mut self, turn: Turn) {
        let Some(recipe) = self.recipe else { return };
        let sigma = recipe.sigma.map(|sigma| sigma.unwrap_or(Taps::STANDARD_SIGMA));
        let widest = sigma.x.max(sigma.y);
        let next = match turn {
            Turn::Next => WIDTHS.into_iter().find(|&width| width > widest),
            Turn::Previous => WIDTHS.into_iter().rfind(|&width| width < widest),
        };
        let Some(next) = next else { return self.say("that is as far as these keys go; i takes any σ") };
        let scaled = sigma.map(|sigma| if sigma == widest { next } else { sigma * next / widest });
        if self.set_sigma(scaled.map(|sigma| (sigma != Taps::STANDARD_SIGMA).then_some(sigma))) {
            self.width = None;
        }
    }

    pub(super) fn next_boundary(&mut self) {
        let (Some(Recipe { boundary: before, .. }), Some(layer)) = (self.recipe, &self.layer) else { return };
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
        if self.layer.as_ref().is_some_and(|layer| layer.summary.missing == 0) {
            return self.say("this field has no missing cells");
        }
        self.show_choices(Cycle::Missing);
        let rules = [Missing::Normalize, Missing::Conserve, Missing::Fill];
        self.edit_recipe(|recipe| Ok(Recipe { missing: Turn::Next.among(&rules, recipe.missing), ..recipe }));
    }
}
