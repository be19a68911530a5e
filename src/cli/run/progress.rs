//! The progress bar. It shows only on a terminal, and only once a run has taken a moment.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::engine::job::Job;

const STEPS: u64 = 10_000;
const QUIET_FOR: Duration = Duration::from_millis(300);

pub struct Bar {
    bar: ProgressBar,
    iterations: u64,
    layers: usize,
}

impl Bar {
    pub fn new(job: &Job, layers: usize) -> Self {
        // Under --until the end is not known.
        let template = if job.until.is_some() {
            "{spinner} {msg}, {elapsed}"
        } else {
            "{bar:30} {percent:>3} %  {msg}, {eta} left"
        };
        let style = ProgressStyle::with_template(template).expect("the template is well formed");
        let bar = ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::hidden());
        Self { bar: bar.with_style(style).with_finish(ProgressFinish::AndClear), iterations: job.iterations, layers }
    }

    /// Takes the iterations done on `layer`.
    pub fn of_layer(&self, layer: usize) -> impl Fn(f64) + Sync + '_ {
        move |done| {
            if self.bar.elapsed() > QUIET_FOR {
                self.show();
            }
            let slice =
                if self.layers > 1 { format!(" of slice {} of {}", layer + 1, self.layers) } else { String::new() };
            self.bar.set_message(format!("iteration {}{slice}", done as u64));
            let part = (layer as f64 + done / self.iterations.max(1) as f64) / self.layers as f64;
            self.bar.set_position((part * STEPS as f64) as u64);
        }
    }

    pub fn checking(&self) {
        if self.layers == 1 {
            self.bar.set_style(ProgressStyle::default_spinner());
            self.bar.set_message("checking against the reference");
            self.show();
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
    }

    /// Runs `print` with the bar out of the way.
    pub fn above(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }

    fn show(&self) {
        if self.bar.is_hidden() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
    }
}
