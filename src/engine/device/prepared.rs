//! What a device has worked out for one operator on one shape, kept from one step to the next.

use crate::engine::{Result, field::Shape, op::Operator};

pub struct Prepared<T>(Option<(Operator, Shape, T)>);

impl<T> Default for Prepared<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Prepared<T> {
    pub fn get(&mut self, operator: &Operator, shape: Shape, make: impl FnOnce() -> Result<T>) -> Result<&mut T> {
        let kept = self.0.take().filter(|(kept, of, _)| kept == operator && *of == shape);
        let entry = match kept {
            Some(entry) => entry,
            None => (operator.clone(), shape, make()?),
        };
        Ok(&mut self.0.insert(entry).2)
    }
}
