// One stage of the means of blocks. The twin of `engine/op/blocks/cpu.rs`.

{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: u32,
    cols: u32,
    pitch: u32,
    // From one row's areas to the next's.
    area_pitch: u32,
}

// Summing in runs keeps a long block's last cells from being rounded away.
const RUN = 128u;

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read> firsts: array<u32>;
@group(0) @binding(2) var<storage, read> seconds: array<u32>;
// The rows' counts, the columns' counts, the rows' areas and the columns' areas.
@group(0) @binding(3) var<storage, read> table: array<u32>;

// What cell number `step` of the block at `at` adds.
fn term(at: vec2u, step: u32) -> vec2f {
{% if stage == "means" %}
    let index = (at.y + step) * params.pitch + at.x;
    return bitcast<vec2f>(vec2(firsts[index], seconds[index]));
{% else %}
    let areas = params.rows + params.cols;
    let area = bitcast<f32>(table[areas + at.y]) * bitcast<f32>(table[areas + params.rows + at.y * params.area_pitch + at.x + step]);
    let own = {{ stage }}_of(vec4(firsts[at.y * params.pitch + at.x + step])).x;
    return vec2(own * area{{ " * area" if is_squared and stage == "values" else "" }}, 0.0);
{% endif %}
}

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = id.xy + params.first_group * vec2u({{ block[0] }}, {{ block[1] }});
    if at.x >= params.cols || at.y >= params.rows {
        return;
    }
    let width = table[params.rows + at.x];
    let count = {{ "select(0u, table[at.y], width > 0u)" if stage == "means" else "width" }};
    var sum = vec2(0.0);
    for (var first = 0u; first < count; first += RUN) {
        var run = vec2(0.0);
        for (var step = first; step < min(first + RUN, count); step++) {
            run += term(at, step);
        }
        sum += run;
    }
{% if stage == "means" %}
    let cover = max(sum.y, 1e-30);
    let mean = quotient(sum.x, cover){{ " / cover" if is_squared else "" }};
    result[at.y * params.pitch + at.x] = select(MISSING, bitcast<u32>(mean), sum.y > 0.0);
{% else %}
    if width > 0u {
        result[at.y * params.pitch + at.x] = bitcast<u32>(sum.x);
    }
{% endif %}
}
