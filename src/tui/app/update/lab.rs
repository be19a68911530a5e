//! News of a user's kernel.

use std::sync::Arc;

use anyhow::Result;

use crate::engine;
use crate::engine::op::wgsl::UserKernel;
use crate::tui::app::{App, Effect, Parity, Tone};
use crate::tui::live::{Command, Version};

impl App {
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
