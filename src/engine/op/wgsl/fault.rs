//! A kernel's fault, and what kind it is by the cells that one dispatch got wrong.

use std::fmt;
use std::sync::Arc;

use super::UserKernel;
use super::change::WrongChange;
use super::hazard::Hazard;
use crate::engine::text::number;
use crate::engine::{Axes, Field, Program, Shape};

/// Seams are blamed only where chance would put all the wrong cells on them less often than this.
const COINCIDENCE: f64 = 1e-4;

/// Where all the wrong cells lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Edges,
    Seams,
}

/// All that one trial found wrong with a kernel. It has at least one of the first three.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "the program shows it"))]
pub struct Fault {
    pub hazard: Option<Hazard>,
    pub symptoms: Option<Symptoms>,
    pub wrong_change: Option<WrongChange>,
    pub kernel: Arc<UserKernel>,
    /// What it was meant to compute.
    pub meant: Program,
}

/// How the cells of a dispatch on noise are wrong.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "the program shows it"))]
pub struct Symptoms {
    /// The cells that are off by more than is `allowed`, in any run.
    pub wrong: usize,
    pub allowed: f32,
    /// The row and the column of the first of them with the largest error.
    pub worst: Option<(usize, usize)>,
    pub unwritten: usize,
    /// Whether it stores past the end of its result.
    pub overruns: bool,
    /// Whether runs on the same input disagree.
    pub is_unsteady: bool,
    pub place: Option<Place>,
    /// Whether its result is its source.
    pub only_copies: bool,
    /// Whether what was in its result before shows in what it wrote.
    pub reads_result: bool,
    /// Whether it is right at iteration 0.
    pub is_late: bool,
    /// What each cell held in its worst run. One that was never written is NaN.
    pub found: Field,
    pub expected: Field,
}

impl Fault {
    /// Beside stores beyond the edges, two stores to one cell are only their consequence.
    pub(super) fn telling_hazard(&self) -> Option<&Hazard> {
        let overruns = self.symptoms.as_ref().is_some_and(|symptoms| symptoms.overruns);
        self.hazard.as_ref().filter(|hazard| !(overruns && hazard.is_double_store()))
    }
}

#[cfg(feature = "program")]
impl Symptoms {
    /// Infinite for a cell that was never written, and 0 for one that is right.
    pub fn error_at(&self, row: usize, col: usize) -> f32 {
        match (self.found.get(row, col) - self.expected.get(row, col)).abs() {
            error if error.is_nan() => f32::INFINITY,
            error if error > self.allowed => error,
            _ => 0.0,
        }
    }

    pub fn is_unwritten(&self, row: usize, col: usize) -> bool {
        self.unwritten > 0 && self.found.get(row, col).is_nan()
    }
}

impl Place {
    /// `wrong` has rows and columns. A workgroup covers a `tile`, and a cell depends on those within `reach`.
    pub fn of(wrong: &[(usize, usize)], shape: Shape, tile: Axes<usize>, reach: usize) -> Option<Self> {
        let from_ends = |index: usize, len: usize| index.min(len - 1 - index);
        // The workgroups that hang over an edge can spoil as much as they cover.
        let margin = tile.zip(shape.into()).map(|(tile, len)| reach.max(tile.min(len / 4)));
        let is_at_edge = |&(row, col): &(usize, usize)| {
            from_ends(row, shape.rows) < margin.y || from_ends(col, shape.cols) < margin.x
        };
        if shape.rows > 2 * margin.y && shape.cols > 2 * margin.x && wrong.iter().all(is_at_edge) {
            return Some(Self::Edges);
        }
        let are_on_seams = |width: Axes<usize>| {
            let inner = tile.zip(width).map(|(tile, width)| tile.saturating_sub(2 * width) as f64 / tile as f64);
            let is_on_seam = |&(row, col): &(usize, usize)| {
                from_ends(row % tile.y, tile.y) < width.y || from_ends(col % tile.x, tile.x) < width.x
            };
            (1.0 - inner.x * inner.y).powf(wrong.len() as f64) < COINCIDENCE && wrong.iter().all(is_on_seam)
        };
        // A flat tile is all seam in one direction, so each direction is also tried alone.
        let widths = (1..=reach.max(1)).flat_map(|width| [(width, 0), (0, width), (width, width)]);
        widths.map(|(x, y)| Axes { x, y }).any(are_on_seams).then_some(Self::Seams)
    }
}

impl fmt::Display for Symptoms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.found.shape().cells();
        let cells = |count: usize| match count {
            1 => "1 cell".to_owned(),
            _ if count * 10 >= all => {
                format!("{} % of cells", number(100.0 * count as f64 / all as f64, 2))
            }
            _ => format!("{count} cells"),
        };
        match self.unwritten {
            0 if self.wrong == 0 && self.overruns => return f.write_str("cells written beyond the edges"),
            0 => write!(f, "{} wrong", cells(self.wrong))?,
            _ => write!(f, "{} never written", cells(self.unwritten))?,
        }
        match self.place {
            Some(Place::Edges) => f.write_str(", only at the edges")?,
            Some(Place::Seams) => f.write_str(", along workgroup seams")?,
            None => {}
        }
        if self.is_unsteady {
            f.write_str(", different from one run to the next")?;
        }
        if self.overruns { f.write_str(", and cells written beyond the edges") } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(tile: [usize; 2], is_wrong: impl Fn(usize, usize) -> bool) -> Option<Place> {
        let cells = (0..200).flat_map(|row| (0..300).map(move |col| (row, col)));
        let wrong: Vec<_> = cells.filter(|&(row, col)| is_wrong(row, col)).collect();
        Place::of(&wrong, Shape::new(200, 300), Axes { x: tile[0], y: tile[1] }, 2)
    }

    #[test]
    fn a_place_is_named_only_where_every_wrong_cell_is_there() {
        assert_eq!(place([16, 16], |row, col| row < 2 || col == 7), Some(Place::Edges));
        assert_eq!(place([16, 16], |row, col| row < 2 || (row, col) == (100, 100)), None);
        assert_eq!(place([16, 16], |row, col| row % 16 == 15 || col % 16 < 2), Some(Place::Seams));
        assert_eq!(place([64, 1], |_, col| col % 64 == 63), Some(Place::Seams));
        assert_eq!(place([4, 4], |_, _| true), None);
        assert_eq!(place([16, 16], |row, col| (row, col) == (96, 96)), None);
    }
}
