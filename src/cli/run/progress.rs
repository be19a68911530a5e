//! A run as it goes: its notices, and a progress bar. The bar shows only on a terminal, and only
//! once the run has taken a moment.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::task::Task;
use crate::cli::output;
use crate::engine::contain::locked;
use crate::engine::run::Observer;
use crate::engine::text::printable;

const STEPS: u64 = 10_000;
const QUIET_FOR: Duration = Duration::from_millis(300);

pub struct Progress {
    bar: ProgressBar,
    /// Under MPI, only the first rank speaks.
    is_silent: bool,
    files: usize,
    now: Mutex<Place>,
    said: Mutex<HashSet<String>>,
}

/// Which field of which file is being smoothed.
#[derive(Default)]
struct Place {
    file: usize,
    field: usize,
    fields: usize,
    /// What the bar says before the iteration.
    label: String,
    iterations: u64,
    /// How many slices or volumes there are; `noun` says which.
    slices: usize,
    noun: &'static str,
}

impl Progress {
    /// Under `--until`, the end of one file is not known.
    pub fn new(files: usize, has_until: bool) -> Self {
        let template = if has_until && files == 1 {
            "{spinner} {msg}, {elapsed}"
        } else {
            "{bar:30} {percent:>3} %  {msg}, {eta} left"
        };
        let style = ProgressStyle::with_template(template).expect("the template is well formed");
        let bar = ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, is_silent: false, files, now: Mutex::default(), said: Mutex::default() }
    }

    /// For so many `iterations` of one field, which is no file's.
    pub fn of_one_field(iterations: u64) -> Self {
        let now = Mutex::new(Place { fields: 1, slices: 1, iterations, ..Place::default() });
        Self { now, ..Self::new(1, false) }
    }

    pub fn silent() -> Self {
        Self { is_silent: true, ..Self::new(1, false) }
    }

    pub fn begin_file(&self, file: usize) {
        locked(&self.now).file = file;
    }

    /// `task` is number `field` of so many `fields`.
    pub fn begin(&self, task: &Task, field: usize, fields: usize) {
        let mut now = locked(&self.now);
        let file = if self.files > 1 { format!("file {} of {}, ", now.file + 1, self.files) } else { String::new() };
        let name = if fields > 1 { format!("{}, ", printable(&task.selection.variable().name)) } else { String::new() };
        let together = task.job.settings.program.slices();
        let (iterations, slices) = (task.job.iterations, task.selection.slices() / together);
        let noun = if together > 1 { "volume" } else { "slice" };
        *now = Place { file: now.file, field, fields, label: file + &name, iterations, slices, noun };
    }

    /// Shows that the last output is being finished, which takes a while where it is compressed.
    pub fn writing(&self) {
        self.bar.set_style(ProgressStyle::default_spinner());
        self.bar.set_message("writing");
        if self.bar.elapsed() > QUIET_FOR {
            self.show();
        }
        self.bar.enable_steady_tick(Duration::from_millis(100));
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    /// Takes the bar away. Notices can still be given.
    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn show(&self) {
        if self.bar.is_hidden() && !self.is_silent {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
    }
}

impl Observer for Progress {
    fn progress(&self, slice: usize, done: f64) -> ControlFlow<()> {
        if self.bar.elapsed() > QUIET_FOR {
            self.show();
        }
        let Place { file, field, fields, ref label, iterations, slices, noun } = *locked(&self.now);
        let of_slice = if slices > 1 { format!(" of {noun} {} of {slices}", slice + 1) } else { String::new() };
        self.bar.set_message(format!("{label}iteration {}{of_slice}", done as u64));
        let of_field = (slice as f64 + done / iterations.max(1) as f64) / slices as f64;
        let part = (file as f64 + (field as f64 + of_field) / fields as f64) / self.files as f64;
        self.bar.set_position((part * STEPS as f64) as u64);
        ControlFlow::Continue(())
    }

    fn checking(&self) {
        if self.files > 1 || locked(&self.now).fields > 1 {
            return;
        }
        self.bar.set_style(ProgressStyle::default_spinner());
        self.bar.set_message("checking against the reference");
        self.show();
        self.bar.enable_steady_tick(Duration::from_millis(100));
    }

    fn notice(&self, text: String) {
        if !self.is_silent && locked(&self.said).insert(text.clone()) {
            self.bar.suspend(|| output::notice(text));
        }
    }
}
