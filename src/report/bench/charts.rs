//! The report as a picture: the sweeps and a roofline.

use std::io::Write;

use anyhow::Result;

use super::Measurements;
use super::probes::{ARITHMETIC, BANDWIDTH};
use super::sweep::{SizePoint, SizeSweep, WorkgroupPoint};
use crate::engine::Strategy;
use crate::engine::text::{number, printable};
use crate::report::figure::{Chart, Curve, write_charts};

fn curve(name: &str, points: Vec<(f64, f64)>) -> Curve {
    Curve { name: name.to_owned(), points, is_limit: false }
}

impl Measurements {
    pub fn write_png(&self, out: impl Write) -> Result<()> {
        let charts = [self.sizes.as_ref().map(sizes), self.workgroups.as_deref().map(workgroups), self.roofline()];
        let charts: Vec<Chart> = charts.into_iter().flatten().collect();
        write_charts(&self.benchmark.device.to_string(), &self.caption(), &charts, out)
    }

    /// Each kernel's rate against its operations per byte, under the two ceilings.
    fn roofline(&self) -> Option<Chart> {
        let ceiling = |name| self.ceilings.iter().find(|ceiling| ceiling.name == name);
        let (bandwidth, peak) = (ceiling("copy")?.rate, ceiling("fma")?.rate);

        let mut kernels = Vec::new();
        // `roundtrip` and `auto` run the kernels of other rungs.
        let own_kernel = |asked, ran| asked == ran && ran != Strategy::Roundtrip;
        for rung in self.ladder.rungs.iter().filter(|rung| own_kernel(rung.asked, rung.ran)) {
            if let (Some(flops), Some(bytes)) = (rung.kernels.gflop_per_s(), rung.kernels.gb_per_s()) {
                let name = match &self.benchmark.kernel {
                    Some(kernel) if rung.ran == Strategy::Custom => format!("custom: {}", printable(&kernel.name)),
                    _ => rung.ran.to_string(),
                };
                let mark = if rung.verdict.passed() { "" } else { " (WRONG)" };
                kernels.push(curve(&(name + mark), vec![(flops / bytes, flops)]));
            }
        }
        for probe in [ceiling("triad")?, ceiling("matmul")?] {
            let point = (probe.flops as f64 / probe.bytes as f64, probe.timing.rate(probe.flops as f64));
            kernels.push(curve(probe.name, vec![point]));
        }

        let ridge = peak / bandwidth;
        let intensities = kernels.iter().map(|kernel| kernel.points[0].0);
        let (left, right) = (intensities.clone().fold(ridge, f64::min) / 1.5, intensities.fold(ridge, f64::max) * 1.5);
        let roof = Curve {
            name: format!("{} {BANDWIDTH}, {} {ARITHMETIC}", number(bandwidth, 3), number(peak, 3)),
            points: vec![(left, left * bandwidth), (ridge, peak), (right, peak)],
            is_limit: true,
        };
        Some(Chart {
            title: "Roofline".to_owned(),
            x_label: "operations per byte that must be moved".to_owned(),
            y_label: ARITHMETIC.to_owned(),
            x_ticks: Vec::new(),
            curves: std::iter::once(roof).chain(kernels).collect(),
        })
    }
}

fn sizes(sweep: &SizeSweep) -> Chart {
    let line = |name, rate: fn(&SizePoint) -> f64| {
        curve(name, sweep.points.iter().map(|point| (point.side as f64, rate(point))).collect())
    };
    Chart {
        title: format!("Field size: {}", sweep.strategy),
        x_label: "cells a side".to_owned(),
        y_label: sweep.unit().to_owned(),
        x_ticks: sweep.points.iter().map(|point| (point.side as f64, point.side.to_string())).collect(),
        curves: vec![
            line("GPU", |point| point.gpu),
            line("GPU with transfers", |point| point.gpu_with_transfers),
            line("CPU, all cores", |point| point.cpu),
        ],
    }
}

fn workgroups(points: &[WorkgroupPoint]) -> Chart {
    let mut blocks: Vec<[u32; 2]> = points.iter().map(|point| point.workgroup).collect();
    blocks.sort_by_key(|&[x, y]| (x * y, x));
    blocks.dedup();
    // Powers of two lie evenly on the logarithmic axis.
    let place = |block: [u32; 2]| 2f64.powi(blocks.iter().take_while(|&&other| other != block).count() as i32);
    let line = |points: &[WorkgroupPoint]| {
        let mut line: Vec<_> = points.iter().map(|point| (place(point.workgroup), point.gcells_per_s)).collect();
        line.sort_by(|a, b| a.0.total_cmp(&b.0));
        curve(points[0].strategy, line)
    };
    Chart {
        title: "Workgroup size".to_owned(),
        x_label: "invocations, width × height".to_owned(),
        y_label: "Gcell-updates/s".to_owned(),
        x_ticks: blocks.iter().map(|&[x, y]| (place([x, y]), format!("{x}×{y}"))).collect(),
        curves: points.chunk_by(|a, b| a.strategy == b.strategy).map(line).collect(),
    }
}
