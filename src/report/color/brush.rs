//! The colour of each pixel.

use std::sync::Arc;

use super::{Rgb, Scale};
use crate::engine::field::{Field, Relief};
use crate::format::LUMA;

/// The share of its colour that ground in full shadow keeps.
const SHADOW: f32 = 0.25;
/// How far toward white the ground that faces the sun goes.
const GLARE: f32 = 0.4;

/// The share of a pixel's error that dithering passes on. With more, errors pile up into specks of the wrong colour.
pub const DITHER: f32 = 0.6;

/// A window of a field, reduced to pixels. All its parts have one shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Preview {
    pub values: Arc<Field>,
    /// The hillshade, from 0 to 1.
    pub light: Option<Arc<Field>>,
    /// Two channels of a colour picture whose luma is `values`. Green follows from the three.
    pub red_and_blue: Option<[Arc<Field>; 2]>,
}

impl Preview {
    pub fn plain(values: impl Into<Arc<Field>>) -> Self {
        Self { values: values.into(), light: None, red_and_blue: None }
    }

    /// Makes a preview of one slice, or of three that are red, green and blue.
    pub fn of_slices(slices: Vec<Field>) -> Self {
        let [red, green, blue] = match <[Field; 3]>::try_from(slices) {
            Ok(channels) => channels,
            Err(mut one) => return Self::plain(one.swap_remove(0)),
        };
        let luma = Field::from_fn(red.shape(), |row, col| luma([&red, &green, &blue].map(|own| own.get(row, col))));
        Self { red_and_blue: Some([Arc::new(red), Arc::new(blue)]), ..Self::plain(luma) }
    }

    /// Whether every pixel has a colour of the map.
    pub fn is_plain(&self) -> bool {
        self.light.is_none() && self.red_and_blue.is_none()
    }
}

/// Colours one preview.
pub struct Brush<'a> {
    preview: &'a Preview,
    scale: Scale,
    colors: [Rgb; 256],
}

impl<'a> Brush<'a> {
    pub fn new(preview: &'a Preview, scale: Scale) -> Self {
        Self { preview, scale, colors: std::array::from_fn(|step| scale.map.color(step as f64 / 255.0)) }
    }

    pub fn color(&self, row: usize, col: usize) -> Rgb {
        let step = |value: f32| self.scale.position(value).map(|position| (position * 255.0 + 0.5) as u8);
        let value = self.preview.values.get(row, col);
        let Some(own) = step(value) else { return self.scale.map.missing() };
        let color = match &self.preview.red_and_blue {
            Some(channels) => {
                let [red, blue] = channels.each_ref().map(|channel| channel.get(row, col));
                [red, green(value, red, blue), blue].map(|channel| step(channel).unwrap_or(own))
            }
            None => self.colors[usize::from(own)],
        };
        self.lit(color, row, col)
    }

    /// `color` in the light that falls on a pixel.
    pub fn lit(&self, color: Rgb, row: usize, col: usize) -> Rgb {
        self.preview.light.as_ref().map_or(color, |light| lit(color, light.get(row, col)))
    }
}

/// The luma of red, green and blue.
pub fn luma(channels: [f32; 3]) -> f32 {
    channels.into_iter().zip(LUMA).map(|(channel, weight)| channel * weight as f32).sum()
}

pub fn green(whole: f32, red: f32, blue: f32) -> f32 {
    (whole - luma([red, 0.0, blue])) / LUMA[1] as f32
}

/// Level ground keeps its colour, so that the colour bar stays true there.
fn lit(color: Rgb, light: f32) -> Rgb {
    let light = if light.is_nan() { Relief::LEVEL } else { light };
    let (toward, share) = if light < Relief::LEVEL {
        (0.0, (1.0 - SHADOW) * (1.0 - light / Relief::LEVEL))
    } else {
        (255.0, GLARE * (light - Relief::LEVEL) / (1.0 - Relief::LEVEL))
    };
    color.map(|channel| (f32::from(channel) + (toward - f32::from(channel)) * share + 0.5) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::field::Shape;
    use crate::report::color::Colormap;

    fn pixel(value: f32) -> Arc<Field> {
        Arc::new(Field::new(Shape::new(1, 1), vec![value]))
    }

    fn color(preview: Preview) -> Rgb {
        Brush::new(&preview, Scale::linear(Colormap::Grey, 0.0, 255.0)).color(0, 0)
    }

    #[test]
    fn level_ground_keeps_its_colour_between_shadow_and_glare() {
        let shaded = |light| color(Preview { light: Some(pixel(light)), ..Preview::plain(pixel(100.0)) })[0];
        assert_eq!([0.0, 0.5f32.sqrt(), 1.0].map(shaded), [25, 100, 162]);
    }

    #[test]
    fn green_follows_from_luma_red_and_blue() {
        let luma = pixel(0.2126 * 200.0 + 0.7152 * 40.0 + 0.0722 * 90.0);
        let photograph = Preview { red_and_blue: Some([pixel(200.0), pixel(90.0)]), ..Preview::plain(luma) };
        assert_eq!(color(photograph), [200, 40, 90]);
    }
}
