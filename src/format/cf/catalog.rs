//! What each variable of a header is, and where its cells lie.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::header::{Declaration, Header};
use super::packing::Packing;
use super::quantity::Conventions;
use super::{calendar, coordinates, mapping};
use crate::engine::domain::{Frame, Geo, Positions, Spacing};
use crate::engine::field::Shape;
use crate::format::crs::Crs;
use crate::format::model::{Coordinate, Metadata, Reader, SliceWindow, Survey, Variable, VariableCache};

/// A reader of everything but the cells. A variable's name is its path in the header.
pub struct Catalog {
    header: Arc<Header>,
    /// That of each variable, with its dimensions in the variable's order.
    declarations: Vec<Declaration>,
    variables: Vec<Variable>,
    /// Of the variable that was asked about last, since it is the same for every slice.
    metadata: VariableCache<Metadata>,
}

impl Catalog {
    /// With `map_last`, a variable's rows and columns are its map, wherever that is among the stored dimensions.
    pub fn new(header: Arc<Header>, map_last: bool) -> Result<Self> {
        let referenced = header.declarations.iter().flat_map(|own| header.referenced(own));
        let referenced: HashSet<&str> = referenced.map(|own| &*own.path).collect();
        let (conventions, mut declarations, mut variables) = (Conventions::of(&header), vec![], vec![]);
        for stored in &header.declarations {
            let mut declared = stored.clone();
            let stored_axes = if map_last { coordinates::with_map_last(&header, stored) } else { None };
            if let Some(axes) = &stored_axes {
                declared.dimensions = axes.iter().map(|&axis| stored.dimensions[axis].clone()).collect();
            }
            let described = describe(&header, &declared).with_context(|| format!("the variable {}", stored.path))?;
            if let Some(variable) = described {
                let is_auxiliary = variable.is_auxiliary || referenced.contains(&*stored.path);
                let (quantity, is_land_mask) = (conventions.quantity(stored), conventions.is_land_mask(stored));
                let is_companion = conventions.is_companion(stored);
                variables.push(Variable {
                    quantity,
                    is_land_mask,
                    is_companion,
                    is_auxiliary,
                    stored_axes,
                    ..variable
                });
                declarations.push(declared);
            }
        }
        ensure!(!variables.is_empty(), "it holds no array of numbers");
        Ok(Self { header, declarations, variables, metadata: VariableCache::default() })
    }
}

/// `None` for text, a scalar, and a variable with no records.
fn describe(header: &Header, declared: &Declaration) -> Result<Option<Variable>> {
    let (Declaration { path, dimensions, .. }, rank) = (declared, declared.rank());
    if declared.sample.is_none() || rank == 0 || dimensions.iter().any(|dimension| dimension.len == 0) {
        return Ok(None);
    }
    let rows = if rank > 1 { dimensions[rank - 2].len } else { 1 };
    let shape = Shape::checked(rows as u64, dimensions[rank - 1].len as u64)?;
    let coding = Packing::of(declared).coding;
    let text = |key| declared.text(key).map(String::from);

    Ok(Some(Variable {
        title: text("long_name").filter(|title| title != path),
        dimensions: dimensions[..rank.saturating_sub(2)].to_vec(),
        axes: dimensions.last_chunk().map(|[rows, cols]| [rows.name.clone(), cols.name.clone()]),
        line: (rank == 1).then(|| dimensions[0].name.clone()),
        units: text("units"),

        is_packed: coding.is_packed(),
        is_auxiliary: rank < 2 || ["_bnds", "_bounds"].iter().any(|end| path.ends_with(end)),
        is_transposed: coordinates::map_axes(header, declared).is_some_and(|map| map == [rank - 1, rank - 2]),
        misorder: coordinates::misorder(header, declared),
        ..Variable::new(path, shape, coding.sample)
    }))
}

impl Reader for Catalog {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, _: SliceWindow, _: &mut [f32]) -> Result<Survey> {
        bail!("only its names, attributes and coordinates were given")
    }

    fn metadata(&self, variable: usize, _index: &[usize]) -> Result<Metadata> {
        self.metadata.get(variable, || {
            let (header, field, shape) = (&self.header, &self.declarations[variable], self.variables[variable].shape);
            let mut crs = mapping::read(header, field);
            let grid = coordinates::grid(header, field, shape, crs.as_ref())?;
            let positions = coordinates::positions(header, field, shape);
            let ground = crs.as_ref().map(Crs::ground).unwrap_or_default();
            // Files that were regridded to longitude and latitude often keep the mapping of their old projection.
            if let (Some(Frame::LonLat), Some(Frame::Metres(_))) =
                (grid.as_ref().map(|grid| &grid.frame), crs.as_ref().map(Crs::frame))
            {
                crs = crs.and_then(|crs| crs.datum).map(|datum| Crs::geographic(&datum));
            }
            let packing = Packing::of(field);
            let is_unplaced = grid.as_ref().is_none_or(|grid| matches!(grid.frame, Frame::Other(_)));
            let bottom_up = is_unplaced && positions.as_ref().is_some_and(Positions::run_north);
            Ok(Metadata {
                geo: Geo {
                    grid,
                    positions,
                    bottom_up,
                    ground,
                    list: coordinates::list(header, field),
                    ..Geo::default()
                },
                crs,
                is_placed_otherwise: coordinates::has_own_positions(header, field),
                nodata: packing.declared_fill,
                scaling: packing.coding.scaling(),
                ..Metadata::default()
            })
        })
    }

    fn coordinate(&self, variable: usize, axis: usize, index: usize) -> Option<Coordinate> {
        let coordinate = self.header.coordinate(&self.declarations[variable], axis)?;
        let one = index..index + 1;
        let stored = *(self.header.read_values)(coordinate, &[one]).ok()?.first()?;
        let value = Packing::of(coordinate).unpack(stored);
        let units = coordinate.text("units").unwrap_or_default();
        let date = calendar::date(value, units, coordinate.text("calendar"));
        Some(date.map_or(Coordinate::Number(value, units.into()), Coordinate::Label))
    }

    fn spacing(&self, variable: usize, axis: usize, indices: Range<usize>) -> Option<Spacing> {
        super::spacing::spacing(&self.header, self.header.coordinate(&self.declarations[variable], axis)?, indices)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::cf::header::Attribute;
    use crate::format::model::{Dimension, Sample};

    fn declared(path: &str, dimensions: &str, (key, text): (&str, &str)) -> Declaration {
        let dimensions = dimensions.split(' ').map(|name| Dimension::new(name, 3)).collect();
        let attributes = vec![(key.into(), Attribute::Text(text.into()))];
        Declaration { path: path.into(), dimensions, attributes, sample: Some(Sample::F32), default_fill: None }
    }

    #[test]
    fn a_map_stored_as_x_y_is_transposed() {
        let cases =
            [("t x y", true), ("lon lat", true), ("i j", true), ("y x", false), ("t y", false), ("x t y", false)];
        for (dimensions, expected) in cases {
            let declarations = vec![
                declared("field", dimensions, ("coordinates", "longitude")),
                declared("longitude", "x y", ("units", "degrees_east")),
                declared("i", "i", ("axis", "X")),
                declared("j", "j", ("units", "degrees_north")),
            ];
            let header = Header::new(declarations, Box::new(|_, _| bail!("no values are needed")));
            let catalog = Catalog::new(Arc::new(header), false).unwrap();
            assert_eq!(catalog.variables[0].is_transposed, expected, "{dimensions}");
        }
    }
}
