// A filter of any width across rows, which finishes an iteration that `along.wgsl` began.

{% include "boundary.wgsl" %}
{% include "settle.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    // In quads.
    pitch: i32,
    // The rows to make.
    top: i32,
    bottom: i32,
    radius: i32,
    // The cells that may change.
    free_top: i32,
    free_bottom: i32,
    free_left: i32,
    free_right: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<vec4u>;
// G(f) and G(m) along rows.
@group(0) @binding(1) var<storage, read> values: array<vec4f>;
@group(0) @binding(2) var<storage, read> masks: array<vec4f>;
// For each row read, its weights in the eight rows made.
@group(0) @binding(3) var<storage, read> weights: array<vec4f>;
@group(0) @binding(4) var<storage, read> before: array<vec4u>;

{% set rows = range(8) %}
{% set channels = ["values", "masks"] if missing else ["values"] %}

@compute @workgroup_size(32, 4)
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let id = vec2i(global_id.xy + params.first_group * vec2(32u, 4u));
    let top = params.top + 8 * id.y;
    if id.x >= params.pitch || top >= params.bottom {
        return;
    }
    if top >= params.radius && top + 8 + params.radius <= params.rows {
        filter_inner(top, id.x);
    } else {
        filter_edge(top, id.x);
    }
}

{% for place in ["inner", "edge"] %}
fn filter_{{ place }}(top: i32, quad: i32) {
{% for channel in channels %}
    {% for r in rows %}var {{ channel }}_{{ r }} = vec4(0.0); {% endfor +%}
{% endfor %}
    let count = 2 * params.radius + 8;
    // Summing in blocks keeps the small weights of a long filter from being rounded away.
    for (var block = 0; block < count; block += 128) {
{% for channel in channels %}
        {% for r in rows %}var {{ channel }}_part_{{ r }} = vec4(0.0); {% endfor +%}
{% endfor %}
        for (var pair = block; pair < min(block + 128, count); pair += 2) {
{% for k in range(2) %}
            let at_{{ k }} = top - params.radius + pair + {{ k }};
            let row_{{ k }} = {{ "at_" ~ k if place == "inner" else "source_y(at_" ~ k ~ ", params.rows)" }};
{% endfor %}
{% for k in range(2) %}
            let weights_{{ k }} = array(weights[2 * (pair + {{ k }})], weights[2 * (pair + {{ k }}) + 1]);
{% for channel in channels %}
            let {{ channel }}_read_{{ k }} = select(
                {{ channel }}[max(row_{{ k }}, 0) * params.pitch + quad],
                vec4({{ loop.index0 }}.0),
                {{ "false" if place == "inner" else "row_" ~ k ~ " < 0" }},
            );
{% for r in rows %}
            {{ channel }}_part_{{ r }} = fma({{ channel }}_read_{{ k }}, vec4(weights_{{ k }}[{{ r // 4 }}][{{ r % 4 }}]), {{ channel }}_part_{{ r }});
{% endfor %}
{% endfor %}
{% endfor %}
        }
{% for channel in channels %}
        {% for r in rows %}{{ channel }}_{{ r }} += {{ channel }}_part_{{ r }}; {% endfor +%}
{% endfor %}
    }
{% for r in rows %}
    store(top + {{ r }}, quad, values_{{ r }}, {{ "masks_" ~ r if missing else "vec4(1.0)" }});
{% endfor %}
}
{% endfor %}

fn store(row: i32, quad: i32, sum: vec4f, cover: vec4f) {
    if row >= params.bottom {
        return;
    }
    let index = row * params.pitch + quad;
    let cols = 4 * quad + vec4(0, 1, 2, 3);
    let free_row = row >= params.free_top && row < params.free_bottom;
    let free = (cols >= vec4(params.free_left)) & (cols < vec4(params.free_right)) & vec4(free_row);
{% if missing %}
    let old = before[index];
    let bits = vec4({% for i in range(4) %}settle(old[{{ i }}], vec2(sum[{{ i }}], cover[{{ i }}])), {% endfor %});
    result[index] = select(old, bits, free);
{% else %}
    var bits = bitcast<vec4u>(sum);
    if !all(free) {
        bits = select(before[index], bits, free);
    }
    result[index] = bits;
{% endif %}
}
