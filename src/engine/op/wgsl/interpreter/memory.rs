//! The memory that invocations share, with a record of who has read and written each word.
//!
//! Two accesses race if nothing orders them and their order matters. So all may store the same value in a word, or
//! different ones in a word that nobody reads.

use std::collections::HashMap;

use naga::{Barrier, Span};

use super::layout::{WORKGROUP, offset, region};
use crate::engine::op::wgsl::hazard::Conflict;

/// The bindings before this one are only read.
const RESULT: u32 = 3;
const CHANGE: u32 = 4;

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
    /// `params`, `weights` and `source`.
    inputs: [&'a [u32]; 3],
    words: HashMap<u32, History>,
    workgroup_epoch: u32,
    storage_epoch: u32,
    /// Whether an `atomicLoad` sees only the writes that it is sure to.
    loads_are_stale: bool,
    pub race: Option<Race>,
    /// Atomic operations that nothing orders. They are a race only if the outcome depends on their order.
    pub suspect: Option<Race>,
    /// The records that have been looked through, as a measure of time.
    pub effort: usize,
}

impl<'a> Memory<'a> {
    pub fn new(inputs: [&'a [u32]; 3], loads_are_stale: bool) -> Self {
        let words = HashMap::new();
        Self {
            inputs,
            words,
            workgroup_epoch: 0,
            storage_epoch: 0,
            loads_are_stale,
            race: None,
            suspect: None,
            effort: 0,
        }
    }

    /// The words in a region. Those of a variable are never indexed beyond it.
    pub fn len(&self, region: u32) -> usize {
        match region {
            ..RESULT => self.inputs[region as usize].len(),
            RESULT => self.inputs[2].len(),
            CHANGE => 1,
            WORKGROUP => usize::MAX,
            _ => 0,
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
        if let Some(input) = self.inputs.get(region(pointer) as usize) {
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
        self.suspect(suspect);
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
        self.suspect(suspect);
        self.end(race, effort);
    }

    /// Replaces a word by `update` of it, and returns what it was. An `exchange` takes no account of that.
    pub fn atomic_update(&mut self, pointer: u32, origin: Origin, exchange: bool, update: impl Fn(u32) -> u32) -> u32 {
        let Some((history, mut write)) = self.begin(pointer, origin, 0) else { return 0 };
        let old = history.value();
        write.value = update(old);
        let with = |other: &Access| race(pointer, Conflict::WriteWrite, other, &write);
        let race = history.atomic_stores.iter().find(|store| store.conflicts_with(&write)).map(with);
        let suspect = history.writes.last().filter(|last| exchange && last.conflicts_with(&write)).map(with);
        history.writes.push(write);
        let effort = history.atomic_stores.len();
        self.suspect(suspect);
        self.end(race, effort);
        old
    }

    pub fn change(&self) -> u32 {
        self.words.get(&super::layout::pointer(CHANGE, 0)).map_or(0, History::value)
    }

    /// The words of the buffers that were written, in order, as the host reads them after the dispatch.
    pub fn read_back(&mut self) -> Vec<u32> {
        let mut written: Vec<_> = self.words.iter().filter(|&(&pointer, _)| region(pointer) != WORKGROUP).collect();
        written.sort_unstable_by_key(|&(&pointer, _)| pointer);
        self.race = self.race.or(written.iter().find_map(|&(&pointer, history)| {
            let last = history.writes.last()?;
            Some(race(pointer, Conflict::WriteWrite, history.rival_of(last)?, last))
        }));
        written.iter().filter_map(|(_, history)| Some(history.writes.last()?.value)).collect()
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
        Some((history, Access { origin, epoch, value, may_be_last: false }))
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

    /// Workgroup memory is the likelier cause: a look at `change` before its update is a usual saving.
    fn suspect(&mut self, suspect: Option<Race>) {
        let both = self.suspect.into_iter().chain(suspect);
        self.suspect = both.min_by_key(|race| region(race.pointer) != WORKGROUP);
    }
}

fn race(pointer: u32, conflict: Conflict, first: &Access, second: &Access) -> Race {
    Race { pointer, conflict, origins: [first.origin, second.origin] }
}
