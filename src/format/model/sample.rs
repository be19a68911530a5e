//! The types of stored numbers.

use std::fmt;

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

    /// The least and the greatest finite number that it holds.
    pub fn range(self) -> [f64; 2] {
        let count = 256f64.powi(self.bytes() as i32);
        let largest = match self {
            Self::Bool => return [0.0, 1.0],
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => return [0.0, count - 1.0],
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => return [-count / 2.0, count / 2.0 - 1.0],
            Self::F16 => f16::MAX.into(),
            Self::F32 => f32::MAX.into(),
            Self::F64 | Self::F80 => f64::MAX,
        };
        [-largest, largest]
    }

    pub fn is_unsigned(self) -> bool {
        self.range()[0] == 0.0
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
