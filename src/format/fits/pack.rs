//! Tile-compresses the images that replace compressed ones. Each row is a tile under GZIP_2, which loses nothing.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::Result;
use fitskit::HeaderValue;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::header::{BLOCK, Card, Header, card};
use crate::format::model::{Draft, RawFile, Sample};
use crate::format::storage::folder_for_scratch;

/// A tile's length and its place in the heap.
const ENTRY_BYTES: u64 = 16;

/// An image in the uncompressed file.
pub struct Plain {
    /// With its header and its padding.
    pub bytes: Range<u64>,
    /// Where its cells start.
    pub cells: u64,
    /// All but those of its structure.
    pub cards: Vec<Card>,
    /// The fastest first.
    pub axes: Vec<usize>,
    pub sample: Sample,
}

/// `raw` is written to a scratch file, and copied from there with `images` compressed.
pub fn draft(raw: RawFile, images: Vec<Plain>) -> Draft {
    Draft::spooled(move |spools, file| {
        let mut plain = &tempfile::tempfile_in(folder_for_scratch(Some(file.path())))?;
        raw.start(plain)?;
        raw.arrays.values().zip(spools).try_for_each(|(array, spool)| array.write_all(plain, spool))?;
        let mut done = plain.seek(SeekFrom::Start(0))?;
        for image in images {
            io::copy(&mut plain.take(image.bytes.start - done), &mut file.file())?;
            image.pack(plain, file.file())?;
            done = plain.seek(SeekFrom::Start(image.bytes.end))?;
        }
        io::copy(&mut plain, &mut file.file())?;
        Ok(())
    })
}

impl Plain {
    fn tiles(&self) -> u64 {
        self.axes[1..].iter().product::<usize>() as u64
    }

    fn pack(&self, mut plain: &File, out: &File) -> Result<()> {
        let (size, mut out) = (self.sample.bytes(), BufWriter::new(out));
        let (start, before_heap) = (out.stream_position()?, self.header(0).len() as u64 + ENTRY_BYTES * self.tiles());
        out.seek(SeekFrom::Start(start + before_heap))?;
        plain.seek(SeekFrom::Start(self.cells))?;
        let (mut row, mut table, mut heap) = (vec![0; self.axes[0] * size], vec![], 0);
        for _ in 0..self.tiles() {
            plain.read_exact(&mut row)?;
            let mut gzip = GzEncoder::new(vec![], Compression::fast());
            gzip.write_all(&Vec::from_iter((0..size).flat_map(|rank| row[rank..].iter().step_by(size).copied())))?;
            let tile = gzip.finish()?;
            out.write_all(&tile)?;
            table.extend([tile.len() as u64, heap].into_iter().flat_map(u64::to_be_bytes));
            heap += tile.len() as u64;
        }
        let len = (before_heap + heap).next_multiple_of(BLOCK);
        out.write_all(&vec![0; (len - before_heap - heap) as usize])?;
        out.seek(SeekFrom::Start(start))?;
        out.write_all(&[self.header(heap), table].concat())?;
        out.seek(SeekFrom::Start(start + len))?;
        Ok(out.flush()?)
    }

    fn header(&self, heap: u64) -> Vec<u8> {
        let integer = |key: &str, value: u64| card(key, HeaderValue::Integer(value as i64));
        let text = |key: &str, value: &str| card(key, HeaderValue::String(value.into()));
        let sizes =
            [("NAXIS1", ENTRY_BYTES), ("NAXIS2", self.tiles()), ("PCOUNT", heap), ("GCOUNT", 1), ("TFIELDS", 1)];
        let mut cards = vec![text("XTENSION", "BINTABLE"), integer("BITPIX", 8), integer("NAXIS", 2)];
        cards.extend(sizes.map(|(key, value)| integer(key, value)));
        cards.extend([
            text("TTYPE1", "COMPRESSED_DATA"),
            text("TFORM1", "1QB"),
            card("ZIMAGE", HeaderValue::Logical(true)),
        ]);
        let bits = self.sample.bytes() as i64 * if self.sample.is_float() { -8 } else { 8 };
        cards.extend([card("ZBITPIX", HeaderValue::Integer(bits)), integer("ZNAXIS", self.axes.len() as u64)]);
        for (&len, axis) in self.axes.iter().zip(1..) {
            cards.push(integer(&format!("ZNAXIS{axis}"), len as u64));
            cards.push(integer(&format!("ZTILE{axis}"), if axis == 1 { len as u64 } else { 1 }));
        }
        cards.push(text("ZCMPTYPE", "GZIP_2"));
        cards.extend(self.sample.is_float().then(|| text("ZQUANTIZ", "NONE")));
        Header { cards: [cards.concat(), self.cards.clone()].concat(), ..Header::default() }.to_bytes()
    }
}
