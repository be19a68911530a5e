//! Gathers a NetCDF-4 output's rows into chunks, which another thread packs and writes while the smoothing goes on.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, ensure};

use super::file::Stored;
use super::hdf5::Hdf5;
use super::hdf5_chunks::{self, Chunk};
use super::outline::{Content, Outline};
use super::rechunk::Waiting;
use crate::engine::field::Window;
use crate::format::model::{Description, Stream, pieces};
use crate::format::storage::{FileArray, folder_for_scratch, guarded, pieces_at_once};

/// How the rows of a field are gathered: into bands of one slice, which are its chunks unless it keeps the input's.
struct FieldChunks {
    variable: usize,
    /// With the rows and the columns last.
    layout: FileArray,
    /// Which of the variable's dimensions each of the layout's is. One of a single dimension has none for the rows.
    axes: Vec<usize>,
    /// The lengths of a band, in the variable's order.
    band: Vec<usize>,
    band_rows: usize,
}

/// All that is known before the file is made.
pub struct ChunkPlan {
    outline: Outline,
    storage: Vec<Stored>,
    /// By the numbers of the fields.
    chunking: BTreeMap<usize, FieldChunks>,
    room: u64,
}

/// A field, a slice and a band.
type ChunkKey = (usize, usize, usize);

struct PartialChunk {
    bytes: Vec<u8>,
    has_row: Vec<bool>,
}

enum Message {
    Chunk(usize, Chunk),
    Finish,
}

struct Chunked {
    chunking: BTreeMap<usize, FieldChunks>,
    gathering: HashMap<ChunkKey, PartialChunk>,
    /// Chunks that are written already. If the work starts over, their rows come again and are ignored.
    sent: HashSet<ChunkKey>,
    writer: Option<(SyncSender<Message>, JoinHandle<Result<()>>)>,
}

impl ChunkPlan {
    pub fn new(outline: Outline, fields: &[Description]) -> Self {
        let storage: Vec<Stored> =
            outline.variables.iter().map(|array| hdf5_chunks::storage(&outline, array, fields)).collect();
        let mut chunking = BTreeMap::new();
        for (variable, array) in outline.variables.iter().enumerate() {
            let Content::Field(field) = &array.content else { continue };
            let (shape, size) = (outline.shape(array), array.dtype.size().unwrap_or(1));
            let axes = hdf5_chunks::stored_axes(&fields[*field], shape.len());
            let band = hdf5_chunks::bands(&shape, &axes);
            let lengths =
                (axes.len() < 2).then_some(1).into_iter().chain(axes.iter().map(|&axis| shape[axis] as usize));
            let band_rows = axes.iter().nth_back(1).map_or(1, |&rows| band[rows]);
            chunking.insert(
                *field,
                FieldChunks { variable, layout: FileArray::dense(0, lengths.collect(), size), axes, band, band_rows },
            );
        }
        Self { outline, storage, chunking, room: fields[0].storage.room }
    }

    pub fn start(self, path: &Path) -> Box<dyn Stream> {
        let Self { outline, storage, chunking, room } = self;
        let largest = chunking.values().map(|field| field.band_rows * field.row_bytes()).max().unwrap_or(0);
        let at_once = pieces_at_once(room, largest);
        let (sender, receiver) = sync_channel(at_once);
        let path = PathBuf::from(path);
        let rechunked = chunking.values().filter(|field| storage[field.variable].chunk.as_ref() != Some(&field.band));
        let rechunked: Vec<_> =
            rechunked.map(|field| (field.variable, field.axes.clone(), field.band.clone())).collect();
        let writer = thread::spawn(move || {
            guarded(|| {
                let scratch =
                    tempfile::tempfile_in(folder_for_scratch(Some(&path))).context("a temporary file beside it")?;
                let (mut waiting, mut end) = (BTreeMap::new(), 0);
                for (variable, axes, band) in rechunked {
                    let array = &outline.variables[variable];
                    waiting.insert(
                        variable,
                        Waiting::new(&scratch, &mut end, &outline.shape(array), array.dtype.size()?, axes, band),
                    );
                }
                write(Hdf5::create(&path, &outline, &storage)?, &waiting, &receiver, at_once, room)
            })
        });
        Box::new(Chunked { chunking, gathering: HashMap::new(), sent: HashSet::new(), writer: Some((sender, writer)) })
    }
}

/// The writing thread. If the sender is dropped before `Finish`, the file stays unfinished.
fn write(
    file: Hdf5,
    waiting: &BTreeMap<usize, Waiting>,
    messages: &Receiver<Message>,
    at_once: usize,
    room: u64,
) -> Result<()> {
    while let Ok(first) = messages.recv() {
        let mut chunks = vec![];
        for message in [first].into_iter().chain(messages.try_iter()).take(at_once) {
            match message {
                Message::Chunk(variable, band) if let Some(field) = waiting.get(&variable) => field.add(&band)?,
                Message::Chunk(variable, chunk) => chunks.push((variable, chunk)),
                Message::Finish => {
                    file.write_chunks(chunks)?;
                    waiting
                        .iter()
                        .try_for_each(|(&variable, field)| file.copy(variable, |part| field.read(part), room))?;
                    return file.finish(room);
                }
            }
        }
        file.write_chunks(chunks)?;
    }
    Ok(())
}

impl FieldChunks {
    fn row_bytes(&self) -> usize {
        self.layout.strides[self.layout.strides.len() - 2] as usize
    }

    fn rows(&self) -> usize {
        self.layout.lengths[self.layout.lengths.len() - 2]
    }

    fn place(&self, slice: usize, band: usize) -> Vec<u64> {
        let region = self.layout.region(slice, Window::new(band..band + 1, 0..1));
        let mut place = vec![0; self.axes.len()];
        self.axes.iter().rev().zip(region.iter().rev()).for_each(|(&axis, range)| place[axis] = range.start as u64);
        place
    }
}

impl Chunked {
    fn send(&mut self, message: Message) -> Result<()> {
        match &self.writer {
            Some((sender, _)) if sender.send(message).is_ok() => Ok(()),
            _ => self.join().and(Err(anyhow!("its writer has stopped"))),
        }
    }

    fn join(&mut self) -> Result<()> {
        let Some((sender, writer)) = self.writer.take() else { return Ok(()) };
        drop(sender);
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Stream for Chunked {
    fn write(&mut self, field: usize, slice: usize, first_row: usize, bytes: &[u8]) -> Result<()> {
        let chunking = &self.chunking[&field];
        let (row_bytes, band_rows) = (chunking.row_bytes(), chunking.band_rows);
        let mut complete = vec![];
        for rows in pieces(first_row..first_row + bytes.len() / row_bytes, band_rows) {
            let (band, top) = (rows.start / band_rows, rows.start % band_rows);
            let key = (field, slice, band);
            if self.sent.contains(&key) {
                continue;
            }
            let mut chunk = self.gathering.remove(&key).unwrap_or_else(|| PartialChunk {
                bytes: vec![0; band_rows * row_bytes],
                has_row: vec![false; band_rows.min(chunking.rows() - band * band_rows)],
            });
            let len = rows.len() * row_bytes;
            chunk.bytes[top * row_bytes..][..len]
                .copy_from_slice(&bytes[(rows.start - first_row) * row_bytes..][..len]);
            chunk.has_row[top..][..rows.len()].fill(true);
            if chunk.has_row.contains(&false) {
                self.gathering.insert(key, chunk);
            } else {
                self.sent.insert(key);
                complete.push(Message::Chunk(
                    chunking.variable,
                    Chunk { place: chunking.place(slice, band), bytes: chunk.bytes },
                ));
            }
        }
        complete.into_iter().try_for_each(|message| self.send(message))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        ensure!(self.gathering.is_empty(), "some rows of the result never came");
        self.send(Message::Finish)?;
        self.join()
    }
}

impl Drop for Chunked {
    fn drop(&mut self) {
        // The file is given up, and so is whatever went wrong with it.
        let _ = self.join();
    }
}
