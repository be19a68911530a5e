// `Pattern::Noise`, bit for bit.

fn scramble(seed: vec4u) -> vec4u {
    var bits = (seed ^ (seed >> vec4(16u))) * 0x85ebca6bu;
    bits = (bits ^ (bits >> vec4(13u))) * 0xc2b2ae35u;
    return bits ^ (bits >> vec4(16u));
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = invocation(group, lane);
    if i < arrayLength(&c) {
        let along = params.col + 4u * i + vec4(0u, 1u, 2u, 3u);
        let down = along / params.cols;
        let bits = scramble(scramble(params.row + down + 0x9e3779b9u) ^ ((along - down * params.cols) * 0x9e3779b1u));
        c[i] = vec4f(bits >> vec4(8u)) / 8388608.0 - 1.0;
    }
}
