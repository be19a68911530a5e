//! A request, resolved for the layer that is shown.

use std::sync::Arc;

use crate::engine::domain::{Beams, Domain, GivenWidth, Quantity, Width};
use crate::engine::field::{Axes, Boundary};
use crate::engine::op::{FWHM_PER_SIGMA, Lead, Program, Sums};
use crate::engine::request::{PerDimension, Product, Request, Resolution, resolve};

use crate::engine::treatment::Treatment;
use crate::engine::{Result, Strategy};
use crate::format::{Selection, Smoothed};

#[derive(Clone)]
pub struct Smoothing {
    /// Holds only the options that define one iteration, and a `result` that is no view of its own.
    pub request: Request,
    /// Of the slice on show, or of the volume that it is smoothed with.
    pub domain: Arc<Domain>,
    pub program: Program,
    /// `None` for plain numbers.
    pub treatment: Option<Arc<dyn Treatment>>,
    /// Whether the result takes more than stepping `program`.
    pub is_beyond_a_session: bool,
    pub smoothed: Smoothed,
    /// See [`Resolution`] for these two.
    pub sigma: Axes<Option<Width>>,
    pub skips_last_column: bool,
    pub notices: Vec<String>,
}

impl PartialEq for Smoothing {
    fn eq(&self, other: &Self) -> bool {
        self.program == other.program && self.request == other.request
    }
}

impl std::fmt::Debug for Smoothing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.request.fmt(f)
    }
}

impl Smoothing {
    pub fn new(request: Request, domain: Arc<Domain>) -> Result<Arc<Self>> {
        let Resolution { job, skips_last_column, sigma, notices, .. } = resolve(&request, &domain)?;
        let is_beyond_a_session = !job.beyond.is_empty() || !job.settings.program.is_same_in_each_slice;
        let smoothed = Smoothed::of(&job, &domain);
        let (program, treatment) = (job.settings.with_kernel(None).program, job.treatment);
        Ok(Arc::new(Self {
            request,
            domain,
            program,
            treatment,
            is_beyond_a_session,
            smoothed,
            sigma,
            skips_last_column,
            notices,
        }))
    }

    /// `selection` as it is to be read.
    pub fn reads(&self, selection: Selection) -> Selection {
        selection.resolved(&self.request, self.skips_last_column, self.treatment.is_some())
    }

    pub fn quantity(&self) -> Quantity {
        self.request.quantity_of(&self.domain)
    }

    /// As it was asked for. The program's may differ where that has no effect, as at a pole.
    pub fn boundary(&self) -> Axes<Boundary> {
        let each =
            self.request.boundary.as_ref().and_then(|given| given.for_each(&self.domain).ok()).unwrap_or_default();
        self.domain
            .map()
            .zip(self.program.boundary)
            .map(|(axis, used)| each.get(axis).copied().flatten().copied().unwrap_or(used))
    }

    /// What the values have become, where they are no longer on the input's scale, such as `slope`.
    pub fn derived(&self) -> Option<&'static str> {
        self.smoothed.name()
    }

    /// Whether the result's variance is what is left of the input's.
    pub fn removes_variance(&self) -> bool {
        let is_rescaled = self.treatment.is_some() && self.domain.beams.is_per_beam;
        let is_plain = !matches!(self.quantity(), Quantity::Direction { .. } | Quantity::Noise(_));
        is_plain && !is_rescaled && self.derived().is_none()
    }

    /// By how much `request` widens the beam's area, where the values are per beam and so grow by that.
    pub fn beam_gain(&self, request: &Request) -> Result<Option<f64>> {
        if !self.domain.beams.is_per_beam || self.quantity() != Quantity::Number {
            return Ok(None);
        }
        let area = |beams: &Beams| beams.each.iter().flatten().next().map(|beam| beam.area());
        let after = resolve(request, &self.domain)?.beams;
        Ok(area(&after).zip(area(&self.domain.beams)).map(|(new, old)| new / old))
    }

    /// The `result` that gives the values on show, or in their place what was removed.
    pub fn result(&self, is_removed: bool) -> Option<Product> {
        if is_removed { Some(Product::Removed) } else { self.request.result }
    }

    /// σ along each dimension that was given a width, in the unit that it was given in.
    pub fn given_sigma(&self) -> Vec<Option<GivenWidth>> {
        let factor = if self.request.fwhm.is_some() { FWHM_PER_SIGMA.recip() } else { 1.0 };
        let each = self.request.widths().and_then(|widths| widths.for_each(&self.domain).ok()).unwrap_or_default();
        let sigma = |width: GivenWidth| GivenWidth { value: width.value * factor, ..width };
        each.into_iter().map(|width| width.cloned().flatten().map(sigma)).collect()
    }

    /// The request with this σ along the map, and the same as now along the other axes.
    pub fn with_sigma(&self, map: Axes<Option<GivenWidth>>) -> Request {
        let given = self.given_sigma();
        let width = |lead: &Lead| {
            let axis = self.domain.leading().iter().position(|dimension| dimension.name == lead.name);
            axis.and_then(|axis| given.get(axis)?.clone()).unwrap_or_else(|| lead.width())
        };
        let leading = Vec::from_iter(self.program.leads().map(|lead| (lead.name.clone(), Some(width(lead)))));
        let is_default = map.all(Option::is_none) && leading.is_empty();
        let sigma = (!is_default).then(|| PerDimension::of(map, leading, &self.domain));
        Request { sigma, fwhm: None, beam: None, ..self.request.clone() }
    }

    /// σ along those axes of the map that go by uneven coordinates, where no number of cells means the same.
    pub fn uneven_widths(&self) -> Axes<Option<GivenWidth>> {
        let of_map = |sums: &Sums| sums.uneven.as_ref().map(|uneven| Some(uneven.as_ref()?.width.clone()));
        self.program.downcast().map(of_map).unwrap_or_default()
    }

    pub fn with_boundary(&self, map: Axes<Boundary>) -> Request {
        self.request.clone().with_boundary(map, &self.program, &self.domain)
    }

    /// Writes the `values` of the columns and the rows as an option takes them: one value, or `x=…,y=…`.
    pub fn spell_on_map(&self, values: Axes<String>) -> String {
        let Axes { x, y } = values.swapped_if(self.domain.is_transposed);
        if x == y { x } else { format!("x={x},y={y}") }
    }

    /// The request with which `run` repeats `iterations` that were made by `stepping`.
    pub fn for_run(&self, iterations: u64, stepping: Strategy) -> Request {
        // By default `run` may leap, which gives slightly other values than the steps on screen.
        let may_differ = !matches!(stepping, Strategy::Leap | Strategy::Custom)
            && self.program.operator.leap_is_approximate(iterations);
        let request = self.request.spelled_out(&self.program, &self.domain);
        Request {
            iterations: Some(iterations),
            strategy: may_differ.then_some(Strategy::Fused),
            result: self.request.result,
            ..request
        }
    }
}
