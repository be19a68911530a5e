// `along.wgsl`'s plain filter for a software adapter. An invocation walks along a row, as one of
// `walk_across.wgsl` walks down.

{% include "boundary.wgsl" %}
{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    cols: i32,
    // In quads.
    pitch: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<vec4f>;
@group(0) @binding(1) var<storage, read> source: array<vec4u>;
@group(0) @binding(2) var<storage, read> weights: array<vec4f>;

{% set stride = 8 %}

fn load(line: i32, col: i32) -> vec4f {
    var bits: vec4u;
    if col >= 0 && col + 4 <= params.cols {
        bits = source[line + (col >> 2u)];
    } else {
        for (var i = 0; i < 4; i++) {
            let mapped = source_x(col + i, params.cols);
            bits = vec4(bits.yzw, select(source[line + (max(mapped, 0) >> 2u)][mapped & 3], 0u, mapped < 0));
        }
    }
    return {{ decode }}(bits);
}

@compute @workgroup_size({{ lanes }})
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let id = vec2i(global_id.xy + params.first_group * vec2({{ lanes }}u, 1u));
    if id.x >= params.rows {
        return;
    }
    let line = id.x * params.pitch;
    let left = id.y * {{ length }};
    let right = min(left + {{ length }}, 4 * params.pitch);
{% for k in range(reach // 4 + 1) %}
    let weights_{{ k }} = weights[{{ k }}];
{% endfor %}
    {% for i in range(2 * reach) %}var cell_{{ i }} = 0.0; {% endfor +%}

    // `cell_0` is the cell `reach` before `col`.
    for (var col = left - {{ 2 * reach }}; col < right; col += {{ stride }}) {
{% for first in range(2 * reach, 2 * reach + stride, 4) %}
        let quad_{{ first }} = load(line, col + {{ first - reach }});
        {% for i in range(4) %}let cell_{{ first + i }} = quad_{{ first }}[{{ i }}]; {% endfor +%}
{% endfor %}
{% for i in range(reach, reach + stride) %}
        var sum_{{ i }} = 0.0;
{% for k in range(reach, 0, -1) %}
        sum_{{ i }} = fma(cell_{{ i - k }} + cell_{{ i + k }}, weights_{{ k // 4 }}[{{ k % 4 }}], sum_{{ i }});
{% endfor %}
        sum_{{ i }} = fma(cell_{{ i }}, weights_0[0], sum_{{ i }});
{% endfor %}
        if col >= left {
{% for first in range(0, stride, 4) %}
            result[line + ((col + {{ first }}) >> 2u)] = vec4({% for i in range(4) %}sum_{{ reach + first + i }}, {% endfor %});
{% endfor %}
        }
        {% for i in range(2 * reach) %}cell_{{ i }} = cell_{{ i + stride }}; {% endfor +%}
    }
}
