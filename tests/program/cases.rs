//! Known answers, and the acceptance cases and the sample data of ../shared, through the real binary on every device.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::common::{command, devices, json, read_npy, refuse, shared, succeed, write_npy};

fn entries(path: &Path) -> Vec<Value> {
    let entries: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert!(!entries.is_empty());
    entries
}

fn run(scratch: &Path, folder: &Path, entry: &Value, device: &str) -> Command {
    let mut run = command(scratch, &format!("run -o out.npy --device {device}"));
    run.arg(folder.join(entry["file"].as_str().unwrap()));
    run.args(entry["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap()));
    run
}

#[track_caller]
fn assert_near(found: Option<f64>, expected: &Value, tolerance: f64, place: &str) {
    let agrees = match (found.filter(|value| !value.is_nan()), expected.as_f64()) {
        (Some(found), Some(expected)) => (found - expected).abs() <= tolerance,
        (found, expected) => found == expected,
    };
    assert!(agrees, "{place}: {found:?} is not {expected}");
}

/// Worked out by hand. A σ of 1/√(2·ln 2) at radius 1 has the weights ¼, ½, ¼.
#[test]
fn a_row_of_four_gives_the_answers_worked_out_by_hand() {
    const GAP: f32 = f32::NAN;
    let full = [8.0, 0.0, 4.0, 16.0];
    let holed = [8.0, GAP, 4.0, 16.0];
    let cases = [
        (full, "--boundary x=fixed", [8.0, 3.0, 6.0, 16.0]),
        (full, "--boundary x=reflect", [6.0, 3.0, 6.0, 13.0]),
        (full, "--boundary x=mirror", [4.0, 3.0, 6.0, 10.0]),
        (full, "--boundary x=nearest", [6.0, 3.0, 6.0, 13.0]),
        (full, "--boundary x=wrap", [8.0, 3.0, 6.0, 11.0]),
        (full, "--boundary x=zero", [4.0, 3.0, 6.0, 9.0]),
        (full, "-n 2", [5.25, 4.5, 7.0, 11.25]),
        (holed, "--missing normalize", [8.0, GAP, 8.0, 13.0]),
        (holed, "--missing conserve", [8.0, GAP, 7.0, 13.0]),
        (holed, "--missing fill", [8.0, 6.0, 8.0, 13.0]),
    ];
    let scratch = tempfile::tempdir().unwrap();
    for (input, options, expected) in cases {
        write_npy(&scratch.path().join("in.npy"), &[1, 4], &input);
        for device in devices() {
            let job = format!("run in.npy --fwhm x=2,y=0 --radius 1 {options} --device {device} -o out.npy");
            succeed(&mut command(scratch.path(), &job));
            let (_, found) = read_npy(&scratch.path().join("out.npy"));
            let agrees =
                |(found, wanted): (&f32, f32)| (found - wanted).abs() < 1e-5 || (found.is_nan() && wanted.is_nan());
            assert!(found.len() == 4 && found.iter().zip(expected).all(agrees), "{job}: {found:?}");
        }
    }
}

#[test]
fn every_reported_fault_is_absent() {
    let Some(folder) = shared().map(|shared| shared.join("cases")) else { return };
    let scratch = tempfile::tempdir().unwrap();
    for (case, device) in
        entries(&folder.join("cases.json")).iter().flat_map(|case| devices().iter().map(move |device| (case, device)))
    {
        let place = format!("{} on {device}", case["name"]);
        let mut run = run(scratch.path(), &folder, case, device);
        // Its grid goes round the globe, and so wraps by default, but its values were worked out with edges that reflect.
        if case["name"] == "packed" {
            run.args(["--boundary", "reflect"]);
        }
        let Some(rows) = case["expect"].as_array() else {
            let message = refuse(&mut run).to_lowercase();
            assert!(
                case["error"].as_array().unwrap().iter().any(|part| message.contains(part.as_str().unwrap())),
                "{place}: {message}"
            );
            continue;
        };
        succeed(&mut run);
        let (shape, values) = read_npy(&scratch.path().join("out.npy"));
        assert_eq!(shape, [rows.len() as u64, rows[0].as_array().unwrap().len() as u64], "{place}");
        // Smoothing never raises the largest |value|, so this is no looser than the input's would be.
        let expected: Vec<&Value> = rows.iter().flat_map(|row| row.as_array().unwrap()).collect();
        let magnitude =
            expected.iter().filter_map(|value| value.as_f64()).fold(0.0, |most, value| value.abs().max(most));
        for (&found, expected) in values.iter().zip(expected) {
            assert_near(Some(found.into()), expected, 1e-5 * magnitude, &place);
        }
    }
}

#[test]
fn every_sample_reads_as_other_programs_read_it() {
    let Some(folder) = shared().map(|shared| shared.join("data")) else { return };
    let scratch = tempfile::tempdir().unwrap();
    for (sample, device) in entries(&folder.join("expected.json"))
        .iter()
        .flat_map(|sample| devices().iter().map(move |device| (sample, device)))
    {
        let place = format!("{} {} on {device}", sample["file"], sample["args"]);
        let report = json(run(scratch.path(), &folder, sample, device).args(["-n", "0"]));
        let magnitude =
            ["min", "max"].iter().filter_map(|key| sample[key].as_f64()).fold(0.0, |most, value| value.abs().max(most));
        let tolerance = sample["tolerance"].as_f64().unwrap_or(3e-7 * magnitude);
        for key in ["rows", "cols", "missing"] {
            assert_eq!(report[key], sample[key], "{place}: {key}");
        }
        for key in ["min", "max", "mean"] {
            assert_near(report[key].as_f64(), &sample[key], tolerance, &format!("{place}: {key}"));
        }
        let (shape, values) = read_npy(&scratch.path().join("out.npy"));
        let cols = shape[1] as usize;
        for (key, cell) in [("top_left", 0), ("top_right", cols - 1), ("bottom_left", values.len() - cols)] {
            assert_near(Some(values[cell].into()), &sample[key], tolerance, &format!("{place}: {key}"));
        }
    }
}
