// What `fused.wgsl` and `series.wgsl` share: a team of lanes that walks down the rows.

{% include "boundary.wgsl" %}
{% include "held.wgsl" %}
{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    cols: i32,
    // In quads of four cells.
    pitch: i32,
    // The rows to make, and how many of them a team takes.
    top: i32,
    bottom: i32,
    team_rows: i32,
    // Workgroups along a row.
    groups: i32,
{% if series %}
    // The first term of this pass, and the row of `sum` on which `source` starts.
    first_term: i32,
    sum_row: i32,
{% endif %}
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<vec4u>;
// Never written. As writable, its loads keep their place ahead of the stores, and so of their use.
@group(0) @binding(1) var<storage, read_write> source: array<vec4u>;
@group(0) @binding(2) var<storage, read> covers: array<vec4u>;

{% set cells = 4 * quads %}
{% set subgroups = exchange != "workgroup_memory" %}
{% set rx = along | length - 1 %}
{% set ry = across | length - 1 %}
const OVERLAP = {{ overlap }};
// Rows between the one read and the one finished.
const LAG = {{ levels * ry }};
// What a `zero` boundary puts outside.
const OUTSIDE = {{ "1.0" if making_covers == "mask" else "0.0" }};

{% if not subgroups %}
var<workgroup> shelf: array<array<f32, {{ lanes + 2 }}>, {{ cells }}>;
{% endif %}

// Every lane stores every row. A branch around the store would cut the loop into blocks, and NVIDIA's
// compiler then delays the sums and the loads until it runs out of registers. So what is not wanted
// goes to the lane's own `slot` at the end of the buffer, or where the driver drops it, past the end.
fn spare(quads: u32, slot: u32) -> u32 {
    return {{ "quads" if drops_stray_stores else "quads - 1u - slot" }};
}

// Where row `row` of the quad at `col` is stored.
fn place(row: i32, col: i32, is_wanted: bool, spare: u32) -> u32 {
    return select(spare, u32(row * params.pitch + (col >> 2u)), is_wanted);
}

{% for buffer in ["source", "covers"] + (["changes"] if series else []) %}
fn inner_{{ buffer }}(row: i32, col: i32, mapped: vec4i) -> vec4u {
    return {{ buffer }}[clamp(row, 0, params.rows - 1) * params.pitch + (col >> 2u)];
}

// `mapped` holds the columns that the four from `col` on stand for.
fn edge_{{ buffer }}(row: i32, col: i32, mapped: vec4i) -> vec4u {
    let line = max(source_y(row, params.rows), 0) * params.pitch;
    let quad = line + (mapped >> vec4(2u));
    let part = mapped & vec4(3);
    return vec4({% for c in "xyzw" %}{{ buffer }}[quad.{{ c }}][part.{{ c }}], {% endfor %});
}
{% endfor %}
