// What lies beyond the edges. The twin of `Boundary::source`.

{% for axis in ["x", "y"] %}
{% set rule = boundary[axis] %}
// The cell that `index` stands for on an axis of `len` cells; -1 means the value 0.
fn source_{{ axis }}(index: i32, len: i32) -> i32 {
    if u32(index) < u32(len) {
        return index;
    }
{% if rule == "zero" %}
    return -1;
{% elif rule in ["fixed", "nearest"] %}
    return clamp(index, 0, len - 1);
{% elif rule == "wrap" %}
    return select(i32(u32(index) % u32(len)), len - 1 - i32(u32(-1 - index) % u32(len)), index < 0);
{% elif rule == "reflect" %}
    let phase = i32(u32(max(index, -1 - index)) % u32(2 * len));
    return min(phase, 2 * len - 1 - phase);
{% else %}
    let phase = i32(u32(abs(index)) % u32(max(2 * len - 2, 1)));
    return min(phase, 2 * len - 2 - phase);
{% endif %}
}
{% endfor %}
