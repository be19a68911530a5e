//! The compression plug-ins of NetCDF-4.

use std::io::{self, Read};

use hdf5_reader::{FilterRegistry, error::Error, filters::FILTER_SHUFFLE};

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

/// The decoder's own filters and Zstandard. Any other that is known by name is refused by that name.
pub fn registry() -> FilterRegistry {
    let mut registry = FilterRegistry::new();
    registry.register(FILTER_SHUFFLE, Box::new(|_, planes, size| Ok(unshuffle(planes, size))));
    registry.register(ZSTANDARD, Box::new(|_, packed, _| Ok(unpack_zstandard(packed)?)));
    for (id, name) in UNSUPPORTED {
        let refusal = format!("it is compressed with {name}; `nccopy -F none FILE converted.nc` converts it");
        registry.register(id, Box::new(move |_, _, _| Err(Error::UnsupportedFilter(refusal.clone()))));
    }
    registry
}

fn unpack_zstandard(packed: &[u8]) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    ruzstd::decoding::StreamingDecoder::new(packed)
        .map_err(io::Error::other)?
        .take(MAX_CHUNK)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
