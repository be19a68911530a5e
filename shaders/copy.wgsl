// Copies a rectangle of cells from one buffer to another.

struct Params {
    first_group: vec2u,
    rows: i32,
    cols: i32,
    // Offsets and pitches are in cells.
    source_start: i32,
    source_pitch: i32,
    result_start: i32,
    result_pitch: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;

@compute @workgroup_size(64, 4)
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let id = vec2i(global_id.xy + params.first_group * vec2(64u, 4u));
    if id.x >= params.cols || 4 * id.y >= params.rows {
        return;
    }
    // Four loads are under way at once. Past the end they repeat the last row.
    let rows = min(4 * id.y + vec4(0, 1, 2, 3), vec4(params.rows - 1));
    let origins = params.source_start + id.x + rows * params.source_pitch;
    let places = params.result_start + id.x + rows * params.result_pitch;
    let cells = vec4(source[origins.x], source[origins.y], source[origins.z], source[origins.w]);
    result[places.x] = cells.x;
    result[places.y] = cells.y;
    result[places.z] = cells.z;
    result[places.w] = cells.w;
}
