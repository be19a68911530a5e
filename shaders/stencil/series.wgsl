// Several terms of a Chebyshev series for one trip to memory. See `schedule/series.rs`.
//
// It walks as `fused.wgsl` does, with a term at each level. A level's filtered row comes a radius
// late, so the term, its change and what has been added so far wait that long in registers.

{% include "stencil/team.wgsl" %}

struct Term {
    gain: f32,
    weight: f32,
}

@group(0) @binding(3) var<storage, read_write> next_changes: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> changes: array<vec4u>;
@group(0) @binding(5) var<storage, read_write> sum: array<vec4u>;
@group(0) @binding(6) var<storage, read> terms: array<Term>;

{# A level only filters; the rule for missing cells is applied here. #}
{% set masked = false %}

// P(term) − term. A cell whose cover is 0 is missing or alone, and stays as it is.
fn difference(filtered: f32, term: f32, cover: f32) -> f32 {
{% if missing == "normalize" %}
    return select(0.0, quotient(filtered, cover) - term, cover > 0.0);
{% elif missing == "conserve" %}
    return select(0.0, fma(-term, cover, filtered), cover > 0.0);
{% else %}
    return filtered - term;
{% endif %}
}

fn is_own(row: i32, top: i32, bottom: i32) -> bool {
    return u32(row - top) < u32(bottom - top);
}

{% macro in_sum(row, q) -%}
place(params.sum_row + {{ row }}, col_{{ q }}, is_own({{ row }}, top, bottom) & writes_{{ q }}, unwanted_sum)
{%- endmacro %}

{% for place in ["inner", "edge"] %}
{% set edge = place == "edge" %}
{% set ahead = edge_rows_ahead if edge else rows_ahead %}
fn walk_{{ place }}(lane: u32, col: i32, first_col: i32, end_col: i32, top: i32, bottom: i32, slot: u32) {
    let unwanted = spare(arrayLength(&result), slot);
    let unwanted_sum = spare(arrayLength(&sum), slot);
{% for q in range(quads) %}
    let col_{{ q }} = col + {{ 4 * q }};
    let mapped_{{ q }} = max(vec4({% for i in range(4) %}source_x(col_{{ q }} + {{ i }}, params.cols), {% endfor %}), vec4(0));
    let writes_{{ q }} = col_{{ q }} >= max(first_col, 0) && col_{{ q }} < min(end_col, params.cols);
{% for a in range(ahead) %}
    var next_{{ a }}_{{ q }} = {{ place }}_source(top - LAG + {{ a }}, col_{{ q }}, mapped_{{ q }});
    var next_change_{{ a }}_{{ q }} = {{ place }}_changes(top - LAG + {{ a - ry }}, col_{{ q }}, mapped_{{ q }});
    var next_sum_{{ a }}_{{ q }} = sum[{{ in_sum("top - 2 * LAG + " ~ a, q) }}];
{% if missing %}
    var next_cover_{{ a }}_{{ q }} = {{ place }}_covers(top - LAG + {{ a - ry }}, col_{{ q }}, mapped_{{ q }});
{% endif %}
{% endfor %}
{% endfor %}
{% for level in range(levels) %}
    let term_{{ level }} = terms[params.first_term + {{ level }}];
{% for slot in range(2 * ry) %}
    {% for i in range(cells) %}var sum_{{ level }}_{{ slot }}_{{ i }} = 0.0; {% endfor +%}
{% endfor %}
{% for age in range(ry) %}
    {% for i in range(cells) %}var waiting_{{ level }}_{{ age }}_{{ i }} = vec3(0.0); {% endfor +%}
{% endfor %}
{% endfor %}

    for (var first_row = top - LAG; first_row < bottom + LAG; first_row += {{ ahead }}) {
{% for a in range(ahead) %}
    {
        let row = first_row + {{ a }};
{% for q in range(quads) %}
        let quad_{{ q }} = {{ "values_of" if missing else "bitcast<vec4f>" }}(next_{{ a }}_{{ q }});
        let loaded_change_{{ q }} = bitcast<vec4f>(next_change_{{ a }}_{{ q }});
        let old_sum_{{ q }} = next_sum_{{ a }}_{{ q }};
        {% for i in range(4) %}var cell_{{ 4 * q + i }} = quad_{{ q }}[{{ i }}]; var change_{{ 4 * q + i }} = 0.0; var added_{{ 4 * q + i }} = 0.0; {% endfor +%}
        next_{{ a }}_{{ q }} = {{ place }}_source(row + {{ ahead }}, col_{{ q }}, mapped_{{ q }});
        next_change_{{ a }}_{{ q }} = {{ place }}_changes(row + {{ ahead - ry }}, col_{{ q }}, mapped_{{ q }});
        next_sum_{{ a }}_{{ q }} = sum[{{ in_sum("row - LAG + " ~ ahead, q) }}];
{% if missing %}
        let cover_0_{{ q }} = bitcast<vec4f>(next_cover_{{ a }}_{{ q }});
        next_cover_{{ a }}_{{ q }} = {{ place }}_covers(row + {{ ahead - ry }}, col_{{ q }}, mapped_{{ q }});
{% for level in range(1, levels) %}
        let cover_{{ level }}_{{ q }} = bitcast<vec4f>({{ place }}_covers(row - {{ (level + 1) * ry }}, col_{{ q }}, mapped_{{ q }}));
{% endfor %}
{% endif %}
{% endfor %}

{% for level in range(levels) %}
{% for i in range(cells) %}
        let waited_{{ level }}_{{ i }} = waiting_{{ level }}_{{ ry - 1 }}_{{ i }};
        {% for age in range(1, ry) | reverse %}waiting_{{ level }}_{{ age }}_{{ i }} = waiting_{{ level }}_{{ age - 1 }}_{{ i }}; {% endfor +%}
        waiting_{{ level }}_0_{{ i }} = vec3(cell_{{ i }}, change_{{ i }}, added_{{ i }});
{% endfor %}
{% include "stencil/fused_level.wgsl" %}
{% for i in range(cells) %}
{% set waited = "waited_" ~ level ~ "_" ~ i %}
{% set cover = "cover_" ~ level ~ "_" ~ i // 4 ~ "[" ~ i % 4 ~ "]" if missing else "1.0" %}
{# What the first two levels need is loaded late or follows from the change, which spares registers. #}
{% set change = "loaded_change_" ~ i // 4 ~ "[" ~ i % 4 ~ "]" if level == 0 else waited ~ ".y" %}
{% set added = ["0.0", "term_0.weight * " ~ change][level] if level < 2 else waited ~ ".z" %}
        change_{{ i }} = fma(difference(cell_{{ i }}, {{ waited }}.x, {{ cover }}), term_{{ level }}.gain, {{ change }});
        cell_{{ i }} = {{ waited }}.x + change_{{ i }};
        added_{{ i }} = fma(change_{{ i }}, term_{{ level }}.weight, {{ added }});
{% endfor %}
{% endfor %}

{% for q in range(quads) %}
        {
            let index = place(row - LAG, col_{{ q }}, is_own(row - LAG, top, bottom) & writes_{{ q }}, unwanted);
            result[index] = bitcast<vec4u>(vec4({% for i in range(4) %}cell_{{ 4 * q + i }}, {% endfor %}));
            next_changes[index] = vec4({% for i in range(4) %}change_{{ 4 * q + i }}, {% endfor %});
            let new_sum = values_of(old_sum_{{ q }}) + vec4({% for i in range(4) %}added_{{ 4 * q + i }}, {% endfor %});
            sum[{{ in_sum("row - LAG", q) }}] =
                select(bitcast<vec4u>(new_sum), old_sum_{{ q }}, are_missing(old_sum_{{ q }}));
        }
{% endfor %}
    }
{% endfor %}
    }
}
{% endfor %}

{% include "stencil/team_main.wgsl" %}
