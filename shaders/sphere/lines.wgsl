// What the kernels of the great-circle sum share. See `op/sphere/zones.rs`.

{% include "boundary.wgsl" %}

// G(f), and where cells may be missing G(m) too.
alias Sum = {{ "vec2f" if missing else "f32" }};

// A zone's lists and weights, or a lattice's, at the offsets that `Params` gives.
@group(0) @binding(2) var<storage, read> table: array<u32>;

fn weight_at(index: i32) -> f32 {
    return bitcast<f32>(table[index]);
}

fn whole_at(index: i32) -> i32 {
    return bitcast<i32>(table[index]);
}

// x runs along a parallel, and y counts the lines.
fn place(id: vec3u) -> vec2i {
    return vec2i(id.xy + params.first_group * vec2u({{ block[0] }}, {{ block[1] }}));
}
