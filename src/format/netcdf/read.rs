//! Reads the arrays of numbers in a NetCDF file.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::chunks::VariableChunks;
use super::file::{File, InputVariable};
use crate::engine::domain::Spacing;
use crate::format::cf::{Catalog, Packing};
use crate::format::model::{Coordinate, Metadata, Native, Reader, SliceWindow, Survey, Variable};
use crate::format::storage::Blob;

struct NetCdf {
    file: Arc<File>,
    catalog: Catalog,
}

pub fn open(blob: Blob) -> Result<Box<dyn Reader>> {
    reader(Arc::new(File::open(&blob)?), false)
}

fn reader(file: Arc<File>, map_last: bool) -> Result<Box<dyn Reader>> {
    Ok(Box::new(NetCdf { catalog: Catalog::new(file.header.clone(), map_last)?, file }))
}

impl Reader for NetCdf {
    fn variables(&self) -> &[Variable] {
        self.catalog.variables()
    }

    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        let (file, variable) = (&*self.file, &self.variables()[wanted.variable]);
        let entry = file.entry(&variable.name);
        let mut coding = Packing::of(file.declaration(entry)).coding.under(wanted.overrides);
        if self.unpacks_ahead(wanted.variable) {
            file.ensure_unpackable(entry)?;
            let chunks = VariableChunks::new(file, entry, variable.stored_axes.as_deref());
            return wanted.read_chunks(&chunks, &coding, cells);
        }
        coding.big_endian = true;
        file.locate(entry, wanted.index).read(&file.blob, &coding, wanted.window, cells)
    }

    fn metadata(&self, variable: usize, index: &[usize]) -> Result<Metadata> {
        let surroundings = InputVariable { file: self.file.clone(), path: self.variables()[variable].name.clone() };
        Ok(Metadata { native: Native::new(Arc::new(surroundings)), ..self.catalog.metadata(variable, index)? })
    }

    fn coordinate(&self, variable: usize, axis: usize, index: usize) -> Option<Coordinate> {
        self.catalog.coordinate(variable, axis, index)
    }

    fn spacing(&self, variable: usize, axis: usize, indices: Range<usize>) -> Option<Spacing> {
        self.catalog.spacing(variable, axis, indices)
    }

    fn by_map(&self) -> Result<Option<Box<dyn Reader>>> {
        let differs = self.variables().iter().any(|variable| variable.misorder.is_some());
        differs.then(|| reader(self.file.clone(), true)).transpose()
    }

    fn notices(&self) -> Vec<String> {
        self.catalog.notices()
    }

    fn streams(&self) -> bool {
        true
    }

    fn unpacks_ahead(&self, variable: usize) -> bool {
        self.file.is_hdf5() || self.variables()[variable].stored_axes.is_some()
    }
}
