//! The tags of one directory.

use std::io::BufReader;

use anyhow::{Context, Result};
use tiff::decoder::ifd::Value;
use tiff::decoder::{Decoder, IfdDecoder};
use tiff::tags::{ByteOrder, Tag};

use crate::format::storage::{Blob, Cursor};

pub const DAMAGED: &str = "the TIFF's directory is truncated or damaged";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Image,
    Overview,
    Mask,
}

/// Typed access to tags, none of which may claim more values than the file has bytes.
pub struct Directory<'a> {
    tags: IfdDecoder<'a>,
    pub blob: &'a Blob,
    pub big_endian: bool,
}

impl<'a> Directory<'a> {
    pub fn new(decoder: &'a mut Decoder<BufReader<Cursor>>, entries: &'a tiff::Directory, blob: &'a Blob) -> Self {
        Self {
            big_endian: decoder.byte_order() == ByteOrder::BigEndian,
            tags: decoder.read_directory_tags(entries),
            blob,
        }
    }

    fn count(&self, tag: Tag) -> Result<usize> {
        let count = self.tags.find_entry(tag).map_or(0, |entry| entry.count());
        self.blob.ensure_holds(0, count, &format!("tag {}", tag.to_u16()))?;
        Ok(count as usize)
    }

    fn values(&mut self, tag: Tag) -> Result<Vec<Value>> {
        if self.count(tag)? == 0 {
            return Ok(vec![]);
        }
        Ok(match self.tags.find_tag(tag).context(DAMAGED)? {
            Some(Value::List(values)) => values,
            single => Vec::from_iter(single),
        })
    }

    pub fn integers(&mut self, tag: Tag) -> Result<Vec<u64>> {
        self.values(tag)?.into_iter().map(|value| value.into_u64().context(DAMAGED)).collect()
    }

    pub fn shorts(&mut self, tag: Tag) -> Result<Vec<u16>> {
        Ok(self.integers(tag)?.into_iter().map(|value| value as u16).collect())
    }

    pub fn integer(&mut self, tag: Tag, default: u64) -> Result<u64> {
        Ok(self.integers(tag)?.first().copied().unwrap_or(default))
    }

    pub fn reals(&mut self, tag: Tag) -> Result<Vec<f64>> {
        self.values(tag)?.into_iter().map(|value| value.into_f64().context(DAMAGED)).collect()
    }

    pub fn ratio(&mut self, tag: Tag) -> Result<Option<[u32; 2]>> {
        Ok(if let [Value::Rational(n, d)] = self.values(tag)?[..] { Some([n, d]) } else { None })
    }

    /// The bytes of a text tag, which writers fill in any encoding.
    pub fn bytes(&mut self, tag: Tag) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.count(tag)?];
        if !bytes.is_empty() {
            self.tags.find_tag_bytes(tag, &mut bytes, 0).context(DAMAGED)?;
        }
        Ok(bytes)
    }

    pub fn text(&mut self, tag: Tag) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(tag)?).trim_end_matches('\0').into())
    }

    pub fn role(&mut self) -> Result<Role> {
        Ok(match self.integer(Tag::NewSubfileType, 0)? {
            flags if flags & 1 != 0 => Role::Overview,
            flags if flags & 4 != 0 => Role::Mask,
            _ if self.integer(Tag::SubfileType, 1)? == 2 => Role::Overview,
            _ => Role::Image,
        })
    }
}
