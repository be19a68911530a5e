//! A run of the cells that the screen holds, as the printed command would make it.

use std::sync::Arc;

use crate::engine::array::{Array, weights_of};
use crate::engine::cells::Cells;
use crate::engine::run::Observer;
use crate::engine::team::Alone;
use crate::engine::{Engine, Field, Job, Result, Shape};

/// What a run may need beside the cells. Each lies as they do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extras {
    pub weights: Option<Arc<Field>>,
    /// The cells before the user's mask.
    pub unmasked: Option<Arc<Field>>,
}

impl Extras {
    /// `cells`, whose slices have `shape`, as a source.
    pub fn source<'a>(&'a self, cells: &'a Field, shape: Shape) -> Array<&'a [u8]> {
        let mut source = Array::new(shape, Cells::of_f32(cells.values()), false);
        source.unmasked = self.unmasked.as_ref().map(|own| Cells::of_f32(own.values()));
        source.weights = self.weights.as_ref().map(|own| weights_of(own.values().into(), shape, |slice| slice));
        source
    }

    /// The result of `job` in the shape of `cells`. The mean of a block is in all its cells.
    pub fn run(
        &self,
        engine: &mut Engine,
        job: &Job,
        cells: &Field,
        shape: Shape,
        observer: &dyn Observer,
    ) -> Result<Field> {
        let (sides, slices) = (job.beyond.block_sides(), cells.shape().rows / shape.rows);
        let blocks = shape.in_blocks(sides);
        let mut result = Field::zeros(Shape::new(slices * blocks.rows, blocks.cols))?;
        let mut sink = Array::new(blocks, Cells::of_f32_mut(result.values_mut()), false);
        engine.run(job, &mut self.source(cells, shape), &mut sink, observer, &Alone)?;
        if blocks == shape {
            return Ok(result);
        }
        let mut spread = Field::zeros(cells.shape())?;
        for (row, line) in spread.values_mut().chunks_mut(shape.cols).enumerate() {
            let means = result.row(row / shape.rows * blocks.rows + row % shape.rows / sides.y);
            line.chunks_mut(sides.x).zip(means).for_each(|(block, &mean)| block.fill(mean));
        }
        Ok(spread)
    }
}
