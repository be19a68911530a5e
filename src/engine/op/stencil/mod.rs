//! A mean with fixed weights: the Gaussian on a flat map or in a volume, and Laplace's four neighbours.
//!
//! The two are one operator because they share the `naive`, `tiled` and `fused` kernels and the series.

mod cpu;
mod gpu;
mod launch;
mod leap;
pub mod reference;
mod weights;

use std::ops::Range;

pub use leap::UNCUT_TOLERANCE;
pub use leap::compose::repeated;
pub use weights::{Stencil, Weights};

use self::leap::tails::Tails;
use self::leap::{AroundHoles, Costs, Filter, Planned, Planner, Resampling, Series, Way};
use self::weights::{Direct, LEAST_FILLING_WEIGHT, Setup};
use super::{Kernel, Leap, Missing, OnePass, Operator, Program, Properties, Site, Spec, Steps, Taps, Volume, Workload};
use crate::engine::request::StencilKind;
use crate::engine::{Axes, Boundary, Device, FieldId, FieldTraits, Result, Shape, Window, require};

/// A leap's coarse grid, in copies of the field.
const FILTER_FIELDS: f64 = 1.0;
/// A series has a term and its change, which is also room enough for a leap's edge bands.
const SERIES_FIELDS: f64 = 2.0;

pub fn build(spec: &mut Spec) -> Result<Option<Program>> {
    let request = spec.request;
    let (boundary, missing) = (spec.flat_boundary(), request.missing.unwrap_or_default());
    if request.stencil == Some(StencilKind::Laplace) {
        let [laplace, sigma, fwhm, radius] =
            ["stencil=laplace", "sigma", "fwhm", "radius"].map(|name| request.spell(name));
        let has_width = request.widths().is_some() || request.radius.is_some();
        require!(!has_width, "{laplace} has no width: leave out {sigma}, {fwhm} and {radius}");
        return Ok(Some(Program::new(Stencil::new(Weights::Laplace, boundary, missing, None))));
    }
    gaussian(spec.taps()?, boundary, missing, spec.volume.clone()).map(Some)
}

pub fn gaussian(
    taps: Axes<Taps>,
    boundary: Axes<Boundary>,
    missing: Missing,
    volume: Option<Volume>,
) -> Result<Program> {
    let stencil = Stencil::new(Weights::Gaussian(taps), boundary, missing, volume);
    if stencil.volume.is_some() && missing == Missing::Fill {
        let least: f64 = stencil.filters().map(|(taps, _)| taps.least()).product();
        require!(
            least > LEAST_FILLING_WEIGHT.powi(2) && !stencil.fill_needs_f64(),
            "filling a volume with so large a radius needs weights too small for f32"
        );
    }
    Ok(Program::new(stencil))
}

/// The default 5×5 stencil.
#[cfg(any(test, feature = "program"))]
pub fn standard(boundary: Boundary) -> Program {
    let weights = Weights::Gaussian(Axes::both(Taps::standard()));
    Program::new(Stencil::new(weights, Axes::both(boundary), Missing::default(), None))
}

impl Stencil {
    fn costs(&self, site: Site) -> Costs {
        let setup = &Setup::new(self, site.mode);
        site.device.gpu().map_or_else(|| cpu::costs(setup, site.shape), |device| gpu::costs(device, setup, site.shape))
    }

    /// The cheapest leap, and the stencil that it is for, fitted to the field.
    fn plan(&self, Workload { site, iterations, patience, cuts_tails }: Workload) -> Option<(Planned, Self)> {
        let weights = match &self.weights {
            Weights::Gaussian(taps) if cuts_tails => Weights::Gaussian(taps.as_ref().map(Taps::cut)),
            same => same.clone(),
        };
        let stencil = &Self::new(weights, self.boundary, self.missing, self.volume.clone());
        let fitted = stencil.fitted(site.shape).into_owned();
        let (shape, masked, costs) = (site.shape, site.mode.masked, &fitted.costs(site));
        Some((Planner { stencil, shape, masked, iterations, costs, patience }.plan()?, fitted))
    }
}

impl Operator for Stencil {
    fn properties(&self) -> Properties {
        Properties::clone(self)
    }

    fn reach(&self, iterations: u64, traits: FieldTraits) -> Axes<usize> {
        self.radius.zip(self.sigma).map(|(radius, sigma)| self.walk(radius, sigma, iterations, traits))
    }

    fn part(&self, _stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program {
        Program::new(Self::new(self.weights.clone(), self.boundary, self.missing, volume))
    }

    fn kernel(&self, site: Site, asked: Kernel) -> Kernel {
        let stencil = self.fitted(site.shape);
        let setup = &Setup::new(&stencil, site.mode);
        site.device.gpu().map_or_else(|| cpu::kernel(setup, asked), |device| gpu::kernel(device, setup, asked))
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let stencil = self.fitted(device.shape(field));
        launch::step(device, field, &Setup::new(&stencil, steps.mode), steps)
    }

    fn step_seconds(&self, Workload { site, iterations, .. }: Workload) -> f64 {
        let stencil = self.fitted(site.shape);
        stencil.costs(site).stepping(&stencil, site.shape.cells(), iterations) / iterations as f64
    }

    fn working_fields(&self, on_gpu: bool, masked: bool, leaps_over: Option<u64>) -> f64 {
        let is_filter = matches!(self.weights, Weights::Gaussian(_)) && !masked && self.is_periodic();
        let leaping = match (leaps_over, &self.volume) {
            (None, _) | (Some(1), Some(_)) => 0.0,
            (_, Some(_)) if is_filter => 0.0,
            _ if is_filter => FILTER_FIELDS,
            _ => SERIES_FIELDS,
        };
        let covers = masked && (on_gpu || cpu::is_wide(self));
        // The sums between a volume's passes. A GPU also keeps those along the rows.
        let sums = self.volume.as_ref().map_or(0, |_| self.leads().count() + usize::from(on_gpu));
        leaping + f64::from(covers) + sums.min(2) as f64
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, iterations: u64, _wanted: Window) -> Vec<f64> {
        if reference::composes(self, cells.iter().any(|cell| cell.is_nan()), iterations) {
            reference::compose(cells, shape, self, iterations)
        } else {
            reference::iterate(cells, shape, self, iterations)
        }
    }

    fn reference_seconds(&self, shape: Shape, masked: bool, iterations: u64, _wanted: Window) -> f64 {
        reference::seconds(self, shape, masked, iterations)
    }

    fn leap(&self, workload: Workload) -> Option<Leap> {
        let (planned, fitted) = self.plan(workload)?;
        Some(launch::leap(planned, fitted))
    }

    fn one_pass(&self, workload: Workload, may_leap: bool) -> Option<OnePass> {
        /// Planning a leap takes about this long.
        const PLANNING_SECONDS: f64 = 100e-6;
        /// Two grids read a full field twice, where a direct filter reads it once.
        const SECOND_READING: f64 = 1.5;
        let Workload { site: Site { shape, mode, .. }, iterations, .. } = workload;
        let Weights::Gaussian(taps) = &self.weights else { return None };
        if iterations == 0 || self.has_edge(Boundary::Fixed) || (mode.masked && self.missing == Missing::Fill) {
            return None;
        }
        let stepping = self.step_seconds(workload);
        let handicap = if iterations == 1 && !mode.masked { SECOND_READING } else { 1.0 };
        let is_worth_planning = match iterations {
            1 => stepping > PLANNING_SECONDS && !taps.all(|taps| !taps.may_be_uncut()),
            _ => self.is_periodic() && !mode.masked,
        };
        match (may_leap && is_worth_planning).then(|| self.plan(workload)).flatten() {
            Some((planned, fitted)) if planned.cost * handicap < stepping => {
                let is_one_pass = planned.is_one_filter() || matches!(planned.way, Way::AroundHoles { .. });
                (is_one_pass && planned.iterations == iterations)
                    .then(|| launch::one_pass(Some(planned), fitted, shape))
            }
            _ => (iterations == 1).then(|| launch::one_pass(None, self.fitted(shape).into_owned(), shape)),
        }
    }

    fn leap_is_approximate(&self, _iterations: u64) -> bool {
        matches!(&self.weights, Weights::Gaussian(taps) if taps.x.may_be_uncut() || taps.y.may_be_uncut())
    }

    fn depth(&self, site: Site, kernel: Kernel) -> u64 {
        if kernel == Kernel::Fused { self.fitted(site.shape).costs(site).depth.max(1) as u64 } else { 1 }
    }

    fn stacked(&self, count: usize, rows: usize) -> Option<Program> {
        gpu::stacked(self, count, rows).map(Program::new)
    }

    fn launch_halo(&self, shape: Shape) -> Option<usize> {
        Some(self.fitted(shape).radius.y)
    }
}
