// Downsampling: adds the sum and the count of one slab's valid cells under each pixel to `pixels`.
// The twin of `Field::preview`.

{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    // In cells.
    pitch: i32,
    // The field's rows that this slab owns, and the one that its buffer starts with.
    own_top: i32,
    own_bottom: i32,
    stored_top: i32,
    pixel_cols: i32,
    first_pixel_row: i32,
    // Invocations that share a pixel: a power of two.
    team: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> pixels: array<vec2f>;
@group(0) @binding(1) var<storage, read> source: array<u32>;
// The first and the end cell under each column of pixels, and then under each row.
@group(0) @binding(2) var<storage, read> bins: array<vec2i>;

var<workgroup> parts: array<vec2f, 128>;

@compute @workgroup_size(128)
fn main(@builtin(workgroup_id) group_id: vec3u, @builtin(local_invocation_index) local: u32) {
    let group = group_id.xy + params.first_group;
    let x = i32((128u * group.x + local) / u32(params.team));
    let y = params.first_pixel_row + i32(group.y);
    let member = i32(local) & (params.team - 1);
    let cols = select(vec2(0), bins[min(x, params.pixel_cols - 1)], x < params.pixel_cols);
    let rows = clamp(bins[params.pixel_cols + y], vec2(params.own_top), vec2(params.own_bottom)) - params.stored_top;

    var total = vec2(0.0);
    for (var col = cols.x + member; col < cols.y; col += params.team) {
        var sum = vec4(0.0);
        var count = vec4(0.0);
        for (var row = rows.x; row < rows.y; row += 4) {
            let four = row + vec4(0, 1, 2, 3);
            let at = min(four, vec4(rows.y - 1)) * params.pitch + col;
            let read = vec4(source[at.x], source[at.y], source[at.z], source[at.w]);
            let bits = select(vec4(MISSING), read, four < vec4(rows.y));
            sum += values_of(bits);
            count += mask_of(bits);
        }
        total += vec2(dot(sum, vec4(1.0)), dot(count, vec4(1.0)));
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
