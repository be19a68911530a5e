//! Stored numbers, and how they become cells: nodata, packing and rounding to `f32`.

use std::fmt;

use anyhow::{Result, ensure};
use half::f16;

/// The type in which a file stores a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sample {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    #[default]
    F32,
    F64,
    /// The x87 extended type, padded to 16 bytes: NumPy's `longdouble` on x86-64.
    F80,
}

impl Sample {
    pub fn integer(bytes: usize, signed: bool) -> Option<Self> {
        let types = if signed {
            [Self::I8, Self::I16, Self::I32, Self::I64]
        } else {
            [Self::U8, Self::U16, Self::U32, Self::U64]
        };
        types.into_iter().find(|sample| sample.bytes() == bytes)
    }

    pub fn float(bytes: usize) -> Option<Self> {
        [Self::F16, Self::F32, Self::F64].into_iter().find(|sample| sample.bytes() == bytes)
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
            Self::F80 => 16,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64 | Self::F80)
    }

    /// Whether it has values that an `f32` lacks.
    pub fn is_finer_than_f32(self) -> bool {
        self.bytes() >= 4 && self != Self::F32
    }

    /// `value` as this type would store it.
    pub fn round(self, value: f64) -> f64 {
        match self {
            Self::F16 => f16::from_f64(value).to_f64(),
            Self::F32 => f64::from(value as f32),
            _ => value,
        }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.bytes() * 8;
        match self {
            Self::Bool => write!(f, "bool"),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => write!(f, "uint{bits}"),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => write!(f, "int{bits}"),
            Self::F16 | Self::F32 | Self::F64 | Self::F80 => write!(f, "float{bits}"),
        }
    }
}

/// The value that rounding to `f32` moved furthest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rounding {
    value: f64,
    error: f64,
}

impl Rounding {
    pub fn worse(self, other: Self) -> Self {
        if other.error > self.error { other } else { self }
    }

    /// 0.1 is not an `f32`, but comes back from one with all its digits: that is no loss. Nor is
    /// the last digit of an `f32` that was printed with 15.
    pub fn notice(self) -> Option<String> {
        let rounded = self.value as f32;
        (self.error > 1e-14 * self.value.abs() && rounded.to_string().parse() != Ok(self.value))
            .then(|| "f32 keeps about 7 digits, and the input has more, which are rounded off".into())
    }
}

/// The rule that turns a layer's stored numbers into cells.
#[derive(Clone, Debug)]
pub struct Coding {
    pub sample: Sample,
    pub big_endian: bool,
    /// Stored values that mean missing.
    nodata: Vec<f64>,
    /// Stored values outside this range are missing.
    pub valid: [f64; 2],
    pub scale: f64,
    pub offset: f64,
    /// Bits to invert in a `U64` sample.
    pub flip: u64,
    /// Subtracted from each value before it is rounded to `f32`.
    less: f64,
}

impl Coding {
    pub const NATIVE_IS_BIG: bool = cfg!(target_endian = "big");

    pub fn new(sample: Sample, big_endian: bool) -> Self {
        Self {
            sample,
            big_endian,
            nodata: vec![],
            valid: [f64::MIN, f64::MAX],
            scale: 1.0,
            offset: 0.0,
            flip: 0,
            less: 0.0,
        }
    }

    pub fn native(sample: Sample) -> Self {
        Self::new(sample, Self::NATIVE_IS_BIG)
    }

    pub fn with_nodata(mut self, values: impl IntoIterator<Item = f64>) -> Self {
        for value in values {
            self.nodata.push(self.sample.round(value));
            // GIS programs print the end of the f32 range with too few digits to name it.
            if self.sample == Sample::F32 && (value.abs() / f64::from(f32::MAX) - 1.0).abs() < 2e-6 {
                self.nodata.push(f64::from(f32::MAX).copysign(value));
            }
        }
        self
    }

    pub fn less(self, less: f64) -> Self {
        Self { less, ..self }
    }

    pub fn is_packed(&self) -> bool {
        (self.scale, self.offset) != (1.0, 0.0)
    }

    /// Whether stored bytes are already cells, so that they can be read in place and given to [`Self::mark_missing`].
    pub fn is_plain_f32(&self) -> bool {
        self.sample == Sample::F32
            && self.big_endian == Self::NATIVE_IS_BIG
            && !self.is_packed()
            && self.less == 0.0
            && self.valid == [f64::MIN, f64::MAX]
    }

    pub fn mark_missing(&self, cells: &mut [f32]) {
        let mut mark = |magnitude_only: bool, marker: f32| {
            let mask = if magnitude_only { u32::MAX >> 1 } else { u32::MAX };
            for cell in cells.iter_mut() {
                *cell = if f32::from_bits(cell.to_bits() & mask) == marker { f32::NAN } else { *cell };
            }
        };
        mark(true, f32::INFINITY);
        self.nodata.iter().for_each(|&value| mark(false, value as f32));
    }

    /// Fills `cells` from the samples that start every `stride` bytes of `bytes`.
    pub fn decode(&self, bytes: &[u8], stride: usize, cells: &mut [f32]) -> Result<Rounding> {
        macro_rules! decode {
            ($type:ty, $widen:expr) => {{
                let stored = bytes.chunks(stride).map(|chunk| {
                    let bytes = *chunk.first_chunk().expect("whole samples");
                    if self.big_endian { <$type>::from_be_bytes(bytes) } else { <$type>::from_le_bytes(bytes) }
                });
                self.convert(stored.map($widen), cells)
            }};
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
    pub fn convert(&self, stored: impl Iterator<Item = f64>, cells: &mut [f32]) -> Result<Rounding> {
        ensure!(self.scale.is_finite() && self.offset.is_finite(), "its scale or its offset is not a finite number");
        let (mut worst, packed) = (Rounding::default(), self.is_packed());
        let [low, high] = self.valid.map(|end| self.sample.round(end).clamp(f64::MIN, f64::MAX));
        for (cell, stored) in cells.iter_mut().zip(stored) {
            if !(stored >= low && stored <= high) || self.nodata.contains(&stored) {
                *cell = f32::NAN;
                continue;
            }
            let value = if packed { stored * self.scale + self.offset } else { stored };
            *cell = (value - self.less) as f32;
            worst = worst.worse(Rounding { value, error: (f64::from(value as f32) - value).abs() });
        }
        ensure!(
            worst.error.is_finite(),
            "the value {:e} is beyond the range of f32; if it marks missing cells, give it to --nodata",
            worst.value
        );
        // Packed numbers have no digits finer than their step.
        let step = if self.sample.is_float() { 2e-7 * worst.value.abs() } else { self.scale.abs() };
        Ok(if packed && worst.error < step / 2.0 { Rounding::default() } else { worst })
    }
}

fn from_x87(bits: u128) -> f64 {
    let (mantissa, exponent) = (bits as u64, (bits >> 64) as i32 & 0x7fff);
    let magnitude = match exponent {
        0x7fff => f64::NAN,
        // A finite value stays finite, to be refused as beyond f32 and not taken for missing.
        _ => (mantissa as f64 * 2f64.powi(exponent - 16383 - 63)).min(f64::MAX),
    };
    if bits >> 79 & 1 == 1 { -magnitude } else { magnitude }
}
