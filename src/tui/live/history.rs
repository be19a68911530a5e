//! Checkpoints on the host, in bounded memory, from which an earlier iteration is replayed.

use std::time::Duration;

use crate::engine::field::{Field, Shape};
use crate::engine::limits;

pub struct History {
    /// In order of iteration.
    checkpoints: Vec<(u64, Field)>,
    capacity: usize,
    /// Compute time between checkpoints. It doubles whenever every other one has to go.
    spacing: Duration,
    since_last: Duration,
}

impl History {
    pub fn new(shape: Shape) -> Self {
        let budget = (limits::available_memory() / 8).min(512 << 20);
        // Taking a checkpoint, at about 1 GB/s into fresh memory, may cost a twentieth of the time.
        let spacing = Duration::from_nanos(20 * shape.bytes()).max(Duration::from_millis(250));
        Self {
            checkpoints: Vec::new(),
            capacity: (budget / shape.bytes()).min(16) as usize,
            spacing,
            since_last: Duration::ZERO,
        }
    }

    /// Notes `spent` on getting to `iteration`, and says whether that is worth keeping.
    pub fn is_due(&mut self, iteration: u64, spent: Duration) -> bool {
        if self.checkpoints.last().is_some_and(|(last, _)| *last >= iteration) {
            return false;
        }
        self.since_last += spent;
        self.capacity > 0 && self.since_last >= self.spacing
    }

    pub fn keep(&mut self, iteration: u64, field: Field) {
        if self.checkpoints.len() == self.capacity {
            let mut odd = true;
            self.checkpoints.retain(|_| {
                odd = !odd;
                odd
            });
            self.spacing = self.spacing.saturating_mul(2);
        }
        self.checkpoints.push((iteration, field));
        self.since_last = Duration::ZERO;
    }

    /// Frees every checkpoint, and takes no more.
    pub fn give_up(&mut self) {
        self.checkpoints.clear();
        self.capacity = 0;
    }

    /// The latest checkpoint that is not after `iteration`.
    pub fn before(&self, iteration: u64) -> Option<&(u64, Field)> {
        self.checkpoints.iter().rfind(|(kept, _)| *kept <= iteration)
    }
}
