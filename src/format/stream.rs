//! A selection as the engine's source, and an output as its sink.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{model::Blur, output::Output, rows::SliceRows, selection::Selection, storage::ScratchFile};
use crate::engine::{
    self, ErrorKind,
    field::{Field, Shape, Window},
    stream::{Scratch, Sink, Source},
};

fn for_engine<T>(result: Result<T>) -> engine::Result<T> {
    result.map_err(|error| engine::Error::new(ErrorKind::Io, format!("{error:#}")))
}

pub struct Reading<'a> {
    selection: &'a Selection,
    /// The slice that was read last.
    open: (usize, SliceRows),
    /// Of the slices before it.
    notices: Vec<String>,
}

impl<'a> Reading<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        Self { selection, open: (0, selection.rows(0)), notices: Vec::new() }
    }

    /// What the user should know about the cells read so far. The same may be said several times.
    pub fn notices(&self) -> Vec<String> {
        [self.notices.clone(), self.open.1.notices()].concat()
    }

    fn rows(&mut self, slice: usize) -> &mut SliceRows {
        if self.open.0 != slice {
            let (_, finished) = std::mem::replace(&mut self.open, (slice, self.selection.rows(slice)));
            let news: Vec<_> = finished.notices().into_iter().filter(|notice| !self.notices.contains(notice)).collect();
            self.notices.extend(news);
        }
        &mut self.open.1
    }
}

impl Source for Reading<'_> {
    fn shape(&self) -> Shape {
        self.selection.shape()
    }

    fn slices(&self) -> usize {
        self.selection.slices()
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> engine::Result<()> {
        for_engine(self.rows(slice).read_less(window, offset, values))
    }

    fn is_finer_than_f32(&self) -> bool {
        self.selection.is_finer_than_f32()
    }

    fn obstacle(&self) -> Option<String> {
        let why = "this file cannot be read in bands, as .npy and TIFF can; convert it, or take a window of it";
        (!self.selection.streams()).then(|| why.to_owned())
    }
}

/// Where a result goes.
pub enum Destination<'a> {
    Nowhere,
    Own(&'a mut Output),
    /// The unfinished file at `shared`, which another process created for `path`.
    Joined {
        shared: &'a Path,
        path: &'a Path,
        selection: &'a Selection,
        blur: Blur,
    },
}

pub struct Writing<'a> {
    destination: Destination<'a>,
    shape: Shape,
    scratch_folder: PathBuf,
    /// A slice that is coming in bands, for a format that takes it only whole.
    gathered: Option<(usize, Field)>,
}

impl<'a> Writing<'a> {
    /// Scratch files go beside `path`, since the system's temporary folder is often small, or is memory itself.
    pub fn new(destination: Destination<'a>, shape: Shape, path: Option<&Path>) -> Self {
        let beside = path.and_then(|path| Some(std::path::absolute(path).ok()?.parent()?.to_owned()));
        Self { destination, shape, scratch_folder: beside.unwrap_or_else(std::env::temp_dir), gathered: None }
    }

    /// Hands on what it still holds. The output can then be committed.
    pub fn finish(&mut self) -> Result<()> {
        match (self.gathered.take(), &mut self.destination) {
            (Some((slice, field)), Destination::Own(output)) => output.write(slice, &field),
            _ => Ok(()),
        }
    }

    fn write_rows(&mut self, slice: usize, first_row: usize, values: &[f32]) -> Result<()> {
        match &mut self.destination {
            Destination::Nowhere => Ok(()),
            Destination::Own(output) if output.streams() => output.rows(slice)?.write(first_row, values),
            Destination::Own(_) => self.gather(slice, first_row, values),
            Destination::Joined { shared, path, selection, blur } => {
                Output::join(shared, path, selection, *blur, slice)?.write(first_row, values)
            }
        }
    }

    fn gather(&mut self, slice: usize, first_row: usize, values: &[f32]) -> Result<()> {
        let mut field = match self.gathered.take_if(|(gathering, _)| *gathering == slice) {
            Some((_, field)) => field,
            None => self.finish().and_then(|()| Ok(Field::zeros(self.shape)?))?,
        };
        field.set_rows(first_row, values);
        self.gathered = Some((slice, field));
        Ok(())
    }
}

impl Sink for Writing<'_> {
    fn write(&mut self, slice: usize, first_row: usize, values: &[f32]) -> engine::Result<()> {
        for_engine(self.write_rows(slice, first_row, values))
    }

    fn write_field(&mut self, slice: usize, field: &Field) -> engine::Result<()> {
        self.gathered.take_if(|(gathering, _)| *gathering == slice);
        for_engine(self.finish())?;
        match &mut self.destination {
            Destination::Own(output) => for_engine(output.write(slice, field)),
            _ => self.write(slice, 0, field.values()),
        }
    }

    fn obstacle(&self) -> Option<String> {
        let is_built_in_memory = matches!(&self.destination, Destination::Own(output) if !output.streams());
        is_built_in_memory.then(|| "only .npy, TIFF and FITS files are written in bands".to_owned())
    }

    fn buffered_bytes(&self) -> u64 {
        if let Destination::Own(output) = &self.destination { output.buffered_bytes() } else { 0 }
    }

    fn scratch(&self, shape: Shape) -> engine::Result<Box<dyn Scratch>> {
        Ok(Box::new(ScratchFile::new(&self.scratch_folder, shape)?))
    }
}
