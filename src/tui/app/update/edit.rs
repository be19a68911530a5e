//! Options that are typed after `:`. The layer is read again under them, and until that succeeds nothing changes.

use anyhow::Result;

use crate::engine::domain::Width;
use crate::engine::request::{PerDimension, Product, Request, resolve};
use crate::tui::app::option_line::{self, Setting};
use crate::tui::app::{App, Edit, View};
use crate::tui::live::{Command, Smoothing};

use super::loading::reselect;

/// These show at iteration 0, or leave the smoothing as it is.
const NEED_NO_STEP: [&str; 8] = ["result", "inpaint", "coarsen", "mask", "mask_field", "nodata", "until", "iterations"];

impl App {
    pub(super) fn type_options(&mut self, line: &str) {
        if let Err(error) = option_line::parse(line).and_then(|settings| self.begin_edit(&settings)) {
            self.complain(&error);
        }
    }

    fn begin_edit(&mut self, settings: &[Setting]) -> Result<()> {
        let (Some(before), Some(latest)) = (self.smoothing.clone(), self.latest_selection().cloned()) else {
            return Ok(());
        };
        let has = |name: &str| settings.iter().any(|setting| setting.name == name);
        let gives = |name: &str| settings.iter().any(|setting| setting.name == name && setting.value.is_some());
        let (mut request, mut choice) = (before.request.clone(), self.choice_for(latest.dataset().origin()));
        // As with `i`, a new width replaces the old one with its radius, or a beam.
        if gives("sigma") || gives("fwhm") {
            request = Request { beam: None, ..without_width(request) };
        }
        settings.iter().try_for_each(|setting| setting.apply(&mut request, &mut choice))?;
        let (iteration, until) = (request.iterations.take(), has("until").then(|| request.until.take()));
        let result = request.result.take_if(|result| matches!(result, Product::Smooth | Product::Removed));
        let view = has("result").then(|| if result == Some(Product::Removed) { View::Removed } else { View::Field });
        if !gives("sigma") && !gives("fwhm") && !gives("radius") && rules_out_a_width(&request, &before) {
            request = without_width(request);
        }

        let is_same = request == before.request && !settings.iter().any(Setting::is_for_reading);
        let needs_a_step = !is_same && settings.iter().any(|setting| !NEED_NO_STEP.contains(&setting.name));
        let edit = Edit { request, choice, view, iteration, until, needs_a_step };
        if is_same {
            self.finish_edit(edit);
            return Ok(());
        }
        let selection = reselect(latest.dataset(), edit.choice.clone().under(&edit.request), &latest)?;
        self.edit = Some(edit);
        self.load(selection);
        Ok(())
    }

    /// Does what is left once the layer has been read.
    pub(super) fn finish_edit(&mut self, Edit { choice, view, iteration, until, needs_a_step, .. }: Edit) {
        self.edited_choice = Some(choice);
        self.coloring.view = view.unwrap_or(self.coloring.view);
        self.recolor();
        if let Some(until) = until {
            self.command(Command::SetUntil(until));
            self.say(if until.is_some() { "space runs until the field has converged" } else { "a run has no end" });
        }
        if let Some(iteration) = iteration {
            self.travel(Command::GoTo(iteration));
        } else if needs_a_step && !self.running {
            self.command(Command::LeaveStart);
        }
    }
}

fn without_width(request: Request) -> Request {
    Request { sigma: None, fwhm: None, radius: None, ..request }
}

/// Whether `request` is good only without a width, as a stencil that has none is. The earlier width then gives way.
fn rules_out_a_width(request: &Request, before: &Smoothing) -> bool {
    let is_good = |request: &Request| resolve(request, &before.domain).is_ok();
    let (bare, one_cell) = (without_width(request.clone()), PerDimension::One(Some(Width::of_cells(1.0).into())));
    bare != *request && !is_good(request) && is_good(&bare) && !is_good(&Request { sigma: Some(one_cell), ..bare })
}
