// Laplace's iteration, for `--stencil laplace`, and the largest change that it makes, for `--until`.
// A workgroup first finds the largest of its own changes, so it needs one atomic operation and not 256.

struct Params { rows: u32, cols: u32, radius: u32, iteration: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(2) var<storage, read> source: array<f32>;  // row by row
@group(0) @binding(3) var<storage, read_write> result: array<f32>;  // every cell must be written
@group(0) @binding(4) var<storage, read_write> change: atomic<u32>;  // 0 before each dispatch

const TILE = 16u;

var<workgroup> largest: array<f32, TILE * TILE>;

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

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) cell: vec3u, @builtin(local_invocation_index) me: u32) {
    // Invocations beyond the edge may not return, since all must reach each barrier.
    var moved = 0.0;
    if cell.y < params.rows && cell.x < params.cols {
        moved = relax(cell.y, cell.x);
    }
    largest[me] = moved;

    // A tree: each round folds the upper half of what is left onto the lower half.
    for (var half = TILE * TILE / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if me < half {
            largest[me] = max(largest[me], largest[me + half]);
        }
    }

    if me == 0u {
        // Atomics take only integers. The bits of floats that are not negative are in the same order as the floats.
        atomicMax(&change, bitcast<u32>(largest[0]));
    }
}
