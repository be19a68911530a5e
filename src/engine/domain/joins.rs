//! Which cells lie beyond a grid's edges. `shaders/diffusion/series.wgsl` has the twin of this.

use super::Axis;
use crate::engine::Shape;

/// A tripolar grid is folded onto itself at one end of an axis, and closes along the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    /// The axis that it ends.
    pub ends: Axis,
    /// Whether it lies at the first cells of that axis, and not at the last.
    pub is_at_start: bool,
    /// A cell is the one whose row and column add up with its own to these.
    pub sums: [isize; 2],
}

impl Fold {
    /// How far a place lies beyond it, in half cells.
    pub fn depth(&self, row: isize, col: isize) -> isize {
        let depth = if self.ends == Axis::Y { 2 * row - self.sums[0] } else { 2 * col - self.sums[1] };
        if self.is_at_start { -depth } else { depth }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Joins {
    /// Along x and y. Where an axis wraps, this is how many of its cells only repeat others.
    pub overlap: [Option<usize>; 2],
    pub fold: Option<Fold>,
    /// Whether the values change sign across the fold, as a vector's component along either axis does.
    pub negates: bool,
}

impl Joins {
    /// The row and column that a place stands for; `None` beyond a closed edge.
    pub fn source(&self, row: isize, col: isize, shape: Shape) -> Option<(usize, usize)> {
        let (row, col) = match self.fold {
            // A pivot is its own mirror image, and a component has no direction there.
            Some(_) if self.negates && self.is_pivot(row, col, shape) => return None,
            Some(Fold { sums: [rows, cols], .. }) if self.is_turned(row, col, shape) => (rows - row, cols - col),
            _ => (row, col),
        };
        Some((wrapped(row, shape.rows, self.overlap[1])?, wrapped(col, shape.cols, self.overlap[0])?))
    }

    /// What the value at a place is multiplied by, from that of its [`source`](Self::source).
    pub fn sign(&self, row: isize, col: isize, shape: Shape) -> f32 {
        if self.negates && self.is_turned(row, col, shape) { -1.0 } else { 1.0 }
    }

    /// Whether `axis` starts at a fold. Its last cells then have the factors of the faces before its first.
    pub fn starts_folded(&self, axis: Axis) -> bool {
        self.fold.is_some_and(|fold| fold.is_at_start && fold.ends == axis)
    }

    /// The cell that has the factors of the face between a place and the one `[rows, cols]` further on.
    pub fn face(&self, row: isize, col: isize, [rows, cols]: [isize; 2], shape: Shape) -> Option<(usize, usize)> {
        if self.is_turned(row, col, shape) && self.is_turned(row + rows, col + cols, shape) {
            return self.source(row + rows, col + cols, shape);
        }
        let or_last = |index, len: usize, overlap| wrapped(index, len, overlap).unwrap_or(len - 1);
        Some((or_last(row, shape.rows, self.overlap[1]), or_last(col, shape.cols, self.overlap[0])))
    }

    /// Whether a place lies beyond the fold, where both axes run backwards. Of the cells on the fold, the half
    /// after the pivot does.
    fn is_turned(&self, row: isize, col: isize, shape: Shape) -> bool {
        self.fold.is_some_and(|fold| fold.depth(row, col) > 0)
            || self.along_the_fold(row, col, shape).is_some_and(|(from_pivot, half)| (1..half).contains(&from_pivot))
    }

    fn is_pivot(&self, row: isize, col: isize, shape: Shape) -> bool {
        self.along_the_fold(row, col, shape).is_some_and(|(from_pivot, half)| from_pivot % half == 0)
    }

    /// For a place on the fold: how far it lies after the pivot, and how far the other pivot does, in half cells.
    fn along_the_fold(&self, row: isize, col: isize, shape: Shape) -> Option<(isize, isize)> {
        let fold = self.fold.filter(|fold| fold.depth(row, col) == 0)?;
        let (from_pivot, len, overlap) = match fold.ends {
            Axis::Y => (2 * col - fold.sums[1], shape.cols, self.overlap[0]),
            Axis::X => (2 * row - fold.sums[0], shape.rows, self.overlap[1]),
        };
        let period = (len - overlap.unwrap_or(0)) as isize;
        Some((from_pivot.rem_euclid(2 * period), period))
    }
}

/// The cell that `index` stands for. With an overlap of two, the first and the last cell are the repeats.
fn wrapped(index: isize, len: usize, overlap: Option<usize>) -> Option<usize> {
    let Some(overlap) = overlap else { return usize::try_from(index).ok().filter(|&index| index < len) };
    let lead = overlap / 2;
    Some(lead + (index - lead as isize).rem_euclid((len - overlap) as isize) as usize)
}
