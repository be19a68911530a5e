//! A symmetric filter across lines, which adds the two cells of each weight before it multiplies.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::simd::ALIGN;
use crate::engine::Taps;

/// Pairs of lines in one walk along the result. Their addresses and weights stay in registers.
const PAIRS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Summation {
    /// c + Σ w·(a + b − 2c), with c the middle cell. That is exactly c where all are alike.
    Differences,
    /// w·c + Σ w·(a + b). That keeps the digits of a lone cell among zeros, as a mask has them.
    Products,
}

pub struct Symmetric {
    /// From the centre outwards.
    half: Vec<f32>,
    summation: Summation,
}

impl Symmetric {
    pub fn new(taps: &Taps, summation: Summation) -> Self {
        Self { half: taps.rounded(1.0), summation }
    }

    pub fn radius(&self) -> usize {
        self.half.len() - 1
    }

    /// Makes `len` cells of `out` from the lines of `input` at `starts`, which has one for each weight. A second row,
    /// which is made from the lines one further on, shares most of their loads. All have room to finish their last
    /// [`ALIGN`] cells.
    pub fn apply<const ROWS: usize>(&self, out: [&mut [f32]; ROWS], len: usize, input: &[f32], starts: &[usize]) {
        let (out, half) = (out.map(|row| &mut row[..len.next_multiple_of(ALIGN)]), &self.half[..]);
        match self.summation {
            _ if half.len() == 1 => {
                out.into_iter().zip(starts).for_each(|(row, &start)| row.copy_from_slice(&input[start..][..row.len()]));
            }
            Summation::Differences => {
                dispatch!(Level::new(), simd => sum::<_, true, ROWS>(simd, out, input, starts, half))
            }
            Summation::Products => {
                dispatch!(Level::new(), simd => sum::<_, false, ROWS>(simd, out, input, starts, half))
            }
        }
    }
}

/// From the outside inwards, so that small weights meet each other before they meet a large sum.
#[inline(always)]
fn sum<S: Simd, const DIFFERENCES: bool, const ROWS: usize>(
    simd: S,
    mut out: [&mut [f32]; ROWS],
    input: &[f32],
    starts: &[usize],
    half: &[f32],
) {
    let radius = half.len() - 1;
    // A line beyond the filter has no weight, so any other will do for it.
    let line = |index: usize| &input[starts[index.min(2 * radius + ROWS - 1)]..];
    let groups = radius.div_ceil(PAIRS);
    for index in 0..groups {
        let (furthest, centres) = ((groups - index) * PAIRS, [line(radius), line(radius + 1)]);
        let mut group = Group {
            centres,
            own: half[0],
            before: [input; PAIRS + 1],
            after: [input; PAIRS + 1],
            weights: [0.0; PAIRS],
        };
        for step in 0..PAIRS + 1 {
            group.before[step] = line((radius + step).saturating_sub(furthest));
            group.after[step] = line(radius + 1 + furthest - step);
        }
        for pair in 0..PAIRS {
            group.weights[pair] = half.get(furthest - pair).copied().unwrap_or(0.0);
        }
        match (index == 0, index + 1 == groups) {
            (true, true) => group.add::<S, DIFFERENCES, ROWS, true, true>(simd, &mut out),
            (true, false) => group.add::<S, DIFFERENCES, ROWS, true, false>(simd, &mut out),
            (false, true) => group.add::<S, DIFFERENCES, ROWS, false, true>(simd, &mut out),
            (false, false) => group.add::<S, DIFFERENCES, ROWS, false, false>(simd, &mut out),
        }
    }
}

/// Some weights, and the lines under them for two rows. All go from the outside inwards.
struct Group<'a> {
    centres: [&'a [f32]; 2],
    /// The centre's weight.
    own: f32,
    before: [&'a [f32]; PAIRS + 1],
    after: [&'a [f32]; PAIRS + 1],
    weights: [f32; PAIRS],
}

impl Group<'_> {
    /// The `FIRST` group replaces what `out` holds, and the `LAST` adds the centre.
    #[inline(always)]
    fn add<S: Simd, const DIFFERENCES: bool, const ROWS: usize, const FIRST: bool, const LAST: bool>(
        self,
        simd: S,
        out: &mut [&mut [f32]; ROWS],
    ) {
        let Self { centres, own, mut before, mut after, weights } = self;
        // With one length for all, nothing in the loop needs a bounds check.
        let (lanes, len) = (S::f32s::LEN, out[0].len());
        assert!(out[ROWS - 1].len() == len);
        for step in 0..PAIRS + 1 {
            (before[step], after[step]) = (&before[step][..len], &after[step][..len]);
        }
        let centres = if LAST { [before[PAIRS], after[PAIRS]] } else { [&centres[0][..len], &centres[1][..len]] };
        let mut at = 0;
        while at + lanes <= len {
            let mut sums = [S::f32s::splat(simd, 0.0); ROWS];
            for row in 0..ROWS {
                let middle = S::f32s::from_slice(simd, &centres[row][at..at + lanes]);
                let sum = &mut sums[row];
                for pair in 0..PAIRS {
                    let both = S::f32s::from_slice(simd, &before[pair + row][at..at + lanes])
                        + S::f32s::from_slice(simd, &after[pair + 1 - row][at..at + lanes]);
                    let term = if DIFFERENCES { both - (middle + middle) } else { both };
                    *sum = if pair == 0 { term * weights[pair] } else { term.mul_add(weights[pair], *sum) };
                }
                if !FIRST {
                    *sum += S::f32s::from_slice(simd, &out[row][at..at + lanes]);
                }
                if LAST {
                    *sum = if DIFFERENCES { *sum + middle } else { middle.mul_add(own, *sum) };
                }
            }
            // A store in between would make the second row load its lines again.
            for row in 0..ROWS {
                sums[row].store_slice(&mut out[row][at..at + lanes]);
            }
            at += lanes;
        }
    }
}
