// One invocation makes one cell, and fetches every neighbour itself: 25 loads at radius 2.

struct Params { rows: u32, cols: u32, radius: u32, iteration: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> weights: array<f32>;  // 2 × radius + 1 of them, for either axis
@group(0) @binding(2) var<storage, read> source: array<f32>;  // row by row
@group(0) @binding(3) var<storage, read_write> result: array<f32>;  // every cell must be written

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) cell: vec3u) {
    let row = cell.y;
    let col = cell.x;
    // The last workgroups hang over the edge.
    if row >= params.rows || col >= params.cols {
        return;
    }
    let here = row * params.cols + col;
    let r = params.radius;

    // The `fixed` boundary: cells within r of an edge keep their values.
    if row < r || col < r || row + r >= params.rows || col + r >= params.cols {
        result[here] = source[here];
        return;
    }

    var sum = 0.0;
    for (var j = 0u; j <= 2u * r; j++) {
        for (var i = 0u; i <= 2u * r; i++) {
            sum += weights[j] * weights[i] * source[(row + j - r) * params.cols + (col + i - r)];
        }
    }
    result[here] = sum;
}
