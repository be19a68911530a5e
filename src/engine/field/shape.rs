//! Sizes and rectangles, in cells.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use super::Axes;
use crate::engine::limits::{MAX_CELLS, MAX_SIDE};
use crate::engine::{Error, Result, require};

/// The size of a field. Written and parsed as width × height.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub rows: usize,
    pub cols: usize,
}

impl Shape {
    pub const fn new(rows: usize, cols: usize) -> Self {
        Self { rows, cols }
    }

    /// A shape from numbers that a user or a file gave.
    pub fn checked(rows: u64, cols: u64) -> Result<Self> {
        require!(rows > 0 && cols > 0, "a {cols}×{rows} field has no cells");
        require!(
            rows.max(cols) <= MAX_SIDE as u64 && rows * cols <= MAX_CELLS,
            "a {cols}×{rows} field is too large: the limits are {MAX_SIDE} cells a side and {MAX_CELLS} in all"
        );
        Ok(Self::new(rows as usize, cols as usize))
    }

    pub fn cells(self) -> usize {
        self.rows * self.cols
    }

    /// Size as `f32` cells.
    pub fn bytes(self) -> u64 {
        self.cells() as u64 * 4
    }

    /// With a cell for each block of these `sides`. A last, partial block counts.
    pub fn in_blocks(self, sides: Axes<usize>) -> Self {
        Self::new(self.rows.div_ceil(sides.y), self.cols.div_ceil(sides.x))
    }

    /// The window that covers every cell.
    pub fn whole(self) -> Window {
        Window::new(0..self.rows, 0..self.cols)
    }

    /// The largest shape with these proportions that is no larger than `self` or `bounds`.
    #[cfg(feature = "program")]
    pub fn shrunk_to(self, bounds: Shape) -> Shape {
        let scale = (bounds.rows as f64 / self.rows as f64).min(bounds.cols as f64 / self.cols as f64).min(1.0);
        let side = |cells: usize| ((cells as f64 * scale).round() as usize).max(1);
        Shape::new(side(self.rows), side(self.cols))
    }
}

impl From<Shape> for Axes<usize> {
    fn from(shape: Shape) -> Self {
        Self { x: shape.cols, y: shape.rows }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{}", self.cols, self.rows)
    }
}

impl FromStr for Shape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let side = |part: &str| {
            part.trim()
                .parse::<u64>()
                .map_err(|_| Error::invalid("expected N or WIDTHxHEIGHT, such as 1000 or 1920x1080"))
        };
        let (cols, rows) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        Self::checked(side(rows)?, side(cols)?)
    }
}

/// A rectangle of cells. Written and parsed as `ROW,COL,HEIGHT,WIDTH`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub row: usize,
    pub col: usize,
    pub rows: usize,
    pub cols: usize,
}

impl Window {
    pub fn new(rows: Range<usize>, cols: Range<usize>) -> Self {
        Self { row: rows.start, col: cols.start, rows: rows.len(), cols: cols.len() }
    }

    pub fn shape(self) -> Shape {
        Shape::new(self.rows, self.cols)
    }

    pub fn row_range(self) -> Range<usize> {
        self.row..self.row + self.rows
    }

    pub fn col_range(self) -> Range<usize> {
        self.col..self.col + self.cols
    }

    #[cfg(feature = "program")]
    pub fn is_within(self, other: Window) -> bool {
        let holds = |outer: Range<usize>, inner: Range<usize>| outer.start <= inner.start && inner.end <= outer.end;
        holds(other.row_range(), self.row_range()) && holds(other.col_range(), self.col_range())
    }

    #[cfg(feature = "program")]
    pub fn intersection(self, other: Window) -> Option<Window> {
        let both = |own: Range<usize>, other: Range<usize>| own.start.max(other.start)..own.end.min(other.end);
        let (rows, cols) = (both(self.row_range(), other.row_range()), both(self.col_range(), other.col_range()));
        (!rows.is_empty() && !cols.is_empty()).then(|| Window::new(rows, cols))
    }

    pub fn overlaps(self, other: Window) -> bool {
        let meet = |a: Range<usize>, b: Range<usize>| a.start < b.end && b.start < a.end;
        meet(self.row_range(), other.row_range()) && meet(self.col_range(), other.col_range())
    }

    #[cfg(feature = "program")]
    pub fn ensure_inside(self, shape: Shape) -> Result<()> {
        require!(
            self.row + self.rows <= shape.rows && self.col + self.cols <= shape.cols,
            "the window {self} reaches outside the field, which has {} rows and {} columns",
            shape.rows,
            shape.cols
        );
        Ok(())
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{},{}", self.row, self.col, self.rows, self.cols)
    }
}

impl FromStr for Window {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Result<Vec<u32>, _> = text.split(',').map(|part| part.trim().parse()).collect();
        let Ok(&[row, col, rows, cols]) = numbers.as_deref() else {
            return Err(Error::invalid("expected ROW,COL,HEIGHT,WIDTH as four whole numbers, such as 0,0,500,800"));
        };
        let Shape { rows, cols } = Shape::checked(rows.into(), cols.into())?;
        Ok(Self { row: row as usize, col: col as usize, rows, cols })
    }
}
