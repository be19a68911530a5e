//! A rough model of what stepping and filtering take on a device.

use super::{Form, Resampling};
use crate::engine::op::stencil::Stencil;
use crate::engine::{Axes, Shape, Speeds};

/// On a software adapter, a filter that loads cells again and again takes so many times as long as its speeds say.
const RELOADING: f64 = 8.0;

/// A device's speeds and limits.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    pub speeds: Speeds,
    /// Iterations that `fused` makes in one trip to memory; 0 where the stencil is too wide.
    pub depth: usize,
    /// Terms of a series in one trip to memory; 0 where the stencil is too wide, `None` where there is no kernel.
    pub series_depth: Option<usize>,
    /// The widest direct filter across rows.
    pub max_direct_radius: usize,
    pub max_coarse_cells: usize,
    /// On a software adapter, the widest filter that loads each cell once.
    pub walked_radius: Option<usize>,
}

impl Costs {
    /// Seconds for `iterations` steps on `cells`.
    pub fn stepping(&self, stencil: &Stencil, cells: usize, iterations: u64) -> f64 {
        let radius = stencil.radius;

        if self.depth == 0 {
            return iterations as f64 * self.wide(stencil, cells);
        }
        let passes = iterations.div_ceil(self.depth as u64) as f64;
        let taps = (radius.x + radius.y + 1) as f64 * 2.0 * iterations as f64 / passes;
        passes * self.fused_pass(cells, 1.0, taps)
    }

    /// Seconds for a series of `terms` on `cells`, if the device can run it.
    pub(super) fn series(&self, stencil: &Stencil, cells: usize, terms: usize) -> Option<f64> {
        /// A pass reads the term, its change, the sum and the covers, and writes the first three.
        const COPIES: f64 = 3.5;
        /// A term's arithmetic over an iteration's.
        const EFFORT: f64 = 1.6;
        let setting_up = 2.0 * self.speeds.kernel(cells, 1.0, 0.0);
        let radius = stencil.radius;
        let depth = self.series_depth?;
        if depth == 0 {
            return Some(setting_up + terms as f64 * (self.wide(stencil, cells) + self.speeds.kernel(cells, 2.0, 0.0)));
        }
        let taps = (radius.x + radius.y + 1) as f64 * 2.0 * EFFORT * depth as f64;
        Some(setting_up + terms.div_ceil(depth) as f64 * self.fused_pass(cells, COPIES, taps))
    }

    /// Seconds for one fused pass that moves so many `copies` of each cell, and applies `taps` weights to it.
    fn fused_pass(&self, cells: usize, copies: f64, taps: f64) -> f64 {
        let computed = cells + self.speeds.repeated_cells.min(2 * cells);
        self.speeds.launch + self.speeds.kernel(computed, copies, taps * self.speeds.tap)
    }

    /// Seconds for one filter, if the device can run it.
    pub(super) fn filter(&self, form: &Form, shape: Shape) -> Option<f64> {
        match form {
            Form::Direct(taps) => (taps.y.radius() <= self.max_direct_radius)
                .then(|| self.direct([taps.x.radius(), taps.y.radius()], shape.cells())),
            Form::TwoGrid(Axes { x, y }) => {
                let fits = y.down_span() <= Resampling::MAX_SPAN && x.samples * y.samples <= self.max_coarse_cells;
                let middle = y.samples * shape.cols;
                let pass = |cells: usize, axis: &Resampling, tap: f64| {
                    let taps = (axis.down_span() + axis.span) as f64 / 2.0;
                    2.0 * self.speeds.kernel(cells, 0.5 + 0.5 / axis.stride as f64, taps * tap)
                };
                let across = pass(middle * y.stride, y, self.speeds.tap);
                let along = pass(y.samples * x.samples * x.stride, x, self.speeds.wide_tap);
                fits.then(|| (across + along) * self.walked_radius.map_or(1.0, |_| RELOADING))
            }
        }
    }

    /// Seconds to step the bands along the edges.
    pub(super) fn bands(&self, stencil: &Stencil, shape: Shape, bands: Axes<usize>, iterations: u64) -> f64 {
        // A band is nearly all edge, where a kernel is slower.
        const NARROW: f64 = 1.2;
        // Copying a band out and back, and waiting for it all, in launches.
        const HANDLING: f64 = 30.0;
        let sizes = [4 * bands.x * shape.rows, 4 * bands.y * shape.cols];
        sizes
            .iter()
            .filter(|&&cells| cells > 0)
            .map(|&cells| NARROW * self.stepping(stencil, cells, iterations) + HANDLING * self.speeds.launch)
            .sum()
    }

    fn wide(&self, stencil: &Stencil, cells: usize) -> f64 {
        let Axes { x, y } = stencil.radius;
        self.direct([x, y].into_iter().chain(stencil.leads().map(|lead| lead.taps.radius())), cells)
    }

    /// Seconds for a pass along an axis with each of `radii`.
    pub(super) fn direct(&self, radii: impl IntoIterator<Item = usize>, cells: usize) -> f64 {
        let tap = |radius: usize| match self.walked_radius {
            None => self.speeds.wide_tap,
            Some(widest) if radius <= widest => self.speeds.tap,
            Some(_) => RELOADING * self.speeds.wide_tap,
        };
        radii.into_iter().map(|radius| self.speeds.kernel(cells, 1.0, (2 * radius + 1) as f64 * tap(radius))).sum()
    }
}
