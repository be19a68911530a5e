//! The memory that invocations share, with a record of who has read and written each word.
//!
//! Two accesses race if nothing orders them and their order matters. So all may store the same value in a word, or
//! different ones in a word that nobody reads.

use std::collections::HashMap;

use naga::{AtomicFunction, Barrier, Span};

use super::layout::{WORKGROUP, offset, region};
use crate::engine::op::wgsl::bindings::{CHANGE, PARAMS, RESULT, SOURCE, WEIGHTS};
use crate::engine::op::wgsl::hazard::Conflict;

/// The bindings that are only read.
pub struct Inputs<'a> {
    pub params: &'a [u32],
    pub weights: &'a [u32],
    pub source: &'a [u32],
}

impl Inputs<'_> {
    fn get(&self, region: u32) -> Option<&[u32]> {
        match region {
            PARAMS => Some(self.params),
            WEIGHTS => Some(self.weights),
            SOURCE => Some(self.source),
            _ => None,
        }
    }
}

/// An atomic operation that reads a word and replaces it.
#[derive(Clone, Copy)]
pub struct Update {
    pub function: AtomicFunction,
    /// Whether the kernel goes by the value that was there.
    pub is_observed: bool,
}

/// Who accesses memory, and where in the source.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub workgroup: [u32; 2],
    pub lane: usize,
    pub span: Span,
}

/// The second of `origins` conflicts with the first.
#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub pointer: u32,
    pub conflict: Conflict,
    pub origins: [Origin; 2],
}

#[derive(Clone, Copy)]
struct Access {
    origin: Origin,
    /// The barriers for this memory that its workgroup had passed.
    epoch: u32,
    /// What was read, or written.
    value: u32,
    /// Whether it is a plain write that no later one is sure to have replaced.
    may_be_last: bool,
    /// Its function, if it is an update that is not observed.
    blind_update: Option<AtomicFunction>,
}

impl Access {
    fn is_by_same_invocation(&self, other: &Self) -> bool {
        (self.origin.workgroup, self.origin.lane) == (other.origin.workgroup, other.origin.lane)
    }

    fn is_unordered_with(&self, other: &Self) -> bool {
        self.origin.workgroup != other.origin.workgroup
            || (self.epoch == other.epoch && self.origin.lane != other.origin.lane)
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        self.value != other.value && self.is_unordered_with(other)
    }
}

/// All that has been done to a word, in order. It starts as 0.
#[derive(Default)]
struct History {
    reads: Vec<Access>,
    writes: Vec<Access>,
    /// Those of `writes` that are an `atomicStore`.
    atomic_stores: Vec<Access>,
}

impl History {
    fn value(&self) -> u32 {
        self.writes.last().map_or(0, |write| write.value)
    }

    /// The last write that `reader` is sure to see.
    fn seen_by(&self, reader: &Access) -> Option<&Access> {
        self.writes.iter().rfind(|write| !write.is_unordered_with(reader))
    }

    /// What an update by `function` finds if it comes before the last ones of its kind, where none can tell.
    fn value_before_blind(&self, function: AtomicFunction, update: &Access) -> u32 {
        let can_wait = |write: &&Access| write.blind_update == Some(function) && write.is_unordered_with(update);
        self.writes.iter().rfind(|write| !can_wait(write)).map_or(0, |write| write.value)
    }

    /// Another write that might have come after `last`.
    fn rival_of(&self, last: &Access) -> Option<&Access> {
        self.writes.iter().find(|write| write.may_be_last && write.conflicts_with(last))
    }

    /// The read of another invocation whose update `write` would undo.
    fn update_lost_to(&self, write: &Access) -> Option<&Access> {
        let other = self.writes.iter().rfind(|other| other.conflicts_with(write))?;
        let read_before = |write: &Access| {
            self.reads.iter().rfind(|read| read.is_by_same_invocation(write) && read.epoch == write.epoch)
        };
        read_before(write).and(read_before(other))
    }
}

pub struct Memory<'a> {
    inputs: Inputs<'a>,
    words: HashMap<u32, History>,
    workgroup_epoch: u32,
    storage_epoch: u32,
    /// Whether an atomic operation sees as few of the others' writes as WGSL allows.
    loads_are_stale: bool,
    pub race: Option<Race>,
    /// The first of each kind, from the likeliest cause to the least: see [`Self::note_suspect`].
    suspects: [Option<Race>; 4],
    /// The records that have been looked through, as a measure of time.
    pub effort: usize,
}

impl<'a> Memory<'a> {
    pub fn new(inputs: Inputs<'a>, loads_are_stale: bool) -> Self {
        let words = HashMap::new();
        Self {
            inputs,
            words,
            workgroup_epoch: 0,
            storage_epoch: 0,
            loads_are_stale,
            race: None,
            suspects: [None; 4],
            effort: 0,
        }
    }

    /// The words in a region. Those of a variable are never indexed beyond it.
    pub fn len(&self, region: u32) -> usize {
        match region {
            RESULT => self.inputs.source.len(),
            CHANGE => 1,
            WORKGROUP => usize::MAX,
            _ => self.inputs.get(region).map_or(0, <[u32]>::len),
        }
    }

    pub fn begin_workgroup(&mut self) {
        self.words.retain(|&pointer, _| region(pointer) != WORKGROUP);
    }

    pub fn pass_barrier(&mut self, barrier: Barrier) {
        self.workgroup_epoch += u32::from(barrier.contains(Barrier::WORK_GROUP));
        self.storage_epoch += u32::from(barrier.contains(Barrier::STORAGE));
    }

    pub fn load(&mut self, pointer: u32, origin: Origin) -> u32 {
        if let Some(input) = self.inputs.get(region(pointer)) {
            return input.get(offset(pointer)).copied().unwrap_or(0);
        }
        let Some((history, mut read)) = self.begin(pointer, origin, 0) else { return 0 };
        let seen = history.seen_by(&read).copied();
        read.value = seen.map_or(0, |write| write.value);
        let race = match history.writes.iter().find(|write| write.conflicts_with(&read)) {
            Some(write) => Some(race(pointer, Conflict::WriteRead, write, &read)),
            None => seen.and_then(|last| Some(race(pointer, Conflict::WriteWrite, history.rival_of(&last)?, &last))),
        };
        let effort = history.writes.len();
        history.reads.push(read);
        self.end(race, effort);
        read.value
    }

    pub fn store(&mut self, pointer: u32, origin: Origin, value: u32) {
        let Some((history, write)) = self.begin(pointer, origin, value) else { return };
        let race = match history.update_lost_to(&write) {
            Some(read) => Some(race(pointer, Conflict::LostUpdate, read, &write)),
            None => (history.reads.iter().find(|read| read.conflicts_with(&write)))
                .map(|read| race(pointer, Conflict::ReadWrite, read, &write)),
        };
        history.writes.iter_mut().for_each(|earlier| earlier.may_be_last &= earlier.is_unordered_with(&write));
        history.writes.push(Access { may_be_last: true, ..write });
        let effort = history.writes.len() + history.reads.len();
        self.end(race, effort);
    }

    pub fn atomic_load(&mut self, pointer: u32, origin: Origin) -> u32 {
        let is_stale = self.loads_are_stale;
        let Some((history, mut read)) = self.begin(pointer, origin, 0) else { return 0 };
        read.value = if is_stale { history.seen_by(&read).map_or(0, |write| write.value) } else { history.value() };
        let write = history.writes.iter().rfind(|write| write.is_unordered_with(&read));
        let suspect = write.map(|write| race(pointer, Conflict::WriteRead, write, &read));
        let effort = history.writes.len();
        history.reads.push(read);
        self.note_suspect(suspect, false);
        self.end(None, effort);
        read.value
    }

    pub fn atomic_store(&mut self, pointer: u32, origin: Origin, value: u32) {
        let Some((history, write)) = self.begin(pointer, origin, value) else { return };
        let race = match history.update_lost_to(&write) {
            Some(read) => Some(race(pointer, Conflict::LostUpdate, read, &write)),
            None => (history.writes.iter().find(|other| other.conflicts_with(&write)))
                .map(|other| race(pointer, Conflict::WriteWrite, other, &write)),
        };
        let read = history.reads.iter().rfind(|read| read.conflicts_with(&write));
        let suspect = read.map(|read| self::race(pointer, Conflict::ReadWrite, read, &write));
        history.writes.push(write);
        history.atomic_stores.push(write);
        let effort = history.writes.len() + history.reads.len();
        self.note_suspect(suspect, false);
        self.end(race, effort);
    }

    /// Replaces a word by what `apply` makes of it, and returns the value that the update found.
    pub fn atomic_update(&mut self, pointer: u32, origin: Origin, update: Update, apply: impl Fn(u32) -> u32) -> u32 {
        let (Update { function, is_observed }, is_stale) = (update, self.loads_are_stale && update.is_observed);
        let Some((history, mut write)) = self.begin(pointer, origin, 0) else { return 0 };
        let mut found = history.value();
        write.value = apply(found);
        write.blind_update = (!is_observed).then_some(function);
        let effort = history.atomic_stores.len() + if is_observed { history.writes.len() } else { 0 };
        if is_stale {
            // One that would have changed nothing is a load, and can be as stale as any.
            let seen = history.seen_by(&write).map_or(0, |seen| seen.value);
            if apply(seen) == seen {
                self.end(None, effort);
                return seen;
            }
            found = history.value_before_blind(function, &write);
        }
        let store = history.atomic_stores.iter().find(|store| store.conflicts_with(&write));
        let other = is_observed.then(|| history.writes.iter().rfind(|other| other.is_unordered_with(&write)));
        let suspect = other.flatten().map(|other| race(pointer, Conflict::WriteRead, other, &write));
        let race = store.map(|store| race(pointer, Conflict::WriteWrite, store, &write));
        history.writes.push(write);
        self.note_suspect(suspect, true);
        self.end(race, effort);
        found
    }

    /// Two atomic operations that nothing orders. They are a race only if the outcome depends on their order.
    pub fn suspect(&self) -> Option<Race> {
        self.suspects.into_iter().flatten().next()
    }

    /// What the host would read now: `change`, and the words of `result` that were written. With them, two writes of
    /// which either may be the one that it reads.
    pub fn read_back(&self) -> (Vec<u32>, Option<Race>) {
        let mut written: Vec<_> = self.words.iter().filter(|&(&pointer, _)| region(pointer) != WORKGROUP).collect();
        written.sort_unstable_by_key(|&(&pointer, _)| pointer);
        let race = written.iter().find_map(|&(&pointer, history)| {
            let last = history.writes.last()?;
            Some(race(pointer, Conflict::WriteWrite, history.rival_of(last)?, last))
        });
        let change = self.words.get(&super::layout::pointer(CHANGE, 0)).map_or(0, History::value);
        let result = written.iter().filter(|&&(&pointer, _)| region(pointer) == RESULT);
        let result = result.filter_map(|(_, history)| Some(history.writes.last()?.value));
        (std::iter::once(change).chain(result).collect(), race)
    }

    /// `None` beyond the end of a buffer.
    fn begin(&mut self, pointer: u32, origin: Origin, value: u32) -> Option<(&mut History, Access)> {
        if offset(pointer) >= self.len(region(pointer)) {
            return None;
        }
        let epoch = if region(pointer) == WORKGROUP { self.workgroup_epoch } else { self.storage_epoch };
        let history = self.words.entry(pointer).or_default();
        // Nothing can race with these any more.
        if region(pointer) == WORKGROUP && history.reads.last().is_some_and(|read| read.epoch != epoch) {
            history.reads.clear();
        }
        Some((history, Access { origin, epoch, value, may_be_last: false, blind_update: None }))
    }

    /// A lost update shows only at the second store, and says more than the race that the first has made.
    fn end(&mut self, race: Option<Race>, effort: usize) {
        /// Finding a word takes about as long as looking through so many records.
        const LOOKUP: usize = 16;
        let is_lost_update = |race: Option<Race>| race.is_some_and(|race| race.conflict == Conflict::LostUpdate);
        if self.race.is_none() || (is_lost_update(race) && !is_lost_update(self.race)) {
            self.race = race;
        }
        self.effort += LOOKUP + effort;
    }

    /// Only one suspect is named, so the usual sound ones come last: a load of `change` that saves an update of it,
    /// and an update that draws a ticket.
    fn note_suspect(&mut self, suspect: Option<Race>, is_update: bool) {
        let Some(suspect) = suspect else { return };
        let is_in_storage = region(suspect.pointer) != WORKGROUP;
        self.suspects[2 * usize::from(is_in_storage) + usize::from(is_update)].get_or_insert(suspect);
    }
}

fn race(pointer: u32, conflict: Conflict, first: &Access, second: &Access) -> Race {
    Race { pointer, conflict, origins: [first.origin, second.origin] }
}
