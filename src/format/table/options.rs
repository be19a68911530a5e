//! What the user can say about a table, in place of a guess.

use super::dialect::Separator;
use crate::engine::field::Shape;
use crate::format::text::cell::Mark;

/// `None` leaves a matter to be worked out from the table.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TableOptions {
    /// The shape of a table that has one value a line.
    pub size: Option<Shape>,
    /// Whether a row names the columns.
    pub header: Option<bool>,
    /// Whether the first column names the rows.
    pub index: Option<bool>,
    pub delimiter: Option<Separator>,
    pub decimal: Option<Mark>,
}

impl TableOptions {
    pub fn overrules_a_guess(self) -> bool {
        self != Self { size: self.size, ..Self::default() }
    }
}
