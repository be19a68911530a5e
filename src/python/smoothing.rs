//! A smoothing of one array, which can be applied to the whole or to any part with its halo.

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use pyo3::prelude::*;

use super::{
    arrays::{Input, Output},
    engines,
    errors::exception,
    labels::{self, GivenLabel},
};
use crate::{
    engine::{
        Job, Settings, Strategy,
        device::DeviceChoice,
        domain::{Frame, Geo, Width},
        field::{Axes, FieldTraits, Shape, Summary},
        limits::MAX_ITERATIONS,
        op::{Boundary, Lead, Operator, Recipe, Volume},
        text::number,
    },
    format::{Leading, labels::is_usual_marker},
};

/// A lazy array may have holes anywhere.
const UNSEEN: FieldTraits = FieldTraits { holes: true, faint: false };

/// `_plan.Recipe`. Each list has a value for each axis, the map's two last.
#[derive(FromPyObject)]
struct Given {
    names: Vec<String>,
    shape: Vec<usize>,
    sigma: Vec<Option<GivenWidth>>,
    radius: Vec<Option<usize>>,
    boundary: Vec<Option<String>>,
    iterations: u64,
    missing: String,
    stencil: String,
    device: String,
    labels: Option<(Vec<GivenLabel>, String)>,
}

#[derive(FromPyObject)]
enum GivenWidth {
    Cells(f64),
    Text(String),
}

#[pyclass(frozen, module = "smooth_tui._core")]
pub struct Smoothing {
    /// Within a slice.
    operator: Operator,
    leads: Vec<Lead>,
    shape: Shape,
    iterations: u64,
    device: DeviceChoice,
    /// What reading the options assumed.
    #[pyo3(get)]
    notices: Vec<String>,
    /// Whether the last column is the first one again, and is to be left out.
    #[pyo3(get)]
    repeats_a_meridian: bool,
}

#[pymethods]
impl Smoothing {
    #[new]
    fn new(py: Python<'_>, recipe: Given) -> PyResult<Self> {
        engines::detached(py, |_| recipe.smoothing().map_err(exception))
    }

    /// For each axis, the halo that a part needs, and whether that goes round the ends.
    #[getter]
    fn halos(&self) -> Vec<(usize, bool)> {
        let Self { operator, iterations, .. } = self;
        let of_lead = |lead: &Lead| (operator.reach_along(&lead.taps, *iterations, UNSEEN), lead.boundary);
        let mut reach = operator.reach(*iterations, UNSEEN);
        // As in the engine's own bands, a row on a globe or a mesh stays whole.
        if !operator.is_uniform() || self.repeats_a_meridian {
            reach.x = self.shape.cols + 1;
        }
        let Axes { x, y } = reach.zip(operator.boundary);
        self.leads.iter().map(of_lead).chain([y, x]).map(|(halo, edge)| (halo, edge == Boundary::Wrap)).collect()
    }

    /// Smooths `values`, or else `out` itself, into `out`. Returns the notices.
    fn apply(
        &self,
        py: Python<'_>,
        values: Option<Input>,
        mut out: Output,
        first_row: isize,
        first_col: isize,
    ) -> PyResult<Vec<String>> {
        let (job, shape) = self.job(&out.lengths(), Axes { x: first_col, y: first_row }).map_err(exception)?;
        let (mut source, mut sink) = match &values {
            Some(values) => (values.source(shape)?, out.sink(shape)?),
            None => out.in_place(shape, job.settings.operator.slices())?,
        };
        let (input, mut notices) =
            engines::detached(py, |is_forked| engines::run(&job, &mut *source, &mut *sink, is_forked))?;
        notices.extend(undeclared_marker(&input));
        if input.magnitude() < f32::MIN_POSITIVE && values.as_ref().is_some_and(Input::has_digits_below_f32) {
            notices.push(
                "all the values are too small for float32, in which the kernels compute; scale them first".into(),
            );
        }
        Ok(notices)
    }
}

impl Smoothing {
    /// For a part with these `lengths`, whose map starts at `first`; and the shape of its slices.
    fn job(&self, lengths: &[usize], first: Axes<isize>) -> Result<(Job, Shape)> {
        let length = |back: usize| lengths.len().checked_sub(back).map_or(1, |axis| lengths[axis]);
        let shape = Shape::checked(length(2) as u64, length(1) as u64)?;
        let stored = first.zip(Axes::from(shape)).map(|(first, len)| first..first + len as isize);
        let leads = self.leads.iter().zip(lengths).map(|(lead, &len)| Lead { len, ..lead.clone() });
        let operator = self.operator.part(stored).through(Volume::new(shape.rows, leads.collect()))?;
        let job = Job::new(Settings::new(operator, Strategy::Auto), self.device.clone(), self.iterations);
        Ok((job, shape))
    }
}

impl Given {
    fn smoothing(&self) -> Result<Smoothing> {
        ensure!(self.iterations <= MAX_ITERATIONS, "there may be {MAX_ITERATIONS} iterations at most");
        let labels = self.labels.as_ref().map(|(labels, _)| labels::read(labels)).transpose()?;
        let dimension = |(name, &len): (&String, &usize)| match &labels {
            Some(labels) => labels.dimension(name, len),
            None => Leading { name: name.clone(), len, spacing: None, is_uneven: false },
        };
        let dimensions: Vec<Leading> = self.names.iter().zip(&self.shape).map(dimension).collect();
        let tune = |geo: &Geo| self.recipe(geo, of_map(&dimensions));
        let (selection, (recipe, mut notices)) = match labels.as_ref().zip(self.labels.as_ref()) {
            Some((labels, (_, field))) => {
                let (selection, tuned) =
                    labels.select(field)?.tuned(|own| tune(&own.geo()?), |(recipe, _)| recipe.boundary.x)?;
                (Some(selection), tuned)
            }
            None => (None, tune(&Geo::default())?),
        };
        let repeats_a_meridian = selection.as_ref().is_some_and(|own| own.shape() != own.stored_shape());
        let Axes { x: cols, y: rows } = of_map(&self.shape).map(|&len| len);
        let leads = self.leads(&dimensions[..dimensions.len() - 2])?;
        notices.extend(dimensions.iter().zip(&leads).filter_map(|(dimension, lead)| dimension.notice(lead.sigma)));
        let operator = recipe.operator()?;
        operator.clone().through(Volume::new(rows, leads.clone()))?;
        Ok(Smoothing {
            operator,
            leads,
            shape: Shape::new(rows, cols),
            iterations: self.iterations,
            device: self.device.parse()?,
            notices,
            repeats_a_meridian,
        })
    }

    /// Within a slice, with notices.
    fn recipe(&self, geo: &Geo, dimensions: Axes<&Leading>) -> Result<(Recipe, Vec<String>)> {
        let plain = Recipe {
            stencil: named("stencil", &self.stencil)?,
            missing: named("missing", &self.missing)?,
            radius: of_map(&self.radius).map(|&radius| radius),
            ..Recipe::standard(Boundary::Reflect)
        };
        let is_map =
            geo.positions.is_some() || geo.grid.as_ref().is_some_and(|grid| !matches!(grid.frame, Frame::Other(_)));
        let Axes { x, y } = of_map(&self.sigma).zip(dimensions).map(|(width, dimension)| {
            // A series or a section has the units of its own coordinates.
            let is_own = !is_map && (dimension.spacing.is_some() || dimension.is_uneven);
            let convert =
                |width: &GivenWidth| if is_own { width.along(dimension).map(Width::of_cells) } else { width.on_map() };
            width.as_ref().map(convert).transpose()
        });
        let (recipe, mut notices) = plain.with_sigma(Axes { x: x?, y: y? }, geo).context("sigma")?;
        let Axes { x, y } = of_map(&self.boundary).map(boundary);
        let given = Axes { x: x?, y: y? };
        let boundary = given.zip(recipe.default_boundary(Boundary::Reflect)).map(|(own, usual)| own.unwrap_or(usual));
        if geo.is_global() && given.x.is_none() && boundary.x != Boundary::Wrap && recipe.sigma.x != Some(0.0) {
            let name = of_map(&self.names).x;
            notices.push(format!(
                "this grid goes round the globe: boundary={{{name:?}: \"wrap\"}} smooths across its seam"
            ));
        }
        Ok((Recipe { boundary, ..recipe }, notices))
    }

    fn leads(&self, dimensions: &[Leading]) -> Result<Vec<Lead>> {
        let lead = |(axis, dimension): (usize, &Leading)| {
            let sigma = self.sigma[axis].as_ref().map_or(Ok(0.0), |width| width.along(dimension))?;
            let edge = boundary(&self.boundary[axis])?.unwrap_or(Boundary::Reflect);
            Ok(Lead::new(&dimension.name, dimension.len, sigma, self.radius[axis], edge)?)
        };
        dimensions.iter().enumerate().map(lead).collect()
    }
}

impl GivenWidth {
    /// In steps of `dimension`.
    fn along(&self, dimension: &Leading) -> Result<f64> {
        match self {
            Self::Cells(cells) => checked(*cells),
            Self::Text(text) => dimension.slices_in(text).with_context(|| format!("sigma={text:?}")),
        }
    }

    fn on_map(&self) -> Result<Width> {
        match self {
            Self::Cells(cells) => checked(*cells).map(Width::of_cells),
            Self::Text(text) => text.parse().with_context(|| format!("sigma={text:?}")),
        }
    }
}

/// Counts often saturate at 32767 or 65535, so positive markers of that size pass.
fn undeclared_marker(input: &Summary) -> Option<String> {
    let (low, high) = input.range().filter(|(low, high)| low < high)?;
    let marker = [low, high].into_iter().find(|&end| is_usual_marker(end.into()) && !(0.0..1e20).contains(&end))?;
    Some(format!(
        "the data holds {}, which often means missing; it is smoothed like any value unless it is made NaN",
        number(marker.into(), 7)
    ))
}

fn checked(sigma: f64) -> Result<f64> {
    ensure!(sigma.is_finite() && sigma >= 0.0, "sigma must be a finite number, 0 or more, not {sigma}");
    Ok(sigma)
}

fn of_map<T>(values: &[T]) -> Axes<&T> {
    let [y, x] = values.last_chunk().expect("a recipe has two axes at least");
    Axes { x, y }
}

fn boundary(name: &Option<String>) -> Result<Option<Boundary>> {
    name.as_deref().map(|name| named("boundary", name)).transpose()
}

fn named<T: ValueEnum>(option: &str, name: &str) -> Result<T> {
    T::from_str(name, true).map_err(|_| {
        let known = T::value_variants().iter().filter_map(T::to_possible_value);
        let known: Vec<String> = known.map(|value| value.get_name().to_owned()).collect();
        anyhow!("{option} cannot be {name:?}; choose from {}", known.join(", "))
    })
}
