//! The check: comparing a device's result with the reference, whole or in windows.

mod surroundings;
mod tolerance;
pub mod windows;

use self::surroundings::Surroundings;
use super::{Field, FieldTraits, Program, Result, Shape, Summary, Window};

/// A window is halved only if that cuts the time to this share. Otherwise the time goes on its halo.
const WORTH_HALVING: f64 = 0.6;
/// For each cell, a comparison holds up to five `f64`, and the input, the result and the error.
const BYTES_PER_CELL: u64 = 5 * 8 + 3 * 4;

/// The worst cell of those that were compared.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Difference {
    /// In the field's units; infinite where a cell is missing on one side only.
    pub error: f64,
    pub row: usize,
    pub col: usize,
    /// How many cells were compared.
    pub cells: usize,
}

impl Difference {
    pub fn merge(self, other: Self) -> Self {
        let worst = if other.error > self.error { other } else { self };
        Self { cells: self.cells + other.cells, ..worst }
    }
}

/// The outcome of a check. Errors and tolerances are relative to max|f| of the input, or of a derivative itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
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

    /// Returns the verdict whose error is the larger share of its tolerance.
    pub fn worse(self, other: Self) -> Self {
        let strain = |verdict: &Self| (!verdict.passed(), verdict.max_error / verdict.tolerance.max(f64::MIN_POSITIVE));
        if strain(&other) > strain(&self) { other } else { self }
    }
}

/// What a check may spend on the reference.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub seconds: f64,
    pub bytes: u64,
}

/// Everything that is needed to compare a result with the reference.
#[derive(Clone, Debug)]
pub struct Check {
    pub program: Program,
    pub shape: Shape,
    pub iterations: u64,
    pub input: Summary,
    /// Whether cells may be missing.
    pub masked: bool,
    /// The tolerance that the user gave, if any.
    pub tolerance: Option<f64>,
    pub uncut: bool,
    /// Whether any iteration was made outside a leap.
    pub stepped: bool,
    /// The largest magnitude of the result, which a derivative's errors are relative to.
    pub largest_result: f64,

    /// The input's spread, if the result is delivered without its offset. `input` has the offset in, so its `f32`
    /// extremes may be too coarse to give the spread.
    pub finer_spread: Option<f64>,
}

impl Check {
    /// For `iterations` on a field with the statistics `input`, at the default tolerance.
    pub fn new(program: &Program, shape: Shape, iterations: u64, input: Summary) -> Self {
        let masked = input.missing > 0;
        Self {
            program: program.clone(),
            shape,
            iterations,
            input,
            masked,
            tolerance: None,
            uncut: false,
            stepped: true,
            largest_result: 0.0,

            finer_spread: None,
        }
    }

    /// What to compare of `region`: all of it if the budget allows, else samples, and at least one.
    pub fn windows(&self, region: Window, seams: &[usize], budget: Budget) -> Vec<Window> {
        let mut samples = self.samples(region, seams, budget);
        while samples.len() > 1 && self.seconds_for(&samples) > budget.seconds {
            samples.pop();
        }
        let seconds = budget.seconds.max(self.seconds_for(&samples));
        self.tiles(region, budget.bytes).filter(|tiles| self.seconds_for(tiles) <= seconds).unwrap_or(samples)
    }

    /// See [`windows::samples`]. Where the reference's cost grows with the window, windows shrink to the budget.
    pub fn samples(&self, region: Window, seams: &[usize], budget: Budget) -> Vec<Window> {
        let slice_rows = self.program.slice_shape(self.shape).rows;
        // A window on two slices of a volume would need both of them whole.
        let in_one_slice = |window: Window| {
            let rows = window.row_range();
            Window::new(rows.start.max((rows.end - 1) / slice_rows * slice_rows)..rows.end, window.col_range())
        };
        let mut samples: Vec<Window> = windows::samples(region, seams).into_iter().map(in_one_slice).collect();
        let seconds = budget.seconds / samples.len() as f64;
        for window in &mut samples {
            while window.rows > 1 && self.seconds_for(&[*window]) > seconds {
                let half = windows::halved(*window, region);
                if self.seconds_for(&[half]) > WORTH_HALVING * self.seconds_for(&[*window]) {
                    break;
                }
                *window = half;
            }
        }
        samples
    }

    /// About how long the reference takes on `windows`.
    pub fn seconds_for(&self, windows: &[Window]) -> f64 {
        // The reference is bound by memory, so more threads help less and less.
        let threads = (rayon::current_num_threads() as f64).powf(0.7);
        let seconds = |&window: &Window| {
            let (program, shape, wanted) = self.local(window);
            program.operator.reference_seconds(shape, self.masked, self.iterations, wanted)
        };
        windows.iter().map(seconds).sum::<f64>() / threads
    }

    /// The input that decides `window`, from a function that reads any part of the input.
    pub fn gather(&self, window: Window, read: impl FnMut(Window) -> Result<Field>) -> Result<Field> {
        self.around(window).gather(read)
    }

    /// Compares `result`, the cells of `window`, given what [`gather`](Self::gather) returned.
    /// Also returns each cell's error, with its sign.
    pub fn compare(&self, window: Window, input: &Field, result: &Field) -> (Difference, Field) {
        let (program, shape, local) = self.local(window);
        let expected = program.operator.reference(input.to_f64(), shape, self.iterations, local);
        let mut worst = Difference { error: 0.0, row: window.row, col: window.col, cells: window.shape().cells() };
        let errors = Field::from_fn(window.shape(), |row, col| {
            let wanted = expected[(local.row + row) * shape.cols + local.col + col];
            let found = f64::from(result.get(row, col));
            let error = if wanted.is_nan() == found.is_nan() { (found - wanted).abs() } else { f64::INFINITY };
            if error > worst.error {
                worst = Difference { error, row: window.row + row, col: window.col + col, ..worst };
            }
            (found - wanted) as f32
        });
        (worst, errors)
    }

    /// The worst cell of `windows`, from functions that read the input and the result.
    pub fn compare_windows(
        &self,
        windows: &[Window],
        mut input: impl FnMut(Window) -> Result<Field>,
        mut result: impl FnMut(Window) -> Result<Field>,
    ) -> Result<Difference> {
        let mut worst = Difference::default();
        for &window in windows {
            let (difference, _) = self.compare(window, &self.gather(window, &mut input)?, &result(window)?);
            worst = worst.merge(difference);
        }
        Ok(worst)
    }

    pub fn verdict(&self, worst: Difference) -> Verdict {
        let magnitude = self.input.magnitude();
        let unit = self.program.amplification.map_or(magnitude.into(), |_| self.largest_result);
        let unit = if unit > 0.0 { unit } else { 1.0 };
        // A leap of a full field between periodic boundaries rounds only once, which `least` allows for.
        let rounds_once = !self.stepped && !self.masked && self.program.is_periodic();
        let roundings = if rounds_once { 0 } else { self.iterations };
        // Kernels that see the field's offset round at its full size.
        let spread = if self.program.keeps_offset { self.program.spread(&self.input) } else { magnitude.into() };
        let least = self.program.tolerance[usize::from(self.iterations > 1)];
        let (spread, rounded) = self.finer_spread.map_or((spread, magnitude), |spread| (spread, spread as f32));
        let allowed = match self.program.amplification {
            Some(amplification) => tolerance::of_derivative(self.largest_result, amplification * spread),
            None => tolerance::allowed_error(roundings, self.uncut, least, spread, rounded),
        };
        Verdict {
            max_error: worst.error / unit,
            tolerance: self.tolerance.unwrap_or(allowed / unit),
            row: worst.row,
            col: worst.col,
            coverage: worst.cells as f64 / self.shape.cells() as f64,
            uncut: self.uncut,
        }
    }

    /// Windows that cover `region`, each of which can be compared in `bytes`.
    fn tiles(&self, region: Window, bytes: u64) -> Option<Vec<Window>> {
        let cells = (bytes / BYTES_PER_CELL) as usize;
        if self.around(region).shape().cells() <= cells {
            return Some(vec![region]);
        }
        let reach = self.program.operator.reach(self.iterations, self.traits()).max();
        // Smaller tiles than this would be mostly halo.
        let side = cells.isqrt().checked_sub(2 * reach).filter(|&side| side > reach)?;
        let tiles = windows::tiles(region, Shape::new(side, side));
        tiles.iter().all(|&tile| self.around(tile).shape().cells() <= cells).then_some(tiles)
    }

    /// The program and the shape of the cells that decide `window`, and where it lies among them.
    fn local(&self, window: Window) -> (Program, Shape, Window) {
        let around = self.around(window);
        let corner = around.corner(&self.program, self.shape, window);
        (around.program(&self.program), around.shape(), Window { row: corner.y, col: corner.x, ..window })
    }

    fn around(&self, window: Window) -> Surroundings {
        Surroundings::new(&self.program, self.shape, window, self.iterations, self.traits())
    }

    fn traits(&self) -> FieldTraits {
        FieldTraits { holes: self.masked, faint: false }
    }
}
