// Shares the field among the teams, each of which calls `walk_inner` or `walk_edge`.

// Teams on an edge are slower, so they start first, and the launch does not end waiting for them.
fn edges_first(group: vec2i) -> vec2i {
    let size = vec2(params.groups, (params.bottom - params.top - 1) / params.team_rows + 1);
    let sides = min(size.x, 3);
    let order = group.y * size.x + group.x;
    let later = order - sides * size.y;
    let middle = max(size.x - sides, 1);
    let turned = select(vec2(order % sides, order / sides), vec2(sides + later % middle, later / middle), later >= 0);
    return (turned + 2 * size - vec2(2, 1)) % size;
}

@compute @workgroup_size({{ lanes }})
fn main(
    @builtin(workgroup_id) group_id: vec3u,
{% if exchange == "subgroups" %}
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) team_lanes: u32,
    @builtin(subgroup_id) team: u32,
    @builtin(num_subgroups) teams: u32,
) {
    // A shuffle must find a lane beside its own. Unwritten results fail the kernel's trial.
    if teams * team_lanes != {{ lanes }}u {
        return;
    }
{% elif exchange == "one_subgroup" %}
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) subgroup_size: u32,
    @builtin(num_subgroups) subgroups: u32,
) {
    // A shuffle must find a lane beside its own. Unwritten results fail the kernel's trial.
    if subgroups != 1u || subgroup_size != {{ lanes }}u {
        return;
    }
{% else %}
    @builtin(local_invocation_index) lane: u32,
) {
{% endif %}
{% if exchange != "subgroups" %}
    // As constants, these let the compiler see that the lanes never part ways.
    let team = 0u;
    let teams = 1u;
    let team_lanes = {{ lanes }}u;
{% endif %}
    let width = {{ cells }} * i32(team_lanes);
    let group = edges_first(vec2i(group_id.xy + params.first_group));
    let top = params.top + group.y * params.team_rows;
    let bottom = min(top + params.team_rows, params.bottom);
    let advance = width - 2 * OVERLAP;
    if advance <= 0 {
        return;
    }
    let slot = u32(group.y * params.groups + group.x) * {{ lanes }}u + team * team_lanes + lane;
    // Loads start on a 32-byte boundary.
    let origin = -((OVERLAP + 7) & -8);
    let first = origin + (group.x * i32(teams) + i32(team)) * advance;
    for (var left = first; left + OVERLAP < params.cols; left += params.groups * i32(teams) * advance) {
        let col = left + {{ cells }} * i32(lane);
        if left >= {{ rx }} && left + width + {{ rx }} <= params.cols && top >= LAG && bottom + LAG <= params.rows {
            walk_inner(lane, col, left + OVERLAP, left + width - OVERLAP, top, bottom, slot);
        } else {
            walk_edge(lane, col, left + OVERLAP, left + width - OVERLAP, top, bottom, slot);
        }
    }
}
