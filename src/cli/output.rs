//! Results go to stdout; notices and errors to stderr, one line each.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use serde_json::json;

use crate::engine::{self, ErrorKind};

const EXCERPT_WIDTH: usize = 160;

/// How a command that met no error ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    CheckFailed,
}

/// Prints a result and a newline. A reader that has closed the pipe wanted no more.
pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print(format_args!("{value:#}"))
}

/// Prints a result to stderr, for when stdout holds the array or the JSON.
pub fn aside(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn notice(text: impl Display) {
    to_stderr("note", &text.to_string());
}

pub fn error(error: &anyhow::Error) {
    // The engine knows no flags, so the way out is added here.
    let advice = match error.downcast_ref::<engine::Error>() {
        Some(cause) if cause.kind() == ErrorKind::NoSuchDevice => "; `smooth-tui devices` says what --device can take",
        Some(cause) if cause.is_gpu_failure() => "; --device cpu does not need the GPU",
        _ => "",
    };
    to_stderr("error", &format!("{error:#}{advice}"));
    if let Some(diagnostic) = error.downcast_ref::<engine::Error>().and_then(engine::Error::diagnostic) {
        diagnostic.excerpt.iter().for_each(|excerpt| aside(&excerpt.lines(EXCERPT_WIDTH).join("\n")));
        diagnostic.notes.iter().for_each(notice);
    }
}

/// For a script that marks kernels. Where the kernel is to blame, `parity` has the reason too, as it has a wrong one's.
pub fn error_as_json(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let mut object = json!({"error": message});
    if let Some(diagnostic) = error.downcast_ref::<engine::Error>().and_then(engine::Error::diagnostic) {
        let lines: Vec<_> = diagnostic.excerpt.iter().map(|excerpt| excerpt.line).collect();
        object["parity"] = json!({"passed": false, "faults": ["invalid"], "finding": message, "lines": lines});
    }
    // The error itself follows on stderr.
    let _ = print(object);
}

fn to_stderr(label: &str, text: &str) {
    // With stderr gone there is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{label}: {}", crate::engine::text::printable(text));
}
