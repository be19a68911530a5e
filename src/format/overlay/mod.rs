//! A field that lies on another, cell for cell, as its mask or its weights.

mod orientation;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use self::orientation::Orientation;
use super::crs::Crs;
use super::dataset::Dataset;
use super::model::{ChunkCache, Coordinate, Dimension, Pick, ReadAhead, SliceWindow, Variable};
use super::storage::{guarded, is_same_file, zeroed};
use crate::engine::contain::locked;
use crate::engine::domain;
use crate::engine::domain::Quantity;
use crate::engine::field::{CELLS_PER_TASK, Window};

/// Cells of the mask that are read at a time.
const BAND_CELLS: usize = 1 << 22;

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Makes the other missing wherever it is 0 or missing itself. Quality bits do so where they are not 0.
    Mask,
    Weights,
}

/// Clones share what has been read.
#[derive(Clone)]
pub struct Overlay {
    pub role: Role,
    dataset: Dataset,
    variable: usize,
    /// It is a variable of the input's own file.
    is_in_input: bool,
    /// For each of its leading dimensions.
    pairings: Vec<Option<Pairing>>,
    orientation: Orientation,
    cache: Arc<ChunkCache>,
    /// The band that was read last, which for a small field serves every slice.
    last: Arc<Mutex<Option<MaskRows>>>,
}

/// Which of the mask's slices goes with each of the field's, along one of the field's dimensions.
#[derive(Clone)]
struct Pairing {
    axis: usize,
    indices: Vec<Option<usize>>,
}

struct MaskRows {
    index: Vec<usize>,
    window: Window,
    hides: Vec<bool>,
}

impl Overlay {
    pub fn new(role: Role, dataset: Dataset, variable: usize, is_in_input: bool) -> Self {
        Self {
            role,
            dataset,
            variable,
            is_in_input,
            pairings: vec![],
            orientation: Orientation::default(),
            cache: Arc::default(),
            last: Arc::default(),
        }
    }

    pub fn unpacks_ahead(&self) -> bool {
        self.dataset.reader.unpacks_ahead(self.variable)
    }

    pub fn with_cache(self, cache: ChunkCache) -> Self {
        Self { cache: Arc::new(cache), ..self }
    }

    pub fn cache(&self) -> &ChunkCache {
        &self.cache
    }

    /// Gives back what has been read.
    pub fn release(&self) {
        self.cache.clear();
        *locked(&self.last) = None;
    }

    pub fn variable(&self) -> &Variable {
        &self.dataset.variables()[self.variable]
    }

    /// Its file, unless that is the input's.
    pub fn path(&self) -> Option<&std::path::Path> {
        if self.is_in_input { None } else { self.dataset.origin().path() }
    }

    /// Its name, where one is needed to find it.
    pub fn field(&self) -> Option<&str> {
        (self.is_in_input || self.dataset.variables().len() > 1).then(|| &*self.variable().name)
    }

    pub fn lies_in(&self, dataset: &Dataset) -> bool {
        self.path().is_none_or(|own| dataset.origin().path().is_some_and(|other| is_same_file(own, other)))
    }

    /// The overlay for the slices `pick` of variable `number` of `dataset`. One that does not match it cell for cell is refused.
    pub fn fitted(&self, dataset: &Dataset, number: usize, pick: &Pick) -> Result<Self> {
        let field = &dataset.variables()[number];
        let metadata = dataset.metadata(number, &field.index_of(0))?;
        let check = || {
            let own = self.variable();
            let own_metadata = self.dataset.metadata(self.variable, &own.index_of(0))?;
            ensure!(
                !own_metadata
                    .crs
                    .as_ref()
                    .zip(metadata.crs.as_ref())
                    .is_some_and(|(own, other)| Crs::is_another_map(own, other)),
                "its position differs: it is in another projection; put it on the field's grid"
            );
            let orientation = Orientation::between((own, &own_metadata.geo), (field, &metadata.geo))?;
            let pairings = (0..own.stacked_dimensions().len()).map(|axis| self.pairing(axis, dataset, number, pick));
            Ok(Self { pairings: pairings.collect::<Result<_>>()?, orientation, last: Arc::default(), ..self.clone() })
        };
        let field_name = self.field().map_or(String::new(), |name| format!("{name} in "));
        check().with_context(|| {
            let verb = if let Role::Mask = self.role { "does" } else { "do" };
            format!("the {}, {field_name}{}, {verb} not fit", self.role, self.dataset.origin().name())
        })
    }

    /// The mask for a `field` of its own file. Along a dimension that the field lacks, its first slice serves.
    pub fn by_names(self, field: &Variable) -> Self {
        let owns = self.variable().stacked_dimensions();
        let pairing = |own: &Dimension| {
            // NEMO calls the levels `nav_lev` or `z` in its masks, and `deptht` in its fields.
            let is_level = |last: &Dimension| {
                owns.last() == Some(own) && last.len == own.len && !domain::Dimension::is_named_as_time(&last.name)
            };
            let level = field.dimensions.last().filter(|last| is_level(last)).map(|_| field.dimensions.len() - 1);
            let axis = field.dimensions.iter().position(|other| other == own).or(level)?;
            Some(Pairing { axis, indices: (0..own.len).map(Some).collect() })
        };
        Self { pairings: owns.iter().map(pairing).collect(), ..self }
    }

    /// Slices are paired by their coordinates where both files have them, and otherwise in order.
    fn pairing(&self, own_axis: usize, dataset: &Dataset, number: usize, pick: &Pick) -> Result<Option<Pairing>> {
        let (own, field) = (&self.variable().dimensions[own_axis], &dataset.variables()[number]);
        if own.len == 1 {
            return Ok(None);
        }
        let unmatched =
            || format!("its shape has {} slices along {}, which the field has not; give one slice", own.len, own.name);
        let axis = field.dimensions.iter().position(|other| other.name == own.name).with_context(unmatched)?;
        let places = |dataset: &Dataset, variable: usize, axis: usize, is_exact: bool| -> Option<Vec<String>> {
            let place = |index| match guarded(|| Ok(dataset.reader.coordinate(variable, axis, index))).ok()?? {
                // Two files may spell one unit differently.
                Coordinate::Number(value, _) if is_exact => Some(value.to_string()),
                Coordinate::Number(value, _) => Some((value as f32).to_string()),
                Coordinate::Label(label) => Some(label),
            };
            (0..dataset.variables()[variable].dimensions[axis].len).map(place).collect()
        };
        let both = |is_exact| {
            places(&self.dataset, self.variable, own_axis, is_exact).zip(places(dataset, number, axis, is_exact))
        };
        // One file may have been rounded to f32, unless that makes two of its slices one.
        let are_distinct = |all: &[String]| all.iter().collect::<HashSet<_>>().len() == all.len();
        let places =
            both(false).filter(|(owns, others)| are_distinct(owns) && are_distinct(others)).or_else(|| both(true));
        let Some((owns, others)) = places.filter(|(owns, others)| owns != others) else {
            ensure!(own.len == field.dimensions[axis].len, unmatched());
            return Ok(Some(Pairing { axis, indices: (0..own.len).map(Some).collect() }));
        };
        let index_of: HashMap<&String, usize> = owns.iter().zip(0..).collect();
        let indices = Vec::from_iter(others.iter().map(|place| index_of.get(place).copied()));
        if let Some(absent) = pick.0.get(axis).and_then(|take| take.range().find(|&index| indices[index].is_none())) {
            let (name, first, last) = (&own.name, &owns[0], &owns[own.len - 1]);
            bail!(
                "it has no slice for {name} {}, and runs from {first} to {last}; give it the field's {name}",
                others[absent]
            );
        }
        Ok(Some(Pairing { axis, indices }))
    }

    /// Its own slice for the field's at `index`.
    fn index_for(&self, index: &[usize]) -> Result<Vec<usize>> {
        let own = |pairing: &Option<Pairing>| pairing.as_ref().map_or(Some(0), |own| own.indices[index[own.axis]]);
        self.pairings
            .iter()
            .map(own)
            .collect::<Option<_>>()
            .with_context(|| format!("there is no such slice of the {}", self.role))
    }

    /// Its values for `window` of the field's slice at `index`.
    pub fn values(&self, index: &[usize], window: Window) -> Result<Vec<f32>> {
        ensure!(!self.variable().is_colour, "the {} are a colour picture; give a grey one", self.role);
        Ok(self.orientation.turn(self.read_own(&self.index_for(index)?, window)?, window.shape()))
    }

    /// Makes `cells` missing where it hides them. They are `window` of the field's slice at `index`.
    pub fn hide(&self, index: &[usize], window: Window, cells: &mut [f32]) -> Result<()> {
        let (index, mut last) = (self.index_for(index)?, locked(&self.last));
        let band_rows = BAND_CELLS.div_ceil(window.cols);
        for (i, cells) in cells.chunks_mut(band_rows * window.cols).enumerate() {
            let window = Window { row: window.row + i * band_rows, rows: cells.len() / window.cols, ..window };
            let kept = last.take().filter(|band| band.index == index && band.window == window);
            let band = last.insert(kept.map_or_else(|| self.read(&index, window), Ok)?);
            cells.par_chunks_mut(CELLS_PER_TASK).zip(band.hides.par_chunks(CELLS_PER_TASK)).for_each(
                |(cells, hides)| {
                    cells.iter_mut().zip(hides).for_each(|(cell, &hides)| *cell = if hides { f32::NAN } else { *cell });
                },
            );
        }
        Ok(())
    }

    /// A colour picture masks the cells where it is black.
    fn read(&self, index: &[usize], window: Window) -> Result<MaskRows> {
        let variable = self.variable();
        let mut hides = vec![true; window.shape().cells()];
        let channels = if variable.is_colour { vec![Some(0), Some(1), Some(2)] } else { vec![None] };
        for channel in channels {
            let values = self.read_own(&Vec::from_iter(index.iter().copied().chain(channel)), window)?;
            let hides_zeros = variable.quantity != Quantity::QualityBits;
            hides
                .iter_mut()
                .zip(&values)
                .for_each(|(hides, value)| *hides &= (*value == 0.0) == hides_zeros || value.is_nan());
        }
        Ok(MaskRows { index: index.to_vec(), window, hides: self.orientation.turn(hides, window.shape()) })
    }

    /// The cells of its own slice at `index` that lie on the field's `window`, as it stores them.
    fn read_own(&self, index: &[usize], window: Window) -> Result<Vec<f32>> {
        let variable = self.variable();
        let own = self.orientation.own_window(window, variable.shape);
        let mut values: Vec<f32> = zeroed(window.shape().cells() as u64, &format!("the {}", self.role))?;
        let slices: Vec<Range<usize>> = variable.dimensions.iter().map(|dimension| 0..dimension.len).collect();
        let ahead = ReadAhead { slices: &slices, window: variable.shape.whole(), cache: &self.cache };
        let wanted = SliceWindow { ahead: Some(ahead), ..SliceWindow::new(self.variable, index, own) };
        let done = guarded(|| self.dataset.reader.read(wanted, &mut values)).map(drop);
        self.dataset.ensure_unchanged().and(done).with_context(|| self.dataset.origin().cannot_read())?;
        Ok(values)
    }
}
