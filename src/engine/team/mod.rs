//! The processes that share a job, each with its own rows of every slice.

#[cfg(feature = "mpi")]
pub mod ranks;

use super::{Error, ErrorKind, Field, Result, Summary};

/// Every rank must make the same calls, in the same order.
pub trait Team {
    fn rank(&self) -> usize;

    fn size(&self) -> usize;

    /// This rank's place among those on its machine.
    fn local_rank(&self) -> usize;

    /// Every rank's `own`, one after the other.
    fn gather(&self, own: &[f64]) -> Vec<f64>;

    /// The `text` of rank `from`.
    fn broadcast(&self, from: usize, text: String) -> String;

    /// Sends each of `outgoing` to its rank, and fills each of `incoming` from its rank.
    fn exchange(&self, outgoing: &[(usize, Field)], incoming: &mut [(usize, Field)]);
}

impl dyn Team + '_ {
    /// Passes `outcome` on if every rank has succeeded. Otherwise all fail, with the first message.
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        if self.size() == 1 {
            return outcome;
        }
        let failures = self.gather(&[f64::from(outcome.is_err())]);
        let Some(first) = failures.iter().position(|&failed| failed > 0.0) else { return outcome };
        let message = self.broadcast(first, outcome.err().map(|error| error.to_string()).unwrap_or_default());
        let all_failed = !failures.contains(&0.0);
        Err(Error::new(ErrorKind::Io, if all_failed { message } else { format!("rank {first}: {message}") }))
    }

    /// Every rank's `own`, in order of rank.
    pub fn gather_arrays<const N: usize>(&self, own: [f64; N]) -> Vec<[f64; N]> {
        self.gather(&own).as_chunks().0.to_vec()
    }

    pub fn largest(&self, own: f64) -> f64 {
        self.gather(&[own]).into_iter().fold(own, f64::max)
    }

    pub fn least(&self, own: u64) -> u64 {
        self.gather(&[own as f64]).into_iter().fold(own, |least, other| least.min(other as u64))
    }

    pub fn any(&self, own: bool) -> bool {
        self.largest(own.into()) > 0.0
    }

    pub fn merge_summaries(&self, own: Summary) -> Summary {
        let all = self.gather_arrays([own.valid as f64, own.missing as f64, own.min.into(), own.max.into(), own.sum]);
        let summaries = all.into_iter().map(|[valid, missing, min, max, sum]| Summary {
            valid: valid as u64,
            missing: missing as u64,
            min: min as f32,
            max: max as f32,
            sum,
        });
        summaries.fold(Summary::EMPTY, Summary::merge)
    }
}

/// A process that does the whole job itself.
pub struct Alone;

impl Team for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn local_rank(&self) -> usize {
        0
    }

    fn gather(&self, own: &[f64]) -> Vec<f64> {
        own.to_vec()
    }

    fn broadcast(&self, _from: usize, text: String) -> String {
        text
    }

    fn exchange(&self, _outgoing: &[(usize, Field)], _incoming: &mut [(usize, Field)]) {}
}
