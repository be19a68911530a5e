// Gathers the rows, times their areas, onto a zone's sources.

{% include "sphere/lines.wgsl" %}
{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    cols: i32,
    lines: i32,
    // Cells from one parallel of the field to the next, and from one meridian to the next.
    northward: i32,
    eastward: i32,
    starts: i32,
    shares: i32,
    totals: i32,
    slice_cells: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<Sum>;
@group(0) @binding(1) var<storage, read> source: array<u32>;

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = place(id);
    // One more column holds what lies beyond a `zero` edge.
    if at.x > params.cols || at.y >= params.lines {
        return;
    }
    let is_outside = at.x == params.cols;
    var sum = {{ "vec2(0.0, weight_at(params.totals + 2 * at.y + i32(is_outside)))" if missing else "0.0" }};
    let origin = at.z * params.slice_cells + at.x * params.eastward;
    let end = select(whole_at(params.starts + at.y + 1), 0, is_outside);
    for (var share = whole_at(params.starts + at.y); share < end; share++) {
        let bits = source[origin + whole_at(params.shares + 2 * share) * params.northward];
        let cell = {{ "vec2(values_of(vec4(bits)).x, mask_of(vec4(bits)).x)" if missing else "bitcast<f32>(bits)" }};
        sum += weight_at(params.shares + 2 * share + 1) * cell;
    }
    result[(at.z * params.lines + at.y) * (params.cols + 1) + at.x] = sum;
}
