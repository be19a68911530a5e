//! A user's kernel: the starters, the contract, and what is said of a kernel that breaks it.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::common::{self, command, has_gpu, json, read_npy, refuse, stderr, succeed, write_npy};

const HEAD: &str = "struct Params { rows: u32, cols: u32, radius: u32, iteration: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> weights: array<f32>;
@group(0) @binding(2) var<storage, read> source: array<f32>;
@group(0) @binding(3) var<storage, read_write> result: array<f32>;
";

/// `k.wgsl`, with `declarations` on line 6 and `body` on line 10.
pub fn write_kernel(dir: &Path, declarations: &str, body: &str) {
    let main = "@compute @workgroup_size(16, 16) fn main(@builtin(global_invocation_id) cell: vec3u) {
    if cell.x >= params.cols || cell.y >= params.rows { return; }
    let here = cell.y * params.cols + cell.x;";
    fs::write(dir.join("k.wgsl"), format!("{HEAD}{declarations}\n{main}\n    {body}\n}}\n")).unwrap();
}

/// A folder with each starter under its own name.
pub fn starters() -> TempDir {
    let dir = tempdir().unwrap();
    for line in succeed(&mut command(dir.path(), "kernel list")).lines() {
        let name = line.split(' ').next().unwrap();
        succeed(&mut command(dir.path(), &format!("kernel new {name}.wgsl --from {name}")));
    }
    dir
}

pub fn failed_parity(dir: &Path, args: &str) -> Value {
    let output = command(dir, &format!("run --check --json {args}")).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{args}: {}", stderr(&output));
    let parity = serde_json::from_slice::<Value>(&output.stdout).unwrap()["parity"].clone();
    assert_eq!(parity["passed"], false);
    parity
}

#[test]
fn a_new_kernel_replaces_a_file_only_by_force() {
    let dir = tempdir().unwrap();
    succeed(&mut command(dir.path(), "kernel new mine.wgsl"));
    assert!(refuse(&mut command(dir.path(), "kernel new mine.wgsl --from tiled")).contains("exists"));
    assert!(fs::read_to_string(dir.path().join("mine.wgsl")).unwrap().contains("What to do next"));
    assert!(refuse(&mut command(dir.path(), "kernel new other.wgsl --from best")).contains("no-barrier"));
    succeed(&mut command(dir.path(), "kernel new mine.wgsl --from tiled --force"));
    let printed = succeed(&mut command(dir.path(), "kernel new - --from tiled"));
    assert!(printed.contains("workgroupBarrier") && common::files_in(dir.path()) == ["mine.wgsl"]);
    assert_eq!(fs::read_to_string(dir.path().join("mine.wgsl")).unwrap().trim_end(), printed.trim_end());
}

#[test]
fn the_right_starters_pass_at_awkward_sizes() {
    if !has_gpu() {
        return;
    }
    let dir = starters();
    let jobs = ["--size 301x75 -n 6", "--size 64x48 -n 140", "--size 3x1 -n 2", "--size 40x9 --sigma 0.3 -n 4"];
    for name in ["naive", "tiled", "fused"] {
        let wide = (name != "fused").then_some("--size 90x70 --sigma 3 -n 2");
        for job in jobs.into_iter().chain(wide) {
            let args = format!("run --kernel {name}.wgsl --pattern noise {job} --check --device gpu");
            let report = json(&mut command(dir.path(), &args));
            assert_eq!((&report["strategy"], &report["parity"]["finding"]), (&"custom".into(), &Value::Null), "{args}");
        }
    }
}

#[test]
fn each_planted_fault_is_caught_and_described() {
    if !has_gpu() {
        return;
    }
    let dir = starters();
    let findings = [
        ("blank", "it only copies"),
        ("no-barrier", "no workgroupBarrier()"),
        ("short-halo", "along workgroup seams"),
        ("swapped", "cells wrong"),
        ("no-bounds", "written beyond the edges"),
    ];
    for (name, finding) in findings {
        // The default field is the same when transposed, and flat nearly everywhere.
        for field in ["--pattern noise --size 203x131 -n 10", "--size 200 -n 2"] {
            let parity = failed_parity(dir.path(), &format!("--kernel {name}.wgsl {field}"));
            assert!(parity["finding"].as_str().unwrap().contains(finding), "{name} {field}: {parity}");
        }
    }
}

#[test]
fn usual_slips_are_caught_and_get_their_own_hints() {
    if !has_gpu() {
        return;
    }
    let dir = starters();
    let naive = fs::read_to_string(dir.path().join("naive.wgsl")).unwrap();
    let slips = [
        ("result[here] = sum", "result[here] += sum", "read result"),
        ("if row >= params.rows", "if params.iteration > 5u || row >= params.rows", "params.iteration"),
        ("row >= params.rows || col", "arrayLength(&weights) == 0u || col", "written beyond the edges"),
        ("struct", "const STEPS = 2u; struct", "all its STEPS"),
    ];
    for (from, to, hint) in slips {
        fs::write(dir.path().join("k.wgsl"), naive.replacen(from, to, 1)).unwrap();
        let parity = failed_parity(dir.path(), "--kernel k.wgsl --size 83x51");
        assert!(parity["finding"].as_str().unwrap().contains(hint), "{to}: {parity}");
    }
}

#[test]
fn cells_that_a_kernel_spoils_are_told_of_and_are_no_convergence() {
    let dir = tempdir().unwrap();
    write_kernel(dir.path(), "", "result[here] = bitcast<f32>(0x7fc00000u | params.rows);");
    if has_gpu() {
        let output = command(dir.path(), "run --kernel k.wgsl --size 9 --until 0.01 -n 20").output().unwrap();
        assert!(output.status.code() == Some(1) && stderr(&output).contains("81 cells that are NaN"), "{output:?}");
    }
}

#[test]
fn a_kernel_that_is_right_only_at_this_size_passes_with_a_warning() {
    if has_gpu() {
        let summary = succeed(&mut command(starters().path(), "run --kernel no-bounds.wgsl --size 64 --check"));
        assert!(summary.contains("ok: ") && summary.contains("right at this size, but not at"), "{summary}");
        let bench = "bench --brief --size 64 -n 2 --strategy naive --kernel no-bounds.wgsl";
        assert!(succeed(&mut command(starters().path(), bench)).contains("not ranked"));
    }
}

#[test]
fn unwritten_and_unsteady_cells_are_told_apart() {
    let dir = tempdir().unwrap();
    if !has_gpu() {
        return;
    }
    // With σ = 0 a copy is right. Zeros that were never written would pass for the impulse's own.
    let job = "--kernel k.wgsl --pattern impulse --size 200 --sigma 0";
    write_kernel(dir.path(), "", "if cell.x > 0u { result[here] = source[here]; }");
    let parity = failed_parity(dir.path(), job);
    assert_eq!(parity["faults"], serde_json::json!(["unwritten", "edges"]));
    assert!(parity["finding"].as_str().unwrap().contains("200 cells never written"), "{parity}");

    // Workgroup memory that nobody wrote is zero, so only a race can differ between runs. Here all
    // workgroups draw from one counter, which lies in the last cell.
    let text = fs::read_to_string(dir.path().join("k.wgsl")).unwrap();
    let racing = text.replace("result: array<f32>", "result: array<atomic<u32>>").replace(
        "if cell.x > 0u { result[here] = source[here]; }",
        "atomicStore(&result[here], bitcast<u32>(f32(atomicAdd(&result[arrayLength(&result) - 1u], 1u) % 4096u)));",
    );
    fs::write(dir.path().join("k.wgsl"), racing).unwrap();
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
        let is_unsteady =
            |_| failed_parity(dir.path(), &job.replace("200", "1000"))["faults"].to_string().contains("unsteady");
        assert!((0..5).any(is_unsteady));
    }
}

#[test]
fn the_kernel_sees_the_contract_and_the_fields_own_values() {
    let dir = tempdir().unwrap();
    if !has_gpu() {
        return;
    }
    let result = |args: &str, switches| {
        let args = format!("run in.npy --kernel k.wgsl -o out.npy {args}");
        succeed(command(dir.path(), &args).env("SMOOTH_TUI_GPU", switches));
        read_npy(&dir.path().join("out.npy")).1
    };
    // Rows of 8 cells are bound where they lie, and others are repacked.
    for cols in [8, 13] {
        let start: Vec<f32> = (0..40 * cols).map(|cell| (101_325 + cell) as f32).collect();
        write_npy(&dir.path().join("in.npy"), &[40, cols], &start);
        write_kernel(dir.path(), "const STEPS = 1 + 2;", "result[here] = source[here] + f32(params.iteration);");
        // 0 + 3 + … + 207, which leaves the input's range.
        let expected: Vec<f32> = start.iter().map(|value| value + 7245.0).collect();
        for (strategy, switches) in [("auto", ""), ("roundtrip", "staging"), ("auto", "slab-rows:16,no-timestamps")] {
            assert_eq!(result(&format!("-n 210 --strategy {strategy}"), switches), expected, "{strategy} {switches}");
        }
        let facts = "array(f32(params.rows), f32(params.cols), f32(params.radius), f32(arrayLength(&weights)), \
                     f32(arrayLength(&result)), weights[4] / weights[3])";
        write_kernel(dir.path(), "", &format!("var facts = {facts}; result[here] = facts[here % 6u];"));
        let found = result("--sigma 1", "");
        assert_eq!(found[..5], [40.0, cols as f32, 4.0, 9.0, 40.0 * cols as f32]);
        assert!((found[5] - 0.5f32.exp()).abs() < 1e-5);
    }
}

#[test]
fn an_offset_field_is_held_to_its_magnitude_and_files_have_fixed_edges() {
    let dir = starters();
    let values: Vec<f32> = (0..900).map(|cell| 101_325.0 + (cell * cell % 7) as f32 / 4.0).collect();
    write_npy(&dir.path().join("pressure.npy"), &[30, 30], &values);
    if has_gpu() {
        succeed(&mut command(dir.path(), "run pressure.npy --kernel naive.wgsl -n 20 --check"));
        let parity = failed_parity(dir.path(), "pressure.npy --kernel naive.wgsl --boundary wrap");
        assert!(parity["finding"].as_str().unwrap().contains("boundary"), "{parity}");
    }
}

#[test]
fn the_edge_preserving_starter_keeps_a_cliff_and_smooths_ripples() {
    let dir = starters();
    let values: Vec<f32> = (0..400).map(|cell| if cell % 20 < 10 { 0.0 } else { 100.0 } + (cell % 2) as f32).collect();
    write_npy(&dir.path().join("cliff.npy"), &[20, 20], &values);
    if has_gpu() {
        succeed(&mut command(dir.path(), "run cliff.npy --kernel perona-malik.wgsl -n 200 -o out.npy"));
        let (_, out) = read_npy(&dir.path().join("out.npy"));
        assert!((out[9] - 0.5).abs() < 0.01 && (out[10] - 100.5).abs() < 0.01, "{:?}", &out[..20]);
    }
}

#[test]
fn a_kernel_that_seeks_no_parity_is_not_told_that_nothing_changes() {
    let dir = starters();
    if has_gpu() {
        let notices = |kernel| {
            stderr(&command(dir.path(), &format!("run --size 20 --sigma 9 --kernel {kernel}.wgsl")).output().unwrap())
        };
        assert!(notices("naive").contains("nothing changes") && !notices("perona-malik").contains("nothing changes"));
    }
}

#[test]
fn an_error_has_its_line_the_source_and_a_caret() {
    let dir = tempdir().unwrap();
    write_kernel(dir.path(), "", "result[here] = /* é\x1b[2J */ sauce[here];");
    let said = refuse(&mut command(dir.path(), "run --kernel k.wgsl"));
    let lines: Vec<&str> = said.lines().collect();
    assert!(lines[0].starts_with("error: k.wgsl:10:") && !said.contains('\x1b'), "{said}");
    let column = |line: &str, text| line.split(text).next().unwrap().chars().count();
    assert_eq!(column(lines[1], "sauce"), column(lines[2], "^^^^^"), "{said}");
}

#[test]
fn nothing_in_the_file_crashes_the_program_or_blames_the_gpu() {
    if !has_gpu() {
        return;
    }
    let dir = tempdir().unwrap();
    let copy = "result[here] = source[here];";
    let twice = |level| format!("fn f{level}(x: f32) -> f32 {{ return f{0}(f{0}(x)); }}", level - 1);
    let doubling = (1..=30).map(twice).collect::<String>() + "fn f0(x: f32) -> f32 { return sin(x); }";
    let long_sum = format!("result[here] = source[here]{} + true;", "+source[0]".repeat(12_000));
    let cases = [
        ("", "result[here] = 1u;", "k.wgsl:10"),
        ("", "source[here] = 1.0;", "k.wgsl:10"),
        ("", "if here > 0u {", "k.wgsl:11"),
        ("", &long_sum, "k.wgsl:10"),
        ("", "let a = 1.0\nresult[here] = a;", "k.wgsl:10:16"),
        (&doubling, "result[here] = f30(source[here]);", "k.wgsl:6"),
        ("const STEPS = 0u;", copy, "k.wgsl:6:7: STEPS"),
        ("const STEPS = 2.5;", copy, "k.wgsl:6:7: STEPS"),
        ("override STEPS = 2u;", copy, "STEPS must"),
        ("const CELLS = 4u;", copy, "k.wgsl:6:7: CELLS"),
        ("@group(1) @binding(0) var<storage> more: array<f32>;", copy, "k.wgsl:6"),
        ("@group(0) @binding(4) var<storage, read_write> change: f32;", copy, "change: atomic<u32>"),
        ("@compute @workgroup_size(1) fn other() {}", copy, "2 entry points"),
        ("", "var many: array<f32, 50000000>; many[here] = 1.0; result[here] = many[cell.x];", "k.wgsl:10"),
        ("var<workgroup> tile: array<f32, 900000>;", "tile[here] = 1.0; result[here] = tile[0];", "k.wgsl:6"),
        ("var<immediate> extra: f32;", "result[here] = extra;", "cannot run it"),
    ];
    for (declarations, body, expected) in cases {
        write_kernel(dir.path(), declarations, body);
        let said = refuse(&mut command(dir.path(), "run --kernel k.wgsl --size 20"));
        assert!(said.contains(expected) && !said.contains("lost"), "{declarations} {:.60}: {said}", body);
    }
    write_kernel(dir.path(), "", "result[here] = source[here] * weights[here % 5u];");
    let sound = fs::read_to_string(dir.path().join("k.wgsl")).unwrap();
    let edits = [
        ("(16, 16)", "(64, 64)", "k.wgsl:7:10: a workgroup of 64×64 has 4096"),
        ("(16, 16)", "(16, 16, 64)", "k.wgsl:7:10: a workgroup of 16×16×64 has 16384"),
        ("struct", "enable f16; struct", "k.wgsl:1:8"),
        ("read> source", "read_write> source", "k.wgsl:4"),
        ("weights: array<f32>", "weights: array<f32, 99>", "396 bytes"),
        ("iteration: u32", "iteration: u32, more: u32", "k.wgsl:2"),
        (&sound, "", "0 entry points"),
    ];
    for (from, to, expected) in edits {
        fs::write(dir.path().join("k.wgsl"), sound.replace(from, to)).unwrap();
        let said = refuse(&mut command(dir.path(), "run --kernel k.wgsl --size 20"));
        assert!(said.contains(expected) && !said.contains("lost"), "{to}: {said}");
    }
}

#[test]
fn a_file_from_windows_is_read_alike() {
    if !has_gpu() {
        return;
    }
    let dir = starters();
    let text = fs::read_to_string(dir.path().join("naive.wgsl")).unwrap().replace('\n', "\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16] {
        fs::write(dir.path().join("k.wgsl"), bytes).unwrap();
        succeed(&mut command(dir.path(), "run --kernel k.wgsl --size 30 --check"));
    }
}

#[test]
fn an_endless_loop_is_named_by_its_line() {
    // Should the guard fail, a real GPU would hang.
    if !common::has_only_software_gpu() {
        return;
    }
    let dir = tempdir().unwrap();
    let loops = "for (var j = 4u; j >= 0u; j--) {\nfor (var i = 0; i < 5; i++) { result[here] += source[j % 3u]; } }";
    write_kernel(dir.path(), "", loops);
    let said = refuse(&mut command(dir.path(), "run --kernel k.wgsl --size 300 -o out.npy"));
    assert!(said.contains("k.wgsl:10:5: the kernel never returns"), "{said}");
    write_kernel(dir.path(), "", "while params.iteration == 3u { result[here] += 1.0; }");
    let said = refuse(&mut command(dir.path(), "run --kernel k.wgsl --size 32 -n 6 -o out.npy"));
    assert!(said.contains("k.wgsl:10:5: the kernel never returns"), "{said}");
    assert_eq!(common::files_in(dir.path()), ["k.wgsl"]);
}

#[test]
fn what_the_contract_cannot_serve_is_refused_with_the_reason() {
    if !has_gpu() {
        return;
    }
    let dir = starters();
    write_npy(&dir.path().join("holes.npy"), &[1, 3], &[1.0, f32::NAN, 2.0]);
    let cases = [
        ("run --kernel naive.wgsl --device cpu", "the CPU cannot run naive.wgsl"),
        ("bench --kernel naive.wgsl --device cpu", "the CPU cannot run naive.wgsl"),
        ("smoother 9 2 --kernel naive.wgsl --device cpu", "the CPU cannot run naive.wgsl"),
        ("run --kernel naive.wgsl --sigma x=2,y=1", "must be equal"),
        ("run holes.npy --kernel naive.wgsl", "missing cells"),
        ("run --kernel naive.wgsl --strategy fused", "only roundtrip"),
        ("run --kernel naive.wgsl --size 3000 --memory 64M", "one buffer"),
        ("run --kernel fused.wgsl -n 3", "multiple of 2"),
        ("bench --kernel fused.wgsl -n 3", "multiple of 2"),
        ("run --kernel fused.wgsl --until 0.1", "STEPS = 2"),
        ("run --kernel fused.wgsl --sigma 2", "MAX_RADIUS is 2"),
        ("run --kernel naive.wgsl -n 0 --check", "nothing of naive.wgsl to check"),
        ("run --kernel absent.wgsl", "kernel new"),
    ];
    for (args, reason) in cases {
        let said = refuse(&mut command(dir.path(), args));
        assert!(said.contains(reason), "{args}: {said}");
    }
    if common::has_only_software_gpu() {
        let said = refuse(&mut command(dir.path(), "run --kernel naive.wgsl --pattern plate --size 5800"));
        assert!(said.contains("one binding"), "{said}");
    }
}

#[test]
fn smoother_and_the_profile_take_a_kernel() {
    let dir = starters();
    let serial = succeed(&mut command(dir.path(), "smoother 64 10 --device cpu --strategy naive --profile"));
    assert!(serial.contains("10 iterations in"), "{serial}");
    fs::rename(dir.path().join("smooth-function.txt"), dir.path().join("serial.txt")).unwrap();
    if !has_gpu() {
        return;
    }
    let profile =
        succeed(&mut command(dir.path(), "smoother 64 10 --kernel tiled.wgsl --strategy roundtrip --profile"));
    succeed(&mut command(dir.path(), "diff serial.txt smooth-function.txt --tolerance 2e-4"));
    assert!(profile.contains("leave out --strategy roundtrip"), "{profile}");
    succeed(&mut command(
        dir.path(),
        "run --kernel fused.wgsl --size 64 -n 10 --stats stats.csv --trace t.json --gif run.gif",
    ));
    assert!(fs::read_to_string(dir.path().join("t.json")).unwrap().contains("\"custom\""));
    assert!(fs::read_to_string(dir.path().join("stats.csv")).unwrap().contains("\"custom\",5,"));
}

#[test]
fn a_software_adapter_is_told_what_a_bus_would_cost() {
    if !common::has_only_software_gpu() {
        return;
    }
    let profile = |strategy| {
        succeed(&mut command(
            Path::new("."),
            &format!("run --size 128 -n 100 --device gpu --profile --strategy {strategy}"),
        ))
    };
    // 64 KiB up and 64 KiB down, at 12 GB/s; with the field's first upload and last download, a little more.
    let (roundtrip, naive) = (profile("roundtrip"), profile("naive"));
    assert!(roundtrip.contains("129.9 KiB moved per iteration; estimate: 11.1 µs"), "{roundtrip}");
    assert!(roundtrip.contains("--strategy naive") && naive.contains("--strategy tiled"), "{naive}");
}

#[test]
fn bench_times_a_kernel_beside_the_rungs_and_fails_a_wrong_one() {
    let dir = starters();
    if !has_gpu() {
        return;
    }
    let bench =
        |name| command(dir.path(), &format!("bench --brief --size 100 -n 4 --strategy naive --kernel {name}.wgsl"));
    let rungs = &json(&mut bench("fused"))["strategies"];
    assert!(rungs["custom"]["gcells_per_s"].as_f64() > Some(0.0) && rungs["naive"]["passed"] == true, "{rungs}");
    let output = bench("short-halo").output().unwrap();
    let table = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.code() == Some(1) && table.contains("not ranked") && table.contains("seams"), "{table}");
}
