// Takes a caller's cells, in their own type, into a field; or with an `output`, the field back into such cells.
// Either way it sums up what it makes. The twin of `Cells::read`, `Cells::write` and `Normalization`.
//
// The cells lie row by row with no padding. An invocation takes four at a time, which are a quad of the field too if
// the rows are `aligned`. A row of workgroups shares a segment.

{{ "enable wgpu_f64;" if is_fine else "" }}

{% include "missing.wgsl" %}

const LANES = 128u;

{% include "subtotal.wgsl" %}

{% set real = "f64" if is_fine else "f32" %}
alias Real = {{ real }};
alias Reals = vec4<Real>;

{% macro quad(kind) %}{{ {8: "u32", 16: "vec2u", 32: "vec4u", 64: "vec4<u64>"}[kind.bits] }}{% endmacro %}
{% macro word(kind) %}{{ "u64" if kind.bits == 64 else "u32" }}{% endmacro %}
// Four cells of the input, a word each.
alias Stored = vec4<{{ word(input) }}>;

struct Params {
    first_group: vec2u,
    cols: u32,
    // In cells.
    pitch: u32,
    cells: u32,
    // Workgroups for each segment.
    groups: u32,
    // Cells to sample. The subtotals follow them in `findings`.
    samples: u32,
    rounding: f32,
}

// `Entry` in `gpu/convert.rs`.
struct Segment {
    first: u32,
    end: u32,
    low: f32,
    high: f32,
    scale: f32,
    inverse_scale: f32,
    @size(8) offset: Real,
}

var<immediate> params: Params;
@group(0) @binding(0) var<storage, read_write> findings: array<u32>;
@group(0) @binding(1) var<storage, read> segments: array<Segment>;
@group(0) @binding(2) var<storage, read> source: array<{{ quad(input) if aligned else word(input) }}>;
@group(0) @binding(3) var<storage, {{ "read" if output else "read_write" }}> field: array<{{ "vec4u" if aligned else "u32" }}>;
{% if output %}
@group(0) @binding(4) var<storage, read_write> result: array<{{ quad(output) if aligned else "atomic<u32>" if output.bits < 32 else word(output) }}>;
{% endif %}

const LEAST_NORMAL = 1.17549436e-38;

// The four cells from `first` on. Past `end` they repeat the last.
fn four(first: u32, end: u32) -> vec4u {
    return min(first + vec4(0u, 1u, 2u, 3u), vec4(end - 1u));
}

fn load(cells: vec4u) -> Stored {
{% if aligned %}
    let words = {{ {8: "vec4(source[cells.x / 4u])", 16: "source[cells.x / 4u].xxyy"}[input.bits] if input.bits < 32 else "source[cells.x / 4u]" }};
{% else %}
    let at = cells / {{ 32 // input.bits if input.bits < 32 else 1 }}u;
    let words = vec4(source[at.x], source[at.y], source[at.z], source[at.w]);
{% endif %}
{% if input.bits < 32 %}
    return (words >> (cells * {{ input.bits }}u % 32u)) & vec4({{ 2 ** input.bits - 1 }}u);
{% else %}
    return words;
{% endif %}
}

fn are_absent(stored: Stored) -> vec4<bool> {
{% if input.bits == 64 %}
    return (vec4u(stored >> vec4(52u)) & vec4(0x7ffu)) == vec4(0x7ffu);
{% else %}
    return {{ "are_missing(stored)" if input.is_float else "vec4(false)" }};
{% endif %}
}

// With 0 where absent. A GPU may flush what is too small for a normal `f32`, so that is raised, and shows in the extremes.
fn numbers(stored: Stored) -> Reals {
{% if input.is_float %}
    let magnitudes = stored << vec4(1u);
    let are_tiny = (magnitudes != Stored()) & (magnitudes < Stored({{ "0x7020000000000000lu" if input.bits == 64 else "0x1000000u" }}));
    let values = Reals(bitcast<vec4<f{{ input.bits }}>>(select(stored, Stored(), are_absent(stored))));
    return select(values, Reals(LEAST_NORMAL), are_tiny);
{% elif input.is_signed %}
    return Reals(bitcast<vec4i>(stored << vec4({{ 32 - input.bits }}u)) >> vec4({{ 32 - input.bits }}u));
{% else %}
    return Reals(stored);
{% endif %}
}

// The cells as a kernel is to see them.
fn normalized(stored: Stored, segment: Segment) -> vec4u {
    let values = clamp((numbers(stored) - segment.offset) * Real(segment.scale), Reals(-HUGE), Reals(HUGE));
    return select(bitcast<vec4u>(vec4f(values)), vec4(MISSING), are_absent(stored));
}

fn in_field(cell: u32) -> u32 {
    return {{ "(" if aligned else "" }}cell + cell / params.cols * (params.pitch - params.cols){{ ") / 4u" if aligned else "" }};
}

{% if not output %}
fn convert(cells: vec4u, segment: Segment) -> vec4u {
    let bits = normalized(load(cells), segment);
{% if aligned %}
    field[in_field(cells.x)] = bits;
{% else %}
    {% for c in "xyzw" %}field[in_field(cells.{{ c }})] = bits.{{ c }}; {% endfor +%}
{% endif %}
    return bits;
}
{% else %}
fn store(cells: vec4u, words: vec4<{{ word(output) }}>) {
{% if output.bits < 32 %}
    let shifts = cells * {{ output.bits }}u % 32u;
    let masks = vec4({{ 2 ** output.bits - 1 }}u) << shifts;
    let parts = (words << shifts) & masks;
{% endif %}
{% if aligned %}
    result[cells.x / 4u] = {{ {8: "parts.x | parts.y | parts.z | parts.w", 16: "parts.xz | parts.yw"}[output.bits] if output.bits < 32 else "words" }};
{% else %}
{% for c in "xyzw" %}
{% if output.bits < 32 %}
    // Another invocation may have the rest of the word.
    atomicAnd(&result[cells.{{ c }} / {{ 32 // output.bits }}u], ~masks.{{ c }});
    atomicOr(&result[cells.{{ c }} / {{ 32 // output.bits }}u], parts.{{ c }});
{% else %}
    result[cells.{{ c }}] = words.{{ c }};
{% endif %}
{% endfor %}
{% endif %}
}

fn convert(cells: vec4u, segment: Segment) -> vec4u {
    let bits = {% if aligned %}field[in_field(cells.x)]{% else %}vec4({% for c in "xyzw" %}field[in_field(cells.{{ c }})], {% endfor %}){% endif %};
    let smoothed = clamp(values_of(bits), vec4(segment.low), vec4(segment.high));
    var values = Reals(smoothed) * Real(segment.inverse_scale) + segment.offset;
{% if keeps_flat %}
    // See `gpu/flat.rs`.
    let stored = load(cells);
    let before = values_of(normalized(stored, segment));
    let are_kept = !are_absent(stored) & (abs(smoothed - before) <= params.rounding * abs(before));
    values = select(values, numbers(stored), are_kept);
{% endif %}
{% if output.is_float %}
    var words = bitcast<vec4<{{ word(output) }}>>(vec4<f{{ output.bits }}>(values));
{% if keeps_flat and input == output %}
    words = select(words, stored, are_kept);
{% endif %}
    store(cells, select(words, vec4({{ "0x7ff8000000000000lu" if output.bits == 64 else "MISSING" }}), are_missing(bits)));
{% else %}
    store(cells, {{ "bitcast<vec4u>(vec4i(round(values)))" if output.is_signed else "vec4u(round(values))" }});
{% endif %}
    return select(bitcast<vec4u>(vec4f(values)), bits, are_missing(bits));
}
{% endif %}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    let segment = segments[group.y];
    let lane = group.x * LANES + local;
    let lanes = params.groups * LANES;
{% if not output %}
    // Steps of the golden ratio fall evenly on any pattern of rows and columns.
    for (var sample = lane; sample < select(0u, params.samples, group.y == 0u); sample += lanes) {
        let cell = min(u32(f32(sample * 2654435769u) / 4294967296.0 * f32(params.cells)), params.cells - 1u);
        findings[sample] = normalized(load(four(cell & ~3u, params.cells)), segment)[sample % 4u];
    }
{% endif %}
    var part = NO_CELLS;
    var has_flat_quad = false;
    for (var first = segment.first + 4u * lane; first < segment.end; first += 4u * lanes) {
{% if aligned %}
        let quad = of_quad(convert(first + vec4(0u, 1u, 2u, 3u), segment));
        has_flat_quad |= quad.low == quad.high;
        part = merge(part, quad);
{% else %}
        let are_own = first + vec4(0u, 1u, 2u, 3u) < vec4(segment.end);
        part = merge(part, of_quad(select(vec4(MISSING), convert(four(first, segment.end), segment), are_own)));
{% endif %}
    }
    // The top byte of the count has room for the lanes that have seen one.
    part.valid += u32(has_flat_quad) << 24u;
    merge_lanes(part, local);
    if local == 0u {
        let at = params.samples + 4u * (group.y * params.groups + group.x);
        findings[at] = bitcast<u32>(parts[0].low);
        findings[at + 1u] = bitcast<u32>(parts[0].high);
        findings[at + 2u] = bitcast<u32>(parts[0].sum);
        findings[at + 3u] = parts[0].valid;
    }
}
