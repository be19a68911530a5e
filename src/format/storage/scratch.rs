//! A file in which a slice waits between two passes. It has no name, so nothing is left however the process ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::engine::field::Shape;
use crate::engine::stream::Scratch;
use crate::engine::{Error, ErrorKind, Result};

pub struct ScratchFile {
    file: File,
    cols: usize,
    folder: PathBuf,
}

impl ScratchFile {
    pub fn new(folder: &Path, shape: Shape) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(|cause| failure("create", folder, &cause))?;
        file.set_len(shape.bytes()).map_err(|cause| failure("create", folder, &cause))?;
        Ok(Self { file, cols: shape.cols, folder: folder.to_owned() })
    }

    fn at(&mut self, row: usize) -> io::Result<&mut File> {
        self.file.seek(SeekFrom::Start(Shape::new(row, self.cols).bytes()))?;
        Ok(&mut self.file)
    }
}

impl Scratch for ScratchFile {
    fn read_rows(&mut self, first_row: usize, values: &mut [f32]) -> Result<()> {
        let read = self.at(first_row).and_then(|file| file.read_exact(bytemuck::cast_slice_mut(values)));
        read.map_err(|cause| failure("read", &self.folder, &cause))
    }

    fn write_rows(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        let written = self.at(first_row).and_then(|file| file.write_all(bytemuck::cast_slice(values)));
        written.map_err(|cause| failure("write", &self.folder, &cause))
    }
}

fn failure(verb: &str, folder: &Path, cause: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot {verb} a temporary file in {}: {cause}", folder.display()))
}
