// A sum along one axis, with each cell's own weights. The twin of `engine/op/sums/cpu.rs`.

struct Params {
    first_group: vec2u,
    rows: u32,
    cols: u32,
    pitch: u32,
    // Of the axis, and the rows from one of its cells to the next: 0 along a row.
    len: u32,
    row_stride: u32,
    // The cells of the axis that the tables are for.
    first_index: u32,
    end_index: u32,
}

struct Cell {
    first: i32,
    start: u32,
    count: u32,
    constant: f32,
}

// Summing in runs keeps the small weights of a long filter from being rounded away.
const RUN = 128u;

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<f32>;
@group(0) @binding(1) var<storage, read> source: array<f32>;
@group(0) @binding(2) var<storage, read> cells: array<Cell>;
@group(0) @binding(3) var<storage, read> weights: array<f32>;

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = id.xy + params.first_group * vec2u({{ block[0] }}, {{ block[1] }});
    if at.x >= params.cols || at.y >= params.rows {
        return;
    }
    let index = select(at.y / max(params.row_stride, 1u) % params.len, at.x, params.row_stride == 0u);
    if index < params.first_index || index >= params.end_index {
        return;
    }
    let stride = max(params.row_stride * params.pitch, 1u);
    let own = at.y * params.pitch + at.x;
    let cell = cells[index - params.first_index];
    var other = u32(i32(index + params.len) + cell.first) % params.len;
    var sum = cell.constant;
    for (var first = 0u; first < cell.count; first += RUN) {
        var run = 0.0;
        for (var tap = first; tap < min(first + RUN, cell.count); tap++) {
            run += weights[cell.start + tap] * source[own - index * stride + other * stride];
            other = select(other + 1u, 0u, other + 1u == params.len);
        }
        sum += run;
    }
    result[own] = sum;
}
