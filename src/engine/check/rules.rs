//! The rules for missing cells, in `f64`.

use crate::engine::op::Missing;

/// The next cell, given G(f) and G(m) there.
pub fn settle(rule: Missing, old: f64, sum: f64, cover: f64) -> f64 {
    match rule {
        _ if cover == 0.0 => old,
        Missing::Fill => sum / cover,
        _ if old.is_nan() => old,
        Missing::Normalize => sum / cover,
        Missing::Conserve => sum + old * (1.0 - cover),
    }
}
