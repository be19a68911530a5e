// Extremes, sum and count of the valid cells, for each workgroup. The twin of `Summary::of`.

{% include "scan.wgsl" %}

struct Subtotal {
    low: f32,
    high: f32,
    sum: f32,
    valid: u32,
}

@group(0) @binding(0) var<storage, read_write> result: array<Subtotal>;

const HUGE = 3.4028234e38;

var<workgroup> parts: array<Subtotal, LANES>;

fn merge(a: Subtotal, b: Subtotal) -> Subtotal {
    return Subtotal(min(a.low, b.low), max(a.high, b.high), a.sum + b.sum, a.valid + b.valid);
}

fn of_quad(bits: vec4u) -> Subtotal {
    let values = values_of(bits);
    let low = select(values, vec4(HUGE), are_missing(bits));
    let high = select(values, vec4(-HUGE), are_missing(bits));
    return Subtotal(
        min(min(low.x, low.y), min(low.z, low.w)),
        max(max(high.x, high.y), max(high.z, high.w)),
        dot(values, vec4(1.0)),
        u32(dot(mask_of(bits), vec4(1.0))),
    );
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    var part = Subtotal(HUGE, -HUGE, 0.0, 0u);
    for (var quad = params.first + group.x * LANES + local; quad < params.end; quad += 4u * params.step) {
        let near = merge(of_quad(cells(quad)), of_quad(cells(quad + params.step)));
        let far = merge(of_quad(cells(quad + 2u * params.step)), of_quad(cells(quad + 3u * params.step)));
        part = merge(part, merge(near, far));
    }
    parts[local] = part;
    for (var reach = LANES / 2u; reach > 0u; reach /= 2u) {
        workgroupBarrier();
        if local < reach {
            parts[local] = merge(parts[local], parts[local + reach]);
        }
    }
    if local == 0u {
        result[params.output + group.x] = parts[0];
    }
}
