//! What an operator has prepared on a device, kept from one step to the next.

use std::any::Any;

use crate::engine::Result;

/// Holds one value, with the key that it was made for.
#[derive(Default)]
pub struct Cache(Option<Box<dyn Any + Send>>);

impl Cache {
    /// The value for `key`: the one that is held, or else a new one in its place.
    pub fn get<K, T>(&mut self, key: &K, make: impl FnOnce() -> Result<T>) -> Result<&mut T>
    where
        K: Clone + PartialEq + Send + 'static,
        T: Send + 'static,
    {
        let held = self.0.as_ref().and_then(|entry| entry.downcast_ref::<(K, T)>());
        if held.is_none_or(|(made_for, _)| made_for != key) {
            // The old value's memory may be needed for the new one.
            self.0 = None;
            self.0 = Some(Box::new((key.clone(), make()?)));
        }
        let entry = self.0.as_mut().and_then(|entry| entry.downcast_mut::<(K, T)>());
        Ok(&mut entry.expect("it was just found or made").1)
    }
}
