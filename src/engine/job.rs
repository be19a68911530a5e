//! What is asked of the engine, once a request has been resolved.

use std::sync::Arc;

use super::op::wgsl::{UserKernel, Wgsl};
use super::request::Product;
use super::treatment::Treatment;
use super::{Axes, DeviceChoice, FieldTraits, Part, Program, Result, Strategy, require};
#[cfg(feature = "program")]
use super::{Shape, Volume, Window};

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
    /// The column and the row of the whole field at which the source starts.
    pub corner: Axes<isize>,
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
            corner: Axes::both(0),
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
    #[cfg(feature = "program")]
    pub fn fields(&self) -> usize {
        self.treatment.as_ref().map_or(1, |treatment| treatment.fields())
    }

    /// The job that gives `own` of this one's result on slices of `shape`. Its source is what its `window` stores.
    #[cfg(feature = "program")]
    pub fn for_window(&self, shape: Shape, own: Window) -> Self {
        /// A leap may leave the tails uncut, and they matter up to 5.4 σ.
        const WITH_TAILS: f64 = 1.35;
        let Self { settings: Settings { program, .. }, iterations, .. } = self;
        let reach_of =
            |program: &Program| program.operator.reach(*iterations, FieldTraits { holes: true, faint: false });
        let stretch = if program.operator.leap_is_approximate(*iterations) { WITH_TAILS } else { 1.0 };
        let part = |((cells, len), (reach, boundary)): ((_, usize), (usize, _))| {
            // `until` goes by the largest change anywhere.
            let halo = if self.until.is_some() || !program.can_be_cut {
                len
            } else {
                len.min((reach as f64 * stretch).ceil() as usize)
            };
            Part::new(cells, halo, len, boundary)
        };
        let axes = Axes { x: own.col_range(), y: own.row_range() }.zip(shape.into());
        let parts_for = |reach: Axes<usize>| axes.clone().zip(reach.zip(program.boundary)).map(part);
        let (reach, rows) = (reach_of(program), parts_for(reach_of(program)).y);
        let volume = program.volume.clone().map(|volume| Volume { slice_rows: rows.len, ..volume });
        // On a globe, rows that are far from a pole reach fewer columns.
        let band = program.operator.part(Axes { x: 0..shape.cols as isize, y: rows.stored() }, volume.clone());
        let parts = parts_for(Axes { x: reach_of(&band).x, ..reach });
        let program = program.operator.part(parts.as_ref().map(Part::stored), volume);
        let (settings, corner) = (Settings { program, ..self.settings.clone() }, parts.as_ref().map(|part| part.first));
        Self { settings, corner, window: Some(parts), ..self.clone() }
    }

    /// Whether a built-in filter makes the result straight from the cells, and nothing else needs them.
    pub(super) fn is_plain(&self) -> bool {
        let is_smoothing =
            self.result == Product::Smooth && self.treatment.is_none() && self.settings.kernel().is_none();
        is_smoothing && self.until.is_none() && self.verify == Verify::No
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

    /// The job that replays its first `iterations` for an animation, by the fastest strategy.
    #[cfg(feature = "program")]
    pub fn for_replay(&self, iterations: u64) -> Self {
        let kernel = if iterations > 0 { self.settings.kernel().cloned() } else { None };
        let settings = Settings::new(self.settings.program.clone(), Strategy::Auto).with_kernel(kernel);
        Self { settings, iterations, until: None, ..self.clone() }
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
        let cuts_tails = iterations < self.iterations;
        Settings { strategy: self.settings.strategy.on(traits), cuts_tails, ..self.settings.clone() }
    }
}
