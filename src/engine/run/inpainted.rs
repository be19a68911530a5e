//! A run whose source has its voids filled. A void is solved when a read first meets it, so a band needs only its own.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use super::call::{Call, Next};
use super::report::Report;
use crate::engine::check::Verdict;
use crate::engine::limits::{available_memory, format_bytes};
use crate::engine::op::inpaint::{BYTES_PER_CELL, Inpainting, TOLERANCE, Voids};
use crate::engine::stream::{CellWeights, Source};
use crate::engine::{Axes, Error, ErrorKind, Job, Result, Shape, Verify, Window, normalization};

/// What the check may spend on the reference.
const CHECK_SECONDS: f64 = 25.0;
/// Small voids are solved together, up to so many cells.
const GROUP_CELLS: u64 = 1 << 18;
/// What the list of voids may take beyond a cap on memory, which is kept to within 100 MiB.
const LIST_ALLOWANCE: u64 = 48 << 20;

pub fn run(mut call: Call, next: Next) -> Result<Report> {
    let Some(inpainting) = call.job.beyond.inpainting.as_deref() else { return next(call) };
    // The voids and the bands have half of the memory each.
    let job = &Job { memory: call.job.memory.map(|cap| cap / 2), ..call.job.clone() };
    let Call { source, sink, observer, team, .. } = call.with(job);
    let check_seconds = if job.verify == Verify::No { None } else { Some(CHECK_SECONDS) };
    let room = job.memory.unwrap_or(u64::MAX).min(available_memory() / 2);
    let mut filled = Inpainted {
        source,
        inpainting,
        room,
        depth: job.depth(),
        slices: BTreeMap::new(),
        check_seconds,
        worst: None,
        unchecked: 0,
    };
    let mut report = next(Call { job, source: &mut filled, sink, observer, team })?;
    if let (Some(verdict), Some(own), Verify::Within(tolerance)) = (&mut report.verdict, filled.worst, job.verify) {
        *verdict =
            verdict.worse(Verdict { coverage: verdict.coverage, tolerance: tolerance.unwrap_or(own.tolerance), ..own });
    }
    if filled.unchecked > 0 {
        observer.notice(format!("the check had no time for the filling of {} cells", filled.unchecked));
    }
    Ok(report)
}

struct Inpainted<'a> {
    source: &'a mut dyn Source,
    inpainting: &'a Inpainting,
    /// In bytes.
    room: u64,
    /// The slices of the volume in hand, which has `depth` of them.
    slices: BTreeMap<usize, Slice>,
    depth: usize,
    /// The time that a check has left, its worst cell, and the cells that it has left out.
    check_seconds: Option<f64>,
    worst: Option<Verdict>,
    unchecked: usize,
}

struct Slice {
    voids: Voids,
    /// What has been taken off the values that are kept.
    offset: f64,
    solved: Vec<Solved>,
}

/// Some voids' values.
struct Solved {
    rows: Range<usize>,
    /// Their numbers, in order.
    voids: Vec<u32>,
    /// The row and the place of each of their runs, with where its values start.
    runs: Vec<(usize, usize, usize)>,
    values: Vec<f32>,
}

impl Slice {
    fn bytes(&self) -> u64 {
        self.solved.iter().map(|own| (size_of_val(&*own.values) + size_of_val(&*own.runs)) as u64).sum()
    }
}

impl Inpainted<'_> {
    fn open(&mut self, slice: usize) -> Result<Slice> {
        if let Some(known) = self.slices.remove(&slice) {
            return Ok(known);
        }
        self.slices.retain(|other, _| other / self.depth == slice / self.depth);
        while self.slices.values().map(|own| own.bytes() + own.voids.bytes()).sum::<u64>() > self.room / 4 {
            self.slices.pop_first();
        }
        let voids = Voids::find(self.source, slice, &self.inpainting.neighbours)?;
        self.ensure_room(voids.bytes().saturating_sub(LIST_ALLOWANCE), || {
            format!("a list of {} voids", voids.voids.len())
        })?;
        let offset = voids.summary.range().map_or(0.0, |range| normalization::centre(range.into()));
        Ok(Slice { voids, offset, solved: Vec::new() })
    }

    fn ensure_room(&self, bytes: u64, what: impl Fn() -> String) -> Result<()> {
        if bytes <= self.room {
            return Ok(());
        }
        let [needed, room] = [bytes, self.room].map(|half| format_bytes(half.saturating_mul(2)));
        Err(Error::new(ErrorKind::OutOfMemory, format!("{} needs {needed} of memory, and there is {room}", what())))
    }

    /// Solves the voids that reach into `window` and are still open.
    fn solve_within(&mut self, slice: usize, own: &mut Slice, window: Window) -> Result<()> {
        let meets = |one: &Range<usize>, other: Range<usize>| one.start < other.end && other.start < one.end;
        if own.bytes() > self.room / 4 {
            own.solved.retain(|solved| meets(&solved.rows, window.row_range()));
        }
        let Voids { runs, voids, summary, .. } = &own.voids;
        let seen = &runs[own.voids.of_row(window.row).start..own.voids.of_row(window.row_range().end - 1).end];
        let mut open =
            Vec::from_iter(seen.iter().filter(|run| meets(&run.cols(), window.col_range())).map(|run| run.void));
        open.sort_unstable();
        open.dedup();
        let near = Vec::from_iter(own.solved.iter().filter(|solved| meets(&solved.rows, window.row_range())));
        open.retain(|void| {
            let is_wanted = summary.valid > 0 && voids[*void as usize].cells <= self.inpainting.limit;
            is_wanted && near.iter().all(|solved| solved.voids.binary_search(void).is_err())
        });

        let (most, mut rest) = (GROUP_CELLS.min(self.room / BYTES_PER_CELL), &open[..]);
        while let [first, ..] = *rest {
            let (mut cells, mut bounds) = (0, voids[first as usize].bounds.clone());
            let fits = |void: &&u32| {
                let void = &voids[**void as usize];
                let has_room = cells == 0 || cells + void.cells <= most;
                if has_room {
                    cells += void.cells;
                    bounds = bounds
                        .clone()
                        .zip(void.bounds.as_ref())
                        .map(|(all, own)| all.start.min(own.start)..all.end.max(own.end));
                }
                has_room
            };
            let (group, later) = rest.split_at(rest.iter().take_while(fits).count());
            let (row, col) = (bounds.y.start, bounds.x.start);
            let bytes = if cells < u64::from(u32::MAX) / 4 { cells * BYTES_PER_CELL } else { u64::MAX / 2 };
            self.ensure_room(bytes, || format!("the void of {cells} cells from row {row}, column {col} on"))?;
            own.solved.push(self.solve(slice, &own.voids, own.offset, group, bounds)?);
            rest = later;
        }
        Ok(())
    }

    fn solve(
        &mut self,
        slice: usize,
        voids: &Voids,
        offset: f64,
        group: &[u32],
        bounds: Axes<Range<usize>>,
    ) -> Result<Solved> {
        let are_chosen = |void: u32| group.binary_search(&void).is_ok();
        let problem = self.inpainting.pose((self.source, slice, offset), voids, are_chosen, &bounds)?;
        let (magnitude, (low, high)) =
            (f64::from(voids.summary.magnitude()), voids.summary.range().unwrap_or_default());
        let spread = magnitude.min(f64::from(high) - f64::from(low));
        let values = problem.solve()?;
        if let Some(seconds) = &mut self.check_seconds {
            let start = Instant::now();
            let errors = problem
                .reference(*seconds)
                .map(|wanted| Vec::from_iter(wanted.iter().zip(&values).map(|(a, b)| (a - b).abs())));
            *seconds -= start.elapsed().as_secs_f64();
            let worst = errors.iter().flatten().enumerate().max_by(|one, other| one.1.total_cmp(other.1));
            if let Some((cell, error)) = worst.filter(|_| spread > 0.0) {
                let (row, place, first) = problem.runs[problem.runs.partition_point(|run| run.2 <= cell) - 1];
                let col = voids.runs[place].cols().start + cell - first;
                let (max_error, tolerance) = (error / magnitude, TOLERANCE * spread / magnitude);
                let own = Verdict { max_error, tolerance, row, col, coverage: 1.0, uncut: false };
                self.worst = Some(self.worst.map_or(own, |worst| worst.worse(own)));
            }
            self.unchecked += if errors.is_none() { values.len() } else { 0 };
        }
        Ok(Solved {
            rows: bounds.y,
            voids: group.into(),
            runs: problem.runs,
            values: values.into_iter().map(|value| value as f32).collect(),
        })
    }
}

impl Source for Inpainted<'_> {
    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn slices(&self) -> usize {
        self.source.slices()
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let mut own = self.open(slice)?;
        self.solve_within(slice, &mut own, window)?;
        self.source.read(slice, window, offset, values)?;
        for solved in &own.solved {
            let [first, end] =
                [window.row, window.row_range().end].map(|row| solved.runs.partition_point(|run| run.0 < row));
            for &(row, place, start) in &solved.runs[first..end] {
                let cols = own.voids.runs[place].cols();
                for col in cols.start.max(window.col)..cols.end.min(window.col_range().end) {
                    let value = f64::from(solved.values[start + col - cols.start]) + (own.offset - offset);
                    values[(row - window.row) * window.cols + col - window.col] = value as f32;
                }
            }
        }
        self.slices.insert(slice, own);
        Ok(())
    }

    fn read_unmasked(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        self.source.read_unmasked(slice, window, offset, values)
    }

    fn weights(&self) -> Option<CellWeights> {
        self.source.weights()
    }

    fn is_finer_than_f32(&self) -> bool {
        self.source.is_finer_than_f32()
    }

    fn obstacle(&self) -> Option<String> {
        self.source.obstacle()
    }
}
