//! Unpacks a tile-compressed image.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use fitskit::bintable::{BinCellValue, BinColumnType};
use fitskit::tile_compress::{CompressedImage, rice_compress_i32};
use fitskit::{BinTable, HeaderValue};

use super::hdu::Hdu;
use crate::engine::limits::{ensure_memory, format_bytes};
use crate::format::storage::{Blob, MAX_UNPACKED};

/// The pixels as an uncompressed image would store them.
pub fn unpack(hdu: &Hdu) -> Result<Blob> {
    let cells = hdu.header.axes("ZNAXIS")?.iter().fold(1u64, |cells, &len| cells.saturating_mul(len));
    let bytes = cells.saturating_mul(hdu.header.sample("ZBITPIX")?.bytes() as u64);
    ensure!(bytes <= MAX_UNPACKED, "it unpacks to more than the limit of {}", format_bytes(MAX_UNPACKED));
    let stored = hdu.stored_header.len() + hdu.data.len();
    ensure!(cells >> 16 <= stored, "it is truncated: {stored} bytes cannot hold {cells} pixels");
    // The decoder holds every pixel as 64 bits, and then in its own type.
    ensure_memory(8 * cells + 2 * bytes, "unpacking the image")?;
    let pixels = decode(hdu, bytes)
        .context("the compressed image is damaged, or of a kind that `funpack FILE` must unpack first")?;
    Ok(pixels.into())
}

fn decode(hdu: &Hdu, image_bytes: u64) -> Result<Vec<u8>> {
    let mut header = hdu.header.values.clone();
    let mut table = BinTable::from_header_and_vec(&header, hdu.data.head(usize::MAX)?)?;
    let bits = header.require_int("ZBITPIX")?;
    let method = hdu.header.text("ZCMPTYPE").unwrap_or_default();
    let has_scales = table.columns.iter().any(|column| column.name.trim() == "ZSCALE");
    let is_quantized = has_scales && hdu.header.text("ZQUANTIZ") != Some("NONE");
    ensure!(bits > 0 || has_scales || !hdu.header.has("ZSCALE"), "one ZSCALE for all its tiles is not supported");
    if bits < 0 && method == "GZIP_2" && !is_quantized {
        // The decoder undoes the shuffling of bytes only for integers, so let it take the floats for those.
        header.set("ZBITPIX", HeaderValue::Integer(-bits), None);
    } else if bits == -64 && method.starts_with("GZIP") && is_quantized {
        // Under gzip the decoder expects integers as wide as the floats, but they have 32 bits. Under Rice it knows.
        repack_as_rice(&mut table, method == "GZIP_2", image_bytes)?;
        header.set("ZCMPTYPE", HeaderValue::String("RICE_1".into()), None);
    }
    Ok(CompressedImage::from_bintable(&header, &table)?.decompress()?.pixels.to_bytes())
}

/// Replaces each gzipped tile of 32-bit integers, of which none is longer than `most` bytes.
fn repack_as_rice(table: &mut BinTable, is_shuffled: bool, most: u64) -> Result<()> {
    const RICE_BLOCK: usize = 32;
    let column =
        table.columns.iter().position(|column| column.name.trim() == "COMPRESSED_DATA").context("it has no tiles")?;
    let offset: usize = table.columns[..column].iter().map(|column| column.format.byte_size()).sum();
    let is_wide = matches!(table.columns[column].format, BinColumnType::VarQ(_));
    for row in 0..table.nrows {
        let BinCellValue::Bytes(packed) = table.get_cell(row, column)? else { continue };
        if packed.is_empty() {
            continue;
        }
        let mut bytes = vec![];
        flate2::bufread::GzDecoder::new(&packed[..]).take(most).read_to_end(&mut bytes)?;
        let count = bytes.len() / 4;
        let byte = |i: usize, rank: usize| bytes[if is_shuffled { rank * count + i } else { 4 * i + rank }];
        let values: Vec<i32> = (0..count).map(|i| i32::from_be_bytes([0, 1, 2, 3].map(|rank| byte(i, rank)))).collect();
        let repacked = rice_compress_i32(&values, RICE_BLOCK);
        // A cell of the table is the tile's length and its place in the heap.
        let cell = match [repacked.len(), table.heap.len()] {
            numbers if is_wide => numbers.map(|number| (number as u64).to_be_bytes()).concat(),
            [len, place] => [i32::try_from(len)?, i32::try_from(place)?].map(i32::to_be_bytes).concat(),
        };
        table.main_data[row * table.row_len + offset..][..cell.len()].copy_from_slice(&cell);
        table.heap.extend(repacked);
    }
    Ok(())
}
