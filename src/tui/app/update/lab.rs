//! News of a user's kernel, and the keys of the fault view.

use std::sync::Arc;

use anyhow::Result;

use crate::engine;
use crate::engine::op::wgsl::fault::Fault;
use crate::engine::op::wgsl::{Exam, UserKernel};
use crate::tui::app::keys::Action;
use crate::tui::app::{App, Effect, FaultZoom, Parity, Tone, View};
use crate::tui::live::{Command, Version};

impl App {
    /// A fault that an exam has found takes the place of the parity error.
    pub fn fault_on_view(&self) -> Option<(&Exam, &Fault)> {
        let is_shown = self.coloring.view == View::Error && self.gallery.is_none();
        let exam = self.parity.exam.as_deref().filter(|_| is_shown)?;
        Some((exam, exam.any_fault()?))
    }

    /// `None` where no cell is wrong.
    pub fn fault_cursor(&self) -> Option<(usize, usize)> {
        let symptoms = self.fault_on_view()?.1.symptoms.as_ref()?;
        let (worst, shape) = (symptoms.worst?, symptoms.found.shape());
        Some(self.lab.cursor.map_or(worst, |(row, col)| (row.min(shape.rows - 1), col.min(shape.cols - 1))))
    }

    /// Whether `action` was one of those that move about, which the fault view has for its own map.
    pub(super) fn fault_view_takes(&mut self, action: Action) -> bool {
        use FaultZoom::*;
        let (Some((_, fault)), Some((row, col))) = (self.fault_on_view(), self.fault_cursor()) else { return false };
        let (tile, zoom) = (fault.kernel.tile(), self.lab.zoom);
        let moved = |at: usize, by: i8, stride: usize| at.saturating_add_signed(isize::from(by) * stride as isize);
        match action {
            Action::Probe(right, down) => self.lab.cursor = Some((moved(row, down, 1), moved(col, right, 1))),
            Action::Pan(right, down) => self.lab.cursor = Some((moved(row, down, tile.y), moved(col, right, tile.x))),
            Action::ZoomToSmoothing => self.lab.cursor = None,
            Action::ZoomIn => self.lab.zoom = [Workgroups, Cells, Values, Values][zoom as usize],
            Action::ZoomOut => self.lab.zoom = [Whole, Whole, Workgroups, Cells][zoom as usize],
            Action::Fit => self.lab.zoom = Whole,
            _ => return false,
        }
        true
    }

    pub(super) fn on_kernel_read(&mut self, kernel: Result<Arc<UserKernel>>) {
        self.lab.is_edited |= self.layer.is_some();
        match kernel {
            Ok(kernel) => {
                self.lab.trouble = None;
                self.lab.waiting = Some(kernel);
                self.send_kernel();
            }
            Err(error) => self.lab.trouble = Some(error),
        }
    }

    pub(super) fn send_kernel(&mut self) {
        if self.layer.is_some()
            && let Some(kernel) = self.lab.waiting.take()
        {
            self.lab.compiling += 1;
            self.command(Command::Kernel(kernel));
        }
    }

    pub(super) fn on_kernel_taken(&mut self, version: Version) {
        self.lab.compiling -= 1;
        self.parity = Parity::new(version.kernel.seeks_parity);
        self.changes = Default::default();
        self.message.take_if(|(tone, _)| *tone == Tone::Error);
        self.lab.version = Some(version);
        self.lab.cursor = None;
    }

    /// A job that no edit of the kernel could make possible ends the launch, as it would end `run`.
    pub(super) fn on_kernel_refused(&mut self, error: anyhow::Error) {
        self.lab.compiling -= 1;
        let is_mendable = error.downcast_ref::<engine::Error>().is_some_and(|error| error.diagnostic().is_some());
        if !is_mendable && !self.lab.is_edited {
            self.effects.push(Effect::Fail(error));
        } else if self.lab.compiling == 0 {
            self.lab.trouble.get_or_insert(error);
        }
    }
}
