//! A pair of values, for the two axes of a field.

/// One value for each axis. x runs along a row, y across rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Axes<T> {
    pub x: T,
    pub y: T,
}

impl<T> Axes<T> {
    pub fn both(value: T) -> Self
    where
        T: Clone,
    {
        Self { x: value.clone(), y: value }
    }

    pub fn map<U>(self, mut f: impl FnMut(T) -> U) -> Axes<U> {
        Axes { x: f(self.x), y: f(self.y) }
    }

    pub fn try_map<U, E>(self, mut f: impl FnMut(T) -> Result<U, E>) -> Result<Axes<U>, E> {
        Ok(Axes { x: f(self.x)?, y: f(self.y)? })
    }

    pub fn zip<U>(self, other: Axes<U>) -> Axes<(T, U)> {
        Axes { x: (self.x, other.x), y: (self.y, other.y) }
    }

    pub fn as_ref(&self) -> Axes<&T> {
        Axes { x: &self.x, y: &self.y }
    }

    pub fn swapped_if(self, swaps: bool) -> Self {
        if swaps { Self { x: self.y, y: self.x } } else { self }
    }

    pub fn max(self) -> T
    where
        T: Ord,
    {
        self.x.max(self.y)
    }

    pub fn all(&self, mut test: impl FnMut(&T) -> bool) -> bool {
        test(&self.x) && test(&self.y)
    }
}
