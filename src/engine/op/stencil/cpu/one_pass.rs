//! Filters from a caller's cells to the result's. Each takes the `shape` of a slice.

use super::rows::{Input, Layout, Results};
use super::two_grid::Grids;
use super::wide;
use crate::engine::op::Ends;
use crate::engine::op::stencil::leap::Form;
use crate::engine::op::stencil::{AroundHoles, Direct, Filter};
use crate::engine::{Missing, Result, Shape};

/// Cells may be missing only where there is a rule for them.
pub fn direct(ends: Ends, shape: Shape, direct: Direct, missing: Option<Missing>) -> Result<()> {
    let (input, layout) = (Input::new(ends.input, ends.normalization), Layout { shape, interleaved: ends.interleaved });
    let results = Results { input: Some(input), layout, free: direct.free, missing, are_flat: true };
    let inputs: &[Input] = if missing.is_some() { &input.values_and_mask() } else { &[input] };
    wide::filter(inputs, layout, direct, ends.result, &mut Vec::new(), &|sums, out| results.finish(sums, out))
}

pub fn filter(ends: Ends, shape: Shape, filter: &Filter) -> Result<()> {
    let axes = match &filter.form {
        Form::Direct(taps) => return direct(ends, shape, filter.direct(taps), None),
        Form::TwoGrid(axes) => axes,
    };
    let (input, layout) = (Input::new(ends.input, ends.normalization), Layout { shape, interleaved: ends.interleaved });
    let results = Results { input: Some(input), layout, free: filter.free, missing: None, are_flat: false };
    let grids = Grids { layout, axes };
    grids.second_half(&grids.first_half(input, filter)?, ends.result, results)
}

/// Returns false if too many cells need a direct sum.
pub fn around_holes(ends: &mut Ends, shape: Shape, leap: AroundHoles) -> Result<bool> {
    super::around_holes::filter(Input::new(ends.input, ends.normalization), shape, ends.result.all_mut(), leap)
}
