// A filter of any width across rows, which finishes what `along.wgsl` began. `purpose` says what
// is made of its sums. The buffers hold blocks of rows, which are filtered apart: the slices of a
// volume, or along a leading dimension, blocks in which a whole slice is one row.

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
// For each row read, its weights in the rows made.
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

{% set rows = range(rows_each) %}
{% set weight_quads = rows_each // 4 %}

@compute @workgroup_size(32, 4)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let id = vec2i((group.xy + params.first_group).{{ "yx" if down_first else "xy" }} * vec2(32u, 4u) + local.xy);
    let walks = (params.bottom - params.top - 1) / {{ rows_each }} + 1;
    let block = params.first_block + id.y / walks;
    let top = params.top + id.y % walks * {{ rows_each }};
    if id.x >= params.pitch || block >= params.end_block {
        return;
    }
    let origin = block * params.rows * params.pitch + id.x;
    if top >= params.radius && top + {{ rows_each }} + params.radius <= params.rows {
        filter_inner(top, id.x, origin);
    } else {
        filter_edge(top, id.x, origin);
    }
}

{% for place in ["inner", "edge"] %}
// `origin` is the index of `quad` in the first row of its block.
fn filter_{{ place }}(top: i32, quad: i32, origin: i32) {
    {% for r in rows %}var total_{{ r }} = vec4(0.0); {% endfor +%}
    let pairs = params.radius + {{ rows_each // 2 }};
    // From both ends inwards, and in runs, so that no small term is added to a large sum.
    for (var run = 0; run < pairs; run += 64) {
        {% for r in rows %}var part_{{ r }} = vec4(0.0); {% endfor +%}
        for (var pair = run; pair < min(run + 64, pairs); pair++) {
            let taps = vec2(pair, 2 * pairs - 1 - pair);
{% for k in range(2) %}
            let at_{{ k }} = top - params.radius + taps[{{ k }}];
{% if place == "inner" %}
            let line_{{ k }} = lines[at_{{ k }} * params.pitch + origin];
{% else %}
            let row_{{ k }} = source_y(at_{{ k }}, params.rows);
            let line_{{ k }} = select(lines[max(row_{{ k }}, 0) * params.pitch + origin], OUTSIDE, row_{{ k }} < 0);
{% endif %}
{% endfor %}
{% for k in range(2) %}
            let weights_{{ k }} = array({% for w in range(weight_quads) %}weights[{{ weight_quads }} * taps[{{ k }}] + {{ w }}], {% endfor %});
{% for r in rows %}
            part_{{ r }} = fma(line_{{ k }}, vec4(weights_{{ k }}[{{ r // 4 }}][{{ r % 4 }}]), part_{{ r }});
{% endfor %}
{% endfor %}
        }
        {% for r in rows %}total_{{ r }} += part_{{ r }}; {% endfor +%}
    }
{% for r in rows %}
    store(top + {{ r }}, quad, origin, total_{{ r }});
{% endfor %}
}
{% endfor %}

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
