//! Writing what was captured: figures, recordings and values.

use std::borrow::Cow;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::shell;
use crate::engine::field::Window;
use crate::engine::request::{Request, Resolution, Value, resolve};
use crate::engine::run::take_from_input;
use crate::engine::stream::Sink;
use crate::engine::team::Alone;
use crate::engine::{Engine, Settings};
use crate::format::{
    AtomicFile, Output, OutputField, OutputOptions, Reading, Smoothed, Writing, folder_for_scratch, keeps_colours,
};
use crate::report::color::{Look, RangeMode, Shade};
use crate::report::figure::{self, Figure, GifRecorder, Panel};
use crate::report::words::count;
use crate::tui::app::{Export, ExportKind, Heatmap, View};
use crate::tui::live::Stage;
use crate::tui::ui::words;

const UNCHECKED: &str = "the parity check has not reached the cells in view yet";

/// A recording under way, and what its last frame was of.
struct Recording {
    gif: GifRecorder<BufWriter<AtomicFile>>,
    last: Option<Stage>,
}

impl Recording {
    fn finish(self) -> Result<String> {
        ensure!(self.gif.frames() > 0, "nothing was recorded: {UNCHECKED}");
        let frames = count(self.gif.frames(), "frame");
        Ok(format!("recorded {}, {frames}", commit(self.gif.finish()?)?.display()))
    }
}

#[derive(Default)]
pub struct Exporter {
    /// A recording that has failed keeps its error until the next begins, so that its late frames start none.
    recording: Option<Result<Recording>>,
}

impl Exporter {
    /// Returns a line for the user, where there is something to tell.
    pub fn write(&mut self, export: &Export) -> Result<Option<String>> {
        match &export.shot.kind {
            ExportKind::Figure => {
                ensure!(!is_unchecked(export), "cannot export: {UNCHECKED}");
                let mut file = BufWriter::new(AtomicFile::create(&default_name(export, "png"))?);
                with_figure(export, |figure| figure.write_png(&mut file))?;
                Ok(Some(format!("exported {}", commit(file)?.display())))
            }
            ExportKind::Values(path) => write_values(export, path.as_deref()).map(Some),
            kind @ (ExportKind::FirstGifFrame | ExportKind::GifFrame) => {
                self.recording.take_if(|_| *kind == ExportKind::FirstGifFrame);
                let had_failed = matches!(self.recording, Some(Err(_)));
                let recording = self.record(export);
                match self.recording.insert(recording) {
                    Err(error) if !had_failed => anyhow::bail!("the recording has failed: {error:#}"),
                    _ => Ok(None),
                }
            }
            ExportKind::LastGifFrame => self.record(export)?.finish().map(Some),
        }
    }

    /// Completes a recording that is under way with the frames that it has. Returns a line for the user.
    pub fn finish(self) -> Option<Result<String>> {
        Some(self.recording?.ok()?.finish())
    }

    fn record(&mut self, export: &Export) -> Result<Recording> {
        let mut recording = self.recording.take().unwrap_or_else(|| {
            let file = AtomicFile::create(&default_name(export, "gif"))?;
            Ok(Recording { gif: GifRecorder::new(BufWriter::new(file)), last: None })
        })?;
        let stage = &export.capture.stage;
        if !is_unchecked(export) && recording.last.replace(stage.clone()).as_ref() != Some(stage) {
            with_figure(export, |figure| recording.gif.add(figure))?;
        }
        Ok(recording)
    }
}

/// A picture of the parity error without a verdict would show every cell as missing.
fn is_unchecked(export: &Export) -> bool {
    export.capture.picture.error.as_ref().is_some_and(|error| error.summary().range().is_none())
}

fn default_name(export: &Export, extension: &str) -> PathBuf {
    format!("smooth-{:06}.{extension}", export.capture.stage.iteration).into()
}

fn commit(file: BufWriter<AtomicFile>) -> Result<PathBuf> {
    file.into_inner().map_err(|failure| failure.into_error())?.commit_new()
}

fn write_values(export: &Export, path: Option<&Path>) -> Result<String> {
    let selection = export.shot.layer.smoothed();
    let extension = Output::natural_extension(selection);
    let path = match path {
        Some(path) if path.extension().is_none() => path.with_extension(extension),
        Some(path) => path.to_owned(),
        None => default_name(export, extension),
    };
    ensure!(!path.starts_with("~"), "cannot write {}: spell out the folder that ~ stands for", path.display());
    // Nothing is written over, the input least of all: a name that is taken gets a number.
    let path = AtomicFile::free_name(&path);
    let (stage, is_removed) = (&export.capture.stage, export.shot.coloring.view == View::Removed);
    let request = Request {
        result: stage.smoothing.result(is_removed),
        kernel: stage.setup.version.as_ref().map(|version| version.kernel.clone()),
        ..stage.smoothing.for_run(stage.iteration, stage.setup.stepping)
    };
    let in_colour = selection.in_colour().filter(|_| keeps_colours(&path));
    let selection = in_colour.as_ref().unwrap_or(selection);
    let domain = if in_colour.is_some() { &selection.domain()? } else { &*stage.smoothing.domain };
    let Resolution { job, beams, .. } = resolve(&request, domain)?;
    let options = OutputOptions { command: shell::run_command(&export.arguments), ..Default::default() };
    let smoothed = &Smoothed::of(&job, domain);
    let mut output = Output::create(&path, &[OutputField { selection, beams: &beams, smoothed }], &options)?;

    let (cells, slices, scratch_folder) = (Some(output.cells()), selection.slices(), folder_for_scratch(Some(&path)));
    let (mut input, mut sink) =
        (Reading::new(selection), Writing { cells, fields: &[0], slices, buffered_bytes: 0, scratch_folder });
    // The screen's device holds neither a photograph's channels, nor the digits of an f64, nor what a quantity has lost.
    let is_lost = is_removed && stage.smoothing.treatment.is_some();
    if in_colour.is_some() || sink.is_finer_than_f32() || is_lost || stage.smoothing.is_beyond_a_session {
        Engine::default().run(&job, &mut input, &mut sink, &(), &Alone)?;
    } else {
        for (slice, values) in export.capture.picture.now.values.values().chunks(selection.shape().cells()).enumerate()
        {
            let mut values = Cow::Borrowed(values);
            if is_removed {
                take_from_input(&job, &mut input, slice, 0, 0.0, values.to_mut())?;
            }
            sink.write(slice, 0, 0.0, &values)?;
        }
    }
    let (path, notices) = output.commit_new()?;
    let wrote = format!("wrote {}", path.display());
    Ok([wrote].into_iter().chain(notices).collect::<Vec<_>>().join("; "))
}

fn with_figure(Export { shot, capture, arguments }: &Export, draw: impl FnOnce(&Figure) -> Result<()>) -> Result<()> {
    let (layer, stage, view) = (&shot.layer, &capture.stage, shot.coloring.view);
    let heatmap_of = |picture| shot.coloring.heatmap(picture, &shot.anchor.levels).context("the view was not captured");
    // A range that follows the view is the screen's, whose pixels are not the figure's.
    let scale = heatmap_of(capture.screen.as_ref().unwrap_or(&capture.picture))?.scale;
    let heatmap = Heatmap { scale, ..heatmap_of(&capture.picture)? };
    let shading = if view.shows_values() { shot.coloring.shading } else { None };
    let (row, col) = shot.corner;
    let window = Window { row: row + heatmap.window.row, col: col + heatmap.window.col, ..heatmap.window };
    let panels = heatmap.previews.iter().zip(view.titles()).map(|(preview, &title)| Panel {
        preview,
        window,
        scale: heatmap.scale,
        title: if view == View::Field { stage.smoothing.derived().unwrap_or_default() } else { title }.to_owned(),
        orientation: layer.orientation,
        units: None,
    });
    let (smoothing, program) = (&stage.smoothing, &stage.smoothing.program);
    let parameters = [
        ("command", shell::run_command(arguments)),
        ("stencil", smoothing.request.stencil.unwrap_or_default().given().to_string()),
        ("sigma", words::sigma(smoothing, 9)),
        ("radius", smoothing.spell_on_map(program.radius.map(|radius| radius.to_string()))),
        ("boundary", words::boundary(smoothing)),
        ("missing", program.missing.name().to_owned()),
        ("device", stage.setup.device.to_string()),
        ("strategy", stage.setup.stepping.to_string()),
        ("view", view.name().to_owned()),
        ("window", window.to_string()),
        ("colormap", heatmap.scale.map.name().to_owned()),
        ("range", heatmap.scale.range().to_string()),
        ("stretch", scale.stretch().name().to_owned()),
        ("shade", shading.map_or(Shade::None, |_| Shade::Hill).name().to_owned()),
    ];
    let kernel = stage.setup.version.as_ref().map(|version| version.kernel.clone());
    let settings = Settings::new(program.clone(), stage.setup.strategy).with_kernel(kernel);
    let percentiles = if view == View::Error { None } else { shot.coloring.percentiles() };
    let clipping =
        Look { range: percentiles.map_or(RangeMode::Locked, RangeMode::Given), ..shot.coloring.look }.clipping();
    draw(&Figure {
        title: words::title(layer, shot.coloring.is_photo() && view.shows_values()),
        caption: figure::caption(&settings, stage.iteration, shading) + &clipping,
        iteration: stage.iteration,
        units: words::units(layer, smoothing, view).unwrap_or_default(),
        panels: panels.collect(),
        parameters: parameters.map(|(key, value)| (key.to_owned(), value)).into(),
    })
}
