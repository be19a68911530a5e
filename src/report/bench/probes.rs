//! A device's ceilings: timing the simple kernels and the transfers, and verifying their results.

use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::rung::BenchField;
use super::timing::{Timing, timed};
use crate::engine::device::cpu::ceilings::{CpuRig, FACTOR, FMA_ROUNDS, Probe, Rig, noise};
use crate::engine::device::gpu::ceilings::GpuRig;
use crate::engine::device::{self, DeviceInfo, DeviceKind};
use crate::engine::field::{Boundary, Field, Shape, Window};
use crate::engine::op::stencil;
use crate::engine::session::Moment;
use crate::engine::{Session, Settings, Strategy};
use crate::report::profile::Ceilings;

pub const BANDWIDTH: &str = "GB/s";
pub const ARITHMETIC: &str = "GFLOP/s";
pub const STREAM: [Probe; 4] = [Probe::Copy, Probe::Add, Probe::Triad, Probe::Generate];
pub const COMPUTE: [Probe; 2] = [Probe::MultiplyAdd, Probe::MatrixProduct];

/// Launches in one sample. Drivers slow down on longer lists of commands.
const MOST_REPEATS: f64 = 2000.0;

/// One measured ceiling.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Ceiling {
    #[serde(skip)]
    pub name: &'static str,
    pub what: String,
    pub rate: f64,
    pub unit: &'static str,
    /// Of one launch or transfer.
    #[serde(flatten)]
    pub timing: Timing,
    /// The least that it reads and writes, and its operations.
    pub bytes: u64,
    pub flops: u64,
    /// Against `f64` on the host; the inputs lie within ±1.
    pub max_error: f64,
    pub passed: bool,
}

/// A rough, quick measurement for the profiler, on a second handle to `device`.
/// Other work on the device should pause meanwhile.
pub fn ceilings(device: &DeviceInfo) -> Result<Ceilings> {
    const SAMPLING: Duration = Duration::from_millis(25);
    let rate = |ceiling: &Ceiling| {
        ensure!(ceiling.passed, "{device} gave a wrong result for {}", ceiling.name);
        Ok(ceiling.rate)
    };
    // Well beyond the caches, which hold up to 100 MB on a discrete GPU.
    let side = match device.kind {
        DeviceKind::Discrete => 8192,
        DeviceKind::Integrated | DeviceKind::Cpu => 4096,
        DeviceKind::Software => 2048,
    };
    let memory = time_probes(device, Shape::new(side, side), &[Probe::Copy], SAMPLING)?;
    let arithmetic = time_probes(device, matrix_shape(device), &[Probe::MultiplyAdd], SAMPLING)?;
    let mut transfers = Vec::new();
    if device.kind != DeviceKind::Cpu {
        let field = noise(Shape::new(2048, 4096).whole())?;
        let settings = Settings::new(stencil::standard(Boundary::Fixed), Strategy::Auto);
        let mut session = Session::new(device::open(device)?, settings);
        transfers.extend(time_transfers(&mut session, &BenchField::new(field), SAMPLING)?);
    }
    Ok(Ceilings {
        memory_gb_per_s: rate(&memory[0])?,
        gflop_per_s: rate(&arithmetic[0])?,
        upload_gb_per_s: transfers.first().map(rate).transpose()?,
        download_gb_per_s: transfers.last().map(rate).transpose()?,
    })
}

/// The time that the copy kernel takes over a field of `shape`, on a second handle to `device`.
pub fn copy_seconds(device: &DeviceInfo, shape: Shape, sampling: Duration) -> Result<f64> {
    Ok(time_probes(device, shape, &[Probe::Copy], sampling)?[0].timing.seconds)
}

/// Fields for [`COMPUTE`] that fill `device`, and keep one launch short.
pub fn matrix_shape(device: &DeviceInfo) -> Shape {
    let side = match device.kind {
        DeviceKind::Discrete => 2048,
        DeviceKind::Integrated | DeviceKind::Cpu => 1024,
        DeviceKind::Software => 256,
    };
    Shape::new(side, side)
}

pub fn time_probes(device: &DeviceInfo, shape: Shape, probes: &[Probe], sampling: Duration) -> Result<Vec<Ceiling>> {
    let mut rig: Box<dyn Rig> = match device.kind {
        DeviceKind::Cpu => Box::new(CpuRig::new(shape)?),
        _ => Box::new(GpuRig::new(device, shape)?),
    };
    probes.iter().map(|&probe| time_probe(rig.as_mut(), shape, probe, sampling)).collect()
}

fn time_probe(rig: &mut dyn Rig, shape: Shape, probe: Probe, sampling: Duration) -> Result<Ceiling> {
    rig.run(probe, 1)?;
    // Many launches to a sample, so that the wait for the last does not count.
    let repeats = (sampling / 6).div_duration_f64(rig.run(probe, 1)?).clamp(1.0, MOST_REPEATS) as u32;
    let timing = Timing::measure(sampling, || anyhow::Ok(rig.run(probe, repeats)? / repeats))?;

    let (name, what, fields_moved, flops_per_cell, tolerance) = match probe {
        Probe::Copy => ("copy", "c = a".to_owned(), 2, 0, 0.0),
        Probe::Add => ("add", "c = a + b".to_owned(), 3, 1, 3e-7),
        Probe::Triad => ("triad", "c = k·a + b (SAXPY)".to_owned(), 3, 2, 3e-7),
        Probe::Generate => ("generate", "the field, made on the device".to_owned(), 1, 0, 0.0),
        // One round more or less would be an error of up to 3.6e-4.
        Probe::MultiplyAdd => ("fma", "multiply-adds in registers".to_owned(), 2, 2 * u64::from(FMA_ROUNDS), 1e-4),
        Probe::MatrixProduct => ("matmul", format!("tiled matrix product, {shape}"), 3, 2 * shape.cols as u64, 1e-3),
    };
    let (bytes, flops) = (fields_moved * shape.bytes(), flops_per_cell * shape.cells() as u64);
    let (count, unit) = if COMPUTE.contains(&probe) { (flops, ARITHMETIC) } else { (bytes, BANDWIDTH) };
    let max_error = max_error(rig, shape, probe)?;
    let passed = max_error <= tolerance;
    Ok(Ceiling { name, what, rate: timing.rate(count as f64), unit, timing, bytes, flops, max_error, passed })
}

/// The largest error in stretches of rows spread over the field, its first and last cell among them.
fn max_error(rig: &mut dyn Rig, shape: Shape, probe: Probe) -> Result<f64> {
    const STRETCHES: usize = 12;
    let cols = shape.cols.min(128);
    let mut worst = 0f64;
    for stretch in 0..STRETCHES {
        let along = |last: usize| last * stretch / (STRETCHES - 1);
        let window = Window { row: along(shape.rows - 1), col: along(shape.cols - cols), rows: 1, cols };
        let first = window.row * shape.cols + window.col;
        for (found, wanted) in rig.output(first..first + cols)?.into_iter().zip(expected(shape, probe, window)?) {
            worst = worst.max(if found.is_nan() { f64::INFINITY } else { (f64::from(found) - wanted).abs() });
        }
    }
    Ok(worst)
}

/// What `probe` should leave in `window`, which is part of one row.
fn expected(shape: Shape, probe: Probe, window: Window) -> Result<Vec<f64>> {
    let factor = f64::from(FACTOR);
    let cell: fn(f64, f64, f64) -> f64 = match probe {
        Probe::Copy | Probe::Generate => |a, _, _| a,
        Probe::Add => |a, b, _| a + b,
        Probe::Triad => |a, b, factor| factor * a + b,
        Probe::MultiplyAdd => |a, _, factor| 1.0 + (a - 1.0) * factor.powf(FMA_ROUNDS.into()),
        Probe::MatrixProduct => {
            let row = noise(Window { col: 0, cols: shape.cols, ..window })?;
            let columns = noise(Window { row: shape.rows, rows: shape.rows, ..window })?;
            let term = |k, col| f64::from(row.get(0, k)) * f64::from(columns.get(k, col));
            return Ok((0..window.cols).map(|col| (0..shape.cols).map(|k| term(k, col)).sum()).collect());
        }
    };
    let (a, b) = (noise(window)?, noise(Window { row: shape.rows + window.row, ..window })?);
    Ok(a.values().iter().zip(b.values()).map(|(&a, &b)| cell(a.into(), b.into(), factor)).collect())
}

/// The upload and the download of `field`, as the engine makes them. It must come back unchanged.
pub fn time_transfers(session: &mut Session, input: &BenchField, sampling: Duration) -> Result<[Ceiling; 2]> {
    let field = &input.field;
    let shape = field.shape();
    input.load(session)?;
    let mut upload = || timed(|| session.write_rows(0, 0, field.values()));
    upload()?;
    let upload = Timing::measure(sampling, upload)?;

    let mut returned = Field::zeros(shape)?;
    let mut download = || timed(|| session.read_into(Moment::Present, shape.whole(), returned.values_mut()));
    download()?;
    let download = Timing::measure(sampling, download)?;
    session.take_spans()?;

    let error = |(sent, back): (&f32, &f32)| match (sent.is_nan(), back.is_nan()) {
        (true, true) => 0.0,
        (false, false) => f64::from((sent - back).abs()),
        _ => f64::INFINITY,
    };
    let max_error = field.values().par_iter().zip(returned.values()).map(error).reduce(|| 0.0, f64::max);
    let transfers =
        [("upload", "the field, host to device", upload), ("download", "the field, device to host", download)];
    Ok(transfers.map(|(name, what, timing)| Ceiling {
        name,
        what: what.to_owned(),
        rate: timing.rate(shape.bytes() as f64),
        unit: BANDWIDTH,
        timing,
        bytes: shape.bytes(),
        flops: 0,
        max_error,
        passed: max_error == 0.0,
    }))
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    /// A rig whose very last cell is off by a hundredth.
    struct Flawed(CpuRig, usize);

    impl Rig for Flawed {
        fn run(&mut self, probe: Probe, repeats: u32) -> crate::engine::Result<Duration> {
            self.0.run(probe, repeats)
        }

        fn output(&mut self, cells: Range<usize>) -> crate::engine::Result<Vec<f32>> {
            let flaw = |(value, cell): (f32, usize)| if cell + 1 == self.1 { value + 0.01 } else { value };
            Ok(self.0.output(cells.clone())?.into_iter().zip(cells).map(flaw).collect())
        }
    }

    #[test]
    fn one_wrong_cell_fails_any_probe() {
        let shape = Shape::new(192, 192);
        for probe in STREAM.into_iter().chain(COMPUTE) {
            let mut rig = CpuRig::new(shape).unwrap();
            assert!(time_probe(&mut rig, shape, probe, Duration::ZERO).unwrap().passed, "{probe:?}");
            let mut flawed = Flawed(rig, shape.cells());
            assert!(!time_probe(&mut flawed, shape, probe, Duration::ZERO).unwrap().passed, "{probe:?}");
        }
    }
}
