//! What goes into the engine's thread, and what comes out.

use std::sync::Arc;
use std::time::Duration;

use super::{Pace, Smoothing, Start};
use crate::engine::Strategy;
use crate::engine::check::Verdict;
use crate::engine::device::DeviceInfo;
use crate::engine::field::{Field, Relief, Shape, Summary, Window};
use crate::engine::op::wgsl::{Exam, Mark, UserKernel};
use crate::engine::spans::Span;
use crate::report::color::{Preview, Scale};
use crate::report::profile::Ceilings;

/// Commands take effect in the order in which they were sent.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Replaces the field, and brings it to the present iteration.
    Load(Start, Arc<Smoothing>),
    /// Recomputes the present iteration from the start.
    SetSmoothing(Arc<Smoothing>),
    /// Starts again from iteration 0 with a user's kernel. Answered by [`Update::KernelTaken`] or [`Update::KernelRefused`].
    Kernel(Arc<UserKernel>),
    NextStrategy,
    NextDevice,
    Run(bool),
    SetPace(Pace),
    /// Running pauses once no cell changes by this much.
    SetUntil(Option<f64>),
    Step,
    /// A step, unless the field has left iteration 0 or is about to.
    LeaveStart,
    Back,
    GoTo(u64),
    /// Stays at whichever iteration has been reached.
    Cancel,
    Parity(bool),
    Look(Sight),
    /// Answered by exactly one [`Update::Captured`].
    Capture(Subject),
    /// Measures the device's ceilings while it is idle. Answered by [`Update::Surveyed`].
    Survey,
}

/// A picture to be made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Framing {
    pub window: Window,
    pub pixels: Shape,
    pub with_start: bool,
    pub with_removed: bool,
    pub with_error: bool,
    pub with_channels: bool,
    pub relief: Option<Relief>,
}

/// What every frame is to hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sight {
    pub framing: Framing,
    /// Row and column.
    pub probe: (usize, usize),
    /// The most stretches into which to divide the probe's row, across the window.
    pub transect: Option<usize>,
    /// The scale along which to count the cells.
    pub histogram: Option<Scale>,
    /// Whether the last iteration of a seek is to be measured.
    pub change: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Picture { framing: Framing, screen: Framing },
    Values,
}

/// Previews of one window, all of one size.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub window: Window,
    pub now: Preview,
    pub start: Option<Preview>,
    /// What has been removed, where that is not just the start less the present.
    pub removed: Option<Arc<Field>>,
    /// The largest parity error under each pixel; missing where nothing was checked.
    pub error: Option<Arc<Field>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StartAndNow<T> {
    pub start: T,
    pub now: T,
}

/// The least and the greatest valid value in each of some equal stretches of a row.
pub type Envelope = Arc<[Option<(f32, f32)>]>;

/// The shares of the valid cells in equal steps along a scale. The outer steps also take what lies beyond.
#[derive(Clone, Debug)]
pub struct Histogram {
    pub scale: Scale,
    pub start: Arc<[f64]>,
    pub now: Arc<[f64]>,
}

/// What computes the iterations.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub device: DeviceInfo,
    /// The one that was asked for, which may be `auto`.
    pub strategy: Strategy,
    /// The one that really runs.
    pub stepping: Strategy,
    /// The user's kernel, if `stepping` is `custom`.
    pub version: Option<Version>,
}

/// One save of a user's kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    /// From 1.
    pub number: u32,
    pub kernel: Arc<UserKernel>,
    /// Whether the field goes to the device and back at every dispatch.
    pub is_roundtrip: bool,
}

/// Which field is on the device, and how far it has come.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    /// How many [`Command::Load`]s have taken effect.
    pub loads: u64,
    pub iteration: u64,
    pub smoothing: Arc<Smoothing>,
    pub setup: Setup,
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub stage: Stage,
    /// When it was made, on the clock of the spans.
    pub at: Duration,
    /// How many commands have been taken up.
    pub answered: u64,
    /// During long work, the iteration at which it began and the one that it is to reach.
    pub journey: Option<(u64, u64)>,
    pub picture: Picture,
    /// The cell, and its exact values.
    pub probe: ((usize, usize), StartAndNow<f32>),
    /// That cell's parity error, where it has been checked.
    pub probe_error: Option<f32>,
    /// What has been removed there, where that is on show and is not just the start less the present.
    pub probe_removed: Option<f32>,
    pub transect: Option<StartAndNow<Envelope>>,
    /// While running, these two may be a few frames old.
    pub summary: Summary,
    pub histogram: Option<Histogram>,
    /// Iterations, and the largest change that each made.
    pub changes: Vec<(u64, f64)>,
    pub spent: Spent,
}

/// The spans since the last frame, by what they were for.
#[derive(Clone, Debug, Default)]
pub struct Spent {
    pub loading: Vec<Span>,
    /// Seeks take the fastest way, so these say nothing about the chosen strategy.
    pub seeking: Vec<Span>,
    pub stepping: Vec<Span>,
    pub showing: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Capture {
    pub stage: Stage,
    /// For [`Subject::Values`], the whole field is `now`.
    pub picture: Picture,
    /// The same moment as the screen shows it.
    pub screen: Option<Picture>,
}

/// One comparison with the CPU's reference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Check {
    /// Its coverage is that of all the windows checked so far.
    pub verdict: Verdict,
    /// The iterations that were compared start here.
    pub from: u64,
    pub iterations: u64,
}

#[derive(Debug)]
pub enum Update {
    Frame(Box<Frame>),
    /// `None` says that earlier checks no longer apply.
    Checked(Option<Check>),
    /// A user's kernel has been examined. That comes before its first check.
    Examined(Arc<Exam>),
    /// How a user's kernel did in its exam, or in a check.
    Judged(Setup, Mark),
    KernelTaken(Version),
    /// The kernel was not accepted, and nothing has changed.
    KernelRefused(anyhow::Error),
    /// The kernel could not go on, and a built-in one has taken over.
    KernelDropped(anyhow::Error),
    /// Launches that were made only to time them.
    Timed(Setup, Span),
    /// The copy kernel's seconds on this field.
    CopyTimed(DeviceInfo, f64),
    Surveyed(DeviceInfo, anyhow::Result<Ceilings>),
    /// The check has been switched off, for this reason.
    CheckEnded(String),
    Captured(anyhow::Result<Box<Capture>>),
    /// Running has ended by itself, for this reason.
    Stopped(String),
    Notice(String),
    /// Those that [`Command::NextDevice`] goes round.
    Devices(Vec<DeviceInfo>),
    /// A command could not be carried out, and things are as they were.
    Refused(anyhow::Error),
    /// The engine has ended.
    Failed(anyhow::Error),
}
