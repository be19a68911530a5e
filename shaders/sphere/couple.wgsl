// Couples a zone's targets to its sources, by the true weights between their nodes.

{% include "sphere/lines.wgsl" %}

struct Params {
    first_group: vec2u,
    nodes: i32,
    lines: i32,
    // Of a source, and its nodes before the first target's.
    pitch: i32,
    margin: i32,
    starts: i32,
    couplings: i32,
    weights: i32,
    sources: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<Sum>;
@group(0) @binding(1) var<storage, read> source: array<Sum>;

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = place(id);
    if at.x > params.nodes || at.y >= params.lines {
        return;
    }
    var sum = Sum();
    // One more node holds 0.
    let end = select(whole_at(params.starts + at.y + 1), 0, at.x == params.nodes);
    for (var index = whole_at(params.starts + at.y); index < end; index++) {
        let coupling = params.couplings + 3 * index;
        let centre = (at.z * params.sources + whole_at(coupling)) * params.pitch + params.margin + at.x;
        let weights = params.weights + whole_at(coupling + 1);
        var part = weight_at(weights) * source[centre];
        for (var k = whole_at(coupling + 2); k > 0; k--) {
            part += weight_at(weights + k) * (source[centre - k] + source[centre + k]);
        }
        sum += part;
    }
    result[(at.z * params.lines + at.y) * (params.nodes + 1) + at.x] = sum;
}
