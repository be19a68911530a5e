//! The colour maps.

use super::Rgb;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Colormap {
    /// Purple, green, yellow; even steps of lightness
    #[default]
    Viridis,
    /// Black, purple, orange, white
    Magma,
    /// Blue to yellow; reads the same with red-green colour blindness
    Cividis,
    /// Blue, white, red; for values on both sides of zero
    Diverging,
    /// Black to white
    #[value(alias = "gray")]
    Grey,
}

impl Colormap {
    pub fn name(self) -> &'static str {
        match self {
            Self::Viridis => "viridis",
            Self::Magma => "magma",
            Self::Cividis => "cividis",
            Self::Diverging => "diverging",
            Self::Grey => "grey",
        }
    }

    pub fn next(self) -> Self {
        match self {
            Self::Viridis => Self::Magma,
            Self::Magma => Self::Cividis,
            Self::Cividis => Self::Diverging,
            Self::Diverging => Self::Grey,
            Self::Grey => Self::Viridis,
        }
    }

    /// The colour at `position`, from 0 to 1.
    pub fn color(self, position: f64) -> Rgb {
        let position = position.clamp(0.0, 1.0);
        match self {
            Self::Viridis => colorous::VIRIDIS.eval_continuous(position).into_array(),
            Self::Magma => colorous::MAGMA.eval_continuous(position).into_array(),
            Self::Cividis => colorous::CIVIDIS.eval_continuous(position).into_array(),
            Self::Diverging => colorous::RED_BLUE.eval_continuous(1.0 - position).into_array(),
            Self::Grey => [(position * 255.0).round() as u8; 3],
        }
    }

    /// The colour of missing cells, which no value takes on this map.
    pub fn missing(self) -> Rgb {
        match self {
            Self::Viridis | Self::Magma => [150, 150, 150],
            Self::Diverging => [110, 110, 110],
            // These two pass through grey.
            Self::Cividis | Self::Grey => [168, 76, 96],
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn the_ends_are_matplotlibs() {
        assert_eq!([0.0, 1.0].map(|end| Colormap::Viridis.color(end)), [[0x44, 0x01, 0x54], [0xfd, 0xe7, 0x25]]);
        let [red, _, blue] = Colormap::Diverging.color(1.0);
        assert!(red > blue, "high values are red");
    }

    #[test]
    fn no_value_looks_like_a_missing_cell() {
        for &map in Colormap::value_variants() {
            for step in 0..=255 {
                let color = map.color(f64::from(step) / 255.0);
                let distance: u32 = color.iter().zip(map.missing()).map(|(a, b)| u32::from(a.abs_diff(b))).sum();
                assert!(distance > 60, "{map:?} at {step}: {color:?}");
            }
        }
    }

    #[test]
    fn next_visits_every_map() {
        let visited: Vec<_> =
            std::iter::successors(Some(Colormap::default()), |map| Some(map.next())).take(6).collect();
        assert_eq!(visited[..5], *Colormap::value_variants());
        assert_eq!(visited[5], visited[0]);
    }
}
