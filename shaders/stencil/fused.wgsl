// `fused`: several iterations for one trip to memory, with the field streamed through registers.
//
// A lane owns a few adjacent columns and walks down the rows. Each iteration is a level that takes
// a row, filters it with cells borrowed from the neighbouring lanes, adds it to the running sums of
// the rows that it feeds, and passes the one row that this finishes to the next level. The cells at
// the sides of a team of lanes go wrong by a radius a level, so teams overlap.
//
// With `missing`, `covers` holds G(m), or 0 for a missing cell. With `making_covers` the kernel
// computes that field: first from the `mask`, and then more precisely from the `holes`.

{% include "stencil/team.wgsl" %}

{% set masked = missing and not making_covers %}
{# The first level to look at `covers`; the later ones find its rows in the cache. #}
{% set first_covered = 0 if missing == "conserve" else 1 %}
{% set decode = {"mask": "mask_of", "holes": "holes_of"}[making_covers] if making_covers else "values_of" if masked else "bitcast<vec4f>" %}

{% for place in ["inner", "edge"] %}
{% set edge = place == "edge" %}
{# Rows are loaded this far ahead, to hide the latency of memory. #}
{% set ahead = edge_rows_ahead if edge else rows_ahead %}
// Makes rows `top..bottom` of the columns from `col` on that lie in `first_col..end_col`.
fn walk_{{ place }}(lane: u32, col: i32, first_col: i32, end_col: i32, top: i32, bottom: i32, slot: u32) {
{% for q in range(quads) %}
    let col_{{ q }} = col + {{ 4 * q }};
    let mapped_{{ q }} = max(vec4({% for i in range(4) %}source_x(col_{{ q }} + {{ i }}, params.cols), {% endfor %}), vec4(0));
    let writes_{{ q }} = col_{{ q }} >= max(first_col, 0) && col_{{ q }} < min(end_col, params.cols);
{% for a in range(ahead) %}
    var next_{{ a }}_{{ q }} = {{ place }}_source(top - LAG + {{ a }}, col_{{ q }}, mapped_{{ q }});
{% if masked %}
    var next_cover_{{ a }}_{{ q }} = {{ place }}_covers(top - LAG + {{ a - first_covered * ry }}, col_{{ q }}, mapped_{{ q }});
{% endif %}
{% endfor %}
{% endfor %}
{% for level in range(levels) %}
{% for slot in range(2 * ry) %}
    {% for i in range(cells) %}var sum_{{ level }}_{{ slot }}_{{ i }} = 0.0; {% endfor +%}
{% endfor %}
{% endfor %}

    for (var first_row = top - LAG; first_row < bottom + LAG; first_row += {{ ahead }}) {
{% for a in range(ahead) %}
    {
        let row = first_row + {{ a }};
{% for q in range(quads) %}
        let quad_{{ q }} = {{ decode }}(next_{{ a }}_{{ q }});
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
{% include "stencil/fused_level.wgsl" %}
{% endfor %}

        let finished = row - LAG;
        let is_own = u32(finished - top) < u32(bottom - top);
{% for q in range(quads) %}
        {
{# With `spare` taken out of the loop, `fixed` is 5 % slower on an H100. #}
            let index = place(finished, col_{{ q }}, is_own & writes_{{ q }}, spare(arrayLength(&result), slot));
            var bits = bitcast<vec4u>(vec4({% for i in range(4) %}cell_{{ 4 * q + i }}, {% endfor %}));
{% if making_covers == "mask" %}
            bits = select(bits, vec4(0u), are_missing(source[index]));
{% elif making_covers == "holes" %}
            bits = bitcast<vec4u>(precise_covers(bitcast<vec4f>(covers[index]), bitcast<vec4f>(bits)));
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

{% include "stencil/team_main.wgsl" %}
