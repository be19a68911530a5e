//! Simple kernels that show the most a GPU can do, from `shaders/ceilings/`.

use std::ops::Range;
use std::time::Duration;

use super::{Buffer, Context, Dispatch, Overrides, parameters};
use crate::engine::device::cpu::ceilings::{FACTOR, Probe, Rig};
use crate::engine::{DeviceInfo, Result, Shape, Span, Work};

const LANES: u32 = 256;
const MATRIX_TILE: usize = 64;
/// Within every device's limit, so that a piece takes one launch.
const WIDEST_GRID: usize = 1 << 15;

macro_rules! source {
    ($name:literal) => {
        ($name, include_str!(concat!("../../../../shaders/ceilings/", $name, ".wgsl")))
    };
}

/// As much of the three fields as one binding holds.
struct Piece {
    cells: Range<usize>,
    a: Buffer,
    b: Buffer,
    c: Buffer,
}

pub struct GpuRig {
    context: Context,
    shape: Shape,
    pieces: Vec<Piece>,
}

impl GpuRig {
    pub fn new(device: &DeviceInfo, shape: Shape) -> Result<Self> {
        let mut context = Context::open(device, Overrides::from_env()?)?;
        let piece_cells = (context.max_buffer_bytes() / 16 * 4) as usize;
        let mut pieces = Vec::new();
        for first in (0..shape.cells()).step_by(piece_cells) {
            let cells = first..shape.cells().min(first + piece_cells);
            let mut buffer = || context.buffer("a benchmark's field", 4 * cells.len() as u64);
            let (a, b, c) = (buffer()?, buffer()?, buffer()?);
            for (input, first) in [(&a, first), (&b, shape.cells() + first)] {
                let fill = dispatch(&mut context, Probe::Generate, shape, first..first + cells.len(), &[input])?;
                context.run(Span::pending("generate", Work::Support), [&fill])?;
            }
            pieces.push(Piece { cells, a, b, c });
        }
        Ok(Self { context, shape, pieces })
    }
}

/// A launch of `probe` on `buffers`, of which the first is written and holds `cells` of the field.
fn dispatch(
    context: &mut Context,
    probe: Probe,
    shape: Shape,
    cells: Range<usize>,
    buffers: &[&Buffer],
) -> Result<Dispatch> {
    let (name, source) = match probe {
        Probe::Copy => source!("copy"),
        Probe::Add => source!("add"),
        Probe::Triad => source!("triad"),
        Probe::Generate => source!("generate"),
        Probe::MultiplyAdd => source!("multiply_add"),
        Probe::MatrixProduct => source!("matrix_product"),
    };
    let in_lines = |cells_each: usize| {
        let groups = cells.len().div_ceil(cells_each * LANES as usize);
        let rows = groups.div_ceil(WIDEST_GRID);
        ([LANES, 1], [groups.div_ceil(rows), rows])
    };
    let (block, grid) = match probe {
        Probe::MatrixProduct => ([16, 16], [shape.cols / MATRIX_TILE; 2]),
        Probe::MultiplyAdd => in_lines(16),
        _ => in_lines(4),
    };
    let pipeline = context.compile(name, block, || [source!("fields").1, source].concat())?;
    let (row, col) = (cells.start / shape.cols, cells.start % shape.cols);
    let parameters = parameters!(grid_width: grid[0], row: row, col: col, cols: shape.cols, factor: FACTOR.to_bits());
    Ok(context.dispatch(&pipeline, buffers, parameters, grid))
}

impl Rig for GpuRig {
    fn run(&mut self, probe: Probe, repeats: u32) -> Result<Duration> {
        let mut launches = Vec::new();
        for Piece { cells, a, b, c } in &self.pieces {
            launches.push(dispatch(&mut self.context, probe, self.shape, cells.clone(), &[c, a, b])?);
        }
        self.context.run(Span::pending("ceiling", Work::Kernel), (0..repeats).flat_map(|_| &launches))?;
        let spans = self.context.take_spans()?;
        Ok(spans.iter().filter(|span| span.work == Work::Kernel).map(|span| span.duration).sum())
    }

    fn output(&mut self, cells: Range<usize>) -> Result<Vec<f32>> {
        let gathered = self.context.buffer("a benchmark's result", 4 * cells.len() as u64)?;
        for piece in &self.pieces {
            let (first, end) = (cells.start.max(piece.cells.start), cells.end.min(piece.cells.end));
            if first < end {
                let [from, to, size] =
                    [first - piece.cells.start, first - cells.start, end - first].map(|n| 4 * n as u64);
                self.context.encoder().copy_buffer_to_buffer(&piece.c, from, &gathered, to, size);
            }
        }
        let mut values = vec![0.0; cells.len()];
        self.context.fetch(&gathered, &mut values)?;
        Ok(values)
    }
}
