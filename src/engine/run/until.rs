//! Finding the first iteration that changes no cell by a given amount.
//!
//! A linear iteration averages, so the largest change never grows, and it is enough to measure it at the
//! end of a batch. It also falls ever more slowly, so a batch that is sized by its latest rate
//! seldom passes the mark. One that does is run again in halves.

/// A batch covers this share of the iterations that are expected until the change falls below the mark.
const CAUTION: f64 = 0.9;

/// A field that can go forward, and back to one saved iteration.
pub trait Converging {
    type Error;

    fn save(&mut self) -> Result<(), Self::Error>;

    fn restore(&mut self) -> Result<(), Self::Error>;

    /// Runs `iterations`, and returns the largest change that the last one made.
    fn advance_measured(&mut self, iterations: u64) -> Result<f64, Self::Error>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convergence {
    pub iterations: u64,
    /// Of the last iteration; infinite before the first.
    pub change: f64,
    pub reached: bool,
}

impl Convergence {
    pub const START: Self = Self { iterations: 0, change: f64::INFINITY, reached: false };

    /// The iterations until `mark`, if the change goes on falling as it has since `earlier`.
    fn distance(&self, earlier: &Self, mark: f64) -> Option<u64> {
        let rate = (earlier.change / self.change).ln() / (self.iterations - earlier.iterations) as f64;
        (rate.is_finite() && rate > 0.0).then(|| (CAUTION * (self.change / mark).ln() / rate) as u64)
    }
}

/// Runs from iteration 0 until no cell changes by `mark`, or for `cap` iterations. Unless it `can_batch`, the
/// change may grow again, and every iteration is measured.
pub fn converge<F: Converging>(field: &mut F, mark: f64, cap: u64, can_batch: bool) -> Result<Convergence, F::Error> {
    let mut earlier = Convergence::START;
    let mut state = Convergence::START;
    // An iteration that is known to be under the mark.
    let mut passed: Option<u64> = None;
    while state.iterations < cap {
        let done = state.iterations;
        // Growing by half at most bounds the work that is thrown away.
        let longest = if can_batch { passed.map_or(done, |passed| passed.saturating_sub(done)) / 2 } else { 1 };
        let batch = state.distance(&earlier, mark).unwrap_or(longest).min(longest).clamp(1, cap - done);
        if batch > 1 {
            field.save()?;
        }
        let change = field.advance_measured(batch)?;
        if change >= mark {
            earlier = state;
            state = Convergence { iterations: done + batch, change, reached: false };
            // Rounding can make a second attempt end above the mark.
            passed = passed.filter(|&passed| passed > state.iterations);
        } else if batch > 1 {
            field.restore()?;
            passed = Some(done + batch);
        } else {
            return Ok(Convergence { iterations: done + 1, change, reached: true });
        }
    }
    Ok(state)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts the work, for a change that is a given function of the iteration.
    struct Decay {
        change: fn(f64) -> f64,
        present: u64,
        saved: u64,
        iterations_run: u64,
        batches: u64,
    }

    impl Converging for Decay {
        type Error = ();

        fn save(&mut self) -> Result<(), ()> {
            self.saved = self.present;
            Ok(())
        }

        fn restore(&mut self) -> Result<(), ()> {
            self.present = self.saved;
            Ok(())
        }

        fn advance_measured(&mut self, iterations: u64) -> Result<f64, ()> {
            self.present += iterations;
            self.iterations_run += iterations;
            self.batches += 1;
            Ok((self.change)(self.present as f64))
        }
    }

    fn search(change: fn(f64) -> f64, mark: f64) -> Decay {
        let mut field = Decay { change, present: 0, saved: 0, iterations_run: 0, batches: 0 };
        let found = converge(&mut field, mark, 1_000_000, true).unwrap();
        assert_eq!((found.reached, found.iterations), (true, field.present));
        field
    }

    #[test]
    fn a_natural_decay_runs_no_iteration_twice() {
        let decays: [fn(f64) -> f64; 2] = [|n| 1.0 / n, |n| (-n / 3000.0).exp()];
        for change in decays {
            for first in [1, 2, 5, 48, 49, 700, 50_000] {
                let field = search(change, change(first as f64 - 0.5));
                assert_eq!((field.present, field.iterations_run), (first, first));
                assert!(field.batches <= 40, "{} batches", field.batches);
            }
        }
    }

    #[test]
    fn a_sudden_fall_is_found_by_halving() {
        let field = search(|n| if n < 777.0 { f64::INFINITY } else { 0.0 }, 0.5);
        assert_eq!(field.present, 777);
        assert!(field.iterations_run <= 2 * 777);
    }
}
