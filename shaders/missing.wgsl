// How a missing cell is stored and read.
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

// 1 − m.
fn holes_of(bits: vec4u) -> vec4f {
    return select(vec4(0.0), vec4(1.0), are_missing(bits));
}

// G(m), given that and G(1 − m). The rounding of a sum is the same at every iteration, and would add
// up to a bias, so the smaller of the two is used: it is exact wherever no hole is near.
fn precise_covers(covers: vec4f, holes: vec4f) -> vec4f {
    return select(covers, 1.0 - holes, covers > holes);
}

// A GPU divides by way of a rounded reciprocal, whose error would be the same at every iteration.
fn quotient(sum: f32, cover: f32) -> f32 {
    let reciprocal = 1.0 / cover;
    let rough = sum * reciprocal;
{% if fuses_fma %}
    return fma(fma(-rough, cover, sum), reciprocal, rough);
{% else %}
    // The remainder is a small difference of mantissas, so its low 32 bits are all of it.
    let bits = bitcast<vec3u>(vec3(sum, cover, rough));
    let exponents = (bits >> vec3(23u)) & vec3(0xffu);
    let mantissas = (bits & vec3(0x7fffffu)) | vec3(0x800000u);
    let shift = (150u + exponents.x - exponents.y - exponents.z) & 31u;
    let remainder = bitcast<i32>((mantissas.x << shift) - mantissas.y * mantissas.z);
    let steps = i32(round(f32(remainder) / f32(mantissas.y)));
    return bitcast<f32>(bits.z + select(0u, bitcast<u32>(steps), all(exponents > vec3(0u))));
{% endif %}
}
