// The gradient, the slope or the Laplacian. The twin of `engine/op/differences/cpu.rs`.

{% include "missing.wgsl" %}

struct Params {
    first_group: vec2u,
    // The first row to make, and how many.
    top: u32,
    rows: u32,
    cols: u32,
    pitch: u32,
    table_len: u32,
    // See `Scales`.
    before: f32,
    after: f32,
    degrees: f32,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;
// For each row: its two factors along x, that of the skew, and its place in the slice. Then along each other axis:
// two factors, and where the two neighbouring rows start.
@group(0) @binding(2) var<storage, read> rows: array<vec4u>;
// Each column's neighbour before it, then each one's after it, and then the five tables.
@group(0) @binding(3) var<storage, read> cols: array<u32>;

struct Factors {
    along: vec2f,
    across: vec2f,
    skew: f32,
}

fn factors_at(place: u32) -> Factors {
    var own: array<f32, 5>;
{% for table in range(5) %}
    own[{{ table }}] = bitcast<f32>(cols[2u * params.cols + {{ table }}u * params.table_len + place]);
{% endfor %}
    return Factors(vec2(own[0], own[1]), vec2(own[2], own[3]), own[4]);
}

// What one axis adds to the Laplacian; or the rise along it, and the distance over which it rises.
fn along(own: f32, neighbours: vec2u, factors: vec2f) -> vec2f {
    let bits = vec4(neighbours, 0u, 0u);
    let counts = !are_missing(bits).xy & (factors > vec2(0.0));
    let changes = select(vec2(0.0), values_of(bits).xy - own, counts);
{% if form == "laplacian" %}
    return vec2(dot(changes, factors), 1.0);
{% else %}
    let steps = select(vec2(0.0), factors, counts);
    return vec2(changes.y - changes.x, steps.x + steps.y);
{% endif %}
}

fn slope(rise: vec2f) -> f32 {
    return rise.x / max(rise.y, 1e-30) * params.before;
}

fn arctangent(tangent: f32) -> f32 {
    let small = select(tangent, 1.0 / max(tangent, 1.0), tangent > 1.0);
    var ratio = 0.0;
{% for coefficient in arctangent %}
    ratio = ratio * (small * small) + {{ coefficient }};
{% endfor %}
    return select(small * ratio, 1.5707964 - small * ratio, tangent > 1.0);
}

fn next_cell(row: u32, col: u32, others: vec2u, of_column: Factors) -> u32 {
    let start = (params.top + row) * params.pitch;
    let entry = row * {{ depths + 2 }}u;
    let own_row = rows[entry];
    let factors = {{ "factors_at(own_row.w * params.cols + col)" if is_curvilinear else "of_column" }};
    let bits = source[start + col];
    let own = values_of(vec4(bits)).x;
    let x = along(own, vec2(source[start + others.x], source[start + others.y]), factors.along * bitcast<vec2f>(own_row.xy));
    var other = rows[entry + 1u];
    let y = along(own, vec2(source[other.z + col], source[other.w + col]), factors.across * bitcast<vec2f>(other.xy));
    var least_step = min(x.y, y.y);
    let skew = factors.skew * bitcast<f32>(own_row.z);
{% if form == "laplacian" %}
    var sum = x.x + y.x;
{% else %}
    let upright = slope(y) - skew * slope(x);
    var sum = slope(x) * slope(x) + upright * upright / (1.0 - skew * skew);
{% endif %}
{% for depth in range(depths) %}
    {
        other = rows[entry + {{ depth + 2 }}u];
        let z = along(own, vec2(source[other.z + col], source[other.w + col]), bitcast<vec2f>(other.xy));
        least_step = min(least_step, z.y);
        sum += {{ "z.x" if form == "laplacian" else "slope(z) * slope(z)" }};
    }
{% endfor %}
{% if form == "gradient" %}
    sum = sqrt(sum) * params.after;
{% elif form == "slope" %}
    sum = params.degrees * arctangent(sqrt(sum) * params.after);
{% endif %}
    return select(bitcast<u32>(sum), MISSING, is_missing(bits) || least_step == 0.0 || skew == 1.0);
}

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = id.xy + params.first_group * vec2u({{ block[0] }}, {{ block[1] }});
    if at.x >= params.cols {
        return;
    }
    let others = vec2(cols[at.x], cols[params.cols + at.x]);
    let of_column = factors_at(at.x);
    // Every load comes before any store, so that many are under way at once.
{% for row in range(rows) %}
    let cell_{{ row }} = next_cell(min(at.y * {{ rows }}u + {{ row }}u, params.rows - 1u), at.x, others, of_column);
{% endfor %}
{% for row in range(rows) %}
    result[(params.top + min(at.y * {{ rows }}u + {{ row }}u, params.rows - 1u)) * params.pitch + at.x] = cell_{{ row }};
{% endfor %}
}
