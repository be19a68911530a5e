//! The library's public face.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::array::{Array, weights_of};
use super::cells::Cells;
use super::contain::locked;
use super::device::DeviceChoice;
use super::domain::{Beam, Beams, Coordinates, Dimension, Domain, Geo};
use super::error::require;
use super::field::{Boundary, Shape, allocate};
use super::limits::ensure_memory;
use super::op::{FWHM_PER_SIGMA, Missing};
use super::request::{Given, Product, Request, Resolution, StatedQuantity, StencilKind, Value, VoidLimit, resolve};
use super::run::Observer;
use super::screen::Screen;
use super::team::Alone;
use super::{Engine, Error, Strategy};

/// The options of which one says how wide an iteration is.
const WIDTHS: [&str; 3] = ["sigma", "fwhm", "beam"];

/// How to smooth. The default is one iteration of the 5×5 stencil exp(−(i² + j²)), with
/// reflecting edges, on the device that will finish first.
///
/// Each option means what the command's option of that name does. A value that is out of range is refused by the call.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    /// By name. Those for each dimension have no values for the leading ones yet.
    given: BTreeMap<&'static str, Given>,
    /// The length, σ and boundary of each leading dimension, outermost first.
    leading: Vec<(usize, f64, Boundary)>,
    coordinates: Option<Coordinates>,
    nodata: Option<f32>,
    keeps_markers: bool,
    mask: Option<Arc<[bool]>>,
    weights: Option<Arc<[f32]>>,
    /// With the size of a cell in degrees.
    sky: Option<(Beams, [f64; 2])>,
    cancel: Cancel,
}

impl Options {
    fn with(mut self, name: &'static str, value: impl Value) -> Self {
        self.given.insert(name, value.given());
        self
    }

    fn with_each(mut self, name: &'static str, [x, y]: [String; 2]) -> Self {
        self.given.insert(name, Given::Each(vec![("x".into(), x), ("y".into(), y)]));
        self
    }

    /// In place of any earlier width.
    fn with_width(mut self, name: &'static str, widths: [f64; 2], unit: &str) -> Self {
        self.given.retain(|given, _| !WIDTHS.contains(given));
        self.with_each(name, widths.map(|width| format!("{width}{unit}")))
    }

    /// How many times the filter is applied. With [`until`](Self::until), the most.
    pub fn iterations(self, iterations: u64) -> Self {
        self.with("iterations", iterations)
    }

    /// Stops at the first iteration that changes no cell by `change`. A notice says if none does.
    pub fn until(self, change: f64) -> Self {
        self.with("until", change)
    }

    /// The width of one iteration in cells, along a row and across rows. 0 leaves an axis alone.
    pub fn sigma(self, x: f64, y: f64) -> Self {
        self.with_width("sigma", [x, y], "")
    }

    /// The same as a full width at half maximum, which is 2.355 σ.
    pub fn fwhm(self, x: f64, y: f64) -> Self {
        self.with_width("fwhm", [x, y], "")
    }

    /// The width of one iteration as a length on the ground, along a row and across rows, on cells that
    /// lie at these `coordinates`. On a globe it is a great-circle distance, and cells count by their areas.
    /// A grid that closes in longitude then wraps, unless [`boundary`](Self::boundary) says otherwise.
    pub fn sigma_in_metres(self, x: f64, y: f64, coordinates: &Coordinates) -> Self {
        Self { coordinates: Some(coordinates.clone()), ..self.with_width("sigma", [x, y], "m") }
    }

    /// What one iteration does. The default is a Gaussian.
    pub fn stencil(self, stencil: StencilKind) -> Self {
        self.with("stencil", stencil)
    }

    /// Keeps steps higher than `height`, in the field's units: a bilateral filter.
    pub fn preserve(self, height: f64) -> Self {
        self.with("preserve", height)
    }

    /// Where the Gaussian is cut off, in cells. The default is 4σ; from σ = 4 on, that default
    /// also allows the tails to be left uncut, which moves the result by up to 3e-4 of its range.
    pub fn radius(self, x: usize, y: usize) -> Self {
        self.with_each("radius", [x, y].map(|cells| cells.to_string()))
    }

    /// What lies beyond the ends of a row, and beyond the first and the last row.
    pub fn boundary(self, x: Boundary, y: Boundary) -> Self {
        self.with_each("boundary", [x, y].map(|boundary| boundary.name().into()))
    }

    /// Says that the values are a stack of `len` slices, and smooths from one to the next with this
    /// `sigma`, which may be 0. For several leading dimensions call it for each, the outermost first.
    pub fn leading_dimension(mut self, len: usize, sigma: f64, boundary: Boundary) -> Self {
        self.leading.push((len, sigma, boundary));
        self
    }

    /// How cells that are NaN or infinite take part.
    pub fn missing(self, rule: Missing) -> Self {
        self.with("missing", rule)
    }

    /// One more value that means missing.
    pub fn nodata(self, value: f32) -> Self {
        Self { nodata: Some(value), ..self }
    }

    /// Reads every finite value as data, as the command's `--nodata none` does. By default a usual marker, such as
    /// −9999, is missing where it lies far from all the other values.
    pub fn keep_markers(self) -> Self {
        Self { keeps_markers: true, ..self }
    }

    /// What the values are. The default is plain numbers.
    pub fn quantity(self, quantity: StatedQuantity) -> Self {
        self.with("quantity", quantity)
    }

    /// Cells are missing where `is_valid` is false. It has a value for each cell of one slice, or of them all.
    pub fn mask(self, is_valid: &[bool]) -> Self {
        Self { mask: Some(is_valid.into()), ..self }
    }

    /// Makes each iteration G(w·f) ÷ G(w). There is a weight for each cell of one slice, or of them all.
    pub fn weights(self, weights: &[f32]) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// First fills each void of at most so many `cells` with the solution of Δf = 0. `u64::MAX` fills them all.
    pub fn inpaint(self, cells: u64) -> Self {
        self.with("inpaint", VoidLimit(cells))
    }

    /// Takes the input, smoothed once with this σ in cells, from the result.
    pub fn background(self, x: f64, y: f64) -> Self {
        self.with_each("background", [x, y].map(|cells| cells.to_string()))
    }

    /// The same with σ as a length, on cells that have [`coordinates`](Self::coordinates).
    pub fn background_in_metres(self, x: f64, y: f64) -> Self {
        self.with_each("background", [x, y].map(|metres| format!("{metres}m")))
    }

    /// Says where the cells lie. A gradient is then per metre, and blocks and voids go by the cells' true sizes.
    pub fn coordinates(self, coordinates: &Coordinates) -> Self {
        Self { coordinates: Some(coordinates.clone()), ..self }
    }

    /// Gives the means of blocks of so many columns and rows. A last, partial block counts.
    pub fn coarsen(self, x: usize, y: usize) -> Self {
        self.with_each("coarsen", [x, y].map(|cells| cells.to_string()))
    }

    /// Says that the values are a sky with these `beams`: one for all slices, or one for each. A column lies
    /// `degrees[0]` east of the one before, and a row `degrees[1]` north. Values that are `per_beam` are rescaled.
    pub fn sky(self, beams: &[Beam], degrees: [f64; 2], per_beam: bool) -> Self {
        let each = beams.iter().map(|beam| Beam::new(beam.major, beam.minor, beam.angle)).collect();
        Self { sky: Some((Beams { each, is_per_beam: per_beam }, degrees)), ..self }
    }

    /// In place of a width, brings each slice of a [`sky`](Self::sky) to this beam. See [`Beam::common`].
    pub fn beam(mut self, Beam { major, minor, angle }: Beam) -> Self {
        self.given.retain(|given, _| !WIDTHS.contains(given));
        self.given.insert("beam", Given::Text(format!("{major}deg,{minor}deg,{angle}deg")));
        self
    }

    /// What is given. The default is the smoothed field.
    pub fn result(self, result: Product) -> Self {
        self.with("result", result)
    }

    /// How iterations are computed. The default is the fastest.
    pub fn strategy(self, strategy: Strategy) -> Self {
        self.with("strategy", strategy)
    }

    /// Where to compute.
    pub fn device(self, device: DeviceChoice) -> Self {
        self.with("device", device)
    }

    /// Lets `cancel` stop the work, from any thread.
    pub fn cancel_with(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// For `values` that have `cols` cells to a row: the shape of a slice, and what is to be done.
    fn resolve(&self, values: &[f32], cols: usize) -> Result<(Shape, Resolution), Error> {
        let Shape { rows, cols } = shape_of(values, cols)?;
        let slices = self.leading.iter().fold(1, |slices: usize, &(len, ..)| slices.saturating_mul(len));
        require!(rows.is_multiple_of(slices), "{rows} rows are no whole number of rows for each of {slices} slices");
        let shape = Shape::new(rows / slices, cols);
        let (request, mut domain) = self.request_and_domain(shape)?;
        if let Some(weights) = &self.weights {
            let (count, cells) = (weights.len(), shape.cells());
            require!(
                [cells, values.len()].contains(&count),
                "there are {count} weights, and a slice has {cells} cells"
            );
            domain.is_weighted = true;
        }
        if let Some((beams, degrees)) = &self.sky {
            require!(
                [1, slices].contains(&beams.each.len()),
                "there are {} beams for {slices} slices",
                beams.each.len()
            );
            (domain.beams, domain.geo) = (beams.clone(), Geo::of_sky(shape, *degrees)?);
        }
        Ok((shape, resolve(&request, &domain)?))
    }

    /// For slices of `shape`.
    fn request_and_domain(&self, shape: Shape) -> Result<(Request, Domain), Error> {
        let geo = self.coordinates.as_ref().map(|coordinates| coordinates.of_field(shape)).transpose()?;
        let (mut given, mut dimensions) = (self.given.clone(), Vec::new());
        let (width, per_sigma) = if given.contains_key("fwhm") { ("fwhm", FWHM_PER_SIGMA) } else { ("sigma", 1.0) };
        for (axis, &(len, sigma, boundary)) in self.leading.iter().enumerate() {
            let name = format!("axis{axis}");
            if sigma != 0.0 {
                let default_map = Given::Each(["x", "y"].map(|axis| (axis.into(), "default".into())).into());
                let values = [
                    (width, default_map, (sigma * per_sigma).to_string()),
                    ("boundary", Given::Each(Vec::new()), boundary.name().into()),
                ];
                for (option, unset, value) in values {
                    if let Given::Each(each) = given.entry(option).or_insert(unset) {
                        each.push((name.clone(), value));
                    }
                }
            }
            dimensions.push(Dimension::new(name, len));
        }
        dimensions.extend(Domain::of_shape(shape).dimensions);
        let request = Request::of_keywords(given.iter().map(|(&name, given)| (name, given)))?;
        Ok((request, Domain::new(dimensions, geo.unwrap_or_default())))
    }

    /// `values` with NaN where `mask` or `nodata` says that they are missing.
    fn with_missing_cells<'a>(
        &self,
        values: &'a [f32],
        slice: Shape,
        mask: Option<&[bool]>,
    ) -> Result<Cow<'a, [f32]>, Error> {
        if mask.is_none() && self.nodata.is_none_or(|nodata| !values.contains(&nodata)) {
            return Ok(Cow::Borrowed(values));
        }
        let fits = mask.is_none_or(|mask| [slice.cells(), values.len()].contains(&mask.len()));
        let mask = mask.unwrap_or(&[true]);
        require!(fits, "the mask has {} cells, and a slice has {}", mask.len(), slice.cells());
        ensure_memory(size_of_val(values) as u64, "a copy with the missing cells marked")?;
        let cell =
            |(&value, &is_valid): (&f32, &bool)| if is_valid && Some(value) != self.nodata { value } else { f32::NAN };
        Ok(values.iter().zip(mask.iter().cycle()).map(cell).collect())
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

/// The caller of one smoothing.
struct Caller<'a> {
    cancel: &'a Cancel,
    notices: Mutex<&'a mut Vec<String>>,
}

impl Observer for Caller<'_> {
    fn progress(&self, _slice: usize, _iterations: f64) -> ControlFlow<()> {
        if self.cancel.0.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn notice(&self, text: String) {
        let mut notices = locked(&self.notices);
        if !notices.contains(&text) {
            notices.push(text);
        }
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
    notices: Vec<String>,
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

    /// What the user should know about the last call: what it assumed, or that a GPU was lost and the CPU did the work.
    #[must_use]
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// As [`smooth`], into `result`.
    ///
    /// # Errors
    ///
    /// As [`smooth`], or if `result` has not the length of the result. After an error, `result` may hold
    /// some finished rows, and the smoother can be used again.
    pub fn smooth_into(
        &mut self,
        values: &[f32],
        cols: usize,
        options: &Options,
        result: &mut [f32],
    ) -> Result<(), Error> {
        self.notices.clear();
        let (shape, resolution) = options.resolve(values, cols)?;
        self.run(values, shape, resolution, options, result)
    }

    fn run(
        &mut self,
        values: &[f32],
        shape: Shape,
        resolution: Resolution,
        options: &Options,
        result: &mut [f32],
    ) -> Result<(), Error> {
        let (slices, result_shape) = (values.len() / shape.cells(), resolution.shape_of_result(shape));
        let count = slices * result_shape.cells();
        require!(result.len() == count, "there is room for {} results of {count}", result.len());
        let unmasked = options.with_missing_cells(values, shape, None)?;
        let masked = options.with_missing_cells(&unmasked, shape, options.mask.as_deref())?;
        let mut source = Array::new(shape, Cells::of_f32(&masked), resolution.skips_last_column);
        source.unmasked = Some(Cells::of_f32(&unmasked));
        source.weights = options.weights.clone().map(|weights| {
            let count = weights.len() / shape.cells();
            weights_of(weights, shape, move |slice| slice % count)
        });
        let mut sink = Array::new(result_shape, Cells::of_f32_mut(result), resolution.repeats_first_column());
        source.screen =
            Screen { guesses: !options.keeps_markers, is_declared: options.nodata.is_some(), ..Screen::default() };
        let spell = |value: &str| if value == "none" { "keep_markers()".into() } else { format!("nodata({value})") };
        self.notices = resolution.notices;
        let caller = Caller { cancel: &options.cancel, notices: Mutex::new(&mut self.notices) };
        let report = self.engine.run(&resolution.job, &mut source, &mut sink, &caller, &Alone)?;
        self.notices.extend(report.unreached().into_iter().chain(source.notices(spell)));
        Ok(())
    }
}

fn shape_of(values: &[f32], cols: usize) -> Result<Shape, Error> {
    let count = values.len();
    require!(cols > 0 && count.is_multiple_of(cols), "{count} values are no whole number of rows of {cols}");
    Shape::checked((count / cols) as u64, cols as u64)
}

/// Smooths a field stored row by row, `cols` cells to a row. Missing cells come back as NaN.
///
/// Each call opens its device anew. For more than one, keep a [`Smoother`]. Notices go to standard error; a
/// `Smoother` keeps them for its caller instead.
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
    let (shape, resolution) = options.resolve(values, cols)?;
    let Shape { rows, cols } = resolution.shape_of_result(shape);
    let mut result = allocate(Shape::new(values.len() / shape.cells() * rows, cols), |cells| {
        bytemuck::allocation::try_zeroed_vec(cells).ok()
    })?;
    let mut smoother = Smoother::new();
    smoother.run(values, shape, resolution, options, &mut result)?;
    for notice in smoother.notices() {
        let _ = writeln!(std::io::stderr(), "smooth-tui: {notice}");
    }
    Ok(result)
}
