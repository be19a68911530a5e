//! The state of one workgroup that is being interpreted.

use std::rc::Rc;

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Expression, Function, Handle, Span, TypeInner};

use super::layout::{Layout, PRIVATE, offset, region};
use super::memory::{Memory, Origin, Race};

/// What an expression is in every invocation: its first word in each lane, then its second, and so on.
pub type Value = Rc<[u32]>;

/// The invocations that are on one path, by `local_invocation_index` and in order.
pub type Lanes = Vec<usize>;

/// Why the interpreter has stopped before the end.
#[derive(Clone, Copy, Debug)]
pub enum Stop {
    Race(Race),
    /// One invocation at a barrier, and where another left its path.
    Divergence([Origin; 2]),
    Unsupported(Span),
    TooLong,
}

pub type Outcome<T> = Result<T, Stop>;

pub struct Machine<'a> {
    pub layout: &'a Layout<'a>,
    pub info: &'a ModuleInfo,
    pub lanes: usize,
    pub subgroup_size: usize,
    /// Whether the last lane is the first to have its atomic operation done.
    pub is_reversed: bool,
    pub workgroup: [u32; 2],
    pub memory: Memory<'a>,
    /// The invocations' own variables, laid out as a [`Value`] is. Those of calls are stacked after the global ones.
    pub private: Vec<u32>,
    /// Where each lane last parted from others.
    pub parted_at: Vec<Span>,
    /// The words that have been computed.
    pub effort: usize,
}

/// One call of a function, by several lanes.
pub struct Frame<'a> {
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
    pub arguments: Vec<Value>,
    /// A pointer to each local variable.
    pub locals: Vec<u32>,
    pub values: Vec<Option<Value>>,
    pub returned: Vec<u32>,
}

impl<'a> Machine<'a> {
    pub fn effort(&self) -> usize {
        self.effort + self.memory.effort
    }

    /// Counts `words` in every lane as work, and stops where there has been too much, or a race.
    pub fn spend(&mut self, words: usize) -> Outcome<()> {
        /// About a tenth of a second.
        const MOST_EFFORT: usize = 50_000_000;
        /// What an operation takes however few the lanes are.
        const OVERHEAD: usize = 64;
        self.effort = self.effort.saturating_add(OVERHEAD + words.saturating_mul(self.lanes).min(MOST_EFFORT));
        match self.memory.race {
            Some(race) => Err(Stop::Race(race)),
            None if self.effort() > MOST_EFFORT => Err(Stop::TooLong),
            None => Ok(()),
        }
    }

    pub fn type_of(&self, frame: &Frame<'a>, expression: Handle<Expression>) -> &'a TypeInner {
        frame.info[expression].ty.inner_with(&self.layout.module.types)
    }

    pub fn is_atomic(&self, frame: &Frame<'a>, pointer: Handle<Expression>) -> bool {
        self.type_of(frame, pointer).is_atomic_pointer(&self.layout.module.types)
    }

    /// The same `words` in every lane.
    pub fn uniform(&self, words: &[u32]) -> Value {
        words.iter().flat_map(|&word| std::iter::repeat_n(word, self.lanes)).collect()
    }

    pub fn origin(&self, lane: usize, span: Span) -> Origin {
        Origin { workgroup: self.workgroup, lane, span }
    }

    pub fn load(
        &mut self,
        pointers: &[u32],
        words: usize,
        is_atomic: bool,
        active: &[usize],
        at: Span,
    ) -> Outcome<Value> {
        let mut value = vec![0; words * self.lanes];
        for (word, row) in value.chunks_mut(self.lanes).enumerate() {
            for &lane in active {
                let pointer = pointers[lane].saturating_add(word as u32);
                row[lane] = match region(pointer) {
                    PRIVATE => self.private[offset(pointer) * self.lanes + lane],
                    _ if is_atomic => self.memory.atomic_load(pointer, self.origin(lane, at)),
                    _ => self.memory.load(pointer, self.origin(lane, at)),
                };
            }
            self.spend(1)?;
        }
        Ok(value.into())
    }

    pub fn store(
        &mut self,
        pointers: &[u32],
        value: &[u32],
        is_atomic: bool,
        active: &[usize],
        at: Span,
    ) -> Outcome<()> {
        for (word, row) in value.chunks(self.lanes).enumerate() {
            for &lane in active {
                let pointer = pointers[lane].saturating_add(word as u32);
                match region(pointer) {
                    PRIVATE => self.private[offset(pointer) * self.lanes + lane] = row[lane],
                    _ if is_atomic => self.memory.atomic_store(pointer, self.origin(lane, at), row[lane]),
                    _ => self.memory.store(pointer, self.origin(lane, at), row[lane]),
                }
            }
            self.spend(1)?;
        }
        Ok(())
    }
}
