// A kernel that is bound by arithmetic: the product of two square matrices, `params.cols` a side.

// A workgroup makes TILE × TILE of the product, DEPTH terms at a time; an invocation makes 4 × 4.
const TILE = 64u;
const DEPTH = 16u;

var<workgroup> a_tile: array<array<vec4f, DEPTH / 4u>, TILE>;
var<workgroup> b_tile: array<array<vec4f, TILE / 4u>, DEPTH>;

@compute @workgroup_size(16, 16)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let tile = params.first_group + group.xy;
    let stride = params.cols / 4u;
    let col = tile.x * TILE / 4u + local.x;
    let row = 4u * local.y;
    var sums = mat4x4f();
    for (var depth = 0u; depth < params.cols; depth += DEPTH) {
        a_tile[lane / 4u][lane % 4u] = a[(tile.y * TILE + lane / 4u) * stride + depth / 4u + lane % 4u];
        b_tile[local.y][local.x] = b[(depth + local.y) * stride + col];
        workgroupBarrier();
        for (var k = 0u; k < DEPTH / 4u; k++) {
            let x = local.x;
            let y = 4u * k;
            let right = mat4x4f(b_tile[y][x], b_tile[y + 1u][x], b_tile[y + 2u][x], b_tile[y + 3u][x]);
            // WGSL's matrices are columns, so with rows in their place the factors swap.
            sums += right * mat4x4f(a_tile[row][k], a_tile[row + 1u][k], a_tile[row + 2u][k], a_tile[row + 3u][k]);
        }
        workgroupBarrier();
    }
    let first = (tile.y * TILE + row) * stride + col;
    c[first] = sums[0];
    c[first + stride] = sums[1];
    c[first + 2u * stride] = sums[2];
    c[first + 3u * stride] = sums[3];
}
