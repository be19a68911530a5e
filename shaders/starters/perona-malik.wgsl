// Any stencil can be run. This is Perona and Malik's diffusion, which smooths gentle slopes and keeps cliffs.

struct Params { rows: u32, cols: u32, radius: u32, iteration: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(2) var<storage, read> source: array<f32>;
@group(0) @binding(3) var<storage, read_write> result: array<f32>;

// It is no Gaussian, so the screen leaves parity off.
const PARITY = false;
// Little flows across a step between neighbours that is larger than this, in the field's units.
// Try 8 on the terrain, whose heights are in metres, and 0.3 on noise.
const CLIFF = 8.0;
// Above 0.25 the field blows up.
const RATE = 0.2;

// Beyond an edge lies the edge cell itself, so nothing flows out.
fn value(at: vec2i) -> f32 {
    let inside = vec2u(clamp(at, vec2(0), vec2i(vec2(params.cols, params.rows)) - 1));
    return source[inside.y * params.cols + inside.x];
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) cell: vec3u) {
    if cell.y >= params.rows || cell.x >= params.cols {
        return;
    }
    let at = vec2i(cell.xy);
    let here = value(at);
    let steps = vec4(value(at + vec2(1, 0)), value(at - vec2(1, 0)), value(at + vec2(0, 1)), value(at - vec2(0, 1))) - here;
    let conductance = exp(-(steps / CLIFF) * (steps / CLIFF));
    result[cell.y * params.cols + cell.x] = here + RATE * dot(conductance, steps);
}
