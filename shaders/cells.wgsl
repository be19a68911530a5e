// What the kernels that make one cell an invocation share.

{% include "boundary.wgsl" %}
{% include "held.wgsl" %}
{% include "settle.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    cols: i32,
    // In cells.
    pitch: i32,
    // The rows to make.
    top: i32,
    bottom: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;

const RADIUS = vec2i({{ radius.x }}, {{ radius.y }});

fn inner_cell(at: vec2i) -> u32 {
    return source[at.y * params.pitch + at.x];
}

fn any_cell(at: vec2i) -> u32 {
    let mapped = vec2(source_x(at.x, params.cols), source_y(at.y, params.rows));
    return select(inner_cell(max(mapped, vec2(0))), 0u, any(mapped < vec2(0)));
}

// Whether the cells from `first` to `last` see no edge.
fn is_inner(first: vec2i, last: vec2i) -> bool {
    return all(first >= RADIUS) && all(last + RADIUS < vec2(params.cols, params.rows));
}

fn store(at: vec2i, sum: Sum) {
    if at.x < params.cols && at.y < params.bottom {
        let old = inner_cell(at);
        let held = held_x(at.x, params.cols) || held_y(at.y, params.rows);
        result[at.y * params.pitch + at.x] = select(settle(old, sum), old, held);
    }
}
