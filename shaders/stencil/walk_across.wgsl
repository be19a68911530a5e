// `across.wgsl` for a software adapter, on which a load costs as much as some fifty products.
//
// An invocation walks down a quad of columns with the rows within the radius in its variables, so it
// loads each cell once. `weights` run from the centre outwards, and are 0 from the radius to `reach`.

{% include "stencil/across_shared.wgsl" %}

{% set stride = 4 %}

@compute @workgroup_size({{ lanes }})
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let id = vec2i(global_id.xy + params.first_group * vec2({{ lanes }}u, 1u));
    let walks = (params.bottom - params.top - 1) / {{ length }} + 1;
    let top = params.top + id.y % walks * {{ length }};
    let bottom = min(top + {{ length }}, params.bottom);
    if id.x >= params.pitch {
        return;
    }
    let origin = (params.first_block + id.y / walks) * params.rows * params.pitch + id.x;
{% for k in range(reach // 4 + 1) %}
    let weights_{{ k }} = weights[{{ k }}];
{% endfor %}
    {% for i in range(2 * reach) %}var line_{{ i }} = vec4(0.0); {% endfor +%}

    // `line_0` is the row `reach` above `row`.
    for (var row = top - {{ 2 * reach }}; row < bottom; row += {{ stride }}) {
{% for i in range(2 * reach, 2 * reach + stride) %}
        let row_{{ i }} = source_y(row + {{ i - reach }}, params.rows);
        let line_{{ i }} = select(lines[max(row_{{ i }}, 0) * params.pitch + origin], OUTSIDE, row_{{ i }} < 0);
{% endfor %}
{% for i in range(reach, reach + stride) %}
        // From both ends inwards, so that no small term is added to a large sum.
        var sum_{{ i }} = vec4(0.0);
{% for k in range(reach, 0, -1) %}
        sum_{{ i }} = fma(line_{{ i - k }} + line_{{ i + k }}, vec4(weights_{{ k // 4 }}[{{ k % 4 }}]), sum_{{ i }});
{% endfor %}
        sum_{{ i }} = fma(line_{{ i }}, vec4(weights_0[0]), sum_{{ i }});
        store(select(params.bottom, row + {{ i - reach }}, row >= top), id.x, origin, sum_{{ i }});
{% endfor %}
        {% for i in range(2 * reach) %}line_{{ i }} = line_{{ i + stride }}; {% endfor +%}
    }
}
