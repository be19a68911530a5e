//! `--png` and `--gif`. With several slices they show the first.

use std::{borrow::Cow, io::BufWriter};

use anyhow::Result;

use super::{Task, command_line};
use crate::{
    engine::{
        Engine, Settings, device,
        field::{Field, Shape, Summary, Window, geo::Geo},
        job::Account,
        operator::Axes,
        text,
    },
    format::AtomicFile,
    report::{
        color::{Levels, Scale},
        figure::{self, Figure, GifRecorder, Panel},
    },
};

const FRAMES: u64 = 40;

pub struct Figures<'a> {
    task: &'a Task<'a>,
    geo: Geo,
    png: Option<AtomicFile>,
    gif: Option<AtomicFile>,
}

impl<'a> Figures<'a> {
    pub fn new(task: &'a Task<'a>) -> Result<Self> {
        let [png, gif] =
            [&task.args.png, &task.args.gif].map(|path| path.as_deref().map(AtomicFile::create).transpose());
        Ok(Self { task, geo: task.selection.geo()?, png: png?, gif: gif? })
    }

    /// The size of the previews that the figure needs of `layer`, if any.
    pub fn pixels(&self, layer: usize) -> Option<Shape> {
        (self.png.is_some() && layer == 0).then(|| figure::preview_shape(self.task.selection.shape()))
    }

    pub fn preview(&self, layer: usize, field: &Field) -> Option<Field> {
        self.pixels(layer).map(|pixels| field.preview(field.shape().whole(), pixels))
    }

    pub fn draw(&mut self, before: &Field, after: &Field, account: &Account) -> Result<()> {
        let scale = self.scale(before, &account.input);
        let panels = vec![self.panel(before, scale, "before"), self.panel(after, scale, "after")];
        let mut figure = self.figure(account.check.iterations, panels);
        figure.parameters = vec![
            ("command".to_owned(), command_line()),
            ("smoothing".to_owned(), self.task.recipe.arguments().join(" ")),
            ("device".to_owned(), account.device.to_string()),
            ("strategy".to_owned(), account.strategy.to_string()),
        ];
        self.png.as_mut().map_or(Ok(()), |file| figure.write_png(file))
    }

    /// Runs the smoothing again with stops for frames, so that they leave the result and its timings alone.
    pub fn animate(&mut self, input: Field, account: &Account) -> Result<()> {
        let Some(mut file) = self.gif.take() else { return Ok(()) };
        let (whole, pixels) = (input.shape().whole(), figure::gif_preview_shape(input.shape()));
        let settings = Settings::new(self.task.job.settings.operator.clone(), Default::default());
        let mut engine = Engine::new(device::open_device(&account.device)?, settings);
        engine.load(Cow::Owned(input))?;
        let scale = self.scale(&engine.preview(whole, pixels)?, &account.input);
        let mut recorder = GifRecorder::new(BufWriter::new(&mut file));
        // The width grows with the root of the iterations, so these stops widen it evenly.
        let mut stops: Vec<u64> =
            (0..=FRAMES).map(|frame| (account.check.iterations * frame * frame).div_ceil(FRAMES * FRAMES)).collect();
        stops.dedup();
        for stop in stops {
            engine.advance(stop - engine.iteration())?;
            let preview = engine.preview(whole, pixels)?;
            recorder.add(&self.figure(stop, vec![self.panel(&preview, scale, "")]))?;
        }
        recorder.finish()?.into_inner().map_err(std::io::IntoInnerError::into_error)?;
        self.gif = Some(file);
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        [self.png, self.gif].into_iter().flatten().try_for_each(AtomicFile::commit)
    }

    fn scale(&self, start: &Field, input: &Summary) -> Scale {
        let (levels, color) = (Levels::of(start).with_extremes(input), &self.task.args.color);
        Scale::new(color.colormap, color.range_mode(), &levels, &levels)
    }

    fn panel<'p>(&self, preview: &'p Field, scale: Scale, title: &str) -> Panel<'p> {
        let window: Window = self.task.args.input.choice.window.unwrap_or(self.task.selection.shape().whole());
        Panel { preview, window, scale, title: title.to_owned(), flip_rows: self.geo.flip_rows() }
    }

    fn figure<'p>(&self, iteration: u64, panels: Vec<Panel<'p>>) -> Figure<'p> {
        let operator = &self.task.job.settings.operator;
        let per_axis = |Axes { x, y }: Axes<String>| if x == y { x } else { format!("{x} × {y}") };
        let sigma = per_axis(operator.sigma_after(iteration).map(|sigma| text::number(sigma, 3)));
        let boundary = per_axis(operator.boundary.map(|boundary| boundary.name().to_owned()));
        Figure {
            title: text::printable(&self.task.selection.label(0)),
            caption: format!("σ {sigma} cells · {boundary}"),
            iteration,
            units: text::printable(self.geo.units.as_deref().unwrap_or_default()),
            panels,
            parameters: Vec::new(),
        }
    }
}
