//! Tables of numbers, as spreadsheets, data frames, instruments and people save them.

mod dialect;
mod labels;
mod lattice;
mod options;
mod points;
mod read;
mod write;

pub use dialect::Separator;
pub use options::TableOptions;
pub use read::parse;
pub use write::draft;
