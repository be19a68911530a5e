//! The two tags in which ImageJ keeps colour tables, display ranges, labels and regions.

use std::ops::Range;

use tiff::tags::Tag;

use super::directory::Directory;
use super::header::{Entries, Form, Value};

const SETTINGS: Tag = Tag::Unknown(50839);
/// The tag with the byte counts: that of the list of kinds, and then that of each item.
const LENGTHS: Tag = Tag::Unknown(50838);

const MAGIC: u32 = u32::from_be_bytes(*b"IJIJ");
const INFO: u32 = u32::from_be_bytes(*b"info");
const TABLES: u32 = u32::from_be_bytes(*b"luts");
const RANGES: u32 = u32::from_be_bytes(*b"rang");
/// Two doubles.
const RANGE_BYTES: usize = 16;

#[derive(Clone)]
pub struct Settings {
    /// Each kind with its items, which are in the file's byte order.
    kinds: Vec<(u32, Vec<Vec<u8>>)>,
    pub big_endian: bool,
}

impl Settings {
    /// `None` where there are none, or they are damaged.
    pub fn parse(directory: &mut Directory) -> Option<Self> {
        let (bytes, big_endian) = (directory.bytes(SETTINGS).ok()?, directory.big_endian);
        let mut rest = &bytes[..];
        let mut items =
            directory.integers(LENGTHS).ok()?.into_iter().map(|len| rest.split_off(..len as usize).map(<[u8]>::to_vec));
        let word = |&bytes: &[u8; 4]| if big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) };
        let words: Vec<u32> = items.next()??.as_chunks().0.iter().map(word).collect();
        let kind =
            |&[kind, count]: &[u32; 2]| Some((kind, items.by_ref().take(count as usize).collect::<Option<_>>()?));
        Some(Self {
            kinds: words.strip_prefix(&[MAGIC])?.as_chunks().0.iter().map(kind).collect::<Option<_>>()?,
            big_endian,
        })
    }

    /// The settings that still hold for these channels alone, and whether any kind of setting was dropped.
    pub fn of_part(mut self, channels: Range<usize>) -> (Self, bool) {
        let count = self.kinds.len();
        self.kinds.retain(|(kind, _)| [INFO, TABLES, RANGES].contains(kind));
        for (kind, items) in &mut self.kinds {
            match *kind {
                TABLES => *items = items.get(channels.clone()).unwrap_or_default().to_vec(),
                RANGES => {
                    let wanted = channels.start * RANGE_BYTES..channels.end * RANGE_BYTES;
                    *items = items.iter().filter_map(|all| Some(all.get(wanted.clone())?.to_vec())).collect();
                }
                _ => {}
            }
        }
        let lacks_some = self.kinds.len() < count;
        self.kinds.retain(|(_, items)| !items.is_empty());
        (self, lacks_some)
    }

    pub fn drop_ranges(&mut self) {
        self.kinds.retain(|(kind, _)| *kind != RANGES);
    }

    pub fn convert_ranges(&mut self, convert: impl Fn([f64; 2]) -> [f64; 2]) {
        let form = Form { is_big: false, big_endian: self.big_endian };
        let number =
            |bytes: [u8; 8]| if form.big_endian { f64::from_be_bytes(bytes) } else { f64::from_le_bytes(bytes) };
        for ranges in self.kinds.iter_mut().filter(|(kind, _)| *kind == RANGES).flat_map(|(_, items)| items) {
            let ends = ranges.as_chunks().0.as_chunks().0.iter().flat_map(|range| convert(range.map(number)));
            *ranges = form.numbers(8, ends.map(f64::to_bits));
        }
    }

    pub fn write(&self, entries: &mut Entries) {
        let words = self.kinds.iter().flat_map(|(kind, items)| [u64::from(*kind), items.len() as u64]);
        let list =
            Form { is_big: false, big_endian: self.big_endian }.numbers(4, [MAGIC.into()].into_iter().chain(words));
        let items = || [&list].into_iter().chain(self.kinds.iter().flat_map(|(_, items)| items));
        if !self.kinds.is_empty() {
            entries.set(LENGTHS, Value::Longs(items().map(|item| item.len() as u32).collect()));
            entries.set(SETTINGS, Value::Bytes(items().flatten().copied().collect()));
        }
    }
}
