//! Writing a result: `plan` describes it to a writer, `rows` takes its rows, and `file` puts it in place.

mod file;
mod plan;
mod rows;
mod writers;

pub use file::Output;
pub use plan::keeps_colours;
pub use plan::{OutputField, OutputOptions};
pub use rows::RowWriter;
pub use writers::name_for_output;
