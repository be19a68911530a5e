// This kernel only copies, so parity fails until you make it smooth.
//
// Keep `smooth-tui --kernel FILE` open beside your editor: it runs each version that you save.
// One dispatch is one iteration. It reads `source` and writes `result`, and the two are then swapped.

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

    // What to do next. With r = params.radius:
    // 1. Sum weights[j] * weights[i] * (the cell at row + j - r, col + i - r), for j and i from 0 to 2 * r.
    // 2. Cells within r of an edge keep their values: that is the `fixed` boundary.
    result[here] = source[here];
}
