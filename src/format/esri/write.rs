//! Writes an ESRI ASCII grid, and its coordinate system as a .prj file.

use anyhow::Result;

use super::read::DEFAULT_NODATA;
use crate::engine::domain::{Affine, Frame};
use crate::engine::field::Shape;
use crate::format::crs::Crs;
use crate::format::model::{Description, Draft, Sample};
use crate::format::text::{push_number, text_encoding, write_rows};

pub fn draft(description: &Description) -> Result<Draft> {
    description.ensure_one_slice()?;
    let shape = description.shape();
    let is_north_up = |affine: &Affine| affine.is_upright() && affine.per_col[0] > 0.0 && affine.per_row[1] < 0.0;
    let place = description.map().and_then(|grid| Some((grid.affine().filter(is_north_up)?, grid.frame)));
    let nowhere = Affine::upright([0.0, shape.rows as f64], 1.0, -1.0);
    // The format's readers do not all know NaN.
    let declared = description.metadata.nodata.map(|value| Sample::F32.round(value)).filter(|value| value.is_finite());
    let nodata = declared.unwrap_or(DEFAULT_NODATA);
    let encoding = text_encoding(description, Some(nodata));
    let header = header(shape, place.as_ref().map_or(nowhere, |(affine, _)| *affine), nodata, encoding.sample)?;
    let mut draft = Draft::spooled(move |spools, file| {
        file.write_with(|out| {
            writeln!(out, "{header}")?;
            write_rows(&spools[0], ' ', &encoding, out)
        })
    });

    let Some((_, frame)) = place else {
        draft.notices.extend(description.lost_coordinates());
        return Ok(draft);
    };
    let crs = description.metadata.crs.as_ref();
    draft.prj = crs.and_then(Crs::prj);
    if draft.prj.is_none() && (crs.is_some() || frame == Frame::RotatedPole) {
        draft.notices.push(description.lost_from_system("the coordinate system"));
    } else if crs.is_some_and(Crs::has_heights_by_code_alone) {
        draft.notices.push(description.lost_from_system("the system of the heights"));
    }
    // Without a .prj, lengths are taken for metres.
    if let (None, Frame::Metres(unit)) = (&draft.prj, frame)
        && unit != 1.0
    {
        draft.prj = Crs::local(unit).prj();
    }
    Ok(draft)
}

fn header(shape: Shape, affine: Affine, nodata: f64, sample: Sample) -> Result<String> {
    let [west, south] = affine.at(shape.rows as f64, 0.0);
    // The southern edge is a sum, whose last bits are noise.
    let south: f64 = format!("{south:.14e}").parse()?;
    let (dx, dy) = (affine.per_col[0], -affine.per_row[1]);
    let size = if (dx / dy - 1.0).abs() < 1e-9 { format!("cellsize {dx}") } else { format!("dx {dx}\ndy {dy}") };
    let Shape { rows, cols } = shape;
    let mut header = format!("ncols {cols}\nnrows {rows}\nxllcorner {west}\nyllcorner {south}\n{size}\nNODATA_value ");
    push_number(&mut header, nodata, sample);
    Ok(header)
}
