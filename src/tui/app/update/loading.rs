//! Opening an input, and reading a layer of it.

use std::sync::Arc;

use anyhow::Result;

use crate::format::{Choice, ChoiceNeeded, Dataset, Selection};
use crate::tui::app::{App, Effect, FileChanged, Loaded, Overlay, Tone, Viewport, Wanted};
use crate::tui::live::Command;

impl App {
    pub(super) fn on_opened(&mut self, source: Result<Dataset>) {
        let source = match source {
            Ok(source) => source,
            Err(error) => return self.cannot_open(error),
        };
        self.message.take_if(|(tone, _)| *tone == Tone::Plain);
        let choice = self.choice_for(source.origin());
        let selected = match &self.reloading {
            Some(like) => reselect(&source, choice, like),
            None => source.select_one(&choice),
        };
        match selected {
            Ok(selection) => self.load(selection),
            Err(error) => match error.downcast_ref() {
                Some(ChoiceNeeded::Field { choices, .. }) => {
                    // The first field shows while the user chooses.
                    self.overlay =
                        Some(Overlay::Picker { choices: choices.clone(), source: source.clone(), selected: 0 });
                    self.pick(&source, &choices[0].name);
                    self.replay_early_keys();
                }
                _ => self.cannot_open(error),
            },
        }
    }

    /// Ends the program only if there is no field to stay with or to pick.
    pub(super) fn cannot_open(&mut self, error: anyhow::Error) {
        if self.edit.is_some() {
            self.give_up_reading();
            self.complain(&error);
            self.replay_early_keys();
        } else if self.layer.is_some() || matches!(self.overlay, Some(Overlay::Picker { .. })) {
            self.give_up_opening();
            self.complain(&error);
        } else {
            self.effects.push(Effect::Fail(error));
        }
    }

    /// The keys that were meant for the other input are dropped.
    pub(super) fn give_up_opening(&mut self) {
        self.is_opening = false;
        self.early_keys.clear();
        self.give_up_reading();
    }

    /// Whatever is being read will be ignored when it comes.
    pub(super) fn give_up_reading(&mut self) {
        self.ticket.0 += 1;
        self.loading = None;
        self.load_next = None;
        self.edit = None;
        self.reloading = None;
        self.smoothing = self.smoothing_before.take().or(self.smoothing.take());
    }

    /// One layer is read at a time; of those asked for meanwhile, only the last matters.
    pub(super) fn load(&mut self, selection: Selection) {
        if self.loading.is_some() {
            self.load_next = Some(selection);
        } else {
            let origin = selection.dataset().origin();
            let given = self.options.request_for(origin);
            let (request, fallback, has_given) = match (&self.edit, &self.layer, &self.smoothing) {
                (Some(edit), ..) => (edit.request.clone(), None, false),
                (_, Some(layer), Some(edited)) if self.smoothing_is_edited && self.is_on_show(origin) => {
                    let is_other_field = layer.selection.variable().name != selection.variable().name;
                    (edited.request.clone(), is_other_field.then_some(given), is_other_field)
                }
                _ => (given, None, true),
            };
            let picks_width = has_given && self.options.picks_widths && !origin.is_pattern();
            let choice = self.choice_for(origin).under(&request);
            self.loading = Some(selection.clone());
            let wanted = Wanted { selection, choice, request, fallback, picks_width };
            self.effects.push(Effect::Load(self.ticket, Box::new(wanted)));
        }
    }

    pub(super) fn on_loaded(&mut self, loaded: Result<Box<Loaded>>) {
        let asked = self.loading.take();
        if let Some(next) = self.load_next.take() {
            return self.load(next);
        }
        let Loaded { layer, start, smoothing, notices } = match loaded {
            Ok(loaded) => *loaded,
            Err(error) => {
                self.unread = asked.filter(|_| error.is::<FileChanged>());
                return self.cannot_open(error);
            }
        };
        let layer = Arc::new(layer);
        self.close_gallery();
        let (edit, is_reloaded) = (self.edit.take(), self.reloading.take().is_some());
        self.smoothing_is_edited |= edit.is_some();
        self.unread = None;
        self.smoothing_before = None;
        let is_other_input = std::mem::take(&mut self.is_opening)
            || self.layer.as_ref().is_some_and(|known| known.origin() != layer.origin());
        if is_other_input {
            self.travel(Command::GoTo(0));
            self.smoothing_is_edited = false;
            self.look_is_edited = false;
            self.edited_choice = None;
        }
        if is_other_input || self.shape() != Some(layer.selection.shape()) {
            self.viewport = Viewport::FIT;
            self.probe = layer.first_probe;
        }
        if is_other_input || self.layer.as_ref().is_none_or(|known| !known.is_same_field(&layer)) {
            self.dimension = 0;
            self.open_look(&layer);
            self.notices_shown.clear();
        } else if is_reloaded
            || self.anchor.as_ref().is_some_and(|anchor| !anchor.sets_a_range_for(&layer, edit.is_some()))
        {
            self.open_look(&layer);
        }
        for notice in notices {
            if !self.notices_shown.contains(&notice) {
                self.notify(&notice);
                self.notices_shown.push(notice);
            }
        }
        if !self.smoothing_is_edited {
            self.given_boundary = Some(smoothing.boundary());
        }
        self.layer = Some(layer);
        self.smoothing = Some(smoothing.clone());
        self.sight = None;
        self.recolor();
        self.loads += 1;
        self.start = Some(start.clone());
        self.command(Command::Load(start, smoothing));
        if let Some(edit) = edit {
            self.finish_edit(edit);
        }
        if is_reloaded && self.message.is_none() {
            self.say("reloaded");
        }
        if self.loads == 1 {
            self.command(Command::Parity(self.parity.enabled));
            self.send_kernel();
            self.command(Command::GoTo(self.options.first_iteration));
        }
        self.replay_early_keys();
    }

    fn replay_early_keys(&mut self) {
        let message = self.message.take();
        for key in std::mem::take(&mut self.early_keys) {
            self.settle();
            self.on_key(key);
        }
        self.message = self.message.take().or(message);
    }

    /// Opens the file again, at the slice that could not be read or else at the one on show.
    pub(super) fn reload(&mut self) {
        let Some(wanted) = self.unread.take().or_else(|| self.latest_selection().cloned()) else { return };
        let origin = wanted.dataset().origin().clone();
        if origin.path().is_none_or(|path| path == "-") {
            return self.say("there is no file to reload");
        }
        self.give_up_reading();
        self.reloading = Some(wanted);
        self.effects.push(Effect::Open(self.ticket, origin));
    }
}

/// The field of `like` in `source`, at the same slice as far as that has one.
pub fn reselect(source: &Dataset, choice: Choice, like: &Selection) -> Result<Selection> {
    let mut selection = source.select_one(&Choice { field: Some(like.variable().name.clone()), ..choice })?;
    for (axis, dimension) in like.variable().dimensions.iter().enumerate() {
        let is_there = selection.variable().dimensions.get(axis).is_some_and(|own| own.name == dimension.name);
        if is_there && let Some(Ok(moved)) = like.index_along(axis).map(|index| selection.moved(axis, index)) {
            selection = moved;
        }
    }
    Ok(selection)
}
