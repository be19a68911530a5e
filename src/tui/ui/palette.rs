//! The 240 colours that are the same in every 256-colour terminal. The first sixteen differ from theme to theme.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::report::color::{Colormap, Rgb};

const FIRST: u8 = 16;
const FIRST_GREY: u8 = 232;
/// The palette has many dark greys and few dark colours, so shadows would turn grey if hue did not count for more.
const HUE_WEIGHT: f32 = 4.0;
/// The bits of each channel by which nearest colours are remembered.
const BITS: usize = 6;

static LAB: LazyLock<[[f32; 3]; 256]> = LazyLock::new(|| std::array::from_fn(|index| oklab(rgb(index as u8))));
/// 0 where the nearest colour has not been sought yet.
static NEAREST: [AtomicU8; 1 << (3 * BITS)] = [const { AtomicU8::new(0) }; 1 << (3 * BITS)];

pub fn rgb(index: u8) -> Rgb {
    if index >= FIRST_GREY {
        return [8 + 10 * (index - FIRST_GREY); 3];
    }
    let cube = index.saturating_sub(FIRST);
    [cube / 36, cube / 6 % 6, cube % 6].map(|step| if step == 0 { 0 } else { 55 + 40 * step })
}

/// Björn Ottosson's Oklab: lightness, and two axes of hue.
fn oklab(color: Rgb) -> [f32; 3] {
    let linear = color.map(|channel| (f32::from(channel) / 255.0).powf(2.2));
    let mix = |weights: [f32; 3], parts: [f32; 3]| weights.iter().zip(parts).map(|(a, b)| a * b).sum::<f32>();
    let cones = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]];
    let cones = cones.map(|weights| mix(weights, linear).cbrt());
    [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]].map(|weights| mix(weights, cones))
}

pub fn nearest(color: Rgb) -> u8 {
    let coarse = color.map(|channel| channel >> (8 - BITS));
    let known = &NEAREST[coarse.iter().fold(0, |key, &channel| key << BITS | usize::from(channel))];
    if known.load(Ordering::Relaxed) == 0 {
        let wanted = oklab(coarse.map(|channel| (usize::from(channel) * 255 / ((1 << BITS) - 1)) as u8));
        let distance = |&index: &u8| {
            let [light, a, b] = [0, 1, 2].map(|axis| LAB[usize::from(index)][axis] - wanted[axis]);
            (light * light + HUE_WEIGHT * (a * a + b * b)).to_bits()
        };
        known.store((FIRST..=u8::MAX).min_by_key(distance).unwrap_or(FIRST), Ordering::Relaxed);
    }
    known.load(Ordering::Relaxed)
}

/// The colours that stand for a map. The nearest ones would jump about in hue and lightness, and ring every peak with
/// halos; along these, both go one way. `None` where the nearest will do.
pub fn ramp(map: Colormap) -> Option<&'static [u8]> {
    match map {
        Colormap::Viridis => Some(&[53, 24, 30, 36, 71, 77, 113, 149, 184, 226]),
        Colormap::Magma => Some(&[16, 233, 17, 53, 89, 125, 161, 167, 203, 209, 215, 222, 229]),
        Colormap::Cividis => Some(&[17, 237, 238, 239, 240, 241, 242, 243, 101, 137, 143, 179, 185, 221, 227]),
        Colormap::Earth => Some(&[17, 24, 29, 65, 107, 143, 180, 187, 188, 254, 231]),
        Colormap::Diverging => Some(&[17, 24, 25, 32, 74, 117, 153, 255, 224, 217, 209, 167, 160, 124, 52]),
        Colormap::Grey | Colormap::Photo | Colormap::Cyclic => None,
    }
}

/// The step of `ramp` that is as light as `map` is at `position`. The maps rise evenly in lightness.
pub fn of_like_lightness(ramp: &[u8], map: Colormap, position: f64) -> u8 {
    if map == Colormap::Diverging {
        // It is lightest in the middle, so its steps are even.
        return ramp[((position * ramp.len() as f64) as usize).min(ramp.len() - 1)];
    }
    let lightness = |index: u8| LAB[usize::from(index)][0];
    let (darkest, lightest) = (lightness(ramp[0]), lightness(ramp[ramp.len() - 1]));
    let wanted = darkest + position as f32 * (lightest - darkest);
    ramp.iter().copied().min_by_key(|&index| (lightness(index) - wanted).abs().to_bits()).unwrap_or(FIRST)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn palette_colours_stand_for_themselves() {
        assert_eq!([[0, 0, 0], [255, 0, 0], [0, 135, 215], [128, 128, 128]].map(nearest), [16, 196, 32, 244]);
    }

    #[test]
    fn a_rising_map_never_gets_darker() {
        let luminance = |index: u8| {
            let [r, g, b] = rgb(index).map(|value| ((f64::from(value) / 255.0 + 0.055) / 1.055).powf(2.4));
            0.2126 * r + 0.7152 * g + 0.0722 * b
        };
        for map in [Colormap::Viridis, Colormap::Magma, Colormap::Cividis, Colormap::Earth] {
            let steps = (0..=255).map(|step| of_like_lightness(ramp(map).unwrap(), map, f64::from(step) / 255.0));
            let steps: Vec<u8> = steps.collect();
            assert!(steps.iter().map(|&index| luminance(index)).is_sorted(), "{map:?}: {steps:?}");
        }
    }
}
