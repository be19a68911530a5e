//! What a session holds on its device, and moving values in and out.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::Duration;

use crate::engine::device::Backend;
use crate::engine::device::gpu::flat;
use crate::engine::op::Leap;
use crate::engine::op::wgsl::{Exam, Rigour, Wgsl};
use crate::engine::{
    Device, DeviceInfo, Field, FieldId, Mode, Normalization, Program, Result, Settings, Shape, Span, Strategy, Summary,
    Window,
};

/// Told the iteration reached, every few tens of milliseconds. It may cancel the work.
pub type Watch<'a> = &'a mut dyn FnMut(u64) -> ControlFlow<()>;

/// An iteration that a session can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    Present,
    /// A checkpoint that is meant to stay.
    #[cfg(feature = "program")]
    Start,
    /// A checkpoint that is soon replaced, by another or by a parity sample.
    Saved,
}

impl Moment {
    pub(super) const fn field(self) -> FieldId {
        FieldId(match self {
            Self::Present => "the present",
            #[cfg(feature = "program")]
            Self::Start => "the start",
            Self::Saved => "a checkpoint",
        })
    }
}

pub(super) const PRESENT: FieldId = Moment::Present.field();

/// How iterations were computed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// The fastest strategy that did any of the work.
    pub strategy: Option<Strategy>,
    /// Whether a leap left a Gaussian's tails uncut.
    pub uncut: bool,
    /// Whether any iteration was made outside a leap.
    pub stepped: bool,
    /// Wall time, without compiling shaders or planning.
    pub compute: Duration,
}

impl Effort {
    pub fn merge(self, other: Self) -> Self {
        Self {
            strategy: self.strategy.max(other.strategy),
            uncut: self.uncut || other.uncut,
            stepped: self.stepped || other.stepped,
            compute: self.compute + other.compute,
        }
    }
}

/// A field on a device. Pipelines and buffers are reused for the next field if its shape and program are the same.
pub struct Session {
    pub(super) device: Box<dyn Device>,
    pub(super) settings: Settings,
    /// The settings' program, as `Operator::prepare` adapted it to the field.
    pub(super) program: Program,
    pub(super) mode: Mode,
    pub(super) shape: Shape,
    pub(super) input: Summary,

    pub(super) normalization: Normalization,
    pub(super) iteration: u64,
    /// The slice of a volume that is on show.
    pub(super) page: Option<Window>,
    /// See [`set_horizon`](Self::set_horizon).
    pub(super) horizon: u64,
    /// See [`expect`](Self::expect).
    pub(super) is_brief: bool,
    /// Whether an advance leaves its work queued, for a conversion to wait for.
    pub(super) only_queues: bool,

    /// The iterations at which the checkpoints were taken.
    checkpoints: HashMap<Moment, u64>,
    /// The field as it was loaded, which a GPU has given back. The result is downloaded over it.
    loaded: Option<Field>,
    /// Where `roundtrip` keeps the field.
    pub(super) host: Option<Field>,
    /// The iteration that `roundtrip` left in `host`.
    pub(super) host_iteration: Option<u64>,
    /// Iterations that took about one batch's time when last stepped.
    pub(super) batch: u64,
    /// Recent leaps, by what they were planned for: the iterations, and whether the field was masked and tails were cut.
    pub(super) leaps: Vec<((u64, bool, bool), Option<Leap>)>,
    /// The longest that one leap may take.
    pub(super) patience: Option<Duration>,
    /// The effort since the field was loaded.
    pub(super) effort: Effort,
    pub(super) spans: Vec<Span>,
}

impl Session {
    /// A session with no field yet: [`load`](Self::load) comes next.
    pub fn new(device: Box<dyn Device>, settings: Settings) -> Self {
        Self {
            device,
            program: settings.program.clone(),
            mode: Mode { workgroup: settings.workgroup, ..Mode::default() },
            settings,
            shape: Shape::new(0, 0),
            input: Summary::EMPTY,

            normalization: Normalization::PLAIN,
            iteration: 0,
            horizon: 0,
            is_brief: false,
            only_queues: false,
            page: None,

            checkpoints: HashMap::new(),
            loaded: None,
            host: None,
            host_iteration: None,
            batch: 0,
            leaps: Vec::new(),
            patience: None,
            effort: Effort::default(),
            spans: Vec::new(),
        }
    }

    /// After a change of program, [`load`](Self::load) must come next.
    pub fn configure(&mut self, settings: Settings) {
        if settings.program != self.settings.program {
            self.device.recycle();
            self.leaps.clear();
        }
        if settings != self.settings {
            self.batch = 0;
            self.effort.strategy = None;
        }
        self.mode.workgroup = settings.workgroup;
        self.settings = settings;
    }

    /// Frees every field. The device and its pipelines stay.
    pub fn clear(&mut self) {
        self.device.clear();

        self.leaps.clear();
        self.loaded = None;
        self.host = None;
        self.batch = 0;
    }

    /// Starts at iteration 0 of `field`. `input` describes it, or a larger field that it is part of.
    /// The CPU works in an owned field without copying it.
    pub fn load(&mut self, mut field: Cow<Field>, input: Summary) -> Result<()> {
        self.start_over(field.shape(), input)?;
        if !self.normalization.is_identity() {
            self.normalization.to_kernel(field.to_mut().values_mut());
        }
        match field {
            Cow::Borrowed(field) => self.device.write(PRESENT, 0, field.values())?,
            Cow::Owned(field) => self.loaded = self.device.hand_over(PRESENT, field)?,
        }
        self.device.finish()?;
        self.prepare()
    }

    /// As [`load`](Self::load), with no copy on the host. The `cells` must need no scaling.
    pub fn load_cells(&mut self, shape: Shape, cells: &[f32], input: Summary) -> Result<()> {
        self.start_over(shape, input)?;
        self.device.write(PRESENT, 0, cells)?;
        if self.normalization.offset != 0.0 {
            self.device.shift(PRESENT, Normalization::PLAIN.range, -self.normalization.offset as f32)?;
        }
        self.prepare()
    }

    pub(super) fn prepare(&mut self) -> Result<()> {
        if let Some(prepared) = self.program.operator.prepare(&mut *self.device, PRESENT, &self.input)? {
            // The cached leaps were planned for the program as it was prepared for another field.
            self.leaps.clear();
            self.program = prepared;
        }
        Ok(())
    }

    /// Gets ready for a new field, and makes room for it.
    pub(super) fn start_over(&mut self, shape: Shape, input: Summary) -> Result<()> {
        if shape != self.shape {
            self.clear();
        }
        self.shape = shape;
        self.input = input;
        self.program = self.settings.program.clone();
        self.normalization = Normalization::new(&input, &self.program);
        let Normalization { offset, scale, range } = self.normalization;
        let range =
            self.program.range(&input).map_or(range, |ends| ends.map(|end| ((f64::from(end) - offset) * scale) as f32));
        self.mode = Mode { scale, range, spread: self.program.spread(&input), precise_covers: true, ..self.mode };
        self.checkpoints.clear();
        self.effort = Effort::default();
        self.horizon = 0;
        self.is_brief = false;
        self.only_queues = false;
        self.page = None;
        self.arrive_at(0);

        self.allocate(PRESENT, self.shape)
    }

    /// Tightens the tolerance of leaps to that of a smaller `spread`, such as one slice of a batch has.
    pub fn narrow_spread(&mut self, spread: f64) {
        self.mode.spread = self.mode.spread.min(spread);
    }

    /// Sets the iterations that the field gets over all its passes, which decide whether G(m) must be precise.
    pub fn set_horizon(&mut self, iterations: u64) {
        self.horizon = iterations;
    }

    /// Overwrites whole rows with those of `iteration`, which becomes the present.
    pub fn write_rows(&mut self, iteration: u64, first_row: usize, values: &[f32]) -> Result<()> {
        let mut values = Cow::from(values);
        if !self.normalization.is_identity() {
            self.normalization.to_kernel(values.to_mut());
        }
        self.arrive_at(iteration);
        self.device.write(PRESENT, first_row, &values)
    }

    /// Keeps a copy of the present on the device.
    pub fn checkpoint(&mut self, moment: Moment) -> Result<()> {
        self.duplicate(PRESENT, moment.field())?;
        self.checkpoints.insert(moment, self.iteration);
        Ok(())
    }

    /// Makes a checkpoint the present.
    pub fn restore(&mut self, moment: Moment) -> Result<()> {
        self.arrive_at(self.checkpoints[&moment]);
        self.duplicate(moment.field(), PRESENT)
    }

    pub fn device(&self) -> &DeviceInfo {
        self.device.info()
    }

    /// See [`Device::slowdown`].
    pub fn slowdown(&self) -> f64 {
        self.device.slowdown()
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn iteration(&self) -> u64 {
        self.iteration
    }

    /// Since the load, or since it was last taken.
    pub fn effort(&self) -> Effort {
        self.effort
    }

    /// The rows at which the device passes from one buffer to the next.
    pub fn seams(&self) -> Vec<usize> {
        self.device.seams(PRESENT)
    }

    pub fn read(&mut self, moment: Moment, window: Window) -> Result<Field> {
        let mut field = Field::zeros(window.shape())?;
        self.read_into(moment, window, field.values_mut())?;
        Ok(field)
    }

    pub fn read_into(&mut self, moment: Moment, window: Window, values: &mut [f32]) -> Result<()> {
        self.device.read(moment.field(), window, values)?;
        self.normalization.to_user(values);
        Ok(())
    }

    /// Fills `values` with the result of what [`load_cells`](Self::load_cells) began, and returns its statistics.
    /// A load must come next.
    pub fn deliver(&mut self, values: &mut [f32]) -> Result<Summary> {
        let (summary, normalization) = (self.device.summarize(PRESENT)?, self.normalization.of_result(&self.program));
        if !normalization.leave_as_is(&summary) {
            self.device.shift(PRESENT, normalization.range, normalization.offset as f32)?;
        }
        self.device.read(PRESENT, self.shape.whole(), values)?;
        Ok(normalization.user_summary(summary))
    }

    /// The present, in the memory that was loaded if that was owned. Rounding may have put a cell
    /// just outside the input's range. [`load`](Self::load) must come next.
    pub fn take_field(&mut self) -> Result<Field> {
        let mut field = match (self.loaded.take(), self.device.backend()) {
            (Some(mut field), Backend::Gpu(gpu)) if self.program.keeps_constants() => {
                let (whole, rounding) = (
                    self.shape.whole(),
                    flat::rounding(self.program.is_uniform, self.iteration, self.input.missing > 0),
                );
                let store = |inputs: &mut [f32], results: &[f32]| flat::store_changes(inputs, results, rounding);
                gpu.grids[PRESENT].read_with(&mut gpu.context, whole, field.values_mut(), &store)?;
                field
            }
            (room, _) => self.device.take_back(PRESENT, room)?,
        };
        if !self.normalization.is_identity() {
            self.normalization.of_result(&self.program).to_user(field.values_mut());
        }
        Ok(field)
    }

    /// The spans of all the work since the last call, in no particular order.
    pub fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.spans.extend(self.device.take_spans()?);
        Ok(std::mem::take(&mut self.spans))
    }

    /// Does `work`, which is no part of the run, so that its spans stay out of the timings.
    pub(super) fn off_the_record<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let earlier = self.take_spans()?;
        let result = work(self)?;
        self.take_spans()?;
        self.spans = earlier;
        Ok(result)
    }

    /// What the user should be told about the device.
    pub fn take_notices(&mut self) -> Vec<String> {
        self.device.take_notices()
    }

    /// Makes sure that there is a `field` of `shape`, for the program to work on.
    pub(super) fn allocate(&mut self, field: FieldId, shape: Shape) -> Result<()> {
        self.device.allocate(field, shape, self.program.slabs(shape))
    }

    pub(super) fn duplicate(&mut self, from: FieldId, to: FieldId) -> Result<()> {
        self.allocate(to, self.shape)?;
        self.device.copy(from, self.shape.whole(), to, 0, 0)
    }

    /// Examines the user's kernel, if one steps. The present stays as it is.
    pub fn examine(&mut self, tolerance: Option<f64>) -> Result<Option<Exam>> {
        self.examine_with(tolerance, Rigour::Usual)
    }

    /// The same, with a choice of `rigour`.
    pub fn examine_with(&mut self, tolerance: Option<f64>, rigour: Rigour) -> Result<Option<Exam>> {
        let Some(wgsl) = self.program.downcast::<Wgsl>().cloned() else { return Ok(None) };
        self.off_the_record(|session| wgsl.examine(&mut *session.device, session.shape, tolerance, rigour).map(Some))
    }

    /// Forgets what was known of the present, which is about to be replaced.
    fn arrive_at(&mut self, iteration: u64) {
        self.iteration = iteration;
        self.host_iteration = None;
        self.mode.masked = self.input.missing > 0;
    }
}
