// `naive`: an invocation makes one cell from every weight under it, straight from device memory.

{% include "stencil/cells.wgsl" %}

{% for cell in ["inner_cell", "any_cell"] %}
fn smooth_{{ cell }}(at: vec2i) -> Sum {
{% if laplace %}
    let across = term({{ cell }}(at - vec2(0, 1))) + term({{ cell }}(at + vec2(0, 1)));
    return 0.25 * (across + (term({{ cell }}(at - vec2(1, 0))) + term({{ cell }}(at + vec2(1, 0)))));
{% else %}
    var sum = Sum();
{% if radius.x <= 4 and radius.y <= 4 and cell == "inner_cell" %}
{% for dy in range(-radius.y, radius.y + 1) %}
    sum += {{ across[dy | abs] }} * line_{{ cell }}(at + vec2(0, {{ dy }}));
{% endfor %}
{% else %}
    var weights = array({{ across | join(", ") }});
    for (var dy = -RADIUS.y; dy <= RADIUS.y; dy++) {
        sum += weights[abs(dy)] * line_{{ cell }}(at + vec2(0, dy));
    }
{% endif %}
    return sum;
{% endif %}
}

{% include "stencil/line.wgsl" %}
{% endfor %}

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = vec2i(id.xy + params.first_group * vec2u({{ block[0] }}, {{ block[1] }})) + vec2(0, params.top);
    if is_inner(at, at) {
        store(at, smooth_inner_cell(at));
    } else if at.x < params.cols && at.y < params.bottom {
        store(at, smooth_any_cell(at));
    }
}
