//! The header and data units of a file.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::header::{BLOCK, Header};
use crate::format::model::Sample;
use crate::format::storage::Blob;

pub struct Hdu {
    pub header: Header,
    /// Without its padding.
    pub data: Blob,
    /// The header's own bytes.
    pub stored_header: Blob,
}

impl Hdu {
    pub fn is_compressed(&self) -> bool {
        self.header.values.get_bool("ZIMAGE") == Some(true)
    }

    /// The length of each axis of its image, the fastest first.
    pub fn axes(&self) -> Result<Vec<usize>> {
        let axes = self.header.axes(if self.is_compressed() { "ZNAXIS" } else { "NAXIS" })?;
        Ok(axes.into_iter().map(|len| len as usize).collect())
    }

    /// How its image is stored, once that is unpacked.
    pub fn sample(&self) -> Result<Sample> {
        self.header.sample(if self.is_compressed() { "ZBITPIX" } else { "BITPIX" })
    }

    pub fn is_image(&self) -> bool {
        self.is_compressed() || self.header.has("SIMPLE") || self.header.text("XTENSION") == Some("IMAGE")
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.header.text("EXTNAME").is_some_and(|own| own.eq_ignore_ascii_case(name))
    }

    /// Such as `HDU 2 (DQ)`.
    pub fn label(&self, number: usize) -> String {
        format!("HDU {number}{}", self.header.text("EXTNAME").map_or(String::new(), |name| format!(" ({name})")))
    }

    /// The data and its padding, which a file's last unit can lack.
    pub fn padded_data(&self) -> [Blob; 2] {
        let filler = if self.header.text("XTENSION") == Some("TABLE") { b' ' } else { 0 };
        let padding = self.data.len().next_multiple_of(BLOCK) - self.data.len();
        [self.data.clone(), vec![filler; padding as usize].into()]
    }
}

/// An image, and the file around it: what a FITS output takes over from a FITS input.
pub struct Image {
    pub file: Arc<[Hdu]>,
    pub number: usize,
}

impl Image {
    pub fn hdu(&self) -> &Hdu {
        &self.file[self.number]
    }
}

pub fn read_all(blob: &Blob) -> Result<Vec<Hdu>> {
    let (mut all, mut offset) = (vec![], 0);
    loop {
        let hdu = read(blob, offset).with_context(|| format!("HDU {}", all.len()))?;
        offset += hdu.stored_header.len() + hdu.data.len().next_multiple_of(BLOCK);
        all.push(hdu);
        // Whatever else follows the last HDU is padding, or a record that readers are to skip.
        let next = blob.part(offset.min(blob.len()), blob.len().saturating_sub(offset), "")?.head(8)?;
        if next.is_empty() || !b"XTENSION".starts_with(&next) {
            return Ok(all);
        }
    }
}

fn read(blob: &Blob, offset: u64) -> Result<Hdu> {
    let (header, start) = Header::read(blob, offset)?;
    let data = blob.part(start, data_bytes(&header)?, "its data")?;
    Ok(Hdu { header, data, stored_header: blob.part(offset, start - offset, "its header")? })
}

fn data_bytes(header: &Header) -> Result<u64> {
    let axes = header.axes("NAXIS")?;
    // Random groups put a 0 in place of the first axis.
    let skip = usize::from(header.values.get_bool("GROUPS") == Some(true));
    let cells = axes.iter().skip(skip).fold(u64::from(!axes.is_empty()), |cells, &len| cells.saturating_mul(len));
    let group = cells.saturating_add(header.count("PCOUNT").unwrap_or(0));
    let size = header.sample("BITPIX")?.bytes() as u64;
    Ok(group.saturating_mul(header.count("GCOUNT").unwrap_or(1).max(1)).saturating_mul(size))
}
