//! Trying a user's kernel at one size: single dispatches on noise, and a search for races.
//!
//! A smooth or symmetric field hides faults, and after a few iterations they have spread too far to be told apart.

use std::sync::Arc;

use super::Wgsl;
use super::change::{WrongChange, spiked_fields};
use super::fault::{Fault, Place, Symptoms};
use super::gpu::UNWRITTEN;
use super::interpreter::{Dispatch, Obstacle, Search, search};
use crate::engine::check::{Check, Verdict};
use crate::engine::field::Pattern;
use crate::engine::{Device, Field, FieldId, Kernel, Mode, Program, Result, Shape, Steps};

const NOISE: FieldId = FieldId("the noise of an exam");
/// A race need not go wrong every time.
const RUNS: usize = 3;
/// A kernel may depend on the iteration, so it is also run as an odd dispatch and as a late one.
const LATER: [u64; 2] = [1, 1000];

/// The fields are those of [`Exam`](super::Exam).
pub struct Trial {
    pub verdict: Verdict,
    pub fault: Option<Fault>,
    pub errors: Field,
    pub unsearched: Option<Obstacle>,
}

/// What one dispatch left.
struct Run {
    result: Field,
    /// The columns at which it stored past the end.
    overruns: Vec<usize>,
    wrong_change: Option<WrongChange>,
}

impl Wgsl {
    /// How far one dispatch reads.
    pub(super) fn reach(&self) -> Result<usize> {
        Ok(self.weights()?.len() / 2 * self.kernel.steps as usize)
    }

    pub(super) fn try_at(&self, device: &mut dyn Device, shape: Shape, tolerance: Option<f64>) -> Result<Trial> {
        let noise = Pattern::Noise.generate(shape)?;
        let runs = [0; RUNS].into_iter().chain(LATER).map(|dispatch| self.run_once(device, &noise, dispatch));
        let runs: Vec<Run> = runs.collect::<Result<_>>()?;
        let mut wrong_change = runs.iter().find_map(|run| run.wrong_change);
        let (mut verdict, errors, symptoms) = self.compare(&noise, runs, tolerance)?;
        if symptoms.is_some() {
            wrong_change = None;
        } else if self.kernel.reports_change && wrong_change.is_none() {
            let runs =
                spiked_fields(shape, self.kernel.tile(), self.reach()?)?.map(|field| self.run_once(device, &field, 0));
            wrong_change = runs.map(|run| run.map(|run| run.wrong_change)).find_map(Result::transpose).transpose()?;
        }

        let subgroup_size = device.gpu().map_or(1, |gpu| gpu.context.adapter.subgroup_min_size.clamp(1, 128) as usize);
        let (hazard, unsearched) =
            match search(&self.kernel, Dispatch { source: &noise, weights: &self.weights()?, subgroup_size })? {
                Search::Found(hazard) => (Some(hazard), None),
                Search::Clear => (None, None),
                Search::Unfinished(reason) => (None, Some(reason)),
            };
        let fault = (symptoms.is_some() || hazard.is_some() || wrong_change.is_some()).then(|| Fault {
            hazard,
            symptoms,
            wrong_change,
            kernel: Arc::clone(&self.kernel),
            meant: self.meant.clone(),
        });
        if fault.is_some() && verdict.passed() {
            verdict.max_error = f64::INFINITY;
        }
        Ok(Trial { verdict, fault, errors, unsearched })
    }

    fn run_once(&self, device: &mut dyn Device, source: &Field, dispatch: u64) -> Result<Run> {
        let (shape, steps) = (source.shape(), self.kernel.steps);
        // A hidden last row catches stores past the end. It is left out if the kernel could see it by `arrayLength`.
        let hidden_rows = usize::from(!self.kernel.measures_result);
        let stored = Shape::new(shape.rows + hidden_rows, shape.cols);
        device.allocate(NOISE, stored, self.meant.slabs(stored))?;
        device.write(NOISE, 0, source.values())?;
        let steps = Steps { first: dispatch * steps, ..Steps::new(Mode::default(), Kernel::Custom, steps) };
        self.launch(device, NOISE, steps, Some(hidden_rows))?;
        let reported = self.reported_change(device)?;
        let stored = device.take_back(NOISE, None)?;
        let overruns = (0..hidden_rows * shape.cols).filter(|&col| stored.get(shape.rows, col) != UNWRITTEN).collect();
        let result = stored.crop(shape.whole());
        let reported = reported.filter(|_| !result.values().contains(&UNWRITTEN));
        let wrong_change = reported.and_then(|reported| WrongChange::of(reported, source, &result));
        Ok(Run { result, overruns, wrong_change })
    }

    /// The verdict on the worst of `runs`, each cell's largest error, and what those show.
    fn compare(
        &self,
        noise: &Field,
        runs: Vec<Run>,
        tolerance: Option<f64>,
    ) -> Result<(Verdict, Field, Option<Symptoms>)> {
        let (kernel, shape) = (&self.kernel, noise.shape());
        let overruns: Vec<usize> = runs.iter().flat_map(|run| &run.overruns).copied().collect();
        let mut results: Vec<Field> = runs.into_iter().map(|run| run.result).collect();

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
        let (mut verdicts, mut errors, mut found) = (Vec::new(), Field::zeros(shape)?, results[0].clone());
        for index in (0..results.len()).filter(|&index| index == 0 || bits(index) != bits(0)) {
            let (worst, signed) = check.compare(shape.whole(), &input, &results[index]);
            verdicts.push((index, check.verdict(worst)));
            for (cell, (largest, error)) in errors.values_mut().iter_mut().zip(signed.values()).enumerate() {
                // `min` makes 1 of a NaN.
                if error.abs().min(1.0) > *largest {
                    *largest = error.abs().min(1.0);
                    found.values_mut()[cell] = results[index].values()[cell];
                }
            }
        }
        let first_failure = verdicts.iter().find(|(_, verdict)| !verdict.passed()).map(|&(index, _)| index);
        let mut verdict = verdicts.iter().map(|&(_, verdict)| verdict).reduce(Verdict::worse).expect("there is a run");
        match overruns.first() {
            None if verdict.passed() => return Ok((verdict, errors, None)),
            // This device may have dropped those stores, but WGSL lets them land in any cell.
            Some(&col) if verdict.passed() => (verdict.row, verdict.col) = (shape.rows - 1, col),
            _ => {}
        }

        let allowed = (verdict.tolerance * f64::from(check.input.magnitude())).min(0.5) as f32;
        let wrong = errors.values().iter().enumerate().filter(|&(_, &error)| error > allowed);
        let wrong: Vec<_> = wrong.map(|(index, _)| (index / shape.cols, index % shape.cols)).collect();
        let differs = |(a, b): (&f32, &f32)| (a - b).abs() > allowed || a.is_nan() != b.is_nan();
        let expected = self.meant.operator.reference(noise.to_f64(), shape, kernel.steps, shape.whole());
        let error_at = |&(row, col): &(usize, usize)| errors.get(row, col);
        let symptoms = Symptoms {
            wrong: wrong.len(),
            worst: wrong.iter().copied().min_by(|a, b| error_at(b).total_cmp(&error_at(a))),
            unwritten,
            overruns: !overruns.is_empty(),
            is_unsteady: results[1..RUNS]
                .iter()
                .any(|other| other.values().iter().zip(results[0].values()).any(differs)),
            place: Place::of(&wrong, shape, kernel.tile(), self.reach()?),
            only_copies: results[0].values() == noise.values(),
            reads_result,
            is_late: first_failure.is_some_and(|index| index >= RUNS) && kernel.source.contains(".iteration"),
            found,
            expected: Field::new(shape, expected.into_iter().map(|value| value as f32).collect()),
            allowed,
        };
        overruns.iter().for_each(|col| errors.values_mut()[shape.cells() - shape.cols + col] = 1.0);
        Ok((verdict, errors, Some(symptoms)))
    }
}
