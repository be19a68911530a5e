//! Writes a TIFF whose blocks are compressed, tiled or interleaved, from a result that is complete.

use std::io::{Seek, SeekFrom};
use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::image::{self, DIFFERENCES, FLOAT_BYTES, Image};
use super::{codec, pyramid};
use crate::engine::field::Window;
use crate::format::model::{Spool, StorageOptions};
use crate::format::storage::{AtomicFile, deflate, folder_for_scratch, pieces_at_once, transpose, write_all_at};

/// `images` are pages, or else a COG's levels.
pub fn write(images: &[Image], spools: &[Spool], storage: StorageOptions, file: &AtomicFile) -> Result<()> {
    let mut overviews: Vec<Spool> = vec![];
    let smaller_levels = if storage.is_cog { &images[1..] } else { &[] };
    for level in smaller_levels {
        overviews.push(pyramid::shrink(
            overviews.last().unwrap_or(&spools[0]),
            level,
            &folder_for_scratch(Some(file.path())),
        )?);
    }
    let spool_of = |number: usize| {
        number.checked_sub(1).and_then(|level| overviews.get(level)).unwrap_or(&spools[images[number].field])
    };
    let mut order: Vec<usize> = (0..images.len()).collect();
    if storage.is_cog {
        order.reverse();
    }
    let blocks_of = |number: usize| images[number].blocks().into_iter().map(move |block| (number, block));
    let blocks: Vec<_> = order.into_iter().flat_map(blocks_of).collect();

    let preamble = if storage.is_cog { pyramid::PREAMBLE } else { "" };
    let (form, mut end) = image::measure(images, preamble);
    let mut places: Vec<Vec<Range<u64>>> = vec![vec![]; images.len()];
    file.file().seek(SeekFrom::Start(end))?;
    let largest = images.iter().map(|image| image.bytes_of(&image.blocks()[0])).max().unwrap_or(1);
    file.write_with(|out| {
        for blocks in blocks.chunks(pieces_at_once(storage.room, largest)) {
            let packed = blocks.par_iter().map(|(number, block)| pack(&images[*number], spool_of(*number), block));
            for ((number, _), bytes) in blocks.iter().zip(packed.collect::<Result<Vec<_>>>()?) {
                // A COG has a tile's length before it, and its last bytes again after it.
                let frame = if storage.is_cog { 4 } else { 0 };
                out.write_all(&(bytes.len() as u32).to_le_bytes()[..frame])?;
                out.write_all(&bytes)?;
                out.write_all(&bytes[bytes.len() - frame..])?;
                let start = end + frame as u64;
                places[*number].push(start..start + bytes.len() as u64);
                end = start + (bytes.len() + frame) as u64;
            }
        }
        Ok(())
    })?;
    let directories: Vec<_> = images.iter().zip(&places).map(|(image, places)| image.directory(places)).collect();
    Ok(write_all_at(file.file(), &form.header(preamble, &directories), 0)?)
}

fn pack(image: &Image, spool: &Spool, block: &(Range<usize>, Window)) -> Result<Vec<u8>> {
    let (bands, window) = block.clone();
    let (size, samples) = (image.sample_bytes(), bands.len());
    let row_bytes = image.block.cols * samples * size;
    let mut bytes = vec![0; image.bytes_of(block)];
    for band in bands.clone() {
        let mut values = spool.read(image.first_slice + band, window)?;
        if image.alpha == Some(band) {
            let colours = spool.read(image.first_slice, window)?;
            values.iter_mut().zip(colours).filter(|(_, colour)| colour.is_nan()).for_each(|(alpha, _)| *alpha = 0.0);
        }
        let (stored, target) = (image.encodings[band].encode(&values)?, &mut bytes[(band - bands.start) * size..]);
        for (row, stored) in stored.chunks(window.cols * size).enumerate() {
            let target = &mut target[row * row_bytes..];
            match samples {
                1 => target[..stored.len()].copy_from_slice(stored),
                _ => transpose(size, [1, window.cols], stored, [0, 1], target, [0, samples]),
            }
        }
    }
    let big_endian = image.encodings[0].big_endian;
    for row in bytes.chunks_mut(row_bytes) {
        match image.predictor {
            Some(DIFFERENCES) => codec::take_differences(row, samples, size, big_endian),
            Some(FLOAT_BYTES) => codec::scatter_float_bytes(row, samples, size, big_endian),
            _ => {}
        }
    }
    Ok(if image.predictor.is_some() { deflate(&bytes)? } else { bytes })
}
