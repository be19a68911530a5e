// The arithmetic between filters. The twin of `Pointwise` in `engine/op/pointwise.rs`.

{% include "settle.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: u32,
    pitch: u32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read> before: array<u32>;
@group(0) @binding(2) var<storage, read> firsts: array<u32>;
@group(0) @binding(3) var<storage, read> seconds: array<f32>;

fn next_cell(own: u32, first: u32, second: f32) -> u32 {
{% if function == "settle" %}
    return settle(own, values_of(vec4(first)).x, max(second, 0.0));
{% elif function == "variance" %}
    let cover = max(second, 0.0);
    return settle(own, bitcast<f32>(first), cover * cover);
{% elif function == "add_outside" %}
    let valid = 1.0 - bitcast<f32>(first);
    return select(own, bitcast<u32>(valid), valid - bitcast<f32>(own) > {{ least_outside }});
{% elif function == "zero_where_missing" %}
    return select(own, 0u, is_missing(first));
{% else %}
    return bitcast<u32>({{ function }}_of(vec4(first)).x);
{% endif %}
}

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = id.xy + params.first_group * vec2u({{ block[0] }}, {{ block[1] }});
    if at.x < params.pitch && at.y < params.rows {
        let index = at.y * params.pitch + at.x;
        result[index] = next_cell(before[index], firsts[index], seconds[index]);
    }
}
