//! A request resolved for one array, which can be applied to the whole or to any part with its halo.

use anyhow::Result;
use pyo3::prelude::*;

use super::arrays::{self, Input, Output};
use super::engines;
use super::errors::exception;
use super::labels::{self, GivenLabel};
use crate::engine::Job;
use crate::engine::array::Array;
use crate::engine::domain::{Dimension, Domain, Geo};
use crate::engine::field::{Axes, Boundary, FieldTraits, Shape, Summary};
use crate::engine::request::{Given, Request, Resolution, resolve};
use crate::engine::stream::{Sink, Source};
use crate::engine::text::number;
use crate::format::labels::is_usual_marker;

/// A lazy array may have holes anywhere.
const UNSEEN: FieldTraits = FieldTraits { holes: true, faint: false };

/// `_plan.Call`.
#[derive(FromPyObject)]
struct Call {
    dimensions: Vec<(String, usize)>,
    options: Vec<(String, GivenValue)>,
    labels: Option<(Vec<GivenLabel>, String)>,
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

#[pyclass(frozen, module = "smooth_tui._core")]
pub struct Smoothing {
    job: Job,
    lengths: Vec<usize>,
    #[pyo3(get)]
    notices: Vec<String>,
    #[pyo3(get)]
    skips_last_column: bool,
}

#[pymethods]
impl Smoothing {
    #[new]
    fn new(py: Python<'_>, call: Call) -> PyResult<Self> {
        engines::detached(py, |_| Self::resolve(call).map_err(exception))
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
        let leads =
            leads.map(|lead| (unless_whole(program.reach_along(&lead.taps, iterations, UNSEEN)), lead.boundary));
        let Axes { x, y } = reach.zip(program.boundary);
        let smoothed = Vec::from_iter(leads.chain([y, x]).map(|(halo, edge)| (halo, edge == Boundary::Wrap)));
        [vec![(0, false); self.lengths.len() - smoothed.len()], smoothed].concat()
    }

    /// Smooths `values`, or else `out` itself, into `out`. They are a part of these `lengths`, whose map starts at the
    /// row and column `first`. Returns the notices.
    fn apply(
        &self,
        py: Python<'_>,
        values: Option<Input>,
        mut out: Output,
        lengths: Vec<usize>,
        first: (isize, isize),
    ) -> PyResult<Vec<String>> {
        let (job, shape) = self.job_for(&lengths, Axes { x: first.1, y: first.0 }).map_err(exception)?;
        let run = |source: &mut dyn Source, sink: &mut dyn Sink| {
            engines::detached(py, |is_forked| engines::run(&job, source, sink, is_forked))
        };
        let Some(values) = values else {
            let [mut source, mut sink] = arrays::in_place(out.cells()?, shape, job.settings.program.slices());
            let (input, notices) = run(&mut source, &mut sink)?;
            return Ok(notices.into_iter().chain(undeclared_marker(&input)).collect());
        };
        let mut source = Array::new(shape, values.cells()?, self.skips_last_column);
        let (input, mut notices) = run(&mut source, &mut Array::new(shape, out.cells()?, self.skips_last_column))?;
        notices.extend(source.notice().into_iter().chain(undeclared_marker(&input)));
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
        let domain = match &call.labels {
            Some((labels, field)) => labels::read(labels)?.domain(field, dimensions(call.dimensions))?,
            None => Domain::new(dimensions(call.dimensions), Geo::default()),
        };
        let Resolution { job, skips_last_column, notices, .. } = resolve(&request, &domain)?;
        Ok(Self {
            job,
            lengths: domain.dimensions.iter().map(|dimension| dimension.len).collect(),
            notices,
            skips_last_column,
        })
    }

    /// For a part with these `lengths`, whose map starts at `first`; and the shape of its slices.
    fn job_for(&self, lengths: &[usize], first: Axes<isize>) -> Result<(Job, Shape)> {
        let (leading, &[rows, cols]) = lengths.split_last_chunk().expect("a call has two axes at least");
        let (shape, mut job) = (Shape::checked(rows as u64, cols as u64)?, self.job.clone());
        if lengths != self.lengths {
            let program = &job.settings.program;
            let stored = first.zip(Axes { x: cols - usize::from(self.skips_last_column), y: rows });
            let volume = program
                .volume
                .as_ref()
                .map(|volume| volume.resized(leading[leading.len() - volume.leads.len()..].to_vec(), rows));
            job.settings.program =
                program.operator.part(stored.map(|(first, len)| first..first + len as isize), volume);
        }
        Ok((job, shape))
    }
}

/// Counts often saturate at 32767 or 65535, so positive markers of that size pass.
fn undeclared_marker(input: &Summary) -> Option<String> {
    let (low, high) = input.range().filter(|(low, high)| low < high)?;
    let marker = [low, high].into_iter().find(|&end| is_usual_marker(end.into()) && !(0.0..1e20).contains(&end))?;
    Some(format!(
        "the data holds {}, which often means missing; it is smoothed like any value unless it is given as nodata",
        number(marker.into(), 7)
    ))
}
