//! How events change the state: one file for each kind of change.

mod actions;
mod browse;
mod edit;
mod exports;
mod gallery;
mod lab;
mod loading;
mod look;
mod navigate;
mod overlay;
mod reports;
mod stack;
mod tuning;

use super::{App, Effect, Event, Panel, UserInput};
use crate::tui::live::Command;

impl App {
    pub fn update(&mut self, event: Event) -> Vec<Effect> {
        match event {
            Event::Input(UserInput::Key(key)) => self.on_key(key),
            Event::Input(UserInput::Mouse { kind, x, y }) => self.on_mouse(kind, x, y),
            Event::Input(UserInput::Resize(size)) => self.size = size,
            Event::Graphics(graphics) => self.on_graphics(graphics),
            Event::SlowPictures => self.on_slow_pictures(),
            Event::MomentOver => self.cycling = None,
            Event::Listed(folder, entries) => self.on_listed(folder, entries),
            Event::Opened(ticket, _) | Event::Loaded(ticket, _) if ticket != self.ticket => {}
            Event::Opened(_, source) => self.on_opened(source),
            Event::Loaded(_, loaded) => self.on_loaded(loaded),
            Event::KernelRead(kernel) => self.on_kernel_read(kernel),
            Event::Engine(report) => self.on_report(report),
            Event::Tile(delivery) => self.on_tile(*delivery),
            Event::Exported(outcome) => self.on_exported(outcome),
        }
        self.settle();
        std::mem::take(&mut self.effects)
    }

    /// Brings the layout up to date, and asks the engine for whatever the screen now needs.
    pub(super) fn settle(&mut self) {
        self.layout = self.layout_for(self.room);
        if self.gallery.is_some() {
            self.order_tiles();
        } else if let Some(sight) = self.wanted_sight().filter(|sight| Some(*sight) != self.sight) {
            self.sight = Some(sight);
            self.command(Command::Look(sight));
        }
        if let Some(device) = self.frame().map(|frame| &frame.stage.setup.device)
            && (self.layout.shows(Panel::Ceilings) || self.layout.shows(Panel::Roofline))
            && self.ceilings.iter().all(|(asked, _)| asked != device)
        {
            self.ceilings.push((device.clone(), None));
            self.command(Command::Survey);
        }
    }
}
