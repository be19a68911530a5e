// The stencil is separable: smooth along the rows, and then down the columns. A workgroup keeps the
// first pass of its tile in workgroup memory, so a cell costs about 10 products at radius 2, not 25.

struct Params { rows: u32, cols: u32, radius: u32, iteration: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> weights: array<f32>;  // 2 × radius + 1 of them, for either axis
@group(0) @binding(2) var<storage, read> source: array<f32>;  // row by row
@group(0) @binding(3) var<storage, read_write> result: array<f32>;  // every cell must be written

const TILE = 16u;
// Workgroup memory has a fixed size, so a wider stencil is refused.
const MAX_RADIUS = 16u;

// The tile's rows, with a halo of `radius` more above and below.
var<workgroup> along: array<array<f32, TILE>, TILE + 2u * MAX_RADIUS>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) cell: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let row = cell.y;
    let col = cell.x;
    let r = params.radius;
    let top = row - local.y;
    let is_inner_col = col >= r && col + r < params.cols;

    // There are more rows than invocations, so some take two.
    for (var y = local.y; y < TILE + 2u * r; y += TILE) {
        if is_inner_col && top + y >= r && top + y - r < params.rows {
            let first = (top + y - r) * params.cols + col - r;
            var sum = 0.0;
            for (var i = 0u; i <= 2u * r; i++) {
                sum += weights[i] * source[first + i];
            }
            along[y][local.x] = sum;
        }
    }

    // Each invocation reads what others wrote. All must get here, so none may return before.
    workgroupBarrier();

    if row >= params.rows || col >= params.cols {
        return;
    }
    let here = row * params.cols + col;
    // The `fixed` boundary: cells within r of an edge keep their values.
    if !is_inner_col || row < r || row + r >= params.rows {
        result[here] = source[here];
        return;
    }
    var sum = 0.0;
    for (var j = 0u; j <= 2u * r; j++) {
        sum += weights[j] * along[local.y + j][local.x];
    }
    result[here] = sum;
}
