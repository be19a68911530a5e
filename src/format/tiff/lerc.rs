//! Esri's LERC compression, whose blocks hold numbers and a mask.

use anyhow::{Context, Result, ensure};

use crate::engine::field::Shape;
use crate::format::model::{Encoding, Sample};
use crate::format::storage::zeroed;

const MISFIT: &str = "its LERC data is not of the size or the type that its directory gives";

#[derive(Clone)]
pub struct Lerc {
    pub sample: Sample,
    /// What an integer is where the mask hides it.
    pub nodata: f64,
    /// The last sample is opacity, which a block may hold as its mask.
    pub ends_with_alpha: bool,
}

impl Lerc {
    /// The bytes of the pixels in `block`, which has at most the rows of `chunk`.
    pub fn unpack(&self, block: &[u8], chunk: Shape, samples: usize) -> Result<Vec<u8>> {
        let info = lerc_reader::inspect_first(block)?;
        let [rows, cols, depth] = [info.height, info.width, info.depth].map(|len| len as usize);
        let count = depth.saturating_mul(lerc_reader::get_band_count(block)?);
        let has_alpha_in_mask = self.ends_with_alpha && count == samples - 1;
        ensure!(rows <= chunk.rows && cols == chunk.cols && (count == samples || has_alpha_in_mask), MISFIT);
        ensure!(info.data_type.byte_len() == self.sample.bytes(), MISFIT);

        let mut numbers: Vec<f64> = zeroed(((rows * cols) as u64).saturating_mul(samples as u64), "a LERC block")?;
        let hidden = if self.sample.is_float() { f64::NAN } else { self.nodata };
        let (_, bands, masks) = lerc_reader::decode_band_set(block)?.into_parts();
        for (band, (values, mask)) in bands.iter().zip(masks).enumerate() {
            for (i, (pixel, values)) in numbers.chunks_mut(samples).zip(values.to_f64().chunks(depth)).enumerate() {
                let is_valid = mask.as_ref().is_none_or(|mask| mask[i] != 0);
                let target = pixel.get_mut(band * depth..(band + 1) * depth).context(MISFIT)?;
                if is_valid {
                    target.copy_from_slice(values)
                } else {
                    target.fill(hidden)
                }
                if has_alpha_in_mask {
                    pixel[samples - 1] = if is_valid { 255.0 } else { 0.0 };
                }
            }
        }
        // In a big-endian file libtiff swaps the bytes of each number before LERC sees it.
        let mut bytes = vec![0; numbers.len() * self.sample.bytes()];
        Encoding { big_endian: false, ..Encoding::plain(self.sample) }.to_bytes(&numbers, &mut bytes);
        Ok(bytes)
    }
}
