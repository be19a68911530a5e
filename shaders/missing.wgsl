// Missing cells. The twin of `engine/device/cpu/missing.rs`.
//
// A compiler may assume that no float is NaN, so cells are stored and tested as integers, and a
// missing one is never made a float.

const MISSING = 0x7fc00000u;

fn is_missing(bits: u32) -> bool {
    return (bits & 0x7f800000u) == 0x7f800000u;
}

fn are_missing(bits: vec4u) -> vec4<bool> {
    return (bits & vec4(0x7f800000u)) == vec4(0x7f800000u);
}

// f: the values, with 0 where missing.
fn values_of(bits: vec4u) -> vec4f {
    return bitcast<vec4f>(select(bits, vec4(0u), are_missing(bits)));
}

// m: 1 where valid, 0 where missing.
fn mask_of(bits: vec4u) -> vec4f {
    return select(vec4(1.0), vec4(0.0), are_missing(bits));
}

// A GPU divides by way of a rounded reciprocal, whose error would be the same at every iteration.
fn quotient(sum: f32, cover: f32) -> f32 {
    let reciprocal = 1.0 / cover;
    let rough = sum * reciprocal;
    return fma(fma(-rough, cover, sum), reciprocal, rough);
}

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
