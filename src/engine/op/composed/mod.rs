//! Several programs as one iteration: a weighted sum of what some make of the field, and then others in turn.
//!
//! So a band-pass, a slope or a coarser grid needs one visit to the device, and bands, ranks and the check see only
//! one more operator.

mod link;

use std::ops::Range;

pub use link::{Link, Whole};

use super::pointwise::{Pointwise, apply};
use super::stencil::UNCUT_TOLERANCE;
use super::{Credit, Kernel, Lead, Operator, Profile, Program, Properties, Site, Slices, Steps, Volume, Workload};
use crate::engine::{Axes, Boundary, Device, FieldId, FieldTraits, Result, Shape, Window};

/// Working fields: the terms after the first, and a link's own copy.
const TERMS: [FieldId; 2] = [FieldId("a second term"), FieldId("a third term")];
const COPY: FieldId = FieldId("a link's copy");

/// What the reach along a leading dimension allows for.
const HOLES: FieldTraits = FieldTraits { holes: true, faint: false };

#[derive(Clone, Debug, PartialEq)]
pub struct Composed {
    /// One to three, each with its factor. A single one has the factor 1.
    terms: Vec<(f32, Link)>,
    then: Vec<Link>,
    volume: Option<Volume>,
    slices: Option<Slices>,
}

impl Composed {
    pub fn of(terms: Vec<(f32, Link)>, then: Vec<Link>) -> Program {
        let mut composed = Self { terms, then, volume: None, slices: None };
        composed.volume = composed.common_volume();
        Program::new(composed)
    }

    /// Those that do something.
    fn links(&self) -> impl Iterator<Item = &Link> {
        self.terms.iter().map(|(_, link)| link).chain(&self.then).filter(|link| link.iterations > 0)
    }

    fn whole(&self) -> Whole<'_> {
        Whole { volume: self.volume.as_ref(), slices: self.slices.as_ref() }
    }

    /// How far they reach together, given how far each does.
    fn total(&self, reach: impl Fn(&Link) -> usize) -> usize {
        let reach = |link: &Link| if link.iterations > 0 { reach(link) } else { 0 };
        self.terms.iter().map(|(_, link)| reach(link)).max().unwrap_or(0) + self.then.iter().map(reach).sum::<usize>()
    }

    fn common_volume(&self) -> Option<Volume> {
        let deepest = self.links().filter_map(|link| link.program.volume.as_ref()).max_by_key(|own| own.leads.len())?;
        let lead = |(lead, from_inside): (&Lead, usize)| {
            let own = |link: &Link| link.program.volume.as_ref()?.leads.iter().rev().nth(from_inside).cloned();
            let reach =
                self.total(|link| own(link).map_or(0, |own| link.program.reach_along(&own, link.iterations, HOLES)));
            let smoothed = self.links().filter_map(own).find(|own| own.radius() > 0);
            Lead::reaching(&lead.name, lead.len, reach, smoothed.map_or(lead.boundary, |own| own.boundary))
        };
        let leads = deepest.leads.iter().zip((0..deepest.leads.len()).rev()).map(lead).collect();
        Some(Volume { slice_rows: deepest.slice_rows, leads })
    }

    /// The cells that the terms must get right for the result to be so in `wanted`.
    fn wanted_of_terms(&self, shape: Shape, wanted: Window) -> Window {
        let of_then = |link: &Link| link.program.operator.reach(link.iterations, HOLES).max();
        let margin: usize = self.then.iter().map(of_then).sum();
        let fits = |cells: Range<usize>, len: usize| cells.start >= margin && cells.end + margin <= len;
        let widened = |cells: Range<usize>, len: usize| {
            if fits(cells.clone(), len) { cells.start - margin..cells.end + margin } else { 0..len }
        };
        let rows =
            if margin > 0 && self.volume.is_some() { 0..shape.rows } else { widened(wanted.row_range(), shape.rows) };
        Window::new(rows, widened(wanted.col_range(), shape.cols))
    }
}

impl Operator for Composed {
    fn properties(&self) -> Properties {
        /// The error that each of a link's iterations may add.
        const PER_ITERATION: f64 = 2e-7;
        let first = self.links().next().unwrap_or(&self.terms[0].1);
        let all = |test: fn(&Properties) -> bool| self.links().all(|link| test(&link.program));
        let gain = |link: &Link| if link.iterations > 0 { link.program.constant_gain } else { 1.0 };
        let error = |link: &Link| {
            let least = link.program.tolerance[usize::from(link.iterations > 1)];
            least.max(PER_ITERATION * link.iterations as f64)
        };
        let of_terms: f64 = self.terms.iter().map(|(factor, link)| f64::from(factor.abs()) * error(link)).sum();
        let tolerance = of_terms + if self.leap_is_approximate(1) { UNCUT_TOLERANCE } else { 0.0 };
        let boundary = |pick: fn(Axes<Boundary>) -> Boundary| {
            let mut each = self.links().map(|link| pick(link.program.boundary));
            each.find(|&own| own == Boundary::Wrap).unwrap_or(pick(first.program.boundary))
        };
        Properties {
            boundary: Axes { x: boundary(|own| own.x), y: boundary(|own| own.y) },
            volume: self.volume.clone(),
            radius: self.reach(1, HOLES),
            profile: Profile::Other,
            is_linear: false,
            keeps_offset: all(|own| own.keeps_offset),
            constant_gain: self.terms.iter().map(|(factor, link)| f64::from(*factor) * gain(link)).sum::<f64>()
                * self.then.iter().map(gain).product::<f64>(),
            amplification: self.then.iter().find_map(|link| link.program.amplification),
            takes_scale: all(|own| own.takes_scale),
            stays_in_range: self.terms.len() == 1 && all(|own| own.stays_in_range),
            is_uniform: all(|own| own.is_uniform),
            is_same_in_each_slice: all(|own| {
                own.is_same_in_each_slice && own.leads().all(|lead| lead.uneven.is_none())
            }),
            can_be_cut: all(|own| own.can_be_cut),
            tolerance: [tolerance; 2],
            ..Properties::clone(&first.program)
        }
    }

    fn reach(&self, _iterations: u64, traits: FieldTraits) -> Axes<usize> {
        let reach = |link: &Link| link.program.operator.reach(link.iterations, traits);
        Axes { x: self.total(|link| reach(link).x), y: self.total(|link| reach(link).y) }
    }

    fn part(&self, stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program {
        let part = |link: &Link| link.part(&stored, volume.as_ref());
        Program::new(Self {
            terms: self.terms.iter().map(|(factor, link)| (*factor, part(link))).collect(),
            then: self.then.iter().map(part).collect(),
            slices: self.slices.as_ref().map(|slices| slices.part(self.volume.as_ref(), volume.as_ref())),
            volume,
        })
    }

    fn bind(&self, slices: &Slices) -> Option<Program> {
        // Each is bound again to its own piece, but must know from now on which cells are cut out.
        let bound = |link: &Link| Link { program: link.program.bound_to(slices), ..*link };
        let terms = self.terms.iter().map(|(factor, link)| (*factor, bound(link))).collect();
        Some(Program::new(Self { terms, slices: Some(slices.clone()), ..self.clone() }))
    }

    fn kernel(&self, site: Site, asked: Kernel) -> Kernel {
        let first = self.links().next().filter(|link| link.program.volume.is_some() == self.volume.is_some());
        first.map_or(asked, |link| link.program.operator.kernel(site, asked))
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let (shape, uncounted) = (device.shape(field), Steps { credit: Credit::Nothing, ..steps });
        let (mut factor, first, others) = (self.terms[0].0, &self.terms[0].1, &self.terms[1..]);
        // A derivative magnifies the rounding of a smooth field, so it goes first where the result is the same.
        let smoothings = Vec::from_iter(self.terms.iter().map(|(_, term)| &*term.program));
        let may_go_first = !steps.mode.masked && self.terms.iter().all(|(_, term)| term.iterations > 0);
        let early =
            self.then.first().filter(|_| may_go_first).and_then(|link| link.program.operator.ahead_of(&smoothings));
        let late = &self.then[usize::from(early.is_some())..];
        early
            .into_iter()
            .try_for_each(|program| Link::once(program).run(device, [field, COPY], self.whole(), uncounted))?;
        for term in TERMS.into_iter().take(others.len()) {
            device.allocate(term, shape, Program::new(self.clone()).slabs(shape))?;
            device.copy(field, shape.whole(), term, 0, 0)?;
        }
        first.run(device, [field, COPY], self.whole(), steps)?;
        for ((own_factor, link), term) in others.iter().zip(TERMS) {
            link.run(device, [term, COPY], self.whole(), uncounted)?;
            apply(device, Pointwise::Sum([std::mem::replace(&mut factor, 1.0), *own_factor]), field, [field, term])?;
        }
        late.iter().try_for_each(|link| link.run(device, [field, COPY], self.whole(), uncounted))
    }

    fn step_seconds(&self, Workload { site, .. }: Workload) -> f64 {
        self.links().map(|link| link.seconds(site, Whole { slices: None, ..self.whole() })).sum()
    }

    fn working_fields(&self, on_gpu: bool, masked: bool, leaps_over: Option<u64>) -> f64 {
        let of_link = |link: &Link| {
            let own = link.program.operator.working_fields(on_gpu, masked, leaps_over.map(|_| link.iterations));
            // A band has a few pieces at least.
            if link.program.slices() < self.volume.as_ref().map_or(1, Volume::slices) { (own + 2.0) / 3.0 } else { own }
        };
        2.0 * (self.terms.len() - 1) as f64 + self.links().map(of_link).sum::<f64>()
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, _iterations: u64, wanted: Window) -> Vec<f64> {
        let (mut sums, wanted) = (vec![0.0; cells.len()], self.wanted_of_terms(shape, wanted));
        for (factor, link) in &self.terms {
            let term = link.reference(cells.clone(), shape, self.whole(), wanted);
            sums.iter_mut().zip(term).for_each(|(sum, term)| *sum += f64::from(*factor) * term);
        }
        self.then.iter().fold(sums, |cells, link| link.reference(cells, shape, self.whole(), wanted))
    }

    fn reference_seconds(&self, shape: Shape, masked: bool, _iterations: u64, wanted: Window) -> f64 {
        let (whole, wanted) = (Whole { slices: None, ..self.whole() }, self.wanted_of_terms(shape, wanted));
        self.links().map(|link| link.reference_seconds(shape, masked, whole, wanted)).sum()
    }

    fn leap_is_approximate(&self, _iterations: u64) -> bool {
        self.links().any(|link| !link.cuts_tails && link.program.operator.leap_is_approximate(link.iterations))
    }

    /// A link that needs halos works on a copy that has them.
    fn launch_halo(&self, _shape: Shape) -> Option<usize> {
        Some(0)
    }
}
