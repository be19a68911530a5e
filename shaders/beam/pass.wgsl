// One pass of a turned Gaussian. The twin of `engine/op/beam/cpu.rs`.

{% include "boundary.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    cols: i32,
    pitch: i32,
    count: u32,
    radius_x: i32,
    radius_y: i32,
    // What lies beyond a `zero` edge.
    outside: f32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var<storage, read> source: array<f32>;
// The step to a cell, and the bits of its weight.
@group(0) @binding(2) var<storage, read> taps: array<vec4i>;

fn cell(at: vec2i, is_inside: bool) -> f32 {
    var own = at;
    if !is_inside {
        own = vec2(source_x(at.x, params.cols), source_y(at.y, params.rows));
        if any(own < vec2(0)) {
            return params.outside;
        }
    }
    return source[own.y * params.pitch + own.x];
}

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = vec2i(id.xy + params.first_group * vec2u({{ block[0] }}, {{ block[1] }}));
    let size = vec2(params.cols, params.rows);
    if any(at >= size) {
        return;
    }
    let radius = vec2(params.radius_x, params.radius_y);
    let is_inside = all(at >= radius) && all(at + radius < size);
    // Differences from the middle keep a flat area flat, and a long sum small.
    let middle = cell(at, true);
    var sum = 0.0;
    for (var index = 0u; index < params.count; index++) {
        let tap = taps[index];
        sum += bitcast<f32>(tap.z) * (cell(at + tap.xy, is_inside) - middle);
    }
    result[at.y * params.pitch + at.x] = middle + sum;
}
