//! Fields in bands: through a small GPU, through a small memory, and across MPI ranks. Each is held
//! to the result of the whole field on the CPU, which the engine's tests hold to the reference.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::{TempDir, tempdir};

use crate::common::{self, command, devices, has_gpu, json, read_npy, refuse, stderr, succeed, write_npy};

const ROWS: usize = 401;
const COLS: usize = 96;

/// A folder with `full.npy`, and `holes.npy`, whose missing cells are all far down.
fn inputs() -> TempDir {
    let dir = tempdir().unwrap();
    let cell = |index: usize| (index / COLS) as f32 / ROWS as f32 + (index * 7919 % 101) as f32 / 100.0;
    let holed = |index: usize| {
        if index > 250 * COLS && (index * 31 % 10 < 3 || index % COLS < 20) { f32::NAN } else { cell(index) }
    };
    let shape = [ROWS as u64, COLS as u64];
    write_npy(&dir.path().join("full.npy"), &shape, &(0..ROWS * COLS).map(cell).collect::<Vec<_>>());
    write_npy(&dir.path().join("holes.npy"), &shape, &(0..ROWS * COLS).map(holed).collect::<Vec<_>>());
    dir
}

/// Runs `job` whole, and as `in_parts` makes it, with a check. Both must end alike.
#[track_caller]
fn assert_same(dir: &Path, job: &str, in_parts: impl FnOnce(&str) -> Command) {
    let whole = json(&mut command(dir, &format!("run {job} --device cpu -o whole.npy")));
    let parts = json(&mut in_parts(&format!("run {job} --check -o parts.npy")));
    let [(_, wanted), (_, found)] = ["whole.npy", "parts.npy"].map(|name| read_npy(&dir.join(name)));
    let differs = |(a, b): (&f32, &f32)| (a - b).abs() > 1e-5 || a.is_nan() != b.is_nan();
    assert_eq!(wanted.iter().zip(&found).position(differs), None, "{job}");
    assert_eq!(
        (found.len(), &parts["iterations"], &parts["missing"]),
        (wanted.len(), &whole["iterations"], &whole["missing"]),
        "{job}"
    );
    for statistic in ["min", "max", "mean"] {
        assert!(
            (whole[statistic].as_f64().unwrap() - parts[statistic].as_f64().unwrap()).abs() < 1e-5,
            "{job}: {statistic}"
        );
    }
    assert_eq!(fs::read_dir(dir).unwrap().count(), 4, "{job} left a file behind");
}

const JOBS: [&str; 9] = [
    "full.npy -n 1 --sigma 3 --boundary fixed",
    "full.npy -n 150 --boundary wrap",
    "full.npy -n 40 --boundary x=zero,y=nearest --strategy fused",
    "holes.npy -n 25 --boundary wrap",
    "holes.npy -n 25 --missing conserve --boundary mirror",
    "holes.npy -n 25 --missing fill --boundary zero",
    // Between the changes of iterations 184 and 185 (by SciPy, 1.3007e-4 and 1.2911e-4), so that rounding cannot decide.
    "full.npy --until 1.296e-4 --boundary reflect",
    "holes.npy --until 3e-3 --stencil laplace --boundary x=fixed,y=wrap -n 900 --missing conserve",
    "holes.npy -n 5 --sigma 1 --preserve 0.3 --boundary wrap",
];

#[test]
fn streaming_gives_the_whole_fields_result() {
    let dir = inputs();
    for job in JOBS {
        // The smaller budget takes several passes.
        for memory in ["70K", "250K"] {
            assert_same(dir.path(), job, |args| command(dir.path(), &format!("{args} --device cpu --memory {memory}")));
        }
    }
}

#[test]
fn a_streamed_check_covers_everything_where_that_is_quick() {
    let report = json(&mut command(inputs().path(), "run full.npy -n 3 --memory 200K --check"));
    assert!(report["parity"]["coverage"].as_f64().unwrap() > 0.999_999);
}

#[test]
fn streaming_reads_and_writes_tiff_on_every_device() {
    let dir = inputs();
    succeed(&mut command(dir.path(), "run holes.npy -n 0 -o in.tif"));
    succeed(&mut command(dir.path(), "run holes.npy -n 8 -o whole.npy"));
    for device in devices() {
        succeed(&mut command(
            dir.path(),
            &format!("run in.tif -n 8 --memory 600K --device {device} -o out.tif --png out.png"),
        ));
        succeed(&mut command(dir.path(), "diff whole.npy out.tif"));
    }
}

#[test]
fn a_field_larger_than_the_gpu_goes_through_it_in_bands() {
    if !has_gpu() {
        return;
    }
    let dir = inputs();
    let small_gpu = |args: &str| {
        let mut command = command(dir.path(), &format!("{args} --device gpu"));
        command.env("SMOOTH_TUI_GPU", "memory:140000,staging");
        command
    };
    for job in [JOBS[2], JOBS[3]] {
        assert_same(dir.path(), job, small_gpu);
    }
    assert!(stderr(&small_gpu("run full.npy").output().unwrap()).contains("in bands"));
}

#[test]
fn what_cannot_be_streamed_is_refused_with_the_cause() {
    let dir = inputs();
    assert!(refuse(&mut command(dir.path(), "run full.npy --memory 1K")).contains("smallest band"));
    // The field fits twice over, but a PNG is built in memory.
    assert!(refuse(&mut command(dir.path(), "run full.npy --memory 300K -o out.png")).contains("written in bands"));
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_nothing_behind() {
    let dir = inputs();
    // A limit on the size of files stands in for the disk.
    let script = "trap '' XFSZ; ulimit -f 100; exec \"$0\" run full.npy -n 150 --memory 70K -o out.npy";
    assert!(
        refuse(Command::new("sh").current_dir(dir.path()).args(["-c", script, common::BINARY])).contains("too large")
    );
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn under_a_cap_on_memory_every_size_runs_whole_or_in_bands() {
    for side in [3500, 4000, 4500, 5000, 6000] {
        let script = format!("ulimit -v 500000; exec \"$0\" run --size {side} --until 10 --device cpu");
        succeed(Command::new("sh").env("RAYON_NUM_THREADS", "2").args(["-c", &script, common::BINARY]));
    }
}

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_just_runs_on_every_rank() {
    let dir = inputs();
    for rank in ["0", "1"] {
        let mut launched = command(dir.path(), &format!("run full.npy -o {rank}.npy"));
        succeed(launched.env("OMPI_COMM_WORLD_SIZE", "2").env("OMPI_COMM_WORLD_RANK", rank));
        assert_eq!(read_npy(&dir.path().join(format!("{rank}.npy"))).0, [ROWS as u64, COLS as u64]);
    }
}

#[cfg(feature = "mpi")]
mod ranks {
    use super::*;

    fn mpirun(dir: &Path, ranks: usize, args: &str) -> Command {
        let mut command = Command::new("mpirun");
        command.current_dir(dir).args(["-n", &ranks.to_string(), common::BINARY]).args(args.split(' '));
        // Open MPI's settings for a container with few cores, and for one machine.
        for name in ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"] {
            command.env(name, "1");
        }
        command
            .env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
            .env("OMPI_MCA_pml", "ob1")
            .env("OMPI_MCA_btl", "^tcp,openib,ofi,uct");
        command
    }

    #[test]
    fn one_two_and_three_ranks_give_the_one_process_result() {
        let dir = inputs();
        for (job, ranks) in JOBS.into_iter().flat_map(|job| [(job, 2), (job, 3)]).chain([(JOBS[1], 1), (JOBS[7], 1)]) {
            assert_same(dir.path(), job, |args| mpirun(dir.path(), ranks, &format!("{args} --device cpu")));
        }
        if has_gpu() {
            assert_same(dir.path(), JOBS[3], |args| mpirun(dir.path(), 2, &format!("{args} --device gpu")));
        }
    }

    #[test]
    fn ranks_stream_their_rows_under_a_cap_on_memory() {
        let dir = inputs();
        for job in JOBS {
            assert_same(dir.path(), job, |args| mpirun(dir.path(), 2, &format!("{args} --device cpu --memory 100K")));
        }
    }

    #[test]
    fn ranks_need_no_output() {
        let dir = inputs();
        let report = json(&mut mpirun(dir.path(), 2, &format!("run {} --device cpu --check", JOBS[6])));
        assert_eq!((&report["iterations"], &report["parity"]["passed"]), (&185.into(), &true.into()));
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 2);
    }

    #[test]
    fn ranks_that_name_different_files_are_separate_jobs() {
        let dir = inputs();
        let mut launch = mpirun(dir.path(), 2, "run full.npy -n 9 -o a.npy");
        succeed(launch.args([":", "-n", "1", common::BINARY]).args("run holes.npy -n 4 -o b.npy".split(' ')));
        for (job, output) in [("full.npy -n 9", "a.npy"), ("holes.npy -n 4", "b.npy")] {
            succeed(&mut command(dir.path(), &format!("run {job} -o alone.npy")));
            succeed(&mut command(dir.path(), &format!("diff alone.npy {output}")));
        }
        let mut at_odds = mpirun(dir.path(), 1, "run full.npy -n 9 -o c.npy");
        at_odds.args([":", "-n", "1", common::BINARY]).args("run full.npy -n 4 -o c.npy".split(' '));
        assert!(refuse(&mut at_odds).contains("differ in how"));
    }

    #[test]
    fn a_failing_rank_ends_the_job_with_its_message_and_no_output() {
        let dir = inputs();
        let job = "run full.npy -n 50 -o out.npy";
        let mut one_bad_rank = mpirun(dir.path(), 2, &format!("{job} --device cpu"));
        one_bad_rank.args([":", "-n", "1", common::BINARY]).args(job.split(' ')).args(["--device", "nonesuch"]);
        let message = refuse(&mut one_bad_rank);
        assert_eq!(message.matches("rank 2: device nonesuch: no such").count(), 1, "{message}");
        assert_eq!(refuse(&mut mpirun(dir.path(), 3, "run absent.npy -o out.npy")).matches("absent.npy").count(), 1);
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 2);
    }
}
