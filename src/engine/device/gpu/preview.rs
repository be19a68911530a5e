//! Pictures of a field, averaged on the device.

use std::ops::Range;

use rayon::prelude::*;

use super::reduce::{LANES, RESULTS};
use super::{Context, Grid, Plain, Pool, halo_launches, parameters};
use crate::engine::field::{Relief, bin, mean_line};
use crate::engine::{Field, Result, Shape, Span, Window, Work, spans};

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
    if context.takes_software_kernels() {
        return on_host(context, grid, window, pixels, relief, name);
    }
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

/// A software adapter's memory is the host's, and the host's own loops are many times faster than its shaders.
fn on_host(
    context: &mut Context,
    grid: &Grid,
    window: Window,
    pixels: Shape,
    relief: Option<Relief>,
    name: &'static str,
) -> Result<Field> {
    /// The window is read in bands of about so many cells.
    const BAND_CELLS: usize = 1 << 21;
    let (shape, halo) = (grid.layout.shape, usize::from(relief.is_some()));
    let widened = |cells: Range<usize>, len: usize| cells.start.saturating_sub(halo)..len.min(cells.end + halo);
    let under = |y: usize| bin(y, pixels.rows, window.rows);
    let band_lines = (BAND_CELLS / (under(0).len() * window.cols)).max(1);
    let (mut means, mut cells) = (Field::zeros(pixels)?, Vec::new());
    for (first, band) in (0..).step_by(band_lines).zip(means.values_mut().chunks_mut(band_lines * pixels.cols)) {
        let rows = window.row + under(first).start..window.row + under(first + band.len() / pixels.cols - 1).end;
        let read = Window::new(widened(rows, shape.rows), widened(window.col_range(), shape.cols));
        cells.resize(read.shape().cells(), 0.0);
        grid.read(context, read, &mut cells)?;
        let start = spans::now();
        band.par_chunks_mut(pixels.cols).enumerate().for_each(|(y, line)| {
            let (row, rows) = (window.row + under(first + y).start - read.row, under(first + y).len());
            let part = Window { row, rows, col: window.col - read.col, cols: window.cols };
            match relief {
                Some(relief) => relief.below(read.row).shade_line(&cells, read.cols, part, line),
                None => mean_line(cells.chunks(read.cols).skip(row).take(rows), read.cols, line),
            }
        });
        context.timer.record(Span { bytes: read.shape().bytes(), ..Span::since(start, name, Work::Downsample) });
    }
    Ok(means)
}
