//! A rough model of what stepping and filtering take on a device.

use super::{Resampling, filter::Form};
use crate::engine::{
    field::{Axes, Shape},
    op::{Operator, Stencil},
};

/// A device's speeds and limits.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    /// Seconds to read and write one cell.
    pub copy: f64,
    /// Seconds for one weight at one cell, in a kernel that holds its operands in registers.
    pub tap: f64,
    /// As `tap`, in a kernel that loads each operand from the cache.
    pub wide_tap: f64,
    /// Seconds that a kernel takes however small the field.
    pub launch: f64,
    /// The most cells that `fused` does twice in a pass, to give all of the device something to do.
    pub repeated_cells: usize,
    /// Iterations that `fused` makes in one trip to memory; 0 where the stencil is too wide.
    pub depth: usize,
    /// Terms of a series in one trip to memory; 0 where the stencil is too wide, `None` where there is no kernel.
    pub series_depth: Option<usize>,
    /// The widest direct filter across rows.
    pub max_direct_radius: usize,
    pub max_coarse_cells: usize,
}

impl Costs {
    /// A GPU that takes `slowdown` times as long as an H100 does, with no limits.
    pub fn of_gpu(slowdown: f64) -> Self {
        Self {
            copy: 2.7e-12 * slowdown,
            tap: 0.05e-12 * slowdown,
            wide_tap: 0.08e-12 * slowdown,
            launch: 10e-6,
            repeated_cells: (14e6 / slowdown) as usize,
            depth: 1,
            series_depth: Some(1),
            max_direct_radius: usize::MAX,
            max_coarse_cells: usize::MAX,
        }
    }

    /// Seconds for `iterations` steps on `cells`.
    pub fn stepping(&self, operator: &Operator, cells: usize, iterations: u64) -> f64 {
        let radius = operator.radius();
        let one = match &operator.stencil {
            Stencil::Sphere(sphere) => Some(self.kernel(cells, 3.0, sphere.flops_per_cell() * self.wide_tap)),
            Stencil::Diffusion(diffusion) => Some(self.diffusion(diffusion.term_count(1.0), cells) + self.launch),
            _ => None,
        };
        if let Some(one) = one {
            return iterations as f64 * one;
        }
        if self.depth == 0 {
            return iterations as f64 * self.wide(operator, cells);
        }
        let passes = iterations.div_ceil(self.depth as u64) as f64;
        let taps = (radius.x + radius.y + 1) as f64 * 2.0 * iterations as f64 / passes;
        passes * (self.launch + self.kernel(cells + self.repeated_cells.min(2 * cells), 1.0, taps * self.tap))
    }

    /// Seconds for a series of `terms` on `cells`, if the device can run it.
    pub(super) fn series(&self, operator: &Operator, cells: usize, terms: usize) -> Option<f64> {
        /// A pass reads the term, its change, the sum and the covers, and writes the first three.
        const COPIES: f64 = 3.5;
        /// A term's arithmetic over an iteration's.
        const EFFORT: f64 = 1.6;
        let setting_up = 2.0 * self.kernel(cells, 1.0, 0.0);
        let radius = operator.radius();
        let depth = self.series_depth?;
        if depth == 0 {
            return Some(setting_up + terms as f64 * (self.wide(operator, cells) + self.kernel(cells, 2.0, 0.0)));
        }
        let taps = (radius.x + radius.y + 1) as f64 * 2.0 * EFFORT * depth as f64;
        let pass = self.launch + self.kernel(cells + self.repeated_cells.min(2 * cells), COPIES, taps * self.tap);
        Some(setting_up + terms.div_ceil(depth) as f64 * pass)
    }

    /// Seconds for `terms` of diffusion on `cells`.
    pub(super) fn diffusion(&self, terms: f64, cells: usize) -> f64 {
        /// Terms in a pass, which moves three fields each way, and what each costs in weights.
        const DEPTH: f64 = 8.0;
        const TAPS: f64 = 12.0;
        self.kernel(cells, 1.0, 0.0) + terms / DEPTH * self.kernel(cells, 3.0, DEPTH * TAPS * self.tap)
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
                    2.0 * self.kernel(cells, 0.5 + 0.5 / axis.stride as f64, taps * tap)
                };
                let across = pass(middle * y.stride, y, self.tap);
                fits.then(|| across + pass(y.samples * x.samples * x.stride, x, self.wide_tap))
            }
        }
    }

    /// Seconds to step the bands along the edges.
    pub(super) fn bands(&self, operator: &Operator, shape: Shape, bands: Axes<usize>, iterations: u64) -> f64 {
        // A band is nearly all edge, where a kernel is slower.
        const NARROW: f64 = 1.2;
        // Copying a band out and back, and waiting for it all, in launches.
        const HANDLING: f64 = 30.0;
        let sizes = [4 * bands.x * shape.rows, 4 * bands.y * shape.cols];
        sizes
            .iter()
            .filter(|&&cells| cells > 0)
            .map(|&cells| NARROW * self.stepping(operator, cells, iterations) + HANDLING * self.launch)
            .sum()
    }

    fn wide(&self, operator: &Operator, cells: usize) -> f64 {
        let Axes { x, y } = operator.radius();
        self.direct([x, y].into_iter().chain(operator.leads().map(|lead| lead.taps.radius())), cells)
    }

    /// Seconds for a pass along an axis with each of `radii`.
    fn direct(&self, radii: impl IntoIterator<Item = usize>, cells: usize) -> f64 {
        radii.into_iter().map(|radius| self.kernel(cells, 1.0, (2 * radius + 1) as f64 * self.wide_tap)).sum()
    }

    /// Moving data and arithmetic overlap, but not perfectly.
    fn kernel(&self, cells: usize, copies: f64, arithmetic: f64) -> f64 {
        let moving = copies * self.copy;
        self.launch + cells as f64 * (moving.max(arithmetic) + 0.25 * moving.min(arithmetic))
    }
}
