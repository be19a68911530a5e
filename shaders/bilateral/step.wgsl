// One iteration of the bilateral filter. An invocation makes four adjacent rows, which share most of what they read.

{% include "boundary.wgsl" %}
{% include "held.wgsl" %}
{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    cols: i32,
    pitch: i32,
    // The rows to make.
    top: i32,
    bottom: i32,
    // `Exponents` in `op/bilateral/mod.rs`.
    gain: f32,
    falloff_x: f32,
    falloff_y: f32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;

const TILE = 32;
const RADIUS = vec2i({{ radius.x }}, {{ radius.y }});
// So far from any value that a missing cell weighs 0.
const FAR = 1e19f;

fn scaled(bits: u32) -> f32 {
    return select(values_of(vec4(bits)).x * params.gain, FAR, is_missing(bits));
}

fn any_cell(at: vec2i) -> f32 {
    let mapped = vec2(source_x(at.x, params.cols), source_y(at.y, params.rows));
    let inside = max(mapped, vec2(0));
    return select(scaled(source[inside.y * params.pitch + inside.x]), 0.0, any(mapped < vec2(0)));
}

{% set stored = (32 + 2 * radius.x) * (32 + 2 * radius.y) %}
{# Every device has 16 KiB of workgroup memory. #}
{% set is_tiled = stored <= 4096 %}
{% if is_tiled %}
const WIDTH = TILE + 2 * RADIUS.x;
var<workgroup> tile: array<f32, {{ stored }}>;

// Four cells down from `at`, which counts from the first cell of the tile's halo.
fn column(first: vec2i, at: vec2i) -> vec4f {
    let index = at.y * WIDTH + at.x;
    return vec4(tile[index], tile[index + WIDTH], tile[index + 2 * WIDTH], tile[index + 3 * WIDTH]);
}
{% else %}
fn column(first: vec2i, at: vec2i) -> vec4f {
    let top = first + at;
    return vec4(any_cell(top), any_cell(top + vec2(0, 1)), any_cell(top + vec2(0, 2)), any_cell(top + vec2(0, 3)));
}
{% endif %}

// Repeats its body for each offset along `axis`. Short loops are unrolled, so that the rows share their loads.
{% macro each(axis, longest_unrolled) %}
{% if radius[axis] <= longest_unrolled %}
{% for offset in range(-radius[axis], radius[axis] + 1) %}
    { let d{{ axis }} = {{ offset }}; {{ caller() }} }
{% endfor %}
{% else %}
    for (var d{{ axis }} = -RADIUS.{{ axis }}; d{{ axis }} <= RADIUS.{{ axis }}; d{{ axis }}++) { {{ caller() }} }
{% endif %}
{% endmacro %}

@compute @workgroup_size(TILE, TILE / 4)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let first = vec2i(group.xy + params.first_group) * TILE + vec2(0, params.top) - RADIUS;
{% if is_tiled %}
    let is_inner = all(first >= vec2(0)) && all(first + TILE + 2 * RADIUS <= vec2(params.cols, params.rows));
    if is_inner {
{% for start in range(0, stored, 256) %}
        {
            let index = min(lane + {{ start }}, {{ stored - 1 }});
            let at = first + vec2i(vec2(index % u32(WIDTH), index / u32(WIDTH)));
            tile[index] = scaled(source[at.y * params.pitch + at.x]);
        }
{% endfor %}
    } else {
        for (var index = lane; index < {{ stored }}; index += 256) {
            tile[index] = any_cell(first + vec2i(vec2(index % u32(WIDTH), index / u32(WIDTH))));
        }
    }
    workgroupBarrier();
{% endif %}

    let own = vec2i(local.xy) * vec2(1, 4) + RADIUS;
    let centres = column(first, own);
    var sums = vec4f();
    var totals = vec4f();
{% call each("y", 2) %}
        // Summing each line by itself keeps the small weights from being rounded away.
        var line_sums = vec4f();
        var line_totals = vec4f();
{% call each("x", 8 if is_tiled else 0) %}
            let differences = column(first, own + vec2(dx, dy)) - centres;
            let spatial = params.falloff_x * f32(dx * dx) + params.falloff_y * f32(dy * dy);
            let weights = exp2(-fma(differences, differences, vec4(spatial)));
            line_sums = fma(weights, differences, line_sums);
            line_totals += weights;
{% endcall %}
        sums += line_sums;
        totals += line_totals;
{% endcall %}
    let changes = sums / totals / params.gain;

{% for row in range(4) %}
    store(first + own + vec2(0, {{ row }}), changes[{{ row }}]);
{% endfor %}
}

fn store(at: vec2i, change: f32) {
    if at.x < params.cols && at.y < params.bottom {
        let index = at.y * params.pitch + at.x;
        let old = source[index];
        let stays = is_missing(old) || held_x(at.x, params.cols) || held_y(at.y, params.rows);
        result[index] = select(bitcast<u32>(values_of(vec4(old)).x + change), old, stays);
    }
}
