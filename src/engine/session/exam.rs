//! Examining a user's kernel: single dispatches on noise.
//!
//! A smooth or symmetric field hides faults, and after a few iterations they have spread too far to be told apart.

use super::state::Session;
use crate::engine::{
    Result,
    check::{
        Check, Verdict,
        fault::{Fault, Place},
    },
    custom::UserKernel,
    device::{FieldId, Kernel, Steps, UNWRITTEN},
    field::{Field, Pattern, Shape},
};

/// A race need not go wrong every time.
const RUNS: usize = 3;
/// A long side is examined at this length, plus what it leaves over from a multiple, so that the same tiles fit it.
const SIDE: usize = 1024;
/// Two primes, so that no tile fits it.
const AWKWARD: Shape = Shape::new(131, 211);

#[derive(Clone, Debug)]
pub struct Exam {
    /// Relative to noise between −1 and 1.
    pub verdict: Verdict,
    pub fault: Option<Fault>,
    /// The largest error of each cell, and 1 at most.
    pub errors: Field,
    /// For a kernel that is right at this size: another size at which it is not, and how.
    pub elsewhere: Option<(Shape, String)>,
}

impl Session {
    /// `None` for a built-in strategy. The present stays as it is.
    pub fn examine(&mut self, tolerance: Option<f64>) -> Result<Option<Exam>> {
        let Some(custom) = self.setup.custom.clone() else { return Ok(None) };
        let reach = custom.radius() * custom.kernel.steps as usize;
        let shortened = |len: usize| len.min((4 * reach + 1).next_multiple_of(SIDE) + len % SIDE);
        let shape = Shape::new(shortened(self.shape.rows), shortened(self.shape.cols));
        self.off_the_record(|session| {
            let mut exam = session.examine_at(shape, &custom.kernel, reach, tolerance)?;
            if exam.fault.is_none() && reach < SIDE {
                let awkward = Shape::new(AWKWARD.rows + 2 * reach, AWKWARD.cols + 2 * reach);
                let trouble = match session.examine_at(awkward, &custom.kernel, reach, tolerance) {
                    Ok(other) => other.fault.map(|fault| fault.to_string()),
                    Err(error) if error.complaint().is_some() => Some(error.to_string()),
                    Err(error) => return Err(error),
                };
                exam.elsewhere = trouble.map(|trouble| (awkward, trouble));
            }
            Ok(Some(exam))
        })
    }

    fn examine_at(&mut self, shape: Shape, kernel: &UserKernel, reach: usize, tolerance: Option<f64>) -> Result<Exam> {
        let noise = Pattern::Noise.generate(shape)?;
        // A kernel that asks for the length of a binding must be told the truth.
        let hidden_rows = usize::from(!kernel.source.contains("arrayLength"));
        let stored = Shape::new(shape.rows + hidden_rows, shape.cols);
        let field = self.device.allocate(stored, &self.settings.operator.fitted(stored))?;
        let input = Pattern::Noise.generate(stored)?;
        let results: Result<Vec<Field>> = (0..RUNS).map(|_| self.dispatch_once(field, &input, hidden_rows)).collect();
        let freed = self.device.free(field);
        let results = results?;
        freed?;
        let hidden = &results[0].values()[shape.cells()..];
        let overrun: Vec<usize> = (0..hidden.len()).filter(|&col| hidden[col] != UNWRITTEN).collect();
        let mut results: Vec<Field> = results.iter().map(|result| result.crop(shape.whole())).collect();
        let bits = |field: &Field| bytemuck::cast_slice::<_, u32>(field.values()).to_vec();
        results.dedup_by_key(|result| bits(result));

        let check = Check { shape, iterations: kernel.steps, input: noise.summary(), tolerance, ..self.check() };
        let input = check.gather(shape.whole(), |part| Ok(noise.crop(part)))?;
        let unwritten = results[0].values().iter().filter(|&&value| value == UNWRITTEN).count();
        let (mut verdict, mut errors) = (None, Field::zeros(shape)?);
        for result in &mut results {
            result.values_mut().iter_mut().filter(|value| **value == UNWRITTEN).for_each(|value| *value = f32::NAN);
            let (worst, signed) = check.compare(shape.whole(), &input, result);
            verdict = Some(verdict.map_or(check.verdict(worst), |earlier| check.verdict(worst).worse(earlier)));
            for (largest, error) in errors.values_mut().iter_mut().zip(signed.values()) {
                // `min` makes 1 of a NaN.
                *largest = largest.max(error.abs().min(1.0));
            }
        }
        let mut verdict = verdict.expect("there is a run");
        // This device may have dropped those stores, but WGSL lets them land in any cell.
        if let Some(&col) = overrun.first().filter(|_| verdict.passed()) {
            verdict = Verdict { max_error: f64::INFINITY, row: shape.rows - 1, col, ..verdict };
        }

        let allowed = (verdict.tolerance * f64::from(check.input.magnitude())).min(0.5) as f32;
        let fault = (!verdict.passed()).then(|| {
            let wrong = errors.values().iter().enumerate().filter(|&(_, &error)| error > allowed);
            let wrong: Vec<_> = wrong.map(|(index, _)| (index / shape.cols, index % shape.cols)).collect();
            let differs = |(a, b): (&f32, &f32)| (a - b).abs() > allowed || a.is_nan() != b.is_nan();
            Fault {
                wrong: wrong.len(),
                cells: shape.cells(),
                unwritten,
                overruns: !overrun.is_empty(),
                is_unsteady: results[1..]
                    .iter()
                    .any(|other| other.values().iter().zip(results[0].values()).any(differs)),
                place: Place::of(&wrong, shape, kernel.tile(), reach),
                only_copies: results[0].values() == noise.values(),
                lacks_barrier: kernel.lacks_barrier,
                boundary: self.settings.operator.boundary,
            }
        });
        overrun.iter().for_each(|col| errors.values_mut()[shape.cells() - shape.cols + col] = 1.0);
        Ok(Exam { verdict, fault, errors, elsewhere: None })
    }

    fn dispatch_once(&mut self, field: FieldId, input: &Field, hidden_rows: usize) -> Result<Field> {
        self.device.write(field, 0, input.values())?;
        let steps = Steps::new(&self.setup, Kernel::Custom, self.depth());
        self.device.step(field, Steps { marks_unwritten: true, hidden_rows, ..steps })?;
        self.device.take_back(field, None)
    }
}
