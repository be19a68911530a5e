//! What the screen and `bench` need of a session that they drive by hand.

use std::ops::ControlFlow;
use std::time::Duration;

use super::state::PRESENT;
use super::{Effort, Moment, Session};
use crate::engine::check::Check;
use crate::engine::field::Relief;
use crate::engine::{Field, FieldId, Result, Settings, Shape, Strategy, Summary, Window};

/// A copy of the slice of a volume that is on show.
const PAGE: FieldId = FieldId("the slice on show");

pub fn unwatched(_iteration: u64) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

impl Session {
    pub fn set_strategy(&mut self, strategy: Strategy) {
        self.configure(Settings { strategy, ..self.settings.clone() });
    }

    /// Limits each leap to about this long, so that the work can be cancelled between leaps, with a valid field.
    /// Without a limit, a cancelled series leaves the field undefined, and [`load`](Self::load) must come next.
    pub fn set_patience(&mut self, patience: Duration) {
        self.patience = Some(patience);
    }

    /// Makes previews, statistics and parity samples those of one `slice` of a volume, until the next load.
    pub fn set_page(&mut self, slice: usize) {
        let Shape { rows, cols } = self.program.slice_shape(self.shape);
        let is_volume = rows < self.shape.rows;
        self.page = is_volume.then(|| Window::new(slice * rows..(slice + 1) * rows, 0..cols));
    }

    pub fn take_effort(&mut self) -> Effort {
        std::mem::take(&mut self.effort)
    }

    /// The check that compares the present with all the iterations since the load.
    pub fn check(&self) -> Check {
        let Effort { uncut, stepped, .. } = self.effort;

        Check { uncut, stepped, ..Check::new(&self.program, self.shape, self.iteration, self.input) }
    }

    /// See [`Field::preview`].
    pub fn preview(&mut self, moment: Moment, window: Window, pixels: Shape) -> Result<Field> {
        let shown = self.shown(moment)?;
        let mut preview = self.device.preview(shown, window, pixels, None)?;
        self.normalization.to_user(preview.values_mut());
        Ok(preview)
    }

    /// See [`Field::hillshade`].
    pub fn hillshade(&mut self, moment: Moment, window: Window, pixels: Shape, relief: Relief) -> Result<Field> {
        let shown = self.shown(moment)?;
        self.device.preview(shown, window, pixels, Some(relief.times(self.normalization.scale.recip())))
    }

    pub fn summary(&mut self) -> Result<Summary> {
        let shown = self.shown(Moment::Present)?;
        let summary = self.device.summarize(shown)?;
        Ok(self.normalization.user_summary(summary))
    }

    /// See [`Device::histogram`](crate::engine::device::Device::histogram).
    pub fn histogram(&mut self, moment: Moment, low: f32, high: f32) -> Result<Vec<u64>> {
        let mut ends = [low, high];
        self.normalization.to_kernel(&mut ends);
        let shown = self.shown(moment)?;
        self.device.histogram(shown, ends[0], ends[1])
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The strategy that has done the work so far, or that would step next. Never `auto`.
    pub fn strategy_used(&self) -> Strategy {
        self.effort.strategy.unwrap_or_else(|| self.stepping_strategy())
    }

    /// Whether one filter covers `iterations` from the start.
    pub fn leaps_at_once(&mut self, iterations: u64) -> bool {
        let leap = if iterations > 0 && self.input.missing == 0 { self.leap_for(iterations) } else { None };
        leap.is_some_and(|leap| leap.iterations == iterations && leap.has_fixed_cost)
    }

    /// Fails, with everything left as it was, where the program of `settings` could not step this field.
    pub fn ensure_can_take(&mut self, settings: &Settings) -> Result<()> {
        settings.program.operator.prepare(&mut *self.device, PRESENT, &self.input).map(drop)
    }

    /// The field of `moment`, or the page of it that is on show.
    fn shown(&mut self, moment: Moment) -> Result<FieldId> {
        let Some(page) = self.page else { return Ok(moment.field()) };
        self.allocate(PAGE, page.shape())?;
        self.device.copy(moment.field(), page, PAGE, 0, 0).map(|()| PAGE)
    }
}
