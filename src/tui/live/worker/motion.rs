//! Moving the field through the iterations, one short batch at a time.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;

use super::{PROGRESS_PERIOD, Worker};
use crate::engine::limits::MAX_ITERATIONS;
use crate::engine::spans::{self, Work};
use crate::engine::{Strategy, text};
use crate::tui::live::Update;
use crate::tui::live::itinerary::Goal;
use crate::tui::live::pace::FULL_SPEED_PERIOD;

/// The longest batch, where making a frame is itself slow.
const LONGEST_BATCH: Duration = Duration::from_millis(100);

impl Worker<'_> {
    /// While the change is on screen, a seek ends with a measured step. One that has ended without is done again.
    pub(super) fn plan_measuring(&mut self) {
        let present = self.explorer.iteration();
        if self.running || self.explorer.stride() > 1 || !self.sight.is_some_and(|sight| sight.change) {
            return;
        }
        if self.itinerary.goal.is_none() && self.has_jumped {
            self.itinerary.head_for(present, present, false);
        }
        if let Some(goal) = self.itinerary.goal.as_mut().filter(|goal| !goal.by_steps && goal.to > 0) {
            goal.is_measured |= goal.to != present || self.has_jumped;
        }
    }

    pub(super) fn travel(&mut self, goal: Goal) -> Result<()> {
        let present = self.explorer.iteration();
        let seek_to = goal.to - u64::from(goal.is_measured);
        // No way to the first iteration is faster than a step, which leaves its times on screen.
        if (goal.by_steps || goal.to == 1) && goal.to > present {
            self.advance(self.batch_size().min(goal.to - present), true)?;
        } else if seek_to != present {
            let (began, mut lowest) = (spans::now(), goal.from);
            self.explorer.seek(seek_to, &mut |iteration| {
                lowest = lowest.min(iteration);
                self.peeked = self.peeked.take().or_else(|| self.inbox.try_recv().ok());
                let is_wanted = self.peeked.is_some() || spans::now() > began + PROGRESS_PERIOD;
                if is_wanted { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            self.itinerary.goal = Some(Goal { from: lowest, ..goal });
            self.has_jumped = goal.to > 0;
            let spans = self.take_spans()?;
            self.spent.seeking.extend(spans);
        }
        if goal.is_measured && self.explorer.iteration() == seek_to {
            let change = self.explorer.advance(1, true)?;
            self.changes.extend(change.map(|change| (goal.to, change)));
            self.has_jumped = false;
            let spans = self.take_spans()?;
            self.spent.seeking.extend(spans);
        }
        self.itinerary.goal.take_if(|goal| goal.to == self.explorer.iteration());
        self.frame_is_owed = true;
        Ok(())
    }

    fn batch_size(&self) -> u64 {
        let showing = self.last_frame.1;
        let time = FULL_SPEED_PERIOD.saturating_sub(showing).max(2 * showing).min(LONGEST_BATCH);
        self.batches.size(time, self.explorer.depth()).min(self.largest_batch).next_multiple_of(self.explorer.stride())
    }

    pub(super) fn run_one_frame(&mut self) -> Result<()> {
        let (began, stride) = (spans::now(), self.explorer.stride());
        let left = (MAX_ITERATIONS - self.explorer.iteration()) / stride * stride;
        if left == 0 {
            self.stop(format!("{MAX_ITERATIONS} iterations are the most there can be"));
            return Ok(());
        }
        let (wanted, period) = self.pace.beat().unwrap_or((u64::MAX, Duration::ZERO));
        let wanted = wanted.checked_next_multiple_of(stride).unwrap_or(wanted);
        let count = self.batch_size().min(wanted).min(left);
        let is_due = self.measuring.is_due(began);
        if is_due {
            self.measuring.spend(began, began);
        }
        self.advance(count, is_due || wanted == 1)?;
        // Lateness of up to a beat is made good, so that timers do not slow the pace.
        self.next_beat = (self.next_beat + period.mul_f64(count as f64 / wanted as f64)).max(began);
        self.frame_is_owed = true;
        Ok(())
    }

    fn advance(&mut self, count: u64, may_measure: bool) -> Result<()> {
        // A measured iteration is a plain step, which has no place in a leap's figures.
        let is_plotted = may_measure && self.stage.setup.stepping != Strategy::Leap;
        let began = spans::now();
        let change = self.explorer.advance(count, self.config.until.is_some() || is_plotted)?;
        let mut took = spans::now() - began;
        // Measuring the change, and repacking, are for the screen, and must count against neither the strategy nor the next batch.
        let field_bytes = self.explorer.start().shape().bytes();
        for span in self.take_spans()? {
            let is_measuring = [spans::CHANGE, spans::REPACK].contains(&span.name)
                || (span.work == Work::Download && span.bytes < field_bytes);
            if is_measuring {
                took = took.saturating_sub(span.duration);
                self.spent.showing.push(span);
            } else {
                self.spent.stepping.push(span);
            }
        }
        self.batches.record(count, took);
        self.stage.setup.stepping = self.explorer.strategy_used();
        let Some(change) = change else { return Ok(()) };
        self.has_jumped = false;
        self.changes.push((self.explorer.iteration(), change));
        if let Some(mark) = self.config.until {
            self.close_in(mark, change, count);
        }
        Ok(())
    }

    /// Stops at the first iteration that changes no cell by `mark`: a batch that passes it is run
    /// again in finer ones. Running can then be taken up again.
    fn close_in(&mut self, mark: f64, change: f64, count: u64) {
        let (present, is_news) = (self.explorer.iteration(), change < mark && !self.converged);
        if is_news && count > 1 && self.running {
            self.largest_batch = count.div_ceil(8);
            return self.itinerary.head_for(present - count, present, false);
        }
        self.converged = change < mark;
        if is_news {
            self.largest_batch = u64::MAX;
            self.stop(format!("converged: no cell changes by {} any more", text::number(mark, 6)));
        }
    }

    pub(super) fn stop(&mut self, reason: String) {
        self.running = false;
        (self.report)(Update::Stopped(reason));
    }
}
