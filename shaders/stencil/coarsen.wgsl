// The first pass of a two-grid leap: filters across rows and keeps every `stride`-th result.
//
// An invocation walks down four columns, and adds each row to the `span` sums that it feeds.
// Rows that belong to other slabs count as 0 here, and those slabs add their part later.
// With `holes` it takes the values and the mask of two columns, and stores a row of each in turn.

{% include "boundary.wgsl" %}
{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    // Of the whole field, or of one slice of a volume.
    rows: i32,
    // In the columns of one invocation.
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

{% set Cells = "vec2u" if holes else "vec4u" %}
var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<{{ "vec2f" if holes else "vec4f" }}>;
@group(0) @binding(1) var<storage, read> source: array<{{ Cells }}>;
// For each row of a stride, its weights in the sums, newest first.
@group(0) @binding(2) var<storage, read> weights: array<vec4f>;

{# A long filter's small weights survive only if each stride's are summed apart. #}
{% set sum = "part" if long else "sum" %}

// It is 0 in every channel.
const NOTHING = {{ Cells }}({{ "MISSING" if holes else "0u" }});

fn load(first_row: i32, place: i32) -> array<{{ Cells }}, {{ group }}> {
    if first_row >= params.own_top && first_row + {{ group }} <= params.own_bottom {
        let first = (first_row - params.stored_top) * params.pitch + place;
        return array({% for g in range(group) %}source[first + {{ g }} * params.pitch], {% endfor %});
    }
{% for g in range(group) %}
    let row_{{ g }} = source_y(first_row + {{ g }}, params.rows);
    let own_{{ g }} = clamp(row_{{ g }}, params.own_top, params.own_bottom - 1);
    let cells_{{ g }} = select(NOTHING, source[(own_{{ g }} - params.stored_top) * params.pitch + place], own_{{ g }} == row_{{ g }});
{% endfor %}
    return array({% for g in range(group) %}cells_{{ g }}, {% endfor %});
}

fn decode(cells: {{ Cells }}) -> vec4f {
    return {{ "vec4(values_of(cells.xyxy).xy, mask_of(cells.xyxy).xy)" if holes else "bitcast<vec4f>(cells)" }};
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group_id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = vec2i(group_id.xy + params.first_group);
    // Lanes past the end repeat the last columns, so that all take the same path.
    let place = min(64 * group.x + i32(lane), params.pitch - 1);
    // The slices of a volume lie one after the other, and so do their samples.
    let walks = (params.samples - 1) / params.samples_each + 1;
    let slice = group.y / walks;
    let origin = slice * params.rows * params.pitch + place;
    let first_sample = group.y % walks * params.samples_each;
    let end_sample = min(first_sample + params.samples_each, params.samples);
    {% for k in range(span) %}var sum_{{ k }} = vec4(0.0); {% endfor +%}
    var next = load(params.first + first_sample * params.stride, origin);
    for (var newest = first_sample; newest < end_sample + {{ span - 1 }}; newest++) {
{% if long %}
        {% for k in range(span) %}var part_{{ k }} = vec4(0.0); {% endfor +%}
{% endif %}
        for (var phase = 0; phase < params.stride; phase += {{ group }}) {
            // The next rows load while these are summed. The weights past the stride's end are 0.
            let cells = next;
            next = load(params.first + newest * params.stride + min(phase + {{ group }}, params.stride), origin);
{% for g in range(group) %}
            let cells_{{ g }} = decode(cells[{{ g }}]);
{% for k in range(span) %}
{% if k % 4 == 0 %}
            let weights_{{ g }}_{{ k // 4 }} = weights[(phase + {{ g }}) * {{ (span + 3) // 4 }} + {{ k // 4 }}];
{% endif %}
            {{ sum }}_{{ k }} = fma(cells_{{ g }}, vec4(weights_{{ g }}_{{ k // 4 }}[{{ k % 4 }}]), {{ sum }}_{{ k }});
{% endfor %}
{% endfor %}
        }
        let oldest = newest - {{ span - 1 }};
{% if long %}
        {% for k in range(span) %}sum_{{ k }} += part_{{ k }}; {% endfor +%}
{% endif %}
        if oldest >= first_sample {
{% if holes %}
            result[2 * oldest * params.pitch + place] = sum_{{ span - 1 }}.xy;
            result[(2 * oldest + 1) * params.pitch + place] = sum_{{ span - 1 }}.zw;
{% else %}
            result[(slice * params.samples + oldest) * params.pitch + place] = sum_{{ span - 1 }};
{% endif %}
        }
        {% for k in range(1, span) | reverse %}sum_{{ k }} = sum_{{ k - 1 }}; {% endfor +%}
        sum_0 = vec4(0.0);
    }
}
