//! Parity: comparing a device's result with the reference, whole or in windows.

use anyhow::Result;

use super::{padded::Padded, reference};
use crate::engine::{
    field::{Field, Shape, Summary, Window},
    operator::{self, Axes, Operator, Stencil, leap::UNCUT_TOLERANCE},
};

/// Weights that one thread of the reference applies in about a second.
const TAPS_PER_SECOND: f64 = 2.5e9;

/// What a comparison holds, in fields of `f32`: up to five of `f64`, the input, the result and the errors.
const FIELDS_HELD: u64 = 13;

/// Errors and tolerances are relative to max|f| of the input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// Infinite where a cell is missing on one side only.
    pub max_error: f64,
    pub tolerance: f64,
    pub row: usize,
    pub col: usize,
    /// The share of the field's cells that were compared.
    pub coverage: f64,
    /// Whether a leap left the Gaussian's tails uncut, for which the default tolerance allows.
    pub uncut: bool,
}

impl Verdict {
    pub fn passed(&self) -> bool {
        self.max_error <= self.tolerance
    }

    /// The verdict on two parts of a field together.
    pub fn merge(self, other: Self) -> Self {
        let worst = if other.max_error > self.max_error { other } else { self };
        Self { coverage: (self.coverage + other.coverage).min(1.0), ..worst }
    }
}

/// What a result is held to.
#[derive(Clone, Debug)]
pub struct Check {
    pub operator: Operator,
    pub shape: Shape,
    pub iterations: u64,
    /// Whether the input has missing cells.
    pub masked: bool,
    /// max|f| of the input.
    pub magnitude: f32,
    /// As the user gave it.
    pub tolerance: Option<f64>,
    pub uncut: bool,
}

impl Check {
    /// For `iterations` on a field with the statistics `input`, at the default tolerance.
    pub fn new(operator: &Operator, shape: Shape, iterations: u64, input: &Summary) -> Self {
        let (masked, magnitude) = (input.missing > 0, input.magnitude());
        Self { operator: operator.clone(), shape, iterations, masked, magnitude, tolerance: None, uncut: false }
    }

    /// What to compare so that the reference takes roughly `seconds`: the whole field if that
    /// is enough, else as many of [`sample_windows`] as fit, and at least one.
    pub fn windows(&self, seams: &[usize], seconds: f64) -> Vec<Window> {
        let whole = self.shape.whole();
        let fits = self.shape.bytes() * FIELDS_HELD <= crate::engine::limits::available_memory();
        if fits && self.seconds_for(whole) <= seconds {
            return vec![whole];
        }
        let windows = self.affordable(sample_windows(self.shape, seams), seconds);
        let total: f64 = windows.iter().map(|&window| self.seconds_for(window)).sum();
        if fits && total >= self.seconds_for(whole) { vec![whole] } else { windows }
    }

    /// Strips of rows that cover the field, if they can be compared in `seconds` and `memory` bytes.
    pub fn strips(&self, seconds: f64, memory: u64) -> Option<Vec<Window>> {
        let Shape { rows, cols } = self.shape;
        let held = (memory / (FIELDS_HELD * Shape::new(1, cols).bytes())) as usize;
        let each =
            held.checked_sub(2 * self.operator.reach(self.iterations, self.masked).y).filter(|&each| each > 0)?;
        let strips: Vec<_> =
            (0..rows).step_by(each).map(|top| Window::new(top..rows.min(top + each), 0..cols)).collect();
        (strips.iter().map(|&strip| self.seconds_for(strip)).sum::<f64>() <= seconds).then_some(strips)
    }

    /// The first of `windows` that the reference gets through in `seconds`, and at least one.
    pub fn affordable(&self, mut windows: Vec<Window>, seconds: f64) -> Vec<Window> {
        let mut spent = 0.0;
        windows.retain(|&window| {
            let first = spent == 0.0;
            spent += self.seconds_for(window);
            first || spent <= seconds
        });
        windows
    }

    /// The input that decides `window`, from a function that reads any part of the input.
    pub fn gather(&self, window: Window, read: impl FnMut(Window) -> Result<Field>) -> Result<Field> {
        self.padded(window).gather(read)
    }

    /// Compares `result`, the cells of `window`, given what [`gather`](Self::gather) returned.
    /// Also returns each cell's error, with its sign and in the field's units.
    pub fn compare(&self, window: Window, input: &Field, result: &Field) -> (Verdict, Field) {
        let core = self.padded(window).core();
        let expected = match &self.operator.stencil {
            Stencil::Gaussian(taps) if self.composes() => reference::compose(
                input,
                taps.as_ref().map(|taps| taps.half()),
                self.operator.boundary,
                self.iterations,
            ),
            _ => reference::iterate(input, &self.operator, self.iterations),
        };
        let allowance = if self.uncut { UNCUT_TOLERANCE } else { 0.0 };
        let mut verdict = Verdict {
            max_error: 0.0,
            tolerance: self.tolerance.unwrap_or(operator::default_tolerance(self.iterations) + allowance),
            row: window.row,
            col: window.col,
            coverage: window.shape().cells() as f64 / self.shape.cells() as f64,
            uncut: self.uncut,
        };
        let unit = if self.magnitude > 0.0 { f64::from(self.magnitude) } else { 1.0 };
        let errors = Field::from_fn(window.shape(), |row, col| {
            let wanted = expected[(core.row + row) * input.shape().cols + core.col + col];
            let found = f64::from(result.get(row, col));
            let error = if wanted.is_nan() == found.is_nan() { (found - wanted).abs() / unit } else { f64::INFINITY };
            if error > verdict.max_error {
                verdict = Verdict { max_error: error, row: window.row + row, col: window.col + col, ..verdict };
            }
            (found - wanted) as f32
        });
        (verdict, errors)
    }

    /// The verdict on `windows`, from functions that read the input and the result.
    pub fn run(
        &self,
        windows: &[Window],
        mut input: impl FnMut(Window) -> Result<Field>,
        mut result: impl FnMut(Window) -> Result<Field>,
    ) -> Result<Verdict> {
        let mut verdicts = Vec::new();
        for &window in windows {
            verdicts.push(self.compare(window, &self.gather(window, &mut input)?, &result(window)?).0);
        }
        Ok(verdicts.into_iter().reduce(Verdict::merge).expect("there is at least one window"))
    }

    fn padded(&self, window: Window) -> Padded {
        Padded::new(window, self.operator.reach(self.iterations, self.masked), self.shape, self.operator.boundary)
    }

    /// Whether the run is long and linear, so that the reference need not step.
    fn composes(&self) -> bool {
        let gaussian = matches!(self.operator.stencil, Stencil::Gaussian(_));
        gaussian
            && !self.masked
            && self.iterations > 2000
            && self.operator.boundary.all(|boundary| boundary.is_periodic())
    }

    fn seconds_for(&self, window: Window) -> f64 {
        let taps = if self.composes() {
            let reach = self.operator.reach(self.iterations, false).zip(Axes::from(self.shape));
            let radius = reach.map(|(reach, len)| (2 * reach).min(len));
            (2 * (radius.x + radius.y + 1)) as f64
        } else {
            let passes = if self.masked { 2.0 } else { 1.0 };
            self.iterations as f64 * (self.operator.flops_per_cell() + 4.0) * passes
        };
        let threads = (rayon::current_num_threads() as f64).powf(0.7);
        (self.padded(window).shape().cells() as f64 * taps / TAPS_PER_SECOND / threads).max(1e-6)
    }
}

/// Windows on the corners, the `seams` between bands of rows, the edges and the interior, the most
/// telling first. None overlaps another.
pub fn sample_windows(shape: Shape, seams: &[usize]) -> Vec<Window> {
    const SIDE: usize = 128;
    let around = |(row, col): (usize, usize)| {
        let range = |centre: usize, len: usize| {
            let start = centre.saturating_sub(SIDE / 2).min(len.saturating_sub(SIDE));
            start..len.min(start + SIDE)
        };
        Window::new(range(row, shape.rows), range(col, shape.cols))
    };
    let Shape { rows, cols } = shape;
    let mut centres = vec![(0, 0), (rows / 2, cols / 2), (rows, cols)];
    let seams = seams.iter().step_by(seams.len().div_ceil(32).max(1));
    centres.extend(seams.clone().map(|&seam| (seam, cols / 2)));
    centres.extend([(0, cols), (rows, 0), (0, cols / 2), (rows / 2, 0), (rows, cols / 2), (rows / 2, cols)]);
    centres.extend(seams.zip([0, cols].into_iter().cycle()).map(|(&seam, col)| (seam, col)));
    centres.extend([
        (rows / 4, cols / 3),
        (rows / 3, 3 * cols / 4),
        (3 * rows / 4, 2 * cols / 3),
        (2 * rows / 3, cols / 4),
    ]);
    let mut windows: Vec<Window> = Vec::new();
    for window in centres.into_iter().map(around) {
        if windows.iter().all(|other| !other.overlaps(window)) {
            windows.push(window);
        }
    }
    windows
}
