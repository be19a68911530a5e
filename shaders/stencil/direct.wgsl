// One iteration of `normalize` on listed tiles, by every weight. The twin of `direct`.
//
// A workgroup takes a tile, and the columns under it one for each invocation. That sums its
// column into all the tile's rows, so that a cell is loaded once for 64 multiplications. The sums meet
// in workgroup memory, 64 columns at a time, to be added up along the rows.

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
// Each has a tile of zeros before its weights, and enough after them for whole turns of the loops.
@group(0) @binding(2) var<storage, read> along: array<f32>;
@group(0) @binding(3) var<storage, read> across: array<vec4f>;
@group(0) @binding(4) var<storage, read> listed: array<i32>;

const TILE = {{ tile }};
const LANES = {{ lanes }};
const SHELF = 64;
{# Rows that are loaded together, and the tile's rows that an invocation finishes. #}
{% set group = 8 %}
{% set own = tile * tile // lanes %}

var<workgroup> columns: array<array<vec2f, SHELF>, TILE>;

// `col` has been mapped, and is -1 for a cell of 0.
fn load(first_row: i32, col: i32) -> array<u32, {{ group }}> {
    if first_row >= 0 && first_row + {{ group }} <= params.rows && col >= 0 {
        let first = first_row * params.pitch + col;
        return array({% for g in range(group) %}source[first + {{ g }} * params.pitch], {% endfor %});
    }
    var cells = array<u32, {{ group }}>();
{% for g in range(group) %}
    let row_{{ g }} = source_y(first_row + {{ g }}, params.rows);
    cells[{{ g }}] = select(source[max(row_{{ g }}, 0) * params.pitch + max(col, 0)], 0u, min(row_{{ g }}, col) < 0);
{% endfor %}
    return cells;
}

// G(f) and G(m) across the rows, for the tile whose first row is `top`.
fn sum_column(top: i32, col: i32) -> array<vec2f, TILE> {
    {% for r in range(tile) %}var sum_{{ r }} = vec2(0.0); {% endfor +%}
    var next = load(top - params.radius_y, col);
    for (var first = 0; first < TILE + 2 * params.radius_y; first += {{ group }}) {
        let cells = next;
        next = load(top - params.radius_y + first + {{ group }}, col);
        {% for q in range((tile + group) // 4) %}let weights_{{ q }} = across[first / 4 + {{ q }}]; {% endfor +%}
{% for g in range(group) %}
        let term_{{ g }} = vec2(values_of(vec4(cells[{{ g }}])).x, mask_of(vec4(cells[{{ g }}])).x);
{% for r in range(tile) %}
        sum_{{ r }} = fma(term_{{ g }}, vec2(weights_{{ (tile + g - r) // 4 }}[{{ (tile + g - r) % 4 }}]), sum_{{ r }});
{% endfor %}
{% endfor %}
    }
    return array({% for r in range(tile) %}sum_{{ r }}, {% endfor %});
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    let tile = listed[params.list + i32(group.x + params.first_group.x)];
    let corner = TILE * vec2(tile % params.tiles_x, tile / params.tiles_x);
    if corner.y >= params.bottom || corner.y + TILE <= params.top {
        return;
    }
    let lane = i32(index);
    let place = vec2(lane % TILE, lane / TILE * {{ own }});
    var sums = array<vec2f, {{ own }}>();
    for (var first = 0; first < TILE + 2 * params.radius_x; first += LANES) {
        let col = source_x(corner.x - params.radius_x + first + lane, params.cols);
        let own_column = sum_column(corner.y - params.stored_top, col);
        for (var turn = 0; turn < LANES / SHELF; turn++) {
            workgroupBarrier();
            if lane / SHELF == turn {
                {% for r in range(tile) %}columns[{{ r }}][lane % SHELF] = own_column[{{ r }}]; {% endfor +%}
            }
            workgroupBarrier();
            for (var column = 0; column < SHELF; column++) {
                let weight = vec2(along[TILE + first + turn * SHELF + column - place.x]);
{% for r in range(own) %}
                sums[{{ r }}] = fma(columns[place.y + {{ r }}][column], weight, sums[{{ r }}]);
{% endfor %}
            }
        }
    }
{% for r in range(own) %}
    store(corner + place + vec2(0, {{ r }}), sums[{{ r }}]);
{% endfor %}
}

fn store(at: vec2i, sum: vec2f) {
    if at.y >= params.top && at.y < params.bottom && at.x >= params.left && at.x < params.right {
        let index = (at.y - params.stored_top) * params.pitch + at.x;
        if !is_missing(source[index]) {
            result[index] = bitcast<u32>(sum.x / sum.y);
        }
    }
}
