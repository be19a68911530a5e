// Takes lines down from cells onto nodes, or up again, by a `Banded` matrix.

{% include "sphere/lines.wgsl" %}

struct Params {
    first_group: vec2u,
    outputs: i32,
    lines: i32,
    // The inputs that are stored, and the place of the first that the matrix weighs. One more follows each line.
    inputs: i32,
    first_input: i32,
    firsts: i32,
    weights: i32,
    width: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<Sum>;
@group(0) @binding(1) var<storage, read> source: array<Sum>;

const BLOCK = {{ outputs_per_block }};

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = place(id);
    if at.x >= params.outputs || at.y >= params.lines {
        return;
    }
    let line = at.z * params.lines + at.y;
    let block = at.x / BLOCK;
    let first = params.first_input + whole_at(params.firsts + block);
    let weights = params.weights + block * params.width * BLOCK + at.x % BLOCK;
    var sum = Sum();
    for (var k = 0; k < params.width; k++) {
        // Beyond the nodes there are no weights, so the boundary only keeps the index within the line.
        let input = source_x(first + k, params.inputs);
        sum += weight_at(weights + k * BLOCK) * source[line * (params.inputs + 1) + select(input, params.inputs, input < 0)];
    }
    result[line * params.outputs + at.x] = sum;
}
