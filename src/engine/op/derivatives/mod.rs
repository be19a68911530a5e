//! The derivatives of a Gaussian with SciPy's own weights: one separable filter, a sum of several, or the root of
//! the sum of their squares.
//!
//! A missing cell counts as the mean of the valid ones around it, and stays missing.

mod cpu;

use std::ops::Range;
use std::sync::Arc;

use super::composed::{Link, Whole};
use super::pointwise::{Pointwise, apply};
use super::sums::{self, Summand};
use super::{
    Credit, Kernel, Lead, Line, Missing, OnePass, Operator, Profile, Program, Properties, Site, Steps, Taps, Volume,
    Workload, stencil,
};
use crate::engine::domain::{Dimension, Domain};
use crate::engine::{Axes, Boundary, Device, FieldId, FieldTraits, Result, Shape, Span, Window, Work};

/// Working fields: the cells with their gaps filled, a term, the sum of the terms, and the filler's own copy.
const FILLED: FieldId = FieldId("the cells to differentiate");
const TERM: FieldId = FieldId("a derivative");
const TOTAL: FieldId = FieldId("the derivatives together");
const COPY: FieldId = FieldId("the filler's copy");

/// Along one dimension. A `sigma` of 0 leaves that alone, whatever the order.
#[derive(Clone, Copy)]
pub struct Gaussian {
    pub sigma: f64,
    pub radius: usize,
    pub boundary: Boundary,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Derivatives {
    /// Each has a filter for each of the volume's dimensions, and then for y and x.
    terms: Vec<Vec<Taps>>,
    is_magnitude: bool,
    /// Closes the gaps.
    filler: Link,
    properties: Properties,
}

impl Derivatives {
    /// There is one of `gaussians` for each dimension of `domain`, and each term has one of its `orders` for each.
    pub fn of(gaussians: &[Gaussian], orders: &[Vec<usize>], is_magnitude: bool, domain: &Domain) -> Result<Program> {
        let taps = |(own, &order): (&Gaussian, &usize)| match own.sigma > 0.0 {
            true => Taps::derivative(own.sigma, own.radius, order),
            false => Taps::identity(),
        };
        let mut terms = Vec::from_iter(orders.iter().map(|term| Vec::from_iter(gaussians.iter().zip(term).map(taps))));
        let filler = filler(gaussians, domain)?;
        let reach = |axis: usize| terms.iter().map(|term| term[axis].radius()).max().unwrap_or(0);
        let is_used = |axis: usize| terms.iter().any(|term| term[axis] != Taps::identity());
        // A gap's neighbours have neighbours of their own.
        let lead = |(axis, own): (usize, &Dimension)| {
            Lead::reaching(&own.name, own.len, (2 * reach(axis)).max(is_used(axis).into()), gaussians[axis].boundary)
        };
        let volume = Volume::new(domain.shape().rows, domain.leading().iter().enumerate().map(lead).collect());
        let radius = domain.map().map(reach);
        let skipped = domain.leading().len() - volume.as_ref().map_or(0, |volume| volume.leads.len());
        terms.iter_mut().for_each(|term| drop(term.drain(..skipped)));
        let gains = || terms.iter().map(|term| gain(term));
        let largest =
            |term: &Vec<Taps>| term.iter().map(|taps| weights(taps).map(f64::abs).sum::<f64>()).product::<f64>();
        let properties = Properties {
            name: Some("a derivative of a Gaussian".into()),
            boundary: domain.map().map(|axis| gaussians[axis].boundary),
            missing: Missing::Normalize,
            volume,
            radius,
            profile: Profile::Other,
            is_linear: false,
            keeps_offset: !is_magnitude || gains().all(|gain| gain == 0.0),
            constant_gain: gains().sum(),
            amplification: Some(terms.iter().map(largest).sum()),
            stays_in_range: false,
            ..Properties::clone(&filler)
        };
        Ok(Program::new(Self { terms, is_magnitude, filler: Link::once(filler), properties }))
    }

    /// The axes along which `term` does anything, in a field of `shape`.
    fn lines<'a>(&'a self, term: &'a [Taps], shape: Shape) -> Vec<Line<'a>> {
        let Properties { volume, boundary, .. } = &self.properties;
        let leads = volume
            .iter()
            .flat_map(|volume| volume.strided(shape.rows))
            .map(|axis| (axis.stride, axis.len, axis.boundary));
        let map = [(1, self.properties.slice_shape(shape).rows, boundary.y), (0, shape.cols, boundary.x)];
        let line = |((rows, len, boundary), taps)| Line { rows, len, taps, uneven: None, paired: None, boundary };
        leads.chain(map).zip(term).filter(|(_, taps)| **taps != Taps::identity()).map(line).collect()
    }

    fn whole(&self) -> Whole<'_> {
        Whole { volume: self.properties.volume.as_ref(), slices: None }
    }

    fn tap_count(&self) -> f64 {
        self.terms.iter().flatten().map(|taps| (2 * taps.radius() + 1) as f64).sum()
    }
}

/// From −radius to radius.
fn weights(taps: &Taps) -> impl Iterator<Item = f64> {
    (-(taps.radius() as isize)..=taps.radius() as isize).map(|offset| taps.at(offset))
}

/// What a `term` makes of a field of ones.
fn gain(term: &[Taps]) -> f64 {
    term.iter().map(Taps::gain).product()
}

/// The mean of the valid cells under `gaussians`, at every cell that a valid one weighs.
fn filler(gaussians: &[Gaussian], domain: &Domain) -> Result<Program> {
    /// Filling divides by the weight in a corner, which must suit `f32`. It lies this many σ out at most.
    const CORNER: f64 = 9.0;
    let furthest = CORNER / (gaussians.iter().filter(|own| own.sigma > 0.0).count().max(3) as f64).sqrt();
    let narrowed = |axis: usize| {
        let Gaussian { sigma, radius, boundary } = gaussians[axis];
        let radius = radius.min((furthest * sigma).ceil() as usize);
        // The zeros beyond an edge are no part of the data.
        let boundary = if boundary == Boundary::Zero { Boundary::Reflect } else { boundary };
        (sigma.max(radius as f64 / furthest), Some(radius), boundary)
    };
    let lead = |(axis, own): (usize, &Dimension)| {
        let (sigma, radius, boundary) = narrowed(axis);
        Lead::new(&own.name, own.len, sigma, radius, boundary)
    };
    let leads = domain.leading().iter().enumerate().map(lead).collect::<Result<_>>()?;
    let map = domain.map().map(narrowed);
    let taps = map.try_map(|(sigma, radius, _)| Taps::gaussian(Some(sigma), radius))?;
    stencil::gaussian(taps, map.map(|(.., boundary)| boundary), Missing::Fill, Volume::new(domain.shape().rows, leads))
}

impl Operator for Derivatives {
    fn properties(&self) -> Properties {
        self.properties.clone()
    }

    fn reach(&self, _iterations: u64, traits: FieldTraits) -> Axes<usize> {
        self.properties.radius.map(|radius| if traits.holes { 2 * radius } else { radius })
    }

    fn part(&self, stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program {
        let filler = self.filler.part(&stored, volume.as_ref());
        Program::new(Self { filler, properties: Properties { volume, ..self.properties.clone() }, ..self.clone() })
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Wide
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let (shape, masked) = (device.shape(field), steps.mode.masked);
        let slabs = Program::new(self.clone()).slabs(shape);
        let (cells, total) = if masked {
            (FILLED, TOTAL)
        } else if self.terms.len() > 1 {
            (FILLED, field)
        } else {
            (field, field)
        };
        for id in [cells, total].into_iter().chain((masked || self.terms.len() > 1).then_some(TERM)) {
            device.allocate(id, shape, slabs)?;
        }
        if cells != field {
            device.copy(field, shape.whole(), cells, 0, 0)?;
        }
        if masked {
            self.filler.run(
                device,
                [cells, COPY],
                self.whole(),
                Steps { credit: Credit::Nothing, may_leap: false, ..steps },
            )?;
            apply(device, Pointwise::Mask, TERM, [field; 2])?;
            apply(device, Pointwise::Settle(Missing::Fill), cells, [field, TERM])?;
            apply(device, Pointwise::Values, cells, [cells; 2])?;
        }
        let join = if self.is_magnitude { Pointwise::Hypotenuse } else { Pointwise::Sum([1.0; 2]) };
        for (index, term) in self.terms.iter().enumerate() {
            let target = if index == 0 { total } else { TERM };
            if target != field {
                device.copy(cells, shape.whole(), target, 0, 0)?;
            }
            for line in self.lines(term, shape) {
                sums::pass(device, target, line, Summand::Values, |span| Span { work: Work::Kernel, ..span })?;
            }
            if index > 0 {
                apply(device, join, total, [total, TERM])?;
            }
        }
        if self.is_magnitude && self.terms.len() == 1 {
            apply(device, Pointwise::GeometricMean, total, [total; 2])?;
        }
        if masked { apply(device, Pointwise::Masked, field, [field, total]) } else { Ok(()) }
    }

    fn one_pass(&self, Workload { site, .. }: Workload, _may_leap: bool) -> Option<OnePass> {
        if site.mode.masked || self.properties.volume.is_some() || self.terms.len() > 2 {
            return None;
        }
        let (is_magnitude, boundary, shape) = (self.is_magnitude, self.properties.boundary, site.shape);
        let terms =
            Vec::from_iter(self.terms.iter().map(|term| Axes { x: &term[1], y: &term[0] }.map(cpu::Filter::new)));
        let run = move |ends: super::Ends, _| cpu::filter(ends, shape, &terms, boundary, is_magnitude);
        Some(OnePass { run: Arc::new(run), leaps: false, uncut: false })
    }

    fn step_seconds(&self, Workload { site, .. }: Workload) -> f64 {
        let speeds = site.device.speeds(false);
        speeds.kernel(site.shape.cells(), 2.0 * self.terms.len() as f64, self.tap_count() * speeds.tap)
    }

    fn working_fields(&self, on_gpu: bool, masked: bool, _leaps_over: Option<u64>) -> f64 {
        let of_filler = self.filler.program.operator.working_fields(on_gpu, true, None);
        if masked {
            8.0 + of_filler
        } else if self.terms.len() > 1 {
            3.0
        } else {
            0.0
        }
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, _iterations: u64, _wanted: Window) -> Vec<f64> {
        let means = self.filler.reference(cells.clone(), shape, self.whole(), shape.whole());
        let filled = Vec::from_iter(cells.iter().zip(means).map(|(&own, mean)| if own.is_nan() { mean } else { own }));
        let terms = self.terms.iter().map(|term| sums::reference::sums(&filled, shape, &self.lines(term, shape), 1).0);
        let terms = Vec::from_iter(terms);
        let power = if self.is_magnitude { 2 } else { 1 };
        let total =
            |cell: usize| terms.iter().map(|term| term[cell].powi(power)).sum::<f64>().powf(f64::from(power).recip());
        (0..cells.len()).map(|cell| if cells[cell].is_nan() { f64::NAN } else { total(cell) }).collect()
    }

    fn reference_seconds(&self, shape: Shape, _masked: bool, _iterations: u64, _wanted: Window) -> f64 {
        self.terms.iter().map(|term| sums::reference::seconds(shape, &self.lines(term, shape))).sum()
    }
}
