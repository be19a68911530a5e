// Brings each valid cell within a range, and adds a number to it.

{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    // In quads.
    pitch: i32,
    low: f32,
    high: f32,
    amount: f32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> cells: array<vec4u>;

@compute @workgroup_size(64, 4)
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let id = vec2i(global_id.xy + params.first_group * vec2(64u, 4u));
    if id.x >= params.pitch || id.y >= params.rows {
        return;
    }
    let index = id.y * params.pitch + id.x;
    let bits = cells[index];
    let shifted = clamp(values_of(bits), vec4(params.low), vec4(params.high)) + params.amount;
    cells[index] = select(bitcast<vec4u>(shifted), bits, are_missing(bits));
}
