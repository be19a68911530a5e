//! The colour maps.

/// An sRGB colour.
pub type Rgb = [u8; 3];

/// Evenly spaced stops of [`Colormap::Earth`], which rise in lightness.
const EARTH: [Rgb; 9] = [
    [18, 52, 102],
    [38, 106, 118],
    [62, 134, 92],
    [112, 154, 84],
    [166, 168, 96],
    [196, 174, 120],
    [208, 184, 156],
    [230, 218, 208],
    [252, 252, 252],
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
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
    /// Blue, green, tan, white; for heights
    Earth,
    /// Round the colour wheel, with like ends; for directions
    Cyclic,
    /// A colour picture's own colours; `run` needs --slice all for them
    Photo,
}

impl Colormap {
    /// Those that any field can have.
    pub const ALL: [Self; 7] =
        [Self::Viridis, Self::Magma, Self::Cividis, Self::Diverging, Self::Grey, Self::Earth, Self::Cyclic];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The colour at `position`, from 0 to 1.
    pub fn color(self, position: f64) -> Rgb {
        let position = position.clamp(0.0, 1.0);
        match self {
            Self::Viridis => colorous::VIRIDIS.eval_continuous(position).into_array(),
            Self::Magma => colorous::MAGMA.eval_continuous(position).into_array(),
            Self::Cividis => colorous::CIVIDIS.eval_continuous(position).into_array(),
            Self::Diverging => colorous::RED_BLUE.eval_continuous(1.0 - position).into_array(),
            Self::Cyclic => colorous::RAINBOW.eval_continuous(position).into_array(),
            Self::Grey | Self::Photo => [(position * 255.0).round() as u8; 3],
            Self::Earth => {
                let along = position * (EARTH.len() - 1) as f64;
                let stop = (along as usize).min(EARTH.len() - 2);
                let [low, high] = [EARTH[stop], EARTH[stop + 1]].map(|color| color.map(f64::from));
                [0, 1, 2].map(|i| (low[i] + (high[i] - low[i]) * (along - stop as f64)).round() as u8)
            }
        }
    }

    /// The colour of missing cells, which no value takes on this map.
    pub fn missing(self) -> Rgb {
        match self {
            Self::Viridis | Self::Magma => [150, 150, 150],
            Self::Diverging | Self::Cyclic => [110, 110, 110],
            // These pass through grey, or near it.
            Self::Cividis | Self::Grey | Self::Earth | Self::Photo => [168, 76, 96],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_are_matplotlibs() {
        assert_eq!([0.0, 1.0].map(|end| Colormap::Viridis.color(end)), [[0x44, 0x01, 0x54], [0xfd, 0xe7, 0x25]]);
        let [red, _, blue] = Colormap::Diverging.color(1.0);
        assert!(red > blue, "high values are red");
    }

    #[test]
    fn no_value_looks_like_a_missing_cell() {
        for map in Colormap::ALL {
            for step in 0..=255 {
                let color = map.color(f64::from(step) / 255.0);
                let distance: u32 = color.iter().zip(map.missing()).map(|(a, b)| u32::from(a.abs_diff(b))).sum();
                assert!(distance > 60, "{map:?} at {step}: {color:?}");
            }
        }
    }
}
