//! Small kernels that are sound or not, by WGSL's rules. No GPU is needed.

use super::{Dispatch, Obstacle, Search, search};
use crate::engine::Shape;
use crate::engine::field::Pattern;
use crate::engine::op::wgsl::UserKernel;

/// `body` starts on line 10. The field is 20×20, so the last workgroups hang over.
fn outcome(body: &str) -> Search {
    let source = format!(
        "struct P {{ rows: u32, cols: u32 }} @group(0) @binding(0) var<uniform> p: P;
@group(0) @binding(2) var<storage, read> source: array<f32>;
@group(0) @binding(3) var<storage, read_write> result: array<f32>;
@group(0) @binding(4) var<storage, read_write> change: atomic<u32>;
var<workgroup> tile: array<array<f32, 8>, 9>; var<workgroup> one: f32; var<workgroup> most: atomic<u32>;
fn wait() {{ workgroupBarrier(); }} fn twice(x: ptr<function, vec2f>) -> f32 {{ *x *= 2.0; return (*x).y; }}
@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) g: vec3u,
    @builtin(local_invocation_id) l: vec3u, @builtin(local_invocation_index) me: u32) {{
let here = min(g.y, 19u) * p.cols + min(g.x, 19u); let own = source[here]; let bits = bitcast<u32>(abs(own));
{body}
}}"
    );
    let (kernel, source) =
        (UserKernel::parse("k", &source).unwrap(), Pattern::Noise.generate(Shape::new(20, 20)).unwrap());
    search(&kernel, Dispatch { source: &source, weights: &[1.0], subgroup_size: 8 }).unwrap()
}

fn finding(body: &str) -> String {
    match outcome(body) {
        Search::Found(hazard) => format!("{hazard}; {}", hazard.hint()),
        other => panic!("{body}: {other:?}"),
    }
}

#[test]
fn sound_kernels_are_not_accused() {
    let sound = [
        "tile[l.y][l.x] = own; wait(); result[here] = own + 0.0 * tile[l.x][l.y];",
        // Memory of its own, the same value from all, and a cell for unwanted stores.
        "tile[l.y][l.x] = own; tile[l.y][l.x] += 1.0; result[here] = tile[l.y][l.x];",
        "one = source[7]; result[here] = one;",
        "one = 1.0; wait(); if me == 0u { one = 1.0; } result[here] = one;",
        "tile[select(8u, 0u, me == 0u)][0] = own; wait(); let x = tile[0][0];",
        "one = own; wait(); if me == 5u { one = 2.0; } wait(); result[here] = one;",
        "if me == 3u { one = own; } let x = workgroupUniformLoad(&one); if me == 4u { one = -x; }",
        "if me < 8u { tile[0][me] = own; } if me < 8u && tile[0][me % 8u] > 0.0 { result[here] = own; }",
        "if me == 0u { result[here] = 5.0; } storageBarrier(); if me == 1u { result[here - 1u] = own; }",
        "if g.x - l.x > 8u { return; } wait();",
        "for (var i = 0u; i < me; i++) { if i == 3u { continue; } if i > 9u { break; } } wait();",
        "switch me % 3u { case 0u, 1u: { tile[l.y][l.x] = 1.0; } default: { break; } } wait();",
        "tile[l.y][l.x] = own; for (var n = 32u; n > 0u; n /= 2u) { wait(); if me < n {
             tile[l.y][l.x] = max(tile[l.y][l.x], tile[(me + n) / 8u][(me + n) % 8u]); } }",
        "let x = subgroupMax(own); if l.x == 0u { tile[l.y][0] = x; } wait(); let y = tile[l.x][0];",
        "tile[l.y][0] = subgroupAdd(own); wait(); let y = tile[l.x][0];",
        "atomicMax(&change, bits);",
        "if bits > atomicLoad(&change) { atomicMax(&change, bits); }",
        "atomicMax(&most, bits); atomicMax(&change, atomicLoad(&most));",
        "atomicStore(&most, 0u); wait(); atomicMax(&most, bits); wait(); atomicMax(&change, atomicLoad(&most));",
        "loop { let old = atomicLoad(&change);
             if old >= bits || atomicCompareExchangeWeak(&change, old, bits).exchanged { break; } }",
        "let ticket = atomicAdd(&most, 1u); tile[ticket / 8u][ticket % 8u] = own; wait(); let x = tile[l.y][l.x];",
        "let ticket = atomicAdd(&most, 1u); tile[ticket / 8u][ticket % 8u] = own; wait();
             var sum = 0.0; for (var i = 0u; i < 64u; i++) { sum += tile[i / 8u][i % 8u]; }
             if g.x < 20u && g.y < 20u { result[here] = sum; }",
        "if atomicOr(&most, 1u) == 0u { one = source[3]; } wait(); result[here] = one;",
        "if bits > atomicMax(&most, bits) { atomicMax(&change, bits); }",
        "atomicMax(&most, bits); wait(); if me == 0u { atomicMax(&change, atomicOr(&most, 0u)); }",
        "var held = bits; loop { let old = atomicExchange(&change, held); if old <= held { break; } held = old; }",
        "var old = 0u; while old < bits { let tried = atomicCompareExchangeWeak(&change, old, bits);
             if tried.exchanged { break; } old = tried.old_value; }",
    ];
    for body in sound {
        assert_eq!(outcome(body), Search::Clear, "{body}");
    }
}

#[test]
fn a_race_is_named_by_its_cell_lines_and_invocations() {
    assert_eq!(
        finding("if me == 63u { tile[2][5] = own; }\nlet x = tile[2][5];"),
        "a race on `tile[2][5]`: invocation (7, 7) writes it at line 10, and invocation (0, 0) reads it at line 11; \
         there is no workgroupBarrier() between them"
    );
    let racy = [
        ("tile[l.y][l.x] = own; wait();\nlet x = tile[l.x][l.y];\ntile[l.y][l.x] = x;", "overwrites it at line 12"),
        ("tile[l.y][l.x] = own; storageBarrier(); let x = tile[l.x][l.y];", "no workgroupBarrier()"),
        ("for (var i = 0; i < 2; i++) {\ntile[l.y][l.x] = own + f32(i); wait();\nlet x = tile[l.x][l.y]; }", "line 12"),
        ("one = own; wait();\nlet x = one;", "writes another value at line 10"),
        ("one = max(one, own);", "one update can undo"),
        ("if g.x == 19u && g.y == 19u { one = own; } let x = one;", "`one`"),
        ("result[here] = own; wait(); let x = result[here ^ 1u];", "no storageBarrier()"),
        ("result[here] = own; storageBarrier(); let x = result[min(here + 1u, 399u)];", "two workgroups"),
        ("result[here / 2u] = own;", "one owner"),
        ("if bits > atomicLoad(&change) {\natomicStore(&change, bits); }", "reads it at line 10"),
        ("if me == 0u && bits > atomicLoad(&change) { atomicStore(&change, bits); }", "of workgroup"),
        ("atomicStore(&change, bits);", "`change`"),
        ("atomicExchange(&change, max(bits, atomicLoad(&change)));", "`change`"),
        ("if me == 0u { atomicStore(&most, 0u); }\natomicMax(&most, bits);", "`most`"),
        ("atomicMax(&most, bits);\nif me == 0u { atomicMax(&change, atomicLoad(&most)); }", "reads it at line 11"),
        ("atomicMax(&most, bits);\nif me == 63u { atomicMax(&change, atomicLoad(&most)); }", "reads it at line 11"),
        ("let old = atomicMax(&most, bits); if me == 63u { atomicMax(&change, max(old, bits)); }", "`most`"),
        ("atomicMax(&most, bits);\nif me == 63u { atomicMax(&change, atomicOr(&most, 0u)); }", "reads it at line 11"),
        ("if me > 0u { atomicAdd(&most, 1u); }\nif me == 0u { result[here] = f32(atomicAdd(&most, 1u)); }", "line 11"),
        ("atomicCompareExchangeWeak(&change, 0u, bits);", "`change`"),
        // A later workgroup that cannot be followed does not hide it.
        ("if g.y > 15u { let x = u64(me); } result[here / 2u] = own;", "one owner"),
        ("while g.y > 15u { var large: array<f32, 9000>; } result[here / 2u] = own;", "one owner"),
    ];
    for (body, expected) in racy {
        assert!(finding(body).contains(expected), "{body}: {}", finding(body));
    }
}

#[test]
fn a_divergent_barrier_is_named_with_the_line_that_leads_away() {
    assert!(finding("if g.x >= p.cols {\nreturn; }\nworkgroupBarrier();").starts_with(
        "a divergent barrier: in workgroup (2, 2), invocation (0, 0) waits at line 12, and invocation (4, 0) went \
         another way at line 11"
    ));
    let divergent = [
        ("if me < 9u {\nwait(); } else { wait(); }", "line 6, and invocation (1, 1) went another way at line 10"),
        ("\nfor (var i = me; i < 100u; i += 64u) {\nworkgroupBarrier(); }", "(4, 4) went another way at line 11"),
        ("switch l.y { case 0u: {\nstorageBarrier(); } default: {} }", "waits at line 11"),
    ];
    for (body, expected) in divergent {
        assert!(finding(body).contains(expected), "{body}: {}", finding(body));
    }
}

#[test]
fn expressions_have_the_values_that_wgsl_gives_them() {
    // `n` is 1, which the compiler cannot know. A claim that is false leads to a divergent barrier.
    let holds = |claim: &str| {
        let setup = "let n = i32(p.rows) - 19; let u = u32(n); let x = f32(n); var v = vec2(x, 3.0);";
        outcome(&format!("{setup} let m = mat2x3(x, 2, 3, 4, 5, 6); if !({claim}) && me == 0u {{ wait(); }}"))
            == Search::Clear
    };
    let claims = [
        "-7 * n / 2 == -3 && -7 * n % 2 == -1 && 5 / (n - 1) == 5 && 0u - u == 0xffffffffu",
        "(-8 * n) >> 1u == -4 && (u << 4u | 3u) == 19u && ~u == 0xfffffffeu && -n < n && u32(-n) > u",
        "i32(-2.7 * x) == -2 && u32(-x) == 0u && f32(-n) == -1.0 && bitcast<u32>(x) == 0x3f800000u",
        "all(m * v == vec3(13.0, 17, 21)) && all(vec3(x, 0, 2) * m == vec2(7.0, 16)) && (m * x)[n].z == 6.0",
        "all((transpose(m) * m)[1] == vec2(32.0, 77)) && dot(v, v.yx) == 6.0 && length(vec2(4.0, v.y)) == 5.0",
        "twice(&v) == 6.0 && v.x == 2.0 && array(4, 5, 6)[n + 1] == 6 && P(u, 2u).cols == 2u",
        "clamp(-5 * n, -2, 3) == -2 && select(1, 2, x > 0.0) == 2 && any(v > vec2(2.0)) && round(2.5 * x) == 2.0",
        "arrayLength(&source) == 400u && source[400u * u] == 0.0 && firstLeadingBit(12u * u) == 3u",
        "frexp(-12.0 * x).fract == -0.75 && frexp(-12.0 * x).exp == 4 && all(frexp(v - 1.0).exp == vec2(0, 2))",
        "extractBits(0xe0 * n, 4u, 4u) == -2 && extractBits(0xe0u * u, 4u, 4u) == 14u && extractBits(-n, 32u * u, u) == 0",
        "all(cross(m[0], m[1]) == vec3(-3.0, 6, -3)) && determinant(mat3x3(m[0], m[1], vec3(7.0, 8, 10))) == -3.0",
        "all(reflect(v, vec2(0.0, 1)) == vec2(1.0, -3)) && all(faceForward(v, v, v) == -v)",
        "distance(refract(vec2(0.8 * x, -0.6), vec2(0.0, 1), 0.75), vec2(0.6, -0.8)) < 1e-6",
        "pack2x16float(v) == 0x42003c00u && unpack2x16float(0xc0000000u * u).y == -2.0 && quantizeToF16(2049 * x) == 2048",
        "pack4x8snorm(vec4(v, -1, 0)) == 0x817f7fu && pack2x16unorm(vec2(0.5 * x, 2)) == 0xffff8000u",
        "unpack4x8snorm(0x8000u * u).y == -1.0 && unpack4x8unorm(255u * u).x == 1.0 && unpack4xI8(0xfe00u * u).y == -2",
        "pack4xI8Clamp(vec4(-300, 300, n, -1)) == 0xff017f80u && dot4I8Packed(0x02ffu * u, 0x0304u) == 2",
        "subgroupExclusiveAdd(u) == l.x && subgroupShuffleXor(me, 1u) == (me ^ 1u) && subgroupBallot(l.x < 2u).x == 3u",
    ];
    for claim in claims {
        assert!(holds(claim) && !holds(&format!("!({claim})")), "{claim}");
    }
}

#[test]
fn a_search_that_cannot_finish_says_so() {
    // The first workgroup is in the middle, the second at the bottom, and the fourth at the top.
    let endless = "{ loop { var large: array<f32, 9000>; if own != own { break; } } }";
    for place in ["true", "g.y > 15u"] {
        let unknown = Search::Unfinished(Obstacle::UnknownOperation { line: 11 });
        assert_eq!(outcome(&format!("if {place} {{\nlet x = u64(me); }}")), unknown);
        assert_eq!(outcome(&format!("if {place} {endless}")), Search::Unfinished(Obstacle::TooLong));
    }
    assert!(matches!(outcome("if g.y < 8u { let x = u64(me); }"), Search::Unfinished(_)));
    assert_eq!(outcome(&format!("if g.y < 8u {endless}")), Search::Clear);
}
