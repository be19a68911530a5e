//! Moving through the slices of a stack.

use anyhow::{Context, Result, bail};

use crate::format::{Choice, Place, Selection, SliceChoice};
use crate::tui::app::keys::Turn;
use crate::tui::app::{App, Cycle, Question};

const ONE_SLICE: &str = "this field has only one slice";

impl App {
    /// The slice that was last asked for, which may not have been read yet.
    pub(super) fn latest_selection(&self) -> Option<&Selection> {
        self.load_next.as_ref().or(self.loading.as_ref()).or(self.layer.as_ref().map(|layer| &layer.selection))
    }

    fn load_slice(&mut self, selection: Option<Selection>) {
        match selection {
            Some(selection) => self.load(selection),
            None => self.say(ONE_SLICE),
        }
    }

    pub(super) fn turn_slice(&mut self, turn: Turn) {
        self.load_slice(self.latest_selection().and_then(|selection| selection.neighbour(turn == Turn::Next)));
    }

    /// Moves along the chosen dimension, and stays put along the others.
    pub(super) fn step_along(&mut self, turn: Turn) {
        let Some(place) = self.layer.as_ref().and_then(|layer| layer.places.get(self.dimension)) else {
            return self.turn_slice(turn);
        };
        let moved = self.latest_selection().and_then(|selection| {
            selection.moved(place.axis, turn.from(selection.index_along(place.axis)?, place.len)).ok()
        });
        self.load_slice(moved);
    }

    pub(super) fn next_dimension(&mut self) {
        match self.layer.as_ref().map_or(0, |layer| layer.places.len()) {
            0 => self.say(ONE_SLICE),
            count => {
                self.dimension = Turn::Next.from(self.dimension, count);
                self.show_choices(Cycle::Dimension);
            }
        }
    }

    pub(super) fn ask_for_slice(&mut self) {
        match self.latest_selection() {
            Some(selection) if selection.variable().slices() > 1 => self.ask(Question::Slice),
            _ => self.say(ONE_SLICE),
        }
    }

    pub(super) fn go_to_slice(&mut self, answer: &str) {
        let (Some(layer), Some(latest)) = (&self.layer, self.latest_selection()) else { return };
        let choice = self.choice_for(layer.origin());
        match slice_at(latest, &layer.places, self.dimension, choice, answer) {
            Ok(selection) => self.load(selection),
            Err(error) => self.complain(&error.context(format!("cannot go to slice {answer}"))),
        }
    }
}

/// `answer` is an index along the `chosen` place, `NAME=INDEX` for some of them, or what `--slice` takes.
fn slice_at(from: &Selection, places: &[Place], chosen: usize, choice: Choice, answer: &str) -> Result<Selection> {
    let index = |text: &str| text.trim().parse::<usize>().ok().context("expected an index from 0, such as 3");
    if answer.contains('=') {
        return answer.split(',').try_fold(from.clone(), |selection, part| {
            let (name, value) = part.split_once('=').context("name every dimension or none")?;
            let Some(place) = places.iter().find(|place| place.dimension.eq_ignore_ascii_case(name.trim())) else {
                let names: Vec<&str> = places.iter().map(|place| place.dimension.as_str()).collect();
                bail!("the dimensions are: {}", names.join(", "));
            };
            selection.moved(place.axis, index(value)?)
        });
    }
    if let Some(place) = places.get(chosen)
        && !answer.contains(',')
    {
        return from.moved(place.axis, index(answer)?);
    }
    let slice = SliceChoice::at(answer.split(',').map(index).collect::<Result<_>>()?);
    from.dataset().select_one(&Choice { field: Some(from.variable().name.clone()), slice: Some(slice), ..choice })
}
