// Extremes, sum and count of valid cells. It needs `missing.wgsl`, and the workgroup's size as `LANES`.

struct Subtotal {
    low: f32,
    high: f32,
    sum: f32,
    valid: u32,
}

const HUGE = 3.4028234e38;
const NO_CELLS = Subtotal(HUGE, -HUGE, 0.0, 0u);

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

// Leaves the workgroup's subtotal in `parts[0]`, for its first invocation.
fn merge_lanes(part: Subtotal, local: u32) {
    parts[local] = part;
    for (var reach = LANES / 2u; reach > 0u; reach /= 2u) {
        workgroupBarrier();
        if local < reach {
            parts[local] = merge(parts[local], parts[local + reach]);
        }
    }
}
