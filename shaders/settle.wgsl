// The rules for missing cells. The twin of `settle` in `engine/device/cpu/missing.rs`.

{% include "missing.wgsl" %}

// A `Sum` is G(f), with G(m) beside it where cells may be missing. `settle` makes the next cell.
{% if missing %}
alias Sum = vec2f;

fn term(bits: u32) -> Sum {
    let absent = is_missing(bits);
    return vec2(bitcast<f32>(select(bits, 0u, absent)), select(1.0, 0.0, absent));
}

fn settle(old: u32, sum: Sum) -> u32 {
    if sum.y == 0.0 {{ "" if missing == "fill" else "|| is_missing(old)" }} {
        return old;
    }
{% if missing == "conserve" %}
    return bitcast<u32>(fma(bitcast<f32>(old), 1.0 - sum.y, sum.x));
{% else %}
    return bitcast<u32>(quotient(sum.x, sum.y));
{% endif %}
}
{% else %}
alias Sum = f32;

fn term(bits: u32) -> Sum {
    return bitcast<f32>(bits);
}

fn settle(old: u32, sum: Sum) -> u32 {
    return bitcast<u32>(sum);
}
{% endif %}
