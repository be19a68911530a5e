//! Takes the slices of a run in turn, and plans again where one fails.

use super::batch::Batch;
use super::devices::Devices;
use super::driver::{self, OwnRows, own_rows};
use super::io::{Io, SliceJob, buffer, uncancelled};
use super::lent::Lent;
use super::report::Smoothed;
use super::store::Retry;
use crate::engine::contain::locked;
use crate::engine::limits::format_bytes;
use crate::engine::op::wgsl::Exam;
use crate::engine::schedule::Plan;
use crate::engine::schedule::plan::{Facts, GpuState};
use crate::engine::team::Team;
use crate::engine::{DeviceChoice, DeviceInfo, Error, ErrorKind, Field, FieldTraits, Job, Result, Verify};

/// What the check may take beyond a cap on memory, which is kept to within 100 MiB.
const CHECK_ALLOWANCE: u64 = 48 << 20;

/// A slice that is to stay whole.
enum Taken {
    Lent(Lent),
    Read(OwnRows),
}

pub struct Run<'a, 'p> {
    pub job: &'a Job,
    pub io: &'a Io<'p>,
    team: &'a dyn Team,
    pub devices: &'a mut Devices,
    pub facts: Facts,
    /// The last plan, and what it was made from.
    planned: Option<(Facts, Plan)>,
    /// The failed allocation that the facts were last changed for.
    shortage: Option<Error>,
    /// The last slice's host memory.
    spare: Option<Field>,
    /// The last batch's host memory.
    spare_batch: Option<Field>,
    /// What the plans allow for, beyond the traits of the slice in hand.
    traits_ahead: FieldTraits,
    pub done: Vec<(DeviceInfo, Smoothed)>,
}

impl<'a, 'p> Run<'a, 'p> {
    pub fn new(job: &'a Job, io: &'a Io<'p>, team: &'a dyn Team, devices: &'a mut Devices, facts: Facts) -> Self {
        Self {
            job,
            io,
            team,
            devices,
            traits_ahead: facts.traits,
            facts,
            planned: None,
            shortage: None,
            spare: None,
            spare_batch: None,

            done: Vec::new(),
        }
    }

    /// Smooths the next slices, or changes the facts so that the next plan differs. The source can be read
    /// again, so a failed plan loses only time.
    pub fn smooth_next(&mut self) -> Result<()> {
        let slice = self.done.len();
        let (plan, input) = self.team.agree(self.prepare(slice))?;
        match self.follow(plan, slice, input) {
            Ok(()) => {}
            Err(Retry::Traits(traits)) => {
                self.facts.traits = traits;
                self.traits_ahead = traits;
            }
            Err(Retry::Failed(error)) => self.recover(error, plan)?,
        }
        Ok(())
    }

    /// A user's kernel that is to be checked is also examined.
    pub fn examine(&mut self) -> Result<Option<Exam>> {
        let job = self.job;
        match job.verify {
            Verify::Within(tolerance) if job.settings.kernel().is_some() && job.iterations > 0 => {
                self.io.phase("check", || self.devices.session(true, &job.settings).examine(tolerance))
            }
            _ => Ok(None),
        }
    }

    /// Opens the GPU and reads the slice, as far as the plan needs them. Each can change the plan.
    fn prepare(&mut self, slice: usize) -> Result<(Plan, Option<Taken>)> {
        uncancelled(self.io.observer.progress(slice, 0.0))?;
        let turn = self.team.local_rank();
        let mut input = None;
        loop {
            let plan = self.plan()?;
            let must_open = plan.on_gpu && self.facts.gpu == GpuState::Closed;
            let outcome = if plan.band_rows.is_none() && input.is_none() {
                if must_open {
                    self.devices.start_opening(turn);
                }
                self.take(slice).map(|taken| input = Some(taken))
            } else if must_open {
                let opened = self.devices.finish_opening(turn, &self.job.settings);
                opened.map(|()| self.facts.gpu = self.devices.gpu_state())
            } else {
                return Ok((plan, if plan.band_rows.is_none() { input } else { None }));
            };
            outcome.or_else(|error| self.recover(error, plan))?;
        }
    }

    pub fn plan(&mut self) -> Result<Plan> {
        if let Some((_, plan)) = self.planned.as_ref().filter(|(facts, _)| *facts == self.facts) {
            return Ok(*plan);
        }
        match Plan::new(self.job, &self.facts) {
            Ok(plan) => Ok(self.planned.insert((self.facts.clone(), plan)).1),
            Err(error) => match self.shortage.take() {
                Some(shortage) if shortage.is_gpu_failure() => self.give_up_gpu(shortage).and_then(|()| self.plan()),
                shortage => Err(shortage.unwrap_or(error)),
            },
        }
    }

    fn take(&mut self, slice: usize) -> Result<Taken> {
        let lent = if self.facts.is_shared { None } else { Lent::survey(self.job, self.io, slice) };
        self.facts.is_lent = lent.is_some();
        let Some(lent) = lent else { return self.read(slice).map(Taken::Read) };
        self.facts.traits = lent.traits.union(self.traits_ahead);
        Ok(Taken::Lent(lent))
    }

    fn read(&mut self, slice: usize) -> Result<OwnRows> {
        let first_row = own_rows(self.job, self.io.shape.rows, self.team).start;
        let mut field = buffer(self.spare.take(), self.facts.shape)?;
        self.io.read_rows(slice, first_row, 0.0, field.values_mut())?;
        let summary = self.io.scan(field.values());
        let traits = FieldTraits::of(field.values(), &summary);
        self.facts.traits = traits.union(self.traits_ahead);
        Ok(OwnRows { field, summary, traits })
    }

    fn follow(&mut self, plan: Plan, slice: usize, mut input: Option<Taken>) -> Result<(), Retry> {
        if plan.on_gpu && matches!(input, Some(Taken::Lent(_))) {
            input = Some(Taken::Read(self.read(slice)?));
        }
        let Self { io, team, .. } = *self;
        let job = &self.job.with_strategy(plan.strategy).bound_to(slice, || locked(&io.source).weights());
        let session = self.devices.session(plan.on_gpu, &job.settings);
        let device = session.device().clone();
        if job.iterations > 0
            && !plan.on_gpu
            && job.settings.workgroup.is_some()
            && job.settings.strategy.takes_workgroup()
        {
            io.observer.notice("the CPU does the work, so the size of a workgroup has no effect".to_owned());
        }
        let memory = self.facts.host_memory.min(job.memory.unwrap_or(u64::MAX));
        let spare_bytes = memory.saturating_sub(plan.host_bytes) + CHECK_ALLOWANCE;
        let mut done = |smoothed| self.done.push((device.clone(), smoothed));
        let work = SliceJob { job, io, slice, traits: self.facts.traits, spare_bytes };
        let (slices, spare_batch) = (slice..io.slices.min(slice + plan.slices_at_once), self.spare_batch.take());
        let read = match input {
            Some(Taken::Lent(lent)) => return Ok(lent.smooth(job, io, session, slice).map(done)?),
            Some(Taken::Read(first)) if slices.len() > 1 => {
                let mut batch = Batch::new(work, slices, spare_batch)?;
                batch.read(&first)?;
                self.spare = Some(first.field);
                self.spare_batch = Some(batch.smooth(session, done)?);
                return Ok(());
            }
            Some(Taken::Read(read)) => Some(read),
            None => None,
        };
        drop((spare_batch, self.spare.take()));
        let (smoothed, spare) = driver::smooth(work, team, session, plan, read)?;
        self.spare = spare;
        done(smoothed);
        if plan.band_rows.is_some() && plan.on_gpu && self.facts.device_memory < u64::MAX {
            let size = format_bytes(io.shape.bytes());
            let notice = format!("the field, of {size}, does not fit the GPU whole, and went through it in bands");
            io.observer.notice(notice);
        }
        Ok(())
    }

    /// Changes the facts so that the next plan avoids `error`, or passes it on.
    pub fn recover(&mut self, error: Error, plan: Plan) -> Result<()> {
        if error.is_gpu_failure() {
            self.devices.close_gpu();
            self.facts.gpu = GpuState::Closed;
        }
        // Ranks cannot change course one by one.
        let can_shrink = !self.facts.is_shared;
        match error.kind() {
            ErrorKind::OutOfDeviceMemory if can_shrink => self.facts.device_memory = plan.device_bytes / 2,
            ErrorKind::OutOfMemory if can_shrink && self.facts.obstacle.is_none() => {
                self.devices.free_fields();
                self.facts.host_memory = plan.host_bytes.min(self.facts.host_memory) * 3 / 4;
            }
            _ if error.is_gpu_failure() => return self.give_up_gpu(error),
            _ => return Err(error),
        }
        self.shortage = Some(error);
        Ok(())
    }

    /// Leaves the rest of the run to the CPU, unless a device was named.
    fn give_up_gpu(&mut self, error: Error) -> Result<()> {
        if self.job.device != DeviceChoice::Auto {
            return Err(error);
        }
        self.io.observer.notice(format!("{error}; the CPU did the work"));
        self.facts.gpu = GpuState::Unusable;
        Ok(())
    }
}
