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

    /// Makes `len` cells of `out` from the lines of `input` at `starts`, which has one for each weight.
    /// All have room to finish their last [`ALIGN`] cells.
    pub fn apply(&self, out: &mut [f32], len: usize, input: &[f32], starts: &[usize]) {
        let (out, half) = (&mut out[..len.next_multiple_of(ALIGN)], &self.half[..]);
        match self.summation {
            _ if half.len() == 1 => out.copy_from_slice(&input[starts[0]..][..out.len()]),
            Summation::Differences => dispatch!(Level::new(), simd => sum::<_, true>(simd, out, input, starts, half)),
            Summation::Products => dispatch!(Level::new(), simd => sum::<_, false>(simd, out, input, starts, half)),
        }
    }
}

/// From the outside inwards, so that small weights meet each other before they meet a large sum.
#[inline(always)]
fn sum<S: Simd, const DIFFERENCES: bool>(simd: S, out: &mut [f32], input: &[f32], starts: &[usize], half: &[f32]) {
    let radius = half.len() - 1;
    let centre = &input[starts[radius]..];
    let groups = radius.div_ceil(PAIRS);
    for index in 0..groups {
        let mut group = Group { centre, own: half[0], pairs: [[centre; 2]; PAIRS], weights: [0.0; PAIRS] };
        for pair in 0..PAIRS {
            let distance = (groups - index) * PAIRS - pair;
            if distance <= radius {
                group.pairs[pair] = [&input[starts[radius - distance]..], &input[starts[radius + distance]..]];
                group.weights[pair] = half[distance];
            }
        }
        match (index == 0, index + 1 == groups) {
            (true, true) => group.add::<S, DIFFERENCES, true, true>(simd, out),
            (true, false) => group.add::<S, DIFFERENCES, true, false>(simd, out),
            (false, true) => group.add::<S, DIFFERENCES, false, true>(simd, out),
            (false, false) => group.add::<S, DIFFERENCES, false, false>(simd, out),
        }
    }
}

struct Group<'a> {
    centre: &'a [f32],
    /// The centre's weight.
    own: f32,
    pairs: [[&'a [f32]; 2]; PAIRS],
    weights: [f32; PAIRS],
}

impl Group<'_> {
    /// The `FIRST` group replaces what `out` holds, and the `LAST` adds the centre.
    #[inline(always)]
    fn add<S: Simd, const DIFFERENCES: bool, const FIRST: bool, const LAST: bool>(self, simd: S, out: &mut [f32]) {
        let Self { centre, own, mut pairs, weights } = self;
        // With one length for all, nothing in the loop needs a bounds check.
        let (lanes, len) = (S::f32s::LEN, out.len());
        let centre = &centre[..len];
        for pair in &mut pairs {
            *pair = [&pair[0][..len], &pair[1][..len]];
        }
        let mut at = 0;
        while at + lanes <= len {
            let middle = S::f32s::from_slice(simd, &centre[at..at + lanes]);
            let mut sum = middle;
            for pair in 0..PAIRS {
                let [before, after] = pairs[pair];
                let both = S::f32s::from_slice(simd, &before[at..at + lanes])
                    + S::f32s::from_slice(simd, &after[at..at + lanes]);
                let term = if DIFFERENCES { both - (middle + middle) } else { both };
                sum = if pair == 0 { term * weights[pair] } else { term.mul_add(weights[pair], sum) };
            }
            if !FIRST {
                sum += S::f32s::from_slice(simd, &out[at..at + lanes]);
            }
            if LAST {
                sum = if DIFFERENCES { sum + middle } else { middle.mul_add(own, sum) };
            }
            sum.store_slice(&mut out[at..at + lanes]);
            at += lanes;
        }
    }
}
