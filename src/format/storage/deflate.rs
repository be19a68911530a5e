//! Compression for outputs.
//!
//! The low bytes of smoothed floats are noise, with runs where cells are missing. A compressor spends most of its
//! time there and finds only the runs, so such stretches are written here, as stored bytes and runs.

use std::io;
use std::ops::Range;

use flate2::{Compress, Compression, FlushCompress};

/// Smoothed numbers have few repeats to find, so searching harder takes several times as long and saves little.
pub const DEFLATE_LEVEL: u32 = 2;
/// The bytes that are judged together. A stored block holds no more.
const SEGMENT: usize = 65535;
/// The bytes of a segment, outside its runs, that are compressed as a trial.
const SAMPLE: usize = 1024;
/// A shorter run costs more in block headers than it saves.
const SHORTEST_RUN: usize = 16;
const LONGEST_MATCH: usize = 258;

/// A zlib stream, as TIFF and HDF5 hold it.
pub fn deflate(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = Compress::new(Compression::new(DEFLATE_LEVEL), false);
    let mut stream = Vec::with_capacity(bytes.len() + bytes.len() / 4);
    stream.extend([0x78, 0x5e]);
    let mut done = 0;
    for (start, segment) in (0..).step_by(SEGMENT).zip(bytes.chunks(SEGMENT)) {
        let runs = runs_in(segment);
        if is_noise(&mut compressor, segment, &runs)? {
            compress(&mut compressor, &bytes[done..start], &mut stream)?;
            store(segment, &runs, &mut stream);
            done = start + segment.len();
        }
    }
    compress(&mut compressor, &bytes[done..], &mut stream)?;
    // An empty last block, and the checksum.
    stream.extend([1, 0, 0, 0xff, 0xff]);
    stream.extend(simd_adler32::adler32(&bytes).to_be_bytes());
    Ok(stream)
}

/// Adds blocks that refer to nothing before them, and end on a whole byte.
fn compress(compressor: &mut Compress, bytes: &[u8], stream: &mut Vec<u8>) -> io::Result<()> {
    if !bytes.is_empty() {
        compressor.reset();
        // With room for the worst case, one call does it all.
        stream.reserve(bytes.len() + bytes.len() / 7 + 64);
        compressor.compress_vec(bytes, stream, FlushCompress::Sync)?;
        if compressor.total_in() < bytes.len() as u64 || stream.len() == stream.capacity() {
            return Err(io::Error::other("the compressor ran out of room"));
        }
    }
    Ok(())
}

/// The long stretches of bytes that repeat the one before.
fn runs_in(bytes: &[u8]) -> Vec<Range<usize>> {
    let is_flat = |at: usize, byte: u8| bytes[at..].first_chunk() == Some(&[byte; 8]);
    let (mut runs, mut at) = (vec![], 1);
    while at < bytes.len() {
        let (start, byte) = (at, bytes[at - 1]);
        while is_flat(at, byte) {
            at += 8;
        }
        if at > start {
            at += bytes[at..].iter().take_while(|&&own| own == byte).count();
            runs.extend(Some(start..at).filter(|run| run.len() >= SHORTEST_RUN));
        }
        at += 8;
    }
    runs
}

/// What lies before each of `runs`, and after the last.
fn between<'a>(bytes: &'a [u8], runs: &'a [Range<usize>]) -> impl Iterator<Item = &'a [u8]> {
    let starts = [0].into_iter().chain(runs.iter().map(|run| run.end));
    starts.zip(runs.iter().map(|run| run.start).chain([bytes.len()])).map(|(start, end)| &bytes[start..end])
}

/// Whether the compressor gains next to nothing on the first, the middle and the last of what lies between the runs.
fn is_noise(compressor: &mut Compress, segment: &[u8], runs: &[Range<usize>]) -> io::Result<bool> {
    let rest = between(segment, runs).collect::<Vec<_>>().concat();
    let Some(last) = rest.len().checked_sub(SAMPLE).filter(|&last| last >= 2 * SAMPLE) else { return Ok(false) };
    let sample = [0, last / 2, last].map(|start| &rest[start..][..SAMPLE]).concat();
    let mut packed = vec![];
    compress(compressor, &sample, &mut packed)?;
    Ok(packed.len() > sample.len() - sample.len() / 32)
}

/// Adds stored blocks, with a block of matches for each run between them (RFC 1951, 3.2.4 and 3.2.6).
fn store(segment: &[u8], runs: &[Range<usize>], stream: &mut Vec<u8>) {
    let mut bits = Bits { stream, pending: 0, count: 0 };
    for (i, literals) in between(segment, runs).enumerate() {
        // A stored block's three bits, and zeros up to a whole byte.
        bits.push(0, 3);
        bits.push(0, (8 - bits.count) % 8);
        let len = literals.len() as u16;
        bits.stream.extend([len.to_le_bytes(), (!len).to_le_bytes()].as_flattened());
        bits.stream.extend(literals);
        if let Some(run) = runs.get(i) {
            bits.push_run(run.len());
        }
    }
}

struct Bits<'a> {
    stream: &'a mut Vec<u8>,
    pending: u32,
    count: u32,
}

impl Bits<'_> {
    /// The lowest bit first.
    fn push(&mut self, bits: u32, count: u32) {
        self.pending |= bits << self.count;
        self.count += count;
        while self.count >= 8 {
            self.stream.push(self.pending as u8);
            self.pending >>= 8;
            self.count -= 8;
        }
    }

    /// A block with the fixed codes, which repeats the last byte `len` times.
    fn push_run(&mut self, mut len: usize) {
        self.push(0b010, 3);
        while len > 0 {
            // No match is shorter than 3.
            let own = if len > LONGEST_MATCH { LONGEST_MATCH.min(len - 3) } else { len };
            let excess = own as u32 - 3;
            let extra = if own == LONGEST_MATCH { 0 } else { excess.max(4).ilog2() - 2 };
            let symbol = if own == LONGEST_MATCH { 285 } else { 257 + 4 * extra + (excess >> extra) };
            let (code, width) = if symbol < 280 { (symbol - 256, 7) } else { (symbol - 280 + 0b1100_0000, 8) };
            self.push(u32::reverse_bits(code) >> (32 - width), width);
            self.push(excess & ((1 << extra) - 1), extra);
            // A distance of 1.
            self.push(0, 5);
            len -= own;
        }
        // The end of the block.
        self.push(0, 7);
    }
}

/// How many pieces of `bytes` to have in hand at a time: enough for every core, as far as `room` allows.
pub fn pieces_at_once(room: u64, bytes: usize) -> usize {
    /// A piece is in memory as it came, rearranged, and packed.
    const COPIES: u64 = 4;
    ((room / COPIES / bytes.max(1) as u64) as usize).clamp(1, 4 * rayon::current_num_threads())
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn noise_with_runs_of_every_length_comes_back() {
        let mut state = 1u64;
        let mut noise = std::iter::repeat_with(|| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 56) as u8
        });
        let mut bytes = b"a row of text ".repeat(9000);
        for len in 0..800 {
            bytes.extend(noise.by_ref().take(300));
            bytes.extend(vec![len as u8; len]);
        }
        bytes.extend(noise.take(2 * SEGMENT).chain(b"and more ".repeat(9000)));
        for bytes in [&bytes[..], &bytes[..300_001], &bytes[..1], &[]] {
            let (packed, mut unpacked) = (deflate(bytes).unwrap(), vec![]);
            flate2::read::ZlibDecoder::new(&packed[..]).read_to_end(&mut unpacked).unwrap();
            assert!(unpacked == bytes && packed.len() < 20 + bytes.len() / 2, "{} bytes", bytes.len());
        }
    }
}
