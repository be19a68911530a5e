// The cells that `fixed` holds. The twin of `Boundary::free_cells`.

{% for axis in ["x", "y"] %}
fn held_{{ axis }}(index: i32, len: i32) -> bool {
{% if boundary[axis] == "fixed" %}
    return index < {{ radius[axis] }} || index >= len - {{ radius[axis] }};
{% else %}
    return false;
{% endif %}
}
{% endfor %}
