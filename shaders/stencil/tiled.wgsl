// `tiled`: a workgroup filters a tile's rows into workgroup memory, and then filters across them.

{% include "stencil/cells.wgsl" %}

{% for cell in ["inner_cell", "any_cell"] %}
{% include "stencil/line.wgsl" %}
{% endfor %}

{% set tile_rows = block[1] * rows_each %}
{% set halo_rows = tile_rows + 2 * radius.y %}
const TILE = vec2i({{ block[0] }}, {{ tile_rows }});

var<workgroup> lines: array<array<Packed, {{ block[0] }}>, {{ halo_rows }}>;

@compute @workgroup_size({{ block[0] }}, {{ block[1] }})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local_id: vec3u) {
    let corner = vec2i(group.xy + params.first_group) * TILE + vec2(0, params.top);
    let local = vec2i(local_id.xy);
    let first = corner + local - vec2(0, RADIUS.y);
    if is_inner(corner, corner + TILE - 1) {
{% for row in range(0, halo_rows, block[1]) %}
        if {{ "true" if row + block[1] <= halo_rows else "local.y < " ~ (halo_rows - row) }} {
            lines[local.y + {{ row }}][local.x] = pack(line_inner_cell(first + vec2(0, {{ row }})));
        }
{% endfor %}
    } else {
        for (var row = 0; row + local.y < {{ halo_rows }}; row += {{ block[1] }}) {
            lines[local.y + row][local.x] = pack(line_any_cell(first + vec2(0, row)));
        }
    }
    workgroupBarrier();

    // An invocation makes adjacent rows, which share most of what they read.
    let top = local.y * {{ rows_each }};
{% for row in range(rows_each + 2 * radius.y) %}
    let line_{{ row }} = unpack(lines[top + {{ row }}][local.x]);
{% endfor %}
{% for row in range(rows_each) %}
    {
        let at = corner + vec2(local.x, top + {{ row }});
{% if laplace %}
        store(at, 0.25 * (term(any_cell(at - vec2(0, 1))) + term(any_cell(at + vec2(0, 1))) + line_{{ row + 1 }}));
{% else %}
        var sum = Sum();
{% for dy in range(-radius.y, radius.y + 1) %}
        sum += {{ across[dy | abs] }} * line_{{ row + radius.y + dy }};
{% endfor %}
        store(at, sum);
{% endif %}
    }
{% endfor %}
}
