//! Carrying out steps and leaps on either device.

use std::sync::Arc;

use super::leap::tails::Tails;
use super::leap::{Form, Planned, Way};
use super::{AroundHoles, Direct, Filter, Resampling, Series, Setup, Stencil, cpu, gpu};
use crate::engine::device::Backend;
use crate::engine::op::{Credit, Ends, Leap, OnePass};
use crate::engine::{Axes, Device, FieldId, LeapEnd, Missing, Mode, Result, SeriesWatch, Shape, Slabs, Steps, Window};

/// The rows near the top and the bottom, and the columns near the left and the right, during a leap.
const ROW_EDGES: FieldId = FieldId("the rows along the edges");
const COL_EDGES: FieldId = FieldId("the columns along the edges");

pub fn step(device: &mut dyn Device, field: FieldId, setup: &Setup, steps: Steps) -> Result<()> {
    match device.backend() {
        Backend::Cpu(device) => cpu::step(device, field, setup, steps),
        Backend::Gpu(device) => gpu::step(device, field, setup, steps),
    }
}

/// The leap that was `planned` for a `stencil` that fits its field.
pub fn leap(planned: Planned, stencil: Stencil) -> Leap {
    let has_fixed_cost = planned.is_one_filter();
    let Planned { way, iterations, repeats, uncut, cost } = planned;
    let run = move |device: &mut dyn Device, field: FieldId, steps: Steps, watch: SeriesWatch| {
        let setup = &Setup::new(&stencil, steps.mode);
        match &way {
            Way::Filter { filter, bands } => filter_and_edges(device, field, setup, steps, filter, *bands),
            Way::AroundHoles { filter, uncut } => {
                let Form::TwoGrid(axes) = &filter.form else { return Ok(LeapEnd::Declined) };
                let tails = tails(&stencil, axes, *uncut, steps.mode);
                let leap = AroundHoles { setup, filter, axes, tails: tails.as_ref() };
                match device.backend() {
                    Backend::Cpu(device) => cpu::around_holes(device, field, leap),
                    Backend::Gpu(device) => leap.run_on_gpu(device, field),
                }
            }
            Way::Series(terms) => {
                let setup = &Setup { precise_covers: true, ..*setup };
                let series = Series { terms, iterations, watch };
                match device.backend() {
                    Backend::Cpu(device) => cpu::series(device, field, setup, series),
                    Backend::Gpu(device) => gpu::series(device, field, setup, series),
                }
            }
        }
    };
    Leap { run: Arc::new(run), iterations, repeats, cost, uncut, has_fixed_cost }
}

/// The leap that was `planned` as one filter, or else one step, for a `stencil` that fits a field of `shape`.
pub fn one_pass(planned: Option<Planned>, stencil: Stencil, shape: Shape) -> OnePass {
    let (leaps, uncut) = (planned.is_some(), planned.as_ref().is_some_and(|planned| planned.uncut));
    let run = move |mut ends: Ends, mode: Mode| {
        let setup = &Setup::new(&stencil, mode);
        match planned.as_ref().map(|planned| &planned.way) {
            Some(Way::Filter { filter, .. }) => return cpu::one_pass::filter(ends, stencil.slice_shape(shape), filter),
            Some(Way::AroundHoles { filter: filter @ Filter { form: Form::TwoGrid(axes), .. }, uncut }) => {
                let tails = tails(&stencil, axes, *uncut, mode);
                if cpu::one_pass::around_holes(
                    &mut ends,
                    shape,
                    AroundHoles { setup, filter, axes, tails: tails.as_ref() },
                )? {
                    return Ok(());
                }
            }
            _ => {}
        }
        cpu::one_pass::direct(ends, stencil.slice_shape(shape), Direct::of(&stencil, shape), setup.missing())
    };
    OnePass { run: Arc::new(run), leaps, uncut }
}

/// Only `normalize` can magnify the tails.
fn tails(stencil: &Stencil, axes: &Axes<Resampling>, uncut: Axes<Option<f64>>, mode: Mode) -> Option<Tails> {
    (stencil.missing == Missing::Normalize).then(|| Tails::new(axes, uncut, mode.range, mode.spread * mode.scale))
}

/// Filters `field`, and steps its edges. The two ends of an axis are joined into one small field
/// for that. What goes wrong at the joint does not reach the outer halves, which are copied back.
fn filter_and_edges(
    device: &mut dyn Device,
    field: FieldId,
    setup: &Setup,
    steps: Steps,
    filter: &Filter,
    bands: Axes<usize>,
) -> Result<LeapEnd> {
    let Shape { rows, cols } = device.shape(field);
    let axes = [(ROW_EDGES, bands.y, rows), (COL_EDGES, bands.x, cols)].into_iter().filter(|&(_, band, _)| band > 0);
    let strip = |edges: FieldId, first: usize, count: usize| match edges {
        ROW_EDGES => Window::new(first..first + count, 0..cols),
        _ => Window::new(0..rows, first..first + count),
    };
    for (edges, band, len) in axes.clone() {
        let slabs = Slabs::WithHalo { halo: setup.stencil.radius.y, boundary: setup.stencil.boundary.y };
        device.allocate(edges, strip(edges, 0, 4 * band).shape(), slabs)?;
        for (from, to) in [(0, 0), (len - 2 * band, 2 * band)] {
            let target = strip(edges, to, 0);
            device.copy(field, strip(edges, from, 2 * band), edges, target.row, target.col)?;
        }
        step(device, edges, setup, Steps { iterations: filter.iterations, credit: Credit::LeapEdges, ..steps })?;
    }
    match device.backend() {
        Backend::Cpu(device) => cpu::filter(device, field, filter)?,
        Backend::Gpu(device) => gpu::filter(device, field, filter)?,
    }
    for (edges, band, len) in axes {
        for (from, to) in [(0, 0), (3 * band, len - band)] {
            let target = strip(edges, to, 0);
            device.copy(edges, strip(edges, from, band), field, target.row, target.col)?;
        }
    }
    Ok(LeapEnd::Done)
}
