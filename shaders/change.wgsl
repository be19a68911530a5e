// The largest change between two fields. The twin of `largest_change`.

{% include "scan.wgsl" %}

// The bits of non-negative floats order as integers do.
@group(0) @binding(0) var<storage, read_write> result: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read> before: array<vec4u>;

const INFINITY = 0x7f800000u;

var<workgroup> largest: atomic<u32>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    if local == 0u {
        atomicStore(&largest, 0u);
    }
    var own = vec4(0u);
    for (var quad = params.first + group.x * LANES + local; quad < params.end; quad += params.step) {
        let old = unpadded(before[quad], quad);
        let now = cells(quad);
        let change = bitcast<vec4u>(abs(values_of(now) - values_of(old)));
        own = max(own, select(change, vec4(INFINITY), are_missing(old) != are_missing(now)));
    }
    workgroupBarrier();
    atomicMax(&largest, max(max(own.x, own.y), max(own.z, own.w)));
    workgroupBarrier();
    if local == 0u {
        atomicMax(&result[params.output], atomicLoad(&largest));
    }
}
