//! A run as it goes: its notices, and a progress bar. The bar shows only on a terminal, and only
//! once the run has taken a moment.

use std::{
    collections::HashSet,
    ops::ControlFlow,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::{
    cli::output,
    engine::{Job, run::Observer},
};

const STEPS: u64 = 10_000;
const QUIET_FOR: Duration = Duration::from_millis(300);

pub struct Progress {
    bar: ProgressBar,
    iterations: u64,
    slices: usize,
    said: Mutex<HashSet<String>>,
}

impl Progress {
    pub fn new(job: &Job, slices: usize) -> Self {
        // Under --until the end is not known.
        let template = if job.until.is_some() {
            "{spinner} {msg}, {elapsed}"
        } else {
            "{bar:30} {percent:>3} %  {msg}, {eta} left"
        };
        let style = ProgressStyle::with_template(template).expect("the template is well formed");
        let bar = ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, iterations: job.iterations, slices, said: Mutex::default() }
    }

    /// Takes the bar away. Notices can still be given.
    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn show(&self) {
        if self.bar.is_hidden() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
    }
}

impl Observer for Progress {
    fn progress(&self, slice: usize, done: f64) -> ControlFlow<()> {
        if self.bar.elapsed() > QUIET_FOR {
            self.show();
        }
        let of_slice =
            if self.slices > 1 { format!(" of slice {} of {}", slice + 1, self.slices) } else { String::new() };
        self.bar.set_message(format!("iteration {}{of_slice}", done as u64));
        let part = (slice as f64 + done / self.iterations.max(1) as f64) / self.slices as f64;
        self.bar.set_position((part * STEPS as f64) as u64);
        ControlFlow::Continue(())
    }

    fn checking(&self) {
        self.bar.set_style(ProgressStyle::default_spinner());
        self.bar.set_message("checking against the reference");
        self.show();
        self.bar.enable_steady_tick(Duration::from_millis(100));
    }

    fn notice(&self, text: String) {
        if self.said.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
            self.bar.suspend(|| output::notice(text));
        }
    }
}
