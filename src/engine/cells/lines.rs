//! Loops over a line of cells of one type, written so that the compiler turns them into vector instructions.

use fearless_simd::{Level, dispatch};

use crate::engine::Normalization;
use crate::engine::domain::markers::Extent;

/// The most fields that may alternate from cell to cell.
pub const MOST_INTERLEAVED: usize = 4;

pub trait Cell: Copy + PartialOrd + Into<f64> {
    const LEAST: Self;
    const GREATEST: Self;
    const IS_FLOAT: bool;
    /// Whether an `f32` can hold every one.
    const FITS_F32: bool;

    fn to_f32(self) -> f32;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// Of a value within the type's range.
    fn nearest_to_f32(value: f32) -> Self;

    fn nearest_to_f64(value: f64) -> Self;
}

/// Adding 1.5·2²³ rounds to a whole number, which the low bits then hold.
const ROUNDER: f32 = 12_582_912.0;

macro_rules! cells {
    ($($type:ty: $is_float:literal, $fits_f32:literal;)*) => {$(
        impl Cell for $type {
            const LEAST: Self = f64::NEG_INFINITY as Self;
            const GREATEST: Self = f64::INFINITY as Self;
            const IS_FLOAT: bool = $is_float;
            const FITS_F32: bool = $fits_f32;

            #[inline(always)]
            fn to_f32(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn nearest_to_f32(value: f32) -> Self {
                if Self::IS_FLOAT { value as Self } else { (value + ROUNDER).to_bits() as Self }
            }

            #[inline(always)]
            fn nearest_to_f64(value: f64) -> Self {
                (if Self::IS_FLOAT { value } else { value.round_ties_even() }) as Self
            }
        }
    )*};
}

cells! {
    u8: false, true;
    i8: false, true;
    u16: false, true;
    i16: false, true;
    u32: false, false;
    i32: false, false;
    f32: true, true;
    f64: true, false;
}

/// Whether arithmetic in `f32` does as well as that in `f64`.
fn suits_f32<T: Cell>(offset: f64) -> bool {
    T::FITS_F32 && f64::from(offset as f32) == offset
}

pub fn load<T: Cell>(cells: &[T], &Normalization { offset, scale, .. }: &Normalization, values: &mut [f32]) {
    let pairs = values.iter_mut().zip(cells);
    if suits_f32::<T>(offset) {
        let (offset, scale) = (offset as f32, scale as f32);
        dispatch!(Level::new(), _simd => for (value, cell) in pairs { *value = (cell.to_f32() - offset) * scale });
    } else {
        dispatch!(Level::new(), _simd => for (value, &cell) in pairs { *value = ((cell.into() - offset) * scale) as f32 });
    }
}

pub fn store<T: Cell>(values: &[f32], normalization: &Normalization, input: Option<&[T]>, cells: &mut [T]) {
    let Normalization { offset, scale, range: [mut low, mut high] } = *normalization;
    if !T::IS_FLOAT && T::FITS_F32 {
        let [least, greatest] = [T::LEAST, T::GREATEST].map(|end| ((end.into() - offset) * scale) as f32);
        (low, high) = (low.clamp(least, greatest), high.clamp(least, greatest));
    }
    // Unlike `clamp`, these comparisons vectorise. NaN fails both.
    let within = move |value: f32| {
        let value = if value < low { low } else { value };
        if value > high { high } else { value }
    };
    // Adding 0 would turn −0 into 0.
    let (shift, factor) = (if offset == 0.0 { -0.0 } else { offset }, scale.recip());
    let nearest = move |value: f32| T::nearest_to_f64(f64::from(within(value)) * factor + shift);
    let pairs = cells.iter_mut().zip(values);
    match input {
        Some(input) if !T::FITS_F32 => {
            dispatch!(Level::new(), _simd => for ((cell, &value), &old) in pairs.zip(input) {
                let new = nearest(value);
                *cell = if ((old.into() - offset) * scale) as f32 == value { old } else { new };
            })
        }
        _ if suits_f32::<T>(offset) => {
            let (shift, factor) = (shift as f32, factor as f32);
            dispatch!(Level::new(), _simd => for (cell, &value) in pairs {
                *cell = T::nearest_to_f32(within(value) * factor + shift);
            });
        }
        _ => dispatch!(Level::new(), _simd => for (cell, &value) in pairs { *cell = nearest(value) }),
    }
}

/// For each of so many `interleaved` fields, the extent of its cells, and how many are NaN.
pub fn survey<T: Cell>(cells: &[T], interleaved: usize) -> [(Extent, u64); MOST_INTERLEAVED] {
    // Each lane stays with one field, and all the lanes fit the registers.
    match size_of::<T>() {
        1 | 2 => survey_in_lanes::<T, 96>(cells, interleaved),
        _ => survey_in_lanes::<T, 24>(cells, interleaved),
    }
}

fn survey_in_lanes<T: Cell, const LANES: usize>(cells: &[T], interleaved: usize) -> [(Extent, u64); MOST_INTERLEAVED] {
    let (groups, rest) = cells.as_chunks::<LANES>();
    let (lows, highs, missing) = dispatch!(Level::new(), _simd => {
        let (mut lows, mut highs, mut missing) = ([T::GREATEST; LANES], [T::LEAST; LANES], [0u32; LANES]);
        for group in groups {
            for (lane, &cell) in group.iter().enumerate() {
                lows[lane] = if cell < lows[lane] { cell } else { lows[lane] };
                highs[lane] = if cell > highs[lane] { cell } else { highs[lane] };
                missing[lane] += u32::from(cell.is_nan());
            }
        }
        (lows, highs, missing)
    });
    let mut found = [(Extent::default(), 0); MOST_INTERLEAVED];
    for (lane, field) in (0..LANES).zip((0..interleaved).cycle()) {
        let (extent, count) = &mut found[field];
        if lows[lane] <= highs[lane] {
            *extent = extent.merge(Extent { low: lows[lane].into(), high: highs[lane].into() });
        }
        *count += u64::from(missing[lane]);
        if let Some(&cell) = rest.get(lane) {
            extent.include(cell.into());
            *count += u64::from(cell.is_nan());
        }
    }
    found
}
