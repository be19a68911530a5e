// What `across.wgsl` and `walk_across.wgsl` share: their bindings, and what is made of their sums.

{% include "boundary.wgsl" %}
{% include "settle.wgsl" %}

struct Params {
    first_group: vec2u,
    // Of a block.
    rows: i32,
    // In quads.
    pitch: i32,
    // The rows to make, and the blocks to make them in.
    top: i32,
    bottom: i32,
    first_block: i32,
    end_block: i32,
    radius: i32,
    // The cells that may change.
    free_top: i32,
    free_bottom: i32,
    free_left: i32,
    free_right: i32,
    // Of a series: the row of `sum` on which `result` starts, and the term.
    sum_row: i32,
    gain: f32,
    weight: f32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<vec4u>;
// Filtered along rows.
@group(0) @binding(1) var<storage, read> lines: array<vec4f>;
@group(0) @binding(2) var<storage, read> weights: array<vec4f>;
{% if purpose == "series" %}
@group(0) @binding(3) var<storage, read_write> sum: array<vec4u>;
@group(0) @binding(4) var<storage, read_write> changes: array<vec4f>;
@group(0) @binding(5) var<storage, read> covers: array<vec4f>;
{% elif purpose == "step" %}
@group(0) @binding(3) var<storage, read> before: array<vec4u>;
@group(0) @binding(4) var<storage, read> covers: array<vec4f>;
{% endif %}

// What a `zero` boundary puts outside.
const OUTSIDE = vec4({{ "1.0" if purpose == "mask" else "0.0" }});

fn settle_quad(old: vec4u, filtered: vec4f, index: i32) -> vec4u {
    let cover = {{ "covers[index]" if missing else "vec4(1.0)" }};
    return vec4({% for i in range(4) %}settle(old[{{ i }}], filtered[{{ i }}], cover[{{ i }}]), {% endfor %});
}

fn store(row: i32, quad: i32, origin: i32, filtered: vec4f) {
    if row >= params.bottom {
        return;
    }
    let index = row * params.pitch + origin;
    let cols = 4 * quad + vec4(0, 1, 2, 3);
    let free_row = row >= params.free_top && row < params.free_bottom;
    let free = (cols >= vec4(params.free_left)) & (cols < vec4(params.free_right)) & vec4(free_row);
{% if purpose in ["mask", "partial"] %}
    result[index] = bitcast<vec4u>(filtered);
{% elif purpose == "holes" %}
    result[index] = bitcast<vec4u>(precise_covers(bitcast<vec4f>(result[index]), filtered));
{% elif purpose == "series" %}
    // The term is replaced where it is. See `schedule/series.rs`.
    let old = result[index];
    let stepped = select(old, settle_quad(old, filtered, index), free);
    let change = fma(values_of(stepped) - values_of(old), vec4(params.gain), changes[index]);
    changes[index] = change;
    result[index] = select(bitcast<vec4u>(values_of(old) + change), old, are_missing(old));
    let place = index + params.sum_row * params.pitch;
    sum[place] = select(bitcast<vec4u>(fma(change, vec4(params.weight), values_of(sum[place]))), old, are_missing(old));
{% elif missing %}
    let old = before[index];
    result[index] = select(old, settle_quad(old, filtered, index), free);
{% else %}
    var bits = bitcast<vec4u>(filtered);
    if !all(free) {
        bits = select(before[index], bits, free);
    }
    result[index] = bits;
{% endif %}
}
