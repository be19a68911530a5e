// Counts of the valid cells by value. The twin of `histogram`.

{% include "scan.wgsl" %}

@group(0) @binding(0) var<storage, read_write> result: array<atomic<u32>>;

// As `device::BINS`.
const BINS = 1024u;

var<workgroup> counts: array<atomic<u32>, BINS>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    for (var bin = local; bin < BINS; bin += LANES) {
        atomicStore(&counts[bin], 0u);
    }
    workgroupBarrier();
    // In a smooth field most cells fall in the bin of the one before, so runs are added at once.
    var run_bin = 0u;
    var run = 0u;
    for (var quad = params.first + group.x * LANES + local; quad < params.end; quad += params.step) {
        let bits = cells(quad);
        let bins = vec4u(clamp((values_of(bits) - params.low) * params.density, vec4(0.0), vec4(f32(BINS - 1u))));
{% for i in range(4) %}
        if bins[{{ i }}] != run_bin {
            atomicAdd(&counts[run_bin], run);
            run_bin = bins[{{ i }}];
            run = 0u;
        }
        run += u32(!is_missing(bits[{{ i }}]));
{% endfor %}
    }
    atomicAdd(&counts[run_bin], run);
    workgroupBarrier();
    for (var bin = local; bin < BINS; bin += LANES) {
        let count = atomicLoad(&counts[bin]);
        if count > 0u {
            atomicAdd(&result[params.output + bin], count);
        }
    }
}
