// For each cell, the columns to the nearest valid one in its row. An invocation takes a whole row.

{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    cols: i32,
    lines: i32,
    northward: i32,
    eastward: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> gaps: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;

// The gap of the cell beyond an edge.
const BEYOND = {{ "0u" if boundary.x == "zero" else "0x7fffffffu" }};

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let row = i32(id.x + params.first_group.x * {{ block[0] }}u);
    if row >= params.lines || id.y > 0u {
        return;
    }
    let first = row * params.cols;
    var gap = BEYOND;
    // Under `wrap` a second lap carries each gap across the seam.
    for (var step = 0; step < {{ 2 if boundary.x == "wrap" else 1 }} * params.cols; step++) {
        let col = step % params.cols;
        gap = select(0u, gap + 1u, is_missing(source[row * params.northward + col * params.eastward]));
        gaps[first + col] = gap;
    }
    gap = BEYOND;
    for (var step = {{ 2 if boundary.x == "wrap" else 1 }} * params.cols - 1; step >= 0; step--) {
        let col = step % params.cols;
        gap = min(gap + 1u, gaps[first + col]);
        gaps[first + col] = gap;
    }
}
