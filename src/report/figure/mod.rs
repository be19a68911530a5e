//! Pictures for people: PNG figures of a field, GIF recordings of a run, and charts.

mod canvas;
mod chart;
mod content;
mod gif;
mod heatmap;
mod layout;
mod orientation;
mod style;

use std::io::Write;

use anyhow::Result;

use self::layout::Sheet;
use self::style::Style;
pub use self::{
    chart::{Chart, Curve, write_charts},
    content::{Figure, Panel},
    gif::GifRecorder,
    orientation::Orientation,
};
use super::color::Shading;
use super::words::x_by_y;
use crate::engine::Settings;
use crate::engine::field::Shape;
use crate::engine::text::printable;

/// The size of the preview that a PNG figure of `cells` needs.
pub fn preview_shape(cells: Shape) -> Shape {
    Style::PRINT.preview_shape(cells)
}

/// The size of the preview that a GIF frame of `cells` needs.
pub fn gif_preview_shape(cells: Shape) -> Shape {
    Style::ANIMATION.preview_shape(cells)
}

/// Such as `total σ 2.2 cells · edges: reflect · shaded`.
pub fn caption(settings: &Settings, iteration: u64, shading: Option<Shading>) -> String {
    let program = &settings.program;
    let (sigma, unit) = program.width_after(iteration, 3);
    let boundary = x_by_y(program.boundary.map(|boundary| boundary.name().to_owned()));
    let shading = shading.map(|shading| format!(" · {}", shading.label())).unwrap_or_default();
    match settings.kernel() {
        // A user's kernel may compute anything, so no σ is given.
        Some(kernel) => format!("kernel {}{shading}", printable(&kernel.name)),
        None => format!(
            "{}total σ {} {unit}{} · edges: {boundary}{shading}",
            program.name.as_ref().map(|name| format!("{name} · ")).unwrap_or_default(),
            x_by_y(sigma),
            program.leading_widths_after(iteration, 3)
        ),
    }
}

impl Figure<'_> {
    pub fn write_png(&self, out: impl Write) -> Result<()> {
        let mut text = self.parameters.clone();
        for (key, value) in [("Title", self.title.clone()), ("iteration", self.iteration.to_string())] {
            if text.iter().all(|(given, _)| given != key) {
                text.push((key.to_owned(), value));
            }
        }
        Sheet::new(self, Style::PRINT).draw(self).write_png(out, &text)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;
    use crate::engine::field::Field;
    use crate::report::color::{Colormap, Preview, Rgb, Scale};

    const LOW: Rgb = [0x44, 0x01, 0x54];
    const HIGH: Rgb = [0xfd, 0xe7, 0x25];

    fn figure(preview: &Preview, flip_rows: bool) -> Figure<'_> {
        let scale = Scale::linear(Colormap::Viridis, 0.0, 1.0);
        let orientation = Orientation { flips_down: flip_rows, ..Orientation::default() };
        let panel = Panel {
            preview,
            window: preview.values.shape().whole(),
            scale,
            title: String::new(),
            orientation,
            units: None,
        };
        Figure { title: "höhe 高.tif".into(), iteration: 12, panels: vec![panel], ..Figure::default() }
    }

    fn png(figure: &Figure) -> Vec<u8> {
        let mut bytes = Vec::new();
        figure.write_png(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn text_chunks_hold_the_parameters_in_any_script() {
        let field = Preview::plain(Field::from_fn(Shape::new(1, 1), |_, _| 0.0));
        let bytes = png(&Figure { parameters: vec![("sigma".into(), "2".into())], ..figure(&field, false) });
        let reader = png::Decoder::new(Cursor::new(bytes)).read_info().unwrap();
        let plain = &reader.info().uncompressed_latin1_text;
        let plain: Vec<_> = plain.iter().skip(1).map(|chunk| (&*chunk.keyword, &*chunk.text)).collect();
        assert_eq!(plain, [("sigma", "2"), ("iteration", "12")]);
        assert_eq!(reader.info().utf8_text[0].get_text().unwrap(), "höhe 高.tif");
    }

    #[test]
    fn cells_are_sharp_squares_and_rows_can_be_flipped() {
        let field = Preview::plain(Field::new(Shape::new(2, 1), vec![0.0, 1.0]));
        for (flip_rows, expected) in [(false, [LOW, HIGH]), (true, [HIGH, LOW])] {
            let picture = image::load_from_memory(&png(&figure(&field, flip_rows))).unwrap().to_rgb8();
            let runs = |line: Vec<Rgb>| {
                let long = line.chunk_by(|a, b| a == b).filter(|run| run.len() > 300);
                long.map(|run| (run[0], run.len())).collect::<Vec<_>>()
            };
            let down = runs((0..picture.height()).map(|y| picture.get_pixel(300, y).0).collect());
            let across = runs((0..picture.width()).map(|x| picture.get_pixel(x, 300).0).collect());
            assert_eq!(down, expected.map(|color| (color, 512)));
            assert_eq!(across, [(expected[0], 512)]);
        }
    }

    #[test]
    fn a_recording_keeps_its_size_when_the_view_changes() {
        let fields = [(40, 60, 0.0), (60, 1, 1.0), (1, 5000, f32::NAN)];
        let mut recorder = GifRecorder::new(Vec::new());
        for (rows, cols, value) in fields {
            recorder
                .add(&figure(&Preview::plain(Field::from_fn(Shape::new(rows, cols), |_, _| value)), false))
                .unwrap();
        }
        let mut options = ::gif::DecodeOptions::new();
        options.set_color_output(::gif::ColorOutput::RGBA);
        let decoder = options.read_info(Cursor::new(recorder.finish().unwrap())).unwrap();
        let frames: Vec<_> = decoder.into_iter().map(Result::unwrap).collect();
        assert_eq!(frames.len(), 3);
        for (frame, color) in frames.iter().zip([LOW, HIGH, Colormap::Viridis.missing()]) {
            assert_eq!((frame.width, frame.height), (frames[0].width, frames[0].height));
            assert!(frame.buffer.chunks(4).filter(|pixel| pixel[..3] == color).count() > 10_000);
        }
    }
}
