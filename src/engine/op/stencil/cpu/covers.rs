//! G(m), kept for as long as iterations or slices have their missing cells in the same places.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use crate::engine::field::CELLS_PER_TASK;
use crate::engine::{Field, Missing, Result};

pub struct Covers {
    /// It is 0 at a missing cell and nowhere else, and so also records the mask.
    plane: Field,
    are_precise: bool,
}

impl Covers {
    /// G(m) of `field`: what was `kept` if that fits, and otherwise what `make` writes.
    pub fn of<'a>(
        kept: &'a mut Option<Self>,
        field: &Field,
        rule: Missing,
        are_precise: bool,
        make: impl FnOnce(&mut Field) -> Result<()>,
    ) -> Result<&'a Field> {
        // `fill` needs G(m) at the missing cells too, and its holes move.
        let is_reusable = rule != Missing::Fill;
        let covers = match kept.take() {
            Some(covers) if is_reusable && covers.are_precise >= are_precise && covers.have_the_mask_of(field) => {
                covers
            }
            stale => {
                let plane = stale.map_or_else(|| Field::zeros(field.shape()), |stale| Ok(stale.plane))?;
                let mut covers = Self { plane, are_precise };
                make(&mut covers.plane)?;
                if is_reusable {
                    covers.record_the_mask_of(field);
                }
                covers
            }
        };
        Ok(&kept.insert(covers).plane)
    }

    fn have_the_mask_of(&self, field: &Field) -> bool {
        let chunks = self.plane.values().par_chunks(CELLS_PER_TASK).zip(field.values().par_chunks(CELLS_PER_TASK));
        chunks.all(|(covers, cells)| {
            let agrees = |so_far: bool, (&cover, cell): (&f32, &f32)| so_far & ((cover == 0.0) == cell.is_nan());
            dispatch!(Level::new(), _simd => covers.iter().zip(cells).fold(true, agrees))
        })
    }

    fn record_the_mask_of(&mut self, field: &Field) {
        let covers = self.plane.values_mut().par_chunks_mut(CELLS_PER_TASK);
        covers.zip(field.values().par_chunks(CELLS_PER_TASK)).for_each(|(covers, cells)| {
            dispatch!(Level::new(), _simd => for (cover, cell) in covers.iter_mut().zip(cells) {
                *cover *= f32::from(!cell.is_nan());
            });
        });
    }
}
