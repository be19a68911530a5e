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

// x runs along a parallel, y counts the lines, and z the globes of a stack. Each of those has whole workgroups.
fn place(id: vec3u) -> vec3i {
    let at = id.xy + params.first_group * vec2u({{ block[0] }}, {{ block[1] }});
    let lines = u32(params.lines + {{ block[1] - 1 }}) / {{ block[1] }}u * {{ block[1] }}u;
    return vec3i(vec3(at.x, at.y % lines, at.y / lines));
}
