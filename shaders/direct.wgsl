// One iteration of `normalize` on listed tiles, by every weight. The twin of `direct`.
//
// A workgroup takes a tile. It filters eight rows at a time into workgroup memory, and each
// invocation adds them to its four cells.

{% include "boundary.wgsl" %}
{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    cols: i32,
    // In cells.
    pitch: i32,
    stored_top: i32,
    // The field's cells that may be written.
    top: i32,
    bottom: i32,
    left: i32,
    right: i32,
    radius_x: i32,
    radius_y: i32,
    tiles_x: i32,
    // Where the list starts in `listed`.
    list: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;
// Along rows, and then across them.
@group(0) @binding(2) var<storage, read> weights: array<f32>;
@group(0) @binding(3) var<storage, read> listed: array<i32>;

// As `tails::TILE`.
const TILE = 32;

var<workgroup> lines: array<array<vec2f, TILE>, 8>;

fn term(bits: u32) -> vec2f {
    return vec2(values_of(vec4(bits)).x, mask_of(vec4(bits)).x);
}

// G(f) and G(m) along one row of the slab.
fn along(at: i32, col: i32) -> vec2f {
    let row = source_y(at, params.rows);
    if row < 0 {
        return term(0u);
    }
    let first = col - params.radius_x;
    let taps = 2 * params.radius_x + 1;
    var sum = vec2(0.0);
    var tap = 0;
    if first >= 0 && first + taps <= params.cols {
        let start = row * params.pitch + first;
        for (; tap + 8 <= taps; tap += 8) {
            sum += {% for k in range(8) %}weights[tap + {{ k }}] * term(source[start + tap + {{ k }}]){{ ";" if loop.last else " + " }}{% endfor +%}
        }
    }
    for (; tap < taps; tap++) {
        let mapped = source_x(first + tap, params.cols);
        sum += weights[tap] * term(select(source[row * params.pitch + max(mapped, 0)], 0u, mapped < 0));
    }
    return sum;
}

@compute @workgroup_size(TILE, 8)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local_id: vec3u) {
    let tile = listed[params.list + i32(group.x + params.first_group.x)];
    let corner = TILE * vec2(tile % params.tiles_x, tile / params.tiles_x);
    if corner.y >= params.bottom || corner.y + TILE <= params.top {
        return;
    }
    let local = vec2i(local_id.xy);
    let col = corner.x + local.x;
    var sums = array<vec2f, 4>();
    for (var first = 0; first < TILE + 2 * params.radius_y; first += 8) {
        workgroupBarrier();
        lines[local.y][local.x] = along(corner.y - params.stored_top - params.radius_y + first + local.y, col);
        workgroupBarrier();
        for (var line = 0; line < 8; line++) {
{% for k in range(4) %}
            let tap_{{ k }} = first + line - local.y - {{ 8 * k }};
            if u32(tap_{{ k }}) <= u32(2 * params.radius_y) {
                sums[{{ k }}] += weights[2 * params.radius_x + 1 + tap_{{ k }}] * lines[line][local.x];
            }
{% endfor %}
        }
    }
    for (var k = 0; k < 4; k++) {
        let row = corner.y + local.y + 8 * k;
        if row >= params.top && row < params.bottom && col >= params.left && col < params.right {
            let index = (row - params.stored_top) * params.pitch + col;
            if !is_missing(source[index]) {
                result[index] = bitcast<u32>(sums[k].x / sums[k].y);
            }
        }
    }
}
