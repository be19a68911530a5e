// What the reductions share: the workgroups take turns over the quads of some rows.

{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    cols: u32,
    // In quads.
    pitch: u32,
    first: u32,
    end: u32,
    // Invocations in all.
    step: u32,
    // Where this launch's results go.
    output: u32,
    // Of the histogram's first bin, and bins for each unit.
    low: f32,
    density: f32,
}

var<immediate> params: Params;
@group(0) @binding(1) var<storage, read> source: array<vec4u>;

const LANES = 128u;

// `bits`, with the padding at the end of a row, and any quad past the last, made missing.
fn unpadded(bits: vec4u, quad: u32) -> vec4u {
    let cols = 4u * (quad % params.pitch) + vec4(0u, 1u, 2u, 3u);
    return select(vec4(MISSING), bits, (cols < vec4(params.cols)) & vec4(quad < params.end));
}

fn cells(quad: u32) -> vec4u {
    return unpadded(source[min(quad, params.end - 1u)], quad);
}
