//! A request resolved for one array, which can be applied to the whole or to any part with its halo.

use anyhow::Result;
use pyo3::prelude::*;

use super::arrays::{self, Input, Output};
use super::engines;
use super::errors::exception;
use super::labels::{self, GivenLabel};
use crate::engine::array::{Array, ResultOf};
use crate::engine::cells::MOST_INTERLEAVED;
use crate::engine::domain::{Beams, Dimension, Domain, Geo, Quantity};
use crate::engine::field::{Axes, Boundary, FieldTraits, Shape};
use crate::engine::op::derivatives::{Derivatives, Gaussian};
use crate::engine::request::{Given, Request, Resolution, Value, resolve};
use crate::engine::screen::Screen;
use crate::engine::stream::{Sink, Source};
use crate::engine::{Job, Program, Volume};
use crate::format::Smoothed;
use crate::format::labels::{Change, Labels};

/// A lazy array may have holes anywhere.
const UNSEEN: FieldTraits = FieldTraits { holes: true, faint: false };

/// `_plan.Call`.
#[derive(FromPyObject)]
struct Call {
    dimensions: Vec<(String, usize)>,
    options: Vec<(String, GivenValue)>,
    labels: Option<(Vec<GivenLabel>, String)>,
    markers: String,
    is_unpacked: bool,
    has_channels: bool,
    has_partner: bool,
    units: Option<String>,
    uncertainties: Vec<String>,
    derivatives: Option<GivenDerivatives>,
}

/// `_plan.Derivatives`.
#[derive(FromPyObject)]
struct GivenDerivatives {
    gaussians: Vec<(f64, usize, String)>,
    orders: Vec<Vec<usize>>,
    is_magnitude: bool,
}

impl GivenDerivatives {
    fn program(&self, domain: &Domain) -> Result<Program> {
        let gaussian = |&(sigma, radius, ref boundary): &(f64, usize, String)| {
            Ok(Gaussian { sigma, radius, boundary: <Boundary as Value>::parse(boundary)? })
        };
        let gaussians = self.gaussians.iter().map(gaussian).collect::<Result<Vec<_>>>()?;
        Ok(Derivatives::of(&gaussians, &self.orders, self.is_magnitude, domain)?)
    }
}

#[derive(FromPyObject)]
enum GivenValue {
    Text(String),
    Each(Vec<(String, String)>),
}

fn dimensions(given: Vec<(String, usize)>) -> Vec<Dimension> {
    given.into_iter().map(|(name, len)| Dimension::new(name, len)).collect()
}

/// Which of the `given` dimensions, the map's two last, is called `name` in `option`.
#[pyfunction]
pub fn find_axis(given: Vec<(String, usize)>, option: &str, name: &str) -> PyResult<Option<usize>> {
    let found = Domain::new(dimensions(given), Geo::default()).find(name);
    found.map_err(|error| exception(anyhow::anyhow!("{option} names {error}")))
}

/// Whether a bare array whose last axes have these lengths is taken for a picture.
#[pyfunction]
pub fn has_channels_last(lengths: [usize; 3]) -> bool {
    Quantity::has_channels_last(lengths)
}

#[pyclass(frozen, module = "smooth_tui._core")]
pub struct Smoothing {
    job: Job,
    lengths: Vec<usize>,
    /// The axis whose slices a treatment takes together.
    joined_axis: Option<usize>,
    pub(super) screen: Screen,
    /// The attributes that are not true of the result, each with its new text or with `None`.
    #[pyo3(get)]
    changes: Vec<Change>,
    #[pyo3(get)]
    notices: Vec<String>,
    skips_last_column: bool,
}

#[pymethods]
impl Smoothing {
    #[new]
    fn new(py: Python<'_>, call: Call) -> PyResult<Self> {
        engines::detached(py, |_| Self::resolve(call).map_err(exception))
    }

    /// Whether it reads one slice after another has been written, and so cannot work in place.
    #[getter]
    fn needs_own_output(&self) -> bool {
        self.skips_last_column || self.job.treatment.is_some()
    }

    /// The most slices that may alternate from cell to cell.
    #[classattr]
    const MOST_INTERLEAVED: usize = MOST_INTERLEAVED;

    /// Whether it takes a vector's two components together.
    #[getter]
    fn joins_fields(&self) -> bool {
        self.job.fields() > 1
    }

    /// The values that the data declares to be valid.
    #[getter]
    fn valid_range(&self) -> [f64; 2] {
        self.screen.range
    }

    /// For each axis, the halo that a part needs, and whether that goes round the ends.
    #[getter]
    fn halos(&self) -> Vec<(usize, bool)> {
        let (program, iterations) = (&self.job.settings.program, self.job.iterations);
        // A halo longer than its axis keeps that whole. `until` looks at the whole of a slice or a volume.
        let whole = self.lengths.iter().max().map_or(0, |longest| longest + 1);
        let unless_whole = |halo: usize| if self.job.until.is_some() { whole } else { halo };
        let mut reach = program.operator.reach(iterations, UNSEEN).map(unless_whole);
        // As in the engine's own bands, a row on a globe or a mesh stays whole.
        if !program.is_uniform || self.skips_last_column {
            reach.x = whole;
        }
        let leads = program.volume.iter().flat_map(|volume| &volume.leads);
        let leads = leads.map(|lead| (unless_whole(program.reach_along(lead, iterations, UNSEEN)), lead.boundary));
        let Axes { x, y } = reach.zip(program.boundary);
        let smoothed = Vec::from_iter(leads.chain([y, x]).map(|(halo, edge)| (halo, edge == Boundary::Wrap)));
        let mut halos = [vec![(0, false); self.lengths.len() - smoothed.len()], smoothed].concat();
        self.joined_axis.into_iter().for_each(|axis| halos[axis].0 = whole);
        halos
    }

    /// Smooths `values`, or else `out` itself, into `out`. They are a part of these `lengths`, which starts at `first`
    /// along each axis, or at 0 where that is empty. So many slices of both are `interleaved`. Returns the notices.
    #[pyo3(signature = (values, out, lengths, first, interleaved = 1))]
    fn apply(
        &self,
        py: Python<'_>,
        values: Option<Input>,
        mut out: Output,
        lengths: Vec<usize>,
        first: Vec<isize>,
        interleaved: usize,
    ) -> PyResult<Vec<String>> {
        let (job, shape) = self.job_for(&lengths, &first).map_err(exception)?;
        let run = |source: &mut dyn Source, sink: &mut dyn Sink| {
            engines::detached(py, |is_forked| engines::run(&job, source, sink, is_forked))
        };
        let spell = |value: &str| Request::default().spell(&format!("nodata={value}"));
        let Some(values) = values else {
            let cells = out.cells()?;
            let (valid, markers) = py.detach(|| self.screen.apply(cells.part(0..cells.count())));
            let [mut source, mut sink] = arrays::in_place(cells, shape, job.settings.program.slices(), valid);
            return Ok([markers.notices(spell), run(&mut source, &mut sink)?.1].concat());
        };
        let mut source = Array::new(shape, values.cells()?, self.skips_last_column);
        let mut sink = ResultOf { input: source.cells, array: Array::new(shape, out.cells()?, self.skips_last_column) };
        (source.screen, source.interleaved, sink.array.interleaved) = (self.screen, interleaved, interleaved);
        let (input, mut notices) = run(&mut source, &mut sink)?;
        notices.extend(source.notices(spell));
        if input.magnitude() < f32::MIN_POSITIVE && arrays::has_digits_below_f32(source.cells) {
            notices.push(
                "all the values are too small for float32, in which the kernels compute; scale them first".into(),
            );
        }
        Ok(notices)
    }
}

impl Smoothing {
    fn resolve(call: Call) -> Result<Self> {
        let given = |(name, value)| match value {
            GivenValue::Text(text) => (name, Given::Text(text)),
            GivenValue::Each(each) => (name, Given::Each(each)),
        };
        let options: Vec<(String, Given)> = call.options.into_iter().map(given).collect();
        let request = Request::of_keywords(options.iter().map(|(name, value)| (name.as_str(), value)))?;
        let labels = call.labels.map(|(labels, field)| anyhow::Ok((labels::read(&labels)?, field))).transpose()?;
        let (mut domain, mut screen) = match &labels {
            Some((labels, field)) => {
                (labels.domain(field, dimensions(call.dimensions))?, labels.screen(field, call.is_unpacked)?)
            }
            None => (Domain::new(dimensions(call.dimensions), Geo::default()), Screen::default()),
        };
        screen.guesses = call.markers != "none";
        screen.is_declared |= call.markers == "declared";
        let channel_axis = domain.leading().len().checked_sub(1).filter(|_| call.has_channels);
        if let Some(axis) = channel_axis {
            domain.quantity = Quantity::Colours;
            domain.dimensions[axis].is_colour = true;
        }
        domain.has_partner = call.has_partner;
        domain.beams.is_per_beam |= call.units.as_deref().is_some_and(Beams::is_in_unit);
        domain.geo.units = call.units.or(domain.geo.units);
        let Resolution { mut job, skips_last_column, notices, .. } = resolve(&request, &domain)?;
        if let Some(derivatives) = &call.derivatives {
            job.settings.program = derivatives.program(&domain)?;
        }
        let changes = |(labels, field): (Labels, String)| {
            let smoothed = Smoothed::of(&job, &domain);
            let uncertainties = Vec::from_iter(call.uncertainties.iter().map(String::as_str));
            labels.changes(&field, &smoothed, &uncertainties)
        };
        Ok(Self {
            changes: labels.map(changes).unwrap_or_default(),
            joined_axis: job.treatment.as_ref().and(channel_axis.or(call.has_partner.then_some(0))),
            screen,
            job,
            lengths: domain.dimensions.iter().map(|dimension| dimension.len).collect(),
            notices,
            skips_last_column,
        })
    }

    /// For a part with these `lengths`, which starts at `first`; and the shape of its slices.
    pub(super) fn job_for(&self, lengths: &[usize], first: &[isize]) -> Result<(Job, Shape)> {
        let (leading, &[rows, cols]) = lengths.split_last_chunk().expect("a call has two axes at least");
        let (shape, mut job) = (Shape::checked(rows as u64, cols as u64)?, self.job.clone());
        if lengths != self.lengths {
            let program = &job.settings.program;
            let start = |axis: usize| (axis + first.len()).checked_sub(lengths.len()).map_or(0, |axis| first[axis]);
            let stored = |axis: usize| start(axis)..start(axis) + lengths[axis] as isize;
            let (y, mut x) = (stored(leading.len()), stored(leading.len() + 1));
            x.end -= isize::from(self.skips_last_column);
            let part =
                |volume: &Volume| volume.part((leading.len() - volume.leads.len()..leading.len()).map(stored), rows);
            job.corner = Axes { x: x.start, y: y.start };
            job.settings.program = program.operator.part(Axes { x, y }, program.volume.as_ref().map(part));
        }
        Ok((job, shape))
    }
}
