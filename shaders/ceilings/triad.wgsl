// STREAM's triad, also called SAXPY.

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = invocation(group, lane);
    if i < arrayLength(&c) {
        c[i] = params.factor * a[i] + b[i];
    }
}
