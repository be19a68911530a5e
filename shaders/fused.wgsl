// `fused`: several iterations for one trip to memory, with the field streamed through registers.
//
// A lane owns a few adjacent columns and walks down the rows. Each iteration is a level that takes
// a row, filters it with cells borrowed from the neighbouring lanes, adds it to the running sums of
// the rows that it feeds, and passes the one row that this finishes to the next level. The cells at
// the sides of a team of lanes go wrong by a radius a level, so teams overlap.
//
// With `missing`, `covers` holds G(m), or 0 for a missing cell. With `making_covers` the kernel
// computes that field, by the very operations that it later applies to the values.

{% include "boundary.wgsl" %}
{% include "held.wgsl" %}
{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    rows: i32,
    cols: i32,
    // In quads of four cells.
    pitch: i32,
    // The rows to make, and how many of them a team takes.
    top: i32,
    bottom: i32,
    team_rows: i32,
    // Workgroups along a row.
    groups: i32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<vec4u>;
// Never written. As writable, its loads keep their place ahead of the stores, and so of their use.
@group(0) @binding(1) var<storage, read_write> source: array<vec4u>;
@group(0) @binding(2) var<storage, read> covers: array<vec4u>;

{% set cells = 4 * quads %}
{% set subgroups = exchange != "workgroup_memory" %}
{% set rx = along | length - 1 %}
{% set ry = across | length - 1 %}
{% set masked = missing and not making_covers %}
{# The first level to look at `covers`; the later ones find its rows in the cache. #}
{% set first_covered = 0 if missing == "conserve" else 1 %}
const OVERLAP = {{ overlap }};
// Rows between the one read and the one finished.
const LAG = {{ levels * ry }};
// What a `zero` boundary puts outside.
const OUTSIDE = {{ "1.0" if making_covers else "0.0" }};

{% if not subgroups %}
var<workgroup> shelf: array<array<f32, {{ lanes + 2 }}>, {{ cells }}>;
{% endif %}

{% for buffer in ["source", "covers"] %}
fn inner_{{ buffer }}(row: i32, col: i32, mapped: vec4i) -> vec4u {
    return {{ buffer }}[clamp(row, 0, params.rows - 1) * params.pitch + (col >> 2u)];
}

// `mapped` holds the columns that the four from `col` on stand for.
fn edge_{{ buffer }}(row: i32, col: i32, mapped: vec4i) -> vec4u {
    let line = max(source_y(row, params.rows), 0) * params.pitch;
    let quad = line + (mapped >> vec4(2u));
    let part = mapped & vec4(3);
    return vec4({% for c in "xyzw" %}{{ buffer }}[quad.{{ c }}][part.{{ c }}], {% endfor %});
}
{% endfor %}

{% for place in ["inner", "edge"] %}
{% set edge = place == "edge" %}
{# Rows are loaded this far ahead, to hide the latency of memory. #}
{% set ahead = edge_rows_ahead if edge else rows_ahead %}
// Makes rows `top..bottom` of the columns from `col` on that lie in `first_col..end_col`.
fn walk_{{ place }}(lane: u32, col: i32, first_col: i32, end_col: i32, top: i32, bottom: i32, spare: i32) {
    // The walk starts early enough to end on a whole turn of its loop.
    let start = bottom + LAG - (bottom - top + 2 * LAG + {{ ahead - 1 }}) / {{ ahead }} * {{ ahead }};
{% for q in range(quads) %}
    let col_{{ q }} = col + {{ 4 * q }};
    let mapped_{{ q }} = max(vec4({% for i in range(4) %}source_x(col_{{ q }} + {{ i }}, params.cols), {% endfor %}), vec4(0));
    let writes_{{ q }} = col_{{ q }} >= max(first_col, 0) && col_{{ q }} < min(end_col, params.cols);
    let origin_{{ q }} = select(spare, col_{{ q }} >> 2u, writes_{{ q }});
    let stride_{{ q }} = select(0, params.pitch, writes_{{ q }});
{% for a in range(ahead) %}
    var next_{{ a }}_{{ q }} = {{ place }}_source(start + {{ a }}, col_{{ q }}, mapped_{{ q }});
{% if masked %}
    var next_cover_{{ a }}_{{ q }} = {{ place }}_covers(start + {{ a - first_covered * ry }}, col_{{ q }}, mapped_{{ q }});
{% endif %}
{% endfor %}
{% endfor %}
{% for level in range(levels) %}
{% for slot in range(2 * ry) %}
    {% for i in range(cells) %}var sum_{{ level }}_{{ slot }}_{{ i }} = 0.0; {% endfor +%}
{% endfor %}
{% endfor %}

    for (var first_row = start; first_row < bottom + LAG; first_row += {{ ahead }}) {
{% for a in range(ahead) %}
    {
        let row = first_row + {{ a }};
{% for q in range(quads) %}
        let quad_{{ q }} = {{ "mask_of" if making_covers else "values_of" if masked else "bitcast<vec4f>" }}(next_{{ a }}_{{ q }});
        {% for i in range(4) %}var cell_{{ 4 * q + i }} = quad_{{ q }}[{{ i }}]; {% endfor +%}
        next_{{ a }}_{{ q }} = {{ place }}_source(row + {{ ahead }}, col_{{ q }}, mapped_{{ q }});
{% if masked %}
{% for level in range(first_covered, levels + 1) %}
        let cover_{{ level }}_{{ q }} = bitcast<vec4f>(
            {%- if level == first_covered %}next_cover_{{ a }}_{{ q }}
            {%- else %}{{ place }}_covers(row - {{ level * ry }}, col_{{ q }}, mapped_{{ q }}){% endif %});
{% endfor %}
        next_cover_{{ a }}_{{ q }} = {{ place }}_covers(row + {{ ahead - first_covered * ry }}, col_{{ q }}, mapped_{{ q }});
{% endif %}
{% endfor %}

{% for level in range(levels) %}
{% include "fused_level.wgsl" %}
{% endfor %}

        // Every lane stores every row, since a branch here would cut the loop into blocks, and NVIDIA's
        // compiler then delays the sums and the loads until it runs out of registers. Rows above `top`
        // land on that row, which the lane stores last. A lane in the overlap stores to `spare`.
        let finished = row - LAG;
{% for q in range(quads) %}
        {
            let index = origin_{{ q }} + max(finished, top) * stride_{{ q }};
            var bits = bitcast<vec4u>(vec4({% for i in range(4) %}cell_{{ 4 * q + i }}, {% endfor %}));
{% if making_covers %}
            bits = select(bits, vec4(0u), are_missing(source[index]));
{% elif masked %}
            bits = select(vec4(MISSING), bits, cover_{{ levels }}_{{ q }} > vec4(0.0));
{% endif %}
            result[index] = bits;
        }
{% endfor %}
    }
{% endfor %}
    }
}
{% endfor %}

// Teams on an edge are slower, so they start first, and the launch does not end waiting for them.
fn edges_first(group: vec2i) -> vec2i {
    let size = vec2(params.groups, (params.bottom - params.top - 1) / params.team_rows + 1);
    let sides = min(size.x, 3);
    let order = group.y * size.x + group.x;
    let later = order - sides * size.y;
    let middle = max(size.x - sides, 1);
    let turned = select(vec2(order % sides, order / sides), vec2(sides + later % middle, later / middle), later >= 0);
    return (turned + 2 * size - vec2(2, 1)) % size;
}

@compute @workgroup_size({{ lanes }})
fn main(
    @builtin(workgroup_id) group_id: vec3u,
{% if exchange == "subgroups" %}
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) team_lanes: u32,
    @builtin(subgroup_id) team: u32,
    @builtin(num_subgroups) teams: u32,
) {
    // A shuffle must find a lane beside its own. Unwritten results fail the kernel's trial.
    if teams * team_lanes != {{ lanes }}u {
        return;
    }
{% elif exchange == "one_subgroup" %}
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) subgroup_size: u32,
    @builtin(num_subgroups) subgroups: u32,
) {
    // A shuffle must find a lane beside its own. Unwritten results fail the kernel's trial.
    if subgroups != 1u || subgroup_size != {{ lanes }}u {
        return;
    }
{% else %}
    @builtin(local_invocation_index) lane: u32,
) {
{% endif %}
{% if exchange != "subgroups" %}
    // As constants, these let the compiler see that the lanes never part ways.
    let team = 0u;
    let teams = 1u;
    let team_lanes = {{ lanes }}u;
{% endif %}
    let width = {{ cells }} * i32(team_lanes);
    let group = edges_first(vec2i(group_id.xy + params.first_group));
    let top = params.top + group.y * params.team_rows;
    let bottom = min(top + params.team_rows, params.bottom);
    let advance = width - 2 * OVERLAP;
    if advance <= 0 {
        return;
    }
    // This lane's own quad in the room after the last row.
    let spare = params.rows * params.pitch + (group.y * params.groups + group.x) * {{ lanes }} + i32(team * team_lanes + lane);
    // Loads start on a 32-byte boundary.
    let origin = -((OVERLAP + 7) & -8);
    let first = origin + (group.x * i32(teams) + i32(team)) * advance;
    for (var left = first; left + OVERLAP < params.cols; left += params.groups * i32(teams) * advance) {
        let col = left + {{ cells }} * i32(lane);
        if left >= {{ rx }} && left + width + {{ rx }} <= params.cols && top >= LAG && bottom + LAG <= params.rows {
            walk_inner(lane, col, left + OVERLAP, left + width - OVERLAP, top, bottom, spare);
        } else {
            walk_edge(lane, col, left + OVERLAP, left + width - OVERLAP, top, bottom, spare);
        }
    }
}
