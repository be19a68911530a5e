// The arithmetic between filters. The twin of `Pointwise` in `engine/op/pointwise.rs`.

{% include "settle.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: u32,
    pitch: u32,
    // The function's own numbers.
    first: f32,
    second: f32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read> before: array<u32>;
@group(0) @binding(2) var<storage, read> firsts: array<u32>;
@group(0) @binding(3) var<storage, read> seconds: array<u32>;

fn next_cell(own: u32, first: u32, other: u32) -> u32 {
    let pair = values_of(vec4(first, other, 0u, 0u)).xy;
    let second = pair.y;
    let has_both = !is_missing(first) && !is_missing(other);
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
{% elif function == "product" %}
    return select(MISSING, bitcast<u32>(pair.x * pair.y), has_both);
{% elif function == "geometric_mean" %}
    return select(MISSING, bitcast<u32>(sqrt(abs(pair.x)) * sqrt(abs(pair.y))), has_both);
{% elif function == "hypotenuse" %}
    let longer = max(max(abs(pair.x), abs(pair.y)), 1e-30);
    return select(MISSING, bitcast<u32>(longer * length(pair / longer)), has_both);
{% elif function == "sum" %}
    return select(MISSING, bitcast<u32>(params.first * pair.x + params.second * pair.y), has_both);
{% elif function == "masked" %}
    return select(other, MISSING, is_missing(first));
{% elif function == "quotient" %}
    if !has_both || second <= params.first {
        return own;
    }
    return bitcast<u32>(quotient(pair.x, second) / select(1.0, second, params.second != 0.0));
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
