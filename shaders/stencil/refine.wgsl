// The last pass of a two-grid leap: makes every row from the `span` coarse rows around it, which
// an invocation keeps in registers as it walks down four columns.

struct Params {
    first_group: vec2u,
    // In quads.
    pitch: i32,
    // The field's cells to make, and the row that the slab's buffer starts with.
    top: i32,
    bottom: i32,
    left: i32,
    right: i32,
    stored_top: i32,
    stride: i32,
    // The coarse rows in `source`.
    first_sample: i32,
    samples: i32,
    samples_each: i32,
    // Workgroups down one slice of a volume, and its rows.
    walks: i32,
    slice_rows: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<vec4f>;
@group(0) @binding(1) var<storage, read> source: array<vec4f>;
// For each row of a stride, the weights of the coarse rows.
@group(0) @binding(2) var<storage, read> weights: array<vec4f>;

fn coarse(sample: i32, origin: i32) -> vec4f {
    return source[min(sample, params.samples - 1) * params.pitch + origin];
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let id = vec2i(global_id.xy + params.first_group * vec2(64u, 1u));
    let cols = 4 * id.x + vec4(0, 1, 2, 3);
    let free = (cols >= vec4(params.left)) & (cols < vec4(params.right));
    if !any(free) {
        return;
    }
    let slice = id.y / params.walks;
    let origin = slice * params.samples * params.pitch + id.x;
    let first = id.y % params.walks * params.samples_each;
{% for k in range(span) %}
    var row_{{ k }} = coarse(first + {{ k }}, origin);
{% endfor %}
    for (var sample = first; sample < first + params.samples_each; sample++) {
        let next = coarse(sample + {{ span }}, origin);
        let top = (params.first_sample + sample) * params.stride;
        for (var row = max(top, params.top); row < min(top + params.stride, params.bottom); row++) {
            var sum = vec4(0.0);
{% for k in range(span) %}
{% if k % 4 == 0 %}
            let weights_{{ k // 4 }} = weights[(row - top) * {{ (span + 3) // 4 }} + {{ k // 4 }}];
{% endif %}
            sum = fma(row_{{ k }}, vec4(weights_{{ k // 4 }}[{{ k % 4 }}]), sum);
{% endfor %}
            let index = (slice * params.slice_rows + row - params.stored_top) * params.pitch + id.x;
            if !all(free) {
                sum = select(result[index], sum, free);
            }
            result[index] = sum;
        }
        {% for k in range(1, span) %}row_{{ k - 1 }} = row_{{ k }}; {% endfor +%}
        row_{{ span - 1 }} = next;
    }
}
