//! What lies beyond the edge of a field. `shaders/boundary.wgsl` is its twin.

/// The rule at the two ends of one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Boundary {
    /// Cells within the radius of the edge keep their values
    Fixed,
    /// `d c b a | a b c d`
    Reflect,
    /// `d c b | a b c d`
    Mirror,
    /// `a a a a | a b c d`
    Nearest,
    /// `a b c d | a b c d`
    Wrap,
    /// `0 0 0 0 | a b c d`
    Zero,
}

impl Boundary {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    /// The cell that position `index` stands for on an axis of `len` cells; `None` means 0.
    /// What lies beyond a `fixed` edge never reaches a result.
    pub(crate) fn source(self, index: isize, len: usize) -> Option<usize> {
        if (0..len as isize).contains(&index) {
            return Some(index as usize);
        }
        let phase = self.period(len).map_or(0, |period| index.rem_euclid(period as isize) as usize);
        match self {
            Self::Zero => None,
            Self::Fixed | Self::Nearest => Some(if index < 0 { 0 } else { len - 1 }),
            _ if phase < len => Some(phase),
            Self::Reflect => Some(2 * len - 1 - phase),
            _ => Some(2 * len - 2 - phase),
        }
    }

    /// The period of the extended axis. A periodic extension survives smoothing, so it can be
    /// made once for any number of iterations; the other rules must be applied after each.
    pub(crate) fn period(self, len: usize) -> Option<usize> {
        match self {
            Self::Reflect => Some(2 * len),
            Self::Mirror => Some((2 * len - 2).max(1)),
            Self::Wrap => Some(len),
            Self::Fixed | Self::Nearest | Self::Zero => None,
        }
    }

    pub(crate) fn is_periodic(self) -> bool {
        self.period(1).is_some()
    }

    /// The cells of an axis that an iteration may change.
    pub(crate) fn free_cells(self, len: usize, radius: usize) -> std::ops::Range<usize> {
        match self {
            Self::Fixed if len <= 2 * radius => 0..0,
            Self::Fixed => radius..len - radius,
            _ => 0..len,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extended(boundary: Boundary, row: &str) -> String {
        let cell = |index| boundary.source(index, row.len()).map_or("0", |at| &row[at..=at]);
        (-7..row.len() as isize + 7).map(cell).collect()
    }

    #[test]
    fn patterns_repeat_as_scipy_documents_them() {
        assert_eq!(extended(Boundary::Reflect, "abc"), "aabccbaabccbaabcc");
        assert_eq!(extended(Boundary::Mirror, "abc"), "bcbabcbabcbabcbab");
        assert_eq!(extended(Boundary::Wrap, "abc"), "cabcabcabcabcabca");
        assert_eq!(extended(Boundary::Nearest, "abc"), "aaaaaaaabcccccccc");
        assert_eq!(extended(Boundary::Zero, "abc"), "0000000abc0000000");
        assert_eq!(extended(Boundary::Mirror, "a"), "a".repeat(15));
    }
}
