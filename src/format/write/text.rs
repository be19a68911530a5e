//! Writes tables and ESRI ASCII grids, each number with the fewest digits that give it back.

use std::{fmt::Write as _, io::Write};

use anyhow::Result;
use rayon::prelude::*;

use super::{Job, Plan, raw::stand_in};
use crate::{
    engine::field::{
        Field,
        geo::{Affine, Frame},
        rows_per_task,
    },
    format::wkt,
};

/// The customary nodata of an ESRI grid, whose readers do not all know NaN.
const ESRI_NODATA: f32 = -9999.0;

pub fn plan_table(job: &Job, separator: char) -> Result<Plan> {
    job.ensure_one_layer()?;
    Ok(Plan::Encoded(Box::new(move |layers, out| write_rows(&layers[0], separator, None, out).map(|()| vec![]))))
}

pub fn plan_grid(job: &mut Job) -> Result<Plan> {
    job.ensure_one_layer()?;
    let shape = job.selection.shape();
    let affine = job.affine(|affine| affine.is_upright() && affine.per_col[0] > 0.0 && affine.per_row[1] < 0.0);
    if affine.is_some() {
        job.lose_coordinate_system();
        // Without a .prj, lengths are taken for metres.
        let unit = match job.map().map(|grid| &grid.frame) {
            Some(&Frame::Metres(unit)) if unit != 1.0 => Some(wkt::local(unit)),
            _ => None,
        };
        job.projection = job.metadata.wkt.clone().or(unit);
    }
    let affine = affine.unwrap_or(Affine::upright([0.0, shape.rows as f64], 1.0, -1.0));
    let ([west, south], dx, dy) = (affine.at(shape.rows as f64, 0.0), affine.per_col[0], -affine.per_row[1]);
    // The southern edge is a sum, whose last bits are noise.
    let south: f64 = format!("{south:.14e}").parse()?;
    let size = if (dx / dy - 1.0).abs() < 1e-9 { format!("cellsize {dx}") } else { format!("dx {dx}\ndy {dy}") };
    let nodata = job.nodata().unwrap_or(ESRI_NODATA);
    let mut header = format!(
        "ncols {}\nnrows {}\nxllcorner {west}\nyllcorner {south}\n{size}\nNODATA_value ",
        shape.cols, shape.rows
    );
    push_number(&mut header, nodata);
    Ok(Plan::Encoded(Box::new(move |layers, out| {
        writeln!(out, "{header}")?;
        write_rows(&layers[0], ' ', Some(nodata), out).map(|()| vec![])
    })))
}

fn push_number(text: &mut String, value: f32) {
    // Writing to a string cannot fail.
    let _ = if value == 0.0 || (1e-4..1e9).contains(&value.abs()) {
        write!(text, "{value}")
    } else {
        write!(text, "{value:e}")
    };
}

fn write_rows(field: &Field, separator: char, nodata: Option<f32>, out: &mut dyn Write) -> Result<()> {
    let cols = field.shape().cols;
    let print = |values: &[f32]| {
        let mut text = String::with_capacity(values.len() * 12);
        for (i, &value) in values.iter().enumerate() {
            push_number(&mut text, nodata.map_or(value, |nodata| stand_in(value, nodata)));
            text.push(if (i + 1) % cols == 0 { '\n' } else { separator });
        }
        text
    };
    let piece = rows_per_task(cols) * cols;
    for batch in field.values().chunks(32 * piece) {
        let texts: Vec<String> = batch.par_chunks(piece).map(print).collect();
        texts.iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
    }
    Ok(())
}
