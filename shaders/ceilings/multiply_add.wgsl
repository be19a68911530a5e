// The arithmetic ceiling: multiply-adds on values that stay in registers.

// `FMA_ROUNDS` in src/backend/cpu/ceilings.rs.
const ROUNDS = 2048u;

// Sixteen independent chains hide the latency of each multiply-add.
fn once(x: mat4x4f, k: vec4f, rest: vec4f) -> mat4x4f {
    return mat4x4f(fma(x[0], k, rest), fma(x[1], k, rest), fma(x[2], k, rest), fma(x[3], k, rest));
}

fn four_times(x: mat4x4f, k: vec4f, rest: vec4f) -> mat4x4f {
    return once(once(once(once(x, k, rest), k, rest), k, rest), k, rest);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = 4u * invocation(group, lane);
    let k = vec4(params.factor);
    let rest = 1.0 - k;
    var x = mat4x4f(a[i], a[i + 1u], a[i + 2u], a[i + 3u]);
    for (var done = 0u; done < ROUNDS; done += 16u) {
        x = four_times(four_times(four_times(four_times(x, k, rest), k, rest), k, rest), k, rest);
    }
    c[i] = x[0];
    c[i + 1u] = x[1];
    c[i + 2u] = x[2];
    c[i + 3u] = x[3];
}
