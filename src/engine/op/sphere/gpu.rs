//! The great-circle sum, a zone at a time. See `op/sphere/zones.rs` and `shaders/sphere/`.

use serde::Serialize;

use super::Sphere;
use super::nodes::{BLOCK, Banded};
use super::zones::{Zone, Zones};
use crate::engine::device::gpu::{Buffer, Context, Dispatch, Grid, Layout, Pool, Shader, parameters};
use crate::engine::{Axes, Boundary, DeviceKind, Error, Missing, Part, Result, Span};

const WORKGROUP: [u32; 2] = [64, 2];
/// lavapipe leaves a kernel's loops after 65,535 turns in all.
const MOST_TURNS_IN_SOFTWARE: usize = 60_000;
/// Each kernel reads the lines that the one before wrote, so two buffers take turns.
const LINES: [&str; 2] = ["a zone's cells", "a zone's nodes"];
const GAPS: &str = "the gaps between valid cells";

#[derive(Debug, Serialize)]
pub struct SphereShader {
    name: &'static str,
    boundary: Axes<&'static str>,
    missing: Option<&'static str>,
    block: [u32; 2],
    outputs_per_block: usize,
}

impl SphereShader {
    pub const NAMES: [&str; 5] = ["sphere/gather", "sphere/resample", "sphere/couple", "sphere/spread", "sphere/gaps"];

    pub fn new(name: &'static str, along_parallels: Boundary, rule: Option<Missing>) -> Self {
        let boundary = Axes::both(along_parallels.name());
        Self { name, boundary, missing: rule.map(Missing::name), block: WORKGROUP, outputs_per_block: BLOCK }
    }
}

impl Shader for SphereShader {
    fn name(&self) -> &'static str {
        self.name
    }

    fn block(&self) -> [u32; 2] {
        self.block
    }
}

/// Arrays end to end in one buffer, and the word at which each starts.
struct Table<const N: usize>(Buffer, [usize; N]);

impl<const N: usize> Table<N> {
    fn new(context: &mut Context, arrays: [&[u32]; N]) -> Result<Self> {
        let starts = std::array::from_fn(|count| arrays[..count].iter().map(|array| array.len()).sum());
        Ok(Self(context.table("the sphere's weights", &arrays.concat())?, starts))
    }
}

fn words<T: bytemuck::Pod>(values: &[T]) -> &[u32] {
    bytemuck::cast_slice(values)
}

/// The weights for one slab, which is smoothed as a sphere of its own.
struct Slab {
    sphere: Sphere,
    zones: Zones,
    of_zones: Vec<Table<11>>,
    /// Down and up.
    of_lattices: Vec<[Table<2>; 2]>,
    /// Cells from one parallel to the next, and from one meridian to the next.
    strides: [usize; 2],
    /// The globes that lie one after the other in it, and the cells from one to the next.
    slices: usize,
    slice_cells: usize,
}

pub struct Summation(Vec<Slab>);

impl Summation {
    pub fn new(context: &mut Context, sphere: &Sphere, layout: &Layout, missing: Missing) -> Result<Self> {
        let mut slabs = Vec::new();
        let slice_rows = if sphere.is_transposed { sphere.cols } else { sphere.rows() };
        let (slices, one_slice) = (layout.shape.rows / slice_rows, [Part::whole_at(slice_rows, 0, slice_rows)]);
        for part in if slices > 1 { &one_slice } else { layout.slabs() } {
            let sphere = sphere.part(Axes { x: 0..layout.shape.cols as isize, y: part.stored() });
            let rows = if sphere.is_transposed { 0..sphere.rows() } else { part.own_local() };
            let zones = Zones::new(&sphere, rows, missing == Missing::Fill);
            if context.kind == DeviceKind::Software && longest_loop(&sphere, &zones, missing) > MOST_TURNS_IN_SOFTWARE {
                return Err(Error::unsupported("a software adapter cuts short the loops that this sphere needs"));
            }
            let of_zones = zones.zones.iter().map(|zone| zone_table(context, &sphere, zone)).collect::<Result<_>>()?;
            let mut matrix = |matrix: &Banded| Table::new(context, [&matrix.firsts, words(&matrix.weights)]);
            let of_lattices = zones.lattices.iter().map(|lattice| Ok([matrix(&lattice.down)?, matrix(&lattice.up)?]));
            let of_lattices = of_lattices.collect::<Result<_>>()?;
            let strides = if sphere.is_transposed { [1, layout.pitch] } else { [layout.pitch, 1] };
            slabs.push(Slab {
                sphere,
                zones,
                of_zones,
                of_lattices,
                strides,
                slices,
                slice_cells: slice_rows * layout.pitch,
            });
        }
        Ok(Self(slabs))
    }

    /// One iteration, timed as `span`.
    pub fn step(
        &self,
        context: &mut Context,
        pool: &mut Pool,
        grid: &mut Grid,
        rule: Option<Missing>,
        span: Span,
    ) -> Result<()> {
        let next = grid.begin_pass(context)?;
        self.0.iter().try_for_each(|slab| slab.reserve(context, pool, rule))?;
        let mut launches = Vec::new();
        for (slab, (from, to)) in self.0.iter().zip(grid.cells.iter().zip(&next)) {
            launches.extend(slab.launches(context, pool, rule, from, to)?);
        }
        context.run(span, &launches)?;
        grid.end_pass(next);
        Ok(())
    }
}

fn zone_table(context: &mut Context, sphere: &Sphere, zone: &Zone) -> Result<Table<11>> {
    let free = zone.rows.clone().map(|row| sphere.free_cols(row));
    let free: Vec<u32> = free.flat_map(|cols| [cols.start as u32, cols.end as u32]).collect();
    let Zone { gather, totals, couplings, weights, spread, reach, .. } = zone;
    Table::new(
        context,
        [
            &gather.starts,
            words(&gather.items),
            words(totals),
            &couplings.starts,
            words(&couplings.items),
            words(weights),
            &spread.starts,
            words(&spread.items),
            &free,
            &reach.starts,
            words(&reach.items),
        ],
    )
}

fn longest_loop(sphere: &Sphere, zones: &Zones, missing: Missing) -> usize {
    let of_zone = |zone: &Zone| {
        let gathering = (0..zone.gather.count()).map(|source| zone.gather[source].len());
        let coupling = |target: usize| zone.couplings[target].iter().map(|coupling| coupling.radius as usize + 2).sum();
        gathering.chain((0..zone.couplings.count()).map(coupling)).max().unwrap_or(0)
    };
    let gaps = if missing == Missing::Fill { 4 * sphere.cols } else { 0 };
    zones
        .zones
        .iter()
        .map(of_zone)
        .chain(zones.lattices.iter().map(|lattice| lattice.down.width))
        .fold(gaps, usize::max)
}

impl Slab {
    fn reserve(&self, context: &mut Context, pool: &mut Pool, rule: Option<Missing>) -> Result<()> {
        let cells = |zone: &Zone| {
            let lattice = &self.zones.lattices[zone.lattice];
            let longest = lattice.down.outputs().max(lattice.up.outputs()) + 1;
            self.slices * longest * zone.gather.count().max(zone.couplings.count())
        };
        let sum_bytes = if rule.is_some() { 8 } else { 4 };
        let bytes = sum_bytes * self.zones.zones.iter().map(cells).max().unwrap_or(0) as u64;
        LINES.iter().try_for_each(|name| pool.reserve(context, name, bytes))?;
        pool.reserve(context, GAPS, if rule == Some(Missing::Fill) { self.sphere.upright_shape().bytes() } else { 0 })
    }

    fn launches(
        &self,
        context: &mut Context,
        pool: &Pool,
        rule: Option<Missing>,
        from: &Buffer,
        to: &Buffer,
    ) -> Result<Vec<Dispatch>> {
        let Self { sphere, strides: [northward, eastward], .. } = self;
        let [gather, resample, couple, spread, gaps] =
            SphereShader::NAMES.map(|name| SphereShader::new(name, sphere.boundary.x, rule));
        let (cols, [a, b]) = (sphere.distinct_cols(), LINES.map(|name| &pool[name]));
        let mut launches = Vec::new();
        let mut launch =
            |shader: &SphereShader, buffers: &[&Buffer], parameters: &[(&str, i64)], [cols, lines]: [usize; 2]| {
                let kernel = context.kernel(shader)?;
                let groups =
                    [cols.div_ceil(WORKGROUP[0] as usize), self.slices * lines.div_ceil(WORKGROUP[1] as usize)];
                launches.push(context.dispatch(&kernel, buffers, parameters, groups));
                Ok::<_, Error>(())
            };
        if rule == Some(Missing::Fill) {
            let parameters = parameters!(cols: cols, lines: sphere.rows(), northward: *northward, eastward: *eastward);
            launch(&gaps, &[&pool[GAPS], from], parameters, [sphere.rows(), 1])?;
        }
        for (zone, Table(table, at)) in self.zones.zones.iter().zip(&self.of_zones) {
            let (lattice, [down, up]) = (&self.zones.lattices[zone.lattice], &self.of_lattices[zone.lattice]);
            let (sources, targets) = (zone.gather.count(), zone.couplings.count());
            let resampling = |matrix: &Banded, Table(_, at): &Table<2>, lines: usize, inputs: usize, first: isize| {
                *parameters! {
                    outputs: matrix.outputs(),
                    lines: lines,
                    inputs: inputs,
                    first_input: first,
                    firsts: at[0],
                    weights: at[1],
                    width: matrix.width,
                }
            };

            let parameters = parameters! {
                cols: cols,
                lines: sources,
                northward: *northward,
                eastward: *eastward,
                starts: at[0],
                shares: at[1],
                totals: at[2],
                slice_cells: self.slice_cells,
            };
            launch(&gather, &[a, from, table], parameters, [cols + 1, sources])?;
            let parameters = resampling(&lattice.down, down, sources, cols, lattice.first_col);
            launch(&resample, &[b, a, &down.0], &parameters, [lattice.down.outputs(), sources])?;
            let parameters = parameters! {
                nodes: lattice.nodes,
                lines: targets,
                pitch: lattice.down.outputs(),
                margin: lattice.margin,
                starts: at[3],
                couplings: at[4],
                weights: at[5],
                sources: sources,
            };
            launch(&couple, &[a, b, table], parameters, [lattice.nodes + 1, targets])?;
            let parameters = resampling(&lattice.up, up, targets, lattice.nodes, 0);
            launch(&resample, &[b, a, &up.0], &parameters, [lattice.up.outputs(), targets])?;
            let parameters = parameters! {
                cols: sphere.cols,
                lines: zone.rows.len(),
                top: zone.rows.start,
                northward: *northward,
                eastward: *eastward,
                pitch: lattice.up.outputs(),
                distinct_cols: cols,
                starts: at[6],
                shares: at[7],
                free_cols: at[8],
                reach_starts: at[9],
                reaches: at[10],
                targets: targets,
                slice_cells: self.slice_cells,
            };
            launch(&spread, &[to, from, table, b, &pool[GAPS]], parameters, [sphere.cols, zone.rows.len()])?;
        }
        Ok(launches)
    }
}

#[test]
fn every_variant_translates() {
    use strum::VariantArray;
    let mut variants = crate::engine::device::gpu::tests::Variants::default();
    let rules = [None, Some(Missing::Normalize), Some(Missing::Conserve), Some(Missing::Fill)];
    for (&edge, rule) in Boundary::VARIANTS.iter().zip(rules.into_iter().cycle()) {
        SphereShader::NAMES.into_iter().for_each(|name| variants.add(&SphereShader::new(name, edge, rule)));
    }
    variants.assert_translate("sphere");
}
