//! Faults that a device may hide, the `change` binding, and `kernel check`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::common::{command, has_gpu, json, stderr, succeed, write_npy};
use crate::kernel::{failed_parity, starters};

/// Writes `name` as `starter` with one replacement.
fn edit(dir: &Path, name: &str, starter: &str, from: &str, to: &str) {
    let text = fs::read_to_string(dir.join(format!("{starter}.wgsl"))).unwrap();
    assert!(text.contains(from), "{from}");
    fs::write(dir.join(format!("{name}.wgsl")), text.replacen(from, to, 1)).unwrap();
}

fn line_of(dir: &Path, file: &str, text: &str) -> usize {
    fs::read_to_string(dir.join(file)).unwrap().lines().position(|line| line.contains(text)).unwrap() + 1
}

#[test]
fn a_race_fails_even_where_every_cell_comes_out_right() {
    let dir = starters();
    if !has_gpu() {
        return;
    }
    let parity = failed_parity(dir.path(), "--kernel lost-update.wgsl --stencil laplace --size 50");
    let lines = ["atomicLoad", "atomicStore"].map(|text| line_of(dir.path(), "lost-update.wgsl", text));
    assert_eq!((&parity["faults"][0], &parity["lines"]), (&json!("race"), &json!(lines)), "{parity}");

    // No workgroup hangs over this field, but WGSL forbids the barrier all the same.
    edit(dir.path(), "k", "tiled", "    let r =", "    if row >= params.rows { return; }\n    let r =");
    let output = command(dir.path(), "run --kernel k.wgsl --size 32 --check").output().unwrap();
    let summary = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.code() == Some(1) && summary.contains("a divergent barrier"), "{summary}");
    assert!(summary.contains(&format!("{} | workgroupBarrier();", line_of(dir.path(), "k.wgsl", "workgroupBarrier"))));
}

#[test]
fn a_race_that_only_another_size_has_fails_too() {
    let dir = starters();
    if !has_gpu() {
        return;
    }
    // Only invocations beyond the last row get here, and their second layer shares a word with the first.
    let racing = "    if row >= params.rows { spare = cell.z; let seen = spare; }\n    if cell.z > 0u { return; }\n";
    edit(dir.path(), "k", "naive", "    // The last workgroups hang over the edge.\n", racing);
    edit(
        dir.path(),
        "k",
        "k",
        "@compute @workgroup_size(16, 16)",
        "var<workgroup> spare: u32;\n@compute @workgroup_size(8, 8, 2)",
    );
    let parity = failed_parity(dir.path(), "--kernel k.wgsl --size 32");
    let finding = parity["finding"].as_str().unwrap();
    assert_eq!(parity["faults"], json!(["race"]), "{parity}");
    assert!(finding.starts_with("at ") && finding.contains(", 0) ") && finding.contains(", 1) "), "{finding}");

    let report = json(&mut command(dir.path(), "run --kernel no-bounds.wgsl --size 32 --check"));
    let faults = report["parity"]["faults"].as_array().unwrap();
    assert!(faults[0] == "overrun" && faults.contains(&json!("other-sizes")), "{faults:?}");
}

#[test]
fn check_says_where_races_were_not_ruled_out() {
    let dir = starters();
    if !has_gpu() {
        return;
    }
    let slow = "var spun = here;
        if here + 1u == params.rows * params.cols { for (var i = 0u; i < 20000u; i++) { spun = spun * spun + i; } }
        result[here] =";
    edit(dir.path(), "k", "laplace", "result[here] =", slow);
    let mark = json(&mut command(dir.path(), "kernel check k.wgsl --stencil laplace"));
    assert_eq!((&mark["verdict"], &mark["faults"]), (&json!("right"), &json!(["unsearched"])), "{mark}");
    let table = succeed(&mut command(dir.path(), "kernel check k.wgsl --stencil laplace"));
    assert!(table.contains("1 right (1 with races not ruled out), 0 wrong"), "{table}");
}

#[test]
fn check_tries_the_same_radii_whichever_is_assigned() {
    let dir = starters();
    if !has_gpu() {
        return;
    }
    edit(dir.path(), "k", "naive", "result[here] = sum", "result[here] = sum + f32(r == 2u)");
    let output = command(dir.path(), "kernel check k.wgsl --radius 1").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("wrong    at radius 2"), "{output:?}");
}

#[test]
fn a_binding_that_is_never_used_does_not_count() {
    let dir = starters();
    if !has_gpu() {
        return;
    }
    let unused = "@group(0) @binding(4) var<storage, read_write> change: atomic<u32>;
        fn never_called() { atomicMax(&change, 1u); }\n@compute";
    edit(dir.path(), "k", "naive", "@compute", unused);
    let report = json(&mut command(dir.path(), "run --kernel k.wgsl --size 32 --check"));
    assert_eq!(report["parity"]["faults"], json!([]), "{report}");
}

#[test]
fn a_change_that_misses_a_cell_fails_parity() {
    let dir = starters();
    if !has_gpu() {
        return;
    }
    let slips = [
        ("largest[me] = moved;", "largest[me] = select(moved, 0.0, me == 255u);", "every cell"),
        ("abs(next - source[here])", "max(next - source[here], 0.0)", "abs()"),
        ("bitcast<u32>(largest[0])", "0u", "`change` is 0"),
    ];
    for (from, to, expected) in slips {
        edit(dir.path(), "k", "reduce", from, to);
        let parity = failed_parity(dir.path(), "--kernel k.wgsl --stencil laplace --size 70x50");
        assert!(
            parity["faults"] == json!(["change"]) && parity["finding"].as_str().unwrap().contains(expected),
            "{parity}"
        );
    }
}

#[test]
fn until_goes_by_the_kernels_own_change() {
    let dir = starters();
    if !has_gpu() {
        return;
    }
    // Two free cells between edges of 0: each is a quarter of the other, so iteration n changes them by 3/4ⁿ.
    write_npy(&dir.path().join("in.npy"), &[3, 4], &[0., 0., 0., 0., 0., 1., 1., 0., 0., 0., 0., 0.]);
    let end = |args: &str| {
        let report =
            json(&mut command(dir.path(), &format!("run in.npy --stencil laplace --until 1e-5 --kernel {args}")));
        (report["iterations"].as_u64().unwrap(), report["until"]["change"].as_f64().unwrap())
    };
    for args in ["laplace.wgsl", "atomic.wgsl --strategy roundtrip", "reduce.wgsl"] {
        assert_eq!(end(args), (10, 3.0 / 4f64.powi(10)), "{args}");
    }
    edit(dir.path(), "k", "atomic", "relax(cell.y, cell.x))", "relax(cell.y, cell.x) / 16.0)");
    assert_eq!(end("k.wgsl"), (8, 3.0 / 4f64.powi(10)));
}

#[test]
fn check_gives_each_file_a_verdict_in_the_order_given() {
    let dir = starters();
    if !has_gpu() {
        return;
    }
    edit(dir.path(), "fixed-radius", "naive", "params.radius;", "2u;");
    edit(dir.path(), "typo", "naive", "var sum = 0.0;", "var sum = 0.0");
    let expected = [
        ("typo", "invalid", "expected `;`"),
        ("tiled", "right", ""),
        ("absent", "invalid", "cannot read"),
        ("no-bounds", "wrong", "written beyond the edges"),
        ("fixed-radius", "wrong", "at radius 3"),
    ];
    let files = expected.map(|(name, ..)| format!("{name}.wgsl"));
    let output = command(dir.path(), &format!("kernel check --json {}", files.join(" "))).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", stderr(&output));
    let marks: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
    assert_eq!(marks.len(), expected.len());
    for ((mark, file), (_, verdict, finding)) in marks.iter().zip(files).zip(expected) {
        assert!(mark["file"] == file && mark["verdict"] == verdict, "{mark}");
        assert!(mark["finding"].as_str().unwrap_or_default().contains(finding), "{mark}");
        assert_eq!(mark["share_of_copy"].as_f64() > Some(0.0), verdict == "right", "{mark}");
    }
    let table = succeed(&mut command(dir.path(), "kernel check atomic.wgsl reduce.wgsl --stencil laplace"));
    assert!(table.contains("reduce.wgsl  right") && table.contains("2 kernels: 2 right, 0 wrong"), "{table}");

    let output = command(dir.path(), "run --kernel typo.wgsl --json").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["parity"]["finding"]), (Some(2), &marks[0]["finding"]));
}
