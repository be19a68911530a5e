//! `bench`: what it reports and verifies. No test depends on how fast anything is.

use std::path::Path;

use serde_json::Value;

use crate::common::{command, devices, has_gpu, json, refuse, succeed};

fn bench(arguments: &str) -> Value {
    json(&mut command(Path::new("."), &format!("bench {arguments}")))
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn assert_close(found: &Value, expected: f64) {
    assert!((number(found) / expected - 1.0).abs() < 1e-9, "{found} is not {expected}");
}

#[test]
fn every_kernel_is_timed_and_verified() {
    for &device in devices() {
        // An odd count of cells, which the GPU's kernels take four at a time.
        let report = bench(&format!("--size 131x67 -n 6 --boundary wrap --device {device}"));
        let transfers: &[&str] = if device == "gpu" { &["upload", "download"] } else { &[] };
        assert_eq!(
            keys(&report["ceilings"]),
            [&["copy", "add", "triad", "generate"], transfers, &["fma", "matmul"]].concat()
        );
        assert!(report["ceilings"].as_object().unwrap().values().all(|ceiling| ceiling["passed"] == true));
        assert_eq!(keys(&report["strategies"]), ["roundtrip", "naive", "tiled", "fused", "leap"]);
        assert_eq!(report["cpu"].is_object(), device == "gpu");

        let copy_seconds = number(&report["ceilings"]["copy"]["seconds"]);
        assert_close(&report["copy_gcells_per_s"], 131.0 * 67.0 / copy_seconds / 1e9);
        for (name, rung) in report["strategies"].as_object().unwrap() {
            assert_eq!((&rung["ran"], &rung["equivalent"]), (&name.as_str().into(), &(name == "leap").into()));
            // f32 cannot equal the reference on noise: an error of 0 would mean that nothing was compared.
            assert!((1e-9..1e-5).contains(&number(&rung["max_error"])), "{name}: {rung}");
            let seconds_each = number(&rung["seconds"]) / number(&rung["iterations"]);
            let rate = 131.0 * 67.0 / seconds_each / 1e9;
            assert_close(&rung["gcells_per_s"], rate);
            assert_close(&rung["time_in_copies"], 6.0 * seconds_each / copy_seconds);
            assert_close(&rung["speedup"], rate / number(&report["serial"]["gcells_per_s"]));
        }
    }
}

#[test]
fn a_leap_that_fills_holes_says_that_it_stepped() {
    let report = bench("--brief --device cpu --size 64 -n 20 --strategy leap --holes 0.3 --missing fill");
    assert_eq!((keys(&report["ceilings"]), keys(&report["strategies"])), (vec!["copy"], vec!["leap"]));
    let leap = &report["strategies"]["leap"];
    assert_eq!((&leap["ran"], &leap["equivalent"], &leap["passed"]), (&"fused".into(), &false.into(), &true.into()));
}

#[test]
fn the_table_says_where_less_was_timed_than_asked() {
    let arguments = "bench --brief --device cpu --size 2048 -n 1 --sigma 50 --boundary wrap --strategy naive,leap";
    let table = succeed(&mut command(Path::new("."), arguments));
    assert!(table.contains("naive: too slow to time at this radius"), "{table}");
    assert!(table.lines().any(|line| line.starts_with("  leap") && line.contains("equivalent")), "{table}");
}

#[test]
fn sweeps_are_verified_and_drawn() {
    if !has_gpu() {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let arguments = "bench --device gpu --size 64 -n 2 --strategy tiled --sweep size,workgroup --png bench.png";
    let report = json(&mut command(dir.path(), arguments));
    let sizes = report["sweeps"]["size"]["points"].as_array().unwrap();
    assert_eq!(sizes.iter().map(|point| number(&point["side"])).collect::<Vec<_>>(), [16.0, 32.0, 64.0]);
    assert!(sizes.iter().all(|point| number(&point["gpu_with_transfers"]) < number(&point["gpu"])));
    let workgroups = report["sweeps"]["workgroup"].as_array().unwrap();
    assert!(workgroups.len() >= 6 && workgroups.iter().all(|point| point["passed"] == true));
    let picture = image::open(dir.path().join("bench.png")).unwrap();
    assert!(picture.width() > 3 * picture.height(), "three charts lie side by side");
}

#[test]
fn bad_options_are_refused_before_any_work() {
    let cases = [
        ("-n 0", "nothing to time"),
        ("--holes 1", "from 0 to below 1"),
        ("--device cpu --sweep size", "needs a GPU"),
        ("--stencil laplace --sigma 2", "no width"),
        ("--device cpu --png no/such/folder.png", "cannot write"),
    ];
    for (arguments, cause) in cases {
        let message = refuse(&mut command(Path::new("."), &format!("bench {arguments}")));
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

#[test]
fn every_sample_of_a_leap_around_land_is_a_leap() {
    let report =
        bench("--brief --device cpu --size 600 -n 1 --sigma 30 --boundary wrap --strategy leap --holes 0.1 --land");
    let kernels = &report["strategies"]["leap"]["kernels"];
    let flops_a_cell = number(&kernels["gflop_per_s"]) * 1e9 * number(&kernels["seconds"]) / 600f64.powi(2);
    // Stepping multiplies and adds 241 weights along each axis.
    assert!(flops_a_cell < 241.0, "{flops_a_cell}");
}
