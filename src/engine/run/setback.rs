//! Why a plan is given up.

use crate::engine::{Error, field::Texture};

pub enum Setback {
    /// The field has a texture that it was not made for, and that needs deeper halos.
    Texture(Texture),
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
