//! The steps of a job besides its iterations. They run in this order: inpaint, smooth, background, result, coarsen.

use std::ops::Range;
use std::sync::Arc;

use super::op::blocks::Blocks;
use super::op::composed::{Composed, Link};
use super::op::differences::Measure;
use super::op::inpaint::Inpainting;
use super::treatment::Treatment;
use super::{Axes, Program};

#[derive(Clone, Debug, Default)]
pub struct Beyond {
    pub inpainting: Option<Arc<Inpainting>>,
    /// What is taken from the smoothed field.
    pub background: Option<Program>,
    pub derivative: Option<(Program, Measure)>,
    pub blocks: Option<Arc<Blocks>>,
    /// What the blocks' means need, where the result is no plain number.
    pub treatment: Option<Arc<dyn Treatment>>,
}

impl Beyond {
    pub fn is_empty(&self) -> bool {
        self.inpainting.is_none() && self.background.is_none() && !self.has_last_steps()
    }

    /// Whether anything is done to the smoothed field.
    pub fn has_last_steps(&self) -> bool {
        self.derivative.is_some() || self.blocks.is_some()
    }

    pub fn without_last_steps(&self) -> Self {
        Self { inpainting: self.inpainting.clone(), background: self.background.clone(), ..Self::default() }
    }

    /// Of the blocks that the result has a cell for.
    pub fn block_sides(&self) -> Axes<usize> {
        self.blocks.as_ref().map_or(Axes::both(1), |blocks| blocks.sides)
    }

    /// `iterations` of `program` with the steps that follow them, as one iteration; `None` if none follows.
    pub fn after(&self, program: &Program, iterations: u64) -> Option<Program> {
        // A difference magnifies what uncut tails change, and the seam that they leave between two bands.
        let link = |program: &Program, iterations| Link {
            program: program.clone(),
            iterations,
            cuts_tails: self.derivative.is_some(),
        };
        let background = self.background.iter().map(|own| (-1.0, link(own, 1)));
        let blocks = self.blocks.iter().map(|blocks| Program::new(Blocks::clone(blocks)));
        let then = Vec::from_iter(self.derivative.iter().map(|(own, _)| own.clone()).chain(blocks).map(Link::once));
        (self.background.is_some() || self.has_last_steps())
            .then(|| Composed::of([(1.0, link(program, iterations))].into_iter().chain(background).collect(), then))
    }

    /// See [`Program::part`].
    #[cfg_attr(not(feature = "program"), expect(dead_code, reason = "windows and chunks are the program's"))]
    pub fn part(&self, stored: &Axes<Range<isize>>, slices: &[Range<isize>]) -> Self {
        Self {
            inpainting: self.inpainting.as_ref().map(|own| Arc::new(own.part(stored))),
            background: self.background.as_ref().map(|own| own.part(stored, slices)),
            derivative: self.derivative.as_ref().map(|(own, measure)| (own.part(stored, slices), *measure)),
            blocks: self.blocks.as_ref().map(|own| Arc::new(own.cut(stored.clone()))),
            treatment: self.treatment.clone(),
        }
    }
}
