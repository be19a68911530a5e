//! `run` under an MPI launcher.

use super::args::RunArgs;
use crate::engine::Result;
use crate::engine::team::{Alone, Team};

/// The processes that share this one's job: the launcher's ranks that name the same files.
pub fn team(args: &RunArgs) -> Result<Box<dyn Team>> {
    let several = |name: &str| std::env::var(name).is_ok_and(|size| size.parse().is_ok_and(|size: u64| size > 1));
    // Slurm's PMIx plugin gives a rank, and leaves the size to Slurm's own variable.
    let under_pmix = std::env::var_os("PMIX_RANK").is_some() && several("SLURM_STEP_NUM_TASKS");
    let is_launched =
        under_pmix || ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"].into_iter().any(several);
    if is_launched { launched_team(args) } else { Ok(Box::new(Alone)) }
}

#[cfg(not(feature = "mpi"))]
fn launched_team(_args: &RunArgs) -> Result<Box<dyn Team>> {
    crate::cli::output::notice(
        "this build has no MPI, so each rank does its whole job; one built with --features mpi shares a job",
    );
    Ok(Box::new(Alone))
}

#[cfg(feature = "mpi")]
fn launched_team(args: &RunArgs) -> Result<Box<dyn Team>> {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use crate::engine::team::ranks::Ranks;

    let files = [&args.input.file, &args.output].map(|path| std::path::absolute(path.as_ref()?).ok());
    // Ranks that write nothing cannot spoil each other's output, so other options make other jobs.
    let work = args.output.is_none().then(|| args.work());
    Ok(Box::new(Ranks::join(BuildHasherDefault::<DefaultHasher>::default().hash_one((files, work)))?))
}
