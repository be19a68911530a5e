// The weighted sum along the row through `at`.
fn line_{{ cell }}(at: vec2i) -> Sum {
{% if laplace %}
    return term({{ cell }}(at - vec2(1, 0))) + term({{ cell }}(at + vec2(1, 0)));
{% elif radius.x <= 8 and cell == "inner_cell" %}
    var sum = Sum();
{% for dx in range(-radius.x, radius.x + 1) %}
    sum += {{ along[dx | abs] }} * term({{ cell }}(at + vec2({{ dx }}, 0)));
{% endfor %}
    return sum;
{% else %}
    var weights = array({{ along | join(", ") }});
    var sum = Sum();
    for (var dx = -RADIUS.x; dx <= RADIUS.x; dx++) {
        sum += weights[abs(dx)] * term({{ cell }}(at + vec2(dx, 0)));
    }
    return sum;
{% endif %}
}
