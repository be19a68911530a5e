// Any filter along rows, which may also thin the cells out or fill them in.
//
// Four results are a sum of 4×4 matrices times aligned quads of the source. Result quad `q` starts
// at source quad `first + q / phases * stride` and uses the matrices of phase `q % phases`.

{% include "boundary.wgsl" %}
{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    source_row: i32,
    source_cols: i32,
    // Pitches are in quads.
    source_pitch: i32,
    result_row: i32,
    result_pitch: i32,
    first: i32,
    stride: i32,
    phases: i32,
    matrices: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<vec4f>;
@group(0) @binding(1) var<storage, read> source: array<vec4u>;
// By matrix, then column, then phase, so that neighbouring invocations read neighbouring weights.
@group(0) @binding(2) var<storage, read> weights: array<vec4f>;

// Rows that an invocation makes, so that each matrix is used several times.
{% set rows = range(4) %}

fn edge_quad(line: i32, cols: vec4i) -> vec4u {
    let quad = line + (max(cols, vec4(0)) >> vec4(2u));
    let part = cols & vec4(3);
    return select(vec4({% for c in "xyzw" %}source[quad.{{ c }}][part.{{ c }}], {% endfor %}), vec4(0u), cols < vec4(0));
}

@compute @workgroup_size(32, 4)
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let id = global_id.xy + params.first_group * vec2(32u, 4u);
    let top = 4 * i32(id.y);
    if i32(id.x) >= params.result_pitch || top >= params.rows {
        return;
    }
    let phase = i32(id.x % u32(params.phases));
    let first = params.first + i32(id.x / u32(params.phases)) * params.stride;
{% for r in rows %}
    let line_{{ r }} = (params.source_row + min(top + {{ r }}, params.rows - 1)) * params.source_pitch;
    var total_{{ r }} = vec4(0.0);
{% endfor %}
    let whole_quads = u32(params.source_cols) >> 2u;
    let turns = params.matrices / {{ group }};
    // From both ends inwards, and in blocks, so that no small term is added to a large sum.
    for (var block = 0; block < turns; block += {{ 32 // group }}) {
{% for r in rows %}
        var sum_{{ r }} = vec4(0.0);
{% endfor %}
        for (var turn = block; turn < min(block + {{ 32 // group }}, turns); turn++) {
            let m = {{ group }} * select(turns - 1 - (turn >> 1u), turn >> 1u, (turn & 1) == 0);
            let quad = first + m;
            {% for r in rows %}{% for g in range(group) %}var bits_{{ r }}_{{ g }}: vec4u; {% endfor %}{% endfor +%}
            if u32(quad) < max(whole_quads, {{ group - 1 }}u) - {{ group - 1 }}u {
{% for r in rows %}
                {% for g in range(group) %}bits_{{ r }}_{{ g }} = source[line_{{ r }} + quad + {{ g }}]; {% endfor +%}
{% endfor %}
            } else {
{% for g in range(group) %}
                let cols_{{ g }} = vec4({% for i in range(4) %}source_x(4 * quad + {{ 4 * g + i }}, params.source_cols), {% endfor %});
                {% for r in rows %}bits_{{ r }}_{{ g }} = edge_quad(line_{{ r }}, cols_{{ g }}); {% endfor +%}
{% endfor %}
            }
{% for g in range(group) %}
{% for i in range(4) %}
            let column_{{ g }}_{{ i }} = weights[(4 * m + {{ 4 * g + i }}) * params.phases + phase];
{% endfor %}
{% for r in rows %}
            let cells_{{ r }}_{{ g }} = {{ decode }}(bits_{{ r }}_{{ g }});
{% for i in range(4) %}
            sum_{{ r }} = fma(column_{{ g }}_{{ i }}, vec4(cells_{{ r }}_{{ g }}[{{ i }}]), sum_{{ r }});
{% endfor %}
{% endfor %}
{% endfor %}
        }
{% for r in rows %}
        total_{{ r }} += sum_{{ r }};
{% endfor %}
    }
{% for r in rows %}
    if top + {{ r }} < params.rows {
        result[(params.result_row + top + {{ r }}) * params.result_pitch + i32(id.x)] {{ "+=" if adds else "=" }} total_{{ r }};
    }
{% endfor %}
}
