// Hillshade: adds the sum and the count of the light on one slab's valid cells under each pixel to `pixels`.
// The twin of `Field::hillshade`.

{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    // These are as in `preview.wgsl`.
    pitch: i32,
    own_top: i32,
    own_bottom: i32,
    stored_top: i32,
    pixel_cols: i32,
    first_pixel_row: i32,
    team: i32,
    // The field's size, and the rows of it that a slab holds beyond its own.
    rows: i32,
    cols: i32,
    halo: i32,
    // `Relief`.
    across: f32,
    down: f32,
    first_latitude: f32,
    latitude_step: f32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> pixels: array<vec2f>;
@group(0) @binding(1) var<storage, read> source: array<u32>;
// The first and the end cell under each column of pixels, and then under each row.
@group(0) @binding(2) var<storage, read> bins: array<vec2i>;

const LEVEL = 0.70710678;
const STEEPEST = 1e6;
const NARROWEST = 1e-3;

var<workgroup> parts: array<vec2f, 128>;

// A cell between its left and right neighbours. What lies beyond the field is missing.
fn three(row: i32, col: i32) -> vec3u {
    if row < max(params.own_top - params.halo, 0) || row >= min(params.own_bottom + params.halo, params.rows) {
        return vec3(MISSING);
    }
    let cols = col + vec3(-1, 0, 1);
    let inside = clamp(cols, vec3(0), vec3(params.cols - 1));
    let at = (row - params.stored_top) * params.pitch + inside;
    return select(vec3(MISSING), vec3(source[at.x], source[at.y], source[at.z]), cols == inside);
}

// The rise over two cells through `centre`. Where one end is missing, the other's half is doubled.
fn rise(start: u32, centre: f32, end: u32, otherwise: f32) -> f32 {
    let absent = vec2(is_missing(start), is_missing(end));
    let ends = bitcast<vec2f>(select(vec2(start, end), vec2(bitcast<u32>(centre)), absent));
    return select((ends.y - ends.x) * select(1.0, 2.0, any(absent)), otherwise, all(absent));
}

fn light(above: vec3u, middle: vec3u, below: vec3u, across: f32) -> f32 {
    let centre = bitcast<f32>(middle.y);
    let along_row = rise(middle.x, centre, middle.z, 0.0);
    let along_col = rise(above.y, centre, below.y, 0.0);
    let falling = rise(above.x, centre, below.z, along_row + along_col);
    let climbing = rise(below.x, centre, above.z, along_row - along_col);
    let rises = vec2(2.0 * along_row + falling + climbing, 2.0 * along_col + falling - climbing);
    let slope = clamp(rises / 8.0 * vec2(across, params.down), vec2(-STEEPEST), vec2(STEEPEST));
    return max((LEVEL + 0.5 * (slope.x + slope.y)) * inverseSqrt(1.0 + dot(slope, slope)), 0.0);
}

fn across_row(row: i32) -> f32 {
    return params.across / max(cos(params.first_latitude + params.latitude_step * f32(row)), NARROWEST);
}

@compute @workgroup_size(128)
fn main(@builtin(workgroup_id) group_id: vec3u, @builtin(local_invocation_index) local: u32) {
    let group = group_id.xy + params.first_group;
    let x = i32((128u * group.x + local) / u32(params.team));
    let y = params.first_pixel_row + i32(group.y);
    let member = i32(local) & (params.team - 1);
    let cols = select(vec2(0), bins[min(x, params.pixel_cols - 1)], x < params.pixel_cols);
    let rows = clamp(bins[params.pixel_cols + y], vec2(params.own_top), vec2(params.own_bottom));

    var total = vec2(0.0);
    for (var col = cols.x + member; col < cols.y; col += params.team) {
        var above = three(rows.x - 1, col);
        var middle = three(rows.x, col);
        for (var row = rows.x; row < rows.y; row++) {
            let below = three(row + 1, col);
            if !is_missing(middle.y) {
                total += vec2(light(above, middle, below, across_row(row)), 1.0);
            }
            above = middle;
            middle = below;
        }
    }
    parts[local] = total;
    workgroupBarrier();
    if member == 0 && x < params.pixel_cols {
        for (var other = 1; other < params.team; other++) {
            total += parts[i32(local) + other];
        }
        pixels[y * params.pixel_cols + x] += total;
    }
}
