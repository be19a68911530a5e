// `refine.wgsl` for a field with holes: makes G(f) and G(m), and from them the next cell. With
// `tails`, it lists the tiles with a cell whose G(m) is under what `tails.wgsl` found to be safe.
//
// Two channels take twice the registers, so an invocation walks down only two columns.

{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    // In pairs of cells.
    pitch: i32,
    // The field's rows to make, and the one that the slab's buffer starts with.
    top: i32,
    bottom: i32,
    stored_top: i32,
    stride: i32,
    // The coarse rows in `source`.
    first_sample: i32,
    samples: i32,
    samples_each: i32,
}

// Made by `frame` in `gpu/around_holes.rs`. Each pair is along x and then y.
struct Frame {
    // The cells that may change.
    free_first: vec2i,
    free_end: vec2i,
    // The coarse sample on the first cell, and the last sample.
    first_sample: vec2i,
    last_sample: vec2i,
    tiles: vec2i,
    col_stride: i32,
    coarse_pitch: i32,
    // The weight beyond a `zero` edge for each column of the pitch, and then for each row.
    outside: array<f32>,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<vec2u>;
@group(0) @binding(1) var<storage, read> source: array<vec2f>;
// For each row of a stride, the weights of the coarse rows.
@group(0) @binding(2) var<storage, read> weights: array<vec4f>;
@group(0) @binding(3) var<storage, read> before: array<vec2u>;
@group(0) @binding(4) var<storage, read> frame: Frame;
@group(0) @binding(5) var<storage, read> least_covers: array<f32>;
// How many tiles are listed, whether each is, and the list.
@group(0) @binding(6) var<storage, read_write> listed: array<atomic<u32>>;

const TILE = {{ tile }};

// Two cells of G(f), and two of G(m).
fn coarse(sample: i32, pair: i32) -> vec4f {
    let index = 2 * min(sample, params.samples - 1) * params.pitch + pair;
    return vec4(source[index], source[index + params.pitch]);
}

// Rows of the stride that starts at `top`, from `phase` on. Past its end the last is repeated.
fn old_cells(top: i32, phase: i32, pair: i32) -> array<vec2u, {{ group }}> {
{% for g in range(group) %}
    let row_{{ g }} = clamp(top + min(phase + {{ g }}, params.stride - 1), params.top, params.bottom - 1);
{% endfor %}
    return array({% for g in range(group) %}before[(row_{{ g }} - params.stored_top) * params.pitch + pair], {% endfor %});
}

// For two cells whose coarse columns start at `left`, on one coarse row.
fn least_cover(sample: i32, left: vec2i) -> vec2f {
    let line = min(frame.first_sample.y + sample, frame.last_sample.y) * frame.coarse_pitch;
    let index = line + min(vec4(left, left + 1), vec4(frame.last_sample.x));
    return max(vec2(least_covers[index.x], least_covers[index.y]), vec2(least_covers[index.z], least_covers[index.w]));
}

fn list_tile(row: i32, col: i32) {
    let tile = row / TILE * frame.tiles.x + col / TILE;
    if atomicExchange(&listed[1 + tile], 1u) == 0u {
        atomicStore(&listed[1 + frame.tiles.x * frame.tiles.y + i32(atomicAdd(&listed[0], 1u))], u32(tile));
    }
}

// Stores the two cells that follow `old`, given their G(f) and G(m) in `sum`.
fn settle(row: i32, pair: i32, old: vec2u, sum: vec4f, free_cols: vec2<bool>, free_rows: vec2i, least: vec2f) {
    if row < params.top || row >= params.bottom {
        return;
    }
    var cover = sum.zw;
{% if outside %}
    let down = frame.outside[2 * params.pitch + row];
    cover += down + (1.0 - down) * vec2(frame.outside[2 * pair], frame.outside[2 * pair + 1]);
{% endif %}
    let changes = free_cols & vec2(row >= free_rows.x && row < free_rows.y) & !are_missing(old.xyxy).xy;
{% if missing == "conserve" %}
    let cells = fma(values_of(old.xyxy).xy, 1.0 - cover, sum.xy);
{% else %}
    let cells = sum.xy / select(vec2(1.0), cover, changes);
{% endif %}
    result[(row - params.stored_top) * params.pitch + pair] = select(old, bitcast<vec2u>(cells), changes);
{% if tails %}
    if any(changes & (cover < least)) {
        list_tile(row, 2 * pair);
    }
{% endif %}
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let id = vec2i(global_id.xy + params.first_group * vec2(64u, 1u));
    if id.x >= params.pitch {
        return;
    }
    let cols = 2 * id.x + vec2(0, 1);
    let free_cols = (cols >= vec2(frame.free_first.x)) & (cols < vec2(frame.free_end.x));
    let free_rows = vec2(frame.free_first.y, frame.free_end.y);
    let first = id.y * params.samples_each;
{% for k in range(span) %}
    var row_{{ k }} = coarse(first + {{ k }}, id.x);
{% endfor %}
    var next_old = old_cells((params.first_sample + first) * params.stride, 0, id.x);
{% if tails %}
    let left = frame.first_sample.x + cols / frame.col_stride;
    var least_above = least_cover(params.first_sample + first, left);
    var least_below = least_cover(params.first_sample + first + 1, left);
{% endif %}
    for (var sample = first; sample < first + params.samples_each; sample++) {
        let next = coarse(sample + {{ span }}, id.x);
{% if tails %}
        let least = max(least_above, least_below);
        least_above = least_below;
        least_below = least_cover(params.first_sample + sample + 2, left);
{% endif %}
        let top = (params.first_sample + sample) * params.stride;
        for (var first_phase = 0; first_phase < params.stride; first_phase += {{ group }}) {
            // The next rows load while these are made.
            let old = next_old;
            let is_last = first_phase + {{ group }} >= params.stride;
            next_old = old_cells(top + select(0, params.stride, is_last), select(first_phase + {{ group }}, 0, is_last), id.x);
{% for g in range(group) %}
            {
                let phase = min(first_phase + {{ g }}, params.stride - 1);
                var sum = vec4(0.0);
{% for k in range(span) %}
{% if k % 4 == 0 %}
                let weights_{{ k // 4 }} = weights[phase * {{ (span + 3) // 4 }} + {{ k // 4 }}];
{% endif %}
                sum = fma(row_{{ k }}, vec4(weights_{{ k // 4 }}[{{ k % 4 }}]), sum);
{% endfor %}
                settle(top + phase, id.x, old[{{ g }}], sum, free_cols, free_rows, {{ "least" if tails else "vec2(0.0)" }});
            }
{% endfor %}
        }
        {% for k in range(1, span) %}row_{{ k - 1 }} = row_{{ k }}; {% endfor +%}
        row_{{ span - 1 }} = next;
    }
}
