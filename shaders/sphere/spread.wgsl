// Spreads a zone's targets over its rows, and settles each cell.

{% include "sphere/lines.wgsl" %}
{% include "settle.wgsl" %}

struct Params {
    first_group: vec2u,
    cols: i32,
    lines: i32,
    // The zone's first row.
    top: i32,
    northward: i32,
    eastward: i32,
    // Of a target, and of `gaps`.
    pitch: i32,
    distinct_cols: i32,
    starts: i32,
    shares: i32,
    free_cols: i32,
    reach_starts: i32,
    reaches: i32,
    targets: i32,
    slice_cells: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(3) var<storage, read> targets: array<Sum>;
@group(0) @binding(4) var<storage, read> gaps: array<u32>;

// Whether a valid cell lies within the reach of `fill`.
fn is_reached(at: vec2i) -> bool {
    let col = at.x % params.distinct_cols;
    for (var index = whole_at(params.reach_starts + at.y); index < whole_at(params.reach_starts + at.y + 1); index++) {
        let row = whole_at(params.reaches + 2 * index);
        if row < 0 || gaps[row * params.distinct_cols + col] <= table[params.reaches + 2 * index + 1] {
            return true;
        }
    }
    return false;
}

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = place(id);
    if at.x >= params.cols || at.y >= params.lines {
        return;
    }
    var sum = Sum();
    let origin = at.z * params.targets * params.pitch + at.x;
    for (var share = whole_at(params.starts + at.y); share < whole_at(params.starts + at.y + 1); share++) {
        sum += weight_at(params.shares + 2 * share + 1) * targets[origin + whole_at(params.shares + 2 * share) * params.pitch];
    }
    let index = at.z * params.slice_cells + (params.top + at.y) * params.northward + at.x * params.eastward;
    let old = source[index];
    var is_free = at.x >= whole_at(params.free_cols + 2 * at.y) && at.x < whole_at(params.free_cols + 2 * at.y + 1);
{% if missing == "fill" %}
    is_free = is_free && sum.y > 0.0 && (!is_missing(old) || is_reached(at.xy));
{% elif missing == "normalize" %}
    is_free = is_free && sum.y > 0.0;
{% endif %}
    result[index] = select(old, {{ "settle(old, sum.x, sum.y)" if missing else "bitcast<u32>(sum)" }}, is_free);
}
