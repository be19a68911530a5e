// A filter of any width across rows, which finishes what `along.wgsl` began. `purpose` says what
// is made of its sums. The buffers hold blocks of rows, which are filtered apart: the slices of a
// volume, or along a leading dimension, blocks in which a whole slice is one row.
//
// `weights` has, for each row read, its weights in the rows made.

{% include "stencil/across_shared.wgsl" %}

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
