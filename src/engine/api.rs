//! The library's public face.

use std::fmt;

use anyhow::ensure;

use crate::engine::{
    Settings, Strategy,
    device::DeviceChoice,
    field::{Field, Shape},
    job::{Job, Runner},
    limits::MAX_ITERATIONS,
    operator::{Axes, Boundary, Missing, Recipe},
};

/// How to smooth. The default is one iteration of the 5×5 stencil exp(−(i² + j²)), with
/// reflecting edges, on the device that will finish first.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    recipe: Recipe,
    iterations: u64,
    device: DeviceChoice,
}

impl Default for Options {
    fn default() -> Self {
        Self { recipe: Recipe::standard(Boundary::Reflect), iterations: 1, device: DeviceChoice::Auto }
    }
}

impl Options {
    /// How many times the filter is applied.
    pub fn iterations(self, iterations: u64) -> Self {
        Self { iterations, ..self }
    }

    /// The width of one iteration in cells, along a row and across rows. 0 leaves an axis alone.
    pub fn sigma(mut self, x: f64, y: f64) -> Self {
        self.recipe.sigma = Axes { x: Some(x), y: Some(y) };
        self
    }

    /// Where the Gaussian is cut off, in cells. The default is 4σ; from σ = 4 on, that default
    /// also allows the tails to be left uncut, which moves the result by up to 3e-4 of its range.
    pub fn radius(mut self, x: usize, y: usize) -> Self {
        self.recipe.radius = Axes { x: Some(x), y: Some(y) };
        self
    }

    /// What lies beyond the ends of a row, and beyond the first and the last row.
    pub fn boundary(mut self, x: Boundary, y: Boundary) -> Self {
        self.recipe.boundary = Axes { x, y };
        self
    }

    /// How cells that are NaN or infinite take part.
    pub fn missing(mut self, rule: Missing) -> Self {
        self.recipe.missing = rule;
        self
    }

    /// Where to compute.
    pub fn device(self, device: DeviceChoice) -> Self {
        Self { device, ..self }
    }
}

/// Why a field could not be smoothed. It displays as one line that names the cause.
#[derive(Debug)]
pub struct Error(anyhow::Error);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for Error {}

/// Smooths a field stored row by row, `cols` cells to a row. Missing cells come back as NaN.
///
/// ```
/// use smooth_tui::{Boundary, Options, smooth};
///
/// let mut impulse = vec![0.0; 15 * 15];
/// impulse[7 * 15 + 7] = 1.0;
/// let options = Options::default().sigma(1.5, 1.5).boundary(Boundary::Wrap, Boundary::Wrap);
/// let blurred = smooth(&impulse, 15, &options)?;
///
/// // The peak of a Gaussian is 1 / 2πσ².
/// assert!((blurred[7 * 15 + 7] - 1.0 / (std::f32::consts::TAU * 1.5 * 1.5)).abs() < 1e-5);
/// # Ok::<(), smooth_tui::Error>(())
/// ```
///
/// # Errors
///
/// If `values` is not a whole number of rows, an option is out of range, memory is short, or a
/// device that was asked for is absent or fails.
pub fn smooth(values: &[f32], cols: usize, options: &Options) -> Result<Vec<f32>, Error> {
    try_smooth(values, cols, options).map_err(Error)
}

fn try_smooth(values: &[f32], cols: usize, options: &Options) -> anyhow::Result<Vec<f32>> {
    ensure!(
        cols > 0 && values.len().is_multiple_of(cols),
        "{} values are no whole number of rows of {cols}",
        values.len()
    );
    ensure!(options.iterations <= MAX_ITERATIONS, "there may be {MAX_ITERATIONS} iterations at most");
    let shape = Shape::checked((values.len() / cols) as u64, cols as u64)?;
    let settings = Settings::new(options.recipe.operator()?, Strategy::Auto);
    let mut runner =
        Runner::new(Job { settings, device: options.device.clone(), iterations: options.iterations, until: None }, 1);
    runner.prepare(shape);
    let mut field = Field::zeros(shape)?;
    for (cell, &value) in field.values_mut().iter_mut().zip(values) {
        *cell = if value.is_finite() { value } else { f32::NAN };
    }
    Ok(runner.smooth(field, false, &|_| ())?.result.into_values())
}
