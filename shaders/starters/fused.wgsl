// Two iterations for one trip to memory. An invocation walks down a strip four cells wide with its
// running sums in registers, so it needs no workgroup memory and no barrier.

struct Params { rows: u32, cols: u32, radius: u32, iteration: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> weights: array<f32>;  // 2 × radius + 1 of them, for either axis
@group(0) @binding(2) var<storage, read> source: array<f32>;  // row by row
@group(0) @binding(3) var<storage, read_write> result: array<f32>;  // every cell must be written

const CELLS = vec2u(4, 16);  // the columns and rows that an invocation covers
const STEPS = 2u;  // the iterations that a dispatch makes
const MAX_RADIUS = 2u;  // registers cannot be indexed, so the taps and the stores are written out

// The weights at the distances 0, 1 and 2.
var<private> w: vec3f;

fn weight(distance: u32) -> f32 {
    if distance > params.radius {
        return 0.0;
    }
    return weights[params.radius + distance];
}

// Four cells of a row. Those beyond the field may be anything, since only held cells would use them.
fn load(row: i32, col: i32) -> vec4f {
    let at = min(vec4u(row * i32(params.cols) + col + vec4(0, 1, 2, 3)), vec4(params.rows * params.cols - 1u));
    return vec4(source[at.x], source[at.y], source[at.z], source[at.w]);
}

// The middle four of eight cells, smoothed along their row.
fn along(a: vec4f, b: vec4f) -> vec4f {
    return w[0] * vec4(a.zw, b.xy) + w[1] * (vec4(a.yzw, b.x) + vec4(a.w, b.xyz)) + w[2] * (a + b);
}

// Adds a row to the sums of the rows around it, and returns the one that is now complete: two rows up.
fn down(sums: ptr<function, mat4x4f>, row: vec4f) -> vec4f {
    let s = *sums;
    *sums = mat4x4(s[1] + w[1] * row, s[2] + w[0] * row, s[3] + w[1] * row, w[2] * row);
    return s[0] + w[2] * row;
}

// The `fixed` boundary: cells within the radius of an edge keep their values.
fn hold(smoothed: vec4f, row: i32, col: i32) -> vec4f {
    let r = i32(params.radius);
    let cols = col + vec4(0, 1, 2, 3);
    let held = (cols < vec4(r)) | (cols + r >= vec4(i32(params.cols))) | vec4(row < r || row + r >= i32(params.rows));
    if any(held) {
        return select(smoothed, load(row, col), held);
    }
    return smoothed;
}

@compute @workgroup_size(32, 4)
fn main(@builtin(global_invocation_id) strip: vec3u) {
    let col = i32(strip.x * CELLS.x);
    let top = i32(strip.y * CELLS.y);
    let bottom = min(top + i32(CELLS.y), i32(params.rows));
    if col >= i32(params.cols) {
        return;
    }
    w = vec3(weight(0u), weight(1u), weight(2u));

    // The second iteration needs the first on eight columns, and that needs the source on twelve.
    var left_sums: mat4x4f;
    var right_sums: mat4x4f;
    var second_sums: mat4x4f;
    for (var row = top - 4; row < bottom + 4; row++) {
        let middle = load(row, col);
        let left = hold(down(&left_sums, along(load(row, col - 4), middle)), row - 2, col - 2);
        let right = hold(down(&right_sums, along(middle, load(row, col + 4))), row - 2, col + 2);
        let second = hold(down(&second_sums, along(left, right)), row - 4, col);
        if row - 4 >= top {
            let at = (row - 4) * i32(params.cols) + col;
            let room = i32(params.cols) - col;
            result[at] = second.x;
            if room > 1 { result[at + 1] = second.y; }
            if room > 2 { result[at + 2] = second.z; }
            if room > 3 { result[at + 3] = second.w; }
        }
    }
}
