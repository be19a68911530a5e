//! The library's public face.

use std::{
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{
    Engine, Error, Job, Settings, Strategy,
    device::DeviceChoice,
    domain::{Coordinates, Width},
    error::require,
    field::{Axes, Shape, allocate},
    limits::MAX_ITERATIONS,
    op::{Boundary, Lead, Missing, Operator, Recipe, StencilKind, Volume},
    run::Observer,
    stream::Cells,
    team::Alone,
};

/// How to smooth. The default is one iteration of the 5×5 stencil exp(−(i² + j²)), with
/// reflecting edges, on the device that will finish first.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    recipe: Recipe,
    /// The length, σ and boundary of each leading dimension, outermost first.
    leading: Vec<(usize, f64, Boundary)>,
    sigma: Axes<Option<Width>>,
    boundary: Option<Axes<Boundary>>,
    coordinates: Option<Coordinates>,
    iterations: u64,
    device: DeviceChoice,
    cancel: Cancel,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            recipe: Recipe::standard(Boundary::Reflect),
            leading: Vec::new(),
            sigma: Axes::default(),
            boundary: None,
            coordinates: None,
            iterations: 1,
            device: DeviceChoice::Auto,
            cancel: Cancel::default(),
        }
    }
}

impl Options {
    /// How many times the filter is applied.
    pub fn iterations(self, iterations: u64) -> Self {
        Self { iterations, ..self }
    }

    /// The width of one iteration in cells, along a row and across rows. 0 leaves an axis alone.
    pub fn sigma(mut self, x: f64, y: f64) -> Self {
        self.sigma = Axes { x, y }.map(|cells| Some(Width::of_cells(cells)));
        self
    }

    /// The width of one iteration as a length on the ground, along a row and across rows, on cells that
    /// lie at these `coordinates`. On a globe it is a great-circle distance, and cells count by their areas.
    /// A grid that closes in longitude then wraps, unless [`boundary`](Self::boundary) says otherwise.
    pub fn sigma_in_metres(mut self, x: f64, y: f64, coordinates: &Coordinates) -> Self {
        self.sigma = Axes { x, y }.map(|metres| Some(Width::of_metres(metres)));
        Self { coordinates: Some(coordinates.clone()), ..self }
    }

    /// What one iteration does. The default is a Gaussian.
    pub fn stencil(mut self, stencil: StencilKind) -> Self {
        self.recipe.stencil = stencil;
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
        self.boundary = Some(Axes { x, y });
        self
    }

    /// Says that the values are a stack of `len` slices, and smooths from one to the next with this
    /// `sigma`, which may be 0. For several leading dimensions call it for each, the outermost first.
    pub fn leading_dimension(mut self, len: usize, sigma: f64, boundary: Boundary) -> Self {
        self.leading.push((len, sigma, boundary));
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

    /// Lets `cancel` stop the work, from any thread.
    pub fn cancel_with(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// For slices of `shape`.
    fn operator(&self, shape: Shape) -> Result<Operator, Error> {
        for Width { value, .. } in [self.sigma.x, self.sigma.y].into_iter().flatten() {
            require!(value.is_finite() && value >= 0.0, "sigma must be 0 or more, not {value}");
        }
        let geo = self.coordinates.as_ref().map(|coordinates| coordinates.of_field(shape)).transpose()?;
        let (recipe, _) = self.recipe.clone().with_sigma(self.sigma, &geo.unwrap_or_default())?;
        let boundary = self.boundary.unwrap_or_else(|| recipe.default_boundary(Boundary::Reflect));
        let lead = |&(len, sigma, boundary)| Lead::new("", len, sigma, None, boundary);
        let volume = Volume::new(shape.rows, self.leading.iter().map(lead).collect::<Result<_, Error>>()?);
        Recipe { boundary, volume, ..recipe }.operator()
    }
}

/// A switch that stops every smoothing whose [`Options`] hold it. Its clones are the same switch.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Ends those calls with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) after the batch
    /// of iterations in hand, and later ones at once.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Observer for Cancel {
    fn progress(&self, _slice: usize, _iterations: f64) -> ControlFlow<()> {
        if self.0.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// Smooths one field after another. It opens a GPU when a call first needs one, and keeps it, with
/// its compiled kernels and its working memory, until it is dropped.
///
/// ```
/// use smooth_tui::{Options, Smoother};
///
/// let mut smoother = Smoother::new();
/// let options = Options::default().sigma(2.0, 2.0);
/// let mut result = vec![0.0; 40 * 30];
/// for level in [280.0, 290.0] {
///     smoother.smooth_into(&vec![level; 40 * 30], 40, &options, &mut result)?;
///     assert!(result.iter().all(|cell| (cell - level).abs() < 1e-3));
/// }
/// # Ok::<(), smooth_tui::Error>(())
/// ```
#[derive(Default)]
pub struct Smoother {
    engine: Engine,
}

impl std::fmt::Debug for Smoother {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Smoother").finish_non_exhaustive()
    }
}

impl Smoother {
    /// A smoother with no device open yet.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`smooth`], into `result`.
    ///
    /// # Errors
    ///
    /// As [`smooth`], or if `result` is not as long as `values`. After an error, `result` may hold
    /// some finished rows, and the smoother can be used again.
    pub fn smooth_into(
        &mut self,
        values: &[f32],
        cols: usize,
        options: &Options,
        result: &mut [f32],
    ) -> Result<(), Error> {
        let Shape { rows, cols } = shape_of(values, cols)?;
        let slices = options.leading.iter().fold(1, |slices: usize, &(len, ..)| slices.saturating_mul(len));
        require!(rows.is_multiple_of(slices), "{rows} rows are no whole number of rows for each of {slices} slices");
        let shape = Shape::new(rows / slices, cols);
        require!(result.len() == values.len(), "there is room for {} results of {}", result.len(), values.len());
        require!(options.iterations <= MAX_ITERATIONS, "there may be {MAX_ITERATIONS} iterations at most");
        let settings = Settings::new(options.operator(shape)?, Strategy::Auto);
        let job = Job::new(settings, options.device.clone(), options.iterations);
        let mut source = Cells { shape, values };
        let mut sink = Cells { shape, values: result };
        self.engine.run(&job, &mut source, &mut sink, &options.cancel, &Alone).map(drop)
    }
}

fn shape_of(values: &[f32], cols: usize) -> Result<Shape, Error> {
    let count = values.len();
    require!(cols > 0 && count.is_multiple_of(cols), "{count} values are no whole number of rows of {cols}");
    Shape::checked((count / cols) as u64, cols as u64)
}

/// Smooths a field stored row by row, `cols` cells to a row. Missing cells come back as NaN.
///
/// Each call opens its device anew. For more than one, keep a [`Smoother`].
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
/// device that was asked for is absent or fails. [`Error::kind`] says which.
pub fn smooth(values: &[f32], cols: usize, options: &Options) -> Result<Vec<f32>, Error> {
    let mut result = allocate(shape_of(values, cols)?, |cells| bytemuck::allocation::try_zeroed_vec(cells).ok())?;
    Smoother::new().smooth_into(values, cols, options, &mut result)?;
    Ok(result)
}
