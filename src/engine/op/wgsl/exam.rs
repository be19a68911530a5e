//! Examining a user's kernel: single dispatches on noise.
//!
//! A smooth or symmetric field hides faults, and after a few iterations they have spread too far to be told apart.

use std::sync::Arc;

use super::Wgsl;
use super::fault::{Fault, Place};
use super::gpu::UNWRITTEN;
use crate::engine::check::{Check, Verdict};
use crate::engine::field::Pattern;
use crate::engine::{Device, Field, FieldId, Kernel, Mode, Program, Result, Shape, Steps};

const NOISE: FieldId = FieldId("the noise of an exam");
/// A race need not go wrong every time.
const RUNS: usize = 3;
/// A kernel may depend on the iteration, so it is also run as an odd dispatch and as a late one.
const LATER: [u64; 2] = [1, 1000];
/// A long side is examined at this length, plus what it leaves over from a multiple, so that the same tiles fit it.
const SIDE: usize = 1024;
/// Two primes, so that no tile fits it.
const AWKWARD: Shape = Shape::new(131, 211);

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "the program shows it"))]
pub struct Exam {
    /// Relative to noise between −1 and 1.
    pub verdict: Verdict,
    pub fault: Option<Fault>,
    /// The largest error of each cell, and 1 at most.
    pub errors: Field,
    /// For a kernel that is right at this size: another size at which it is not, and how.
    pub elsewhere: Option<(Shape, String)>,
    pub lacks_barrier: bool,
}

impl Exam {
    /// If the exam found a fault but `run` passed, replaces that verdict by the exam's. Returns whether it did.
    pub fn overrule(&self, run: &mut Verdict) -> bool {
        let overrules = run.passed() && self.fault.is_some();
        if overrules {
            *run = self.verdict;
        }
        overrules
    }
}

impl Wgsl {
    /// For a field of `shape`.
    pub fn examine(&self, device: &mut dyn Device, shape: Shape, tolerance: Option<f64>) -> Result<Exam> {
        let reach = self.weights()?.len() / 2 * self.kernel.steps as usize;
        let shortened = |len: usize| len.min((4 * reach + 1).next_multiple_of(SIDE) + len % SIDE);
        let shape = Shape::new(shortened(shape.rows), shortened(shape.cols));
        let mut exam = self.examine_at(device, shape, reach, tolerance)?;
        if exam.fault.is_none() && reach < SIDE {
            let awkward = Shape::new(AWKWARD.rows + 2 * reach, AWKWARD.cols + 2 * reach);
            let trouble = match self.examine_at(device, awkward, reach, tolerance) {
                Ok(other) => other.fault.map(|fault| fault.to_string()),
                Err(error) if error.diagnostic().is_some() => Some(error.to_string()),
                Err(error) => return Err(error),
            };
            exam.elsewhere = trouble.map(|trouble| (awkward, trouble));
        }
        Ok(exam)
    }

    fn examine_at(&self, device: &mut dyn Device, shape: Shape, reach: usize, tolerance: Option<f64>) -> Result<Exam> {
        let kernel = &self.kernel;
        let noise = Pattern::Noise.generate(shape)?;
        // A hidden last row catches stores past the end. It is left out if the kernel could see it by `arrayLength`.
        let hidden_rows = usize::from(!kernel.measures_result);
        let stored = Shape::new(shape.rows + hidden_rows, shape.cols);
        let input = Pattern::Noise.generate(stored)?;
        device.allocate(NOISE, stored, self.meant.slabs(stored))?;
        let dispatch_once = |dispatch: u64| {
            device.write(NOISE, 0, input.values())?;
            let steps = Steps::new(Mode::default(), Kernel::Custom, kernel.steps);
            self.launch(device, NOISE, Steps { first: dispatch * kernel.steps, ..steps }, Some(hidden_rows))?;
            device.take_back(NOISE, None)
        };
        let results: Vec<Field> = [0; RUNS].into_iter().chain(LATER).map(dispatch_once).collect::<Result<_>>()?;
        let is_overrun = |col: &usize| results.iter().any(|result| result.get(shape.rows, *col) != UNWRITTEN);
        let overrun: Vec<usize> = (0..hidden_rows * shape.cols).filter(is_overrun).collect();
        let mut results: Vec<Field> = results.iter().map(|result| result.crop(shape.whole())).collect();

        // Noise is within ±1, and so is any mean of it that is added to the marker.
        let reads_result =
            results[0].values().iter().any(|&value| value != UNWRITTEN && (value - UNWRITTEN).abs() <= 1.0);
        let mut unwritten = 0;
        if !reads_result {
            for result in &mut results {
                unwritten = unwritten.max(result.values().iter().filter(|&&value| value == UNWRITTEN).count());
                result.values_mut().iter_mut().filter(|value| **value == UNWRITTEN).for_each(|value| *value = f32::NAN);
            }
        }

        let check =
            Check { tolerance, ..Check::new(&Program::new(self.clone()), shape, kernel.steps, noise.summary()) };
        let input = check.gather(shape.whole(), |part| Ok(noise.crop(part)))?;
        let bits = |index: usize| bytemuck::cast_slice::<_, u32>(results[index].values());
        let (mut verdicts, mut errors) = (Vec::new(), Field::zeros(shape)?);
        for index in (0..results.len()).filter(|&index| index == 0 || bits(index) != bits(0)) {
            let (worst, signed) = check.compare(shape.whole(), &input, &results[index]);
            verdicts.push((index, check.verdict(worst)));
            for (largest, error) in errors.values_mut().iter_mut().zip(signed.values()) {
                // `min` makes 1 of a NaN.
                *largest = largest.max(error.abs().min(1.0));
            }
        }
        let first_failure = verdicts.iter().find(|(_, verdict)| !verdict.passed()).map(|&(index, _)| index);
        let mut verdict = verdicts.iter().map(|&(_, verdict)| verdict).reduce(Verdict::worse).expect("there is a run");
        // This device may have dropped those stores, but WGSL lets them land in any cell.
        if verdict.passed()
            && let Some(&col) = overrun.first()
        {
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
                is_unsteady: results[1..RUNS]
                    .iter()
                    .any(|other| other.values().iter().zip(results[0].values()).any(differs)),
                place: Place::of(&wrong, shape, kernel.tile(), reach),
                only_copies: results[0].values() == noise.values(),
                reads_result,
                is_late: first_failure.is_some_and(|index| index >= RUNS) && kernel.source.contains(".iteration"),
                kernel: Arc::clone(kernel),
                meant: self.meant.clone(),
            }
        });
        overrun.iter().for_each(|col| errors.values_mut()[shape.cells() - shape.cols + col] = 1.0);
        Ok(Exam { verdict, fault, errors, elsewhere: None, lacks_barrier: kernel.lacks_barrier })
    }
}
