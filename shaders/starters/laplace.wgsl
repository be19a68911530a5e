// Jacobi's iteration for Laplace's equation: each cell becomes the mean of its four neighbours.
// Run it with `--stencil laplace`. `--until` then needs a second kernel to find the largest change.

struct Params { rows: u32, cols: u32, radius: u32, iteration: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(2) var<storage, read> source: array<f32>;  // row by row
@group(0) @binding(3) var<storage, read_write> result: array<f32>;  // every cell must be written

// Makes one cell, and returns how far it moved.
fn relax(row: u32, col: u32) -> f32 {
    let here = row * params.cols + col;
    var next = source[here];
    // The `fixed` boundary: the outermost cells keep their values.
    if row > 0u && col > 0u && row + 1u < params.rows && col + 1u < params.cols {
        next = 0.25 * (source[here - 1u] + source[here + 1u] + source[here - params.cols] + source[here + params.cols]);
    }
    result[here] = next;
    return abs(next - source[here]);
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) cell: vec3u) {
    if cell.y < params.rows && cell.x < params.cols {
        let moved = relax(cell.y, cell.x);

        // What to do next:
        // 1. Declare `@group(0) @binding(4) var<storage, read_write> change: atomic<u32>;` beside the others.
        // 2. Leave the largest `moved` of all cells in it. Atomics take only integers, but the bits of
        //    floats that are not negative are in the same order as the floats: see bitcast<u32>.
    }
}
