//! Reads the arrays of numbers in a NetCDF file.

use std::{collections::HashSet, ops::Range, sync::Arc};

use anyhow::{Context, Result, ensure};
use netcdf_reader::NcSliceInfo;

use super::{
    attributes::text,
    calendar,
    chunks::VariableChunks,
    coordinates,
    file::{Entry, File, Surroundings, sample, span},
    mapping,
    packing::Packing,
};
use crate::{
    engine::{
        domain::{Frame, Geo, Positions, Spacing},
        field::Shape,
    },
    format::{
        crs::Crs,
        model::{Cache, Coordinate, Dimension, Metadata, Native, Part, Reader, Survey, Variable},
        storage::Blob,
    },
};

pub struct NetCdf {
    file: Arc<File>,
    /// The entry behind each variable, with its dimensions in the variable's order.
    entries: Vec<Entry>,
    variables: Vec<Variable>,
    notices: Vec<String>,
    /// Of the variable that was asked about last, since it is the same for every slice.
    metadata: Cache<Metadata>,
}

pub fn open(blob: Blob) -> Result<Box<dyn Reader>> {
    NetCdf::read_entries(Arc::new(File::open(&blob)?), |_, _| None)
}

impl NetCdf {
    /// `reorder` gives the order in which to take an entry's dimensions, where that is not the file's.
    pub fn read_entries(file: Arc<File>, reorder: fn(&File, &Entry) -> Option<Vec<usize>>) -> Result<Box<dyn Reader>> {
        let referenced: HashSet<&str> =
            file.entries.iter().flat_map(|entry| file.referenced(entry)).map(|entry| &*entry.path).collect();
        let (mut entries, mut variables) = (vec![], vec![]);
        for stored in &file.entries {
            let (mut entry, stored_axes) = (stored.clone(), reorder(&file, stored));
            if let Some(axes) = &stored_axes {
                entry.variable.dimensions = axes.iter().map(|&axis| stored.variable.dimensions[axis].clone()).collect();
            }
            if let Some(variable) = describe(&entry).with_context(|| format!("the variable {}", entry.path))? {
                let is_auxiliary = variable.is_auxiliary || referenced.contains(&*entry.path);
                variables.push(Variable {
                    is_auxiliary,
                    misorder: coordinates::misorder(&file, &entry),
                    stored_axes,
                    ..variable
                });
                entries.push(entry);
            }
        }
        ensure!(!variables.is_empty(), "the NetCDF file holds no array of numbers");
        let is_doubtful = |entry: &Entry| {
            let unit = coordinates::of_slice(&file, entry).and_then(coordinates::unit);
            unit.is_some_and(|metres| metres != 1.0) && mapping::has_bare_false_origin(&file, entry)
        };
        let doubt = "the coordinates are not in metres, but their false easting and northing are taken to be, as GDAL takes them";
        let notices = Vec::from_iter(entries.iter().any(is_doubtful).then(|| doubt.into()));
        Ok(Box::new(Self { file, entries, variables, notices, metadata: Cache::default() }))
    }

    /// As the file has it.
    fn stored(&self, variable: usize) -> &Entry {
        self.file.entry(&self.entries[variable].path).expect("each variable came from an entry")
    }
}

/// `None` for text, a scalar, and a variable with no records.
fn describe(Entry { path, variable }: &Entry) -> Result<Option<Variable>> {
    let lengths = variable.shape();
    let (Some(_), Some(&cols), false) = (sample(&variable.dtype), lengths.last(), lengths.contains(&0)) else {
        return Ok(None);
    };
    let leading = &variable.dimensions[..lengths.len().saturating_sub(2)];
    let shape = Shape::checked(if lengths.len() > 1 { lengths[leading.len()] } else { 1 }, cols)?;
    let coding = Packing::of(variable).coding;
    Ok(Some(Variable {
        title: text(variable, "long_name").filter(|title| title != path),
        dimensions: leading.iter().map(|dimension| Dimension::new(&dimension.name, dimension.size as usize)).collect(),
        axes: variable.dimensions.last_chunk().map(|[rows, cols]| [rows.name.clone(), cols.name.clone()]),
        units: text(variable, "units"),
        quantity: text(variable, "standard_name"),
        is_no_quantity: ["flag_values", "flag_masks", "flag_meanings"]
            .iter()
            .any(|key| variable.attribute(key).is_some())
            || coordinates::is_position(variable),
        is_packed: coding.is_packed(),
        is_auxiliary: lengths.len() < 2 || ["_bnds", "_bounds"].iter().any(|end| path.ends_with(end)),
        ..Variable::new(path, shape, coding.sample)
    }))
}

impl Reader for NetCdf {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, part: Part, cells: &mut [f32]) -> Result<Survey> {
        let (file, entry) = (&*self.file, self.stored(part.variable));
        let mut coding = Packing::of(&entry.variable).coding.under(part.rules);
        if self.unpacks_ahead(part.variable) {
            file.ensure_unpackable(entry)?;
            let axes = self.variables[part.variable].stored_axes.as_deref();
            return part.read_chunks(&VariableChunks::new(file, entry, axes), &coding, cells);
        }
        coding.big_endian = true;
        file.locate(entry, part.index).read(&file.blob, &coding, part.window, cells)
    }

    fn metadata(&self, variable: usize, _index: &[usize]) -> Result<Metadata> {
        self.metadata.get(variable, || {
            let (file, entry) = (&self.file, &self.entries[variable]);
            let mut crs = mapping::read(file, entry);
            let grid = coordinates::grid(file, entry, self.variables[variable].shape, crs.as_ref())?;
            let positions = coordinates::positions(file, entry, self.variables[variable].shape);
            let ground = crs.as_ref().map(Crs::ground).unwrap_or_default();
            // Files that were regridded to longitude and latitude often keep the mapping of their old projection.
            if let (Some(Frame::LonLat), Some(Frame::Metres(_))) =
                (grid.as_ref().map(|grid| &grid.frame), crs.as_ref().map(Crs::frame))
            {
                crs = crs.and_then(|crs| crs.datum).map(|datum| Crs::geographic(&datum));
            }
            let packing = Packing::of(&entry.variable);
            let is_unplaced = grid.as_ref().is_none_or(|grid| matches!(grid.frame, Frame::Other(_)));
            let bottom_up = is_unplaced && positions.as_ref().is_some_and(Positions::run_north);
            Ok(Metadata {
                geo: Geo { grid, positions, bottom_up, ground, ..Geo::default() },
                crs,
                is_placed_otherwise: coordinates::has_own_positions(file, entry),
                nodata: packing.declared_fill,
                scaling: packing.coding.scaling(),
                native: Native::new(Arc::new(Surroundings {
                    file: file.clone(),
                    entry: self.stored(variable).clone(),
                })),
                ..Metadata::default()
            })
        })
    }

    fn coordinate(&self, variable: usize, axis: usize, index: usize) -> Option<Coordinate> {
        let Entry { path, variable } = self.file.coordinate(&self.entries[variable], axis)?;
        let one = NcSliceInfo { selections: vec![span(index, 1)] };
        let stored = *self.file.decoder.read_variable_slice_as_f64(path, &one).ok()?.first()?;
        let packing = Packing::of(variable);
        let value = packing.stored(stored) * packing.coding.scale + packing.coding.offset;
        let units = text(variable, "units").unwrap_or_default();
        let date = calendar::date(value, &units, text(variable, "calendar").as_deref());
        Some(date.map_or(Coordinate::Number(value, units), Coordinate::Label))
    }

    fn spacing(&self, variable: usize, axis: usize, indices: Range<usize>) -> Option<Spacing> {
        coordinates::spacing(&self.file, self.file.coordinate(&self.entries[variable], axis)?, indices)
    }

    fn by_map(&self) -> Result<Option<Box<dyn Reader>>> {
        let differs = self.variables.iter().any(|variable| variable.misorder.is_some());
        differs.then(|| Self::read_entries(self.file.clone(), coordinates::with_map_last)).transpose()
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }

    fn streams(&self) -> bool {
        true
    }

    fn unpacks_ahead(&self, variable: usize) -> bool {
        self.file.is_hdf5() || self.variables[variable].stored_axes.is_some()
    }
}
