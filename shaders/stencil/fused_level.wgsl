        // Iteration {{ level + 1 }}: takes row `at` in `cell_*`, and leaves row `at - {{ ry }}` there.
        {
            let at = row - {{ level * ry }};
            // `line_*` is the lane's cells with a radius more on each side.
{% if not subgroups %}
            workgroupBarrier();
{% for i in range(cells) if i < rx or i >= cells - rx %}
            shelf[{{ i }}][lane + 1u] = cell_{{ i }};
{% endfor %}
            workgroupBarrier();
{% endif %}
{% for j in range(cells + 2 * rx) %}
{% set i = (j - rx) % cells %}
{% if j < rx %}
            var line_{{ j }} = {{ "subgroupShuffleUp(cell_" ~ i ~ ", 1u)" if subgroups else "shelf[" ~ i ~ "][lane]" }};
{% elif j >= cells + rx %}
            var line_{{ j }} = {{ "subgroupShuffleDown(cell_" ~ i ~ ", 1u)" if subgroups else "shelf[" ~ i ~ "][lane + 2u]" }};
{% else %}
            var line_{{ j }} = cell_{{ i }};
{% endif %}
{% endfor %}

{# A periodic extension survives smoothing, so only the other boundaries need work at each level. #}
{% if edge %}
{% for j in range(cells + 2 * rx) %}
{% if boundary.x == "zero" %}
            line_{{ j }} = select(OUTSIDE, line_{{ j }}, u32(col + {{ j - rx }}) < u32(params.cols));
{% elif boundary.x == "nearest" and j > rx %}
            line_{{ j }} = select(line_{{ j }}, line_{{ j - 1 }}, col + {{ j - rx }} >= params.cols);
{% endif %}
{% endfor %}
{% for j in range(cells + rx - 1) | reverse if boundary.x == "nearest" %}
            line_{{ j }} = select(line_{{ j }}, line_{{ j + 1 }}, col + {{ j - rx }} < 0);
{% endfor %}
{% for j in range(cells + 2 * rx) if boundary.y == "zero" %}
            line_{{ j }} = select(OUTSIDE, line_{{ j }}, u32(at) < u32(params.rows));
{% endfor %}
{% endif %}

            // The weight of this row in row `at + slot - {{ ry }}`.
{% for slot in range(2 * ry + 1) %}
{% set weight = across[(slot - ry) | abs] %}
{% if edge and boundary.y == "fixed" %}
            let weight_{{ slot }} = select({{ weight }}, 0.0, held_y(at + {{ slot - ry }}, params.rows));
{% elif edge and boundary.y == "nearest" %}
            // The first and the last row also stand for all the rows beyond them.
            var weight_{{ slot }} = select(0.0, {{ weight }}, u32(at) < u32(params.rows));
            weight_{{ slot }} = select(weight_{{ slot }}, {{ from_here[slot] }}, at == 0);
            weight_{{ slot }} = select(weight_{{ slot }}, {{ from_here[2 * ry - slot] }}, at == params.rows - 1);
{% else %}
            let weight_{{ slot }} = {{ weight }};
{% endif %}
{% endfor %}

{% for i in range(cells) %}
{% set sum = "sum_" ~ level ~ "_" %}
{% set fixed = edge and "fixed" in [boundary.x, boundary.y] %}
            {
                var centre = line_{{ i + rx }};
{% if laplace %}
                var filtered = line_{{ i }} + line_{{ i + 2 }};
{% else %}
                var filtered = centre;
{% for k in range(1, rx + 1) %}
                filtered = fma(line_{{ i + rx - k }} + line_{{ i + rx + k }}, {{ along[k] }}, filtered);
{% endfor %}
{% endif %}
{% if fixed %}
                // A held cell enters its own sum whole, and nothing is added to it after.
                let held_col = held_x(col + {{ i }}, params.cols);
                filtered = select(filtered, 0.0, held_col);
                centre = select(centre, 0.0, held_col);
{% endif %}
{% for slot in range(2 * ry + 1) %}
{% set term = "centre" if laplace and slot != ry else "filtered" %}
{% if slot == 0 %}
                cell_{{ i }} = fma({{ term }}, weight_0, {{ sum }}0_{{ i }});
{% elif slot < 2 * ry %}
                {{ sum }}{{ slot - 1 }}_{{ i }} = fma({{ term }}, weight_{{ slot }}, {{ sum }}{{ slot }}_{{ i }});
{% else %}
                {{ sum }}{{ slot - 1 }}_{{ i }} = {{ term }} * weight_{{ slot }};
{% endif %}
{% endfor %}
{% set own = sum ~ (ry - 1) ~ "_" ~ i %}
{% if masked and missing == "conserve" %}
                {{ own }} = fma(centre, 1.0 - cover_{{ level }}_{{ i // 4 }}[{{ i % 4 }}], {{ own }});
{% endif %}
{% if fixed %}
                {{ own }} = select({{ own }}, line_{{ i + rx }}, held_col || held_y(at, params.rows));
{% endif %}
{% if masked %}
                let cover = cover_{{ level + 1 }}_{{ i // 4 }}[{{ i % 4 }}];
                cell_{{ i }} = select(0.0, {{ "cell_" ~ i if missing == "conserve" else "quotient(cell_" ~ i ~ ", cover)" }}, cover > 0.0);
{% endif %}
            }
{% endfor %}
        }
