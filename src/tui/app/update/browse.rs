//! Opening another pattern or file.

use std::path::PathBuf;

use anyhow::Result;

use crate::format::Origin;
use crate::tui::app::{App, Browser, Effect, Entry, Key, Overlay};

impl App {
    pub(super) fn browse(&mut self, folder: PathBuf) {
        self.effects.push(Effect::List(folder.clone()));
        self.overlay = Some(Overlay::Browser(Browser { folder, ..Browser::default() }));
    }

    pub(super) fn on_listed(&mut self, folder: PathBuf, entries: Result<Vec<Entry>>) {
        let Some(Overlay::Browser(browser)) = &mut self.overlay else { return };
        match entries {
            _ if browser.folder != folder => {}
            Ok(entries) => browser.entries = entries,
            Err(error) => self.complain(&error),
        }
    }

    /// Letters narrow the list down, and a path can be typed or pasted whole.
    pub(super) fn browser_takes(&mut self, mut browser: Browser, key: Key) {
        self.message = None;
        match key {
            Key::Escape => return,
            Key::Enter => return self.open_selected(&browser),
            Key::Char('/') => return self.browse(self.typed_folder(&browser)),
            Key::Backspace if browser.typed.is_empty() => {
                let parent = if browser.folder.ends_with("..") { None } else { browser.folder.parent() };
                let is_root = parent.is_none() && browser.folder.has_root();
                let above = if is_root { PathBuf::new() } else { browser.folder.join("..") };
                return self.browse(parent.map_or(above, PathBuf::from));
            }
            Key::Up => browser.selected = browser.selected.saturating_sub(1),
            Key::Down => browser.selected = (browser.selected + 1).min(browser.matches().len().saturating_sub(1)),
            Key::Backspace => {
                browser.typed.pop();
                browser.selected = 0;
            }
            Key::Char(letter) => {
                browser.typed.push(letter);
                browser.selected = 0;
            }
            _ => {}
        }
        self.overlay = Some(Overlay::Browser(browser));
    }

    fn typed_folder(&self, browser: &Browser) -> PathBuf {
        match (browser.typed.as_str(), &self.options.home) {
            ("", _) => "/".into(),
            ("~", Some(home)) => home.clone(),
            (name, _) => browser.folder.join(name),
        }
    }

    fn open_selected(&mut self, browser: &Browser) {
        // A file named `-` is not standard input here.
        let file = |name| {
            let path = browser.folder.join(name);
            Origin::File { path: if path == *"-" { "./-".into() } else { path }, table: Default::default() }
        };
        let origin = match browser.matches().into_iter().nth(browser.selected) {
            Some(Entry::Folder(name)) => return self.browse(browser.folder.join(name)),
            Some(Entry::Pattern(pattern)) => Origin::Pattern(pattern, self.options.pattern_size),
            Some(Entry::File(name)) => file(name),
            None if browser.typed.is_empty() => return,
            None => file(browser.typed.clone().into()),
        };
        self.say(format!("opening {}…", origin.name()));
        self.give_up_reading();
        self.is_opening = true;
        self.effects.push(Effect::Open(self.ticket, origin));
    }
}
