//! The report for people.

use super::rung::Rung;
use super::sweep::{SizeSweep, WorkgroupPoint};
use super::{Ladder, Measurements};
use crate::engine::Strategy;
use crate::engine::device::DeviceKind;
use crate::engine::op::wgsl::Mark;
use crate::engine::text::{self, printable};
use crate::report::profile::align;
use crate::report::words::count;

const BAR_WIDTH: usize = 16;

/// A bar for `share` of the full width, to an eighth of a character and never empty.
fn bar(share: f64) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = ((share * (8 * BAR_WIDTH) as f64).round() as usize).clamp(1, 8 * BAR_WIDTH);
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}

/// Three significant digits, trailing zeros among them.
fn figure(value: f64) -> String {
    let rounded: f64 = text::number(value, 3).parse().unwrap_or(value);
    format!("{rounded:.*}", (2.0 - rounded.log10().floor()).clamp(0.0, 9.0) as usize)
}

fn spread(spread: f64) -> String {
    format!("±{:.1} %", 100.0 * spread)
}

fn error(max_error: f64, passed: bool) -> String {
    let mark = if passed { "" } else { "WRONG " };
    if max_error == 0.0 { format!("{mark}0") } else { format!("{mark}{max_error:.1e}") }
}

fn verdict(passed: bool) -> String {
    if passed { "ok" } else { "WRONG" }.to_owned()
}

fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::MIN_POSITIVE, f64::max)
}

/// A table under a title, with `left` as in [`align`], and lines of `notes` after it.
fn section(title: &str, headings: &[&str], rows: Vec<Vec<String>>, left: &[usize], notes: &[String]) -> String {
    let mut lines = vec![headings.iter().map(|&heading| heading.to_owned()).collect()];
    lines.extend(rows);
    let table = align(&lines, left);
    let body = table.lines().chain(notes.iter().map(String::as_str));
    body.fold(printable(title), |text, line| format!("{text}\n  {line}"))
}

impl Measurements {
    pub fn table(&self) -> String {
        let mut heading = format!("{}\n{}", printable(&self.benchmark.device.to_string()), self.caption());
        if self.benchmark.device.kind == DeviceKind::Software {
            heading += "\nThis adapter is software that runs on the CPU: its figures say little about a GPU.";
        }
        let mut sections = vec![heading, self.ceilings_section(), self.ladder_section(&self.ladder, true)];
        sections.extend(self.cpu_ladder.iter().map(|ladder| self.ladder_section(ladder, false)));
        sections.extend(self.sizes.iter().map(|sweep| self.sizes_section(sweep)));
        sections.extend(self.workgroups.iter().map(|points| workgroups_section(points)));
        let mut key = "Medians after a warm-up, ± half the distance between the quartiles.\n\
                       Ceiling kernels are timed by the GPU's clock where there is one, all else by the wall clock.\n\
                       Errors are the largest against f64, relative to max|f|."
            .to_owned();
        if let Some(serial) = &self.serial {
            let rate = figure(serial.gcells_per_s());
            let name = if self.benchmark.is_classic() { "the serial loop of `smoother`" } else { "naive on the CPU" };
            key += &format!("\nSpeed-ups are over {name}: {rate} Gcell-updates/s.");
        }
        sections.push(key);
        sections.join("\n\n")
    }

    fn ceilings_section(&self) -> String {
        let best = |unit| largest(self.ceilings.iter().filter(|other| other.unit == unit).map(|other| other.rate));
        let rows = self.ceilings.iter().map(|ceiling| {
            vec![
                ceiling.name.to_owned(),
                figure(ceiling.rate),
                ceiling.unit.to_owned(),
                spread(ceiling.timing.spread),
                bar(ceiling.rate / best(ceiling.unit)),
                text::seconds(ceiling.timing.seconds),
                error(ceiling.max_error, ceiling.passed),
                ceiling.what.clone(),
            ]
        });
        let note = format!("The copy kernel makes {} Gcell/s.", figure(self.copy_gcells_per_s()));
        section(
            "Ceilings",
            &["kernel", "rate", "", "spread", "", "time", "error"],
            rows.collect(),
            &[0, 2, 4, 7],
            &[note],
        )
    }

    /// `beside_copy` says that the copy kernel ran on the same device.
    fn ladder_section(&self, ladder: &Ladder, beside_copy: bool) -> String {
        let (leaps, steps): (Vec<&Rung>, Vec<&Rung>) = ladder.rungs.iter().partition(|rung| rung.is_leap());
        let is_sound = self.exam.as_ref().is_none_or(|exam| exam.mark() == Mark::Right);
        let may_rank = |rung: &Rung| rung.verdict.passed() && (is_sound || rung.asked != Strategy::Custom);
        let best = largest(steps.iter().filter(|rung| may_rank(rung)).map(|rung| rung.gcells_per_s()));
        let mut headings = vec!["strategy", "Gcell/s", "spread", "", "error"];
        headings.extend(self.serial.as_ref().map(|_| "speed-up"));
        if beside_copy {
            headings.extend(["rate÷copy", "time÷copy"]);
        }
        let rows = steps.iter().chain(&leaps).map(|rung| {
            let mut row = vec![
                if rung.asked == rung.ran {
                    rung.ran.to_string()
                } else {
                    format!("{} (ran {})", rung.asked, rung.ran)
                },
                figure(rung.gcells_per_s()),
                spread(rung.timing.spread),
                match (may_rank(rung), rung.is_leap()) {
                    (false, _) => "not ranked".to_owned(),
                    (true, true) => "equivalent".to_owned(),
                    (true, false) => bar(rung.gcells_per_s() / best),
                },
                error(rung.verdict.max_error, rung.verdict.passed()),
            ];
            row.extend(self.speedup(rung).map(|speedup| figure(speedup) + "×"));
            if beside_copy {
                row.extend([self.rate_over_copy(rung), self.time_in_copies(rung)].map(figure));
            }
            row
        });
        let mut notes: Vec<String> = ladder.rungs.iter().filter_map(|rung| self.shortcuts(rung)).collect();
        notes.extend(ladder.skipped.iter().map(|strategy| format!("{strategy}: too slow to time at this radius")));
        if beside_copy {
            notes.extend(self.kernel_note());
        }
        if ladder.device.kind == DeviceKind::Software {
            let traffic = |rung: &Rung| Some((rung.asked, rung.traffic.filter(|traffic| traffic.bus > 0.0)?));
            notes.extend(
                ladder.rungs.iter().filter_map(traffic).map(|(rung, traffic)| format!("{rung}: {}", traffic.on_bus())),
            );
        }
        section(&format!("The ladder on {}", ladder.device), &headings, rows.collect(), &[0, 3], &notes)
    }

    fn kernel_note(&self) -> Option<String> {
        let name = &self.benchmark.kernel.as_ref()?.name;
        let finding = self.exam.as_ref()?.finding().map(|finding| format!(": {finding}")).unwrap_or_default();
        Some(printable(&format!("custom is {name}{finding}")))
    }

    /// Where a rung was timed or checked on less than the whole job, a line that says so.
    fn shortcuts(&self, rung: &Rung) -> Option<String> {
        let parts = [
            (rung.shape != self.benchmark.shape).then(|| format!("on {} cells", rung.shape)),
            (rung.iterations != self.benchmark.iterations)
                .then(|| format!("timed over {}", count(rung.iterations, "iteration"))),
            (rung.checked_iterations != rung.iterations)
                .then(|| format!("checked after {}", count(rung.checked_iterations, "iteration"))),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        (!parts.is_empty()).then(|| format!("{}: {}", rung.asked, parts.join(", ")))
    }

    fn sizes_section(&self, sweep: &SizeSweep) -> String {
        let best = largest(sweep.points.iter().map(|point| point.gpu / point.cpu)).max(1.0);
        let rows = sweep.points.iter().map(|point| {
            let mut row = vec![format!("{0}×{0}", point.side)];
            row.extend([point.gpu, point.gpu_with_transfers, point.cpu].map(figure));
            let ratio = point.gpu / point.cpu;
            row.extend([spread(point.spread), figure(ratio) + "×", bar(ratio / best), verdict(point.passed)]);
            row
        });
        let overtakes = |side: Option<usize>| match side {
            Some(side) => format!("is ahead of all the CPU's cores from {side}×{side}"),
            None => "does not overtake the CPU at these sizes".to_owned(),
        };
        let notes = [
            format!("The GPU {}.", overtakes(sweep.gpu_overtakes_at)),
            format!("With one upload and one download it {}.", overtakes(sweep.gpu_with_transfers_overtakes_at)),
        ];
        let title = format!("Field size: {}, in {}", sweep.strategy, sweep.unit());
        let headings = ["cells", "GPU", "with transfers", "CPU", "spread", "GPU÷CPU", "", "check"];
        section(&title, &headings, rows.collect(), &[6, 7], &notes)
    }
}

impl SizeSweep {
    pub fn unit(&self) -> &'static str {
        if self.equivalent { "equivalent Gcell-updates/s" } else { "Gcell-updates/s" }
    }
}

fn workgroups_section(points: &[WorkgroupPoint]) -> String {
    let best = largest(points.iter().map(|point| point.gcells_per_s));
    let rows = points.iter().map(|point| {
        let [x, y] = point.workgroup;
        vec![
            point.strategy.to_owned(),
            format!("{x}×{y}"),
            figure(point.gcells_per_s),
            spread(point.spread),
            bar(point.gcells_per_s / best),
            verdict(point.passed),
        ]
    });
    section("Workgroup size", &["strategy", "block", "Gcell/s", "spread", "", "check"], rows.collect(), &[0, 4, 5], &[])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_have_three_digits() {
        assert_eq!([0.02, 9.996, 12_345.0].map(figure), ["0.0200", "10.0", "12300"]);
    }

    #[test]
    fn bars_are_in_proportion() {
        assert_eq!([0.0, 0.25, 0.28125].map(bar), ["▏", "████", "████▌"]);
        assert_eq!(bar(1.0).chars().count(), BAR_WIDTH);
    }
}
