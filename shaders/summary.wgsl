// Extremes, sum and count of the valid cells, for each workgroup. The twin of `Summary::of`.

{% include "scan.wgsl" %}
{% include "subtotal.wgsl" %}

@group(0) @binding(0) var<storage, read_write> result: array<Subtotal>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    var part = NO_CELLS;
    for (var quad = params.first + group.x * LANES + local; quad < params.end; quad += 4u * params.step) {
        let near = merge(of_quad(cells(quad)), of_quad(cells(quad + params.step)));
        let far = merge(of_quad(cells(quad + 2u * params.step)), of_quad(cells(quad + 3u * params.step)));
        part = merge(part, merge(near, far));
    }
    merge_lanes(part, local);
    if local == 0u {
        result[params.output + group.x] = parts[0];
    }
}
