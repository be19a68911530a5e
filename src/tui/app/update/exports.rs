//! Exports. Each is first captured by the engine, in its turn among the keys, and then written elsewhere.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::engine::Strategy;
use crate::engine::field::Shape;
use crate::engine::request::Request;
use crate::format::{Choice, Selection, SliceChoice};
use crate::report::color::Colormap;
use crate::report::figure;
use crate::tui::app::shot::Shot;
use crate::tui::app::{App, Coloring, Effect, Export, ExportKind, View};
use crate::tui::live::{Capture, Command, Stage, Subject};

/// A GIF is played at about this rate, so a run is recorded at it.
const GIF_FRAME_PERIOD: Duration = Duration::from_millis(80);
/// Each export under way may hold a whole field.
const MOST_UNDER_WAY: usize = 8;
const PARITY_IS_OFF: &str = "there is no parity error to export: press p first";

/// The request with which `run` gives the values that `view` shows at `stage`.
fn request_for(stage: &Stage, view: View) -> Request {
    let result = stage.smoothing.result(view == View::Removed);
    Request { result, ..stage.smoothing.for_run(stage.iteration, stage.setup.stepping) }
}

impl App {
    fn run_arguments(&self, selection: &Selection, stage: &Stage, request: &Request, look: &[String]) -> Vec<OsString> {
        let mut arguments = selection.arguments();
        // The screen smooths a window as a field of its own.
        arguments.extend(selection.whole().map(|_| "--apart".into()));
        if stage.setup.stepping == Strategy::Custom
            && let Some(path) = &self.options.kernel
        {
            arguments.extend(["--kernel".into(), path.into()]);
        }
        arguments.extend(request.arguments().iter().chain(look).map(OsString::from));
        arguments
    }

    /// The request that gives what is on screen.
    pub fn shown_request(&self) -> Option<Request> {
        Some(request_for(&self.frame()?.stage, self.coloring.view))
    }

    /// The arguments of `run` that give what is on screen, and then those for more of the file, each under a heading.
    pub fn repeat_arguments(&self) -> Vec<(Option<&'static str>, Vec<OsString>)> {
        let (Some((frame, layer)), Some(anchor)) = (&self.shown, &self.anchor) else { return Vec::new() };
        let look = self.coloring.arguments(&frame.picture, &anchor.levels, layer);
        let choice = self.choice_for(layer.origin());
        let is_all_asked = choice.slice.as_ref().is_some_and(SliceChoice::is_stack);
        let field = Some(layer.selection.variable().name.clone());
        let slice = if is_all_asked { choice.slice.clone() } else { Some(SliceChoice::All) };
        let all = layer.selection.dataset().select(&Choice { field, slice, ..choice }).ok();
        let (shown, in_color) = match all {
            Some(all) if is_all_asked => (all, None),
            all if layer.is_photo && self.coloring.is_photo() => (layer.selection.clone(), all),
            _ => (layer.smoothed().clone(), None),
        };
        let (request, smoothing) = (request_for(&frame.stage, self.coloring.view), &frame.stage.smoothing);
        let mut anywhere = request.clone();
        // A length that was converted at the window's central latitude would be another at the file's.
        if smoothing.program.is_uniform && layer.geo.varies_with_latitude() {
            (anywhere.sigma, anywhere.fwhm) =
                (smoothing.with_sigma(smoothing.sigma.map(|width| width.map(Into::into))).sigma, None);
            // The file may go round the globe, though the window does not.
            anywhere.boundary.clone_from(&smoothing.request.boundary);
        }
        let selections = [
            (None, Some(shown.clone()), &request),
            (Some("# and for the whole file:"), shown.whole(), &anywhere),
            (Some("# and for every channel, in colour:"), in_color, &request),
        ];
        // The luma alone is drawn in grey, and its command says so.
        let grey = look.iter().map(|word| word.replace(Colormap::Photo.name(), Colormap::Grey.name()));
        let grey: Vec<String> = grey.collect();
        let arguments = |selection: Selection, request| {
            let look = if selection.slices() > 1 { &look } else { &grey };
            self.run_arguments(&selection, &frame.stage, request, look)
        };
        let command =
            |(heading, selection, request): (_, Option<_>, _)| Some((heading, arguments(selection?, request)));
        selections.into_iter().filter_map(command).collect()
    }

    pub fn exports_under_way(&self) -> usize {
        self.exports.capturing.len() + self.exports.writing.len()
    }

    pub fn is_recording(&self) -> bool {
        self.exports.recording.is_some()
    }

    pub fn has_unfinished_gif(&self) -> bool {
        let mut kinds = self.exports.capturing.iter().map(|shot| &shot.kind).chain(&self.exports.writing);
        self.is_recording() || kinds.any(ExportKind::is_gif_frame)
    }

    fn shoot(&mut self, kind: ExportKind, view: View) {
        let (Some(layer), Some(anchor), Some(placement)) = (self.layer.clone(), self.anchor.clone(), self.placement())
        else {
            return;
        };
        let (coloring, window) = (Coloring { view, ..self.coloring }, placement.window);
        let screen = coloring.framing(window, placement.resolution());
        let picture = |size: fn(Shape) -> Shape| Subject::Picture {
            framing: coloring.framing(window, size(window.shape())),
            screen,
        };
        self.command(Command::Capture(match kind {
            ExportKind::Figure => picture(figure::preview_shape),
            ExportKind::Values(_) => Subject::Values,
            _ => picture(figure::gif_preview_shape),
        }));
        self.exports.capturing.push_back(Shot { kind, layer, anchor, coloring, corner: self.in_file((0, 0)) });
    }

    fn export(&mut self, kind: ExportKind, doing: &str) {
        if self.exports_under_way() >= MOST_UNDER_WAY {
            return self.notify("earlier exports are still being written; try again in a moment");
        }
        self.shoot(kind, self.coloring.view);
        self.say(doing);
    }

    fn view_is_blank(&self) -> bool {
        self.coloring.view == View::Error && !self.parity.enabled
    }

    pub(super) fn export_figure(&mut self) {
        if self.view_is_blank() {
            return self.notify(PARITY_IS_OFF);
        }
        self.export(ExportKind::Figure, "exporting…");
    }

    pub(super) fn write_values(&mut self, path: Option<PathBuf>) {
        self.export(ExportKind::Values(path), "writing…");
    }

    pub(super) fn toggle_recording(&mut self) {
        if let Some((view, ..)) = self.exports.recording.take() {
            self.shoot(ExportKind::LastGifFrame, view);
            self.say("finishing the GIF…");
        } else if self.view_is_blank() {
            self.notify(PARITY_IS_OFF);
        } else {
            self.exports.recording =
                Some((self.coloring.view, Duration::ZERO, self.frame().map(|frame| frame.stage.clone())));
            self.shoot(ExportKind::FirstGifFrame, self.coloring.view);
            self.say("recording: step or run, then press R again");
        }
    }

    /// Frames that come faster than the GIF is written are left out of a run, but not of single steps.
    pub(super) fn record_frame(&mut self) {
        let (Some((view, taken, of)), Some(frame)) = (&self.exports.recording, self.frame()) else { return };
        let room = if self.running { 1 } else { MOST_UNDER_WAY };
        let is_due = !self.running || frame.at >= *taken + GIF_FRAME_PERIOD;
        if is_due && frame.journey.is_none() && self.exports_under_way() < room && of.as_ref() != Some(&frame.stage) {
            let view = *view;
            self.exports.recording = Some((view, frame.at, Some(frame.stage.clone())));
            self.shoot(ExportKind::GifFrame, view);
        }
    }

    pub(super) fn on_captured(&mut self, capture: Result<Box<Capture>>) {
        let Some(shot) = self.exports.capturing.pop_front() else { return };
        match capture {
            Ok(capture) => {
                let look = capture
                    .screen
                    .as_ref()
                    .map(|screen| shot.coloring.arguments(screen, &shot.anchor.levels, &shot.layer));
                let request = request_for(&capture.stage, shot.coloring.view);
                let arguments =
                    self.run_arguments(shot.layer.smoothed(), &capture.stage, &request, &look.unwrap_or_default());
                self.exports.writing.push_back(shot.kind.clone());
                self.effects.push(Effect::Export(Box::new(Export { shot, capture, arguments })));
            }
            Err(error) => {
                self.exports.recording.take_if(|_| shot.kind == ExportKind::FirstGifFrame);
                self.complain(&error.context("cannot export"));
            }
        }
    }

    pub(super) fn on_exported(&mut self, outcome: Result<Option<String>>) {
        let kind = self.exports.writing.pop_front();
        if outcome.is_err() && matches!(kind, Some(ExportKind::FirstGifFrame | ExportKind::GifFrame)) {
            self.exports.recording = None;
        }
        match outcome {
            Ok(news) => news.into_iter().for_each(|news| self.say(news)),
            Err(error) => self.complain(&error),
        }
    }
}
