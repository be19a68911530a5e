//! The rules for missing cells.

pub mod cpu;

/// How missing cells take part in an iteration.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Missing {
    /// Average over the valid neighbours only; missing cells stay missing
    #[default]
    Normalize,
    /// Keep what would flow into missing cells, so that the total is unchanged
    Conserve,
    /// As normalize, and a missing cell turns valid once a valid one is within the radius
    Fill,
}

impl Missing {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }
}

/// The next cell, given G(f) and G(m) there. It is for references, and no kernel uses it.
pub fn settle(rule: Missing, old: f64, sum: f64, cover: f64) -> f64 {
    match rule {
        _ if cover == 0.0 => old,
        Missing::Fill => sum / cover,
        _ if old.is_nan() => old,
        Missing::Normalize => sum / cover,
        Missing::Conserve => sum + old * (1.0 - cover),
    }
}
