//! The commands that wait their turn, and the iteration that they have asked for so far.

use std::collections::VecDeque;
use std::time::Duration;

use super::Command;
use crate::engine::limits::MAX_ITERATIONS;
use crate::engine::spans;

/// An iteration to be reached.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub from: u64,
    pub to: u64,
    /// By the chosen strategy, and not by the fastest way.
    pub by_steps: bool,
    /// Its last iteration is a step of its own, whose change is measured.
    pub is_measured: bool,
    pub since: Duration,
}

#[derive(Default)]
pub struct Itinerary {
    waiting: VecDeque<Command>,
    pub goal: Option<Goal>,
    /// Commands taken up or cancelled.
    pub answered: u64,
}

impl Itinerary {
    pub fn add(&mut self, command: Command) {
        if command == Command::Cancel {
            let before = self.waiting.len();
            self.waiting.retain(|command| {
                !matches!(command, Command::Step | Command::LeaveStart | Command::Back | Command::GoTo(_))
            });
            self.answered += (before - self.waiting.len()) as u64;
            self.goal = None;
        }
        self.waiting.push_back(command);
    }

    /// The next command that can be obeyed now. An export waits for the iteration that was asked for
    /// before it, and holds back the rest, except what only changes the view.
    pub fn next(&mut self) -> Option<Command> {
        let is_held = self.goal.is_some_and(|goal| match self.waiting.front() {
            Some(Command::Capture(_) | Command::Survey) => true,
            Some(Command::NextStrategy | Command::NextDevice) => goal.by_steps,
            _ => false,
        });
        let index = if is_held {
            // A view that follows a load is of that field.
            let mut before_load = self.waiting.iter().take_while(|command| !matches!(command, Command::Load(..)));
            before_load
                .position(|command| matches!(command, Command::Look(_) | Command::Parity(_) | Command::SetPace(_)))?
        } else {
            0
        };
        self.waiting.remove(index).inspect(|_| self.answered += 1)
    }

    /// Where the field will be once the goal is reached, given that it is at `present`.
    pub fn destination(&self, present: u64) -> u64 {
        self.goal.map_or(present, |goal| goal.to)
    }

    pub fn head_for(&mut self, to: u64, present: u64, by_steps: bool) {
        let earlier = self.goal.filter(|goal| goal.to != present).unwrap_or(Goal {
            from: present,
            to,
            by_steps,
            is_measured: false,
            since: spans::now(),
        });
        self.goal = Some(Goal {
            to: to.min(MAX_ITERATIONS),
            by_steps: by_steps && earlier.by_steps,
            is_measured: false,
            ..earlier
        });
    }

    pub fn is_idle(&self) -> bool {
        self.goal.is_none() && self.waiting.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::live::Subject;

    const EXPORT: Command = Command::Capture(Subject::Values);

    fn under_way() -> Itinerary {
        let mut itinerary = Itinerary::default();
        itinerary.head_for(500, 0, false);
        [EXPORT, Command::Step, Command::Parity(true)].into_iter().for_each(|command| itinerary.add(command));
        itinerary
    }

    #[test]
    fn an_export_waits_for_its_iteration_and_later_steps_wait_for_the_export() {
        let mut itinerary = under_way();
        assert_eq!([itinerary.next(), itinerary.next()], [Some(Command::Parity(true)), None]);
        itinerary.goal = None;
        assert_eq!([itinerary.next(), itinerary.next()], [Some(EXPORT), Some(Command::Step)]);
    }

    #[test]
    fn cancelling_drops_the_moves_and_answers_every_command() {
        let mut itinerary = under_way();
        itinerary.add(Command::Cancel);
        let rest: Vec<Command> = std::iter::from_fn(|| itinerary.next()).collect();
        assert_eq!((rest, itinerary.answered), (vec![EXPORT, Command::Parity(true), Command::Cancel], 4));
    }
}
