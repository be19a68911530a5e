//! A part of a field with enough cells around it to be smoothed as a field of its own.
//!
//! Where the part is cut from the rest, the boundary rule is wrong, but the error does not cross
//! the halo. At the field's real edges the rule is the right one.

use std::ops::Range;

use anyhow::Result;

use crate::engine::{
    field::{Field, Shape, Window},
    operator::{Axes, Boundary},
};

/// Consecutive cells of one axis, which under `wrap` may run past its end and start again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    start: usize,
    pub len: usize,
    axis: usize,
    /// Where the cells that were asked for lie in it.
    pub core: Range<usize>,
}

impl Stretch {
    pub fn new(core: Range<usize>, halo: usize, axis: usize, boundary: Boundary) -> Self {
        let (start, len) = match boundary {
            Boundary::Wrap if core.len() + 2 * halo >= axis => (0, axis),
            Boundary::Wrap => ((core.start + axis - halo) % axis, core.len() + 2 * halo),
            _ => {
                let start = core.start.saturating_sub(halo);
                (start, axis.min(core.end + halo) - start)
            }
        };
        Self::starting(start, len, core, axis)
    }

    /// As many as `len` cells, with as deep a halo on each side as the ends of the axis allow.
    pub fn of_len(core: Range<usize>, len: usize, axis: usize, boundary: Boundary) -> Self {
        let len = len.min(axis);
        let halo = (len - core.len()) / 2;
        let start = match boundary {
            Boundary::Wrap => (core.start + axis - halo) % axis,
            _ => core.start.saturating_sub(halo).min(axis - len),
        };
        Self::starting(start, len, core, axis)
    }

    fn starting(start: usize, len: usize, core: Range<usize>, axis: usize) -> Self {
        let offset = (core.start + axis - start) % axis;
        Self { start, len, axis, core: offset..offset + core.len() }
    }

    /// Its one or two runs of the axis, each with its offset in the stretch.
    pub fn runs(&self) -> impl Iterator<Item = (usize, Range<usize>)> + Clone + use<> {
        let first = self.len.min(self.axis - self.start);
        [(0, self.start..self.start + first), (first, 0..self.len - first)]
            .into_iter()
            .filter(|(_, run)| !run.is_empty())
    }
}

pub struct Padded(Axes<Stretch>);

impl Padded {
    pub fn new(core: Window, halo: Axes<usize>, shape: Shape, boundary: Axes<Boundary>) -> Self {
        Self(Axes {
            x: Stretch::new(core.col_range(), halo.x, shape.cols, boundary.x),
            y: Stretch::new(core.row_range(), halo.y, shape.rows, boundary.y),
        })
    }

    pub fn shape(&self) -> Shape {
        Shape::new(self.0.y.len, self.0.x.len)
    }

    /// Where the cells that were asked for lie in the padded part.
    pub fn core(&self) -> Window {
        Window::new(self.0.y.core.clone(), self.0.x.core.clone())
    }

    pub fn gather(&self, mut read: impl FnMut(Window) -> Result<Field>) -> Result<Field> {
        let mut part = Field::zeros(self.shape())?;
        for (row, rows) in self.0.y.runs() {
            for (col, cols) in self.0.x.runs() {
                let piece = read(Window::new(rows.clone(), cols))?;
                part.paste(&piece, piece.shape().whole(), row, col);
            }
        }
        Ok(part)
    }
}
