//! The part of an input that decides a window of the result.

use std::ops::Range;

use crate::engine::{Axes, Field, FieldTraits, Part, Program, Result, Shape, Window};

pub struct Surroundings {
    /// Within a slice.
    plane: Axes<Part>,
    /// Along each leading dimension, with its stride.
    leads: Vec<(Part, usize)>,
}

impl Surroundings {
    /// The cells that `iterations` carry into `window`, in a field of `shape`.
    pub fn new(program: &Program, shape: Shape, window: Window, iterations: u64, traits: FieldTraits) -> Self {
        let [first, last] = [window.row, window.row_range().end - 1];
        // If the window crosses from one index of an outer dimension to the next, this dimension is needed whole.
        let own = |len: usize, stride: usize| {
            let is_in_one = first / (len * stride) == last / (len * stride);
            if is_in_one { first / stride % len..last / stride % len + 1 } else { 0..len }
        };
        let leads = program.volume.iter().flat_map(|volume| volume.strided(shape.rows).into_iter().zip(&volume.leads));
        let leads = leads.map(|(axis, lead)| {
            let halo = program.reach_along(lead, iterations, traits);
            (Part::new(own(axis.len, axis.stride), halo, axis.len, axis.boundary), axis.stride)
        });
        let (halo, rows) = (program.operator.reach(iterations, traits), program.slice_shape(shape).rows);
        let plane = Axes {
            x: Part::new(window.col_range(), halo.x, shape.cols, program.boundary.x),
            y: Part::new(own(rows, 1), halo.y, rows, program.boundary.y),
        };
        Self { plane, leads: leads.collect() }
    }

    pub fn shape(&self) -> Shape {
        Shape::new(self.leads.iter().map(|(part, _)| part.len).product::<usize>() * self.plane.y.len, self.plane.x.len)
    }

    /// The position of the first cell of `window` within the surroundings.
    pub fn corner(&self, program: &Program, shape: Shape, window: Window) -> Axes<usize> {
        let axes = program.volume.iter().flat_map(|volume| volume.strided(shape.rows)).zip(&self.leads);
        let slice = axes.fold(0, |slice, (axis, (part, _))| slice * part.len + part.local(axis.index(window.row)));
        let row = self.plane.y.local(window.row % program.slice_shape(shape).rows);
        Axes { x: self.plane.x.local(window.col), y: slice * self.plane.y.len + row }
    }

    /// Returns `program` cut down to the surroundings.
    pub fn program(&self, program: &Program) -> Program {
        let stored = self.leads.iter().map(|(part, _)| part.stored());
        let volume = program.volume.as_ref().map(|volume| volume.part(stored, self.plane.y.len));
        program.operator.part(self.plane.as_ref().map(Part::stored), volume)
    }

    /// Their cells, from a function that reads any window of the field.
    pub fn gather(&self, mut read: impl FnMut(Window) -> Result<Field>) -> Result<Field> {
        let mut cells = Field::zeros(self.shape())?;
        for (slice, top) in self.slice_tops().into_iter().enumerate() {
            for (row, Range { start, end }) in self.plane.y.runs() {
                for (col, cols) in self.plane.x.runs() {
                    let piece = read(Window::new(top + start..top + end, cols))?;
                    cells.paste(&piece, piece.shape().whole(), slice * self.plane.y.len + row, col);
                }
            }
        }
        Ok(cells)
    }

    /// The field's row on which each of their slices starts.
    fn slice_tops(&self) -> Vec<usize> {
        let mut tops = vec![0];
        for (part, stride) in &self.leads {
            let within = |top: usize| part.runs().flat_map(|(_, run)| run).map(move |index| top + index * stride);
            tops = tops.into_iter().flat_map(within).collect();
        }
        tops
    }
}
