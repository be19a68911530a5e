//! The `kernel check` command.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::ProgressBar;
use unicode_width::UnicodeWidthStr;

use crate::cli::request::{RequestArgs, Takes};
use crate::cli::{Outcome, output};
use crate::engine::text::printable;
use crate::format::wgsl;
use crate::report::marking::{Marker, Verdict};
use crate::report::words::count;

const DETAILS: &str = "\
A kernel is right if it matches the reference at several sizes and radii and has no race, wrong if
it does not, and invalid if it cannot run. Only a right one is timed.

Exit status: 0 if all are right, 1 if not, 2 an error.

Examples:
  smooth-tui kernel check handed-in/*.wgsl
  smooth-tui kernel check handed-in/*.wgsl --stencil laplace --json";

/// Mark kernels: at several sizes and radii, for races, and for speed
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct CheckArgs {
    #[arg(value_name = "FILE.wgsl", required = true)]
    files: Vec<PathBuf>,

    /// Print one JSON object a line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    given: RequestArgs<Self>,
}

impl Takes for CheckArgs {
    fn takes(option: &str) -> bool {
        matches!(option, "device" | "stencil" | "boundary" | "sigma" | "radius")
    }
}

pub fn main(args: &CheckArgs) -> Result<Outcome> {
    let mut marker = Marker::new(&args.given.request)?;
    let names: Vec<_> = args.files.iter().map(|file| file.to_string_lossy()).collect();
    let width = names.iter().map(|name| printable(name).width()).max().unwrap_or(0);
    // It has no ticker: a thread that redraws would disturb the timings.
    let status = ProgressBar::new_spinner();
    let (mut verdicts, mut unsearched) = (Vec::new(), 0);
    for (file, name) in args.files.iter().zip(&names) {
        status.set_message(format!("marking {}, {} of {}", printable(name), verdicts.len() + 1, names.len()));
        let marked = marker.mark(wgsl::read_kernel(file)).inspect_err(|_| status.finish_and_clear())?;
        let text = if args.json { marked.json(name).to_string() } else { marked.text(name, width) };
        status.suspend(|| output::print(text))?;
        verdicts.push(marked.verdict);
        unsearched += usize::from(marked.is_unsearched());
    }
    status.finish_and_clear();
    let [right, wrong, invalid] = [Verdict::Right, Verdict::Wrong, Verdict::Invalid]
        .map(|wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count());
    if !args.json {
        let (all, setting) = (count(verdicts.len() as u64, "kernel"), marker.setting());
        let doubt = if unsearched > 0 { format!(" ({unsearched} with races not ruled out)") } else { String::new() };
        output::print(format_args!("\n{all}: {right} right{doubt}, {wrong} wrong, {invalid} invalid; {setting}"))?;
    }
    Ok(if right == verdicts.len() { Outcome::Done } else { Outcome::CheckFailed })
}
