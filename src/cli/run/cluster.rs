//! `run` as one rank of an MPI job.

use anyhow::Result;

use super::RunArgs;
use crate::cli::Outcome;

/// Whether an MPI launcher started this process as one of several.
pub fn is_launched() -> bool {
    let several = |name: &str| std::env::var(name).is_ok_and(|size| size.parse().is_ok_and(|size: u64| size > 1));
    // Slurm's PMIx plugin gives a rank, and leaves the size to Slurm's own variable.
    let under_pmix = std::env::var_os("PMIX_RANK").is_some() && several("SLURM_STEP_NUM_TASKS");
    under_pmix || ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"].into_iter().any(several)
}

#[cfg(not(feature = "mpi"))]
pub fn main(_args: &RunArgs) -> Result<Outcome> {
    let rank = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"].into_iter().find_map(|name| std::env::var(name).ok());
    if rank.is_some_and(|rank| rank != "0") {
        // The launcher ends the job when any rank fails, perhaps before rank 0 has said why.
        return Ok(Outcome::Done);
    }
    anyhow::bail!(
        "this build has no MPI, so every rank would do all the work; install one that has: cargo install --features mpi --path ."
    )
}

#[cfg(feature = "mpi")]
pub fn main(args: &RunArgs) -> Result<Outcome> {
    use crate::engine::ranks::{Ranks, ReportedElsewhere};

    let ranks = Ranks::join()?;
    match with_mpi::run(args, &ranks) {
        // The job's status is rank 0's, and the launcher must not end it before it has spoken.
        Err(error) if error.is::<ReportedElsewhere>() => Ok(Outcome::Done),
        outcome => outcome,
    }
}

#[cfg(feature = "mpi")]
mod with_mpi {
    use std::path::PathBuf;

    use anyhow::{Context, Result, ensure};

    use super::super::{CHECK_SECONDS, RunArgs, Task, evidence::Evidence, progress::Bar, report::Report};
    use crate::{
        cli::Outcome,
        engine::{field::RowSink, ranks::Ranks, spans::host_phase},
        format::Output,
    };

    pub fn run(args: &RunArgs, ranks: &Ranks) -> Result<Outcome> {
        let leads = ranks.rank() == 0;
        let task = ranks.agree(supported(args).and_then(|()| Task::new(args)))?;
        let lead = ranks.agree(leads.then(|| Lead::new(&task)).transpose())?;
        let (mut report, output, shared) =
            lead.map_or((None, None, Vec::new()), |lead| (Some(lead.report), lead.output, lead.shared));
        let shared = PathBuf::from(String::from_utf8_lossy(&ranks.broadcast(0, shared)).into_owned());

        let (shape, mut spans) = (task.selection.shape(), Vec::new());
        let bar = Bar::new(&task.job, task.selection.layers());
        for layer in 0..task.selection.layers() {
            let mut source = task.selection.rows(layer);
            let show = bar.of_layer(layer);
            let (result, mut account) = ranks.smooth(&task.job, &mut source, &mut spans, &|done| {
                if leads {
                    show(done)
                }
            })?;
            account.check.tolerance = args.smoothing.tolerance;
            let verdict = ranks.agree((|| {
                let sink = args
                    .output
                    .as_deref()
                    .map(|path| Output::join(&shared, path, &task.selection, layer))
                    .transpose()?;
                let mut evidence = Evidence::new(shape, sink, args.smoothing.check, None);
                host_phase(&mut spans, "write", || {
                    evidence.write(ranks.share(ranks.rank(), shape).start, result.values())
                })?;
                args.smoothing
                    .check
                    .then(|| evidence.verdict(&account.check, &mut source, CHECK_SECONDS, 0))
                    .transpose()
            })())?;
            let verdict = verdict.map(|verdict| ranks.merge_verdicts(verdict));
            if let Some(report) = &mut report {
                bar.above(|| report.notify(source.notices()));
                report.add(account, verdict);
            }
        }
        drop(bar);
        let Some(mut report) = report else { return Ok(Outcome::Done) };
        report.notify(output.map(Output::commit).transpose()?.unwrap_or_default());
        report.finish(spans)
    }

    fn supported(args: &RunArgs) -> Result<()> {
        for (flag, given) in
            [("--png", args.png.is_some()), ("--gif", args.gif.is_some()), ("--memory", args.memory.is_some())]
        {
            ensure!(!given, "{flag} does not work across MPI ranks; leave it out, or run one process");
        }
        ensure!(
            args.input.file.as_deref().is_none_or(|path| path.as_os_str() != "-"),
            "MPI ranks cannot share standard input; name a file"
        );
        Ok(())
    }

    /// What rank 0 alone has.
    struct Lead<'a> {
        report: Report<'a>,
        output: Option<Output>,
        /// The path of the unfinished output.
        shared: Vec<u8>,
    }

    impl<'a> Lead<'a> {
        fn new(task: &'a Task<'a>) -> Result<Self> {
            let output = task.create_output(true)?;
            ensure!(output.as_ref().is_none_or(Output::streams), "MPI ranks write only .npy, TIFF and FITS files");
            let shared = output.as_ref().map(Output::shared_path).transpose()?;
            let shared = shared
                .map_or(Some(""), |path| path.to_str())
                .context("under MPI the output's name must be UTF-8")?
                .into();
            let mut report = Report::new(task)?;
            report.notify(task.notices.clone());
            Ok(Self { report, output, shared })
        }
    }
}
