//! A separable filter within slices, in one pass: rows come into a ring, which is summed down and then along.

use std::ops::Range;

use super::rows::{Edges, Finish, Input, Layout, Sums};
use crate::engine::cells::{CellType, Cells};
use crate::engine::device::cpu::simd::{self, ALIGN, Scratch};
use crate::engine::device::cpu::symmetric::{Summation, Symmetric};
use crate::engine::device::cpu::tasks;
use crate::engine::{Axes, Boundary, Result, Taps, Window};

/// A ring of this many cells stays in the L2 cache.
const RING_CELLS: usize = 1 << 16;
/// Each strip also sums the columns beside it, so one is at least this wide, and this many times their number.
const FEWEST_STRIP_CELLS: usize = 1024;
const STRIP_RADII: usize = 16;
/// Where the ring would be too large, a block of rows is summed a few columns at a time.
const BLOCK_ROWS: usize = 32;
const BLOCK_COLS: usize = 256;
/// In pairs of weights: the work that is worth waking a thread for, and that which takes a twentieth of a second.
const LEAST_WORK: usize = 1 << 19;
const MOST_WORK: usize = 1 << 29;
/// What reading and writing a cell costs, in the same unit.
const WORK_OF_THE_ENDS: usize = 8;

pub struct Planar {
    layout: Layout,
    filters: Axes<Symmetric>,
    boundary: Axes<Boundary>,
}

/// A part of the result, which lies within one slice.
pub struct Tile<'a> {
    /// In the input. Its columns count interleaved cells.
    pub window: Window,
    kind: CellType,
    /// Each is one or more of its rows.
    pieces: Vec<&'a mut [u8]>,
}

impl Planar {
    pub fn new(layout: Layout, taps: Axes<&Taps>, boundary: Axes<Boundary>, summation: Summation) -> Self {
        Self { layout, filters: taps.map(|taps| Symmetric::new(taps, summation)), boundary }
    }

    /// Windows that cover so many `slices`, in the order that [`cut`] takes.
    pub fn windows(&self, slices: usize) -> Vec<Window> {
        let (Layout { shape, interleaved }, width) = (self.layout, self.layout.width());
        let radius = self.filters.as_ref().map(Symmetric::radius);
        let work = radius.x + radius.y + WORK_OF_THE_ENDS;
        let widest =
            (RING_CELLS / (2 * radius.y + 1)).max((STRIP_RADII * radius.x * interleaved).min(MOST_WORK / work));
        let strips = width.div_ceil(widest.max(FEWEST_STRIP_CELLS));
        let cols = shape.cols.div_ceil(strips) * interleaved;

        let whole = slices * self.layout.cells() * work;
        let share =
            if whole > LEAST_WORK { (whole / (16 * rayon::current_num_threads())).max(LEAST_WORK) } else { whole };
        // A band also loads the rows above and below it.
        let fewest_rows = (2 * radius.y).min(BLOCK_ROWS);
        let tallest = (share / (cols * work)).max(fewest_rows).min(MOST_WORK / (cols * work)).max(1);
        let rows = shape.rows.div_ceil(shape.rows.div_ceil(tallest));

        let mut windows = Vec::new();
        for first in (0..slices).map(|slice| slice * shape.rows) {
            for top in (0..shape.rows).step_by(rows) {
                let band = first + top..first + shape.rows.min(top + rows);
                windows.extend(
                    (0..width).step_by(cols).map(|left| Window::new(band.clone(), left..width.min(left + cols))),
                );
            }
        }
        windows
    }

    /// Makes all the slices of `out` from one or two `inputs`.
    pub fn filter(&self, inputs: &[Input], out: Cells<&mut [u8]>, finish: Finish) -> Result<()> {
        let windows = self.windows(out.count() / self.layout.cells());
        self.filter_tiles(inputs, cut(out, self.layout.width(), &windows), finish)
    }

    pub fn filter_tiles(&self, inputs: &[Input], tiles: Vec<Tile>, finish: Finish) -> Result<()> {
        tasks::for_each(tiles, |scratch, tile| self.tile(inputs, tile, scratch, finish))
    }

    fn tile(&self, inputs: &[Input], Tile { window, kind, pieces }: Tile, scratch: &mut Scratch, finish: Finish) {
        let (Self { layout, filters, boundary }, width) = (self, self.layout.width() as isize);
        let (radius, halo) = (filters.y.radius(), (filters.x.radius() * layout.interleaved) as isize);
        let wanted = window.col as isize - halo..(window.col + window.cols) as isize + halo;
        // Other edges repeat cells of the same strip, and so are filled in once those are summed.
        let goes_round = boundary.x == Boundary::Wrap && window.cols < layout.width();
        let stored = if goes_round { wanted.clone() } else { wanted.start.max(0)..wanted.end.min(width) };
        let edges = Edges::new(wanted.clone(), stored.clone(), *layout, boundary.x);

        let keeps_ring = (2 * radius + 1) * stored.len() <= 2 * RING_CELLS || stored.len() <= BLOCK_COLS;
        let (block_rows, block_cols) =
            if keeps_ring { (2, stored.len()) } else { (BLOCK_ROWS.min(window.rows), BLOCK_COLS) };
        let (slots, ring_pitch) = (2 * radius + block_rows, simd::pitch(block_cols));
        let down = Vec::from_iter((0..slots).chain(0..slots).map(|slot| slot * ring_pitch));
        let along = Vec::from_iter((0..=2 * filters.x.radius()).map(|tap| tap * layout.interleaved));
        // In a line, the stored cells start on a cache line.
        let before = (stored.start - wanted.start) as usize;
        let (margin, line_pitch) = (before.next_multiple_of(ALIGN), simd::pitch(wanted.len() + 2 * ALIGN));
        let [ring_cells, block_cells, sum_cells] =
            [slots * ring_pitch, block_rows * line_pitch, simd::pitch(window.cols)];
        let cells = scratch.cells(inputs.len() * (ring_cells + block_cells) + 3 * sum_cells);
        let (rings, cells) = cells.split_at_mut(inputs.len() * ring_cells);
        let (blocks, sums) = cells.split_at_mut(inputs.len() * block_cells);

        let (slice, top) = (window.row / layout.shape.rows, window.row % layout.shape.rows);
        let mut outs = pieces.into_iter().flat_map(|piece| piece.chunks_mut(window.cols * kind.bytes()));
        for first in (0..window.rows).step_by(block_rows) {
            let rows = block_rows.min(window.rows - first);
            let new = if keeps_ring && first > 0 { first + 2 * radius } else { first }..first + rows + 2 * radius;
            for (input, (ring, block)) in
                inputs.iter().zip(rings.chunks_mut(ring_cells).zip(blocks.chunks_mut(block_cells)))
            {
                for left in (0..stored.len()).step_by(block_cols) {
                    let (from, cols) = (stored.start + left as isize, block_cols.min(stored.len() - left));
                    for index in new.clone() {
                        let row = boundary.y.source((top + index) as isize - radius as isize, layout.shape.rows);
                        let cells = row.map(|row| (slice * layout.shape.rows + row) * layout.width());
                        let line = &mut ring[index % slots * ring_pitch..][..cols];
                        load_round(input, cells.map(|first| first..first + layout.width()), from, line);
                    }
                    for (row, lines) in (first..).step_by(2).zip(block[..rows * line_pitch].chunks_mut(2 * line_pitch))
                    {
                        let ((upper, lower), starts) = (lines.split_at_mut(line_pitch), &down[row % slots..]);
                        match lower.get_mut(margin + left..) {
                            Some(lower) if !lower.is_empty() => {
                                filters.y.apply([&mut upper[margin + left..], lower], cols, ring, starts)
                            }
                            _ => filters.y.apply([&mut upper[margin + left..]], cols, ring, starts),
                        }
                    }
                }
            }
            for (index, bytes) in (0..rows).zip(&mut outs) {
                for (input, (block, sums)) in
                    inputs.iter().zip(blocks.chunks_mut(block_cells).zip(sums.chunks_mut(sum_cells)))
                {
                    let line = &mut block[index * line_pitch + margin - before..];
                    edges.fill(line, input.outside);
                    filters.x.apply([sums], window.cols, line, &along);
                }
                let mut lines = sums.chunks_mut(sum_cells).map(|line| &mut line[..window.cols]);
                let [values, covers, spare] = [(); 3].map(|()| lines.next().unwrap_or_default());
                let (row, col) = (window.row + first + index, window.col);
                finish(&mut Sums { row, col, values, covers, spare }, Cells { kind, bytes });
            }
        }
    }
}

/// Fills `line` from place `from` of the cells `row`, which repeat without end.
fn load_round(input: &Input, row: Option<Range<usize>>, from: isize, mut line: &mut [f32]) {
    let Some(row) = row else { return input.load(None, line) };
    let mut col = from.rem_euclid(row.len() as isize) as usize;
    while !line.is_empty() {
        let (run, rest) = line.split_at_mut(line.len().min(row.len() - col));
        input.load(Some(row.start + col), run);
        (line, col) = (rest, 0);
    }
}

/// The `windows` of `out`, whose rows have `width` cells. They come in bands, from the top and then from the left.
pub fn cut<'a>(out: Cells<&'a mut [u8]>, width: usize, windows: &[Window]) -> Vec<Tile<'a>> {
    let Cells { kind, bytes: mut rest } = out;
    let take = |from: &mut &'a mut [u8], skipped: usize, cells: usize| {
        let taken = from.split_off_mut(..(skipped + cells) * kind.bytes()).expect("the windows lie within the result");
        &mut taken[skipped * kind.bytes()..]
    };
    let (mut tiles, mut next_row) = (Vec::<Tile>::new(), 0);
    for band in windows.chunk_by(|first, second| first.row == second.row) {
        let (Window { row, rows, cols, .. }, first) = (band[0], tiles.len());
        let cells = take(&mut rest, (row - next_row) * width, rows * width);
        next_row = row + rows;
        tiles.extend(band.iter().map(|&window| Tile { window, kind, pieces: Vec::new() }));
        if cols == width {
            tiles[first].pieces.push(cells);
            continue;
        }
        for mut line in cells.chunks_mut(width * kind.bytes()) {
            let mut next_col = 0;
            for Tile { window, pieces, .. } in &mut tiles[first..] {
                pieces.push(take(&mut line, window.col - next_col, window.cols));
                next_col = window.col + window.cols;
            }
        }
    }
    tiles
}
