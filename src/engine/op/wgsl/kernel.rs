//! A kernel that keeps the contract, and the jobs that it can be given.

use std::fmt::Display;
use std::ops::Range;

use super::bindings;
use crate::engine::device::Fallback;
use crate::engine::diagnostic::{Diagnostic, Excerpt};
use crate::engine::op::stencil::{Stencil, Weights};
use crate::engine::{Axes, DeviceChoice, Error, ErrorKind, Kernel, Program, Result, Shape, contain, require};

/// WGSL that is valid, and has the contract's entry point and bindings.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct UserKernel {
    /// Of its file.
    pub name: String,
    pub source: String,
    pub entry_point: String,
    pub block: [u32; 2],
    /// The workgroup's size along z, which covers no further cells.
    pub layers: u32,
    /// `CELLS`: the columns and rows that an invocation covers.
    pub cells: [u32; 2],
    /// `STEPS`: the iterations that a dispatch makes.
    pub steps: u64,
    /// `MAX_RADIUS`: the widest stencil that it was written for.
    pub max_radius: Option<usize>,
    /// `PARITY`: whether it means to compute the smoothing that the options describe.
    pub seeks_parity: bool,
    /// Whether it uses `change`, and so must leave its largest change there.
    pub reports_change: bool,
    /// The bytes of its workgroup memory, and where the first of it is declared.
    pub shared: (u64, Option<Range<usize>>),
    /// Whether it asks for the length of `result`.
    pub measures_result: bool,
    /// What each binding must hold for the type that it is declared with; 0 for one that is not used.
    pub least_bytes: [u64; bindings::COUNT as usize],
}

impl UserKernel {
    /// The columns and rows that one workgroup covers.
    pub fn tile(&self) -> Axes<usize> {
        let side = |axis: usize| self.block[axis] as usize * self.cells[axis] as usize;
        Axes { x: side(0), y: side(1) }
    }

    /// The axes by which its invocations are told apart: z only if it has several layers.
    pub fn axes(&self) -> usize {
        if self.layers > 1 { 3 } else { 2 }
    }

    /// The workgroups across and down a field of `shape`.
    pub fn workgroups(&self, shape: Shape) -> [u32; 2] {
        let groups = self.tile().zip(shape.into()).map(|(tile, len)| len.div_ceil(tile) as u32);
        [groups.x, groups.y]
    }

    #[cfg(feature = "program")]
    pub fn uses_weights(&self) -> bool {
        self.least_bytes[bindings::WEIGHTS as usize] > 0
    }

    /// What the `weights` binding holds for `program`, if it can say that.
    pub fn weights(&self, program: &Program) -> Result<Vec<f32>> {
        let name = &self.name;
        require!(program.volume.is_none(), "{name} sees one slice at a time, so it cannot smooth along a third axis");
        let weights = match (program.downcast::<Stencil>().map(|stencil| &stencil.weights), &program.name) {
            (Some(Weights::Gaussian(taps)), _) if taps.x.half() == taps.y.half() => taps.x.full(),
            // Laplace is the mean of this filter along x and this filter along y.
            (Some(Weights::Laplace), _) => vec![0.5, 0.0, 0.5],
            (_, Some(other)) => {
                return Err(Error::invalid(format!(
                    "{name} is given one list of weights, which cannot describe {other}"
                )));
            }
            (_, None) => {
                return Err(Error::invalid(format!(
                    "{name} is given one list of weights for both axes, so the widths along x and y must be equal, \
                     and the same everywhere; give one width in cells"
                )));
            }
        };
        let (radius, most) = (weights.len() / 2, self.max_radius.unwrap_or(usize::MAX));
        if radius > most {
            let message = format!("the radius is {radius}, and its MAX_RADIUS is {most}");
            return Err(self.diagnostic(None, message, Vec::new()));
        }
        Ok(weights)
    }

    pub fn ensure_divides(&self, iterations: u64) -> Result<()> {
        let Self { name, steps, .. } = self;
        require!(
            iterations.is_multiple_of(*steps),
            "{name} has STEPS = {steps}, so the iterations must be a multiple of {steps}, and {iterations} is not"
        );
        Ok(())
    }

    /// Convergence is judged by the change that a single iteration makes.
    pub fn ensure_single_steps(&self) -> Result<()> {
        let Self { name, steps, .. } = self;
        require!(*steps == 1, "{name} has STEPS = {steps}, so the change in one iteration cannot be measured");
        Ok(())
    }

    /// The useful arithmetic for one cell of `program`, as two separable passes.
    pub fn flops_per_cell(&self, program: &Program) -> f64 {
        program.downcast::<Stencil>().map_or(0.0, |stencil| stencil.flops_per_cell(Kernel::Custom))
    }

    /// The device to run on for `choice`, where `auto` takes any adapter.
    pub fn device(&self, choice: &DeviceChoice) -> Result<DeviceChoice> {
        let is_auto = *choice == DeviceChoice::Auto;
        match choice.resolve(Fallback::Software)?.adapter {
            Some(_) => Ok(if is_auto { DeviceChoice::Gpu } else { choice.clone() }),
            None if is_auto => Err(Error::new(
                ErrorKind::NoSuchDevice,
                format!("{} needs a GPU or a software adapter such as lavapipe, and none was found", self.name),
            )),
            None => Err(self.refusal_of_cpu()),
        }
    }

    pub fn refusal_of_cpu(&self) -> Error {
        Error::invalid(format!("the CPU cannot run {}: WGSL needs a GPU or a software adapter", self.name))
    }

    /// An error that lies in the kernel, at the bytes `place` of its source if that is known.
    pub fn diagnostic(&self, place: Option<Range<usize>>, message: impl Display, notes: Vec<String>) -> Error {
        let excerpt = place.and_then(|place| Excerpt::new(&self.source, place));
        let at = excerpt.as_ref().map(|excerpt| format!(":{}:{}", excerpt.line, excerpt.column)).unwrap_or_default();
        Error::in_kernel(format!("{}{at}: {message}", self.name), Diagnostic { excerpt, notes })
    }

    /// The bytes of a line, which counts from 1, without its indentation.
    pub fn line(&self, number: usize) -> Option<Range<usize>> {
        let mut lines = self.source.split_inclusive('\n');
        let start: usize = lines.by_ref().take(number.checked_sub(1)?).map(str::len).sum();
        let line = lines.next()?;
        Some(start + line.len() - line.trim_start().len()..start + line.trim_end().len())
    }
}

/// Runs `work`, which compiles a user's text. The compiler recurses once for each term of a sum, so
/// it gets a stack that holds the longest there can be. Only the part that is used takes memory.
pub fn on_deep_stack<T: Send>(kernel: &UserKernel, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    const BYTES_PER_SOURCE_BYTE: usize = 8 << 10;
    let stack = (8 << 20) + BYTES_PER_SOURCE_BYTE * kernel.source.len();
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, || contain::panics(work));
        let thread = thread.map_err(|error| Error::new(ErrorKind::OutOfMemory, format!("cannot compile: {error}")))?;
        let outcome = thread.join().expect("its panics are contained");
        outcome.unwrap_or_else(|why| Err(kernel.diagnostic(None, format!("the compiler gave up: {why}"), Vec::new())))
    })
}
