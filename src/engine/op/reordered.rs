//! An operator on cells that a file stores out of order: with repeated meridians, or from the middle of a basin.
//!
//! The cells are copied into their order on the globe, smoothed there, and copied back.

use std::ops::Range;
use std::sync::Arc;

use super::pointwise::{Pointwise, apply};
use super::{
    Kernel, Leap, LeapEnd, Missing, Operator, Profile, Program, Properties, SeriesWatch, Site, Steps, Volume, Workload,
};
use crate::engine::domain::Order;
use crate::engine::{Axes, Device, FieldId, FieldTraits, Result, Shape, Summary, Window};

/// Working fields: the cells in order, and as they are stored with their mask.
const IN_ORDER: FieldId = FieldId("the cells in order");
const STORED: FieldId = FieldId("the cells as stored");
const MASK: FieldId = FieldId("the stored cells' mask");

#[derive(Clone, Debug, PartialEq)]
pub struct Reordered {
    /// For the cells in order.
    inner: Program,
    /// `None` along an axis that is stored in order.
    orders: Axes<Option<Order>>,
}

/// Consecutive cells of an axis, and where the first of them is copied to or from.
type Run = (Range<usize>, usize);

/// Groups `cells` into runs by their `place`.
fn runs(cells: Range<usize>, place: impl Fn(usize) -> Option<usize>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for (cell, place) in cells.filter_map(|cell| Some((cell, place(cell)?))) {
        match runs.last_mut() {
            Some((run, first)) if run.end == cell && *first + run.len() == place => run.end += 1,
            _ => runs.push((cell..cell + 1, place)),
        }
    }
    runs
}

impl Reordered {
    pub fn around(inner: Program, orders: Axes<Order>) -> Program {
        Program::new(Self { inner, orders: orders.map(|order| (!order.is_as_stored()).then_some(order)) })
    }

    /// Along both axes of a slice of a field of `shape`, and the number of slices.
    fn orders_in(&self, shape: Shape) -> (Axes<Order>, usize) {
        let rows = self.orders.y.as_ref().map_or(shape.rows, |order| order.len);
        let lengths = Axes { x: shape.cols, y: rows };
        (self.orders.clone().zip(lengths).map(|(order, len)| order.unwrap_or(Order::as_stored(len))), shape.rows / rows)
    }

    fn shape_in_order(&self, shape: Shape) -> Shape {
        let (Axes { x, y }, slices) = self.orders_in(shape);
        Shape::new(slices * y.own.len(), x.own.len())
    }

    fn site_in_order<'a>(&self, site: Site<'a>) -> Site<'a> {
        Site { shape: self.shape_in_order(site.shape), ..site }
    }

    /// Whether one meridian is stored at both ends. Either then fills the other's gaps.
    fn joins_meridians(&self) -> bool {
        !self.orders.all(|order| order.as_ref().is_none_or(|order| order.repeats() != 1))
    }

    /// How a stored cell takes its result. A missing repeat stays missing, as any other cell does.
    fn rule(&self) -> Missing {
        if self.joins_meridians() || self.inner.missing == Missing::Fill { Missing::Fill } else { Missing::Normalize }
    }

    /// The windows that `runs_of` picks in each slice of a stored field, each with the row and the column at which it
    /// lies in a field whose slices have `rows_of` rows.
    fn windows(
        &self,
        shape: Shape,
        runs_of: impl Fn(&Order) -> Vec<Run>,
        rows_of: impl Fn(&Order) -> usize,
    ) -> Vec<(Window, usize, usize)> {
        let (orders, slices) = self.orders_in(shape);
        let (runs, mut windows) = (orders.as_ref().map(runs_of), Vec::new());
        for slice in 0..slices {
            for (rows, row) in &runs.y {
                let (top, row) = (slice * orders.y.len, slice * rows_of(&orders.y) + row);
                windows.extend(
                    runs.x
                        .iter()
                        .map(|(cols, col)| (Window::new(top + rows.start..top + rows.end, cols.clone()), row, *col)),
                );
            }
        }
        windows
    }

    /// Makes `target` take the valid cells of `source`, by `rule`.
    fn overlay(device: &mut dyn Device, rule: Missing, target: FieldId, source: FieldId) -> Result<()> {
        apply(device, Pointwise::Mask, MASK, [source; 2])?;
        apply(device, Pointwise::Settle(rule), target, [source, MASK])
    }

    /// Fills [`IN_ORDER`] from `field`, and leaves a copy of that in [`STORED`].
    fn gather(&self, device: &mut dyn Device, field: FieldId) -> Result<()> {
        let (shape, in_order) = (device.shape(field), self.shape_in_order(device.shape(field)));
        let slabs = Program::new(self.clone()).slabs(shape);
        [STORED, MASK].into_iter().try_for_each(|id| device.allocate(id, shape, slabs))?;
        device.allocate(IN_ORDER, in_order, self.inner.slabs(in_order))?;
        device.copy(field, shape.whole(), STORED, 0, 0)?;
        if self.joins_meridians() {
            let repeats = |order: &Order| {
                if order.repeats() == 1 { vec![(order.len - 1..order.len, 0)] } else { vec![(0..order.len, 0)] }
            };
            for (window, row, col) in self.windows(shape, repeats, |order| order.len) {
                device.copy(field, window, STORED, row, col)?;
            }
            Self::overlay(device, Missing::Fill, STORED, field)?;
        }
        let own = |order: &Order| runs(order.own.clone(), |cell| order.place_of(cell));
        let windows = self.windows(shape, own, |order| order.own.len());
        windows.into_iter().try_for_each(|(window, row, col)| device.copy(STORED, window, IN_ORDER, row, col))
    }

    /// Makes [`IN_ORDER`] the next iteration of `field`.
    fn scatter(&self, device: &mut dyn Device, field: FieldId) -> Result<()> {
        let all = |order: &Order| runs(0..order.len, |cell| order.place_of(cell));
        for (window, row, col) in self.windows(device.shape(field), all, |order| order.own.len()) {
            device.copy(IN_ORDER, Window { row, col, ..window }, STORED, window.row, window.col)?;
        }
        Self::overlay(device, self.rule(), field, STORED)
    }

    /// The cells in order that decide those in `wanted`.
    fn wanted_in_order(&self, shape: Shape, wanted: Window) -> Window {
        let whole = self.shape_in_order(shape).whole();
        let rows = if self.orders.y.is_some() { whole.row_range() } else { wanted.row_range() };
        Window::new(rows, if self.orders.x.is_some() { whole.col_range() } else { wanted.col_range() })
    }
}

impl Operator for Reordered {
    fn properties(&self) -> Properties {
        let inner = Properties::clone(&self.inner);
        let stored_rows = |volume: Volume| Volume {
            slice_rows: self.orders.y.as_ref().map_or(volume.slice_rows, |order| order.len),
            ..volume
        };
        Properties {
            volume: inner.volume.map(stored_rows),
            // Its weights do not fall on the neighbours that the file gives a cell.
            profile: if inner.profile == Profile::Gaussian { Profile::Gaussian } else { Profile::Other },
            is_uniform: false,
            ..inner
        }
    }

    /// An axis that is out of order cannot be cut.
    fn reach(&self, iterations: u64, traits: FieldTraits) -> Axes<usize> {
        let reach = self.inner.operator.reach(iterations, traits);
        self.orders.as_ref().zip(reach).map(|(order, reach)| order.as_ref().map_or(reach, |order| order.len))
    }

    fn part(&self, stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program {
        let in_order =
            |(order, stored): (&Option<Order>, _)| order.as_ref().map_or(stored, |order| 0..order.own.len() as isize);
        let stored = self.orders.as_ref().zip(stored).map(in_order);
        let volume = volume.map(|volume| Volume { slice_rows: stored.y.len(), ..volume });
        Program::new(Self { inner: self.inner.operator.part(stored, volume), ..self.clone() })
    }

    fn kernel(&self, site: Site, asked: Kernel) -> Kernel {
        self.inner.operator.kernel(self.site_in_order(site), asked)
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        self.gather(device, field)?;
        self.inner.operator.step(device, IN_ORDER, steps)?;
        self.scatter(device, field)
    }

    fn step_seconds(&self, workload: Workload) -> f64 {
        self.inner.operator.step_seconds(Workload { site: self.site_in_order(workload.site), ..workload })
    }

    fn working_fields(&self, on_gpu: bool, masked: bool, leaps_over: Option<u64>) -> f64 {
        /// Three, each with its spare.
        const OWN_FIELDS: f64 = 6.0;
        OWN_FIELDS + self.inner.operator.working_fields(on_gpu, masked, leaps_over)
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, iterations: u64, wanted: Window) -> Vec<f64> {
        let (Axes { x, y }, in_order) = (self.orders_in(shape).0, self.shape_in_order(shape));
        let gathered = (0..in_order.cells()).map(|index| {
            let (line, col) = (index / in_order.cols, x.cell_at(index % in_order.cols));
            let (top, row) = (line / y.own.len() * y.len, y.cell_at(line % y.own.len()));
            let twin =
                |order: &Order, cell: usize| if order.repeats() == 1 && cell == 0 { order.len - 1 } else { cell };
            let [own, twin] =
                [(row, col), (twin(&y, row), twin(&x, col))].map(|(row, col)| cells[(top + row) * shape.cols + col]);
            if own.is_nan() { twin } else { own }
        });
        let results = self.inner.operator.reference(
            gathered.collect(),
            in_order,
            iterations,
            self.wanted_in_order(shape, wanted),
        );
        let result = |index: usize| {
            let (line, col) = (index / shape.cols, x.place_of(index % shape.cols)?);
            let row = line / y.len * y.own.len() + y.place_of(line % y.len)?;
            let (old, new) = (cells[index], results[row * in_order.cols + col]);
            (iterations > 0 && !new.is_nan() && (self.rule() == Missing::Fill || !old.is_nan())).then_some(new)
        };
        (0..cells.len()).map(|index| result(index).unwrap_or(cells[index])).collect()
    }

    fn reference_seconds(&self, shape: Shape, masked: bool, iterations: u64, wanted: Window) -> f64 {
        self.inner.operator.reference_seconds(
            self.shape_in_order(shape),
            masked,
            iterations,
            self.wanted_in_order(shape, wanted),
        )
    }

    fn prepare(&self, device: &mut dyn Device, field: FieldId, input: &Summary) -> Result<Option<Program>> {
        self.gather(device, field)?;
        let prepared = self.inner.operator.prepare(device, IN_ORDER, input)?;
        Ok(prepared.map(|inner| Program::new(Self { inner, ..self.clone() })))
    }

    fn leap(&self, workload: Workload) -> Option<Leap> {
        let leap = self.inner.operator.leap(Workload { site: self.site_in_order(workload.site), ..workload })?;
        let (this, inner) = (self.clone(), Arc::clone(&leap.run));
        let run = move |device: &mut dyn Device, field: FieldId, steps: Steps, watch: SeriesWatch| {
            this.gather(device, field)?;
            let end = inner(device, IN_ORDER, steps, watch)?;
            if end == LeapEnd::Done {
                this.scatter(device, field)?;
            }
            Ok(end)
        };
        Some(Leap { run: Arc::new(run), ..leap })
    }

    fn leap_is_approximate(&self, iterations: u64) -> bool {
        self.inner.operator.leap_is_approximate(iterations)
    }

    fn depth(&self, site: Site, kernel: Kernel) -> u64 {
        self.inner.operator.depth(self.site_in_order(site), kernel)
    }

    /// The stored field is only copied from and to.
    fn launch_halo(&self, _shape: Shape) -> Option<usize> {
        Some(0)
    }

    fn holds(&self, row: usize, col: usize) -> Option<bool> {
        let place =
            |order: &Option<Order>, cell: usize| order.as_ref().map_or(Some(cell), |order| order.place_of(cell));
        self.inner.operator.holds(place(&self.orders.y, row)?, place(&self.orders.x, col)?)
    }
}
