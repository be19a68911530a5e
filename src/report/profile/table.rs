//! The flat profile as text and as CSV.

use std::cmp::Reverse;
use std::io::Write;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::{Ceilings, Profile, Row, Totals, Track, share_of};
use crate::engine::device::{DeviceInfo, DeviceKind};
use crate::engine::limits::format_bytes;
use crate::engine::spans::{Clock, Work};
use crate::engine::text::{duration, number};
use crate::report::words::count;

/// The headings of [`Row::cells`].
pub const COLUMNS: [&str; 12] =
    ["name", "kind", "share", "calls", "total", "min", "mean", "max", "bytes", "grid", "block", "clock"];

impl Row {
    pub fn cells(&self) -> [String; 12] {
        let size = |[x, y]: [u32; 2]| format!("{x}×{y}");
        [
            self.name.to_owned(),
            Track::of(self.work).name().to_owned(),
            format!("{:.1} %", 100.0 * self.share),
            self.totals.calls.to_string(),
            duration(self.totals.time),
            duration(self.min),
            duration(self.totals.mean()),
            duration(self.max),
            if self.totals.bytes > 0 { format_bytes(self.totals.bytes) } else { String::new() },
            self.launch.map(|launch| size(launch.grid)).unwrap_or_default(),
            self.launch.map(|launch| size(launch.block)).unwrap_or_default(),
            if self.clock == Clock::Device { "device" } else { "wall" }.to_owned(),
        ]
    }
}

/// Lines of cells in columns. Those listed in `left` are flush left, the others flush right.
pub fn align(lines: &[Vec<String>], left: &[usize]) -> String {
    let width = |column: usize| lines.iter().filter_map(|line| line.get(column)).map(|cell| cell.width()).max();
    let padded = |(column, cell): (usize, &String)| {
        let padding = " ".repeat(width(column).unwrap_or(0) - cell.width());
        if left.contains(&column) { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
    };
    let joined = |line: &Vec<String>| line.iter().enumerate().map(padded).collect::<Vec<_>>().join("  ");
    lines.iter().map(|line| joined(line).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

impl Profile {
    /// All that `--profile` prints.
    pub fn report(&self, device: &DeviceInfo, ceilings: Option<&Ceilings>) -> String {
        let traffic = if device.kind == DeviceKind::Software { self.traffic() } else { None };
        let estimates =
            traffic.map(|traffic| format!("bus       {}\nmemory    {}", traffic.on_bus(), traffic.in_memory()));
        let advice = self.advice(device.kind, ceilings).map(|advice| advice.to_string());
        [Some(self.table(ceilings)), estimates, advice].into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }

    /// The flat profile, and under it the achieved rates, beside `ceilings` where they were measured.
    pub fn table(&self, ceilings: Option<&Ceilings>) -> String {
        let mut lines = vec![COLUMNS.map(String::from).to_vec()];
        lines.extend(self.rows().iter().map(|row| row.cells().to_vec()));
        format!("{}\n\n{}", align(&lines, &[0, 1, 11]), self.rates(ceilings)).trim_end().to_owned()
    }

    fn rates(&self, ceilings: Option<&Ceilings>) -> String {
        // `beyond` leads to the ceiling, where a rate is above it.
        let rate = |achieved: Option<f64>, unit: &str, ceiling: Option<f64>, beyond: &str| {
            let achieved = achieved?;
            let of_ceiling = ceiling.map(|ceiling| match share_of(achieved, ceiling) {
                Some(share) => format!(" ({:.0} % of {})", 100.0 * share, number(ceiling, 3)),
                None => format!(" ({beyond} {})", number(ceiling, 3)),
            });
            Some(format!("{} {unit}{}", number(achieved, 3), of_ceiling.unwrap_or_default()))
        };
        let kernels = |name: &str, noun: &str, totals: Totals| {
            let parts = [
                (totals.calls > 0).then(|| format!("{} in {}", count(totals.iterations, noun), duration(totals.time))),
                rate(
                    totals.gb_per_s(),
                    "GB/s",
                    ceilings.map(|ceilings| ceilings.memory_gb_per_s),
                    "beyond the caches, a copy gets",
                ),
                rate(
                    totals.gflop_per_s(),
                    "GFLOP/s",
                    ceilings.map(|ceilings| ceilings.gflop_per_s),
                    "above the measured",
                ),
            ];
            vec![name.to_owned(), parts.into_iter().flatten().collect::<Vec<_>>().join(", ")]
        };
        let transfers = |name: &str, work, ceiling| {
            vec![
                name.to_owned(),
                rate(self.totals(work).gb_per_s(), "GB/s", ceiling, "a large field gets").unwrap_or_default(),
            ]
        };
        let mut lines = vec![
            kernels("stepping", "iteration", self.stepping()),
            kernels("leaping", "equivalent iteration", self.leaping()),
            transfers("upload", Work::Upload, ceilings.and_then(|ceilings| ceilings.upload_gb_per_s)),
            transfers("download", Work::Download, ceilings.and_then(|ceilings| ceilings.download_gb_per_s)),
        ];
        lines.retain(|line| !line[1].is_empty());
        align(&lines, &[0, 1])
    }

    /// The `--stats` file: one line for each name, longest first.
    pub fn write_stats(&self, mut out: impl Write) -> Result<()> {
        let mut names: Vec<&str> = self.rows.iter().map(|row| row.name).collect();
        names.sort_unstable();
        names.dedup();
        let mut lines: Vec<_> = names.into_iter().map(|name| (name, self.sum(|row| row.name == name))).collect();
        lines.sort_by_key(|(_, totals)| Reverse(totals.time));
        let all = self.sum(|_| true).time.as_nanos().max(1);

        let mut csv = String::from("\"Name\",\"Calls\",\"TotalDurationNs\",\"AverageNs\",\"Percentage\"\n");
        for (name, totals) in lines {
            let (total, mean) = (totals.time.as_nanos(), totals.mean().as_nanos());
            csv += &format!("\"{name}\",{},{total},{mean},{:.4}\n", totals.calls, 100.0 * total as f64 / all as f64);
        }
        Ok(out.write_all(csv.as_bytes())?)
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::span;
    use super::*;
    use crate::engine::spans::{Launch, Span};

    fn sample() -> Profile {
        let mut profile = Profile::default();
        let launch = Some(Launch { grid: [63, 63], block: [16, 16] });
        let naive = span("naive", Work::Kernel, 1000, 3000, 10);
        profile.extend([
            Span { bytes: 4_000_000, ..span("upload", Work::Upload, 0, 1000, 1) },
            Span { clock: Clock::Device, iterations: 10, bytes: 60_000_000, flops: 150_000_000, launch, ..naive },
        ]);
        profile
    }

    #[test]
    fn the_table_sets_rates_beside_ceilings() {
        let ceilings =
            Ceilings { memory_gb_per_s: 80.0, gflop_per_s: 1000.0, upload_gb_per_s: None, download_gb_per_s: None };
        let expected = "\
name    kind       share  calls  total     min    mean     max     bytes   grid  block  clock
naive   kernel    75.0 %     10   3 ms  300 µs  300 µs  300 µs  57.2 MiB  63×63  16×16  device
upload  transfer  25.0 %      1   1 ms    1 ms    1 ms    1 ms   3.8 MiB                wall

stepping  10 iterations in 3 ms, 20 GB/s (25 % of 80), 50 GFLOP/s (5 % of 1000)
upload    4 GB/s";
        assert_eq!(sample().table(Some(&ceilings)), expected);
    }

    #[test]
    fn stats_are_in_nanoseconds() {
        let mut csv = Vec::new();
        sample().write_stats(&mut csv).unwrap();
        let lines: Vec<_> = std::str::from_utf8(&csv).unwrap().lines().skip(1).collect();
        assert_eq!(lines, ["\"naive\",10,3000000,300000,75.0000", "\"upload\",1,1000000,1000000,25.0000"]);
    }
}
