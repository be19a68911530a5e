//! `run`, `devices`, `completions` and `man`, as a script uses them.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use tempfile::tempdir;

use crate::common::{self, command, devices, files_in, has_gpu, json, read_npy, refuse, stderr, succeed, write_npy};

#[test]
fn the_json_has_the_documented_fields() {
    let dir = tempdir().unwrap();
    for device in devices() {
        let report = json(&mut command(
            dir.path(),
            &format!("run --pattern checker --size 48x32 -n 7 --strategy fused --check --device {device}"),
        ));
        assert_eq!(
            (&report["rows"], &report["cols"], &report["iterations"], &report["missing"]),
            (&32.into(), &48.into(), &7.into(), &0.into())
        );
        // The border is fixed, and the board has as many squares of each colour.
        assert_eq!((report["min"].as_f64(), report["max"].as_f64()), (Some(-1.0), Some(1.0)));
        assert!(report["mean"].as_f64().unwrap().abs() < 1e-6);
        assert_eq!((&report["strategy"], &report["parity"]["passed"]), (&"fused".into(), &true.into()));
        let with_one_step = 1e-5 + f64::from(f32::EPSILON);
        assert!((report["parity"]["tolerance"].as_f64().unwrap() - with_one_step).abs() < 1e-15);
        assert_eq!(report["device"]["kind"] == "cpu", *device == "cpu");
        let compute = report["seconds"]["compute"].as_f64().unwrap();
        assert!((report["gcells_per_s"].as_f64().unwrap() * compute * 1e9 / (48.0 * 32.0 * 7.0) - 1.0).abs() < 1e-9);
        assert!(compute <= report["seconds"]["total"].as_f64().unwrap());
    }
    assert!(json(&mut command(dir.path(), "run --size 8"))["parity"].is_null());
}

#[test]
fn a_failed_check_and_an_unreached_mark_end_with_status_1() {
    let dir = tempdir().unwrap();
    for (args, says) in [("--check --tolerance 1e-12", "FAIL"), ("--until 1e-9", "NOT reached")] {
        let output =
            command(dir.path(), &format!("run --pattern noise --size 64 -n 9 -o out.npy {args}")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stdout).contains(says));
        assert_eq!(read_npy(&dir.path().join("out.npy")).0, [64, 64]);
    }
}

#[test]
fn a_bad_option_gets_one_line_that_names_it() {
    let dir = tempdir().unwrap();
    let cases = [
        ("--sigma -1", "--sigma"),
        ("--sigma 2,5", "x=…"),
        ("--sigma 5km", "cell size"),
        ("--sigma 1e9", "100000"),
        ("--boundary edge", "reflect"),
        ("--strategy fastest", "fused"),
        ("--stencil laplace --sigma 2", "laplace"),
        ("--size 0", "no cells"),
        ("--size 1000000x1000000", "too large"),
        ("-n 1e12", "1000000000"),
        ("--device nonesuch", "nonesuch"),
        ("--workgroup 64x64", "1024"),
        ("--memory lots", "512M"),
        ("--png a.png -o a.png", "both name"),
        ("--png a.pdf", "end in .png"),
        ("--sigmo 2", "--sigma"),
        ("absent.npy", "absent.npy"),
    ];
    for (args, names) in cases {
        let message = refuse(&mut command(dir.path(), &format!("run {args}")));
        assert!(message.contains(names) && message.lines().count() == 1, "{args}: {message}");
    }
    assert!(refuse(&mut command(dir.path(), "dem.tif -o x.tif")).contains("smooth-tui run"));
    assert!(files_in(dir.path()).is_empty());
}

#[test]
fn a_full_width_at_half_maximum_halves_the_peak_there() {
    let dir = tempdir().unwrap();
    succeed(&mut command(dir.path(), "run --pattern impulse --size 41x1 --fwhm x=6,y=0 -o out.npy"));
    let (_, values) = read_npy(&dir.path().join("out.npy"));
    assert!((values[23] / values[20] - 0.5).abs() < 1e-6);
}

/// `auto` takes the software adapter for a GPU, and the CPU is one slow core.
fn beside_a_gpu(dir: &Path, args: &str) -> std::process::Command {
    let mut command = command(dir, args);
    command.env("SMOOTH_TUI_GPU", "as-hardware").env("RAYON_NUM_THREADS", "1");
    command
}

/// Jobs that could take hours, and so are worth a GPU, but that `--until` ends at once.
const WORTH_A_GPU: &str = "--until 10 -n 1e9";

#[test]
fn auto_takes_the_gpu_only_where_it_would_be_faster() {
    if !has_gpu() {
        return;
    }
    let on_cpu = |mut command: std::process::Command| json(&mut command)["device"]["kind"] == "cpu";
    let long_job = || beside_a_gpu(Path::new("."), &format!("run --size 200 {WORTH_A_GPU}"));
    assert!(on_cpu(beside_a_gpu(Path::new("."), "run --size 200 -n 10")));
    assert!(!on_cpu(long_job()));
    let mut slow_card = long_job();
    slow_card.env("SMOOTH_TUI_GPU", "as-hardware,slowdown:4096");
    assert!(on_cpu(slow_card));
}

#[test]
fn holes_in_a_later_slice_bring_in_the_gpu() {
    if !has_gpu() {
        return;
    }
    let dir = tempdir().unwrap();
    // A full field leaps in no time. Filling one cell takes one batch, but is priced as stepping throughout.
    let mut values: Vec<f32> = (0..3 * 40 * 40).map(|cell| (cell % 7) as f32).collect();
    values[3 * 40 * 40 - 50] = f32::NAN;
    write_npy(&dir.path().join("stack.npy"), &[3, 40, 40], &values);
    let opened = |options: &str| {
        let args = format!("run stack.npy -n 1e7 --missing fill --stats stats.csv {options}");
        succeed(&mut beside_a_gpu(dir.path(), &args));
        fs::read_to_string(dir.path().join("stats.csv")).unwrap().contains("\"open device\",1,")
    };
    assert_eq!([opened("--slice 0"), opened("--slice all")], [false, true]);
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_driver_the_cpu_works_and_devices_says_why() {
    let driverless = |args: &str| {
        let mut command = command(Path::new("."), args);
        command.env("VK_DRIVER_FILES", "/nonexistent").env("VK_ICD_FILENAMES", "/nonexistent");
        command
    };
    assert_eq!(json(&mut driverless("run --size 64 --strategy tiled --check"))["device"]["backend"], "cpu");
    assert!(refuse(&mut driverless("run --size 64 --device gpu")).contains("no GPU"));
    let listing = succeed(&mut driverless("devices"));
    assert!(listing.contains("No hardware GPU") && listing.contains("VK_DRIVER_FILES"), "{listing}");
}

#[test]
fn a_failing_gpu_is_replaced_unless_it_was_named() {
    if !has_gpu() {
        return;
    }
    let dir = tempdir().unwrap();
    let job = "run --pattern noise --size 90 -n 30 --strategy tiled --check";
    for fault in ["lose-device:2", "allocation:1"] {
        let faulty = |device: &str| {
            let mut command = command(dir.path(), &format!("{job} --device {device} -o {device}.npy"));
            command.env("SMOOTH_TUI_FAULT", fault).env("SMOOTH_TUI_GPU", "as-hardware");
            command
        };
        let output = faulty("auto").output().unwrap();
        assert!(
            output.status.success() && stderr(&output).contains("the CPU did the work"),
            "{fault}: {}",
            stderr(&output)
        );
        let message = refuse(&mut faulty("gpu"));
        assert!(message.contains("the GPU") && message.lines().count() == 1, "{message}");
        assert_eq!(files_in(dir.path()), ["auto.npy"]);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for args in ["man", "completions zsh", "devices", "run --size 8 --json", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(Path::new("."), args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), stderr(&output)), (Some(0), String::new()), "{args}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_and_an_unwritable_folder_are_named() {
    let dir = tempdir().unwrap();
    let full = fs::File::create("/dev/full").unwrap();
    assert!(refuse(command(dir.path(), "run --size 8").stdout(full)).contains("No space left"));
    for flag in ["--png", "--gif", "--stats", "--trace"] {
        assert!(
            refuse(&mut command(dir.path(), &format!("run --size 8 {flag} /dev/full"))).contains("No space left"),
            "{flag}"
        );
        // Not even root may write there. The run would take hours, so the refusal came first.
        let endless = format!("run --size 2000 -n 1e9 --strategy naive --device cpu {flag} /proc/self/out");
        assert!(refuse(&mut command(dir.path(), &endless)).contains("/proc/self/out"), "{flag}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_cap_on_memory_is_refused_before_it_is_hit() {
    let dir = tempdir().unwrap();
    let mut capped = std::process::Command::new("sh");
    capped.current_dir(dir.path()).args([
        "-c",
        "ulimit -v 2000000; exec \"$0\" run --size 40000 -o out.png",
        common::BINARY,
    ]);
    assert!(refuse(&mut capped).contains("of memory"));
}

#[test]
fn only_force_writes_over_the_input() {
    let dir = tempdir().unwrap();
    write_npy(&dir.path().join("in.npy"), &[1, 3], &[0.0, 3.0, 0.0]);
    for flag in ["-o", "--trace", "--stats"] {
        assert!(refuse(&mut command(dir.path(), &format!("run in.npy {flag} ./in.npy"))).contains("--force"));
    }
    assert_eq!(read_npy(&dir.path().join("in.npy")).1, [0.0, 3.0, 0.0]);
}

#[test]
fn the_manual_and_the_completions_cover_every_command() {
    let (man, bash) =
        (succeed(&mut command(Path::new("."), "man")), succeed(&mut command(Path::new("."), "completions bash")));
    for name in ["run", "info", "diff", "devices", "bench", "smoother"] {
        assert!(man.contains(&format!("SMOOTH-TUI {}", name.to_uppercase())) && bash.contains(name), "{name}");
    }
    let help = succeed(&mut command(Path::new("."), "run --help"));
    assert!(help.contains("d c b a | a b c d") && help.contains("Examples:"));
}

#[test]
fn the_brief_help_fits_two_small_screens() {
    let brief = succeed(&mut command(Path::new("."), "run -h"));
    assert!(brief.lines().count() <= 2 * 24 && brief.lines().all(|line| line.chars().count() <= 80), "{brief}");
    let first = brief.lines().find(|line| line.trim_start().starts_with('-')).unwrap();
    assert!(first.contains("--sigma") && brief.contains("--coarsen") && !brief.contains("--workgroup"), "{brief}");
    assert!(succeed(&mut command(Path::new("."), "run --help")).contains("--workgroup"));
}

/// A sinusoid of height 1 changes by gainⁿ⁻¹·(1 − gain) in iteration n.
#[test]
fn a_signal_finer_than_f32_is_smoothed_until_it_settles() {
    let dir = tempdir().unwrap();
    let omega = std::f64::consts::TAU / 16.0;
    let values: Vec<f64> = (0..64 * 32).map(|cell| 1e9 + 20.0 + (omega * f64::from(cell)).cos()).collect();
    common::write_npy_of(&dir.path().join("in.npy"), &[64, 32], &values);
    let [one, two] = [-1f64, -4.0].map(f64::exp);
    let gain = (1.0 + 2.0 * one * omega.cos() + 2.0 * two * (2.0 * omega).cos()) / (1.0 + 2.0 * one + 2.0 * two);
    let mark = gain.powf(40.0 - 1.5) * (1.0 - gain);
    for memory in ["", "--memory 6K"] {
        let report = json(&mut command(dir.path(), &format!("run in.npy --boundary wrap --until {mark} {memory}")));
        assert_eq!(report["iterations"], 40);
        assert!((report["mean"].as_f64().unwrap() - (1e9 + 20.0)).abs() < 1e-4, "{}", report["mean"]);
    }
}

#[test]
fn a_wave_along_a_leading_dimension_is_damped_by_the_filters_gain() {
    let dir = tempdir().unwrap();
    let omega = std::f64::consts::TAU / 12.0;
    let wave = |cell: usize| (omega * (cell / (2 * 20 * 30)) as f64).cos();
    common::write_npy_of(
        &dir.path().join("in.npy"),
        &[48, 2, 20, 30],
        &(0..48 * 2 * 20 * 30).map(wave).collect::<Vec<_>>(),
    );
    let weight = |offset: i32| (-f64::from(offset * offset) / 2.0).exp();
    let gain =
        (-4..=4).map(|i| weight(i) * (omega * f64::from(i)).cos()).sum::<f64>() / (-4..=4).map(weight).sum::<f64>();
    for device in devices() {
        // The volume has 113 KiB. Half of a cap is left to a GPU's driver.
        let streamed = if *device == "cpu" { "--memory 150K" } else { "--memory 600K" };
        for more in ["", streamed, "--gif a.gif --png a.png"] {
            let options = format!(
                "--slice all,1 --sigma x=1,y=0,axis0=1 --boundary axis0=wrap -n 2 --check --device {device} {more}"
            );
            succeed(&mut command(dir.path(), &format!("run in.npy {options} -o out.npy")));
            let (shape, values) = read_npy(&dir.path().join("out.npy"));
            assert_eq!(shape, [48, 20, 30]);
            assert!(
                (0..).zip(values).all(|(cell, found)| (f64::from(found) - gain * gain * wave(2 * cell)).abs() < 1e-5)
            );
        }
    }
}

#[test]
fn a_leading_width_takes_the_files_units_or_says_why_not() {
    let inputs = common::input("quirks");
    for (arguments, in_slices) in [
        ("z.tif --sigma z=750nm", " 1.5)"),
        ("z.tif --sigma time=0.1min", "(time 3)"),
        ("z.ome.tif --fwhm z=0.588705um", "(z 1)"),
        ("spectra.fits --sigma freq=4MHz", "(freq 2)"),
        ("hours.nc --sigma time=6h", "(time 6h)"),
        ("hours.nc --slice 0:3 --sigma time=0.5d", "(time 2)"),
    ] {
        let summary = succeed(&mut command(&inputs, &format!("run {arguments}")));
        assert!(summary.contains(in_slices), "{summary}");
    }
    for (arguments, cause) in [
        ("spectra.fits --sigma z=1um", "steps of 2000000 Hz"),
        ("spectra.fits --slice 1 --sigma z=1", "only one slice"),
        ("z.tif --sigma depth=1", "is no axis"),
        ("z.tif --sigma z=1,Z=2", "twice"),
        ("plain.tif --sigma z=1", "is no axis; there are x, y"),
    ] {
        let message = refuse(&mut command(&inputs, &format!("run {arguments}")));
        assert!(message.contains(cause), "{message}");
    }
}
