//! A selection as the engine's source, and an output as its sink.

use std::path::PathBuf;

use anyhow::Result;

use super::output::RowWriter;
use super::rows::SliceRows;
use super::selection::Selection;
use super::storage::ScratchFile;
use crate::engine::field::{Field, Shape, Window};
use crate::engine::stream::{Scratch, Sink, Source};
use crate::engine::{self, ErrorKind};

fn for_engine<T>(result: Result<T>) -> engine::Result<T> {
    result.map_err(|error| engine::Error::new(ErrorKind::Io, format!("{error:#}")))
}

pub struct Reading {
    selection: Selection,
    /// The slice that was read last.
    open: (usize, SliceRows),
    /// Of the slices before it.
    notices: Vec<String>,
    /// The first slice, from when it is read ahead until it is asked for.
    first: Option<Field>,
    /// A field whose slices follow its own.
    next: Option<Box<Self>>,
}

impl Reading {
    pub fn new(selection: &Selection) -> Self {
        Self {
            selection: selection.clone(),
            open: (0, selection.rows(0)),
            notices: Vec::new(),
            first: None,
            next: None,
        }
    }

    /// With the slices of `next`, which has as many of the same shape, after its own.
    pub fn followed_by(self, next: &Selection) -> Self {
        Self { next: Some(Box::new(Self::new(next))), ..self }
    }

    /// Reads the first slice now, if that takes no more than `room` bytes, so that a run finds it ready.
    pub fn read_ahead(&mut self, room: u64) -> Result<()> {
        if self.shape().bytes() <= room {
            self.first = Some(self.read_field(0, self.shape().whole())?);
        }
        Ok(())
    }

    /// What the user should know about the cells read so far. The same may be said several times.
    pub fn notices(&self) -> Vec<String> {
        [self.notices.clone(), self.open.1.notices(), self.next.iter().flat_map(|next| next.notices()).collect()]
            .concat()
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

impl Source for Reading {
    fn shape(&self) -> Shape {
        self.selection.shape()
    }

    fn slices(&self) -> usize {
        self.selection.slices() + self.next.as_ref().map_or(0, |next| next.slices())
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> engine::Result<()> {
        if let (Some(next), Some(slice)) = (&mut self.next, slice.checked_sub(self.selection.slices())) {
            return next.read(slice, window, offset, values);
        }
        if let Some(first) = self.first.take()
            && slice == 0
            && offset == 0.0
        {
            first.copy_to(window, values);
            return Ok(());
        }
        for_engine(self.rows(slice).read_less(window, offset, values))
    }

    fn is_finer_than_f32(&self) -> bool {
        self.selection.is_finer_than_f32()
    }

    fn obstacle(&self) -> Option<String> {
        let why = "this file cannot be read in bands, being text or packed as a whole; convert it with -n 0, or take a window of it";
        (!self.selection.streams()).then(|| why.to_owned())
    }
}

/// Some fields of an output, one after the other, or nowhere.
pub struct Writing<'a> {
    pub cells: Option<&'a mut RowWriter>,
    pub fields: &'a [usize],
    /// Of each field.
    pub slices: usize,
    /// See [`super::Output::buffered_bytes`].
    pub buffered_bytes: u64,
    pub scratch_folder: PathBuf,
}

impl Sink for Writing<'_> {
    fn is_finer_than_f32(&self) -> bool {
        self.cells.as_ref().is_some_and(|cells| cells.is_finer_than_f32(self.fields[0]))
    }

    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> engine::Result<()> {
        let Some(cells) = &mut self.cells else { return Ok(()) };
        for_engine(cells.write(self.fields[slice / self.slices], slice % self.slices, first_row, offset, values))
    }

    fn obstacle(&self) -> Option<String> {
        (self.buffered_bytes > 0).then(|| {
            "this output is built in memory, where .npy, TIFF, NetCDF and FITS are written in bands".to_owned()
        })
    }

    fn buffered_bytes(&self) -> u64 {
        self.buffered_bytes
    }

    fn scratch(&self, shape: Shape) -> engine::Result<Box<dyn Scratch>> {
        Ok(Box::new(ScratchFile::new(&self.scratch_folder, shape)?))
    }
}
