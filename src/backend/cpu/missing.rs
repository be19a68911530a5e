//! The rules for missing cells. `shaders/missing.wgsl` is its twin.

use fearless_simd::{Level, dispatch};

use crate::stencil::Missing;

/// The two fields that a masked iteration filters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// f: the values, with 0 where missing.
    Values,
    /// m: 1 where valid, 0 where missing.
    Mask,
}

impl Channel {
    #[inline(always)]
    pub fn of(self, cell: f32) -> f32 {
        match self {
            _ if cell.is_nan() => 0.0,
            Self::Values => cell,
            Self::Mask => 1.0,
        }
    }

    pub fn extract(self, cells: &[f32], out: &mut [f32]) {
        dispatch!(Level::new(), _simd => {
            for (out, &cell) in out.iter_mut().zip(cells) {
                *out = self.of(cell);
            }
        });
    }
}

/// Replaces each of `cells` by its next value, given G(f) and G(m) there.
pub fn settle(rule: Missing, cells: &mut [f32], sums: &[f32], covers: &[f32]) {
    dispatch!(Level::new(), _simd => {
        let lanes = cells.iter_mut().zip(sums).zip(covers);
        match rule {
            Missing::Normalize => for ((cell, &sum), &cover) in lanes {
                let mean = sum / cover;
                *cell = if (cover > 0.0) & !cell.is_nan() { mean } else { *cell };
            },
            Missing::Conserve => for ((cell, &sum), &cover) in lanes {
                *cell = sum + *cell * (1.0 - cover);
            },
            Missing::Fill => for ((cell, &sum), &cover) in lanes {
                let mean = sum / cover;
                *cell = if cover > 0.0 { mean } else { *cell };
            },
        }
    });
}

pub fn any_missing(cells: &[f32]) -> bool {
    dispatch!(Level::new(), _simd => cells.iter().fold(false, |found, cell| found | cell.is_nan()))
}
