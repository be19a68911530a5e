//! The fields that a device holds, by id.

use std::{
    collections::HashMap,
    ops::{Index, IndexMut},
};

/// Names a field on the device that handed it out, until that field is freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldId(u64);

pub struct Fields<T> {
    held: HashMap<FieldId, T>,
    handed_out: u64,
}

impl<T> Default for Fields<T> {
    fn default() -> Self {
        Self { held: HashMap::new(), handed_out: 0 }
    }
}

impl<T> Fields<T> {
    pub fn insert(&mut self, field: T) -> FieldId {
        self.handed_out += 1;
        self.held.insert(FieldId(self.handed_out), field);
        FieldId(self.handed_out)
    }

    pub fn remove(&mut self, id: FieldId) {
        self.held.remove(&id);
    }

    pub fn clear(&mut self) {
        self.held.clear();
    }

    /// Two different fields at once.
    pub fn pair(&mut self, first: FieldId, second: FieldId) -> [&mut T; 2] {
        self.held.get_disjoint_mut([&first, &second]).map(|field| field.expect("the field has not been freed"))
    }
}

impl<T> Index<FieldId> for Fields<T> {
    type Output = T;

    fn index(&self, id: FieldId) -> &T {
        &self.held[&id]
    }
}

impl<T> IndexMut<FieldId> for Fields<T> {
    fn index_mut(&mut self, id: FieldId) -> &mut T {
        self.held.get_mut(&id).expect("the field has not been freed")
    }
}
