//! The statistics of a result that is made from what a run writes.

use crate::engine::Summary;
use crate::engine::treatment::Place;

/// Rows come again where the work on a volume has started over, and then count once.
#[derive(Clone, Default)]
pub struct Tally {
    earlier: Summary,
    /// The rows of the volume in hand.
    pieces: Vec<(Place, Summary)>,
}

impl Tally {
    /// A volume has `depth` slices.
    pub fn add(&mut self, place: Place, depth: usize, summary: Summary) {
        if self.pieces.last().is_some_and(|(last, _)| last.slice / depth != place.slice / depth) {
            *self = Self { earlier: self.total(), pieces: Vec::new() };
        }
        let is_repeated = |(known, _): &(Place, _)| known.slice == place.slice && known.window.overlaps(place.window);
        if self.pieces.iter().take_while(|(known, _)| known.slice == place.slice).any(is_repeated) {
            self.pieces.clear();
        }
        self.pieces.push((place, summary));
    }

    pub fn total(&self) -> Summary {
        self.pieces.iter().map(|(_, summary)| *summary).fold(self.earlier, Summary::merge)
    }
}
