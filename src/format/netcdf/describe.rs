//! The outline of a NetCDF file for fields that came from another format.

use anyhow::{Result, ensure};
use netcdf_reader::{NcAttribute, NcType};

use super::attributes::{from_cf, of_text};
use super::outline::{Array, Content, Outline};
use crate::engine::domain::{FOOT, Frame, Grid, US_SURVEY_FOOT, is_same_unit};
use crate::format::cf::mapping;
use crate::format::crs::{Crs, Kind};
use crate::format::model::Description;

const FIELD: &str = "field";
const MAPPING: &str = "crs";

/// The name, the standard name and the units of x and of y.
type Axes = [(&'static str, &'static str, String); 2];

pub fn outline(fields: &[Description], notices: &mut Vec<String>) -> Result<Outline> {
    let description = &fields[0];
    let is_alike = |other: &Description| (other.lengths(), other.map()) == (description.lengths(), description.map());
    ensure!(
        fields.iter().all(is_alike),
        "its fields would differ in shape or place; write .fits or .npz, or one field at a time"
    );
    let globals = vec![of_text("Conventions", "CF-1.8"), of_text("history", &description.history)];
    let mut outline = Outline { groups: vec![(String::new(), globals)], ..Outline::default() };
    let mut dimensions = vec![];
    for (i, dimension) in description.dimensions().into_iter().enumerate() {
        let name = &*dimension.name;
        let is_taken = ["x", "y", "lon", "lat", "rlon", "rlat", FIELD, MAPPING].contains(&name)
            || outline.dimensions.iter().any(|earlier| earlier.path == name);
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric()) && !is_taken;
        let name = if is_plain { name.into() } else { format!("dimension{i}") };
        dimensions.push(outline.add_dimension(&name, dimension.len, false));
    }

    let mut shared = vec![];
    let crs = description.metadata.crs.as_ref().filter(|crs| !matches!(crs.kind, Kind::Local(_)));
    let mapping = crs.and_then(mapping::attributes);
    let mut grid = description.map().filter(|grid| grid.affine().is_none_or(|affine| affine.is_upright()));
    if let (Some(grid), None) = (&mut grid, &mapping) {
        grid.convert(1.0);
    }
    let axes = axes(grid.as_ref().map_or(&Frame::Unnamed, |grid| &grid.frame));
    let shape = description.shape();
    for (axis, len) in [(1, shape.rows), (0, shape.cols)] {
        let dimension = outline.add_dimension(axes[axis].0, len, false);
        dimensions.push(dimension);
        outline.variables.extend(grid.as_ref().map(|grid| coordinate(&axes, axis, grid, dimension, len)));
    }
    match (grid, mapping) {
        (None, _) => notices.extend(description.lost_coordinates()),
        (Some(_), None) => notices.extend(crs.map(|_| description.lost_from_system("the coordinate system"))),
        (Some(_), Some(mapping)) => {
            shared.push(of_text("grid_mapping", MAPPING));
            let attributes = mapping.into_iter().map(from_cf).collect();
            outline.variables.push(array(MAPPING, NcType::Int, vec![], attributes, Content::Bytes(vec![0; 4])));
            if crs.is_some_and(Crs::has_heights_by_code_alone) {
                notices.push(description.lost_from_system("the system of the heights"));
            }
        }
    }
    for (number, field) in fields.iter().enumerate() {
        let mut name = if fields.len() == 1 { FIELD.into() } else { plain_name(field) };
        while outline
            .dimensions
            .iter()
            .map(|own| &own.path)
            .chain(outline.variables.iter().map(|own| &own.path))
            .any(|own| *own == name)
        {
            name.push('_');
        }
        let texts = [("long_name", field.smoothed.title(None)), ("units", field.metadata.geo.units.clone())];
        let attributes = texts.into_iter().filter_map(|(key, text)| Some(of_text(key, &text?))).chain(shared.clone());
        outline.variables.push(array(
            &name,
            NcType::Float,
            dimensions.clone(),
            attributes.collect(),
            Content::Field(number),
        ));
    }
    Ok(outline)
}

/// Of letters, digits and underscores, as the CF conventions ask.
fn plain_name(Description { variable, .. }: &Description) -> String {
    let name = variable.title.as_ref().unwrap_or(&variable.name).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("{FIELD}{name}") }
}

fn array(name: &str, dtype: NcType, dimensions: Vec<usize>, attributes: Vec<NcAttribute>, content: Content) -> Array {
    Array { path: name.into(), dtype, dimensions, attributes, content }
}

fn axes(frame: &Frame) -> Axes {
    let projected =
        |units: String| [("x", "projection_x_coordinate", units.clone()), ("y", "projection_y_coordinate", units)];
    match *frame {
        Frame::LonLat => [("lon", "longitude", "degrees_east".into()), ("lat", "latitude", "degrees_north".into())],
        Frame::RotatedPole => {
            [("rlon", "grid_longitude", "degrees".into()), ("rlat", "grid_latitude", "degrees".into())]
        }
        Frame::Metres(metres) => {
            let names = [("m", 1.0), ("km", 1e3), ("ft", FOOT), ("US_survey_foot", US_SURVEY_FOOT)];
            let known = names.into_iter().find(|&(_, size)| is_same_unit(size, metres));
            projected(known.map_or(format!("{metres} m"), |(name, _)| name.into()))
        }
        _ => projected(String::new()),
    }
}

fn coordinate(axes: &Axes, axis: usize, grid: &Grid, dimension: usize, len: usize) -> Array {
    let (name, standard_name, units) = &axes[axis];
    let mut attributes = vec![of_text("axis", ["X", "Y"][axis]), of_text("standard_name", standard_name)];
    attributes.extend((!units.is_empty()).then(|| of_text("units", units)));
    let centres = (0..len).map(|i| if axis == 0 { grid.centre(0, i)[0] } else { grid.centre(i, 0)[1] });
    array(
        name,
        NcType::Double,
        vec![dimension],
        attributes,
        Content::Bytes(centres.flat_map(f64::to_ne_bytes).collect()),
    )
}
