//! Why a slice must be planned again.

use crate::engine::{Error, FieldTraits};

pub enum Retry {
    /// The field has traits that the plan was not made for, and that need deeper halos.
    Traits(FieldTraits),
    Failed(Error),
}

impl From<Error> for Retry {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
