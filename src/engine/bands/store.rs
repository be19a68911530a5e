//! Where a field waits between passes.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};

use crate::engine::field::{Field, RowSink, RowSource, Shape, Window};

pub trait Store: RowSource + RowSink {}

impl<T: RowSource + RowSink> Store for T {}

#[derive(Clone, Debug)]
pub enum Scratch {
    Memory,
    /// Files in this folder. They have no name, so nothing is left however the process ends.
    Folder(PathBuf),
}

impl Scratch {
    pub fn create(&self, shape: Shape) -> Result<Box<dyn Store>> {
        Ok(match self {
            Self::Memory => Box::new(Field::zeros(shape)?),
            Self::Folder(folder) => {
                let name = format!("a temporary file in {}", folder.display());
                Box::new(RawFile {
                    file: tempfile::tempfile_in(folder).with_context(|| format!("cannot create {name}"))?,
                    shape,
                    name,
                })
            }
        })
    }
}

struct RawFile {
    file: File,
    shape: Shape,
    name: String,
}

impl RawFile {
    fn at(&mut self, row: usize) -> std::io::Result<&mut File> {
        self.file.seek(SeekFrom::Start(Shape::new(row, self.shape.cols).bytes()))?;
        Ok(&mut self.file)
    }
}

impl RowSource for RawFile {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn read(&mut self, window: Window, values: &mut [f32]) -> Result<()> {
        assert_eq!(window.cols, self.shape.cols, "bands are of whole rows");
        let read = self.at(window.row).and_then(|file| file.read_exact(bytemuck::cast_slice_mut(values)));
        read.with_context(|| format!("cannot read {}", self.name))
    }
}

impl RowSink for RawFile {
    fn write(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        let written = self.at(first_row).and_then(|file| file.write_all(bytemuck::cast_slice(values)));
        written.with_context(|| format!("cannot write {}", self.name))
    }
}
