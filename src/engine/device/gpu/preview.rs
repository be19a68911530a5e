//! Pictures of a field, averaged on the device.

use super::{
    Context, Grid, Plain, Pool, parameters,
    reduce::{LANES, RESULTS},
};
use crate::engine::{Field, Result, Shape, Span, Window, Work, field::bin};

pub const PREVIEW: Plain = Plain { name: "preview", block: [LANES as u32, 1] };

/// A kernel that averages something over the cells under each pixel.
pub struct Averaging<'a> {
    pub shader: Plain,
    /// Of its span.
    pub name: &'static str,
    /// Those that follow the ones of `shaders/preview.wgsl`.
    pub parameters: &'a [(&'static str, i64)],
}

pub fn preview(context: &mut Context, pool: &mut Pool, grid: &Grid, window: Window, pixels: Shape) -> Result<Field> {
    pixel_means(context, pool, grid, window, pixels, Averaging { shader: PREVIEW, name: "downsample", parameters: &[] })
}

pub fn pixel_means(
    context: &mut Context,
    pool: &mut Pool,
    grid: &Grid,
    window: Window,
    pixels: Shape,
    averaging: Averaging,
) -> Result<Field> {
    let bins = |start: usize, pixels: usize, cells: usize| {
        (0..pixels).map(move |i| bin(i, pixels, cells)).map(move |bin| [start + bin.start, start + bin.end])
    };
    let rows: Vec<[usize; 2]> = bins(window.row, pixels.rows, window.rows).collect();
    let table: Vec<[i32; 2]> = bins(window.col, pixels.cols, window.cols)
        .chain(rows.iter().copied())
        .map(|bin| bin.map(|end| end as i32))
        .collect();
    let table = context.table("bins", &table)?;
    let kernel = context.kernel(&averaging.shader)?;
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
        context.dispatch(
            &kernel,
            &[&pool[RESULTS], &grid.cells[index], &table],
            &[parameters, averaging.parameters].concat(),
            [(pixels.cols * team).div_ceil(LANES), lines.len()],
        )
    });
    let launches: Vec<_> = launches.collect();
    context
        .run(Span { bytes: window.shape().bytes(), ..Span::pending(averaging.name, Work::Downsample) }, &launches)?;
    let totals: Vec<[f32; 2]> = context.read_back(&pool[RESULTS], pixels.cells())?;
    Ok(Field::new(
        pixels,
        totals.iter().map(|&[sum, count]| if count > 0.0 { sum / count } else { f32::NAN }).collect(),
    ))
}
