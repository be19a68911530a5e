// The first pass of a two-grid leap: filters across rows and keeps every `stride`-th result.
//
// An invocation walks down four columns, and adds each row to the `span` sums that it feeds.
// Rows that belong to other slabs count as 0 here, and those slabs add their part later.
// With `holes` it filters the values and the mask, and stores a row of each in turn.

{% include "boundary.wgsl" %}
{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    // Of the whole field.
    rows: i32,
    // In quads.
    pitch: i32,
    // The field's rows that this slab owns, and the one that its buffer starts with.
    own_top: i32,
    own_bottom: i32,
    stored_top: i32,
    // The row of the extended field under the first weight of the first sample.
    first: i32,
    stride: i32,
    samples: i32,
    samples_each: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<vec4f>;
@group(0) @binding(1) var<storage, read> source: array<vec4u>;
// For each row of a stride, its weights in the sums, newest first.
@group(0) @binding(2) var<storage, read> weights: array<vec4f>;

{# A long filter's small weights survive only if each stride's are summed apart. #}
{% set sum = "part" if long else "sum" %}
{% set channels = ["values_of", "mask_of"] if holes else ["bitcast<vec4f>"] %}
{% set each = range(channels | length) %}

// It is 0 in every channel.
const NOTHING = vec4({{ "MISSING" if holes else "0u" }});

fn load(first_row: i32, quad: i32) -> array<vec4u, {{ group }}> {
    if first_row >= params.own_top && first_row + {{ group }} <= params.own_bottom {
        let first = (first_row - params.stored_top) * params.pitch + quad;
        return array({% for g in range(group) %}source[first + {{ g }} * params.pitch], {% endfor %});
    }
{% for g in range(group) %}
    let row_{{ g }} = source_y(first_row + {{ g }}, params.rows);
    let own_{{ g }} = clamp(row_{{ g }}, params.own_top, params.own_bottom - 1);
    let cells_{{ g }} = select(NOTHING, source[(own_{{ g }} - params.stored_top) * params.pitch + quad], own_{{ g }} == row_{{ g }});
{% endfor %}
    return array({% for g in range(group) %}cells_{{ g }}, {% endfor %});
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group_id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = vec2i(group_id.xy + params.first_group);
    // Lanes past the end repeat the last quad, so that all take the same path.
    let quad = min(64 * group.x + i32(lane), params.pitch - 1);
    let first_sample = group.y * params.samples_each;
    let end_sample = min(first_sample + params.samples_each, params.samples);
    {% for c in each %}{% for k in range(span) %}var sum_{{ c }}_{{ k }} = vec4(0.0); {% endfor %}{% endfor +%}
    var next = load(params.first + first_sample * params.stride, quad);
    for (var newest = first_sample; newest < end_sample + {{ span - 1 }}; newest++) {
{% if long %}
        {% for c in each %}{% for k in range(span) %}var part_{{ c }}_{{ k }} = vec4(0.0); {% endfor %}{% endfor +%}
{% endif %}
        for (var phase = 0; phase < params.stride; phase += {{ group }}) {
            // The next rows load while these are summed. The weights past the stride's end are 0.
            let cells = next;
            next = load(params.first + newest * params.stride + min(phase + {{ group }}, params.stride), quad);
{% for g in range(group) %}
            {% for c in each %}let cells_{{ c }}_{{ g }} = {{ channels[c] }}(cells[{{ g }}]); {% endfor +%}
{% for k in range(span) %}
{% if k % 4 == 0 %}
            let weights_{{ g }}_{{ k // 4 }} = weights[(phase + {{ g }}) * {{ (span + 3) // 4 }} + {{ k // 4 }}];
{% endif %}
{% for c in each %}
            {{ sum }}_{{ c }}_{{ k }} = fma(cells_{{ c }}_{{ g }}, vec4(weights_{{ g }}_{{ k // 4 }}[{{ k % 4 }}]), {{ sum }}_{{ c }}_{{ k }});
{% endfor %}
{% endfor %}
{% endfor %}
        }
        let oldest = newest - {{ span - 1 }};
{% for c in each %}
{% if long %}
        {% for k in range(span) %}sum_{{ c }}_{{ k }} += part_{{ c }}_{{ k }}; {% endfor +%}
{% endif %}
        if oldest >= first_sample {
            result[({{ channels | length }} * oldest + {{ c }}) * params.pitch + quad] = sum_{{ c }}_{{ span - 1 }};
        }
        {% for k in range(1, span) | reverse %}sum_{{ c }}_{{ k }} = sum_{{ c }}_{{ k - 1 }}; {% endfor +%}
        sum_{{ c }}_0 = vec4(0.0);
{% endfor %}
    }
}
