//! The report for scripts.

use serde_json::{Value, json};

use super::rung::Rung;
use super::{Ladder, Measurements};
use crate::engine::Strategy;

impl Measurements {
    pub fn json(&self) -> Value {
        let benchmark = &self.benchmark;
        json!({
            "device": benchmark.device,
            "rows": benchmark.shape.rows,
            "cols": benchmark.shape.cols,
            "iterations": benchmark.iterations,
            "options": benchmark.options,
            "holes": benchmark.holes,
            "copy_gcells_per_s": self.copy_gcells_per_s(),
            "strategies": self.strategies(&self.ladder, true),
            "skipped": self.ladder.skipped.iter().map(|strategy| strategy.name()).collect::<Value>(),
            "serial": self.serial.as_ref().map(|rung| self.rung(rung, false)),
            "cpu": self.cpu_ladder.as_ref().map(|ladder| {
                json!({"device": ladder.device, "strategies": self.strategies(ladder, false)})
            }),
            "ceilings": self.ceilings.iter().map(|ceiling| (ceiling.name, json!(ceiling))).collect::<Value>(),
            "sweeps": {"size": self.sizes, "workgroup": self.workgroups},
            "passed": self.passed(),
        })
    }

    fn strategies(&self, ladder: &Ladder, beside_copy: bool) -> Value {
        ladder.rungs.iter().map(|rung| (rung.asked.name(), self.rung(rung, beside_copy))).collect()
    }

    /// `beside_copy` says that the copy kernel ran on the same device.
    fn rung(&self, rung: &Rung, beside_copy: bool) -> Value {
        let kernels = (rung.kernels.calls > 0).then(|| {
            json!({
                "seconds": rung.kernels.time.as_secs_f64() / rung.timing.samples as f64,
                "gb_per_s": rung.kernels.gb_per_s(),
                "gflop_per_s": rung.kernels.gflop_per_s(),
            })
        });
        let mut object = json!({
            "ran": rung.ran.name(),
            "gcells_per_s": rung.gcells_per_s(),
            "equivalent": rung.is_leap(),
            "rate_over_copy": beside_copy.then(|| self.rate_over_copy(rung)),
            "time_in_copies": beside_copy.then(|| self.time_in_copies(rung)),
            "speedup": self.speedup(rung),
            "seconds": rung.timing.seconds,
            "spread": rung.timing.spread,
            "samples": rung.timing.samples,
            "rows": rung.shape.rows,
            "cols": rung.shape.cols,
            "iterations": rung.iterations,
            "kernels": kernels,
            "bus_bytes_per_iteration": rung.traffic.map(|traffic| traffic.bus),
            // JSON has no infinity.
            "max_error": rung.verdict.max_error.min(f64::MAX),
            "tolerance": rung.verdict.tolerance,
            "checked_iterations": rung.checked_iterations,
            "coverage": rung.verdict.coverage,
            "passed": rung.verdict.passed(),
        });
        if let Some(exam) = &self.exam
            && rung.ran == Strategy::Custom
        {
            exam.add_to(&mut object);
        }
        object
    }
}
