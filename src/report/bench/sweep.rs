//! One measurement repeated over field sizes, or over workgroup sizes.

use anyhow::Result;

use super::benchmark::{Benchmark, Progress};
use super::rung::{BenchField, Rung, affordable_part};
use super::timing::{Budget, Timing, timed};
use crate::engine::device::{self, DeviceInfo, DeviceKind};
use crate::engine::field::Shape;
use crate::engine::session::Moment;
use crate::engine::{ErrorKind, Session, Settings, Strategy};

const BUDGET: Budget = Budget::from_millis(60, 60, 30);
const SMALLEST_SIDE: usize = 16;
/// Both sides have levelled off by here, and the CPU would take long beyond.
const LARGEST_SIDE: usize = 8192;
const WORKGROUPS: [[u32; 2]; 9] = [[2, 2], [4, 4], [8, 4], [8, 8], [16, 8], [16, 16], [64, 4], [4, 64], [32, 32]];

/// Rates are in Gcell-updates/s.
#[derive(Clone, Debug, serde::Serialize)]
pub struct SizePoint {
    pub side: usize,
    pub gpu: f64,
    /// With one upload and one download shared among the iterations asked for.
    pub gpu_with_transfers: f64,
    pub cpu: f64,
    /// The larger of the two devices'.
    pub spread: f64,
    pub passed: bool,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct SizeSweep {
    pub strategy: &'static str,
    /// Whether the rates are of leaps.
    pub equivalent: bool,
    /// The side from which the GPU stays ahead, if it does.
    pub gpu_overtakes_at: Option<usize>,
    pub gpu_with_transfers_overtakes_at: Option<usize>,
    pub points: Vec<SizePoint>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct WorkgroupPoint {
    pub strategy: &'static str,
    pub workgroup: [u32; 2],
    pub gcells_per_s: f64,
    pub spread: f64,
    pub passed: bool,
}

fn overtakes_at(points: &[SizePoint], gpu: impl Fn(&SizePoint) -> f64) -> Option<usize> {
    points.iter().rev().take_while(|point| gpu(point) > point.cpu).last().map(|point| point.side)
}

/// Sweeps the strategy that was named, where just one was, and otherwise `fused`.
pub fn sizes(benchmark: &Benchmark, cpu: &DeviceInfo, input: &BenchField, progress: Progress) -> Result<SizeSweep> {
    let strategy = if let [only] = benchmark.strategies[..] { only } else { Strategy::Fused };
    let (mut on_gpu, mut on_cpu) = (benchmark.session(&benchmark.device)?, benchmark.session(cpu)?);
    on_gpu.set_strategy(strategy);
    on_cpu.set_strategy(strategy);
    let largest = benchmark.shape.rows.min(benchmark.shape.cols).min(LARGEST_SIDE);
    let affordable = |shape| affordable_part(shape, &benchmark.program, strategy, DeviceKind::Cpu) == Some(shape);
    let sides = std::iter::successors(Some(SMALLEST_SIDE.min(largest)), |side| Some(side * 2));

    let (mut points, mut equivalent) = (Vec::new(), false);
    for side in sides.take_while(|&side| side <= largest && affordable(Shape::new(side, side))) {
        progress(&format!("size {side}"));
        let part = input.corner(Shape::new(side, side));
        let gpu = Rung::measure(&mut on_gpu, &part, benchmark.iterations, BUDGET)?;
        let cpu = Rung::measure(&mut on_cpu, &part, benchmark.iterations, BUDGET)?;
        let mut result = part.field.clone();
        let transfers = Timing::measure(BUDGET.sampling, || {
            timed(|| {
                part.load(&mut on_gpu)
                    .and_then(|()| on_gpu.read_into(Moment::Present, gpu.shape.whole(), result.values_mut()))
            })
        })?;
        let giga_updates = gpu.shape.cells() as f64 * benchmark.iterations as f64 / 1e9;
        equivalent |= gpu.is_leap() || cpu.is_leap();
        points.push(SizePoint {
            side,
            gpu: gpu.gcells_per_s(),
            gpu_with_transfers: giga_updates / (giga_updates / gpu.gcells_per_s() + transfers.seconds),
            cpu: cpu.gcells_per_s(),
            spread: gpu.timing.spread.max(cpu.timing.spread),
            passed: gpu.verdict.passed() && cpu.verdict.passed(),
        });
    }
    Ok(SizeSweep {
        strategy: strategy.name(),
        equivalent,
        gpu_overtakes_at: overtakes_at(&points, |point| point.gpu),
        gpu_with_transfers_overtakes_at: overtakes_at(&points, |point| point.gpu_with_transfers),
        points,
    })
}

/// Sweeps those of `naive` and `tiled` that were named, or both. Sizes beyond the device are left out.
pub fn workgroups(benchmark: &Benchmark, input: &BenchField, progress: Progress) -> Result<Vec<WorkgroupPoint>> {
    let mut strategies = vec![Strategy::Naive, Strategy::Tiled];
    if strategies.iter().any(|strategy| benchmark.strategies.contains(strategy)) {
        strategies.retain(|strategy| benchmark.strategies.contains(strategy));
    }
    strategies.retain(|&rung| {
        affordable_part(benchmark.shape, &benchmark.program, rung, benchmark.device.kind) == Some(benchmark.shape)
    });
    let mut points = Vec::new();
    for workgroup @ [x, y] in WORKGROUPS {
        progress(&format!("workgroup {x}×{y}"));
        let settings =
            Settings { workgroup: Some(workgroup), ..Settings::new(benchmark.program.clone(), Strategy::Naive) };
        let mut session = Session::new(device::open(&benchmark.device)?, settings);
        for &strategy in &strategies {
            session.set_strategy(strategy);
            let rung = match Rung::measure(&mut session, input, benchmark.iterations, BUDGET) {
                // The device cannot take a workgroup of that size, or its tile.
                Err(error) if error.kind() == ErrorKind::InvalidInput => continue,
                result => result?,
            };
            let (gcells_per_s, spread, passed) = (rung.gcells_per_s(), rung.timing.spread, rung.verdict.passed());
            points.push(WorkgroupPoint { strategy: strategy.name(), workgroup, gcells_per_s, spread, passed });
        }
    }
    points.sort_by_key(|point| point.strategy);
    Ok(points)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gpu_has_overtaken_only_once_it_stays_ahead() {
        let point = |(side, gpu)| SizePoint { side, gpu, gpu_with_transfers: 0.5, cpu: 1.0, spread: 0.0, passed: true };
        let points = [(16, 2.0), (32, 0.9), (64, 1.1), (128, 4.0)].map(point);
        assert_eq!(overtakes_at(&points, |point| point.gpu), Some(64));
        assert_eq!(overtakes_at(&points, |point| point.gpu_with_transfers), None);
    }
}
