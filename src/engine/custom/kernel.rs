//! A kernel that keeps the contract, and the jobs that it can be given.

use std::{fmt::Display, ops::Range, sync::Arc};

use crate::engine::{
    Error, Result,
    complaint::{Diagnostic, Excerpt},
    error::require,
    field::{Axes, Summary},
    op::{Operator, Stencil},
};

/// In the order of their numbers.
pub const BINDING_NAMES: [&str; 4] = ["params", "weights", "source", "result"];
pub const PARAMS_BYTES: u64 = 16;

/// WGSL that is valid, and has the contract's entry point and bindings.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct UserKernel {
    /// Of its file.
    pub name: String,
    pub source: String,
    pub entry_point: String,
    pub block: [u32; 2],
    /// `CELLS`: the columns and rows that an invocation covers.
    pub cells: [u32; 2],
    /// `STEPS`: the iterations that a dispatch makes.
    pub steps: u64,
    /// `MAX_RADIUS`: the widest stencil that it was written for.
    pub max_radius: Option<usize>,
    /// `PARITY`: whether it means to compute the smoothing that the options describe.
    pub seeks_parity: bool,
    /// Whether it has workgroup memory, and no barrier for that.
    pub lacks_barrier: bool,
    /// The bytes of its workgroup memory, and where the first of it is declared.
    pub shared: (u64, Option<Range<usize>>),
    /// Whether it asks for the length of `result`.
    pub measures_result: bool,
    /// What each binding must hold for the type that it is declared with.
    pub least_bytes: [u64; 4],
}

/// A user's kernel with its weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Custom {
    pub kernel: Arc<UserKernel>,
    pub weights: Vec<f32>,
}

impl Custom {
    /// Fails where the contract cannot describe `operator` on a field with the statistics `input`.
    pub fn new(kernel: &Arc<UserKernel>, operator: &Operator, input: &Summary) -> Result<Self> {
        let name = &kernel.name;
        require!(
            input.missing == 0,
            "{name} cannot step a field with missing cells, and this one has {}: a kernel is given no mask",
            input.missing
        );
        Ok(Self { kernel: Arc::clone(kernel), weights: kernel.weights(operator)? })
    }

    pub fn radius(&self) -> usize {
        self.weights.len() / 2
    }
}

impl UserKernel {
    /// The columns and rows that one workgroup covers.
    pub fn tile(&self) -> Axes<usize> {
        let side = |axis: usize| self.block[axis] as usize * self.cells[axis] as usize;
        Axes { x: side(0), y: side(1) }
    }

    /// What the `weights` binding holds for `operator`, if it can say that.
    pub fn weights(&self, operator: &Operator) -> Result<Vec<f32>> {
        let name = &self.name;
        require!(operator.volume.is_none(), "{name} sees one slice at a time, so it cannot smooth along a third axis");
        let weights = match &operator.stencil {
            Stencil::Gaussian(taps) if taps.x.half() == taps.y.half() => taps.x.full(),
            // Laplace is the mean of this filter along x and this filter along y.
            Stencil::Laplace => vec![0.5, 0.0, 0.5],
            _ => {
                return Err(Error::invalid(format!(
                    "{name} is given one list of weights for both axes, so the widths along x and y must be equal, \
                     and the same everywhere; give one width in cells"
                )));
            }
        };
        let (radius, most) = (weights.len() / 2, self.max_radius.unwrap_or(usize::MAX));
        if radius > most {
            return Err(self.complaint(
                None,
                format!("the radius is {radius}, and its MAX_RADIUS is {most}"),
                Vec::new(),
            ));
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

    pub fn refusal_of_cpu(&self) -> Error {
        Error::invalid(format!("the CPU cannot run {}: WGSL needs a GPU or a software adapter", self.name))
    }

    /// An error that lies in the kernel, at the bytes `place` of its source if that is known.
    pub fn complaint(&self, place: Option<Range<usize>>, message: impl Display, notes: Vec<String>) -> Error {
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
