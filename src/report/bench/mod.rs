//! `bench`: the strategies against each other, and against the ceilings of a device.

mod benchmark;
mod charts;
mod holes;
mod json;
mod probes;
mod rung;
mod serial;
mod sweep;
mod table;
mod timing;

use anyhow::Result;
pub use benchmark::{Benchmark, Sweep};
pub use probes::{ceilings, copy_seconds};

use self::benchmark::Progress;
use self::probes::Ceiling;
use self::rung::{BenchField, Rung};
use self::sweep::{SizeSweep, WorkgroupPoint};
use self::timing::Budget;
use crate::engine::device::cpu::Cpu;
use crate::engine::device::cpu::ceilings::Probe;
use crate::engine::device::{DeviceInfo, DeviceKind};
use crate::engine::field::Shape;
use crate::engine::op::wgsl::Exam;
use crate::engine::{Session, Settings, Strategy};

/// The CPU beside a GPU is timed on no more cells than this, which is well beyond its caches.
const CPU_CELLS: usize = 4096 * 4096;
/// The serial loop is bound by arithmetic, so its rate does not depend on the size.
const SERIAL_CELLS: usize = 2048 * 2048;
const QUICK: Budget = Budget::from_millis(200, 200, 200);
const THOROUGH: Budget = Budget::from_millis(400, 1000, 400);

/// The strategies on one device.
struct Ladder {
    device: DeviceInfo,
    rungs: Vec<Rung>,
    /// Too slow to time at this radius.
    skipped: Vec<Strategy>,
}

pub struct Measurements {
    benchmark: Benchmark,
    /// The copy kernel comes first.
    ceilings: Vec<Ceiling>,
    ladder: Ladder,
    /// Of a user's kernel, whose rung is the ladder's last.
    exam: Option<Exam>,
    /// The CPU's results, when the device is a GPU.
    cpu_ladder: Option<Ladder>,
    /// The loop of `smoother` where it can do the job, else `naive` on the CPU.
    serial: Option<Rung>,
    sizes: Option<SizeSweep>,
    workgroups: Option<Vec<WorkgroupPoint>>,
}

/// A field that is large enough to leave the caches of `device`, and quick to time.
pub fn default_shape(device: &DeviceInfo) -> Shape {
    let side = match device.kind {
        DeviceKind::Discrete => 8192,
        DeviceKind::Integrated | DeviceKind::Cpu => 4096,
        DeviceKind::Software => 1024,
    };
    Shape::new(side, side)
}

impl Benchmark {
    pub fn measure(self, progress: Progress) -> Result<Measurements> {
        let on_gpu = self.device.kind != DeviceKind::Cpu;
        let budget = if self.brief || self.device.kind.is_hardware_gpu() { THOROUGH } else { QUICK };
        let input = self.input()?;
        let mut session = self.session(&self.device)?;

        // It goes first, so that a kernel that cannot run is refused at once.
        let (own_rung, exam) = self.own_rung(&mut session, &input, budget, progress)?.unzip();
        progress("ceilings");
        let ceilings = self.ceilings(&mut session, &input, budget)?;
        let mut ladder = self.ladder(session, &input, &self.strategies, budget, progress)?;
        ladder.rungs.extend(own_rung);

        let cpu = Cpu::describe();
        let on_cpu = |cells, strategies| {
            let part = input.corner(rung::at_most(self.shape, cells));
            self.ladder(self.session(&cpu)?, &part, strategies, QUICK, progress)
        };
        let cpu_ladder = (on_gpu && !self.brief).then(|| on_cpu(CPU_CELLS, &self.strategies)).transpose()?;
        let cpu_rungs =
            if on_gpu { cpu_ladder.as_ref() } else { Some(&ladder) }.map_or(&[][..], |ladder| &ladder.rungs);
        let serial = match cpu_rungs.iter().find(|rung| rung.asked == Strategy::Naive) {
            _ if self.is_classic() && !self.brief => Some(serial::measure(QUICK)?),
            _ if self.brief => None,
            None => on_cpu(SERIAL_CELLS, &[Strategy::Naive])?.rungs.pop(),
            timed_already => timed_already.cloned(),
        };

        let wanted = |sweep| self.sweeps.contains(&sweep);
        let sizes = wanted(Sweep::Size).then(|| sweep::sizes(&self, &cpu, &input, progress)).transpose()?;
        let workgroups = wanted(Sweep::Workgroup).then(|| sweep::workgroups(&self, &input, progress)).transpose()?;
        Ok(Measurements { benchmark: self, ceilings, ladder, exam, cpu_ladder, serial, sizes, workgroups })
    }

    fn own_rung(
        &self,
        session: &mut Session,
        input: &BenchField,
        budget: Budget,
        progress: Progress,
    ) -> Result<Option<(Rung, Exam)>> {
        let Some(kernel) = &self.kernel else { return Ok(None) };
        progress(&kernel.name);
        let strategy = if let [only] = self.strategies[..] { only } else { Strategy::Auto };
        session.configure(Settings { strategy, ..self.settings() }.with_kernel(self.kernel.clone()));
        let mut rung = Rung::measure(session, input, self.iterations, budget)?;
        let exam = session.examine(None)?.expect("the session has a user's kernel");
        session.configure(self.settings());
        rung.asked = Strategy::Custom;
        exam.overrule(&mut rung.verdict);
        Ok(Some((rung, exam)))
    }

    fn ceilings(&self, session: &mut Session, input: &BenchField, budget: Budget) -> Result<Vec<Ceiling>> {
        let time = |shape, probes: &[Probe]| probes::time_probes(&self.device, shape, probes, budget.sampling);
        if self.brief {
            return time(self.shape, &[Probe::Copy]);
        }
        let mut ceilings = time(self.shape, &probes::STREAM)?;
        if self.device.kind != DeviceKind::Cpu {
            ceilings.extend(probes::time_transfers(session, input, budget.sampling)?);
        }
        ceilings.extend(time(probes::matrix_shape(&self.device), &probes::COMPUTE)?);
        Ok(ceilings)
    }

    fn ladder(
        &self,
        mut session: Session,
        input: &BenchField,
        strategies: &[Strategy],
        budget: Budget,
        progress: Progress,
    ) -> Result<Ladder> {
        let mut ladder = Ladder { device: session.device().clone(), rungs: Vec::new(), skipped: Vec::new() };
        let whole = input.field.shape();
        for &strategy in strategies {
            progress(&format!("{strategy} on {}", ladder.device));
            let Some(shape) = rung::affordable_part(whole, &self.program, strategy, ladder.device.kind) else {
                ladder.skipped.push(strategy);
                continue;
            };
            let part = (shape != whole).then(|| input.corner(shape));
            session.set_strategy(strategy);
            ladder.rungs.push(Rung::measure(&mut session, part.as_ref().unwrap_or(input), self.iterations, budget)?);
        }
        Ok(ladder)
    }
}

impl Measurements {
    /// Whether every kernel's result was right.
    pub fn passed(&self) -> bool {
        self.ceilings.iter().all(|ceiling| ceiling.passed)
            && self.ladders().flat_map(|ladder| &ladder.rungs).chain(&self.serial).all(|rung| rung.verdict.passed())
            && self.sizes.iter().flat_map(|sweep| &sweep.points).all(|point| point.passed)
            && self.workgroups.iter().flatten().all(|point| point.passed)
    }

    fn ladders(&self) -> impl Iterator<Item = &Ladder> {
        std::iter::once(&self.ladder).chain(&self.cpu_ladder)
    }

    fn copy_gcells_per_s(&self) -> f64 {
        self.ceilings[0].timing.rate(self.benchmark.shape.cells() as f64)
    }

    fn rate_over_copy(&self, rung: &Rung) -> f64 {
        rung.gcells_per_s() / self.copy_gcells_per_s()
    }

    /// The time for the whole field and all the iterations at the rung's rate, in copy kernels.
    fn time_in_copies(&self, rung: &Rung) -> f64 {
        self.benchmark.iterations as f64 / self.rate_over_copy(rung)
    }

    fn speedup(&self, rung: &Rung) -> Option<f64> {
        Some(rung.gcells_per_s() / self.serial.as_ref()?.gcells_per_s())
    }

    /// The job, in one line.
    fn caption(&self) -> String {
        let Benchmark { shape, iterations, options, holes, land, .. } = &self.benchmark;
        let holes = if *holes > 0.0 {
            format!(" --holes {holes}{}", if *land { " --land" } else { "" })
        } else {
            String::new()
        };
        format!("{shape} cells of noise · -n {iterations} {options}{holes}")
    }
}
