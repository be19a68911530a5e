//! What a device holds: fields by name, and what an operator has prepared.

use std::any::Any;
use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use crate::engine::Result;

/// The name of a field on a device. Whoever needs a field chooses a name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldId(pub &'static str);

const ALLOCATED: &str = "the field has been allocated";

pub struct Fields<T>(pub(super) HashMap<FieldId, T>);

impl<T> Fields<T> {
    /// Two different fields at once.
    pub fn pair(&mut self, first: FieldId, second: FieldId) -> [&mut T; 2] {
        self.0.get_disjoint_mut([&first, &second]).map(|field| field.expect(ALLOCATED))
    }
}

impl<T> Index<FieldId> for Fields<T> {
    type Output = T;

    fn index(&self, id: FieldId) -> &T {
        self.0.get(&id).expect(ALLOCATED)
    }
}

impl<T> IndexMut<FieldId> for Fields<T> {
    fn index_mut(&mut self, id: FieldId) -> &mut T {
        self.0.get_mut(&id).expect(ALLOCATED)
    }
}

/// Keeps what an operator has prepared from one step to the next: one value, with the key that it was made for.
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
