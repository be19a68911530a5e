//! `run --profile`, `--stats` and `--trace`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::tempdir;

use crate::common::{command, devices, has_gpu, stderr, succeed};

/// The spans in the trace of a run in `dir`.
fn traced(dir: &Path, arguments: &str) -> Vec<Value> {
    succeed(&mut command(dir, &format!("run --pattern noise --size 256 -o out.npy --trace trace.json {arguments}")));
    let trace: Value = serde_json::from_slice(&fs::read(dir.join("trace.json")).unwrap()).unwrap();
    trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").cloned().collect()
}

#[test]
fn the_spans_of_a_trace_add_up_to_the_stats() {
    for device in devices() {
        let dir = tempdir().unwrap();
        let spans = traced(dir.path(), &format!("-n 12 --strategy roundtrip --device {device} --stats stats.csv"));
        for track in ["host", "kernel", "transfer"] {
            assert!(spans.iter().any(|span| span["cat"] == track), "no {track} span on {device}");
        }
        let mut sums = BTreeMap::<&str, (u64, u64)>::new();
        for span in &spans {
            let (calls, nanoseconds) = sums.entry(span["name"].as_str().unwrap()).or_default();
            *calls += span["args"]["calls"].as_u64().unwrap();
            *nanoseconds += (span["dur"].as_f64().unwrap() * 1e3).round() as u64;
        }

        let csv = fs::read_to_string(dir.path().join("stats.csv")).unwrap();
        let (header, lines) = csv.split_once('\n').unwrap();
        assert_eq!(header, r#""Name","Calls","TotalDurationNs","AverageNs","Percentage""#);
        let (mut stats, mut percentage) = (BTreeMap::new(), 0.0);
        for line in lines.lines() {
            let (name, figures) = line[1..].split_once("\",").unwrap();
            let figures: Vec<f64> = figures.split(',').map(|figure| figure.parse().unwrap()).collect();
            stats.insert(name, (figures[0] as u64, figures[1] as u64));
            percentage += figures[3];
        }
        assert_eq!(sums, stats);
        assert_eq!(stats["naive"].0, 12);
        assert!((percentage - 100.0).abs() < 0.01);
    }
}

#[test]
fn roundtrip_moves_two_fields_an_iteration_and_naive_two_in_all() {
    if !has_gpu() {
        return;
    }
    let fields_moved = |strategy: &str| {
        let spans = traced(tempdir().unwrap().path(), &format!("-n 10 --device gpu --strategy {strategy}"));
        let transfers = spans.iter().filter(|span| span["cat"] == "transfer");
        // Statistics come back too, in a few bytes.
        transfers.map(|span| span["args"]["bytes"].as_u64().unwrap()).sum::<u64>() / (256 * 256 * 4)
    };
    assert!(fields_moved("roundtrip") >= 20);
    assert_eq!(fields_moved("naive"), 2);
}

#[test]
fn the_profile_has_launch_sizes_and_advice() {
    for &device in devices() {
        let arguments = format!(
            "run --pattern noise --size 256 -n 5 --strategy naive --workgroup 32x4 --device {device} --profile"
        );
        let output = command(Path::new("."), &arguments).output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        let text = String::from_utf8(output.stdout).unwrap();
        let row = text.lines().find(|line| line.starts_with("naive  ")).unwrap_or_else(|| panic!("{text}"));
        assert!(row.contains(" 2.5 MiB"), "five iterations read and write 256 KiB each: {row}");
        assert_eq!(row.contains(" 8×64 ") && row.contains(" 32×4 "), device == "gpu", "{row}");
        assert!(text.contains("Bound by") || text.contains("software adapter"), "{text}");
    }
}
