//! Finding the first iteration that changes no cell by a given amount.
//!
//! An iteration averages, so the largest change never grows. It is therefore measured only at the
//! end of long batches, and the batch in which it falls below the mark is run again in finer ones.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{Engine, Watch};
use crate::engine::device::{MAX_CHANGES, Slot};

/// A field that can go forward, and back to one saved iteration.
pub trait Converging {
    fn save(&mut self) -> Result<()>;

    /// Returns to what was saved, which was `iteration`.
    fn restore(&mut self, iteration: u64) -> Result<()>;

    /// Runs `iterations`, and returns the largest change of each of the last `measured`.
    fn run(&mut self, iterations: u64, measured: u64) -> Result<Vec<f64>>;

    /// Whether a batch that took `elapsed` should be followed by a longer one.
    fn wants_longer(&mut self, elapsed: Duration) -> bool {
        elapsed < Duration::from_millis(100)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convergence {
    pub iterations: u64,
    /// Of the last iteration; infinite before the first.
    pub change: f64,
    pub reached: bool,
}

impl Convergence {
    pub const START: Self = Self { iterations: 0, change: f64::INFINITY, reached: false };
}

/// Runs from iteration 0 until no cell changes by `mark`, or for `cap` iterations.
pub fn converge(field: &mut impl Converging, mark: f64, cap: u64, watch: Watch) -> Result<Convergence> {
    const FINEST: u64 = MAX_CHANGES as u64;
    let mut state = Convergence::START;
    let (mut batch, mut closing_in) = (48, false);
    while state.iterations < cap {
        let count = batch.min(cap - state.iterations);
        let measured = if closing_in && count <= FINEST { count } else { 1 };
        let start = Instant::now();
        field.save()?;
        let changes = field.run(count, measured)?;
        match changes.iter().position(|&change| change < mark) {
            Some(first) if measured == count => {
                let needed = first as u64 + 1;
                if needed < count {
                    field.restore(state.iterations)?;
                    field.run(needed, 1)?;
                }
                return Ok(Convergence {
                    iterations: state.iterations + needed,
                    change: changes[first],
                    reached: true,
                });
            }
            Some(_) => {
                field.restore(state.iterations)?;
                (batch, closing_in) = (if count <= FINEST { count } else { (count / 8).max(FINEST) }, true);
            }
            None => {
                state =
                    Convergence { iterations: state.iterations + count, change: changes[changes.len() - 1], ..state };
                // The last batch is run twice, so it stays a small part of the whole.
                if !closing_in && field.wants_longer(start.elapsed()) && 8 * batch <= state.iterations + 1024 {
                    batch *= 2;
                }
                if watch(state.iterations) == ControlFlow::Break(()) {
                    break;
                }
            }
        }
    }
    Ok(state)
}

impl Converging for Engine {
    fn save(&mut self) -> Result<()> {
        self.duplicate(Slot::Field, Slot::Trial)
    }

    fn restore(&mut self, iteration: u64) -> Result<()> {
        self.return_to(Slot::Trial, iteration)
    }

    fn run(&mut self, iterations: u64, measured: u64) -> Result<Vec<f64>> {
        self.advance_measured(iterations, measured, 0..self.shape.rows)
    }
}
