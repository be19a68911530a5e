//! Changing the smoothing without leaving.

use anyhow::{Result, ensure};

use super::{App, keys::Turn};
use crate::{
    engine::live::Command,
    stencil::{Axes, Boundary, Missing, Recipe, StencilKind, Taps},
};

/// The widths that the keys go through.
const WIDTHS: [f64; 19] =
    [0.3, 0.5, Taps::STANDARD_SIGMA, 1., 1.5, 2., 3., 4., 6., 8., 12., 16., 24., 32., 48., 64., 96., 128., 256.];

impl App {
    fn edit_recipe(&mut self, edit: impl FnOnce(Recipe) -> Result<Recipe>) {
        let Some(before) = self.recipe else { return };
        match edit(before).and_then(|recipe| recipe.operator().map(|_| recipe)) {
            Ok(recipe) if recipe == before => {}
            Ok(recipe) => {
                (self.recipe, self.recipe_is_edited) = (Some(recipe), true);
                self.command(Command::SetRecipe(recipe));
            }
            Err(error) => self.complain(&error),
        }
    }

    /// The radius follows, since one that suited the old width would cut the new one short.
    pub(super) fn set_sigma(&mut self, sigma: Result<Axes<Option<f64>>>) {
        self.edit_recipe(|recipe| {
            ensure!(recipe.stencil == StencilKind::Gaussian, "the Laplace stencil has no width");
            Ok(Recipe { sigma: sigma?, radius: Axes::default(), ..recipe })
        });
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
        self.set_sigma(Ok(scaled.map(|sigma| (sigma != Taps::STANDARD_SIGMA).then_some(sigma))));
    }

    pub(super) fn next_boundary(&mut self) {
        self.edit_recipe(|recipe| {
            Ok(Recipe { boundary: Axes::both(Turn::Next.among(&Boundary::ALL, recipe.boundary.y)), ..recipe })
        });
    }

    pub(super) fn next_missing_rule(&mut self) {
        if self.dataset.as_ref().is_some_and(|dataset| dataset.summary.missing == 0) {
            return self.say("this field has no missing cells");
        }
        let rules = [Missing::Normalize, Missing::Conserve, Missing::Fill];
        self.edit_recipe(|recipe| Ok(Recipe { missing: Turn::Next.among(&rules, recipe.missing), ..recipe }));
    }
}
