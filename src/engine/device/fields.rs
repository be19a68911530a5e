//! The fields that a device holds, by name.

use std::{
    collections::HashMap,
    ops::{Index, IndexMut},
};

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
