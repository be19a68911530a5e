//! A request resolved for one array, which can be applied to the whole or to any part with its halo.

use anyhow::Result;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::arrays::{self, Input, Output};
use super::call::Call;
use super::errors::exception;
use super::labels::NewValue;
use super::{engines, halos};
use crate::engine::Job;
use crate::engine::array::{Array, ResultOf, weights_of};
use crate::engine::cells::MOST_INTERLEAVED;
use crate::engine::field::{Axes, Shape};
use crate::engine::request::{Request, Resolution, resolve};
use crate::engine::screen::Screen;
use crate::engine::stream::{Sink, Source};
use crate::format::Smoothed;
use crate::format::labels::{Attribute, Labels};

/// `_arrays.Part`.
#[derive(FromPyObject)]
struct Part<'py> {
    lengths: Vec<usize>,
    first: Vec<isize>,
    interleaved: usize,
    unmasked: Option<Input<'py>>,
    weights: Option<(PyReadonlyArray1<'py, f32>, Vec<usize>)>,
}

#[pyclass(frozen, module = "smooth_tui._core")]
pub struct Smoothing {
    resolution: Resolution,
    smoothed: Smoothed,
    lengths: Vec<usize>,
    is_weighted: bool,
    pub(super) screen: Screen,
    /// For each axis, the halo that a part needs, and whether that goes round the ends.
    #[pyo3(get)]
    halos: Vec<(usize, bool)>,
    /// The attributes that are not true of the result, each with its new value or with `None`.
    #[pyo3(get)]
    changes: Vec<(String, Option<NewValue>)>,
}

#[pymethods]
impl Smoothing {
    #[new]
    fn new(py: Python<'_>, call: Call) -> PyResult<Self> {
        engines::detached(py, |_| Self::resolve(&call).map_err(exception))
    }

    #[getter]
    fn notices(&self) -> Vec<String> {
        self.resolution.notices.clone()
    }

    /// Whether it cannot work in place: it reads one slice after another has been written, or reads more than cells.
    #[getter]
    fn needs_own_output(&self) -> bool {
        let Resolution { job, skips_last_column, .. } = &self.resolution;
        *skips_last_column || job.treatment.is_some() || !job.beyond.is_empty() || self.is_weighted
    }

    /// Whether it also reads the cells that a mask hides.
    #[getter]
    fn reads_unmasked(&self) -> bool {
        self.smoothed.is_inpainted && self.smoothed.is_difference
    }

    /// The most slices that may alternate from cell to cell.
    #[classattr]
    const MOST_INTERLEAVED: usize = MOST_INTERLEAVED;

    /// Whether it takes a vector's two components together.
    #[getter]
    fn joins_fields(&self) -> bool {
        self.resolution.job.fields() > 1
    }

    /// The values that the data declares to be valid.
    #[getter]
    fn valid_range(&self) -> [f64; 2] {
        self.screen.range
    }

    /// Whether the result is still of the input's kind, and in its range.
    #[getter]
    fn is_on_scale(&self) -> bool {
        self.smoothed.is_on_scale()
    }

    /// The result's units where the input's are 1, such as `m-1`. A slope's are `degree`, whatever the input's.
    #[getter]
    fn units(&self) -> Option<String> {
        self.smoothed.units(Some("1"))
    }

    /// The rows and the columns of the blocks that have a cell each; `None` where there are none.
    #[getter]
    fn block_sides(&self) -> Option<[usize; 2]> {
        self.smoothed.blocks.map(|Axes { x, y }| [y, x])
    }

    /// Whether the last column is the first meridian again, and lies in no block.
    #[getter]
    fn drops_last_column(&self) -> bool {
        self.resolution.skips_last_column && !self.resolution.repeats_first_column()
    }

    /// Smooths `values`, or else `out` itself, into `out`. Returns the notices.
    fn apply(&self, py: Python<'_>, values: Option<Input>, mut out: Output, part: Part) -> PyResult<Vec<String>> {
        let (job, shape) = self.job_for(&part.lengths, &part.first).map_err(exception)?;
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
        let resolution = &self.resolution;
        let mut source = Array::new(shape, values.cells()?, resolution.skips_last_column);
        let mut array = Array::new(resolution.shape_of_result(shape), out.cells()?, resolution.repeats_first_column());
        (source.screen, source.interleaved, array.interleaved) = (self.screen, part.interleaved, part.interleaved);
        source.unmasked = part.unmasked.as_ref().map(Input::cells).transpose()?;
        if let Some((weights, numbers)) = &part.weights {
            let numbers = numbers.clone();
            source.weights = Some(weights_of(weights.as_slice()?.into(), shape, move |slice| numbers[slice]));
        }
        let cells = source.cells;
        let (input, mut notices) = match job.beyond.blocks {
            Some(_) => run(&mut source, &mut array)?,
            None => run(&mut source, &mut ResultOf { input: cells, array })?,
        };
        notices.extend(source.notices(spell));
        if input.magnitude() < f32::MIN_POSITIVE && arrays::has_digits_below_f32(cells) {
            notices.push(
                "all the values are too small for float32, in which the kernels compute; scale them first".into(),
            );
        }
        Ok(notices)
    }
}

impl Smoothing {
    fn resolve(call: &Call) -> Result<Self> {
        let (request, labels) = (call.request()?, call.labels()?);
        let (domain, screen, sky) = call.describe(labels.as_ref())?;
        let mut resolution = resolve(&request, &domain)?;
        if let Some(derivatives) = &call.derivatives {
            resolution.job.settings.program = derivatives.program(&domain)?;
        }
        let smoothed = Smoothed::of(&resolution.job, &domain);
        let changes = |(labels, field): &(Labels, &str)| {
            labels.changes(field, &smoothed, &Vec::from_iter(call.uncertainties.iter().map(String::as_str)))
        };
        let texts = labels.iter().flat_map(changes).map(|(name, text)| (name, text.map(Attribute::Text)));
        let cards = sky.iter().flat_map(|sky| sky.changes(&smoothed, &resolution.beams));
        Ok(Self {
            changes: texts.chain(cards).map(|(name, value)| (name, value.map(NewValue::from))).collect(),
            halos: halos::of(&resolution, &domain, call.joined_axis()),
            lengths: domain.dimensions.iter().map(|dimension| dimension.len).collect(),
            is_weighted: domain.is_weighted,
            screen,
            smoothed,
            resolution,
        })
    }

    /// For a part with these `lengths`, which starts at `first`; and the shape of its slices.
    pub(super) fn job_for(&self, lengths: &[usize], first: &[isize]) -> Result<(Job, Shape)> {
        let (leading, &[rows, cols]) = lengths.split_last_chunk().expect("a call has two axes at least");
        let shape = Shape::checked(rows as u64, cols as u64)?;
        if lengths == self.lengths {
            return Ok((self.resolution.job.clone(), shape));
        }
        let start = |axis: usize| (axis + first.len()).checked_sub(lengths.len()).map_or(0, |axis| first[axis]);
        let stored = |axis: usize| start(axis)..start(axis) + lengths[axis] as isize;
        let (y, mut x) = (stored(leading.len()), stored(leading.len() + 1));
        x.end -= isize::from(self.resolution.skips_last_column);
        let job = self.resolution.job.part(&Axes { x, y }, &Vec::from_iter((0..leading.len()).map(stored)));
        let first_slice =
            (0..leading.len()).fold(0, |outer, axis| outer * self.lengths[axis] + start(axis).max(0) as usize);
        Ok((Job { first_slice, ..job }, shape))
    }
}
