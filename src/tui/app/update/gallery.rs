//! Choosing a width among six.

use std::sync::Arc;

use anyhow::{Result, bail};

use crate::engine::device::DeviceChoice;
use crate::engine::field::{Axes, Boundary, Shape};
use crate::engine::op::Program;
use crate::engine::request::{Request, resolve};
use crate::tui::app::gallery::WIDTHS;
use crate::tui::app::keys::{Action, Turn};
use crate::tui::app::ruler::{COARSE, FINE, Ruler, Stop};
use crate::tui::app::{App, Effect, Gallery, Key, View};
use crate::tui::live::gallery::{Delivery, Order};
use crate::tui::live::{Command, Smoothing};

/// The widest σ at first is about this share of the longer side of the view.
const WIDEST: f64 = 1.0 / 14.0;
/// In cells. A narrower σ does nothing.
const NARROWEST: f64 = 0.4;
/// The share of the cells that the rim of `fixed` edges may hold.
const MOST_HELD: f64 = 0.5;

impl App {
    pub(super) fn open_gallery(&mut self) {
        let (Some(smoothing), Some(placement)) = (self.smoothing.clone(), self.placement()) else { return };
        let Some(shape) = self.shape() else { return };
        let longest = placement.window.rows.max(placement.window.cols) as f64;
        let present = self.sigma_to_see().unwrap_or(NARROWEST);
        let measured_by = |ruler| gallery(&smoothing, shape, ruler, WIDEST * longest, present);
        match measured_by(Ruler::of(&smoothing.domain.geo)).or_else(|_| measured_by(Ruler::Cells)) {
            Ok(gallery) => {
                self.set_running(false);
                (self.gallery, self.coloring.view) = (Some(gallery), View::Field);
                self.recolor();
            }
            Err(error) => self.complain(&error.context("cannot compare widths")),
        }
    }

    pub(super) fn close_gallery(&mut self) {
        if self.gallery.take().is_some() {
            self.effects.push(Effect::Gallery(None));
            self.recolor();
        }
    }

    /// Gives `key` to the gallery. Returns false if it should be handled as usual. Only keys that change the look
    /// leave the gallery open then.
    pub(super) fn gallery_takes(&mut self, key: Key, action: Option<Action>) -> bool {
        let abreast = self.layout.pictures_abreast() as isize;
        let Some(gallery) = &mut self.gallery else { return false };
        self.message = None;
        match (key, action) {
            (Key::Enter, _) => self.take_width(),
            (Key::Char(digit @ '1'..='6'), _) => {
                gallery.chosen = digit as usize - '1' as usize;
                self.take_width();
            }
            (_, Some(Action::Probe(right, down))) => {
                let moved = gallery.chosen.checked_add_signed(isize::from(right) + abreast * isize::from(down));
                gallery.chosen = moved.filter(|&index| index < WIDTHS).unwrap_or(gallery.chosen);
            }
            (_, Some(Action::Sigma(turn))) => {
                if !gallery.shift(if turn == Turn::Next { 1 } else { -1 }) {
                    self.say("that is as far as these widths go");
                }
            }
            (_, Some(Action::Cancel | Action::Gallery)) => self.close_gallery(),
            (_, Some(Action::ExportFigure | Action::WriteValues | Action::AskFileName)) => {
                self.notify("take a width first, with Enter");
            }
            (_, Some(action)) if !action.keeps_the_gallery() => {
                self.close_gallery();
                self.settle();
                return false;
            }
            _ => return false,
        }
        true
    }

    /// Shows the chosen width as the tile did: after one iteration.
    fn take_width(&mut self) {
        let Some(gallery) = &self.gallery else { return };
        let request = gallery.shown()[gallery.chosen].request.clone();
        self.close_gallery();
        self.edit_smoothing(|_| Ok(request));
        self.travel(Command::GoTo(1));
    }

    pub(super) fn order_tiles(&mut self) {
        let (Some(placement), Some(start), Some(smoothing)) = (self.placement(), &self.start, &self.smoothing) else {
            return;
        };
        let framing = self.coloring.framing(placement.window, placement.resolution());
        let is_on_cpu = self.frame().is_none_or(|frame| frame.stage.setup.device.adapter.is_none());
        if let Some(gallery) = &mut self.gallery
            && gallery.asked.replace(framing) != Some(framing)
        {
            self.effects.push(Effect::Gallery(Some(Box::new(Order {
                gallery: Arc::downgrade(&gallery.token),
                start: start.clone(),
                smoothing: smoothing.clone(),
                requests: gallery.shown().iter().map(|candidate| candidate.request.clone()).collect(),
                framing,
                device: is_on_cpu.then_some(DeviceChoice::Cpu),
            }))));
        }
    }

    pub(super) fn on_tile(&mut self, Delivery { gallery, request, tile }: Delivery) {
        if let Some(own) = self.gallery.as_mut().filter(|own| Arc::downgrade(&own.token).ptr_eq(&gallery))
            && let Some(candidate) = own.candidate_mut(&request)
        {
            candidate.tile = Some(tile);
            self.recolor();
        }
    }
}

fn gallery(smoothing: &Smoothing, shape: Shape, ruler: Ruler, widest: f64, present: f64) -> Result<Gallery> {
    let request = |stop: &Stop| Request { radius: None, ..smoothing.with_sigma(Axes::both(Some(stop.width.clone()))) };
    let has_rim = !smoothing.boundary().all(|&boundary| boundary != Boundary::Fixed);
    let is_mostly_held = |stop: &Stop| {
        has_rim
            && resolve(&request(stop), &smoothing.domain)
                .is_ok_and(|own| held(&own.job.settings.program, shape) > MOST_HELD)
    };
    let in_steps = |digits| {
        let stops = ruler.stops(digits).into_iter().filter(|stop| stop.cells >= NARROWEST);
        Gallery::new(stops.take_while(|stop| !is_mostly_held(stop)).collect(), widest, present, request)
    };
    let Some(gallery) = in_steps(COARSE).or_else(|| in_steps(FINE)) else {
        bail!(if has_rim {
            "fixed edges would hold most of this field; o changes them"
        } else {
            "the cells are too large"
        })
    };
    resolve(&gallery.shown()[0].request, &smoothing.domain)?;
    Ok(gallery)
}

/// The share of the cells that `program` leaves as they are, by the middle row and column.
fn held(program: &Program, shape: Shape) -> f64 {
    let free_cols = (0..shape.cols).filter(|&col| !program.holds(shape, shape.rows / 2, col)).count();
    let free_rows = (0..shape.rows).filter(|&row| !program.holds(shape, row, shape.cols / 2)).count();
    1.0 - (free_rows * free_cols) as f64 / shape.cells() as f64
}
