//! The compression plug-ins of NetCDF-4.

use std::io::{self, Read};

use hdf5_reader::FilterRegistry;
use hdf5_reader::filters::FILTER_SHUFFLE;

use crate::format::storage::unshuffle;

const ZSTANDARD: u16 = 32015;
/// HDF5 allows no larger chunk.
const MAX_CHUNK: u64 = 1 << 32;

const UNSUPPORTED: [(u16, &str); 8] = [
    (4, "szip"),
    (307, "bzip2"),
    (32000, "LZF"),
    (32001, "Blosc"),
    (32004, "LZ4"),
    (32008, "Bitshuffle"),
    (32013, "ZFP"),
    (32026, "Blosc2"),
];

/// The decoder's own filters and Zstandard.
pub fn registry() -> FilterRegistry {
    let mut registry = FilterRegistry::new();
    registry.register(FILTER_SHUFFLE, Box::new(|_, planes, size| Ok(unshuffle(planes, size))));
    registry.register(ZSTANDARD, Box::new(|_, packed, _| Ok(unpack_zstandard(packed)?)));
    registry
}

/// The name of a filter that is known, but cannot be undone.
pub fn unsupported(id: u16) -> Option<&'static str> {
    UNSUPPORTED.into_iter().find(|&(own, _)| own == id).map(|(_, name)| name)
}

fn unpack_zstandard(packed: &[u8]) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    ruzstd::decoding::StreamingDecoder::new(packed)
        .map_err(io::Error::other)?
        .take(MAX_CHUNK)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
