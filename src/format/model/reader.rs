//! What every format's reader provides.

use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use anyhow::Result;

use super::chunk_cache::{ChunkCache, Chunks, ReadAhead};
use super::coding::{Coding, Overrides};
use super::metadata::Metadata;
use super::survey::Survey;
use super::variable::Variable;
use crate::engine::contain::locked;
use crate::engine::domain::{Beam, Spacing};
use crate::engine::field::Window;
use crate::engine::text::number;
use crate::format::storage::zeroed;

/// The cells that are wanted of one slice.
#[derive(Clone, Copy)]
pub struct SliceWindow<'a> {
    pub variable: usize,
    /// One index for each of the variable's dimensions.
    pub index: &'a [usize],
    pub window: Window,
    pub overrides: Overrides,
    /// What else will be asked for, where that is known. It includes this window.
    pub ahead: Option<ReadAhead<'a>>,
}

impl<'a> SliceWindow<'a> {
    pub fn new(variable: usize, index: &'a [usize], window: Window) -> Self {
        Self { variable, index, window, overrides: Overrides::default(), ahead: None }
    }

    /// Fills `cells` from an array whose dimensions are the variable's.
    pub fn read_chunks(self, chunks: &dyn Chunks, coding: &Coding, cells: &mut [f32]) -> Result<Survey> {
        let Self { index, window, .. } = self;
        if let Some(ahead) = self.ahead {
            return ahead.read(chunks, coding, index, window, cells);
        }
        let slices: Vec<_> = index.iter().map(|&i| i..i + 1).collect();
        ReadAhead { slices: &slices, window, cache: &ChunkCache::default() }.read(chunks, coding, index, window, cells)
    }

    /// Whether other slices will be asked for too.
    pub fn is_one_of_several(self) -> bool {
        self.ahead.is_some_and(|ahead| ahead.slices.iter().any(|range| range.len() > 1))
    }
}

/// Where a slice lies along one leading dimension.
pub enum Coordinate {
    /// With its units, which may be empty.
    Number(f64, String),
    /// Such as a date.
    Label(String),
}

impl fmt::Display for Coordinate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// An `f32` has no more, and they tell apart the channels of a radio cube.
        const DIGITS: usize = 7;
        let (value, unit) = match self {
            Self::Number(value, unit) => (value, unit.as_str()),
            Self::Label(label) => return f.write_str(label),
        };
        let multiples = [(1e12, "THz"), (1e9, "GHz"), (1e6, "MHz"), (1e3, "kHz")];
        let larger = multiples.into_iter().find(|&(size, _)| unit.eq_ignore_ascii_case("Hz") && value.abs() >= size);
        let (size, unit) = larger.unwrap_or((1.0, unit));
        f.write_str(format!("{} {unit}", number(value / size, DIGITS)).trim_end())
    }
}

pub trait Reader: Send + Sync {
    fn variables(&self) -> &[Variable];

    /// Fills `cells`, with NaN for missing.
    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey>;

    /// For the whole of the slice at `index`.
    fn metadata(&self, _variable: usize, _index: &[usize]) -> Result<Metadata> {
        Ok(Metadata::default())
    }

    /// The coordinate of `index` along dimension number `axis`, where the file gives one that can be read.
    fn coordinate(&self, _variable: usize, _axis: usize, _index: usize) -> Option<Coordinate> {
        None
    }

    /// The distances between `indices` along dimension number `axis`, where the file gives them.
    fn spacing(&self, _variable: usize, _axis: usize, _indices: Range<usize>) -> Option<Spacing> {
        None
    }

    /// One for all the slices of `variable`, or one for each, or none.
    fn beams(&self, _variable: usize) -> Result<Vec<Option<Beam>>> {
        Ok(vec![])
    }

    /// The same file with every variable's map as its rows and columns, where that is not so already.
    fn by_map(&self) -> Result<Option<Box<dyn Reader>>> {
        Ok(None)
    }

    /// The names of what the file holds that is no variable, such as a table.
    fn other_members(&self) -> Vec<String> {
        vec![]
    }

    /// Whether a window is read in memory that does not grow with the slice.
    fn streams(&self) -> bool {
        false
    }

    /// Whether reading several slices of `variable` fills the chunk cache.
    fn unpacks_ahead(&self, _variable: usize) -> bool {
        false
    }

    /// What the user should know about how the file was understood.
    fn notices(&self) -> Vec<String> {
        vec![]
    }
}

/// Makes the `cells` of `window` missing where `read_mask` gives 0. Returns whether it gave any.
pub fn hide(window: Window, cells: &mut [f32], read_mask: impl Fn(Window, &mut [f32]) -> Result<()>) -> Result<bool> {
    /// Cells of the mask that are held at a time.
    const BAND_CELLS: usize = 1 << 21;
    let band_rows = BAND_CELLS.div_ceil(window.cols);
    let mut hid_any = false;
    for (i, cells) in cells.chunks_mut(band_rows * window.cols).enumerate() {
        let band = Window { row: window.row + i * band_rows, rows: cells.len() / window.cols, ..window };
        let mut mask: Vec<f32> = zeroed(cells.len() as u64, "the mask")?;
        read_mask(band, &mut mask)?;
        for (cell, _) in cells.iter_mut().zip(mask).filter(|(_, mask)| *mask == 0.0) {
            *cell = f32::NAN;
            hid_any = true;
        }
    }
    Ok(hid_any)
}

/// Keeps what was worked out for the latest variable, so that its other slices need not repeat the work.
pub struct VariableCache<T, const KEPT: usize = 1>(Mutex<Vec<(usize, T)>>);

impl<T, const KEPT: usize> Default for VariableCache<T, KEPT> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone, const KEPT: usize> VariableCache<T, KEPT> {
    pub fn get(&self, variable: usize, unpack: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut recent = locked(&self.0);
        let kept = recent.iter().position(|(own, _)| *own == variable).map(|place| recent.remove(place));
        recent.truncate(KEPT - 1);
        let value = kept.map_or_else(unpack, |(_, value)| Ok(value))?;
        recent.insert(0, (variable, value.clone()));
        Ok(value)
    }
}
