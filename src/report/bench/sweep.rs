//! One measurement repeated over field sizes, or over workgroup sizes.

use anyhow::Result;

use super::{
    Plan, Progress,
    rung::{Input, Rung, affordable_part},
    timing::{Budget, Timing, timed},
};
use crate::engine::{
    Engine, Settings, Strategy,
    device::{self, DeviceInfo, DeviceKind},
    field::Shape,
};

const BUDGET: Budget = Budget::from_millis(60, 60, 30);
const SMALLEST_SIDE: usize = 16;
/// Both sides have levelled off by here, and the CPU would take long beyond.
const LARGEST_SIDE: usize = 8192;
const WORKGROUPS: [[u32; 2]; 9] = [[2, 2], [4, 4], [8, 4], [8, 8], [16, 8], [16, 16], [64, 4], [4, 64], [32, 32]];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Sweep {
    /// Square fields up to --size, on the GPU and on all the CPU's cores
    Size,
    /// Block sizes of the naive and tiled kernels
    Workgroup,
}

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
pub fn sizes(plan: &Plan, cpu: &DeviceInfo, input: &Input, progress: Progress) -> Result<SizeSweep> {
    let strategy = if let [only] = plan.strategies[..] { only } else { Strategy::Fused };
    let (mut on_gpu, mut on_cpu) = (plan.engine(&plan.device)?, plan.engine(cpu)?);
    on_gpu.set_strategy(strategy);
    on_cpu.set_strategy(strategy);
    let largest = plan.shape.rows.min(plan.shape.cols).min(LARGEST_SIDE);
    let affordable = |shape| affordable_part(shape, &plan.operator, strategy, DeviceKind::Cpu) == Some(shape);
    let sides = std::iter::successors(Some(SMALLEST_SIDE.min(largest)), |side| Some(side * 2));

    let (mut points, mut equivalent) = (Vec::new(), false);
    for side in sides.take_while(|&side| side <= largest && affordable(Shape::new(side, side))) {
        progress(&format!("size {side}"));
        let part = input.corner(Shape::new(side, side));
        let gpu = Rung::measure(&mut on_gpu, &part, plan.iterations, BUDGET)?;
        let cpu = Rung::measure(&mut on_cpu, &part, plan.iterations, BUDGET)?;
        let mut result = part.field.clone();
        let transfers = Timing::measure(BUDGET.sampling, || {
            timed(|| part.load(&mut on_gpu).and_then(|()| on_gpu.read_into(gpu.shape.whole(), result.values_mut())))
        })?;
        let giga_updates = gpu.shape.cells() as f64 * plan.iterations as f64 / 1e9;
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

/// Whether the device cannot take a workgroup of that size, or its tile.
fn is_refusal(error: &anyhow::Error) -> bool {
    error.to_string().starts_with("--workgroup")
}

/// Sweeps those of `naive` and `tiled` that were named, or both. Sizes beyond the device are left out.
pub fn workgroups(plan: &Plan, input: &Input, progress: Progress) -> Result<Vec<WorkgroupPoint>> {
    let mut strategies = vec![Strategy::Naive, Strategy::Tiled];
    if strategies.iter().any(|strategy| plan.strategies.contains(strategy)) {
        strategies.retain(|strategy| plan.strategies.contains(strategy));
    }
    strategies.retain(|&rung| affordable_part(plan.shape, &plan.operator, rung, plan.device.kind) == Some(plan.shape));
    let mut points = Vec::new();
    for workgroup @ [x, y] in WORKGROUPS {
        progress(&format!("workgroup {x}×{y}"));
        let settings = Settings { workgroup: Some(workgroup), ..Settings::new(plan.operator.clone(), Strategy::Naive) };
        let mut engine = Engine::new(device::open_device(&plan.device)?, settings);
        for &strategy in &strategies {
            engine.set_strategy(strategy);
            let rung = match Rung::measure(&mut engine, input, plan.iterations, BUDGET) {
                Err(error) if is_refusal(&error) => continue,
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
