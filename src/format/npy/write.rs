//! Writes .npy, little-endian and in C order, and .npz.

use std::io::{BufWriter, Write};

use anyhow::Result;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::archive::Members;
use super::read::MAGIC;
use crate::format::model::{Description, Draft, Encoding, RawFile, Sample};
use crate::format::storage::{DEFLATE_LEVEL, permute};

pub fn draft(description: &Description) -> Result<Draft> {
    let (encoding, notice) = encoding(description)?;
    let (axes, lengths) = (description.stored_axes(), stored_lengths(description));
    let mut raw = RawFile::default();
    raw.push_bytes(header(encoding.sample, &lengths));
    let array = raw.push_cells(0, lengths, vec![encoding]);
    array.layout = array.layout.seen_as(&axes);
    Ok(Draft { notices: Vec::from_iter(notice), ..Draft::raw(raw) })
}

pub fn draft_archive(fields: &[Description]) -> Result<Draft> {
    let (mut arrays, mut notices) = (vec![], vec![]);
    for field in fields {
        let (encoding, notice) = encoding(field)?;
        arrays.push((
            format!("{}.npy", field.variable.name),
            header(encoding.sample, &stored_lengths(field)),
            encoding,
            field.lengths(),
            field.stored_axes(),
        ));
        notices.extend(notice);
    }
    let input = fields[0].metadata.native.get::<Members>();
    let mut others = input.as_ref().map_or(vec![], |input| input.names.iter().cloned().enumerate().collect());
    others.retain(|(_, name)| arrays.iter().all(|(own, ..)| own != name));
    let left_out = others
        .extract_if(.., |_| !fields[0].keeps_rest)
        .map(|(_, name)| name.trim_end_matches(".npy").into())
        .collect();
    let stays_compressed = fields[0].keeps_compression() && input.as_ref().is_some_and(|input| input.is_compressed);
    let options = match fields[0].storage.deflates() || stays_compressed {
        true => SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(DEFLATE_LEVEL.into())),
        false => SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
    };
    let copies_fields = input.is_some();
    let draft = Draft::spooled(move |spools, file| {
        let mut archive = ZipWriter::new(BufWriter::new(file.file()));
        for ((name, header, encoding, lengths, axes), spool) in arrays.into_iter().zip(spools) {
            archive.start_file(name, options.large_file(true))?;
            archive.write_all(&header)?;
            if axes.is_sorted() {
                spool.bands().try_for_each(|(slice, band)| {
                    anyhow::Ok(archive.write_all(&encoding.encode(&spool.read(slice, band)?)?)?)
                })?;
                continue;
            }
            // One index of the input's slowest dimension at a time.
            let mut order = Vec::from_iter(0..axes.len());
            order.sort_by_key(|&axis| axes[axis]);
            let mut region = Vec::from_iter(lengths.iter().map(|&len| 0..len));
            for index in 0..lengths[order[0]] {
                region[order[0]] = index..index + 1;
                let (part, bytes) =
                    (Vec::from_iter(region.iter().map(|range| range.len())), spool.read_region(&region)?);
                archive.write_all(&permute(encoding.sample.bytes(), &part, &encoding.encode(&bytes)?, &order))?;
            }
        }
        if let Some(input) = input {
            let mut input = ZipArchive::new(input.blob.reader())?;
            others.into_iter().try_for_each(|(number, _)| archive.raw_copy_file(input.by_index_raw(number)?))?;
        }
        Ok(archive.finish()?.flush()?)
    });
    Ok(Draft { notices, left_out, copies_fields, ..draft })
}

/// In the input's order.
fn stored_lengths(description: &Description) -> Vec<usize> {
    let mut lengths = description.lengths();
    description.stored_axes().into_iter().zip(description.lengths()).for_each(|(axis, len)| lengths[axis] = len);
    lengths
}

/// A missing float is NaN. A missing integer is the input's nodata, which only the notice can declare.
fn encoding(description: &Description) -> Result<(Encoding, Option<String>)> {
    description.ensure_unpacked()?;
    let encoding = Encoding { big_endian: false, ..description.encoding(description.sample())? };
    let fill = if encoding.sample.is_float() || encoding.sample == Sample::Bool { None } else { encoding.fill };
    let notice = fill.map(|fill| format!("NumPy's integers cannot be missing, so missing cells are stored as {fill}"));
    Ok((encoding.with_fill(fill), notice))
}

fn header(sample: Sample, lengths: &[usize]) -> Vec<u8> {
    let kind = match sample {
        Sample::Bool => 'b',
        _ if sample.is_float() => 'f',
        _ if sample.is_unsigned() => 'u',
        _ => 'i',
    };
    let order = if sample.bytes() == 1 { '|' } else { '<' };
    let shape = lengths.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let text = format!("{{'descr': '{order}{kind}{}', 'fortran_order': False, 'shape': ({shape}), }}", sample.bytes());
    // Magic, version and length take 10 bytes, and the data starts on a multiple of 64.
    let len = (10 + text.len() + 1).next_multiple_of(64) - 10;
    let text = format!("{text:<0$}\n", len - 1);
    [MAGIC, &[1, 0], &(len as u16).to_le_bytes(), text.as_bytes()].concat()
}
