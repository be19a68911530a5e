//! HDF5's shuffle: the first bytes of all numbers, then the second, and so on, which compresses better.

/// `bytes` are numbers of `size` bytes each.
pub fn shuffle(bytes: &[u8], size: usize) -> Vec<u8> {
    #[inline(always)]
    fn sized<const N: usize>(bytes: &[u8]) -> Vec<u8> {
        let mut planes = Vec::with_capacity(bytes.len());
        for rank in 0..N {
            planes.extend(bytes.as_chunks::<N>().0.iter().map(|value| value[rank]));
        }
        planes
    }
    fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => match size {
        2 => sized::<2>(bytes),
        4 => sized::<4>(bytes),
        8 => sized::<8>(bytes),
        _ => (0..size).flat_map(|rank| bytes.iter().skip(rank).step_by(size).copied()).collect(),
    })
}

/// The reverse of [`shuffle`]. HDF5's own decoder does this a byte at a time, and takes as long as inflating.
pub fn unshuffle(planes: &[u8], size: usize) -> Vec<u8> {
    #[inline(always)]
    fn sized<const N: usize>(planes: &[u8]) -> Vec<u8> {
        let count = planes.len() / N;
        let ranks: [&[u8]; N] = std::array::from_fn(|rank| &planes[rank * count..][..count]);
        let mut bytes = vec![0; planes.len()];
        for (i, value) in (0..count).zip(&mut bytes.as_chunks_mut::<N>().0[..count]) {
            for rank in 0..N {
                value[rank] = ranks[rank][i];
            }
        }
        bytes[N * count..].copy_from_slice(&planes[N * count..]);
        bytes
    }
    fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => match size {
        2 => sized::<2>(planes),
        4 => sized::<4>(planes),
        8 => sized::<8>(planes),
        _ => hdf5_reader::filters::shuffle::unshuffle(planes, size),
    })
}
