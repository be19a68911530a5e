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

// A `Sum` is G(f), and where cells may be missing G(m) and G(1 − m) too. `Packed` leaves out the last.
{% if missing %}
alias Sum = vec3f;
alias Packed = vec2f;

fn term(bits: u32) -> Sum {
    return vec3(values_of(vec4(bits)).x, mask_of(vec4(bits)).x, holes_of(vec4(bits)).x);
}

fn pack(sum: Sum) -> Packed {
{# Laplace's weights make exact sums. #}
    return {{ "sum.xy" if laplace else "vec2(sum.x, precise_covers(vec4(sum.y), vec4(sum.z)).x)" }};
}

fn unpack(packed: Packed) -> Sum {
    return vec3(packed, 1.0 - packed.y);
}

fn next_cell(old: u32, sum: Sum) -> u32 {
    return settle(old, sum.x, pack(sum).y);
}
{% else %}
alias Sum = f32;
alias Packed = f32;

fn term(bits: u32) -> Sum {
    return bitcast<f32>(bits);
}

fn pack(sum: Sum) -> Packed {
    return sum;
}

fn unpack(packed: Packed) -> Sum {
    return packed;
}

fn next_cell(old: u32, sum: Sum) -> u32 {
    return settle(old, sum, 1.0);
}
{% endif %}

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
        result[at.y * params.pitch + at.x] = select(next_cell(old, sum), old, held);
    }
}
