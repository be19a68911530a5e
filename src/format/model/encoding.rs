//! How values become stored numbers: packing, rounding, and what stands for missing.

use std::borrow::Cow;

use anyhow::{Context, Result, bail};
use half::f16;
use rayon::prelude::*;

use super::coding::{Coding, Scaling};
use super::sample::Sample;
use crate::engine::field::CELLS_PER_TASK;
use crate::engine::text::number;

/// Values that go through each step together, few enough to stay in the nearest cache.
const GROUP: usize = 1024;

/// `f32` or `f64`, with NaN for missing.
pub trait Value: bytemuck::Pod + Into<f64> + Sync {}
impl Value for f32 {}
impl Value for f64 {}

#[derive(Clone, Debug, PartialEq)]
pub struct Encoding {
    pub sample: Sample,
    pub big_endian: bool,
    /// An integer's highest bit is inverted, which is how FITS stores the signs that it lacks.
    pub flips_sign: bool,
    pub scaling: Scaling,
    /// Stored for a missing cell. Without one, a float is NaN and an integer is refused.
    pub fill: Option<f64>,
    /// Stored numbers that readers take for missing. A valid cell that would equal one is nudged off it.
    pub reserved: Vec<f64>,
    /// A value that would be stored outside this range is refused.
    pub valid: [f64; 2],
}

impl Encoding {
    pub fn plain(sample: Sample) -> Self {
        Self {
            sample,
            big_endian: Coding::NATIVE_IS_BIG,
            flips_sign: false,
            scaling: Scaling::default(),
            fill: None,
            reserved: vec![],
            valid: sample.range(),
        }
    }

    pub fn with_fill(self, fill: Option<f64>) -> Self {
        Self { fill, reserved: Vec::from_iter(fill), ..self }
    }

    pub fn encode<'a, T: Value>(&self, values: &'a [T]) -> Result<Cow<'a, [u8]>> {
        if Sample::float(size_of::<T>()).is_some_and(|own| *self == Self::plain(own)) {
            return Ok(Cow::Borrowed(bytemuck::cast_slice(values)));
        }
        let size = self.sample.bytes();
        let mut bytes = vec![0; values.len() * size];
        bytes.par_chunks_mut(CELLS_PER_TASK * size).zip(values.par_chunks(CELLS_PER_TASK)).try_for_each(
            |(bytes, values)| {
                let mut numbers = [0.0; GROUP];
                for (bytes, values) in bytes.chunks_mut(GROUP * size).zip(values.chunks(GROUP)) {
                    let numbers = &mut numbers[..values.len()];
                    numbers.iter_mut().zip(values).for_each(|(number, &value)| *number = value.into());
                    self.store(numbers)?;
                    self.to_bytes(numbers, bytes);
                }
                anyhow::Ok(())
            },
        )?;
        Ok(Cow::Owned(bytes))
    }

    /// Turns values into the numbers that stand for them.
    pub fn store(&self, numbers: &mut [f64]) -> Result<()> {
        if !self.scaling.changes_nothing() {
            let Scaling { scale, offset } = self.scaling;
            numbers.iter_mut().for_each(|number| *number = (*number - offset) / scale);
        }
        let [low, high] = self.valid;
        let is_float = self.sample.is_float();
        let mut is_unusual = any(numbers, |number| (number < low) | (number > high));
        for &reserved in &self.reserved {
            let margin = self.margin(reserved);
            is_unusual |= any(numbers, |number| (number - reserved).abs() < margin);
        }
        if is_unusual {
            for number in numbers.iter_mut().filter(|number| !number.is_nan()) {
                *number = self.nearest_allowed(*number)?;
            }
        }
        match self.fill {
            Some(fill) => numbers.iter_mut().for_each(|number| *number = if number.is_nan() { fill } else { *number }),
            None if !is_float && any(numbers, f64::is_nan) => bail!(
                "some cells are missing, and this {} has no value for that; name one with --nodata, or write --dtype f32",
                self.sample
            ),
            None => {}
        }
        if !is_float {
            fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => {
                for number in numbers.iter_mut() {
                    *number = number.round_ties_even();
                }
            });
        }
        Ok(())
    }

    /// How far a valid cell keeps from `reserved`. GDAL takes a float within half a millionth of its nodata for missing.
    fn margin(&self, reserved: f64) -> f64 {
        match self.sample {
            Sample::F16 => (reserved.abs() * f64::from(f16::EPSILON)).max(f16::MIN_POSITIVE.into()),
            float if float.is_float() => (reserved.abs() * 1e-6).max(f32::MIN_POSITIVE.into()),
            _ => (reserved.abs() * f64::EPSILON).max(1.0),
        }
    }

    fn nearest_allowed(&self, wanted: f64) -> Result<f64> {
        let [low, high] = self.valid;
        let rounded = if self.sample.is_float() { wanted } else { wanted.round_ties_even() };
        // A value at the end of the range may have been rounded past it as an f32.
        let slack = f64::from(f32::EPSILON) * (wanted.abs() + (self.scaling.offset / self.scaling.scale).abs());
        let inside = rounded.max(low).min(high);
        if !wanted.is_finite() || (inside - rounded).abs() > slack {
            bail!(self.misfit(wanted));
        }
        let is_free = |number: f64| self.reserved.iter().all(|&own| (number - own).abs() >= 0.99 * self.margin(own));
        if is_free(inside) {
            return Ok(inside);
        }
        let beside = self.reserved.iter().flat_map(|&own| [own + self.margin(own), own - self.margin(own)]);
        let free = beside.filter(|&number| (low..=high).contains(&number) && is_free(number));
        free.min_by(|a, b| (a - wanted).abs().total_cmp(&(b - wanted).abs())).with_context(|| self.misfit(wanted))
    }

    fn misfit(&self, stored: f64) -> String {
        let [value, low, high] = [stored, self.valid[0], self.valid[1]]
            .map(|stored| number(stored * self.scaling.scale + self.scaling.offset, 7));
        let packed = if self.scaling.changes_nothing() { "" } else { " as the input packs it" };
        let wider = if self.sample == Sample::F32 && self.valid == Sample::F32.range() { "f64" } else { "f32" };
        format!(
            "the value {value} does not fit {}{packed}, whose valid values run from {low} to {high}; write --dtype {wider}",
            self.sample
        )
    }

    /// `numbers` have been through [`Self::store`].
    pub fn to_bytes(&self, numbers: &[f64], bytes: &mut [u8]) {
        macro_rules! put {
            ($narrow:expr) => {{
                let pairs = bytes.as_chunks_mut().0.iter_mut().zip(numbers.iter().copied().map($narrow));
                match self.big_endian {
                    true => pairs.for_each(|(bytes, number)| *bytes = number.to_be_bytes()),
                    false => pairs.for_each(|(bytes, number)| *bytes = number.to_le_bytes()),
                }
            }};
        }
        match self.sample {
            Sample::Bool | Sample::U8 => put!(|number| number as u8),
            Sample::I8 => put!(|number| number as i8),
            Sample::U16 => put!(|number| number as u16),
            Sample::I16 => put!(|number| number as i16),
            Sample::U32 => put!(|number| number as u32),
            Sample::I32 => put!(|number| number as i32),
            Sample::U64 => put!(|number| number as u64),
            Sample::I64 => put!(|number| number as i64),
            Sample::F16 => put!(f16::from_f64),
            Sample::F32 => put!(|number| number as f32),
            Sample::F64 => put!(|number| number),
            Sample::F80 => unreachable!("it is written as f64"),
        }
        if self.flips_sign {
            let size = self.sample.bytes();
            bytes
                .iter_mut()
                .skip(if self.big_endian { 0 } else { size - 1 })
                .step_by(size)
                .for_each(|byte| *byte ^= 0x80);
        }
    }
}

/// Unlike `Iterator::any` it never stops early, so that the compiler can use vector instructions.
fn any(numbers: &[f64], holds: impl Fn(f64) -> bool) -> bool {
    numbers.iter().fold(false, |found, &number| found | holds(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored<const N: usize>(encoding: &Encoding, mut values: [f64; N]) -> Result<[f64; N]> {
        encoding.store(&mut values).map(|()| values)
    }

    #[test]
    fn a_valid_cell_never_becomes_nodata() {
        let around_zero = Encoding::plain(Sample::I16).with_fill(Some(0.0));
        assert_eq!(stored(&around_zero, [-0.4, 0.2, 1.6, f64::NAN]).unwrap(), [-1.0, 1.0, 2.0, 0.0]);
        let at_the_end = Encoding { reserved: vec![255.0, 254.0], ..Encoding::plain(Sample::U8) };
        assert_eq!(stored(&at_the_end, [255.4, 253.6, -0.4]).unwrap(), [253.0, 253.0, 0.0]);
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        let packed = Encoding { scaling: Scaling { scale: 0.5, offset: 100.0 }, ..Encoding::plain(Sample::U8) };
        assert_eq!(stored(&packed, [100.0, 227.5]).unwrap(), [0.0, 255.0]);
        assert!([99.7, 227.8, f64::NAN].iter().all(|&value| stored(&packed, [value]).is_err()));
        assert_eq!(stored(&Encoding::plain(Sample::I32), [2f64.powi(31)]).unwrap(), [f64::from(i32::MAX)]);
    }
}
