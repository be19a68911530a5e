//! The measurements that set a user's kernel beside the built-in ones. They are made when nothing else is waiting.

use crate::engine::Strategy;
use crate::engine::device::{DeviceInfo, DeviceKind};
use crate::engine::op::Kernel;

/// A GPU lowers its clocks while the user edits, an H100 to about a quarter. So each version is timed again and
/// again while they rise, and its best round counts. The others follow on a GPU that is awake.
const WAKING_ROUNDS: usize = 20;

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
    device: Option<DeviceInfo>,
    /// One entry for each round that was timed with this field and smoothing on `device`.
    done: Vec<Chore>,
}

impl Chores {
    /// Measurements are wanted only while a user's kernel is in use. Another device discards those that were made.
    pub fn plan(&mut self, device: &DeviceInfo, are_wanted: bool) {
        if self.device.replace(device.clone()).as_ref() != Some(device) {
            self.forget_all();
        }
        self.are_wanted = are_wanted;
    }

    pub fn peek(&self) -> Option<Chore> {
        if !self.are_wanted {
            return None;
        }
        let sleeps = self.device.as_ref()?.kind != DeviceKind::Software;
        let rounds = |chore| if chore == Chore::OWN && sleeps { WAKING_ROUNDS } else { 1 };
        let is_due = |&chore: &Chore| self.done.iter().filter(|&&done| done == chore).count() < rounds(chore);
        Chore::ALL.into_iter().find(is_due)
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
