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
    engine::field::{
        Shape,
        geo::{Frame, Geo},
    },
    format::{
        crs::Crs,
        model::{Cache, Coordinate, Dimension, Metadata, Native, Part, Reader, Spacing, Survey, Variable},
        storage::Blob,
    },
};

struct NetCdf {
    file: Arc<File>,
    /// The entry behind each variable.
    entries: Vec<Entry>,
    variables: Vec<Variable>,
    notices: Vec<String>,
    /// Of the variable that was asked about last, since it is the same for every slice.
    metadata: Cache<Metadata>,
}

pub fn open(blob: Blob) -> Result<Box<dyn Reader>> {
    let file = File::open(&blob)?;
    let referenced: HashSet<&str> =
        file.entries.iter().flat_map(|entry| file.referenced(entry)).map(|entry| &*entry.path).collect();
    let (mut entries, mut variables) = (vec![], vec![]);
    for entry in &file.entries {
        if let Some(mut variable) = describe(entry).with_context(|| format!("the variable {}", entry.path))? {
            variable.is_auxiliary |= referenced.contains(&*entry.path);
            variable.misorder = coordinates::misorder(&file, entry);
            variables.push(variable);
            entries.push(entry.clone());
        }
    }
    ensure!(!variables.is_empty(), "the NetCDF file holds no array of numbers");
    let is_doubtful = |entry: &Entry| {
        let unit = coordinates::of_slice(&file, entry).and_then(coordinates::unit);
        unit.is_some_and(|metres| metres != 1.0) && mapping::has_bare_false_origin(&file, entry)
    };
    let doubt =
        "the coordinates are not in metres, but their false easting and northing are taken to be, as GDAL takes them";
    let notices = Vec::from_iter(entries.iter().any(is_doubtful).then(|| doubt.into()));
    Ok(Box::new(NetCdf { file: Arc::new(file), entries, variables, notices, metadata: Cache::default() }))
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
        let (file, entry) = (&*self.file, &self.entries[part.variable]);
        let mut coding = Packing::of(&entry.variable).coding.under(part.rules);
        if file.is_hdf5() {
            return part.read_chunks(&VariableChunks::new(file, entry), &coding, cells);
        }
        coding.big_endian = true;
        file.locate(entry, part.index).read(&file.blob, &coding, part.window, cells)
    }

    fn metadata(&self, variable: usize, _index: &[usize]) -> Result<Metadata> {
        self.metadata.get(variable, || {
            let (file, entry) = (&self.file, &self.entries[variable]);
            let mut crs = mapping::read(file, entry);
            let grid = coordinates::grid(file, entry, self.variables[variable].shape, crs.as_ref())?;
            let ground = crs.as_ref().map(Crs::ground).unwrap_or_default();
            // Files that were regridded to longitude and latitude often keep the mapping of their old projection.
            if let (Some(Frame::LonLat), Some(Frame::Metres(_))) =
                (grid.as_ref().map(|grid| &grid.frame), crs.as_ref().map(Crs::frame))
            {
                crs = crs.and_then(|crs| crs.datum).map(|datum| Crs::geographic(&datum));
            }
            Ok(Metadata {
                geo: Geo { grid, ground, ..Geo::default() },
                crs,
                is_placed_otherwise: coordinates::has_own_positions(file, entry),
                nodata: Packing::of(&entry.variable).declared_fill,
                native: Native::new(Arc::new(Surroundings { file: file.clone(), entry: entry.clone() })),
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

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }

    fn streams(&self) -> bool {
        true
    }

    fn unpacks_ahead(&self, _variable: usize) -> bool {
        self.file.is_hdf5()
    }
}
