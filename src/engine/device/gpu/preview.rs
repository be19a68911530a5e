//! Pictures of a field, averaged on the device.

use super::reduce::{LANES, RESULTS};
use super::{Context, Grid, Plain, Pool, halo_launches, parameters};
use crate::engine::field::{Relief, bin};
use crate::engine::{Field, Result, Shape, Span, Window, Work};

pub const PREVIEW: Plain = Plain { name: "preview", block: [LANES as u32, 1] };
pub const HILLSHADE: Plain = Plain { name: "hillshade", ..PREVIEW };

/// Each pixel is the mean of the valid cells under it, or with a `relief` the mean of the light on them.
pub fn pixel_means(
    context: &mut Context,
    pool: &mut Pool,
    grid: &Grid,
    window: Window,
    pixels: Shape,
    relief: Option<Relief>,
) -> Result<Field> {
    let (shader, name) = if relief.is_some() { (HILLSHADE, "hillshade") } else { (PREVIEW, "downsample") };
    let mut shading = Vec::new();
    if let Some(relief) = relief {
        // A slope at a seam takes a row from the next slab.
        let halos = halo_launches(context, &grid.layout, &grid.cells)?;
        context.run(Span::pending("halos", Work::Support), &halos)?;
        shading.extend_from_slice(parameters! {
            rows: grid.layout.shape.rows,
            cols: grid.layout.shape.cols,
            halo: grid.layout.halo.min(1),
            across: relief.across.to_bits(),
            down: relief.down.to_bits(),
            first_latitude: relief.latitudes[0].to_bits(),
            latitude_step: relief.latitudes[1].to_bits(),
        });
    }
    let bins = |start: usize, pixels: usize, cells: usize| {
        (0..pixels).map(move |i| bin(i, pixels, cells)).map(move |bin| [start + bin.start, start + bin.end])
    };
    let rows: Vec<[usize; 2]> = bins(window.row, pixels.rows, window.rows).collect();
    let all_bins = bins(window.col, pixels.cols, window.cols).chain(rows.iter().copied());
    let table: Vec<[i32; 2]> = all_bins.map(|bin| bin.map(|end| end as i32)).collect();
    let table = context.table("bins", &table)?;
    let kernel = context.kernel(&shader)?;
    pool.reserve_zeroed(context, RESULTS, 2 * pixels.bytes())?;

    let team = 1 << (window.cols / pixels.cols).clamp(1, 32).ilog2();
    let launches = grid.layout.partition.owners(window.row_range()).map(|(index, slab, own)| {
        let lines =
            rows.partition_point(|&[_, end]| end <= own.start)..rows.partition_point(|&[start, _]| start < own.end);
        let parameters = parameters! {
            pitch: grid.layout.pitch,
            own_top: own.start,
            own_bottom: own.end,
            stored_top: slab.first,
            pixel_cols: pixels.cols,
            first_pixel_row: lines.start,
            team: team,
        };
        let buffers = [&pool[RESULTS], &grid.cells[index], &table];
        let groups = [(pixels.cols * team).div_ceil(LANES), lines.len()];
        context.dispatch(&kernel, &buffers, &[parameters, &shading[..]].concat(), groups)
    });
    let launches: Vec<_> = launches.collect();
    context.run(Span { bytes: window.shape().bytes(), ..Span::pending(name, Work::Downsample) }, &launches)?;
    let totals: Vec<[f32; 2]> = context.read_back(&pool[RESULTS], pixels.cells())?;
    let means = totals.iter().map(|&[sum, count]| if count > 0.0 { sum / count } else { f32::NAN });
    Ok(Field::new(pixels, means.collect()))
}
