//! The outcome of a check, in words and as JSON.

use serde_json::{Value, json};

use crate::engine::check::Verdict;
use crate::engine::op::wgsl::Exam;
use crate::engine::op::wgsl::fault::Symptoms;
use crate::engine::run::Report;
use crate::engine::text::number;

impl Report {
    /// Labels and their lines. There are none without a check.
    pub fn parity_lines(&self) -> Vec<(&'static str, String)> {
        let Some(verdict) = &self.verdict else { return Vec::new() };
        let fault = self.exam.as_ref().and_then(|exam| exam.fault.as_ref());
        let line = match fault {
            Some(fault) if self.failed_only_exam && fault.symptoms.is_none() => {
                "FAIL: every cell came out right on this device, but the kernel has a fault".to_owned()
            }
            _ => parity_line(verdict, self.failed_only_exam),
        };
        let mut lines = vec![("parity", line)];
        lines.extend(self.exam.as_ref().and_then(Exam::finding).map(|finding| ("kernel", finding)));
        lines.extend(self.exam.iter().flat_map(Exam::quoted_lines).map(|quoted| ("", quoted)));
        lines.extend(fault.and_then(|fault| worst_cell_line(fault.symptoms.as_ref()?)).map(|line| ("noise", line)));
        lines
    }

    pub fn parity_json(&self) -> Option<Value> {
        let verdict = self.verdict?;
        let mut parity = json!({
            // JSON has no infinity.
            "max_error": verdict.max_error.min(f64::MAX),
            "tolerance": verdict.tolerance,
            "row": verdict.row,
            "col": verdict.col,
            "passed": verdict.passed(),
            "coverage": verdict.coverage,
        });
        if let Some(exam) = &self.exam {
            exam.add_to(&mut parity);
        }
        Some(parity)
    }
}

impl Exam {
    pub fn add_to(&self, object: &mut Value) {
        object["faults"] = json!(self.kinds());
        object["finding"] = json!(self.finding());
        object["lines"] = json!(self.excerpts().iter().map(|excerpt| excerpt.line).collect::<Vec<_>>());
    }

    /// The lines of source that the finding names, each after its number.
    pub fn quoted_lines(&self) -> Vec<String> {
        const WIDTH: usize = 110;
        self.excerpts().iter().map(|excerpt| excerpt.lines(WIDTH)).map(|[text, _carets]| text).collect()
    }
}

fn worst_cell_line(symptoms: &Symptoms) -> Option<String> {
    let (row, col) = symptoms.worst?;
    let [found, expected] = [&symptoms.found, &symptoms.expected].map(|field| number(field.get(row, col).into(), 6));
    let state = if symptoms.is_unwritten(row, col) { "is never written".to_owned() } else { format!("holds {found}") };
    Some(format!("the worst cell, at row {row} col {col}, {state}, and should hold {expected}"))
}

fn parity_line(verdict: &Verdict, is_of_exam: bool) -> String {
    let coverage = match verdict.coverage {
        _ if is_of_exam => "that is on noise, since this run hides the fault".to_owned(),
        all if all > 1.0 - 1e-9 => "every cell compared".to_owned(),
        part => format!("{} % of the cells compared, in windows on edges and seams", number(100.0 * part, 2)),
    };
    format!(
        "{}: worst error {} of max|f| ({} allowed), at row {} col {}; {coverage}{}",
        if verdict.passed() { "ok" } else { "FAIL" },
        number(verdict.max_error, 2),
        number(verdict.tolerance, 2),
        verdict.row,
        verdict.col,
        if verdict.uncut { "; the leap left the Gaussian's tails uncut, which may add 3e-4" } else { "" }
    )
}
