//! The measurements that set a user's kernel beside the built-in ones. They are made when nothing else is waiting.

use crate::engine::{Strategy, device::Kernel};

#[derive(Clone, Copy, PartialEq)]
pub enum Chore {
    Copy,
    Kernel(Strategy, Kernel),
}

impl Chore {
    pub const OWN: Self = Self::Kernel(Strategy::Custom, Kernel::Custom);
    /// The most pressing first.
    const ALL: [Self; 5] = [
        Self::OWN,
        Self::Copy,
        Self::Kernel(Strategy::Naive, Kernel::Naive),
        Self::Kernel(Strategy::Tiled, Kernel::Tiled),
        Self::Kernel(Strategy::Fused, Kernel::Fused),
    ];
}

#[derive(Default)]
pub struct Chores {
    are_wanted: bool,
    adapter: Option<usize>,
    /// For this field and recipe, on that adapter.
    done: Vec<Chore>,
}

impl Chores {
    /// They are wanted only while a user's kernel steps.
    pub fn plan(&mut self, adapter: Option<usize>, are_wanted: bool) {
        if adapter != self.adapter {
            self.forget_all();
        }
        self.adapter = adapter;
        self.are_wanted = are_wanted;
    }

    pub fn peek(&self) -> Option<Chore> {
        Chore::ALL.into_iter().find(|chore| self.are_wanted && !self.done.contains(chore))
    }

    pub fn take_next(&mut self) -> Option<Chore> {
        self.peek().inspect(|&chore| self.done.push(chore))
    }

    pub fn forget(&mut self, chore: Chore) {
        self.done.retain(|&done| done != chore);
    }

    pub fn forget_all(&mut self) {
        self.done.clear();
    }
}
