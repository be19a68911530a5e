//! What a session holds on its device, and moving values in and out.

use std::{borrow::Cow, collections::HashMap, ops::ControlFlow, time::Duration};

use crate::engine::{
    Error, Result, Settings, Strategy,
    check::Check,
    custom::Custom,
    device::{Device, DeviceInfo, DeviceKind, FieldId, Kernel, Setup, Steps},
    field::{Field, Relief, Shape, Summary, Window},
    normalization::Normalization,
    op::leap::Leap,
    spans::Span,
};

/// Told the iteration reached, every few tens of milliseconds. It may call the work off.
pub type Watch<'a> = &'a mut dyn FnMut(u64) -> ControlFlow<()>;

pub fn unwatched(_iteration: u64) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// An iteration that a session can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    Present,
    /// A checkpoint that is meant to stay.
    Start,
    /// A checkpoint that is soon replaced, by another or by a parity sample.
    Saved,
}

/// What a field on the device is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Iteration(Moment),
    /// What `roundtrip` uploads each iteration.
    Travelling,
    /// The rows near the top and the bottom, during a leap.
    RowEdges,
    /// The columns near the left and the right, during a leap.
    ColEdges,
    /// A copy of the slice of a volume that is on show.
    Page,
}

pub(super) const PRESENT: Role = Role::Iteration(Moment::Present);

/// How iterations were computed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// The highest rung that ran.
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

/// Its device's pipelines and buffers serve every field that is loaded, for as long as they suit.
pub struct Session {
    pub(super) device: Box<dyn Device>,
    pub(super) settings: Settings,
    /// The settings as they apply to the present iteration.
    pub(super) setup: Setup,
    pub(super) shape: Shape,
    pub(super) input: Summary,
    /// What errors are relative to.
    pub(super) spread: f64,
    pub(super) normalization: Normalization,
    pub(super) iteration: u64,
    /// See [`set_page`](Self::set_page).
    pub(super) page: Option<Window>,
    /// See [`set_horizon`](Self::set_horizon).
    pub(super) horizon: u64,
    fields: HashMap<Role, (FieldId, Shape)>,
    /// The iterations at which the checkpoints were taken.
    checkpoints: HashMap<Moment, u64>,
    /// Host memory for the whole field, to download into.
    pub(super) host: Option<Field>,
    /// The iteration that `roundtrip` left in `host`.
    pub(super) host_iteration: Option<u64>,
    /// Iterations that took about one batch's time when last stepped.
    pub(super) batch: u64,
    /// Recent leaps, by the iterations that they were planned for and whether the field was masked.
    pub(super) leaps: Vec<((u64, bool), Option<Leap>)>,
    /// See [`set_patience`](Self::set_patience).
    pub(super) patience: Option<Duration>,
    /// Since the load.
    pub(super) effort: Effort,
    pub(super) spans: Vec<Span>,
}

impl Session {
    /// A session with no field yet: [`load`](Self::load) comes next.
    pub fn new(device: Box<dyn Device>, settings: Settings) -> Self {
        Self {
            device,
            setup: Setup { workgroup: settings.workgroup, ..Setup::new(settings.operator.clone(), false) },
            settings,
            shape: Shape::new(0, 0),
            input: Summary::EMPTY,
            spread: 0.0,
            normalization: Normalization::PLAIN,
            iteration: 0,
            horizon: 0,
            page: None,
            fields: HashMap::new(),
            checkpoints: HashMap::new(),
            host: None,
            host_iteration: None,
            batch: 0,
            leaps: Vec::new(),
            patience: None,
            effort: Effort::default(),
            spans: Vec::new(),
        }
    }

    /// After a change of operator or of the user's kernel, [`load`](Self::load) must come next.
    pub fn configure(&mut self, settings: Settings) {
        if (&settings.operator, &settings.kernel) != (&self.settings.operator, &self.settings.kernel) {
            self.clear();
        }
        if settings != self.settings {
            self.batch = 0;
            self.effort.strategy = None;
        }
        self.setup.workgroup = settings.workgroup;
        self.settings = settings;
    }

    pub fn set_strategy(&mut self, strategy: Strategy) {
        self.configure(Settings { strategy, ..self.settings.clone() });
    }

    /// Keeps each leap to about this long, so that the work can be called off with the field whole.
    /// Otherwise calling a series off leaves no iteration at all, and [`load`](Self::load) must come next.
    pub fn set_patience(&mut self, patience: Duration) {
        self.patience = Some(patience);
    }

    /// Frees every field. The device and its pipelines stay.
    pub fn clear(&mut self) {
        self.device.clear();
        self.fields.clear();
        self.leaps.clear();
        self.host = None;
        self.batch = 0;
    }

    /// Starts at iteration 0 of `field`. `input` describes it, or a larger field that it is part of.
    /// The CPU works in an owned field without copying it.
    pub fn load(&mut self, mut field: Cow<Field>, input: Summary) -> Result<()> {
        let present = self.start_over(field.shape(), input)?;
        self.setup.operator.heed(&field)?;
        if !self.normalization.is_identity() {
            self.normalization.to_kernel(field.to_mut().values_mut());
        }
        match field {
            Cow::Borrowed(field) => self.device.write(present, 0, field.values())?,
            Cow::Owned(field) => self.host = self.device.hand_over(present, field)?,
        }
        self.device.finish()?;
        self.try_out(&self.setup.clone())
    }

    /// As [`load`](Self::load), with no copy on the host. The operator must be uniform, and the `cells` need no scaling.
    pub fn load_cells(&mut self, shape: Shape, cells: &[f32], input: Summary) -> Result<()> {
        let present = self.start_over(shape, input)?;
        self.device.write(present, 0, cells)?;
        match self.normalization.offset {
            0.0 => Ok(()),
            offset => self.device.shift(present, Normalization::PLAIN.range, -offset as f32),
        }
    }

    /// Gets ready for a new field, and gives the room for it.
    fn start_over(&mut self, shape: Shape, input: Summary) -> Result<FieldId> {
        let custom = self.custom_for(&self.settings, &input)?;
        if shape != self.shape {
            self.clear();
        }
        self.shape = shape;
        self.input = input;
        self.spread = self.settings.operator.spread(&input);
        self.normalization =
            if custom.is_some() { Normalization::PLAIN } else { Normalization::new(&input, &self.settings.operator) };
        self.setup.custom = custom;
        self.setup.operator = self.settings.operator.fitted(self.shape);
        self.checkpoints.clear();
        self.effort = Effort::default();
        self.horizon = 0;
        self.page = None;
        self.arrive_at(0);
        if self.needs_f64() && self.device().kind != DeviceKind::Cpu {
            return Err(Error::unsupported("filling with so large a radius needs weights too small for f32"));
        }
        self.allocate(PRESENT, self.shape)
    }

    /// Fails, with everything left as it was, where the user's kernel in `settings` could not step this field.
    pub fn ensure_can_take(&mut self, settings: &Settings) -> Result<()> {
        let custom = self.custom_for(settings, &self.input)?;
        self.try_out(&Setup { custom, ..self.setup.clone() })
    }

    fn custom_for(&self, settings: &Settings, input: &Summary) -> Result<Option<Custom>> {
        match &settings.kernel {
            Some(kernel) if self.device().kind == DeviceKind::Cpu => Err(kernel.refusal_of_cpu()),
            kernel => kernel.as_ref().map(|kernel| Custom::new(kernel, &settings.operator, input)).transpose(),
        }
    }

    fn try_out(&mut self, setup: &Setup) -> Result<()> {
        if setup.custom.is_none() {
            return Ok(());
        }
        self.device.step(self.id(PRESENT), Steps::new(setup, Kernel::Custom, 0))
    }

    /// Holds the leaps on this field to the tolerance of a part of it, whose spread is smaller.
    pub fn narrow_spread(&mut self, spread: f64) {
        self.spread = self.spread.min(spread);
    }

    /// Says that the field is to get so many iterations in all, here or elsewhere, and that rounding must not add up over them.
    pub fn set_horizon(&mut self, iterations: u64) {
        self.horizon = iterations;
    }

    /// Makes previews, statistics and parity samples those of one `slice` of a volume, until the next load.
    pub fn set_page(&mut self, slice: usize) {
        let Shape { rows, cols } = self.settings.operator.slice_shape(self.shape);
        self.page = Some(Window::new(slice * rows..(slice + 1) * rows, 0..cols)).filter(|_| rows < self.shape.rows);
    }

    /// Overwrites whole rows with those of `iteration`, which becomes the present.
    pub fn write_rows(&mut self, iteration: u64, first_row: usize, values: &[f32]) -> Result<()> {
        let mut values = Cow::from(values);
        if !self.normalization.is_identity() {
            self.normalization.to_kernel(values.to_mut());
        }
        self.arrive_at(iteration);
        self.device.write(self.id(PRESENT), first_row, &values)
    }

    /// Keeps a copy of the present on the device.
    pub fn checkpoint(&mut self, moment: Moment) -> Result<()> {
        self.duplicate(PRESENT, Role::Iteration(moment))?;
        self.checkpoints.insert(moment, self.iteration);
        Ok(())
    }

    /// Makes a checkpoint the present.
    pub fn restore(&mut self, moment: Moment) -> Result<()> {
        self.arrive_at(self.checkpoints[&moment]);
        self.duplicate(Role::Iteration(moment), PRESENT)
    }

    pub fn device(&self) -> &DeviceInfo {
        self.device.info()
    }

    /// See [`Device::slowdown`].
    pub fn slowdown(&self) -> f64 {
        self.device.slowdown()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn iteration(&self) -> u64 {
        self.iteration
    }

    /// Since the load, or since [`take_effort`](Self::take_effort).
    pub fn effort(&self) -> Effort {
        self.effort
    }

    pub fn take_effort(&mut self) -> Effort {
        std::mem::take(&mut self.effort)
    }

    /// What the present is held to, as the result of all the iterations since the load.
    pub fn check(&self) -> Check {
        let Effort { uncut, stepped, .. } = self.effort;
        let is_centred = self.settings.kernel.is_none();
        Check {
            uncut,
            stepped,
            is_centred,
            ..Check::new(&self.settings.operator, self.shape, self.iteration, self.input)
        }
    }

    /// The rows at which the device passes from one buffer to the next.
    pub fn seams(&self) -> Vec<usize> {
        self.device.seams(self.id(PRESENT))
    }

    pub fn read(&mut self, moment: Moment, window: Window) -> Result<Field> {
        let mut field = Field::zeros(window.shape())?;
        self.read_into(moment, window, field.values_mut())?;
        Ok(field)
    }

    pub fn read_into(&mut self, moment: Moment, window: Window, values: &mut [f32]) -> Result<()> {
        self.device.read(self.id(Role::Iteration(moment)), window, values)?;
        self.normalization.to_user(values);
        Ok(())
    }

    /// Fills `values` with the result of what [`load_cells`](Self::load_cells) began, and returns its statistics.
    /// A load must come next.
    pub fn deliver(&mut self, values: &mut [f32]) -> Result<Summary> {
        let present = self.id(PRESENT);
        let summary = self.device.summarize(present)?;
        if !self.normalization.leave_as_is(&summary) {
            self.device.shift(present, self.normalization.range, self.normalization.offset as f32)?;
        }
        self.device.read(present, self.shape.whole(), values)?;
        Ok(self.normalization.user_summary(summary))
    }

    /// The present, in the memory that was loaded if that was owned. Rounding may have put a cell
    /// just outside the input's range. [`load`](Self::load) must come next.
    pub fn take_field(&mut self) -> Result<Field> {
        let mut field = self.device.take_back(self.id(PRESENT), self.host.take())?;
        if !self.normalization.is_identity() {
            self.normalization.to_user(field.values_mut());
        }
        Ok(field)
    }

    /// See [`Field::preview`].
    pub fn preview(&mut self, moment: Moment, window: Window, pixels: Shape) -> Result<Field> {
        let shown = self.shown(moment)?;
        let mut preview = self.device.preview(shown, window, pixels)?;
        self.normalization.to_user(preview.values_mut());
        Ok(preview)
    }

    /// See [`Field::hillshade`].
    pub fn hillshade(&mut self, moment: Moment, window: Window, pixels: Shape, relief: Relief) -> Result<Field> {
        let shown = self.shown(moment)?;
        self.device.hillshade(shown, window, pixels, relief.times(self.normalization.scale.recip()))
    }

    pub fn summary(&mut self) -> Result<Summary> {
        let shown = self.shown(Moment::Present)?;
        let summary = self.device.summarize(shown)?;
        Ok(self.normalization.user_summary(summary))
    }

    /// See [`Device::histogram`].
    pub fn histogram(&mut self, moment: Moment, low: f32, high: f32) -> Result<Vec<u64>> {
        let mut ends = [low, high];
        self.normalization.to_kernel(&mut ends);
        let shown = self.shown(moment)?;
        self.device.histogram(shown, ends[0], ends[1])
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

    pub(super) fn id(&self, role: Role) -> FieldId {
        self.fields[&role].0
    }

    /// The field of `moment`, or the page of it that is on show.
    fn shown(&mut self, moment: Moment) -> Result<FieldId> {
        let whole = self.id(Role::Iteration(moment));
        let Some(page) = self.page else { return Ok(whole) };
        let copy = self.allocate(Role::Page, page.shape())?;
        self.device.copy(whole, page, copy, 0, 0).map(|()| copy)
    }

    /// The field for `role`, of `shape` and with any values.
    pub(super) fn allocate(&mut self, role: Role, shape: Shape) -> Result<FieldId> {
        match self.fields.get(&role) {
            Some(&(id, held)) if held == shape => return Ok(id),
            Some(&(id, _)) => {
                self.fields.remove(&role);
                self.device.free(id)?;
            }
            None => {}
        }
        let id = self.device.allocate(shape, &self.setup.operator)?;
        self.fields.insert(role, (id, shape));
        Ok(id)
    }

    pub(super) fn duplicate(&mut self, from: Role, to: Role) -> Result<()> {
        let target = self.allocate(to, self.shape)?;
        self.device.copy(self.id(from), self.shape.whole(), target, 0, 0)
    }

    pub(super) fn needs_f64(&self) -> bool {
        self.setup.masked && self.settings.operator.fill_needs_f64()
    }

    /// Forgets what was known of the present, which is about to be replaced.
    fn arrive_at(&mut self, iteration: u64) {
        self.iteration = iteration;
        self.host_iteration = None;
        self.setup.masked = self.input.missing > 0;
    }
}
