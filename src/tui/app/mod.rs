//! The state of the TUI, and how events change it. Nothing here does I/O: it asks for [`Effect`]s.

mod actions;
mod exports;
mod history;
mod input;
pub mod keys;
mod layout;
mod navigate;
mod overlay;
mod reports;
#[cfg(test)]
pub mod tests;
mod timings;
mod tuning;
mod view;
mod viewport;

use std::{ffi::OsString, sync::Arc};

use anyhow::Result;
pub use exports::{Export, Product};
pub use history::{Changes, Parity};
pub use input::{Input, Key, Mouse, ScreenSize};
pub use layout::{Area, Layout, Page, Panel};
pub use overlay::{Overlay, Question};
pub use timings::{Series, Timings, Trial};
pub use tuning::GivenWidth;
pub use view::{Coloring, Heatmap, View};
pub use viewport::{Canvas, Placement, Viewport};

use crate::{
    engine::{
        device::DeviceInfo,
        field::{Field, Shape, Summary, geo::Geo},
        operator::{Axes, Boundary, Recipe},
    },
    format::{Request, Selection, Source},
    report::{color::ColorArgs, profile::Ceilings},
    tui::live::{Command, Frame, Pace, Report, Sight},
};

/// Gives a width, and notices about its conversion to cells.
type ParseSigma = fn(&str, &Geo) -> Result<(GivenWidth, Vec<String>)>;

/// What the command line settles.
pub struct Options {
    /// The input's name, shown until it is open.
    pub name: String,
    pub request: Request,
    pub colors: ColorArgs,
    pub first_iteration: u64,
    pub check: bool,
    /// Whether the heatmap is drawn in the terminal's own pixels.
    pub real_pixels: bool,
    /// These two read what the user types as the options of the same meaning are read.
    pub parse_iteration: fn(&str) -> Result<u64>,
    pub parse_sigma: ParseSigma,
}

/// The layer that is being smoothed.
pub struct Dataset {
    pub selection: Selection,
    pub geo: Geo,
    pub summary: Summary,
}

pub struct Loaded {
    pub dataset: Dataset,
    pub field: Arc<Field>,
    /// What the command line means for this layer.
    pub recipe: Recipe,
    pub width: Option<GivenWidth>,
    pub notices: Vec<String>,
}

pub enum Event {
    Input(Input),
    Opened(Result<Source>),
    Loaded(Result<Box<Loaded>>),
    Engine(Report),
    Surveyed(DeviceInfo, Result<Ceilings>),
    /// Answers one [`Effect::Export`], with what there is to say about it.
    Exported(Result<Option<String>>),
}

pub enum Effect {
    Engine(Command),
    /// To be answered by [`Event::Loaded`].
    Load(Selection),
    Export(Box<Export>),
    Suspend,
    /// Exports that are under way are to be completed first, unless it is `at_once`.
    Quit {
        at_once: bool,
    },
    Fail(anyhow::Error),
}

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

    source: Option<Source>,
    /// The layer that is being read, and the one to read after it.
    pub loading: Option<Selection>,
    load_next: Option<Selection>,
    pub dataset: Option<Arc<Dataset>>,
    loads: u64,
    /// Keys typed before there was a field to apply them to.
    pub early_keys: Vec<Key>,

    pub recipe: Option<Recipe>,
    recipe_is_edited: bool,
    pub width: Option<GivenWidth>,
    /// The command line's, which may differ between the axes.
    given_boundary: Option<Axes<Boundary>>,
    pub running: bool,
    pub pace: Pace,
    pub parity: Parity,

    pub coloring: Coloring,
    pub viewport: Viewport,
    /// Row and column.
    pub probe: (usize, usize),
    /// Where the mouse button is held, and whether it has moved since it went down.
    drag: Option<((u16, u16), bool)>,
    sight: Option<Sight>,

    /// The newest frame, and the layer that it is of.
    pub shown: Option<(Box<Frame>, Arc<Dataset>)>,
    pub heatmap: Option<Heatmap>,
    pub timings: Timings,
    pub trials: Vec<Trial>,
    pub changes: Changes,
    /// For each device that was asked: nothing yet, its ceilings, or why there are none.
    pub ceilings: Vec<(DeviceInfo, Option<Result<Ceilings, String>>)>,

    exports: exports::Exports,
    commands_sent: u64,
    effects: Vec<Effect>,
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
            dataset: None,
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
            exports: exports::Exports::default(),
            commands_sent: 0,
            effects: Vec::new(),
            options,
        };
        app.settle();
        app
    }

    pub fn update(&mut self, event: Event) -> Vec<Effect> {
        match event {
            Event::Input(Input::Key(key)) => self.on_key(key),
            Event::Input(Input::Mouse { kind, x, y }) => self.on_mouse(kind, x, y),
            Event::Input(Input::Resize(size)) => self.size = size,
            Event::Opened(source) => self.on_opened(source),
            Event::Loaded(loaded) => self.on_loaded(loaded),
            Event::Engine(report) => self.on_report(report),
            Event::Surveyed(device, ceilings) => self.on_surveyed(device, ceilings),
            Event::Exported(outcome) => self.on_exported(outcome),
        }
        self.settle();
        std::mem::take(&mut self.effects)
    }

    /// Brings the layout up to date, and asks the engine for whatever the screen now needs.
    fn settle(&mut self) {
        let shape = self.shape().unwrap_or(Shape::new(1, 1));
        let pictures = self.coloring.view.titles().len() as u16;
        self.layout = Layout::new(self.size.cols, self.size.rows, shape, pictures, self.page, self.parity.enabled);
        if let Some(sight) = self.wanted_sight().filter(|sight| Some(*sight) != self.sight) {
            self.sight = Some(sight);
            self.command(Command::Look(sight));
        }
        if let Some(device) = self.frame().map(|frame| &frame.stage.setup.device)
            && self.layout.shows(Panel::Ceilings)
            && self.ceilings.iter().all(|(asked, _)| asked != device)
        {
            self.ceilings.push((device.clone(), None));
            self.command(Command::Survey);
        }
    }

    fn command(&mut self, command: Command) {
        self.commands_sent += 1;
        self.effects.push(Effect::Engine(command));
    }

    fn say(&mut self, text: impl Into<String>) {
        self.message = Some((Tone::Plain, text.into()));
    }

    /// Notices that come together are all shown.
    fn notify(&mut self, text: &str) {
        match &mut self.message {
            Some((Tone::Notice, earlier)) if earlier.contains(text) => {}
            Some((Tone::Notice, earlier)) => *earlier = format!("{earlier} · {text}"),
            _ => self.message = Some((Tone::Notice, text.to_owned())),
        }
    }

    fn complain(&mut self, error: &anyhow::Error) {
        self.message = Some((Tone::Error, format!("{error:#}")));
    }

    pub fn shape(&self) -> Option<Shape> {
        self.dataset.as_ref().map(|dataset| dataset.selection.shape())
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

    /// The arguments of `run` that give what is on screen; then the same for the whole file, under `--window`.
    pub fn repeat_arguments(&self) -> Vec<Vec<OsString>> {
        let Some((frame, dataset)) = &self.shown else { return Vec::new() };
        let selections = [Some(dataset.selection.clone()), dataset.selection.whole()].into_iter().flatten();
        let colors = self.coloring.arguments();
        let arguments = |selection| exports::run_arguments(&selection, &frame.stage, self.width.as_ref(), &colors);
        selections.map(arguments).collect()
    }
}
