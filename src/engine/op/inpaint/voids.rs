//! The voids of a slice: its missing cells, as runs along the rows, joined by their sides.

use std::ops::Range;

use crate::engine::domain::sizes::Neighbours;
use crate::engine::stream::Source;
use crate::engine::{Axes, Field, Result, Shape, Summary, Window};

/// Cells that are read at a time.
pub const BAND_CELLS: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Run {
    pub start: u32,
    pub end: u32,
    pub void: u32,
}

impl Run {
    pub fn cols(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone)]
pub struct Void {
    pub cells: u64,
    pub bounds: Axes<Range<usize>>,
}

pub struct Voids {
    /// Row by row.
    pub runs: Vec<Run>,
    /// Where each row's start among them, and where the last one's end.
    firsts: Vec<usize>,
    pub voids: Vec<Void>,
    /// Of the slice.
    pub summary: Summary,
}

impl Voids {
    pub fn find(source: &mut dyn Source, slice: usize, neighbours: &Axes<Neighbours>) -> Result<Self> {
        let Shape { rows, cols } = source.shape();
        let mut found = Self { runs: Vec::new(), firsts: vec![0], voids: Vec::new(), summary: Summary::EMPTY };
        let band_rows = BAND_CELLS.div_ceil(cols).min(rows);
        let mut band = Field::zeros(Shape::new(band_rows, cols))?;
        for top in (0..rows).step_by(band_rows) {
            let window = Window::new(top..rows.min(top + band_rows), 0..cols);
            let values = band.rows_mut(0..window.rows);
            source.read(slice, window, 0.0, values)?;
            let summary = Summary::of(values);
            found.summary = found.summary.merge(summary);
            for line in values.chunks(cols) {
                let mut start = 0;
                let alike =
                    line[..if summary.missing > 0 { cols } else { 0 }].chunk_by(|a, b| a.is_nan() == b.is_nan());
                for cells in alike {
                    let end = start + cells.len() as u32;
                    found.runs.extend(cells[0].is_nan().then_some(Run { start, end, void: 0 }));
                    start = end;
                }
                found.firsts.push(found.runs.len());
            }
        }
        found.join(neighbours);
        Ok(found)
    }

    /// The places of the runs of `row`.
    pub fn of_row(&self, row: usize) -> Range<usize> {
        self.firsts[row]..self.firsts[row + 1]
    }

    /// The place of the run that has a cell, if that is missing.
    pub fn at(&self, row: usize, col: usize) -> Option<usize> {
        let own = self.of_row(row);
        let place = own.start + self.runs[own.clone()].partition_point(|run| run.end as usize <= col);
        (place < own.end && self.runs[place].start as usize <= col).then_some(place)
    }

    pub fn bytes(&self) -> u64 {
        (size_of_val(&*self.runs) + size_of_val(&*self.firsts) + size_of_val(&*self.voids)) as u64
    }

    /// Gives runs that touch the same void.
    fn join(&mut self, neighbours: &Axes<Neighbours>) {
        let mut parents = Vec::from_iter(0..self.runs.len());
        let root = |parents: &mut [usize], mut run: usize| {
            while parents[run] != run {
                parents[run] = parents[parents[run]];
                run = parents[run];
            }
            run
        };
        let mut unite = |one: usize, other: usize| {
            let [one, other] = [one, other].map(|run| root(&mut parents, run));
            parents[one.max(other)] = one.min(other);
        };
        let seams =
            Vec::from_iter(neighbours.x[1].iter().copied().enumerate().filter(|&(col, next)| next.abs_diff(col) > 1));
        for (row, &below) in neighbours.y[1].iter().enumerate() {
            let (mut own, mut others) = (self.of_row(row).peekable(), self.of_row(below).peekable());
            while let (Some(&one), Some(&other)) = (own.peek(), others.peek()) {
                let (upper, lower) = (self.runs[one], self.runs[other]);
                if upper.start < lower.end && lower.start < upper.end {
                    unite(one, other);
                }
                if upper.end <= lower.end {
                    own.next()
                } else {
                    others.next()
                };
            }
            for (one, other) in seams.iter().filter_map(|&(col, next)| self.at(row, col).zip(self.at(row, next))) {
                unite(one, other);
            }
        }
        for (row, place) in (0..self.firsts.len() - 1)
            .flat_map(|row| (self.firsts[row]..self.firsts[row + 1]).map(move |place| (row, place)))
        {
            let (first, cols) = (root(&mut parents, place), self.runs[place].cols());
            self.runs[place].void = if first == place { self.voids.len() as u32 } else { self.runs[first].void };
            if first == place {
                self.voids.push(Void { cells: 0, bounds: Axes { x: cols.clone(), y: row..row } });
            }
            let Void { cells, bounds } = &mut self.voids[self.runs[place].void as usize];
            *cells += cols.len() as u64;
            *bounds =
                Axes { x: bounds.x.start.min(cols.start)..bounds.x.end.max(cols.end), y: bounds.y.start..row + 1 };
        }
    }
}
