//! The trait that every operator implements, and the handle by which the engine holds one.

use std::any::Any;
use std::fmt::Debug;
use std::ops::{Deref, Range};
use std::sync::Arc;

use super::{Kernel, Lead, LeapEnd, Mode, OnePass, Properties, SeriesWatch, Steps, Volume};
use crate::engine::domain::stored_cells;
use crate::engine::stream::CellWeights;
use crate::engine::{Axes, Device, FieldId, FieldTraits, Result, Shape, Slabs, Summary, Window};

/// A field on a device.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub device: &'a dyn Device,
    pub shape: Shape,
    pub mode: Mode,
}

/// Which of a source's slices a field is made of.
#[derive(Clone)]
pub struct Slices {
    pub numbers: Vec<usize>,
    /// The slice of the whole array at which the source starts.
    pub first: usize,
    pub weights: Option<CellWeights>,
}

impl PartialEq for Slices {
    fn eq(&self, other: &Self) -> bool {
        let address = |slices: &Self| slices.weights.as_ref().map(|weights| Arc::as_ptr(weights).addr());
        (&self.numbers, self.first, address(self)) == (&other.numbers, other.first, address(other))
    }
}

impl Debug for Slices {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.numbers.fmt(f)
    }
}

impl Slices {
    /// Those that are left where the `part` of `whole` is cut out.
    pub fn part(&self, whole: Option<&Volume>, part: Option<&Volume>) -> Self {
        let Some((whole, part)) = whole.zip(part) else { return self.clone() };
        let places = whole.leads.iter().zip(&part.leads).fold(vec![0], |outer, (whole, part)| {
            let inner = stored_cells(part.stored(), whole.len);
            outer.iter().flat_map(|outer| inner.iter().map(move |inner| outer * whole.len + inner)).collect()
        });
        Self { numbers: places.into_iter().map(|place| self.numbers[place]).collect(), ..self.clone() }
    }
}

/// Iterations whose cost is to be estimated.
#[derive(Clone, Copy)]
pub struct Workload<'a> {
    pub site: Site<'a>,
    pub iterations: u64,
    /// Seconds that one leap may take. It shows no iteration between its start and its end.
    pub patience: f64,
    /// Whether a Gaussian must be cut at its radius, even by a leap.
    pub cuts_tails: bool,
}

/// A way to make `iterations` at once, `repeats` times over.
#[derive(Clone)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "the screen asks for the cost"))]
pub struct Leap {
    pub run: Arc<RunLeap>,
    pub iterations: u64,
    pub repeats: u64,
    /// Expected seconds for each iteration.
    pub cost: f64,
    /// Whether it leaves a Gaussian's tails uncut.
    pub uncut: bool,
    /// Whether it costs the same however far it goes.
    pub has_fixed_cost: bool,
}

type RunLeap = dyn Fn(&mut dyn Device, FieldId, Steps, SeriesWatch) -> Result<LeapEnd> + Send + Sync;

impl Leap {
    /// An exact leap of `iterations` that takes `seconds`, repeated as often as fits in the `wanted` iterations.
    pub fn new(
        iterations: u64,
        wanted: u64,
        seconds: f64,
        run: impl Fn(&mut dyn Device, FieldId, Steps, SeriesWatch) -> Result<LeapEnd> + Send + Sync + 'static,
    ) -> Self {
        let (repeats, cost) = (wanted / iterations, seconds / iterations as f64);
        Self { run: Arc::new(run), iterations, repeats, cost, uncut: false, has_fixed_cost: false }
    }
}

/// One iteration. The methods that have a default are for what few operators need.
pub trait Operator: AnyEq + Debug + Send + Sync {
    fn properties(&self) -> Properties;

    /// How far `iterations` carry a cell's influence within a slice, to within 1e-7 of the field's range.
    fn reach(&self, iterations: u64, traits: FieldTraits) -> Axes<usize>;

    /// Returns this operator for a part of the field: the `stored` columns and rows of each slice of `volume`.
    fn part(&self, stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program;

    /// `asked`, or the nearest kernel that it has for `site`.
    fn kernel(&self, site: Site, asked: Kernel) -> Kernel;

    /// Queues `steps` on `field`. After a single iteration, the field's spare must hold the one before.
    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()>;

    /// Expected seconds for each iteration of `workload`, when stepping.
    fn step_seconds(&self, workload: Workload) -> f64;

    /// The memory that it takes beside the field and its spare, in copies of the field. `leaps_over` is the number of
    /// iterations, if the job may leap.
    fn working_fields(&self, on_gpu: bool, masked: bool, leaps_over: Option<u64>) -> f64;

    /// `iterations` on `cells`, written plainly in `f64`. Only the results in `wanted` need be right.
    fn reference(&self, cells: Vec<f64>, shape: Shape, iterations: u64, wanted: Window) -> Vec<f64>;

    /// About how long one thread takes over [`reference`](Self::reference).
    fn reference_seconds(&self, shape: Shape, masked: bool, iterations: u64, wanted: Window) -> f64;

    /// Looks at a `field` that has just been loaded. It may refuse it, or give a program that suits it better.
    fn prepare(&self, _device: &mut dyn Device, _field: FieldId, _input: &Summary) -> Result<Option<Program>> {
        Ok(None)
    }

    /// The largest change that the last step made in `rows` of `field`.
    fn largest_change(&self, device: &mut dyn Device, field: FieldId, rows: Range<usize>) -> Result<f32> {
        device.largest_change(field, rows)
    }

    /// The cheapest leap towards the iterations of `workload`, if any is right. It may leave a remainder.
    fn leap(&self, _workload: Workload) -> Option<Leap> {
        None
    }

    /// All of `workload` as one pass on the CPU, if it has such a way. Unless it `may_leap`, that is as exact as steps.
    fn one_pass(&self, _workload: Workload, _may_leap: bool) -> Option<OnePass> {
        None
    }

    /// Whether a leap over `iterations` may differ from steps by more than rounding.
    fn leap_is_approximate(&self, _iterations: u64) -> bool {
        false
    }

    /// What gives the same on a full field before operators with these properties as it does after them.
    fn ahead_of(&self, _others: &[&Properties]) -> Option<Program> {
        None
    }

    /// Iterations that one launch of `kernel` makes. Multiples of it run fastest.
    fn depth(&self, _site: Site, _kernel: Kernel) -> u64 {
        1
    }

    /// The rows beyond its own that one launch reads, where that is not the radius.
    fn launch_halo(&self, _shape: Shape) -> Option<usize> {
        None
    }

    /// Returns one iteration on `count` slices of `rows`, which lie one after the other in one buffer of a GPU and are
    /// smoothed apart. `None` where its kernels cannot do that, or would be slow.
    fn stacked(&self, _count: usize, _rows: usize) -> Option<Program> {
        None
    }

    /// Returns this operator for certain slices of a source, if it is not the same in each.
    fn bind(&self, _slices: &Slices) -> Option<Program> {
        None
    }

    /// Whether a `fixed` edge holds this cell of a slice, where the radius does not tell.
    fn holds(&self, _row: usize, _col: usize) -> Option<bool> {
        None
    }
}

/// Equality between values whose types may differ.
pub trait AnyEq: Any {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Any + PartialEq> AnyEq for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// One iteration: an operator, or a chain of them. It reads as its [`Properties`], and is cheap to clone.
#[derive(Clone, Debug)]
pub struct Program {
    pub operator: Arc<dyn Operator>,
    properties: Arc<Properties>,
}

impl Deref for Program {
    type Target = Properties;

    fn deref(&self) -> &Properties {
        &self.properties
    }
}

impl PartialEq for Program {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.operator, &other.operator) || (*self.operator).equals(&*other.operator)
    }
}

impl Program {
    pub fn new(operator: impl Operator) -> Self {
        Self { properties: Arc::new(operator.properties()), operator: Arc::new(operator) }
    }

    pub fn downcast<T: Operator>(&self) -> Option<&T> {
        (&*self.operator as &dyn Any).downcast_ref()
    }

    /// For the `stored` rows of a field with `cols` columns. A volume is cut only along its outermost dimension.
    pub fn for_rows(&self, stored: Range<isize>, cols: usize) -> Self {
        let all = |len: usize| 0..len as isize;
        match &self.volume {
            None if !self.is_uniform => self.operator.part(Axes { x: all(cols), y: stored }, None),
            Some(volume) if volume.leads[0].uneven.is_some() || !self.is_same_in_each_slice => {
                let stride = volume.outer_stride() as isize;
                let inner = volume.leads[1..].iter().map(|lead| all(lead.len));
                let slices = std::iter::once(stored.start / stride..stored.end / stride).chain(inner);
                let plane = Axes { x: all(cols), y: all(volume.slice_rows) };
                self.operator.part(plane, Some(volume.part(slices, volume.slice_rows)))
            }
            _ => self.clone(),
        }
    }

    /// For the `stored` columns and rows, and the `slices` along the innermost leading dimensions. Others stay whole.
    pub fn part(&self, stored: &Axes<Range<isize>>, slices: &[Range<isize>]) -> Self {
        let volume = self.volume.as_ref().map(|volume| {
            let along = |(depth, lead): (usize, &Lead)| match (slices.len() + depth).checked_sub(volume.leads.len()) {
                Some(axis) => slices[axis].clone(),
                None => 0..lead.len as isize,
            };
            volume.part(volume.leads.iter().enumerate().map(along), stored.y.len())
        });
        self.operator.part(stored.clone(), volume)
    }

    /// For these `slices` of a source.
    pub fn bound_to(&self, slices: &Slices) -> Self {
        self.operator.bind(slices).unwrap_or_else(|| self.clone())
    }

    /// The halo that a part needs for `iterations`, in the steps of its [`cut`](Properties::cut).
    pub fn halo(&self, iterations: u64, traits: FieldTraits) -> usize {
        match &self.volume {
            Some(volume) => self.reach_along(&volume.leads[0], iterations, traits),
            None => self.operator.reach(iterations, traits).y,
        }
    }

    /// The most of `iterations` whose [`halo`](Self::halo) is within `steps`; at least one, if any.
    pub fn iterations_within(&self, steps: usize, iterations: u64, traits: FieldTraits) -> u64 {
        let mut fits = iterations.min(1);
        let mut too_many = iterations + 1;
        while fits + 1 < too_many {
            let middle = fits.midpoint(too_many);
            if self.halo(middle, traits) <= steps {
                fits = middle;
            } else {
                too_many = middle;
            }
        }
        fits
    }

    /// How a GPU may cut a field of `shape` into slabs. A volume is never cut so: a large one goes in bands.
    pub fn slabs(&self, shape: Shape) -> Slabs {
        let halo = self.operator.launch_halo(shape).unwrap_or(self.radius.y);
        if self.volume.is_some() { Slabs::Never } else { Slabs::WithHalo { halo, boundary: self.boundary.y } }
    }

    /// Whether a `fixed` edge of the map holds this cell of a slice of `shape`.
    pub fn holds(&self, shape: Shape, row: usize, col: usize) -> bool {
        self.operator.holds(row, col).unwrap_or_else(|| {
            let free = self.free_cells(shape);
            !(free.row_range().contains(&row) && free.col_range().contains(&col))
        })
    }
}
