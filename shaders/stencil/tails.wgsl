// The least G(m) at which uncut tails are harmless, for each coarse sample. See
// `op/stencil/leap/tails.rs`. The twin of `least_covers`.

struct Params {
    first_group: vec2u,
    // These count coarse samples.
    rows: i32,
    cols: i32,
    pitch: i32,
    sigma_x: i32,
    sigma_y: i32,
    distance_x: i32,
    distance_y: i32,
    low: f32,
    high: f32,
    allowed: f32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<f32>;
// A row of G(f) and a row of G(m) in turn.
@group(0) @binding(1) var<storage, read> coarse: array<f32>;

fn sample(at: vec2i) -> vec2f {
    let within = clamp(at, vec2(0), vec2(params.cols, params.rows) - 1);
    let index = 2 * within.y * params.pitch + within.x;
    return vec2(coarse[index], coarse[index + params.pitch]);
}

// How far a tail like the sample `at` could move `mean`, over the tail's weight.
fn effect(at: vec2i, mean: f32, worst: f32) -> f32 {
    let tail = sample(at);
    return min(worst, {{ margin }} * abs(tail.x - mean * tail.y) + {{ fine_share }} * tail.y * worst);
}

@compute @workgroup_size(32, 8)
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let at = vec2i(global_id.xy + params.first_group * vec2(32u, 8u));
    if at.x >= params.cols || at.y >= params.rows {
        return;
    }
    var near = vec2(0.0);
{% for down, outer in widening %}
{% for along, inner in widening %}
    near += {{ outer * inner }} * sample(at + vec2({{ along }} * params.sigma_x, {{ down }} * params.sigma_y));
{% endfor %}
{% endfor %}
    let mean = near.x / max(near.y, 1e-37);
    let worst = max(params.high - mean, mean - params.low);
    var beside = 0.0;
    var above_and_below = 0.0;
{% for side in [-1, 1] %}
{% for step, weight in widening %}
    beside += {{ weight }} * effect(at + vec2({{ side }} * params.distance_x, {{ step }} * params.sigma_y), mean, worst);
    above_and_below += {{ weight }} * effect(at + vec2({{ step }} * params.sigma_x, {{ side }} * params.distance_y), mean, worst);
{% endfor %}
{% endfor %}
    let total = select(0.0, beside, params.distance_x > 0) + select(0.0, above_and_below, params.distance_y > 0);
    result[at.y * params.pitch + at.x] = total / params.allowed;
}
