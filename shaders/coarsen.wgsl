// The first pass of a two-grid leap: filters across rows and keeps every `stride`-th result.
//
// An invocation walks down four columns, and adds each row to the `span` sums that it feeds.
// Rows that belong to other slabs count as 0 here, and those slabs add their part later.

{% include "boundary.wgsl" %}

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
@group(0) @binding(1) var<storage, read> source: array<vec4f>;
// For each row of a stride, its weights in the sums, newest first.
@group(0) @binding(2) var<storage, read> weights: array<vec4f>;

{# A long filter's small weights survive only if each stride's are summed apart. #}
{% set sum = "part" if long else "sum" %}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let id = vec2i(global_id.xy + params.first_group * vec2(64u, 1u));
    if id.x >= params.pitch {
        return;
    }
    let first_sample = id.y * params.samples_each;
    let end_sample = min(first_sample + params.samples_each, params.samples);
    {% for k in range(span) %}var sum_{{ k }} = vec4(0.0); {% endfor +%}
    for (var newest = first_sample; newest < end_sample + {{ span - 1 }}; newest++) {
{% if long %}
        {% for k in range(span) %}var part_{{ k }} = vec4(0.0); {% endfor +%}
{% endif %}
        for (var phase = 0; phase < params.stride; phase += {{ group }}) {
            // Several loads are under way at once. The weights past the stride's end are 0.
{% for g in range(group) %}
            let row_{{ g }} = source_y(params.first + newest * params.stride + min(phase + {{ g }}, params.stride - 1), params.rows);
{% endfor %}
{% for g in range(group) %}
            let own_{{ g }} = clamp(row_{{ g }}, params.own_top, params.own_bottom - 1);
            let cells_{{ g }} = select(vec4(0.0), source[(own_{{ g }} - params.stored_top) * params.pitch + id.x], own_{{ g }} == row_{{ g }});
{% endfor %}
{% for g in range(group) %}
{% for k in range(span) %}
{% if k % 4 == 0 %}
            let weights_{{ g }}_{{ k // 4 }} = weights[(phase + {{ g }}) * {{ (span + 3) // 4 }} + {{ k // 4 }}];
{% endif %}
            {{ sum }}_{{ k }} = fma(cells_{{ g }}, vec4(weights_{{ g }}_{{ k // 4 }}[{{ k % 4 }}]), {{ sum }}_{{ k }});
{% endfor %}
{% endfor %}
        }
{% if long %}
        {% for k in range(span) %}sum_{{ k }} += part_{{ k }}; {% endfor +%}
{% endif %}
        let oldest = newest - {{ span - 1 }};
        if oldest >= first_sample {
            result[oldest * params.pitch + id.x] = sum_{{ span - 1 }};
        }
        {% for k in range(1, span) | reverse %}sum_{{ k }} = sum_{{ k - 1 }}; {% endfor +%}
        sum_0 = vec4(0.0);
    }
}
