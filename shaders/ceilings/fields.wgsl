// What every kernel in this folder starts with. `src/backend/cpu/ceilings.rs` holds their twins.

struct Params {
    first_group: vec2u,
    grid_width: u32,
    // The cell of the noise pattern at which `c` starts, and the length of its rows.
    row: u32,
    col: u32,
    cols: u32,
    factor: f32,
}

var<immediate> params: Params;

@group(0) @binding(0) var<storage, read_write> c: array<vec4f>;
@group(0) @binding(1) var<storage, read> a: array<vec4f>;
@group(0) @binding(2) var<storage, read> b: array<vec4f>;

const LANES = 256u;

// One side of a grid holds too few workgroups for a large buffer, so the grid has rows.
fn invocation(group: vec3u, lane: u32) -> u32 {
    let at = params.first_group + group.xy;
    return (at.y * params.grid_width + at.x) * LANES + lane;
}
