//! Writing a result: `plan` describes it to a writer, `cells` takes its rows, and `file` puts it in place.

mod cells;
mod file;
mod plan;
mod writers;

pub use cells::Cells;
pub use file::Output;
pub use plan::{OutputField, OutputOptions};
