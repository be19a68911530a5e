//! Everything that the screen is drawn from.

use std::sync::Arc;

use super::shot::Exports;
use super::{
    Changes, Coloring, Cycle, Effect, Gallery, Graphics, Heatmap, Key, Lab, LayerInfo, Layout, Measure, Needs,
    NoGraphics, Options, Overlay, Page, Panel, Parity, Room, ScreenSize, Ticket, Timings, Trial, View, Viewport,
};
use crate::engine::device::DeviceInfo;
use crate::engine::field::{Axes, Boundary, Shape};
use crate::engine::request::Request;
use crate::format::{Choice, Origin, Selection};
use crate::report::color::{GivenRange, Stretch};
use crate::report::profile::Ceilings;
use crate::tui::live::{Command, Frame, Pace, Sight, Smoothing, Start};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Notice,
    Error,
}

/// What the mouse button is held for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drag {
    Divider,
    Held { from: (u16, u16), has_moved: bool },
}

/// What the options that were typed after `:` come to.
pub struct Edit {
    pub request: Request,
    pub choice: Choice,
    /// Each of these is `None` where no option changes it.
    pub view: Option<View>,
    pub iteration: Option<u64>,
    pub until: Option<Option<f64>>,
    /// Whether iteration 0 would show nothing of it.
    pub needs_a_step: bool,
}

pub struct App {
    pub options: Options,
    pub size: ScreenSize,
    pub layout: Layout,
    pub page: Page,
    pub room: Room,
    pub graphics: Result<Graphics, NoGraphics>,
    pub(super) wants_pixels: bool,
    /// Whether that is the user's own choice, which a slow link does not overrule.
    pub(super) has_chosen_pixels: bool,
    /// The setting whose choices are being shown.
    pub cycling: Option<Cycle>,
    pub overlay: Option<Overlay>,
    /// Shown on the status line until the next key.
    pub message: Option<(Tone, String)>,

    /// The layer that is being read, and the one to read after it.
    pub loading: Option<Selection>,
    pub(super) load_next: Option<Selection>,
    pub(super) ticket: Ticket,
    /// The smoothing to go back to, while the layer is being read again for another.
    pub(super) smoothing_before: Option<Arc<Smoothing>>,
    /// Waits for the layer to be read under it.
    pub(super) edit: Option<Edit>,
    /// In place of the command line's, for the input on show.
    pub(super) edited_choice: Option<Choice>,
    /// The slice that could not be read since its file has changed, and the one for which it is being opened again.
    pub(super) unread: Option<Selection>,
    pub(super) reloading: Option<Selection>,
    /// The notices already shown for this field, so that another slice does not repeat them.
    pub(super) notices_shown: Vec<String>,
    pub layer: Option<Arc<LayerInfo>>,
    pub(super) start: Option<Start>,
    pub(super) loads: u64,
    /// Which of the layer's places `{` and `}` move along.
    pub dimension: usize,
    /// Whether another input has been asked for, which the keys that follow are meant for.
    pub(super) is_opening: bool,
    /// Keys typed before there was a field to apply them to.
    pub early_keys: Vec<Key>,

    pub smoothing: Option<Arc<Smoothing>>,
    pub(super) smoothing_is_edited: bool,
    /// The boundary before any key changed it. It stays among the choices even if its axes differ.
    pub(super) given_boundary: Option<Axes<Boundary>>,
    pub running: bool,
    pub pace: Pace,
    pub parity: Parity,
    pub lab: Lab,

    pub coloring: Coloring,
    pub(super) look_is_edited: bool,
    /// The slice whose iteration 0 sets a locked range and the shading, so that they hold across slices.
    pub anchor: Option<Arc<LayerInfo>>,
    /// The range that was given or chosen for this field, beside the usual modes.
    pub(super) opening_range: Option<GivenRange>,
    /// Whether the key for shading has been used, so that it need not be suggested.
    pub knows_shade: bool,
    pub viewport: Viewport,
    /// Row and column.
    pub probe: (usize, usize),
    /// Where before meets after, as a share of the picture's width.
    pub(super) divider: f64,
    pub gallery: Option<Gallery>,
    pub(super) drag: Option<Drag>,
    pub(super) sight: Option<Sight>,

    /// The newest frame, and the layer that it is of.
    pub shown: Option<(Box<Frame>, Arc<LayerInfo>)>,
    pub heatmap: Option<Heatmap>,
    pub timings: Timings,
    /// Empty until the user first asks for another device.
    pub(super) devices: Vec<DeviceInfo>,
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
            room: Room::default(),
            graphics: Err(NoGraphics::because("the terminal has not said that it can show pictures")),
            wants_pixels: true,
            has_chosen_pixels: options.names_graphics,
            cycling: None,
            dimension: 0,
            look_is_edited: false,
            anchor: None,
            opening_range: None,
            knows_shade: false,
            devices: Vec::new(),
            loading: None,
            load_next: None,
            ticket: Ticket::default(),
            smoothing_before: None,
            edit: None,
            edited_choice: None,
            unread: None,
            reloading: None,
            start: None,
            notices_shown: Vec::new(),
            layer: None,
            loads: 0,
            is_opening: false,
            early_keys: Vec::new(),
            smoothing: None,
            smoothing_is_edited: false,
            given_boundary: None,
            running: false,
            pace: Pace::default(),
            parity: Parity { checks_once: options.opens_the_showcase(), ..Parity::new(options.check) },
            lab: Lab::default(),
            coloring: Coloring {
                view: if options.shows_removed { View::Removed } else { View::Field },
                ..Coloring::default()
            },
            viewport: Viewport::FIT,
            probe: (0, 0),
            divider: 0.5,
            gallery: None,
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

    /// Whether there is a user's kernel to watch.
    pub fn is_lab(&self) -> bool {
        self.options.kernel.is_some()
    }

    pub fn shape(&self) -> Option<Shape> {
        self.layer.as_ref().map(|layer| layer.selection.shape())
    }

    /// Whether `origin` is the input on show, and is not being opened anew.
    pub(super) fn is_on_show(&self, origin: &Origin) -> bool {
        !self.is_opening && self.layer.as_ref().is_some_and(|layer| layer.origin() == origin)
    }

    pub(super) fn choice_for(&self, origin: &Origin) -> Choice {
        match self.edit.as_ref().map(|edit| &edit.choice).or(self.edited_choice.as_ref()) {
            Some(edited) if self.is_on_show(origin) => edited.clone(),
            _ => self.options.choice_for(origin),
        }
    }

    /// The file's row and column of a cell, which differ from the field's under `--window`.
    pub fn in_file(&self, (row, col): (usize, usize)) -> (usize, usize) {
        let window = self.layer.as_ref().and_then(|layer| self.options.choice_for(layer.origin()).window);
        window.map_or((row, col), |window| (window.row + row, window.col + col))
    }

    /// How the heatmap is drawn, unless it is in characters.
    pub fn real_pixels(&self) -> Option<Graphics> {
        // A sixel picture on the last line would scroll the screen.
        if self.wants_pixels && self.size.rows >= 4 { self.graphics.as_ref().ok().copied() } else { None }
    }

    pub(super) fn layout_for(&self, room: Room) -> Layout {
        let empty = [
            (Panel::Timings, self.timings.kernel.last().is_none() && self.timings.leap.is_none()),
            (Panel::Parity, !self.parity.enabled && self.parity.worst.is_none()),
            (Panel::Tried, !self.is_lab() && self.trials.len() < if room == Room::Panels { 1 } else { 2 }),
            (Panel::Change, self.iteration() == 0),
        ];
        let largest = self.real_pixels().map(|graphics| graphics.largest_in_characters(self.density()));
        let needs = Needs {
            field: self.layer.as_ref().map(|layer| layer.orientation.shape(layer.selection.shape())),
            pictures: self.gallery.as_ref().map_or(1, |gallery| gallery.shown().len() as u16),
            is_divided: self.coloring.view == View::Compare,
            measure: match &self.layer {
                Some(layer) if layer.axes().is_some() && self.gallery.is_none() => Some(Measure::Axes),
                Some(layer) if !layer.origin().is_pattern() && layer.axes().is_none() => Some(Measure::ScaleBar),
                _ => None,
            },
            listed: if let Some(Overlay::Picker { choices, .. }) = &self.overlay { choices.len() } else { 0 },
            largest_picture: largest.unwrap_or((u16::MAX, u16::MAX)),
            needs_ticks: self.coloring.look.wanted_stretch() != Stretch::Linear,
            page: self.page,
            room,
            is_lab: self.is_lab(),
            empty: empty.into_iter().filter_map(|(panel, is_empty)| is_empty.then_some(panel)).collect(),
        };
        Layout::new(self.size.cols, self.size.rows, &needs)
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
