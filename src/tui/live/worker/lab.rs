//! Taking up each version of a user's kernel, and timing it beside the built-in ones.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Worker;
use crate::engine::Strategy;
use crate::engine::device::{self, Fallback};
use crate::engine::op::wgsl::UserKernel;
use crate::report::bench;
use crate::tui::live::chores::Chore;
use crate::tui::live::{Setup, Update, Version};

/// Keys wait for a measurement, so it is short.
const SAMPLING: Duration = Duration::from_millis(50);

impl Worker<'_> {
    /// Starts again from iteration 0 with `kernel`, unless it is refused.
    pub(super) fn take_up(&mut self, kernel: Arc<UserKernel>) -> Result<()> {
        if let Err(error) = self.step_with(&kernel) {
            (self.report)(Update::KernelRefused(error.into()));
            return Ok(());
        }
        let number = self.version.as_ref().map_or(1, |last| last.number + 1);
        let version = Version { number, kernel, is_roundtrip: self.config.strategy == Strategy::Roundtrip };
        self.checker.enabled = version.kernel.seeks_parity;
        (self.report)(Update::KernelTaken(version.clone()));
        self.version = Some(version);
        self.chores.forget(Chore::OWN);
        self.itinerary.goal = None;
        self.has_jumped = false;
        self.begin_anew()
    }

    fn step_with(&mut self, kernel: &Arc<UserKernel>) -> crate::engine::Result<()> {
        if self.config.until.is_some() {
            kernel.ensure_single_steps()?;
        }
        if self.explorer.device().adapter.is_none() {
            let adapter = kernel.device(&self.config.device)?.resolve(Fallback::Software)?;
            self.explorer.set_device(device::open(&adapter)?)?;
        }
        self.explorer.set_kernel(kernel, self.config.strategy)
    }

    /// The user's kernel is the last rung. The field is recomputed on the way to it and from it, as it may be wrong.
    pub(super) fn next_strategy(&mut self) -> Result<()> {
        let present = self.explorer.strategy().rung();
        let next = Strategy::LADDER.into_iter().find(|&rung| rung > present);
        let destination = self.itinerary.destination(self.explorer.iteration());
        let last = if next.is_none() && present != Strategy::Custom { self.version.as_ref() } else { None };
        let is_own = last.map(|version| version.kernel.clone()).is_some_and(|kernel| {
            self.step_with(&kernel).map_err(|error| (self.report)(Update::Refused(error.into()))).is_ok()
        });
        if !is_own {
            self.explorer.set_strategy(next.unwrap_or(Strategy::LADDER[0]))?;
        }
        if is_own || present == Strategy::Custom {
            self.head_for(destination, false);
            return self.begin_anew();
        }
        self.set_up_anew();
        Ok(())
    }

    pub(super) fn do_chore(&mut self) -> Result<()> {
        let Some(chore) = self.chores.take_next() else { return Ok(()) };
        let setup = self.stage.setup.clone();
        match chore {
            // This can fail for lack of memory. The other times are then shown without it.
            Chore::Copy => {
                if let Ok(seconds) = bench::copy_seconds(&setup.device, self.explorer.start().shape(), SAMPLING) {
                    (self.report)(Update::CopyTimed(setup.device, seconds));
                }
            }
            Chore::Kernel(strategy, kernel) => {
                let built_in = Setup { strategy, stepping: strategy, version: None, ..setup.clone() };
                if let Some(span) = self.explorer.ask(|session| session.time_kernel(kernel, SAMPLING))? {
                    (self.report)(Update::Timed(if chore == Chore::OWN { setup } else { built_in }, span));
                }
            }
        }
        Ok(())
    }
}
