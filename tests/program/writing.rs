//! Outputs: every format reads back, and a failure harms nothing.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::common::{self, command, json, refuse, stderr, succeed, write_npy};

/// A scratch folder with copies of some of tests/inputs.
fn folder(names: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in names {
        fs::copy(common::input(name), folder.path().join(name)).unwrap();
    }
    folder
}

fn run(folder: &TempDir, args: &str) -> Command {
    command(folder.path(), &format!("run --device cpu {args}"))
}

#[test]
fn every_format_holds_the_values_of_every_other() {
    let inputs = ["strips.tif", "imagej.tif", "hdf5.nc", "classic.nc", "rice.fits", "rgba.png"];
    let folder = folder(&inputs);
    let one = ["npy", "csv", "tsv", "txt", "asc", "tif", "nc", "fits", "png"].map(|extension| ("1", extension));
    let all = ["npy", "tif", "nc", "fits"].map(|extension| ("all", extension));
    for input in inputs {
        for (slice, extension) in one.into_iter().chain(all) {
            succeed(&mut run(&folder, &format!("{input} -n 0 --slice {slice} -o out.{extension}")));
            succeed(&mut command(
                folder.path(),
                &format!("diff {input} out.{extension} --slice {slice} --tolerance 0"),
            ));
        }
    }
    succeed(&mut run(&folder, "rgba.png -n 0 --slice all -o out.png"));
    succeed(&mut command(folder.path(), "diff rgba.png out.png --slice all --tolerance 0"));
}

#[test]
fn a_window_stays_where_it_was() {
    let folder = folder(&["strips.tif", "grid.asc", "hdf5.nc"]);
    for (input, output, first_cell) in [
        ("strips.tif", "out.tif", "x 500105 m y 4099925 m"),
        ("strips.tif", "out.nc", "x 500105 m y 4099925 m"),
        ("strips.tif", "out.asc", "x 500105 m y 4099925 m"),
        ("grid.asc", "out.tif", "x 500105 y 4099925"),
        ("hdf5.nc", "out.nc", "180°E 60°N"),
        ("hdf5.nc", "out.tif", "180°E 60°N"),
    ] {
        succeed(&mut run(&folder, &format!("{input} --slice 0 --window 2,3,2,2 -o {output}")));
        assert_eq!(
            json(&mut command(folder.path(), &format!("info {output}")))["fields"][0]["first_cell"],
            first_cell,
            "{input} to {output}"
        );
    }
    assert!(
        stderr(&run(&folder, "hdf5.nc --slice 0 -o out.asc").output().unwrap())
            .contains("cannot take this input's coordinates")
    );
}

#[test]
fn a_result_that_lands_on_nodata_stays_valid() {
    let folder = folder(&[]);
    fs::write(folder.path().join("a.asc"), "ncols 1\nnrows 1\nNODATA_value 0\n1e-60").unwrap();
    for output in ["b.asc", "b.tif", "b.nc"] {
        succeed(&mut run(&folder, &format!("a.asc -n 0 -o {output}")));
        assert_eq!(json(&mut command(folder.path(), &format!("info {output}")))["fields"][0]["missing"], 0, "{output}");
    }
}

#[test]
fn what_cannot_be_written_is_refused_and_leaves_nothing() {
    let folder = folder(&["strips.tif"]);
    let before = fs::read(folder.path().join("strips.tif")).unwrap();
    // With this much work, a refusal that came after it would never come.
    let endless = "--size 2000 -n 900000000 --strategy naive";
    for (args, cause) in [
        (&*format!("{endless} -o none/out.npy"), "the folder none does not exist"),
        (&format!("{endless} -o out.xyz"), "its extension must name a format"),
        ("strips.tif --slice all -o out.csv", ".csv holds one slice, not 3"),
        ("strips.tif --slice 0 -o ./strips.tif", "--force"),
        ("--size 8 -o out.png", "whole numbers from 0 to 65535"),
    ] {
        let message = refuse(&mut run(&folder, args));
        assert!(message.contains(cause), "{args}: {message}");
    }
    assert_eq!(common::files_in(folder.path()), ["strips.tif"]);
    assert_eq!(fs::read(folder.path().join("strips.tif")).unwrap(), before);
    succeed(&mut run(&folder, "strips.tif --slice all --nodata 0 -n 0 -o strips.tif --force"));
    assert_eq!(json(&mut command(folder.path(), "info strips.tif"))["fields"][0]["min"], 1.0);
}

/// The notices of a run that succeeds.
fn notices(folder: &TempDir, args: &str) -> String {
    let output = run(folder, args).output().unwrap();
    assert!(output.status.success(), "{args}: {}", stderr(&output));
    stderr(&output)
}

#[test]
fn a_cell_keeps_its_size_in_any_unit() {
    let folder = folder(&["km.nc", "grid.asc", "stack.ome.tif"]);
    fs::write(folder.path().join("grid.prj"), r#"PROJCS["a",UNIT["Foot",0.3048]]"#).unwrap();
    for (input, size) in [("km.nc", "2000 m × 2000 m"), ("grid.asc", "9.144 m × 9.144 m")] {
        for output in ["out.tif", "out.asc", "out.nc"] {
            succeed(&mut run(&folder, &format!("{input} -o {output}")));
            let info = json(&mut command(folder.path(), &format!("info {output}")));
            assert_eq!(info["fields"][0]["cell_size"]["text"], size, "{input} to {output}");
        }
    }
    succeed(&mut run(&folder, "stack.ome.tif --slice all --window 1,1,3,4 -o out.ome.tif"));
    let info = &json(&mut command(folder.path(), "info out.ome.tif"))["fields"][0];
    assert_eq!(info["cell_size"]["text"], "0.2 µm × 0.2 µm");
    assert_eq!(
        info["dimensions"],
        serde_json::json!([{"name": "z", "length": 2, "spacing": null}, {"name": "channel", "length": 3, "spacing": null}])
    );
    assert!(notices(&folder, "stack.ome.tif --slice 1,2 -o one.tif").contains("OME metadata"));
    assert_eq!(json(&mut command(folder.path(), "info one.tif"))["fields"][0]["cell_size"], info["cell_size"]);
}

#[test]
fn a_width_is_a_length_on_the_ground() {
    let folder = folder(&["mercator.tif", "mars.tif", "lon-lat.nc", "imagej.tif"]);
    for (input, width, cells) in [
        // Mercator doubles lengths at 60°, and a degree is 59.2747 km on Mars.
        ("mercator.tif", "50m", "1"),
        ("mars.tif", "59.2747km", "1"),
        ("lon-lat.nc", "2deg", "1"),
        // Rows are 2° of longitude apart, and the central latitude is 5°.
        ("lon-lat.nc", "222.39km", "x=1.00382,y=1"),
        ("imagej.tif --slice 0", "0.5µm", "1"),
        ("imagej.tif --slice 0", "500nm", "1"),
    ] {
        succeed(&mut run(&folder, &format!("{input} --sigma {width} --radius 3 -o a.npy")));
        succeed(&mut run(&folder, &format!("{input} --sigma {cells} --radius 3 -o b.npy")));
        succeed(&mut command(folder.path(), "diff a.npy b.npy --tolerance 1e-5"));
    }
}

#[test]
fn what_is_no_picture_is_not_smoothed_in_silence() {
    let folder = folder(&["time-last.nc", "classic.nc"]);
    assert!(refuse(&mut run(&folder, "time-last.nc --slice 0:2")).contains(r#"transpose(..., "lat", "lon")"#));
    assert!(notices(&folder, "time-last.nc --slice 0").contains("lon × time"));
    succeed(&mut command(folder.path(), "info time-last.nc"));
    assert!(!notices(&folder, "classic.nc --slice all").contains("last two"));
}

#[test]
fn a_png_does_not_round_the_field_away() {
    let folder = folder(&[]);
    for (values, fits) in [([0.1, 0.9], false), ([0.0, 1.0], true), ([0.1, 900.4], true)] {
        write_npy(&folder.path().join("a.npy"), &[1, 2], &values);
        let output = run(&folder, "a.npy -n 0 -o a.png").output().unwrap();
        assert_eq!((output.status.success(), stderr(&output).contains("--png")), (fits, !fits), "{values:?}");
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
    use std::process::{Child, Stdio};
    use std::sync::Arc;
    use std::sync::atomic::AtomicBool;
    use std::time::{Duration, Instant};

    use rustix::process::{Pid, Signal, kill_process};

    use super::*;

    #[test]
    fn a_link_stays_a_link_and_a_private_file_private() {
        let folder = folder(&["table.csv"]);
        let target = folder.path().join("table.csv");
        fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
        symlink("table.csv", folder.path().join("link.csv")).unwrap();
        succeed(&mut run(&folder, "--pattern plate --size 2 -n 0 -o link.csv"));
        assert_eq!(fs::read_to_string(&target).unwrap(), "1,1\n0,0\n");
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(folder.path().join("link.csv").is_symlink());
    }

    #[test]
    fn a_full_disk_is_an_error_and_keeps_the_old_file() {
        let folder = folder(&[]);
        succeed(&mut run(&folder, "--size 8 -o /dev/null"));
        assert!(refuse(&mut run(&folder, "--size 8 -o /dev/full")).contains("cannot write /dev/full: No space"));
        for name in ["old.npy", "old.csv"] {
            fs::write(folder.path().join(name), "old").unwrap();
            let script = format!("ulimit -f 8; exec \"$0\" run --device cpu --size 200 -o {name}");
            let message = refuse(Command::new("sh").current_dir(&folder).args(["-c", &script, common::BINARY]));
            assert!(message.contains(&format!("cannot write {name}")), "{message}");
            assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), "old");
        }
        assert_eq!(common::files_in(folder.path()), ["old.csv", "old.npy"]);
    }

    /// Waits for `condition`, but not for ever.
    fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
        let deadline = Instant::now() + Duration::from_secs(60);
        while Instant::now() < deadline {
            if condition() {
                return true;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        false
    }

    fn has_open(child: &Child, is_wanted: impl Fn(&Path) -> bool) -> bool {
        let open = fs::read_dir(format!("/proc/{}/fd", child.id())).into_iter().flatten();
        open.flatten().any(|entry| fs::read_link(entry.path()).is_ok_and(|link| is_wanted(&link)))
    }

    #[test]
    fn an_input_rewritten_during_a_streamed_run_is_an_error() {
        let folder = folder(&[]);
        let input = folder.path().join("in.npy");
        write_npy(&input, &[2000, 1000], &vec![1.0; 2_000_000]);
        fs::write(folder.path().join("old.npy"), "old").unwrap();
        let mut command = run(&folder, "in.npy -n 300 --strategy naive --memory 8M -o old.npy");
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        assert!(comes_true(|| has_open(&child, |link| link == input)));
        // The last cell is rewritten for as long as the run lasts, so some read comes after a change.
        let file = fs::File::options().write(true).open(&input).unwrap();
        let last_cell = file.metadata().unwrap().len() - 4;
        assert!(comes_true(|| {
            file.write_all_at(&2f32.to_le_bytes(), last_cell).unwrap();
            child.try_wait().unwrap().is_some()
        }));
        let output = child.wait_with_output().unwrap();
        assert!(output.status.code() == Some(2) && stderr(&output).contains("changed while"), "{}", stderr(&output));
        assert_eq!(fs::read_to_string(folder.path().join("old.npy")).unwrap(), "old");
    }

    #[test]
    fn a_signal_leaves_no_partial_file() {
        let folder = folder(&[]);
        fs::write(folder.path().join("old.npy"), "old").unwrap();
        // A background job ignores SIGINT and hands that on. A signal that has a handler is reset for a child instead.
        signal_hook::flag::register_conditional_default(signal_hook::consts::SIGINT, Arc::new(AtomicBool::new(true)))
            .unwrap();
        for signal in [Signal::INT, Signal::TERM] {
            let mut child = run(&folder, "--size 500 -n 900000000 --strategy naive -o old.npy").spawn().unwrap();
            let is_output = |link: &Path| link.starts_with(&folder) && !link.ends_with("old.npy");
            let was_writing = comes_true(|| has_open(&child, is_output));
            kill_process(Pid::from_child(&child), signal).unwrap();
            let ended = comes_true(|| child.try_wait().unwrap().is_some());
            child.kill().unwrap();
            assert!(was_writing && ended && !child.wait().unwrap().success(), "{signal:?}");
            assert_eq!(common::files_in(folder.path()), ["old.npy"]);
            assert_eq!(fs::read_to_string(folder.path().join("old.npy")).unwrap(), "old");
        }
    }

    #[test]
    fn names_need_not_be_utf8() {
        let folder = folder(&["grid.asc"]);
        let input = OsStr::from_bytes(b"h\xf6he.asc");
        fs::rename(folder.path().join("grid.asc"), folder.path().join(input)).unwrap();
        for output in [&b"\xff.tif"[..], b"\xff.fits", b"\xff.nc", b"\xff.png"].map(OsStr::from_bytes) {
            succeed(run(&folder, "-n 0 -o").args([output, input]));
            succeed(command(folder.path(), "diff").args([input, output]));
        }
    }
}
