//! What is asked of the engine, once a request has been resolved.

#[cfg(feature = "program")]
use std::ops::Range;
use std::sync::Arc;

use super::op::Slices;
use super::op::wgsl::{UserKernel, Wgsl};
use super::request::Product;
use super::stream::CellWeights;
use super::treatment::Treatment;
use super::{Axes, Beyond, DeviceChoice, FieldTraits, Part, Program, Result, Strategy, require};
#[cfg(feature = "program")]
use super::{Shape, Window};

/// What one iteration is, and how it is computed.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub program: Program,
    pub strategy: Strategy,
    /// Invocations in a workgroup along x and y, for the kernels that have a choice.
    pub workgroup: Option<[u32; 2]>,
    /// Whether a Gaussian must be cut at its radius, even by a leap.
    pub cuts_tails: bool,
}

impl Settings {
    pub fn new(program: Program, strategy: Strategy) -> Self {
        Self { program, strategy, workgroup: None, cuts_tails: false }
    }

    /// The user's kernel that does every step, if there is one.
    pub fn kernel(&self) -> Option<&Arc<UserKernel>> {
        self.program.downcast::<Wgsl>().map(|wgsl| &wgsl.kernel)
    }

    /// Sets or removes the user's `kernel`. With one, every strategy but `roundtrip` becomes `custom`.
    pub fn with_kernel(self, kernel: Option<Arc<UserKernel>>) -> Self {
        let meant = self.program.downcast::<Wgsl>().map_or(&self.program, |wgsl| &wgsl.meant).clone();
        let Some(kernel) = kernel else { return Self { program: meant, ..self } };
        let strategy = if self.strategy == Strategy::Roundtrip { self.strategy } else { Strategy::Custom };
        Self { program: Program::new(Wgsl { kernel, meant }), strategy, ..self }
    }

    /// The iterations of which every advance is a multiple.
    pub fn stride(&self) -> u64 {
        self.kernel().map_or(1, |kernel| kernel.steps)
    }

    /// For the rows that `part` stores of a field with `cols` columns.
    pub(super) fn for_part(&self, part: &Part, cols: usize) -> Self {
        Self { program: self.program.for_rows(part.stored(), cols), ..*self }
    }
}

/// Whether the result is compared with the reference.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "only the program checks"))]
pub enum Verify {
    No,
    /// To this tolerance, relative to max|f|, or else to the bound that applies to the run.
    Within(Option<f64>),
}

/// A whole smoothing, which is done to each slice of a source.
#[derive(Clone, Debug)]
pub struct Job {
    pub settings: Settings,
    /// `None` for plain numbers.
    pub treatment: Option<Arc<dyn Treatment>>,
    pub beyond: Beyond,
    /// The column and the row of the whole field at which the source starts.
    pub corner: Axes<isize>,
    /// The same for its slice, and how many of its volumes stand for one of the input, as a quantity's components do.
    pub first_slice: usize,
    pub components: usize,
    /// Where the source holds a window of a field with the cells around it, and the sink takes only the window.
    #[cfg(feature = "program")]
    pub window: Option<Axes<Part>>,
    pub device: DeviceChoice,
    /// With `until`, this is the limit.
    pub iterations: u64,
    /// Stop once no cell changes by this much.
    pub until: Option<f64>,
    pub result: Product,
    /// Bytes that the process should stay under.
    pub memory: Option<u64>,
    pub verify: Verify,
}

impl Job {
    pub fn new(settings: Settings, device: DeviceChoice, iterations: u64) -> Self {
        Self {
            settings,
            treatment: None,
            beyond: Beyond::default(),
            corner: Axes::both(0),
            first_slice: 0,
            components: 1,
            #[cfg(feature = "program")]
            window: None,
            device,
            iterations,
            until: None,
            result: Product::Smooth,
            memory: None,
            verify: Verify::No,
        }
    }

    /// The fields that its source and its sink have, one after the other.
    pub fn fields(&self) -> usize {
        self.treatment.as_ref().map_or(1, |treatment| treatment.fields())
    }

    /// All that follows the inpainting as one program, with its iterations.
    pub fn whole(&self) -> (Program, u64) {
        let program = &self.settings.program;
        self.beyond
            .after(program, self.iterations)
            .map_or_else(|| (program.clone(), self.iterations), |whole| (whole, 1))
    }

    /// The slices that are worked on together.
    pub fn depth(&self) -> usize {
        self.settings.program.slices().max(self.beyond.background.as_ref().map_or(1, |own| own.slices()))
    }

    /// Whether one program can make the result from the input. If not, the last steps are a run of their own.
    pub(super) fn is_one_program(&self) -> bool {
        let is_checkable = self.settings.program.is_linear || self.iterations <= 1;
        let is_smoothing = self.result == Product::Smooth && self.until.is_none() && self.settings.kernel().is_none();
        is_checkable && is_smoothing && self.treatment.is_none() && self.beyond.treatment.is_none()
    }

    /// The same job with the steps that follow its iterations made part of its program.
    pub(super) fn composed(&self) -> Self {
        let (program, iterations) = self.whole();
        let beyond = Beyond { inpainting: self.beyond.inpainting.clone(), ..Beyond::default() };
        Self { settings: Settings { program, ..self.settings.clone() }, iterations, beyond, ..self.clone() }
    }

    /// For volume number `volume` of a source that has these `weights`.
    pub(super) fn bound_to(mut self, volume: usize, weights: impl FnOnce() -> Option<CellWeights>) -> Self {
        let program = &self.settings.program;
        if !program.is_same_in_each_slice {
            let top = volume / self.components * program.slices();
            let numbers = (top..top + program.slices()).collect();
            self.settings.program = program.bound_to(&Slices { numbers, first: self.first_slice, weights: weights() });
        }
        self
    }

    /// For a source that is a part of the field. See [`Program::part`].
    #[cfg(feature = "program")]
    pub fn part(&self, stored: &Axes<Range<isize>>, slices: &[Range<isize>]) -> Self {
        let settings = Settings { program: self.settings.program.part(stored, slices), ..self.settings.clone() };
        let corner = stored.as_ref().map(|own| own.start);
        Self { settings, beyond: self.beyond.part(stored, slices), corner, ..self.clone() }
    }

    /// The job that gives `own` of this one's result on slices of `shape`. Its source is what its `window` stores, which
    /// has a `margin` more for the rims of voids.
    #[cfg(feature = "program")]
    pub fn for_window(&self, shape: Shape, own: Window, margin: usize) -> Self {
        /// A leap may leave the tails uncut, and they matter up to 5.4 σ.
        const WITH_TAILS: f64 = 1.35;
        let mut job = self.clone();
        job.beyond.blocks = job.beyond.blocks.map(|blocks| Arc::new(Arc::unwrap_or_clone(blocks).within(own)));
        let (program, iterations) = job.whole();
        let reach_of =
            |program: &Program| program.operator.reach(iterations, FieldTraits { holes: true, faint: false });
        let stretch = if program.operator.leap_is_approximate(iterations) { WITH_TAILS } else { 1.0 };
        let part = |((cells, len), (reach, boundary)): ((_, usize), (usize, _))| {
            // `until` goes by the largest change anywhere.
            let is_whole = self.until.is_some() || !program.can_be_cut;
            let halo = if is_whole { len } else { len.min((reach as f64 * stretch).ceil() as usize + margin) };
            Part::new(cells, halo, len, boundary)
        };
        let axes = Axes { x: own.col_range(), y: own.row_range() }.zip(shape.into());
        // An axis that is stored out of order is read whole, also for an idle smoothing or for voids.
        let mut least = self.settings.program.operator.reach(0, FieldTraits::default());
        if let Some(inpainting) = &self.beyond.inpainting {
            least = least.zip(inpainting.least_halo(program.boundary)).map(|(one, other)| one.max(other));
        }
        let parts_for = |reach: Axes<usize>| {
            let reach = reach.zip(least).map(|(reach, least)| reach.max(least));
            axes.clone().zip(reach.zip(program.boundary)).map(part)
        };
        let (reach, rows) = (reach_of(&program), parts_for(reach_of(&program)).y);
        // On a globe, rows that are far from a pole reach fewer columns.
        let band = program.part(&Axes { x: 0..shape.cols as isize, y: rows.stored() }, &[]);
        let parts = parts_for(Axes { x: reach_of(&band).x, ..reach });
        Self { window: Some(parts.clone()), ..job.part(&parts.as_ref().map(Part::stored), &[]) }
    }

    /// Whether a built-in filter makes the result straight from the cells, and nothing else needs them.
    pub(super) fn is_plain(&self) -> bool {
        let is_smoothing =
            self.result == Product::Smooth && self.treatment.is_none() && self.settings.kernel().is_none();
        let is_alike = self.settings.program.is_same_in_each_slice && self.beyond.is_empty();
        is_smoothing && is_alike && self.until.is_none() && self.verify == Verify::No
    }

    /// The job as it is run. A user's kernel needs an adapter, of any kind, and cannot do every job.
    pub(super) fn settled(&self) -> Result<Self> {
        let Some(wgsl @ Wgsl { kernel, .. }) = self.settings.program.downcast() else { return Ok(self.clone()) };
        wgsl.weights()?;
        match self.until {
            Some(_) => kernel.ensure_single_steps()?,
            None => kernel.ensure_divides(self.iterations)?,
        }
        require!(
            self.iterations > 0 || self.verify == Verify::No,
            "with no iterations there is nothing of {} to check",
            kernel.name
        );
        Ok(Self { device: kernel.device(&self.device)?, ..self.clone() })
    }

    /// Whether a session that is given the cells as they are read can step through its iterations.
    #[cfg(feature = "program")]
    pub fn is_one_session(&self) -> bool {
        let is_prepared = self.treatment.is_some() || self.beyond.inpainting.is_some();
        !is_prepared && self.window.is_none() && self.settings.program.is_same_in_each_slice
    }

    /// The job that replays its first `iterations` for an animation, by the fastest strategy.
    #[cfg(feature = "program")]
    pub fn for_replay(&self, iterations: u64) -> Self {
        let kernel = if iterations > 0 { self.settings.kernel().cloned() } else { None };
        let settings = Settings::new(self.settings.program.clone(), Strategy::Auto).with_kernel(kernel);
        let beyond = Beyond { inpainting: self.beyond.inpainting.clone(), ..Beyond::default() };
        Self { settings, iterations, until: None, beyond, ..self.clone() }
    }

    pub fn with_strategy(&self, strategy: Strategy) -> Self {
        Self { settings: Settings { strategy, ..self.settings.clone() }, ..self.clone() }
    }

    pub fn may_leap(&self, traits: FieldTraits) -> bool {
        self.settings.strategy.on(traits).may_leap() && self.until.is_none()
    }

    /// Whether the check compares only the last iteration. An operator that is not linear can magnify the rounding
    /// of earlier ones without bound.
    pub fn checks_last_iteration(&self) -> bool {
        self.verify != Verify::No && !self.settings.program.is_linear && self.iterations > 1
    }

    /// The settings for passes of `iterations` each, on a field with these `traits`.
    pub fn settings_for_pass(&self, iterations: u64, traits: FieldTraits) -> Settings {
        // Tails left uncut in each of several passes would add up.
        let cuts_tails = self.settings.cuts_tails || iterations < self.iterations;
        Settings { strategy: self.settings.strategy.on(traits), cuts_tails, ..self.settings.clone() }
    }
}
