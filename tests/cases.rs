//! The acceptance cases and the sample data of ../shared, through the real binary on every device.

mod common;

use std::{fs, path::Path, process::Command};

use common::{command, devices, json, read_npy, refuse, shared, succeed};
use serde_json::Value;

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

#[test]
fn every_reported_fault_is_absent() {
    let Some(folder) = shared().map(|shared| shared.join("cases")) else { return };
    let scratch = tempfile::tempdir().unwrap();
    for (case, device) in
        entries(&folder.join("cases.json")).iter().flat_map(|case| devices().iter().map(move |device| (case, device)))
    {
        let place = format!("{} on {device}", case["name"]);
        let mut run = run(scratch.path(), &folder, case, device);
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
