//! The start of a TIFF that is written: all its directories, before any pixels.
//!
//! The `tiff` crate's encoder has one byte order, and no room for the text that marks a COG.

use std::collections::BTreeMap;

use tiff::tags::{Tag, Type};

#[derive(Clone)]
pub enum Value {
    Bytes(Vec<u8>),
    /// Bytes of no stated meaning.
    Opaque(Vec<u8>),
    /// It may be UTF-8, as in GDAL.
    Text(Vec<u8>),
    Shorts(Vec<u16>),
    Longs(Vec<u32>),
    /// As wide as the file's offsets.
    Offsets(Vec<u64>),
    Ratio([u32; 2]),
    Doubles(Vec<f64>),
}

/// One directory. An empty value is left out.
#[derive(Clone, Default)]
pub struct Entries(BTreeMap<u16, Value>);

impl Entries {
    pub fn set(&mut self, tag: Tag, value: Value) {
        self.0.insert(tag.to_u16(), value);
    }

    pub fn set_short(&mut self, tag: Tag, value: u16) {
        self.set(tag, Value::Shorts(vec![value]));
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }
}

#[derive(Clone, Copy)]
pub struct Form {
    /// BigTIFF, whose offsets have 64 bits.
    pub is_big: bool,
    pub big_endian: bool,
}

impl Form {
    fn offset_bytes(self) -> usize {
        if self.is_big { 8 } else { 4 }
    }

    /// Each of `numbers` in `size` bytes.
    pub fn numbers(self, size: usize, numbers: impl IntoIterator<Item = u64>) -> Vec<u8> {
        let mut bytes = vec![];
        for number in numbers {
            match self.big_endian {
                true => bytes.extend(&number.to_be_bytes()[8 - size..]),
                false => bytes.extend(&number.to_le_bytes()[..size]),
            }
        }
        bytes
    }

    /// Its type, the bytes of each of its values, and the bytes of them all.
    fn value(self, value: &Value) -> (Type, usize, Vec<u8>) {
        match value {
            Value::Bytes(bytes) => (Type::BYTE, 1, bytes.clone()),
            Value::Opaque(bytes) => (Type::UNDEFINED, 1, bytes.clone()),
            Value::Text(text) => match text.strip_suffix(&[0]).unwrap_or(text) {
                [] => (Type::ASCII, 1, vec![]),
                text => (Type::ASCII, 1, [text, &[0]].concat()),
            },
            Value::Shorts(shorts) => (Type::SHORT, 2, self.numbers(2, shorts.iter().map(|&short| short.into()))),
            Value::Longs(longs) => (Type::LONG, 4, self.numbers(4, longs.iter().map(|&long| long.into()))),
            Value::Offsets(offsets) if self.is_big => (Type::LONG8, 8, self.numbers(8, offsets.iter().copied())),
            Value::Offsets(offsets) => (Type::LONG, 4, self.numbers(4, offsets.iter().copied())),
            Value::Ratio(parts) => (Type::RATIONAL, 8, self.numbers(4, parts.map(u64::from))),
            Value::Doubles(doubles) => {
                (Type::DOUBLE, 8, self.numbers(8, doubles.iter().map(|double| double.to_bits())))
            }
        }
    }

    /// With `preamble` before the first directory. Its length does not depend on the offsets in `directories`.
    pub fn header(self, preamble: &str, directories: &[Entries]) -> Vec<u8> {
        let wide = self.offset_bytes();
        let mut bytes = Vec::from(if self.big_endian { *b"MM" } else { *b"II" });
        bytes.extend(if self.is_big { self.numbers(2, [43, 8, 0]) } else { self.numbers(2, [42]) });
        // Where the offset of the next directory goes.
        let mut link = bytes.len();
        bytes.extend(vec![0; wide]);
        bytes.extend(preamble.as_bytes());
        for Entries(entries) in directories {
            bytes.resize(bytes.len().next_multiple_of(2), 0);
            let offset = self.numbers(wide, [bytes.len() as u64]);
            bytes[link..][..wide].copy_from_slice(&offset);

            let entries = entries.iter().map(|(&tag, value)| (tag, self.value(value)));
            let entries: Vec<_> = entries.filter(|(_, (.., data))| !data.is_empty()).collect();
            bytes.extend(self.numbers(if self.is_big { 8 } else { 2 }, [entries.len() as u64]));
            link = bytes.len() + entries.len() * (4 + 2 * wide);
            let mut long_values = vec![];
            for (tag, (kind, size, mut data)) in entries {
                bytes.extend(self.numbers(2, [tag.into(), kind.to_u16().into()]));
                bytes.extend(self.numbers(wide, [(data.len() / size) as u64]));
                if data.len() > wide {
                    bytes.extend(self.numbers(wide, [(link + wide + long_values.len()) as u64]));
                    data.resize(data.len().next_multiple_of(2), 0);
                    long_values.extend(data);
                } else {
                    data.resize(wide, 0);
                    bytes.extend(data);
                }
            }
            bytes.extend(vec![0; wide]);
            bytes.extend(long_values);
        }
        bytes.resize(bytes.len().next_multiple_of(64), 0);
        bytes
    }
}
