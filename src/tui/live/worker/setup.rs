//! Changing the field, the smoothing, the strategy or the device, and forgetting what was known of the last.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::Worker;
use crate::engine::device;
use crate::engine::spans::Span;
use crate::tui::live::camera::Camera;
use crate::tui::live::channels::Channels;
use crate::tui::live::pace::{Batches, Throttle};
use crate::tui::live::{Smoothing, Spent, Start, Update};

impl Worker<'_> {
    /// Starts again from iteration 0, and heads back to where the field was.
    /// For another slice of the same volume, the iterations stay.
    pub(super) fn restart(&mut self, start: Option<&Start>, smoothing: Arc<Smoothing>) -> Result<()> {
        if start.is_none()
            && let Some(kernel) = self.explorer.kernel()
        {
            kernel.weights(&smoothing.program)?;
        }
        let is_at_hand = start.is_some_and(|start| start.volume.is_some() && self.explorer.holds(start.cells()));
        let is_other_program = smoothing.program != self.stage.smoothing.program;
        if !is_at_hand || smoothing != self.stage.smoothing {
            self.itinerary.head_for(self.itinerary.destination(self.explorer.iteration()), 0, false);
            self.explorer.start_over(start, &smoothing)?;
        }
        if let Some(start) = start {
            self.explorer.show(start);
        }
        if start.is_some() || is_other_program {
            self.chores.forget_all();
        }
        self.stage.smoothing = smoothing;
        self.begin_anew()
    }

    /// Forgets the iterations that were made, now that the field is at its start again.
    pub(super) fn begin_anew(&mut self) -> Result<()> {
        self.converged = false;
        self.largest_batch = u64::MAX;
        self.changes.clear();
        self.restart_channels();
        self.set_up_anew();
        self.spent.loading = self.take_spans()?;
        Ok(())
    }

    /// A photograph is shown in grey if its colours cannot be held, or if a user's kernel steps its luma.
    pub(super) fn restart_channels(&mut self) {
        self.channels = None;
        let (Some(starts), None) = (&self.red_and_blue, self.explorer.kernel()) else { return };
        match Channels::new(starts, &self.stage.smoothing.program) {
            Ok(channels) => self.channels = Some(channels),
            Err(error) => (self.report)(Update::Notice(format!("cannot show the colours: {error:#}"))),
        }
    }

    pub(super) fn next_device(&mut self) -> Result<()> {
        let devices = device::devices();
        (self.report)(Update::Devices(devices.to_vec()));
        let present = self.explorer.device();
        let last = self.tried_device.as_ref().unwrap_or(present);
        let after = devices.iter().position(|device| device.adapter == last.adapter).map_or(0, |index| index + 1);
        let mut others = devices[after..].iter().chain(&devices).filter(|device| device.adapter != present.adapter);
        let next = others.next().context("there is no other device; `smooth-tui devices` says why")?;
        self.tried_device = Some(next.clone());
        let moved = device::open(next).and_then(|device| self.explorer.set_device(device));
        moved.with_context(|| format!("cannot move to {next}"))
    }

    /// Forgets what was learnt of the last device, strategy or smoothing.
    pub(super) fn set_up_anew(&mut self) {
        self.stage.setup = self.explorer.setup(self.version.as_ref());
        self.chores.plan(self.explorer.device(), self.explorer.kernel().is_some());
        self.batches = Batches::default();
        self.statistics = Throttle::default();
        self.camera = Camera::default();
        self.spent = Spent::default();
        self.tried_device = None;
        self.forget_checks();
    }

    pub(super) fn forget_checks(&mut self) {
        self.checker.reset();
        (self.report)(Update::Checked(None));
    }

    pub(super) fn notice_recovery(&mut self) {
        self.explorer.take_notices().into_iter().map(Update::Notice).for_each(self.report);
        if let Some(error) = self.explorer.take_dropped() {
            (self.report)(Update::KernelDropped(error.into()));
            self.restart_channels();
            self.set_up_anew();
            self.frame_is_owed = true;
        }
        if self.explorer.device().adapter != self.stage.setup.device.adapter {
            self.set_up_anew();
            self.frame_is_owed = true;
        }
    }

    /// Returns no spans if the device has just been lost, since they would be counted for its replacement.
    pub(super) fn take_spans(&mut self) -> Result<Vec<Span>> {
        let spans = self.explorer.take_spans()?;
        let is_same_device = self.explorer.device().adapter == self.stage.setup.device.adapter;
        self.notice_recovery();
        Ok(if is_same_device { spans } else { Vec::new() })
    }
}
