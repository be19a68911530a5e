//! The colours of a photograph.
//!
//! The device smooths its luma. Red and blue follow on the CPU, by the fastest way and only while they are shown.
//! Smoothing is linear, so green can be had from those three.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::explorer::Explorer;
use crate::engine::device::cpu::Cpu;
use crate::engine::field::{Field, Shape, Window};
use crate::engine::op::Program;
use crate::engine::session::Moment;
use crate::engine::{Settings, Strategy};

pub struct Channels([Explorer; 2]);

impl Channels {
    pub fn new(red_and_blue: &[Arc<Field>; 2], program: &Program) -> Result<Self> {
        let explorer = |start: &Arc<Field>| {
            Explorer::new(Box::new(Cpu::new()), start.clone(), Settings::new(program.clone(), Strategy::Auto), None)
        };
        Ok(Self([explorer(&red_and_blue[0])?, explorer(&red_and_blue[1])?]))
    }

    /// Heads for `iteration`, each channel for about `patience`, and says whether both are there.
    pub fn follow(&mut self, iteration: u64, patience: Duration) -> Result<bool> {
        for channel in &mut self.0 {
            let began = Instant::now();
            let is_late = || began.elapsed() > patience;
            channel
                .seek(iteration, &mut |_| if is_late() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })?;
            // The channels' spans are dropped, so that they stay out of the timings.
            channel.take_spans()?;
        }
        Ok(self.0.iter().all(|channel| channel.iteration() == iteration))
    }

    /// The iteration that each channel has reached.
    pub fn iterations(&self) -> [u64; 2] {
        self.0.each_ref().map(Explorer::iteration)
    }

    pub fn preview(&mut self, channel: usize, moment: Moment, window: Window, pixels: Shape) -> Result<Field> {
        Ok(self.0[channel].preview(moment, window, pixels)?)
    }
}
