//! The memory that holds a field's cells.

use std::fmt;
use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

/// From here on, huge pages are asked for. Touching small ones for the first time takes as long as a filter does.
const LARGE_BYTES: usize = 8 << 20;

pub enum Storage {
    Heap(Vec<f32>),
    Mapped(MmapMut),
}

impl Storage {
    /// `None` where memory is short.
    pub fn zeros(cells: usize) -> Option<Self> {
        let bytes = cells.checked_mul(size_of::<f32>())?;
        if bytes < LARGE_BYTES {
            return bytemuck::allocation::try_zeroed_vec(cells).ok().map(Self::Heap);
        }
        let pages = MmapMut::map_anon(bytes).ok()?;
        // A kernel without huge pages refuses, and gives small ones.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Some(Self::Mapped(pages))
    }
}

impl Deref for Storage {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        match self {
            Self::Heap(cells) => cells,
            Self::Mapped(bytes) => bytemuck::cast_slice(bytes),
        }
    }
}

impl DerefMut for Storage {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        match self {
            Self::Heap(cells) => cells,
            Self::Mapped(bytes) => bytemuck::cast_slice_mut(bytes),
        }
    }
}

impl Clone for Storage {
    fn clone(&self) -> Self {
        Self::Heap(self.to_vec())
    }
}

impl PartialEq for Storage {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
