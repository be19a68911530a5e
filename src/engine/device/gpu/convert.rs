//! Converts and scans a caller's cells on the device, so that they can travel in their own type.

use std::ops::Range;

use serde::Serialize;

use super::context::WIDE_NUMBERS;
use super::reduce::{self, LANES, MAX_GROUPS, Subtotal};
use super::{Buffer, Context, Grid, Pool, parameters, shader};
use crate::engine::cells::CellType;
use crate::engine::{Normalization, Result, Span, Summary, Work};

/// The most segments in one conversion.
pub const MAX_SEGMENTS: usize = MAX_GROUPS;
const SAMPLES: usize = 4096;
const FINDINGS: &str = "a conversion's findings";
const SEGMENTS: &str = "a conversion's segments";

/// One of a thing for the input, and one for the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InOut<T> {
    pub input: T,
    pub output: T,
}

impl<T> InOut<T> {
    pub fn map<U>(self, mut each: impl FnMut(T) -> U) -> InOut<U> {
        InOut { input: each(self.input), output: each(self.output) }
    }
}

impl InOut<CellType> {
    pub fn are_convertible_by(self, context: &Context) -> bool {
        context.device.features().contains(WIDE_NUMBERS)
            || !(self.input.is_finer_than_f32() || self.output.is_finer_than_f32())
    }
}

/// A field's cells on the device, row by row in the caller's types.
#[derive(Clone, Copy)]
pub struct Typed<'a> {
    pub kinds: InOut<CellType>,
    pub buffers: InOut<&'a Buffer>,
}

/// Rows that are converted alike, and summed up together.
#[derive(Clone)]
pub struct Segment {
    pub rows: Range<usize>,
    pub normalization: Normalization,
}

pub struct Findings {
    /// For each segment, of the values that were made.
    pub summaries: Vec<Summary>,
    /// Of all the rows, with the first segment's normalization.
    pub sample: Vec<f32>,
    /// Whether the valid cells of some quad may all be equal.
    pub has_flat_quad: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Encoding {
    bits: usize,
    is_float: bool,
    is_signed: bool,
}

impl From<CellType> for Encoding {
    fn from(kind: CellType) -> Self {
        Self {
            bits: 8 * kind.bytes(),
            is_float: matches!(kind, CellType::Float32 | CellType::Float64),
            is_signed: matches!(kind, CellType::Int8 | CellType::Int16 | CellType::Int32),
        }
    }
}

/// Whether cells of `kind` can hold any mean of those that have the statistics `cells`, which lie within `range`.
pub fn can_hold(kind: CellType, cells: &Summary, [low, high]: [f32; 2]) -> bool {
    let Encoding { bits, is_float, is_signed } = kind.into();
    let end = 2f32.powi(bits as i32 - i32::from(is_signed));
    is_float || (cells.missing == 0 && low >= if is_signed { -end } else { 0.0 } && high.round() < end)
}

#[derive(Debug, Serialize)]
pub struct ConvertShader {
    input: Encoding,
    output: Option<Encoding>,
    aligned: bool,
    /// Whether it computes in `f64`.
    is_fine: bool,
    keeps_flat: bool,
}

shader!(ConvertShader, "convert", [LANES as u32, 1]);

impl ConvertShader {
    pub fn new(input: CellType, output: Option<CellType>, aligned: bool, keeps_flat: bool) -> Self {
        // Rounding to a short integer already does that.
        let keeps_flat = keeps_flat && output.is_some_and(|kind| kind.bytes() > 2);
        let is_fine = input.is_finer_than_f32() || output.is_some_and(CellType::is_finer_than_f32);
        Self { input: input.into(), output: output.map(Encoding::from), aligned, is_fine, keeps_flat }
    }
}

/// `Segment` in `shaders/convert.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Entry {
    cells: [u32; 2],
    range: [f32; 2],
    scales: [f32; 2],
    /// An `f64`, or an `f32` in the low half.
    offset: u64,
}

/// What converts the cells of a grid that has one slab.
pub struct Converter<'a> {
    pub context: &'a mut Context,
    pub pool: &'a mut Pool,
    pub grid: &'a mut Grid,
    pub typed: Typed<'a>,
}

impl Converter<'_> {
    /// Fills the grid from the input.
    pub fn unpack(&mut self, segments: &[Segment]) -> Result<Findings> {
        self.grid.overwritten();
        self.run("unpack", None, None, segments)
    }

    /// Fills the output from the grid. With a `rounding`, flat areas keep the input's values. See `flat.rs`.
    pub fn pack(&mut self, segments: &[Segment], rounding: Option<f32>) -> Result<Vec<Summary>> {
        Ok(self.run("pack", Some(self.typed.kinds.output), rounding, segments)?.summaries)
    }

    fn run(
        &mut self,
        name: &'static str,
        output: Option<CellType>,
        rounding: Option<f32>,
        segments: &[Segment],
    ) -> Result<Findings> {
        let Self { context, pool, grid, typed: Typed { kinds, buffers } } = self;
        let (shape, cols) = (grid.layout.shape, grid.layout.shape.cols);
        let shader = ConvertShader::new(kinds.input, output, cols.is_multiple_of(4), rounding.is_some());
        let kernel = context.kernel(&shader)?;
        let entry = |Segment { rows, normalization: Normalization { offset, scale, range } }: &Segment| Entry {
            cells: [rows.start, rows.end].map(|row| (row * cols) as u32),
            range: *range,
            scales: [*scale as f32, scale.recip() as f32],
            offset: if shader.is_fine { offset.to_bits() } else { (*offset as f32).to_bits().into() },
        };
        let entries = Vec::from_iter(segments.iter().map(entry));
        pool.reserve(context, SEGMENTS, (MAX_SEGMENTS * size_of::<Entry>()) as u64)?;
        pool.reserve(context, FINDINGS, (4 * SAMPLES + MAX_GROUPS * size_of::<Subtotal>()) as u64)?;
        // The queue's own way to write a buffer allocates each time.
        let staged = context.stage(size_of_val(&entries[..]))?;
        staged.fill(&[bytemuck::cast_slice(&entries)])?;
        context.send(staged, &pool[SEGMENTS], 0);

        let tallest = segments.iter().map(|segment| segment.rows.len()).max().unwrap_or_default();
        let groups = reduce::groups_for(context, (tallest * cols).div_ceil(4)).min(MAX_GROUPS / segments.len());
        let samples = if output.is_none() { SAMPLES } else { 0 };
        let parameters = parameters! {
            cols: cols,
            pitch: grid.layout.pitch,
            cells: shape.cells(),
            groups: groups,
            samples: samples,
            rounding: rounding.unwrap_or(0.0).to_bits(),
        };
        let bindings = [&pool[FINDINGS], &pool[SEGMENTS], buffers.input, &grid.cells[0], buffers.output];
        let launch = context.dispatch(&kernel, &bindings, parameters, [groups, segments.len()]);
        let bytes = shape.bytes() + (shape.cells() * output.unwrap_or(kinds.input).bytes()) as u64;
        context.run(Span { bytes, ..Span::pending(name, Work::Support) }, [&launch])?;

        let mut sample = vec![0.0; samples + segments.len() * groups * size_of::<Subtotal>() / 4];
        context.fetch(&pool[FINDINGS], &mut sample)?;
        let mut has_flat_quad = !shader.aligned;
        for [.., valid] in bytemuck::cast_slice_mut::<f32, [u32; 4]>(&mut sample[samples..]) {
            has_flat_quad |= *valid >> 24 > 0;
            *valid &= 0xff_ffff;
        }
        let subtotals = bytemuck::cast_slice(&sample[samples..]).chunks(groups).zip(segments);
        let summaries = subtotals.map(|(parts, segment)| reduce::total(parts, segment.rows.len() * cols)).collect();
        sample.truncate(samples);
        Ok(Findings { summaries, sample, has_flat_quad })
    }
}
