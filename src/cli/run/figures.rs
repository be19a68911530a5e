//! `--png` and `--gif`. With several slices they show the first.

use std::io::BufWriter;

use anyhow::{Result, anyhow};

use super::task::Task;
use super::work::FileRun;
use crate::engine::domain::{Geo, Quantity};
use crate::engine::field::{FieldTraits, Shape, Summary, Window};
use crate::engine::request::Product;
use crate::engine::run::Report;
use crate::engine::schedule::plan::Plan;
use crate::engine::session::{Moment, unwatched};
use crate::engine::spans::{Span, host_phase};
use crate::engine::stream::Source;
use crate::engine::team::Alone;
use crate::engine::{Engine, Job, Verify, limits, text};
use crate::format::{AtomicFile, Reading, Smoothed, Writing};
use crate::report::color::{Colormap, Levels, Look, Preview, Sampler, Scale, Shade, Shading, Stretch};
use crate::report::figure::{self, Figure, GifRecorder, Orientation, Panel};
use crate::report::previews::{BandPreview, FirstSlices, Previewed, levels_of};

const FRAMES: u64 = 40;
/// Red, green and blue.
const CHANNELS: usize = 3;

pub struct Figures<'a> {
    task: &'a Task<'a>,
    geo: Geo,
    orientation: Orientation,
    look: Look,
    shading: Option<Shading>,
    png: Option<AtomicFile>,
    gif: Option<AtomicFile>,
    /// The preview of the result, which is filled during the run.
    after: Option<BandPreview>,
}

impl<'a> Figures<'a> {
    pub fn new(task: &'a Task<'a>) -> Result<Self> {
        let [png, gif] =
            [&task.args.png, &task.args.gif].map(|path| path.as_deref().map(AtomicFile::create).transpose());
        let shape = task.selection.shape();
        if task.args.gif.is_some() {
            let shape = Shape::new(shape.rows * task.job.settings.program.slices(), shape.cols);
            let plan = Plan::of_replay(
                &task.job.for_replay(task.job.iterations),
                shape,
                FieldTraits::default(),
                limits::available_memory(),
            );
            plan.map_err(|error| anyhow!("--gif: {error}; take a part with --window"))?;
        }
        let (geo, look) = (task.selection.geo()?, task.args.color.for_quantity(&task.quantity).look());
        let has_channels = task.selection.variable().is_colour && task.selection.slices() >= CHANNELS;
        let look = if has_channels && task.args.color.colormap.is_none() {
            Look { map: Colormap::Photo, ..look }
        } else {
            look
        };
        // The result is shaded as it passes, so the slopes of the input must be known before the run.
        let is_shaded = look.shade == Shade::Hill && (task.args.png.is_some() || task.args.gif.is_some());
        let levels = is_shaded.then(|| levels_of(&mut Reading::new(&task.selection))).transpose()?;
        let shading = levels.and_then(|levels| look.shading(&geo, &levels));
        let orientation = Orientation::of(&geo, task.selection.orientation()?);
        let mut figures = Self { task, geo, orientation, look, shading, png: png?, gif: gif?, after: None };
        figures.after = figures.png.is_some().then(|| figures.blank_preview(&task.smoothed));
        Ok(figures)
    }

    /// How many slices make one picture.
    fn slices(&self) -> usize {
        let selection = &self.task.selection;
        let has_channels = selection.variable().is_colour && selection.slices() >= CHANNELS;
        if self.look.map == Colormap::Photo && has_channels { CHANNELS } else { 1 }
    }

    /// For values that have been `smoothed` so.
    fn blank_preview(&self, smoothed: &Smoothed) -> BandPreview {
        let shape = self.task.selection.shape().in_blocks(smoothed.block_sides());
        if !smoothed.is_on_scale() {
            return BandPreview::new(shape, figure::preview_shape(shape), 1, None);
        }
        self.preview_at(shape, figure::preview_shape(shape), smoothed.blocks.is_none())
    }

    fn preview_at(&self, shape: Shape, pixels: Shape, is_shaded: bool) -> BandPreview {
        let relief = self.shading.filter(|_| is_shaded).map(|shading| shading.relief);
        let mut preview = BandPreview::new(shape, pixels, self.slices(), relief);
        preview.is_cyclic = matches!(self.task.quantity, Quantity::Direction { .. });
        preview
    }

    /// The preview that the run is to fill, if one is needed.
    pub fn after(&mut self) -> Option<&mut BandPreview> {
        self.after.as_mut()
    }

    /// Draws what was asked for, once the run has ended.
    pub fn draw(&mut self, engine: &mut Engine, work: &FileRun, report: &Report, spans: &mut Vec<Span>) -> Result<()> {
        let source = &mut Reading::new(&self.task.selection);
        if let Some(after) = self.after.take() {
            engine.free_fields();
            host_phase(spans, "figure", || {
                let (mut before, mut sampler) =
                    (self.blank_preview(&Smoothed::default()), Sampler::new(source.shape()));
                before.read(source, &mut sampler)?;
                let scale = self.look.scale_of(&sampler.finish(&self.first_input(source, report)?));
                self.compare(&before.finish(), &after.finish(), scale, report)
            })?;
        }
        if self.gif.is_some() {
            host_phase(spans, "animation", || self.animate(engine, work, report))?;
        }
        Ok(())
    }

    /// The statistics of the input slice that is drawn. The report's may be of a volume, a component, or the cells around a window.
    fn first_input(&self, source: &mut dyn Source, report: &Report) -> Result<Summary> {
        let job = &self.task.job;
        if job.settings.program.volume.is_none() && job.is_one_session() {
            return Ok(report.first_input);
        }
        Ok(source.read_field(0, source.shape().whole())?.summary())
    }

    fn compare(&mut self, before: &Preview, after: &Preview, scale: Scale, report: &Report) -> Result<()> {
        let (smoothed, summary) = (&self.task.smoothed, after.values.summary());
        let most = f64::from(summary.magnitude());
        let second = match smoothed.derivative {
            Some(measure) => {
                let is_signed = measure.product == Product::Laplacian;
                let (map, least) = if is_signed { (Colormap::Diverging, -most) } else { (Colormap::Magma, 0.0) };
                let units = smoothed.units(self.geo.units.as_deref()).map(|units| text::printable(&units));
                Panel { units, ..self.panel(after, Scale::linear(map, least, most), &measure.title(None)) }
            }
            None if smoothed.is_difference => {
                let title = smoothed.name().unwrap_or_default();
                self.panel(after, Scale::linear(Colormap::Diverging, -most, most), title)
            }
            None => self.panel(after, scale, "after"),
        };
        let panels = vec![self.panel(before, scale, "before"), second];
        let mut figure = self.figure(report.first_iterations, panels);
        figure.parameters = vec![
            ("command".to_owned(), self.task.args.command_for(self.task.args.input.file.as_deref())),
            ("smoothing".to_owned(), self.task.smoothing.arguments().join(" ")),
            ("device".to_owned(), report.device.to_string()),
            ("strategy".to_owned(), report.strategy.to_string()),
            ("colormap".to_owned(), scale.map.name().to_owned()),
            ("range".to_owned(), scale.range().to_string()),
            ("stretch".to_owned(), scale.stretch().name().to_owned()),
            ("shade".to_owned(), self.look.shade.name().to_owned()),
        ];
        self.png.as_mut().map_or(Ok(()), |file| figure.write_png(file))
    }

    /// Runs the smoothing again with stops for frames, so that they leave the result and its timings alone.
    fn animate(&mut self, engine: &mut Engine, work: &FileRun, report: &Report) -> Result<()> {
        let Some(mut file) = self.gif.take() else { return Ok(()) };
        let source = &mut Reading::new(&self.task.selection);
        let (whole, pixels) = (source.shape().whole(), figure::gif_preview_shape(source.shape()));
        // The width grows with the root of the iterations, so these stops widen it evenly.
        let mut stops: Vec<u64> =
            (0..=FRAMES).map(|frame| (report.first_iterations * frame * frame).div_ceil(FRAMES * FRAMES)).collect();
        let stride = self.task.job.settings.stride();
        stops.iter_mut().for_each(|stop| *stop = stop.next_multiple_of(stride));
        stops.dedup();

        let first = source.read_field(0, whole)?;
        let scale = self.look.scale_of(&Levels::of(&first, &first.summary()));
        drop(first);
        let mut recorder = GifRecorder::new(BufWriter::new(&mut file));
        let mut record =
            |stop: u64, preview: Preview| recorder.add(&self.figure(stop, vec![self.panel(&preview, scale, "")]));
        if !self.task.job.is_one_session() {
            stops.into_iter().try_for_each(|stop| record(stop, self.run_to(stop, engine, work, pixels)?))?;
        } else {
            self.replay(&stops, engine, report, pixels, record)?;
        }
        recorder.finish()?.into_inner().map_err(std::io::IntoInnerError::into_error)?;
        self.gif = Some(file);
        Ok(())
    }

    /// Steps a session through the `stops`, and has each frame recorded.
    fn replay(
        &self,
        stops: &[u64],
        engine: &mut Engine,
        report: &Report,
        pixels: Shape,
        mut record: impl FnMut(u64, Preview) -> Result<()>,
    ) -> Result<()> {
        let (source, whole) = (&mut Reading::new(&self.task.selection), self.task.selection.shape().whole());
        // A photograph's other channels go first, and their previews wait for those of the first slice.
        let mut others = vec![Vec::new(); stops.len()];
        for slice in 1..self.slices() {
            let session = engine.replay(&self.task.job, report, source, slice)?;
            for (stop, previews) in stops.iter().zip(&mut others) {
                session.advance(stop - session.iteration(), &mut unwatched)?;
                previews.push(session.preview(Moment::Present, whole, pixels)?);
            }
        }
        let session = engine.replay(&self.task.job, report, source, 0)?;
        for (&stop, mut slices) in stops.iter().zip(others) {
            session.advance(stop - session.iteration(), &mut unwatched)?;
            slices.insert(0, session.preview(Moment::Present, whole, pixels)?);
            let mut preview = Preview::of_slices(slices);
            if let Some(shading) = self.shading {
                preview.light = Some(session.hillshade(Moment::Present, whole, pixels, shading.relief)?.into());
            }
            record(stop, preview)?;
        }
        Ok(())
    }

    /// Where a session cannot step the job, each frame is a run.
    fn run_to(&self, stop: u64, engine: &mut Engine, work: &FileRun, pixels: Shape) -> Result<Preview> {
        let (selection, job) = (&self.task.selection, self.task.job.for_replay(stop));
        let count = job.settings.program.slices().max(selection.variable().bands()).min(selection.slices());
        let mut source = FirstSlices { source: &mut work.source(0, None)?, of: selection.slices(), count };
        let mut preview = self.preview_at(selection.shape(), pixels, true);
        let mut nowhere = Writing {
            cells: None,
            fields: &[],
            slices: count,
            buffered_bytes: 0,
            scratch_folder: std::env::temp_dir(),
        };
        let first_slice = work.first_slice().min(count);
        let mut sink = Previewed { sink: &mut nowhere, preview: Some(&mut preview), first_slice };
        engine.run(&Job { result: Product::Smooth, verify: Verify::No, ..job }, &mut source, &mut sink, &(), &Alone)?;
        Ok(preview.finish())
    }

    pub fn commit(self) -> Result<()> {
        [self.png, self.gif].into_iter().flatten().try_for_each(AtomicFile::commit)
    }

    fn panel<'p>(&self, preview: &'p Preview, scale: Scale, title: &str) -> Panel<'p> {
        let window: Window = self.task.args.input.choice.window.unwrap_or(self.task.selection.shape().whole());
        Panel { preview, window, scale, title: title.to_owned(), orientation: self.orientation, units: None }
    }

    fn figure<'p>(&self, iteration: u64, panels: Vec<Panel<'p>>) -> Figure<'p> {
        let selection = &self.task.selection;
        let title = if self.slices() == CHANNELS { selection.dataset().origin().name() } else { selection.label(0) };
        let lacks_log =
            self.look.stretch == Stretch::Log && panels.iter().any(|panel| panel.scale.stretch() != Stretch::Log);
        let remark = if lacks_log { " · no positive value for a log scale" } else { "" };
        Figure {
            title: text::printable(&title),
            caption: figure::caption(&self.task.job.settings, iteration, self.shading) + &self.look.clipping() + remark,
            iteration,
            units: text::printable(self.geo.units.as_deref().unwrap_or_default()),
            panels,
            parameters: Vec::new(),
        }
    }
}
