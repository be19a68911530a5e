//! Everything that the screen is drawn from.

use std::sync::Arc;

use super::{
    Changes, Coloring, Effect, GivenWidth, Heatmap, Key, LayerInfo, Layout, Options, Overlay, Page, Parity, ScreenSize,
    Timings, Trial, View, Viewport, shot::Exports,
};
use crate::{
    engine::{
        device::DeviceInfo,
        field::Shape,
        operator::{Axes, Boundary, Recipe},
    },
    format::{Selection, Source},
    report::profile::Ceilings,
    tui::live::{Command, Frame, Pace, Sight},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Notice,
    Error,
}

pub struct App {
    pub options: Options,
    pub size: ScreenSize,
    pub layout: Layout,
    pub page: Page,
    pub overlay: Option<Overlay>,
    /// Shown on the status line until the next key.
    pub message: Option<(Tone, String)>,

    pub(super) source: Option<Source>,
    /// The layer that is being read, and the one to read after it.
    pub loading: Option<Selection>,
    pub(super) load_next: Option<Selection>,
    pub layer: Option<Arc<LayerInfo>>,
    pub(super) loads: u64,
    /// Keys typed before there was a field to apply them to.
    pub early_keys: Vec<Key>,

    pub recipe: Option<Recipe>,
    pub(super) recipe_is_edited: bool,
    pub width: Option<GivenWidth>,
    /// The command line's, which may differ between the axes.
    pub(super) given_boundary: Option<Axes<Boundary>>,
    pub running: bool,
    pub pace: Pace,
    pub parity: Parity,

    pub coloring: Coloring,
    pub viewport: Viewport,
    /// Row and column.
    pub probe: (usize, usize),
    /// Where the mouse button is held, and whether it has moved since it went down.
    pub(super) drag: Option<((u16, u16), bool)>,
    pub(super) sight: Option<Sight>,

    /// The newest frame, and the layer that it is of.
    pub shown: Option<(Box<Frame>, Arc<LayerInfo>)>,
    pub heatmap: Option<Heatmap>,
    pub timings: Timings,
    pub trials: Vec<Trial>,
    pub changes: Changes,
    /// For each device that was asked: nothing yet, its ceilings, or why there are none.
    pub ceilings: Vec<(DeviceInfo, Option<Result<Ceilings, String>>)>,

    pub(super) exports: Exports,
    pub(super) commands_sent: u64,
    pub(super) effects: Vec<Effect>,
}

impl App {
    pub fn new(options: Options, size: ScreenSize) -> Self {
        let mut app = Self {
            size,
            layout: Layout::default(),
            page: Page::default(),
            overlay: None,
            message: None,
            source: None,
            loading: None,
            load_next: None,
            layer: None,
            loads: 0,
            early_keys: Vec::new(),
            recipe: None,
            recipe_is_edited: false,
            width: None,
            given_boundary: None,
            running: false,
            pace: Pace::default(),
            parity: Parity::new(options.check),
            coloring: Coloring { view: View::Field, map: options.colors.colormap, range: options.colors.range_mode() },
            viewport: Viewport::FIT,
            probe: (0, 0),
            drag: None,
            sight: None,
            shown: None,
            heatmap: None,
            timings: Timings::default(),
            trials: Vec::new(),
            changes: Changes::default(),
            ceilings: Vec::new(),
            exports: Exports::default(),
            commands_sent: 0,
            effects: Vec::new(),
            options,
        };
        app.settle();
        app
    }

    pub(super) fn command(&mut self, command: Command) {
        self.commands_sent += 1;
        self.effects.push(Effect::Engine(command));
    }

    pub(super) fn say(&mut self, text: impl Into<String>) {
        self.message = Some((Tone::Plain, text.into()));
    }

    /// Notices that come together are all shown.
    pub(super) fn notify(&mut self, text: &str) {
        match &mut self.message {
            Some((Tone::Notice, earlier)) if earlier.contains(text) => {}
            Some((Tone::Notice, earlier)) => *earlier = format!("{earlier} · {text}"),
            _ => self.message = Some((Tone::Notice, text.to_owned())),
        }
    }

    pub(super) fn complain(&mut self, error: &anyhow::Error) {
        self.message = Some((Tone::Error, format!("{error:#}")));
    }

    pub fn shape(&self) -> Option<Shape> {
        self.layer.as_ref().map(|layer| layer.selection.shape())
    }

    /// The file's row and column of a cell, which differ from the field's under `--window`.
    pub fn in_file(&self, (row, col): (usize, usize)) -> (usize, usize) {
        self.options.request.window.map_or((row, col), |window| (window.row + row, window.col + col))
    }

    pub fn frame(&self) -> Option<&Frame> {
        self.shown.as_ref().map(|(frame, _)| &**frame)
    }

    pub fn iteration(&self) -> u64 {
        self.frame().map_or(0, |frame| frame.stage.iteration)
    }

    /// Whether the engine has yet to catch up with what it was told.
    pub fn is_waiting(&self) -> bool {
        self.frame().is_none_or(|frame| frame.answered < self.commands_sent || frame.journey.is_some())
    }

    pub fn device_ceilings(&self) -> Option<&Result<Ceilings, String>> {
        let device = &self.frame()?.stage.setup.device;
        self.ceilings.iter().find(|(asked, _)| asked == device)?.1.as_ref()
    }
}
