//! Writes .npy: little-endian `f32` in C order, with NaN for missing.

use super::read::MAGIC;
use crate::format::{
    model::{Body, Description, Draft},
    storage::RawFile,
};

pub fn draft(description: &Description) -> Draft {
    let shape = description.shape();
    let leading: String = description.dimensions().iter().map(|dimension| format!("{}, ", dimension.len)).collect();
    let text =
        format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({leading}{}, {}), }}", shape.rows, shape.cols);
    // Magic, version and length take 10 bytes, and the data starts on a multiple of 64.
    let len = (10 + text.len() + 1).next_multiple_of(64) - 10;
    let text = format!("{text:<0$}\n", len - 1);
    Draft::new(Body::Raw(RawFile::new([MAGIC, &[1, 0], &(len as u16).to_le_bytes(), text.as_bytes()].concat())))
}
