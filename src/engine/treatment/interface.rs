//! What every treatment provides.

use std::fmt::Debug;

use crate::engine::stream::Source;
use crate::engine::{Axes, Field, Program, Result, Window};

/// How one kind of quantity is smoothed.
pub trait Treatment: Debug + Send + Sync {
    /// The fields that it takes together. A source has all the slices of the first, and then those of the next.
    fn fields(&self) -> usize {
        1
    }

    /// What is done to the field, for a summary.
    #[cfg(feature = "program")]
    fn describe(&self) -> String;

    /// It may read all of `input`.
    fn prepare(&self, run: PlannedRun, input: &mut dyn Source) -> Result<Box<dyn Components>>;
}

/// The run that a treatment gets ready for.
#[derive(Clone, Copy)]
pub struct PlannedRun<'a> {
    pub program: &'a Program,
    pub iterations: u64,
    /// What is taken from the smoothed field.
    pub background: Option<&'a Program>,
    /// The slice of the whole array at which the input starts.
    pub first_slice: usize,
    /// The column and the row of the whole field at which the input starts.
    pub corner: Axes<isize>,
}

/// Some cells of the first field.
#[derive(Clone, Copy)]
pub struct Place {
    pub slice: usize,
    pub window: Window,
}

/// A treatment that is ready for one input.
pub trait Components: Send + Sync {
    fn count(&self) -> usize;

    /// The program that each goes through once, in place of the job's iterations and its background.
    fn program(&self) -> Option<Program> {
        None
    }

    /// Fills `values` with one `component` of the cells at `place`.
    fn split(&self, input: &mut dyn Source, place: Place, component: usize, values: &mut [f32]) -> Result<()>;

    /// Makes the result of each field from the smoothed `components`, in the place of the first ones.
    fn join(&self, input: &mut dyn Source, place: Place, components: &mut [Vec<f32>]) -> Result<()>;

    /// What the smoothing removed from a cell.
    fn removed(&self, input: f32, result: f32) -> f32 {
        input - result
    }

    /// What the user should know, once the run has ended.
    fn notice(&self) -> Option<String> {
        None
    }
}

impl Place {
    pub fn read(self, input: &mut dyn Source) -> Result<Field> {
        input.read_field(self.slice, self.window)
    }

    /// The same cells of another field.
    pub fn of_field(self, field: usize, fields: usize, input: &dyn Source) -> Self {
        Self { slice: self.slice + field * input.slices() / fields, ..self }
    }
}
