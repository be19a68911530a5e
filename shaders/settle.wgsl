// The rules for missing cells. The twin of `settle` in `engine/op/missing/cpu.rs`.

{% include "missing.wgsl" %}

// The next cell, given G(f) and G(m) there.
fn settle(old: u32, sum: f32, cover: f32) -> u32 {
{% if missing %}
    if cover == 0.0 {{ "" if missing == "fill" else "|| is_missing(old)" }} {
        return old;
    }
{% endif %}
{% if missing == "conserve" %}
    return bitcast<u32>(fma(bitcast<f32>(old), 1.0 - cover, sum));
{% elif missing %}
    return bitcast<u32>(quotient(sum, cover));
{% else %}
    return bitcast<u32>(sum);
{% endif %}
}
