//! How values are spread along a colour bar.

/// The share of the range up to which `asinh` is nearly linear. It is astropy's default.
const KNEE: f64 = 0.1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Stretch {
    /// Equal steps of value take equal steps of colour
    #[default]
    Linear,
    /// Linear for faint values and logarithmic for bright ones
    Asinh,
    /// Equal ratios take equal steps of colour; for positive values
    Log,
}

impl Stretch {
    pub const ALL: [Self; 3] = [Self::Linear, Self::Asinh, Self::Log];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Where `value` lies between `lo` and `hi`, from 0 to 1. On a range centred on 0, `asinh` bends on both sides.
    pub(super) fn position(self, value: f64, lo: f64, hi: f64) -> f64 {
        let bent = |share: f64| (share / KNEE).asinh() / KNEE.recip().asinh();
        match self {
            Self::Linear => (value - lo) / (hi - lo),
            Self::Asinh if lo == -hi => 0.5 + bent(value / hi) / 2.0,
            Self::Asinh => bent((value - lo) / (hi - lo)),
            Self::Log => (value / lo).ln() / (hi / lo).ln(),
        }
    }

    /// The inverse of [`Self::position`].
    pub(super) fn value(self, position: f64, lo: f64, hi: f64) -> f64 {
        let unbent = |position: f64| KNEE * (position * KNEE.recip().asinh()).sinh();
        match self {
            Self::Linear => lo + position * (hi - lo),
            Self::Asinh if lo == -hi => hi * unbent(2.0 * position - 1.0),
            Self::Asinh => lo + unbent(position) * (hi - lo),
            Self::Log => lo * (hi / lo).powf(position),
        }
    }
}
