//! What limits a run, and what to try.

use std::fmt;
use std::time::Duration;

use super::{Profile, Totals};
use crate::engine::device::DeviceKind;
use crate::engine::limits::format_bytes;
use crate::engine::spans::Work;
use crate::engine::text::{duration, number, seconds};

/// A launch costs a GPU a few microseconds, so a kernel shorter than this is mostly overhead.
const SHORT_LAUNCH: Duration = Duration::from_micros(15);
/// Operations per byte at which devices turn from memory-bound to arithmetic-bound, roughly.
/// It stands in for measured ceilings.
const TYPICAL_BALANCE: f64 = 10.0;
/// Of a ceiling: kernels that reach more keep the device busy.
const HIGH_SHARE: f64 = 0.5;

/// The best rates that simple kernels reached on a device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ceilings {
    /// Bytes read plus bytes written by a copy.
    pub memory_gb_per_s: f64,
    pub gflop_per_s: f64,
    /// `None` on the CPU, which has nothing to transfer.
    pub upload_gb_per_s: Option<f64>,
    pub download_gb_per_s: Option<f64>,
}

/// The part of `ceiling` that a rate reaches. One beyond it has none, since the ceiling does not apply to it: ceilings
/// are measured on fields too large for the caches, and a kernel may do less than it is credited with.
pub fn share_of(achieved: f64, ceiling: f64) -> Option<f64> {
    /// A ceiling is measured quickly, and may be low by so much.
    const NOISE: f64 = 1.05;
    (achieved <= NOISE * ceiling).then(|| (achieved / ceiling).min(1.0))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Transfers,
    Launches,
    Memory,
    Caches,
    Arithmetic,
    SoftwareAdapter,
}

/// Displayed as one sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub bound: Bound,
    evidence: String,
    remedy: &'static str,
}

impl Advice {
    fn verdict(&self) -> &'static str {
        match self.bound {
            Bound::Transfers => "Bound by transfers",
            Bound::Launches => "Bound by launches",
            Bound::Memory => "Bound by memory",
            Bound::Caches => "Bound by the caches",
            Bound::Arithmetic => "Bound by arithmetic",
            Bound::SoftwareAdapter => "This is a software adapter",
        }
    }

    /// Without the evidence.
    pub fn in_brief(&self) -> String {
        format!("{}: {}.", self.verdict(), self.remedy)
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; {}.", self.verdict(), self.evidence, self.remedy)
    }
}

impl Profile {
    /// `None` until a kernel has run. It judges stepping or leaping, whichever took longer.
    pub fn advice(&self, kind: DeviceKind, ceilings: Option<&Ceilings>) -> Option<Advice> {
        let leaps = self.leaping().time > self.stepping().time;
        let kernels = if leaps { self.leaping() } else { self.stepping() };
        if kernels.calls == 0 {
            return None;
        }
        if kind == DeviceKind::Software {
            return self.advice_for_a_usual_gpu(leaps);
        }
        if kind == DeviceKind::Cpu && self.ran("naive") {
            // One core is far below both ceilings, which are measured on all the cores.
            return Some(Advice {
                bound: Bound::Arithmetic,
                evidence: format!("one core does it all, at {} GFLOP/s", number(kernels.gflop_per_s()?, 3)),
                remedy: "try --strategy tiled, which adds threads and SIMD, or a GPU",
            });
        }
        let (bound, evidence) = roofline(kernels, ceilings);
        if kind.is_hardware_gpu()
            && let Some(advice) = self.transfer_advice()
        {
            return Some(advice);
        }
        launch_advice(kernels, ceilings).or(Some(Advice { bound, evidence, remedy: self.next_rung(bound, leaps) }))
    }

    /// A software adapter's own times are a CPU's, so this goes by the bytes that were moved.
    fn advice_for_a_usual_gpu(&self, leaps: bool) -> Option<Advice> {
        let traffic = self.traffic()?;
        let [bus, memory] = [traffic.bus_seconds(), traffic.memory_seconds()].map(seconds);
        let bytes = format_bytes(traffic.bus as u64);
        let lesson = match (traffic.bus_seconds() > traffic.memory_seconds(), self.copies_every_iteration()) {
            (true, true) => ", so transfers would dominate",
            (true, false) => ", so transfers would dominate until more iterations share them",
            (false, _) => "",
        };
        Some(Advice {
            bound: Bound::SoftwareAdapter,
            evidence: format!(
                "on a usual GPU, an estimated {bus} an iteration on the bus ({bytes}) and {memory} in kernels{lesson}"
            ),
            remedy: if self.copies_every_iteration() {
                self.transfer_remedy()
            } else {
                self.next_rung(Bound::Memory, leaps)
            },
        })
    }

    fn transfer_advice(&self) -> Option<Advice> {
        let kernels = self.totals(Work::Kernel);
        let moving = self.totals(Work::Upload).time + self.totals(Work::Download).time;
        (moving > kernels.time).then(|| Advice {
            bound: Bound::Transfers,
            evidence: format!("copies took {} and kernels {}", duration(moving), duration(kernels.time)),
            remedy: self.transfer_remedy(),
        })
    }

    /// A kernel reads and writes a field, so uploads of half its bytes are one field for each launch.
    fn copies_every_iteration(&self) -> bool {
        let (uploads, kernels) = (self.totals(Work::Upload), self.totals(Work::Kernel));
        !self.ran("fused") && self.stepping().calls > 1 && uploads.bytes as f64 > 0.4 * kernels.bytes as f64
    }

    fn transfer_remedy(&self) -> &'static str {
        match (self.copies_every_iteration(), self.ran("custom")) {
            (true, false) => "keep the field on the device between iterations, with --strategy naive",
            (true, true) => "keep the field on the device between iterations: leave out --strategy roundtrip",
            (false, false) => {
                "more iterations would share that cost, and for so little work --device cpu may be faster"
            }
            (false, true) => "more iterations would share that cost",
        }
    }

    /// Whether the kernel that took longest is `name`, or a variant of it.
    fn ran(&self, name: &str) -> bool {
        let kernels = self.rows.iter().filter(|row| row.work == Work::Kernel);
        kernels.max_by_key(|row| row.totals.time).is_some_and(|row| row.name.starts_with(name))
    }

    fn next_rung(&self, bound: Bound, leaps: bool) -> &'static str {
        match bound {
            _ if leaps => "a leap is the last rung, so only a faster device would help",
            _ if self.ran("custom") && self.stepping().iterations > self.stepping().calls => {
                "try more STEPS, or other CELLS: fewer trips to memory, against more work repeated in the halos"
            }
            _ if self.ran("custom") => {
                "fetch each cell once and share it; near the copy kernel's rate, only STEPS gains more"
            }
            _ if self.ran("naive") => "try --strategy tiled, which fetches each cell once and shares it",
            Bound::Memory | Bound::Caches if self.ran("tiled") => {
                "try --strategy fused, which does several iterations per trip to memory"
            }
            _ => "stepping goes no faster, but a Gaussian with no missing cell and no --until can use --strategy leap",
        }
    }
}

fn launch_advice(kernels: Totals, ceilings: Option<&Ceilings>) -> Option<Advice> {
    let is_high = |share: Option<f64>| share.is_none_or(|share| share > HIGH_SHARE);
    let busy = ceilings.is_some_and(|ceilings| shares(kernels, ceilings).into_iter().any(is_high));
    (kernels.mean() < SHORT_LAUNCH && !busy).then(|| Advice {
        bound: Bound::Launches,
        evidence: format!("a kernel lasts only {}, too short to fill the device", duration(kernels.mean())),
        remedy: "a larger field would use it better, and --strategy leap, where it applies, needs few launches",
    })
}

/// The parts of the memory ceiling and of the arithmetic ceiling that were reached.
fn shares(kernels: Totals, ceilings: &Ceilings) -> [Option<f64>; 2] {
    [(kernels.gb_per_s(), ceilings.memory_gb_per_s), (kernels.gflop_per_s(), ceilings.gflop_per_s)]
        .map(|(achieved, ceiling)| share_of(achieved.unwrap_or(0.0), ceiling))
}

/// The ceiling that the kernels come nearer to, and the figures that say so.
fn roofline(kernels: Totals, ceilings: Option<&Ceilings>) -> (Bound, String) {
    let bandwidth = format!("{} GB/s", number(kernels.gb_per_s().unwrap_or(0.0), 3));
    let arithmetic = format!("{} GFLOP/s", number(kernels.gflop_per_s().unwrap_or(0.0), 3));
    let intensity = kernels.flops as f64 / kernels.bytes.max(1) as f64;
    let guessed = |rate| format!("so it seems from {} operations a byte, at {rate}", number(intensity, 2));
    match ceilings.map(|ceilings| shares(kernels, ceilings)) {
        Some([Some(memory), Some(flops)]) => (
            if memory >= flops { Bound::Memory } else { Bound::Arithmetic },
            format!(
                "the kernels reach {:.0} % of this device's bandwidth and {:.0} % of its arithmetic",
                100.0 * memory,
                100.0 * flops
            ),
        ),
        Some([None, Some(flops)]) => (
            if flops > HIGH_SHARE { Bound::Arithmetic } else { Bound::Caches },
            format!(
                "at {bandwidth} the kernels outrun this device's memory, so the field is in its caches or they skip \
                 cells, and they reach {:.0} % of its arithmetic",
                100.0 * flops
            ),
        ),
        Some([_, None]) => {
            (Bound::Arithmetic, format!("the kernels are credited with {arithmetic}, more than a simple one reached"))
        }
        None if intensity < TYPICAL_BALANCE => (Bound::Memory, guessed(bandwidth)),
        None => (Bound::Arithmetic, guessed(arithmetic)),
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::span;
    use super::*;
    use crate::engine::spans::Span;

    const FIELD: u64 = 1_000_000_000;
    const CEILINGS: Ceilings =
        Ceilings { memory_gb_per_s: 2500.0, gflop_per_s: 50_000.0, upload_gb_per_s: None, download_gb_per_s: None };

    /// 100 launches that each take `launch_us`, after `uploads` of 50 ms.
    fn run(name: &'static str, launch_us: u64, bytes: u64, flops_per_byte: u64, uploads: u64) -> Profile {
        let (bytes, flops) = (200 * bytes, 200 * bytes * flops_per_byte);
        let mut profile = Profile::default();
        profile.extend([
            Span { bytes: uploads * FIELD, ..span("upload", Work::Upload, 0, uploads * 50_000, uploads) },
            Span { iterations: 100, bytes, flops, ..span(name, Work::Kernel, 0, 100 * launch_us, 100) },
        ]);
        profile
    }

    #[test]
    fn each_bound_is_recognised_with_and_without_ceilings() {
        let cases = [
            (run("naive", 1000, FIELD, 2, 100), Bound::Transfers, "--strategy naive"),
            (run("tiled", 200, FIELD, 2, 1), Bound::Transfers, "more iterations"),
            (run("tiled", 3, 1000, 2, 0), Bound::Launches, "larger field"),
            (run("tiled", 1000, FIELD, 2, 1), Bound::Memory, "--strategy fused"),
            (run("fused", 2000, FIELD, 30, 1), Bound::Arithmetic, "--strategy leap"),
        ];
        for (profile, bound, remedy) in cases {
            for ceilings in [None, Some(&CEILINGS)] {
                let advice = profile.advice(DeviceKind::Discrete, ceilings).unwrap();
                assert!(advice.bound == bound && advice.remedy.contains(remedy), "{advice}");
            }
            assert_eq!(profile.advice(DeviceKind::Software, None).unwrap().bound, Bound::SoftwareAdapter);
        }
        let serial = run("naive", 1_000_000, FIELD, 6, 0).advice(DeviceKind::Cpu, Some(&CEILINGS)).unwrap();
        assert_eq!(
            (serial.bound, serial.evidence.as_str()),
            (Bound::Arithmetic, "one core does it all, at 12 GFLOP/s")
        );
        assert_eq!(Profile::default().advice(DeviceKind::Discrete, None), None);
    }

    #[test]
    fn a_rate_beyond_a_ceiling_is_no_share_of_it() {
        // 10,000 GB/s, which is four times the memory's.
        let profile = run("tiled", 200, FIELD, 1, 0);
        let advice = profile.advice(DeviceKind::Discrete, Some(&CEILINGS)).unwrap();
        let table = profile.table(Some(&CEILINGS));
        assert!(advice.bound == Bound::Caches && !advice.evidence.contains("400"), "{advice}");
        assert!(table.contains("10000 GB/s (beyond the caches, a copy gets 2500), 10000 GFLOP/s (20 % of"), "{table}");
    }

    #[test]
    fn the_sentence_gives_its_evidence() {
        let advice = run("tiled", 1000, FIELD, 2, 1).advice(DeviceKind::Discrete, Some(&CEILINGS)).unwrap().to_string();
        assert!(
            advice.starts_with("Bound by memory: the kernels reach 80 % of this device's bandwidth and 8 %"),
            "{advice}"
        );
    }
}
