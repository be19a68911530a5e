//! A decoded picture.

use anyhow::Result;

use crate::engine::field::Window;
use crate::format::model::{Coding, Sample, Strided, Survey};
use crate::format::storage::{Blob, zeroed};

/// Interleaved channels of 8 bits, or of 16 big-endian.
pub struct Pixels {
    pub bytes: Blob,
    pub cols: usize,
    pub channels: usize,
    pub sample: Sample,
}

impl Pixels {
    pub fn read(&self, channel: usize, coding: &Coding, window: Window, cells: &mut [f32]) -> Result<Survey> {
        let per_col = (self.channels * self.sample.bytes()) as u64;
        let layout =
            Strided { start: (channel * self.sample.bytes()) as u64, per_row: per_col * self.cols as u64, per_col };
        layout.read(&self.bytes, coding, window, cells)
    }

    /// The opacity of the pixels in `window`, where the picture has one.
    pub fn alpha(&self, window: Window) -> Result<Option<Vec<f32>>> {
        if !self.channels.is_multiple_of(2) {
            return Ok(None);
        }
        let mut alpha = zeroed(window.shape().cells() as u64, "the alpha channel")?;
        self.read(self.channels - 1, &Coding::new(self.sample, true), window, &mut alpha)?;
        Ok(Some(alpha))
    }
}
