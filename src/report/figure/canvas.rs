//! An RGB picture, and what can be drawn on it.

use std::io::Write;
use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};
use anyhow::Result;

use crate::engine::text::printable;
use crate::report::color::Rgb;

pub const PAPER: Rgb = [255, 255, 255];
pub const INK: Rgb = [34, 34, 34];
pub const FAINT_INK: Rgb = [96, 96, 96];

static FONT: LazyLock<FontRef<'static>> = LazyLock::new(|| {
    FontRef::try_from_slice(include_bytes!("../../../assets/fonts/DejaVuSans-subset.ttf")).expect("the font is valid")
});

/// In pixels, from the top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Rect {
    pub fn new(x: i32, y: i32, width: i32, height: i32) -> Self {
        Self { x, y, width, height }
    }

    pub fn right(self) -> i32 {
        self.x + self.width
    }

    pub fn bottom(self) -> i32 {
        self.y + self.height
    }

    pub fn centre(self) -> (i32, i32) {
        (self.x + self.width / 2, self.y + self.height / 2)
    }
}

/// Which part of a text lies at the given point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Start,
    Middle,
    End,
    /// The middle of a text that reads upwards.
    Upright,
}

/// The size and the colour of a text.
#[derive(Clone, Copy, Debug)]
pub struct Pen {
    pub size: i32,
    pub color: Rgb,
}

impl Pen {
    /// Glyphs along a baseline from 0, and their width.
    fn set(self, text: &str) -> (Vec<Glyph>, f32) {
        let font = FONT.as_scaled(self.size as f32);
        let (mut glyphs, mut x) = (Vec::<Glyph>::new(), 0.0);
        for letter in printable(text).chars() {
            let id = font.glyph_id(letter);
            x += glyphs.last().map_or(0.0, |last| font.kern(last.id, id));
            glyphs.push(id.with_scale_and_position(font.scale(), point(x, 0.0)));
            x += font.h_advance(id);
        }
        (glyphs, x)
    }

    pub fn width(self, text: &str) -> i32 {
        self.set(text).1.ceil() as i32
    }

    /// `text`, with its middle left out if it is wider than `width`.
    pub fn shortened(self, text: &str, width: i32) -> String {
        if self.width(text) <= width {
            return text.to_owned();
        }
        let letters: Vec<char> = text.chars().collect();
        let keeping =
            |half: usize| letters[..half].iter().chain(&['…']).chain(&letters[letters.len() - half..]).collect();
        let fitting = (0..letters.len() / 2).map(keeping).take_while(|short: &String| self.width(short) <= width);
        fitting.last().unwrap_or_default()
    }
}

/// Drawing outside the picture is ignored.
pub struct Canvas {
    pub width: i32,
    pub height: i32,
    pub pixels: Vec<Rgb>,
}

impl Canvas {
    pub fn new(width: i32, height: i32) -> Self {
        Self { width, height, pixels: vec![PAPER; (width * height) as usize] }
    }

    fn pixel(&mut self, x: i32, y: i32) -> Option<&mut Rgb> {
        let inside = (0..self.width).contains(&x) && (0..self.height).contains(&y);
        inside.then(|| &mut self.pixels[(y * self.width + x) as usize])
    }

    pub fn blend(&mut self, x: i32, y: i32, color: Rgb, coverage: f32) {
        for (below, above) in self.pixel(x, y).into_iter().flatten().zip(color) {
            *below =
                (f32::from(*below) + (f32::from(above) - f32::from(*below)) * coverage.clamp(0.0, 1.0)).round() as u8;
        }
    }

    /// Colours `area` by a function of x and y within it.
    pub fn paint(&mut self, area: Rect, color: impl Fn(usize, usize) -> Rgb) {
        for y in 0..area.height {
            for x in 0..area.width {
                if let Some(pixel) = self.pixel(area.x + x, area.y + y) {
                    *pixel = color(x as usize, y as usize);
                }
            }
        }
    }

    pub fn fill(&mut self, area: Rect, color: Rgb) {
        self.paint(area, |_, _| color);
    }

    /// A line of one pixel just outside `area`.
    pub fn outline(&mut self, area: Rect, color: Rgb) {
        for y in [area.y - 1, area.bottom()] {
            self.fill(Rect::new(area.x - 1, y, area.width + 2, 1), color);
        }
        for x in [area.x - 1, area.right()] {
            self.fill(Rect::new(x, area.y, 1, area.height), color);
        }
    }

    /// Writes `text` with the middle of its digits' height at the given point.
    pub fn text(&mut self, (x, y): (i32, i32), anchor: Anchor, pen: Pen, text: &str) {
        let (glyphs, width) = pen.set(text);
        let lead = match anchor {
            Anchor::Start => 0,
            Anchor::Middle | Anchor::Upright => (width / 2.0) as i32,
            Anchor::End => width as i32,
        };
        let baseline = (pen.size as f32 * 0.32).round() as i32;
        for outline in glyphs.into_iter().filter_map(|glyph| FONT.outline_glyph(glyph)) {
            let corner = outline.px_bounds().min;
            outline.draw(|dx, dy, coverage| {
                let (along, down) = (corner.x as i32 + dx as i32 - lead, corner.y as i32 + dy as i32 + baseline);
                let (dx, dy) = if anchor == Anchor::Upright { (down, -along) } else { (along, down) };
                self.blend(x + dx, y + dy, pen.color, coverage);
            });
        }
    }

    pub fn write_png(&self, out: impl Write, text: &[(String, String)]) -> Result<()> {
        let mut encoder = png::Encoder::new(out, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.add_text_chunk("Software".into(), concat!("smooth-tui ", env!("CARGO_PKG_VERSION")).into())?;
        for (key, value) in text {
            let value = printable(value);
            // More tools read tEXt, but it holds only Latin-1.
            if value.is_ascii() {
                encoder.add_text_chunk(key.clone(), value)?;
            } else {
                encoder.add_itxt_chunk(key.clone(), value)?;
            }
        }
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }
}
