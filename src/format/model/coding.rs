//! How stored numbers become cells: nodata, packing and rounding to `f32`.

use anyhow::{Result, ensure};
use half::f16;

use super::sample::Sample;
use super::survey::{Rounding, Survey};
use crate::engine::domain::markers::{Extent, may_be_marker};

/// How far a number printed with two digits, such as 3.4e38, can be from the end of a type's range.
const PRINTING_ERROR: f64 = 1e-3;

/// What the user says of missing cells, beside what the file declares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nodata {
    /// No others are missing.
    None,
    Value(f64),
}

impl std::str::FromStr for Nodata {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let value = || text.parse().map(Self::Value).map_err(|_| anyhow::anyhow!("expected a number, or none"));
        if text.eq_ignore_ascii_case("none") { Ok(Self::None) } else { value() }
    }
}

impl Nodata {
    pub fn value(self) -> Option<f64> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

/// Changes to how a file's numbers are read, from the user, a sidecar file or the caller.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overrides {
    /// The user's own value for missing.
    pub nodata: Option<f64>,
    /// Numbers outside this range, as `nodata` would name them, are markers that nothing declares.
    pub unmarked: Option<[f64; 2]>,
    /// A sidecar's value for missing, which overrules the file's, as do its scale and offset.
    pub sidecar_nodata: Option<f64>,
    pub scale: Option<f64>,
    pub offset: Option<f64>,
    /// Cells that equal a nodata value are read like any other.
    pub ignores_nodata: bool,
    /// A picture's opacity is read as a channel, and hides nothing.
    pub has_opacity: bool,
    /// Subtracted from each value before it is rounded to `f32`.
    pub less: f64,
}

/// A value is its stored number times `scale`, plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling {
    pub scale: f64,
    pub offset: f64,
}

impl Default for Scaling {
    fn default() -> Self {
        Self { scale: 1.0, offset: 0.0 }
    }
}

impl Scaling {
    pub fn changes_nothing(self) -> bool {
        self == Self::default()
    }
}

/// The rule that turns a slice's stored numbers into cells.
#[derive(Clone, Debug)]
pub struct Coding {
    pub sample: Sample,
    pub big_endian: bool,
    /// Stored values that mean missing.
    nodata: Vec<f64>,
    /// Stored values outside this range are missing.
    valid: [f64; 2],
    pub scale: f64,
    pub offset: f64,
    /// A user's nodata value is an unpacked one, since programs for this format never show the stored numbers.
    pub hides_packing: bool,
    /// Bits to invert in a `U64` sample.
    pub flip: u64,
    less: f64,
}

impl Coding {
    pub const NATIVE_IS_BIG: bool = cfg!(target_endian = "big");

    pub fn new(sample: Sample, big_endian: bool) -> Self {
        let valid = [f64::MIN, f64::MAX];
        Self {
            sample,
            big_endian,
            nodata: vec![],
            valid,
            scale: 1.0,
            offset: 0.0,
            hides_packing: false,
            flip: 0,
            less: 0.0,
        }
    }

    pub fn native(sample: Sample) -> Self {
        Self::new(sample, Self::NATIVE_IS_BIG)
    }

    /// Adds values that the file declares to mean missing.
    pub fn with_nodata(mut self, values: impl IntoIterator<Item = f64>) -> Self {
        for value in values {
            self.add_nodata(value);
            // Either the cells or the declaration may have been an f32 once, as 1e20 and -9999.9 often were.
            let narrow = value as f32;
            if self.sample == Sample::F64 && narrow.is_normal() && (value.fract() != 0.0 || value.abs() >= 1e15) {
                self.nodata.push(narrow.into());
                self.nodata.extend(format!("{narrow:e}").parse::<f64>());
            }
        }
        self.nodata.dedup();
        self
    }

    fn add_nodata(&mut self, value: f64) {
        self.nodata.push(self.sample.round(value));
        // Programs print the end of a float's range with too few digits to name it, in the cells or in the declaration.
        let largest = f64::from(f32::MAX);
        let magnitude = if self.sample == Sample::F32 { value.abs().min(largest) } else { value.abs() };
        let end = [largest, f64::MAX].into_iter().find(|end| (magnitude / end - 1.0).abs() < PRINTING_ERROR);
        if value.is_finite()
            && let Some(end) = end
        {
            let limit = end * (1.0 - PRINTING_ERROR);
            self.restrict(if value < 0.0 { [-limit, f64::MAX] } else { [f64::MIN, limit] });
        }
    }

    /// Makes stored values outside this range missing.
    pub fn restrict(&mut self, [low, high]: [f64; 2]) {
        self.valid = [self.valid[0].max(self.sample.round(low)), self.valid[1].min(self.sample.round(high))];
    }

    pub fn nodata(&self) -> &[f64] {
        &self.nodata
    }

    pub fn valid(&self) -> [f64; 2] {
        self.valid
    }

    pub fn scaling(&self) -> Scaling {
        Scaling { scale: self.scale, offset: self.offset }
    }

    pub fn under(mut self, overrides: Overrides) -> Self {
        self.scale = overrides.scale.unwrap_or(self.scale);
        self.offset = overrides.offset.unwrap_or(self.offset);
        self.less = overrides.less;
        if overrides.ignores_nodata || overrides.sidecar_nodata.is_some() {
            self.nodata.clear();
        }
        if overrides.ignores_nodata {
            return self;
        }
        if let Some(named) = overrides.nodata {
            self.add_nodata(self.stored(named));
        }
        if let Some(ends) = overrides.unmarked {
            let [first, second] = ends.map(|named| self.stored(named));
            self.restrict([first.min(second), first.max(second)]);
        }
        self.with_nodata(overrides.sidecar_nodata)
    }

    /// The stored number that the user means by `named`.
    fn stored(&self, named: f64) -> f64 {
        if !self.hides_packing {
            return named;
        }
        let stored = (named - self.offset) / self.scale;
        if self.sample.is_float() { stored } else { stored.round() }
    }

    fn named(&self, stored: f64) -> f64 {
        if self.hides_packing { self.unpack(stored) } else { stored }
    }

    fn unpack(&self, stored: f64) -> f64 {
        if self.is_packed() { stored * self.scale + self.offset } else { stored }
    }

    pub fn is_packed(&self) -> bool {
        (self.scale, self.offset) != (1.0, 0.0)
    }

    fn is_missing(&self, stored: f64) -> bool {
        !(stored >= self.valid[0] && stored <= self.valid[1]) || self.nodata.contains(&stored)
    }

    /// Whether stored bytes are already cells, so that they can be read in place and given to [`Self::mark_missing`].
    pub fn is_plain_f32(&self) -> bool {
        self.sample == Sample::F32 && self.big_endian == Self::NATIVE_IS_BIG && !self.is_packed() && self.less == 0.0
    }

    pub fn mark_missing(&self, cells: &mut [f32]) -> Survey {
        for &nodata in &self.nodata {
            let nodata = nodata as f32;
            cells.iter_mut().for_each(|cell| *cell = if *cell == nodata { f32::NAN } else { *cell });
        }
        let mut extent = extent_of(cells);
        if extent.ends().any(|end| self.is_missing(end)) {
            cells.iter_mut().filter(|cell| self.is_missing((**cell).into())).for_each(|cell| *cell = f32::NAN);
            extent = extent_of(cells);
        }
        self.survey(extent, cells.iter().map(|&cell| cell.into()))
    }

    /// Fills `cells` from the samples that start every `stride` bytes of `bytes`.
    pub fn decode(&self, bytes: &[u8], stride: usize, cells: &mut [f32]) -> Result<Survey> {
        macro_rules! decode {
            ($type:ty, $widen:expr) => {{
                let stored = bytes.chunks(stride).map(|chunk| {
                    let bytes = *chunk.first_chunk().expect("whole samples");
                    if self.big_endian { <$type>::from_be_bytes(bytes) } else { <$type>::from_le_bytes(bytes) }
                });
                self.convert(stored.map($widen), cells)
            }};
        }
        if self.is_plain_f32() && stride == size_of::<f32>() {
            let target: &mut [u8] = bytemuck::cast_slice_mut(cells);
            target.copy_from_slice(&bytes[..target.len()]);
            return Ok(self.mark_missing(cells));
        }
        match self.sample {
            Sample::Bool => decode!(u8, |byte| f64::from(byte != 0)),
            Sample::U8 => decode!(u8, f64::from),
            Sample::I8 => decode!(i8, f64::from),
            Sample::U16 => decode!(u16, f64::from),
            Sample::I16 => decode!(i16, f64::from),
            Sample::U32 => decode!(u32, f64::from),
            Sample::I32 => decode!(i32, f64::from),
            Sample::U64 => decode!(u64, |value| (value ^ self.flip) as f64),
            Sample::I64 => decode!(i64, |value| value as f64),
            Sample::F16 => decode!(f16, f64::from),
            Sample::F32 => decode!(f32, f64::from),
            Sample::F64 => decode!(f64, |value| value),
            Sample::F80 => decode!(u128, from_x87),
        }
    }

    /// Fills `cells` from stored values.
    pub fn convert(&self, stored: impl Iterator<Item = f64> + Clone, cells: &mut [f32]) -> Result<Survey> {
        ensure!(self.scale.is_finite() && self.offset.is_finite(), "its scale or its offset is not a finite number");
        let mut worst = Rounding::default();
        let mut extent = Extent::default();
        for (cell, stored) in cells.iter_mut().zip(stored.clone()) {
            if self.is_missing(stored) {
                *cell = f32::NAN;
                continue;
            }
            let value = self.unpack(stored);
            *cell = (value - self.less) as f32;
            extent.include(stored);
            worst = worst.worse(Rounding { value, error: (f64::from(value as f32) - value).abs() });
        }

        // Packed numbers have no digits finer than their step.
        let step = if self.sample.is_float() { 2e-7 * worst.value.abs() } else { self.scale.abs() };
        let rounding = if self.is_packed() && worst.error < step / 2.0 { Rounding::default() } else { worst };
        Ok(Survey { rounding, ..self.survey(extent, stored.take(cells.len())) })
    }

    /// `extent` is that of the valid numbers among `stored`, which are scanned again only if the least or the greatest may be a marker.
    fn survey(&self, extent: Extent, stored: impl Iterator<Item = f64>) -> Survey {
        let mut survey = Survey::default();
        extent.ends().for_each(|end| survey.values.include(self.unpack(end)));
        let mut count = |stored: f64| survey.census.include(self.named(stored));
        if extent.ends().any(|end| may_be_marker(self.named(end))) {
            stored.filter(|&stored| !self.is_missing(stored)).for_each(count);
        } else {
            extent.ends().for_each(&mut count);
        }
        survey
    }
}

/// Of the cells that are not NaN.
fn extent_of(cells: &[f32]) -> Extent {
    let low = extreme(cells, f32::INFINITY, |cell, low| cell < low);
    let high = extreme(cells, f32::NEG_INFINITY, |cell, high| cell > high);
    Extent { low: low.into(), high: high.into() }
}

/// Lanes that do not wait for each other let the compiler use vector instructions, but only for one end at a time.
fn extreme(cells: &[f32], start: f32, beats: impl Fn(f32, f32) -> bool) -> f32 {
    const LANES: usize = 16;
    let better = |best: f32, cell: f32| if beats(cell, best) { cell } else { best };
    let (groups, rest) = cells.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for group in groups {
        for (lane, &cell) in lanes.iter_mut().zip(group) {
            *lane = better(*lane, cell);
        }
    }
    lanes.iter().chain(rest).copied().fold(start, better)
}

fn from_x87(bits: u128) -> f64 {
    let (mantissa, exponent) = (bits as u64, (bits >> 64) as i32 & 0x7fff);
    let magnitude = match exponent {
        0x7fff => f64::NAN,
        // A finite value stays finite, to be refused as beyond f32 and not taken for missing.
        _ => (mantissa as f64 * 2f64.powi(exponent - 16383 - 63)).min(f64::MAX / 2.0),
    };
    if bits >> 79 & 1 == 1 { -magnitude } else { magnitude }
}
