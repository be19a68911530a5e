//! Noise that is the same on every run and every device.

/// A hash of the position, from −1 to 1.
pub fn noise(row: u32, col: u32) -> f32 {
    let mix = |mut bits: u32| {
        bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
        bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
        bits ^ (bits >> 16)
    };
    let bits = mix(mix(row.wrapping_add(0x9e37_79b9)) ^ col.wrapping_mul(0x9e37_79b1));
    (bits >> 8) as f32 / (1 << 23) as f32 - 1.0
}
