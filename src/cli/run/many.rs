//! Many files on one device. While one is smoothed, the next is read and the last is written.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};

use super::args::RunArgs;
use super::progress::Progress;
use super::summary;
use super::tiles::{Mosaics, Pair, Tiles};
use super::work::{Destination, FileRun};
use crate::cli::{Outcome, output};
use crate::engine::Engine;
use crate::engine::device::{DeviceChoice, Fallback};
use crate::engine::run::{Observer, Report};
use crate::engine::team::Alone;
use crate::format::{Output, Reading, is_same_file, name_for_output};

/// The largest slice that is read ahead, and its part of `--memory`.
const AHEAD_BYTES: u64 = 256 << 20;
const AHEAD_PART: u64 = 16;

struct Smoothed<'a> {
    work: FileRun<'a>,
    output: Option<Output>,
    reports: Vec<Report>,
}

pub fn run(args: &RunArgs) -> Result<Outcome> {
    let pairs = pairs(args)?;
    // A device that does not exist is no fault of any one file.
    let request = &args.smoothing.given.request;
    if let Some(device) = &request.device
        && *device != DeviceChoice::Auto
    {
        device.resolve(Fallback::Cpu)?;
    }
    let Mosaics { tiles, order, notices } = &Mosaics::find(args, &pairs)?;
    if let Some(folder) = &args.output {
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    let (pairs, progress) = (&pairs, &Progress::new(pairs.len(), request.until.is_some()));
    notices.iter().for_each(|notice| progress.notice(notice.clone()));
    let outcome = thread::scope(|scope| {
        let ((to_engine, opened), (to_writer, smoothed)) = (sync_channel(0), sync_channel(0));
        scope.spawn(move || {
            order.iter().try_for_each(|&file| to_engine.send(open(args, &pairs[file], &tiles[file])).ok())
        });
        let writer = scope.spawn(move || write_each(pairs, order, smoothed, progress));
        let mut engine = Engine::default();
        for (file, opened) in opened.into_iter().enumerate() {
            progress.begin_file(file);
            let done = opened.and_then(|(work, first, mut output): (FileRun, Reading, Option<Output>)| {
                let destination = output.as_mut().map_or(Destination::Nowhere, Destination::Own);
                let reports = work.smooth(&mut engine, Some(first), destination, None, progress, &Alone)?;
                Ok(Smoothed { work, output, reports })
            });
            if to_writer.send(done).is_err() {
                break;
            }
        }
        drop(to_writer);
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    progress.finish();
    outcome
}

/// Refuses what would go wrong for the files together, before any work.
fn pairs(args: &RunArgs) -> Result<Vec<Pair<'_>>> {
    let of_one = [("--png", &args.png), ("--gif", &args.gif), ("--stats", &args.stats), ("--trace", &args.trace)];
    for (flag, is_given) in
        of_one.map(|(flag, path)| (flag, path.is_some())).into_iter().chain([("--profile", args.profile)])
    {
        ensure!(!is_given, "{flag} describes one file; leave it out, or name one input and its output");
    }
    if let Some(path) = &args.output
        && !args.writes_to_folder()
    {
        bail!("several inputs need a folder for their outputs, as in -o out/, not -o {}", path.display());
    }
    let inputs = || args.input.file.iter().chain(&args.more_files);
    let read: HashMap<PathBuf, &PathBuf> =
        inputs().filter_map(|input| Some((input.canonicalize().ok()?, input))).collect();
    let (mut pairs, mut taken) = (vec![], HashMap::new());
    for input in inputs() {
        ensure!(input != "-", "standard input has no name for an output; give it a run of its own, with -o FILE");
        let output = args.output.as_ref().map(|folder| folder.join(name_for_output(input)));
        if let Some(output) = &output {
            if let Some(earlier) = taken.insert(output.clone(), input) {
                bail!("{} and {} would both be written to {}", earlier.display(), input.display(), output.display());
            }
            // Files that are opened later would find the new one.
            let is_mask = args.input.choice.mask.as_ref().is_some_and(|mask| is_same_file(mask, output));
            ensure!(
                !is_mask,
                "{} is the mask, and would be replaced during the run; leave it out of the inputs",
                output.display()
            );
            if let Some(other) = output.canonicalize().ok().and_then(|path| read.get(&path))
                && !is_same_file(input, output)
            {
                bail!("the output of {} would replace the input {}", input.display(), other.display());
            }
        }
        pairs.push((input.as_path(), output));
    }
    Ok(pairs)
}

fn open<'a>(args: &'a RunArgs, (input, path): &Pair, tiles: &Tiles) -> Result<(FileRun<'a>, Reading, Option<Output>)> {
    let work = FileRun::open(args, &args.input.choice.origin(input.into()), path.clone(), tiles)?;
    let output = work.create_output(&Alone)?;
    let mut first = work.tasks[0].source()?;
    first.read_ahead(args.memory.map_or(AHEAD_BYTES, |cap| AHEAD_BYTES.min(cap / AHEAD_PART)))?;
    Ok((work, first, output))
}

/// Commits each output as it comes, in `order`, and reports the files in the order of the inputs.
fn write_each(
    pairs: &[Pair],
    order: &[usize],
    smoothed: Receiver<Result<Smoothed>>,
    progress: &Progress,
) -> Result<Outcome> {
    let (mut failures, mut outcome) = (0, Outcome::Done);
    let (mut waiting, mut next) = (HashMap::new(), 0);
    for (&file, smoothed) in order.iter().zip(smoothed) {
        let line = smoothed.and_then(|Smoothed { work, output, reports }| {
            output.map(Output::commit).transpose()?.into_iter().flatten().for_each(|notice| progress.notice(notice));
            if !reports.iter().all(Report::succeeded) {
                outcome = Outcome::CheckFailed;
            }
            Ok(summary::line(&work, reports))
        });
        waiting.insert(file, line);
        while let Some(line) = waiting.remove(&next) {
            match line {
                Ok(line) => progress.above(|| output::print(line))?,
                Err(error) => {
                    failures += 1;
                    let input = pairs[next].0.display().to_string();
                    let error = if error.to_string().contains(&input) { error } else { error.context(input) };
                    progress.above(|| output::error(&error));
                }
            }
            next += 1;
        }
    }
    ensure!(failures == 0, "{failures} of {} files failed", pairs.len());
    Ok(outcome)
}
