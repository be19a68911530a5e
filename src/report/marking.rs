//! Marking kernels: a verdict for each, and the speed of those that are right.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::bench;
use crate::engine::device::{self, DeviceInfo, Fallback};
use crate::engine::domain::Domain;
use crate::engine::field::{Field, Pattern, Shape};
use crate::engine::op::wgsl::{Exam, Mark, Rigour, UserKernel};
use crate::engine::request::{Request, resolve};
use crate::engine::text::{number, printable};
use crate::engine::{self, Kernel, Session, Settings};

const SAMPLING: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Right,
    Wrong,
    /// It cannot run.
    Invalid,
}

pub struct Marked {
    pub verdict: Verdict,
    finding: Option<String>,
    exam: Option<Exam>,
    /// Cell updates a second, over the copy kernel's.
    share_of_copy: Option<f64>,
}

pub struct Marker {
    device: DeviceInfo,
    settings: Settings,
    session: Session,
    noise: Field,
    copy_seconds: f64,
}

impl Marker {
    /// `request` says what the kernels are to compute, and where.
    pub fn new(request: &Request) -> Result<Self> {
        let any = Arc::new(UserKernel { name: "a kernel".to_owned(), steps: 1, ..UserKernel::default() });
        let device = any.device(&request.device.clone().unwrap_or_default())?.resolve(Fallback::Software)?;
        let side = if device.kind.is_hardware_gpu() { 4096 } else { 512 };
        let shape = Shape::new(side, side);
        let job = resolve(&Request { kernel: Some(any.clone()), ..request.clone() }, &Domain::of_pattern(shape))?.job;
        let settings = job.settings.with_kernel(None);
        any.weights(&settings.program)?;
        Ok(Self {
            copy_seconds: bench::copy_seconds(&device, shape, SAMPLING)?,
            session: Session::new(device::open(&device)?, settings.clone()),
            noise: Pattern::Noise.generate(shape)?,
            device,
            settings,
        })
    }

    pub fn setting(&self) -> String {
        format!("timed at {} on {}", self.noise.shape(), self.device)
    }

    /// Fails only where the kernel is not to blame.
    pub fn mark(&mut self, kernel: Result<Arc<UserKernel>>) -> Result<Marked> {
        let error = match kernel.and_then(|kernel| self.try_out(kernel)) {
            Ok(marked) => return Ok(marked),
            Err(error) if error.downcast_ref().is_some_and(engine::Error::is_gpu_failure) => return Err(error),
            Err(error) => error,
        };
        // A kernel that never returns takes its device with it.
        if self.session.take_spans().is_err() {
            self.session = Session::new(device::open(&self.device)?, self.settings.clone());
        }
        Ok(Marked { verdict: Verdict::Invalid, finding: Some(format!("{error:#}")), exam: None, share_of_copy: None })
    }

    fn try_out(&mut self, kernel: Arc<UserKernel>) -> Result<Marked> {
        let Self { session, noise, .. } = self;
        session.configure(self.settings.clone().with_kernel(Some(kernel)));
        session.load(Cow::Borrowed(noise), noise.summary())?;
        let exam = session.examine_with(None, Rigour::Thorough)?.context("there is no kernel to examine")?;
        let is_right = exam.mark() == Mark::Right;
        let timed = if is_right { session.time_kernel(Kernel::Custom, SAMPLING)? } else { None };
        Ok(Marked {
            verdict: if is_right { Verdict::Right } else { Verdict::Wrong },
            finding: exam.trouble().or(exam.finding()),
            exam: Some(exam),
            share_of_copy: timed.map(|span| self.copy_seconds * span.iterations as f64 / span.duration.as_secs_f64()),
        })
    }
}

impl Marked {
    /// Whether it is right as far as is known, but may have a race.
    pub fn is_unsearched(&self) -> bool {
        self.verdict == Verdict::Right && self.exam.as_ref().is_some_and(|exam| exam.unsearched.is_some())
    }

    pub fn json(&self, file: &str) -> Value {
        let verdict: &str = self.verdict.into();
        let mut object = json!({"file": file, "verdict": verdict, "faults": [], "finding": null, "lines": []});
        self.exam.iter().for_each(|exam| exam.add_to(&mut object));
        object["finding"] = json!(self.finding);
        object["share_of_copy"] = json!(self.share_of_copy);
        object
    }

    /// A row whose first column is `width` wide, and under it any lines of source that it names.
    pub fn text(&self, file: &str, width: usize) -> String {
        let (file, verdict): (_, &str) = (printable(file), self.verdict.into());
        let speed = self.share_of_copy.map(|share| format!("{} % of the copy kernel's rate", number(100.0 * share, 2)));
        let remarks: Vec<_> = speed.into_iter().chain(self.finding.as_deref().map(printable)).collect();
        let row =
            format!("{file}{:padding$}  {verdict:<7}  {}", "", remarks.join("; "), padding = width - file.width());
        let quoted = self.exam.iter().flat_map(Exam::quoted_lines).map(|line| format!("\n{:1$}{line}", "", width + 11));
        quoted.fold(row, |text, line| text + &line)
    }
}
