// Several terms of diffusion's series for one trip to memory. See `operator/diffusion.rs`.
//
// A workgroup holds a tile. An invocation keeps a short column of it in registers, with its faces, and
// sees its neighbours through workgroup memory. Each term spoils one more cell of the tile's rim.

{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    cols: i32,
    pitch: i32,
    // The rows to make.
    top: i32,
    bottom: i32,
    first_term: i32,
    terms: i32,
    // See `Faces`.
    faces_pitch: i32,
    faces_cells: i32,
    // See `Joins`.
    overlap_x: i32,
    overlap_y: i32,
    fold_rows: i32,
    fold_cols: i32,
}

struct Term {
    gain: f32,
    weight: f32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> next_term: array<u32>;
@group(0) @binding(1) var<storage, read> term: array<u32>;
@group(0) @binding(2) var<storage, read_write> next_change: array<f32>;
@group(0) @binding(3) var<storage, read> change: array<u32>;
@group(0) @binding(4) var<storage, read_write> sum: array<u32>;
// Along, across and per area for the rows, and then the same for the columns.
@group(0) @binding(5) var<storage, read> faces: array<f32>;
@group(0) @binding(6) var<storage, read> terms: array<Term>;

const SIZE = vec2({{ block[0] }}, {{ block[1] * rows_each }});
const HALO = {{ depth }};
const ALONG = 0;
const ACROSS = 1;
const PER_AREA = 2;

var<workgroup> tile: array<u32, SIZE.x * SIZE.y>;

{% for axis in ["x", "y"] %}
fn wrapped_{{ axis }}(index: i32, len: i32) -> i32 {
{% if wraps[axis] %}
    let lead = params.overlap_{{ axis }} / 2;
    let period = len - params.overlap_{{ axis }};
    if u32(index - lead) < u32(period) {
        return index;
    }
    // No place lies further back than this.
    return lead + i32(u32(index - lead + period * (1 + (len + 2 * SIZE.{{ axis }}) / period)) % u32(period));
{% else %}
    return select(-1, index, u32(index) < u32(len));
{% endif %}
}
{% endfor %}

{% if fold %}
// The twins of `Fold::depth` and `Joins::along_the_fold`.
fn depth(at: vec2i) -> i32 {
    return {{ "-" if fold.is_at_start else "" }}(2 * at - vec2(params.fold_cols, params.fold_rows)).{{ fold.ends }};
}

fn along_the_fold(at: vec2i) -> vec2i {
    let len = vec2(params.cols, params.rows).{{ fold.round }};
    let period = len - params.overlap_{{ fold.round }};
    let from_pivot = 2 * wrapped_{{ fold.round }}(at.{{ fold.round }}, len) - vec2(params.fold_cols, params.fold_rows).{{ fold.round }};
    return vec2((from_pivot + 4 * period) % (2 * period), period);
}
{% endif %}

fn is_turned(at: vec2i) -> bool {
{% if fold %}
    if depth(at) == 0 {
        let along = along_the_fold(at);
        return 0 < along.x && along.x < along.y;
    }
{% endif %}
    return {{ "depth(at) > 0" if fold else "false" }};
}

// The cell that a place stands for; negative beyond a closed edge. The twin of `Joins::source`.
fn source(at: vec2i) -> vec2i {
{% if negates %}
    if depth(at) == 0 && along_the_fold(at).x % along_the_fold(at).y == 0 {
        return vec2(-1);
    }
{% endif %}
    let unfolded = select(at, vec2(params.fold_cols, params.fold_rows) - at, is_turned(at));
    return vec2(wrapped_x(unfolded.x, params.cols), wrapped_y(unfolded.y, params.rows));
}

// The bits of a value as they are seen from a place. See `Joins::sign`.
fn signed(bits: u32, at: vec2i) -> u32 {
    return {{ "bits ^ select(0u, 0x80000000u, is_turned(at))" if negates else "bits" }};
}

fn factor(which: i32, cell: vec2i) -> f32 {
    let at = max(cell, vec2(0));
    let of_col = 3 * params.rows + which * params.faces_cells + at.y * params.faces_pitch + at.x;
    return faces[which * params.rows + at.y] * faces[of_col];
}

// The face from the place `at` to the next one along or across, given the bits of the two cells.
fn face(which: i32, at: vec2i, own: u32, other: u32) -> f32 {
{% if fold %}
    // The twin of `Joins::face`.
    let next = at + vec2(1 - which, which);
    let cell = vec2(wrapped_x(at.x, params.cols), wrapped_y(at.y, params.rows));
    let or_last = select(cell, vec2(params.cols, params.rows) - 1, cell < vec2(0));
    let owner = select(or_last, source(next), is_turned(at) && is_turned(next));
{% else %}
    let owner = source(at);
{% endif %}
    return select(factor(which, owner), 0.0, is_missing(own) || is_missing(other));
}

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) id: vec3u) {
    let local = vec2i(id.xy) * vec2(1, {{ rows_each }});
    let first = vec2i(group.xy + params.first_group) * (SIZE - 2 * HALO) + vec2(0, params.top) - HALO + local;
    // In the tile: the column's first cell, and its neighbours. On the rim a cell is its own neighbour.
    let own = local.y * SIZE.x + local.x;
    let left = own - i32(local.x > 0);
    let right = own + i32(local.x < SIZE.x - 1);
    let above = own - select(0, SIZE.x, local.y > 0);
    let below = own + SIZE.x * ({{ rows_each - 1 }} + i32(local.y + {{ rows_each }} < SIZE.y));

{% for i in range(rows_each) %}
    let cell_{{ i }} = source(first + vec2(0, {{ i }}));
    let index_{{ i }} = max(cell_{{ i }}.y, 0) * params.pitch + max(cell_{{ i }}.x, 0);
    let bits_{{ i }} = select(signed(term[index_{{ i }}], first + vec2(0, {{ i }})), MISSING, any(cell_{{ i }} < vec2(0)));
    var change_{{ i }} = bitcast<f32>(select(signed(change[index_{{ i }}], first + vec2(0, {{ i }})), 0u, params.first_term == 0 || is_missing(bits_{{ i }})));
{% endfor %}
{% for i in range(rows_each) %}
    tile[own + {{ i }} * SIZE.x] = bits_{{ i }};
{% endfor %}
    workgroupBarrier();

    let across_0 = face(ACROSS, first - vec2(0, 1), tile[above], bits_0);
{% for i in range(rows_each) %}
    let left_{{ i }} = face(ALONG, first + vec2(-1, {{ i }}), tile[left + {{ i }} * SIZE.x], bits_{{ i }});
    let right_{{ i }} = face(ALONG, first + vec2(0, {{ i }}), bits_{{ i }}, tile[right + {{ i }} * SIZE.x]);
    let across_{{ i + 1 }} = face(ACROSS, first + vec2(0, {{ i }}), bits_{{ i }}, {{ "tile[below]" if loop.last else "bits_" ~ (i + 1) }});
    let per_area_{{ i }} = factor(PER_AREA, cell_{{ i }});
    var term_{{ i }} = values_of(vec4(bits_{{ i }})).x;
    var added_{{ i }} = select(0.0, term_{{ i }}, params.first_term == 0);
{% endfor %}
    let valid = {% for i in range(rows_each) %}select({{ 2 ** i }}u, 0u, is_missing(bits_{{ i }})){{ ";" if loop.last else " | " }}{% endfor +%}

    // The sum is asked for now, so that it arrives while the terms are worked out.
    let is_own = local.x >= HALO && local.x < SIZE.x - HALO && first.x < params.cols;
{% for i in range(rows_each) %}
    let writes_{{ i }} = is_own && local.y + {{ i }} >= HALO && local.y + {{ i }} < SIZE.y - HALO && first.y + {{ i }} < params.bottom;
    let place_{{ i }} = select(0, (first.y + {{ i }}) * params.pitch + first.x, writes_{{ i }});
    let old_{{ i }} = sum[place_{{ i }}];
{% endfor %}

    for (var level = 0; level < params.terms; level++) {
        let step = terms[params.first_term + level];
        workgroupBarrier();
{% for i in range(rows_each) %}
        tile[own + {{ i }} * SIZE.x] = bitcast<u32>(term_{{ i }});
{% endfor %}
        workgroupBarrier();
        let flux_0 = across_0 * (term_0 - bitcast<f32>(tile[above]));
{% for i in range(rows_each) %}
        let flux_{{ i + 1 }} = across_{{ i + 1 }} * ({{ "bitcast<f32>(tile[below])" if loop.last else "term_" ~ (i + 1) }} - term_{{ i }});
        var gained_{{ i }} = fma(left_{{ i }}, bitcast<f32>(tile[left + {{ i }} * SIZE.x]) - term_{{ i }}, flux_{{ i + 1 }} - flux_{{ i }});
        gained_{{ i }} = fma(right_{{ i }}, bitcast<f32>(tile[right + {{ i }} * SIZE.x]) - term_{{ i }}, gained_{{ i }});
        change_{{ i }} = fma(gained_{{ i }} * per_area_{{ i }}, step.gain, change_{{ i }});
        term_{{ i }} += change_{{ i }};
        added_{{ i }} = fma(change_{{ i }}, step.weight, added_{{ i }});
{% endfor %}
    }

    if !is_own {
        return;
    }
{% for i in range(rows_each) %}
    if writes_{{ i }} {
        let is_valid = (valid & {{ 2 ** i }}u) != 0u;
        // The first pass replaces the sum, so that a cell follows one that it repeats.
        let kept = select(values_of(vec4(old_{{ i }})).x, 0.0, is_valid && params.first_term == 0);
        next_term[place_{{ i }}] = select(MISSING, bitcast<u32>(term_{{ i }}), is_valid);
        next_change[place_{{ i }}] = change_{{ i }};
        sum[place_{{ i }}] = select(bitcast<u32>(kept + added_{{ i }}), old_{{ i }}, is_missing(old_{{ i }}));
    }
{% endfor %}
}
