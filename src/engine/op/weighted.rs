//! A mean in which each cell has a weight of its own: G(w·f) ÷ G(w).

use std::ops::Range;

use super::composed::{Link, Whole};
use super::pointwise::{self, Pointwise, apply};
use super::{
    Credit, Kernel, Missing, Mode, Operator, Profile, Program, Properties, Site, Slices, Spec, Steps, Volume, Workload,
};
use crate::engine::domain::stored_cells;
use crate::engine::{Axes, Device, Field, FieldId, FieldTraits, Result, Shape, Span, Summary, Window, Work, require};

/// Working fields: w, G(w·f), G(w), and a filter's own copy.
const WEIGHTS: FieldId = FieldId("the cells' weights");
const SUMS: FieldId = FieldId("the weighted sums");
const COVERS: FieldId = FieldId("the sums of the weights");
const COPY: FieldId = FieldId("a weighted mean's copy");

#[derive(Clone, Debug, PartialEq)]
pub struct Weighted {
    pub mean: Link,
    /// For noise, this sums w²·v in place of w·f, and is divided by the square of G(w).
    variance: Option<Link>,
    /// Which of the source's cells it is for. Until that is known, they all weigh the same.
    slices: Option<Slices>,
    cells: Option<Axes<Vec<usize>>>,
    shape: Shape,
}

impl Weighted {
    /// `mean` with the weights that the source of `spec` has, if it has any.
    pub fn around(mean: Program, spec: &Spec) -> Result<Program> {
        if !spec.domain.is_weighted {
            return Ok(mean);
        }
        let request = spec.request;
        let unsuited = [
            ("preserve", request.preserve.is_some()),
            ("missing=conserve", mean.missing == Missing::Conserve),
            ("beam", request.beam.is_some()),
            ("kernel", request.kernel.is_some()),
        ];
        for (option, is_given) in unsuited {
            require!(!is_given, "{} does not go with {}", request.spell("weights"), request.spell(option));
        }
        let shape = spec.domain.shape();
        Ok(Program::new(Self { mean: Link::once(mean), variance: None, slices: None, cells: None, shape }))
    }

    /// What propagates a variance through one iteration, given the program that does so without weights.
    pub fn of_variance(&self, variance: Program) -> Program {
        Program::new(Self { variance: Some(Link::once(variance)), ..self.clone() })
    }

    /// The weights of a field of `shape`, of which the largest is 1.
    fn weights(&self, shape: Shape) -> Result<Field> {
        let mut weights = Field::zeros(shape)?;
        let Some(Slices { numbers, weights: Some(read), .. }) = &self.slices else {
            weights.values_mut().fill(1.0);
            return Ok(weights);
        };
        let slice = self.mean.program.slice_shape(shape);
        let cells = self.cells.clone().unwrap_or_else(|| Axes::from(slice).map(|len| (0..len).collect()));
        for (top, &number) in (0..).step_by(slice.rows).zip(numbers) {
            for (row, rows) in runs(&cells.y) {
                for (col, cols) in runs(&cells.x) {
                    let window = Window::new(rows.clone(), cols);
                    let mut piece = Field::zeros(window.shape())?;
                    read(number, window, piece.values_mut())?;
                    weights.paste(&piece, window.shape().whole(), top + row, col);
                }
            }
        }
        let (least, most) = weights.summary().range().unwrap_or_default();
        require!(least >= 0.0, "a weight is {least}, and none may be negative");
        weights.values_mut().iter_mut().for_each(|weight| *weight = if *weight > 0.0 { *weight / most } else { 0.0 });
        /// Weights that taper off have a few cells that are too light to count.
        const MOST_SHARE_LOST: f32 = 0.02;
        let count = |least: f32| weights.values().iter().filter(|&&weight| weight > least).count() as f32;
        let resolved = 10.0 * self.least_cover();
        require!(
            self.mean.program.profile != Profile::Gaussian || count(resolved) >= (1.0 - MOST_SHARE_LOST) * count(0.0),
            "many weights are under {resolved:.0e} of the largest, {most}, which is too little for a length on a globe or for diffusion; cap the weights, set the least to 0, or give the width in cells"
        );
        Ok(weights)
    }

    /// A G(w) that is no more than this is only the filter's rounding. One that is no plain sum rounds more.
    fn least_cover(&self) -> f32 {
        let is_plain_sum = self.mean.program.profile != Profile::Gaussian;
        match (is_plain_sum, &self.variance) {
            (true, None) => 1e-25,
            (true, Some(_)) => 1e-15,
            (false, _) => 1e-6,
        }
    }

    fn whole(&self) -> Whole<'_> {
        Whole { volume: self.mean.program.volume.as_ref(), slices: None }
    }
}

/// The stretches of consecutive `cells`, each with its place among them.
fn runs(cells: &[usize]) -> impl Iterator<Item = (usize, Range<usize>)> {
    cells.chunk_by(|one, next| one + 1 == *next).scan(0, |place, run| {
        *place += run.len();
        Some((*place - run.len(), run[0]..run[0] + run.len()))
    })
}

impl Operator for Weighted {
    fn properties(&self) -> Properties {
        let own = self.variance.as_ref().unwrap_or(&self.mean);
        Properties {
            profile: Profile::Other,
            is_uniform: false,
            is_same_in_each_slice: false,
            ..Properties::clone(&own.program)
        }
    }

    /// Weights can steer the walk anywhere.
    fn reach(&self, iterations: u64, _traits: FieldTraits) -> Axes<usize> {
        let once = self.mean.program.operator.reach(1, FieldTraits::ROUGHEST);
        once.map(|reach| (reach as u64).saturating_mul(iterations).min(u32::MAX.into()) as usize)
    }

    fn part(&self, stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program {
        let places = stored.clone().zip(self.shape.into()).map(|(stored, len)| stored_cells(stored, len));
        let cells = self.slices.as_ref().map(|_| match &self.cells {
            Some(cells) => {
                places.zip(cells.as_ref()).map(|(places, cells)| places.iter().map(|&place| cells[place]).collect())
            }
            None => places,
        });
        Program::new(Self {
            mean: self.mean.part(&stored, volume.as_ref()),
            variance: self.variance.as_ref().map(|link| link.part(&stored, volume.as_ref())),
            slices: self.slices.as_ref().map(|slices| slices.part(self.whole().volume, volume.as_ref())),
            cells,
            shape: Shape::new(stored.y.len(), stored.x.len()),
        })
    }

    fn bind(&self, slices: &Slices) -> Option<Program> {
        Some(Program::new(Self { slices: Some(slices.clone()), ..self.clone() }))
    }

    fn kernel(&self, site: Site, asked: Kernel) -> Kernel {
        self.mean.program.operator.kernel(site, asked)
    }

    fn prepare(&self, device: &mut dyn Device, field: FieldId, _input: &Summary) -> Result<Option<Program>> {
        let shape = device.shape(field);
        let slabs = Program::new(self.clone()).slabs(shape);
        [WEIGHTS, SUMS, COVERS].into_iter().try_for_each(|id| device.allocate(id, shape, slabs))?;
        device.write(WEIGHTS, 0, self.weights(shape)?.values()).map(|()| None)
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        // A leap's errors are relative to the largest weight, which may be far from here.
        let mode = Mode { precise_covers: false, ..steps.mode };
        let exact = Steps { mode, credit: Credit::Nothing, may_leap: false, ..steps };
        let (shape, is_squared) = (device.shape(field), self.variance.is_some());
        for iteration in 0..steps.iterations {
            if iteration == 0 || self.mean.program.missing == Missing::Fill {
                apply(device, Pointwise::Masked, COVERS, [field, WEIGHTS])?;
                self.mean.run(device, [COVERS, COPY], self.whole(), exact)?;
            }
            apply(device, Pointwise::Product, SUMS, [field, WEIGHTS])?;
            if is_squared {
                apply(device, Pointwise::Product, SUMS, [SUMS, WEIGHTS])?;
            }
            self.variance.as_ref().unwrap_or(&self.mean).run(device, [SUMS, COPY], self.whole(), exact)?;
            // Over many iterations that would hold back a slow change.
            let keeps_flat = !is_squared && !steps.mode.precise_covers;
            let quotient = Pointwise::Quotient { least: self.least_cover(), is_squared, keeps_flat };
            let describe = |span| steps.describe(Span { work: Work::Kernel, ..span }, 1, shape, 1.0);
            pointwise::apply_as(device, quotient, field, [SUMS, COVERS], describe)?;
        }
        Ok(())
    }

    fn step_seconds(&self, workload: Workload) -> f64 {
        let Site { device, shape, mode } = workload.site;
        let once = self.mean.program.operator.step_seconds(Workload { iterations: 1, ..workload });
        2.0 * once + device.speeds(mode.masked).kernel(shape.cells(), 4.0, 0.0)
    }

    fn working_fields(&self, on_gpu: bool, masked: bool, _leaps_over: Option<u64>) -> f64 {
        /// The weights as they are read and on the device, and the two sums with their spares.
        const OWN_FIELDS: f64 = 7.0;
        let of_link = |link: &Link| link.program.operator.working_fields(on_gpu, masked, None);
        OWN_FIELDS + 2.0 * of_link(&self.mean) + self.variance.as_ref().map_or(0.0, of_link)
    }

    fn reference(&self, mut cells: Vec<f64>, shape: Shape, iterations: u64, wanted: Window) -> Vec<f64> {
        // Weights that can no longer be read fail the check.
        let Ok(weights) = self.weights(shape).map(|weights| weights.to_f64()) else {
            return vec![f64::NAN; cells.len()];
        };
        let (sum, power) = self.variance.as_ref().map_or((&self.mean, 1), |variance| (variance, 2));
        for left in (0..iterations).rev() {
            let wanted = if left == 0 { wanted } else { shape.whole() };
            let filter = |link: &Link, term: &dyn Fn(f64, f64) -> f64| {
                let terms = cells.iter().zip(&weights).map(|(&cell, &weight)| term(cell, weight));
                link.reference(terms.collect(), shape, self.whole(), wanted)
            };
            let sums = filter(sum, &|cell, weight| cell * weight.powi(power));
            let covers = filter(&self.mean, &|cell, weight| if cell.is_nan() { cell } else { weight });
            for ((cell, sum), cover) in cells.iter_mut().zip(sums).zip(covers) {
                if cover > self.least_cover().into() {
                    *cell = sum / cover.powi(power);
                }
            }
        }
        cells
    }

    fn reference_seconds(&self, shape: Shape, masked: bool, iterations: u64, wanted: Window) -> f64 {
        let once = |wanted| 2.0 * self.mean.reference_seconds(shape, masked, self.whole(), wanted);
        once(wanted) + iterations.saturating_sub(1) as f64 * once(shape.whole())
    }

    /// The filter works on a copy that has halos.
    fn launch_halo(&self, _shape: Shape) -> Option<usize> {
        Some(0)
    }

    fn holds(&self, row: usize, col: usize) -> Option<bool> {
        self.mean.program.operator.holds(row, col)
    }
}
