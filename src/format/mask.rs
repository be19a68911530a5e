//! A mask: a field that makes another missing wherever it is 0 or missing itself.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::crs::Crs;
use super::dataset::Dataset;
use super::model::{ChunkCache, Coordinate, Dimension, ReadAhead, SliceWindow, Variable};
use super::storage::{guarded, is_same_file, zeroed};
use crate::engine::contain::locked;
use crate::engine::domain::{Frame, Geo, Grid};
use crate::engine::field::{CELLS_PER_TASK, Window};

/// Cells of the mask that are read at a time.
const BAND_CELLS: usize = 1 << 22;

/// Clones share what has been read.
#[derive(Clone)]
pub struct Mask {
    dataset: Dataset,
    variable: usize,
    /// It is a variable of the input's own file.
    is_in_input: bool,
    cache: Arc<ChunkCache>,
    /// The band that was read last, which for a small field serves every slice.
    last: Arc<Mutex<Option<MaskRows>>>,
}

struct MaskRows {
    index: Vec<usize>,
    window: Window,
    hides: Vec<bool>,
}

impl Mask {
    pub fn new(dataset: Dataset, variable: usize, is_in_input: bool) -> Self {
        Self { dataset, variable, is_in_input, cache: Arc::default(), last: Arc::default() }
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

    /// Refuses a mask that does not match variable `number` of `dataset` cell for cell. Returns notices.
    pub fn ensure_fits(&self, dataset: &Dataset, number: usize) -> Result<Vec<String>> {
        let field = &dataset.variables()[number];
        let metadata = dataset.metadata(number, &field.index_of(0))?;
        let check = || {
            let own = self.variable();
            let is_turned = (own.shape.rows, own.shape.cols) == (field.shape.cols, field.shape.rows);
            let hint = if is_turned { "; it seems to be transposed" } else { "" };
            ensure!(own.shape == field.shape, "its shape is {}, and the field's is {}{hint}", own.shape, field.shape);
            if let (Some([rows, cols]), Some([field_rows, field_cols])) = (&own.axes, &field.axes) {
                ensure!(
                    rows == cols || (rows, cols) != (field_cols, field_rows),
                    "its orientation differs: it is {rows} × {cols}, and the field is {field_rows} × {field_cols}; transpose it"
                );
            }
            if let Some(other) =
                own.stacked_dimensions().iter().find(|own| own.len > 1 && !field.dimensions.contains(own))
            {
                bail!(
                    "its shape has {} slices along {}, which the field has not; give one slice",
                    other.len,
                    other.name
                );
            }
            let own_metadata = self.dataset.metadata(self.variable, &own.index_of(0))?;
            ensure!(
                !own_metadata
                    .crs
                    .as_ref()
                    .zip(metadata.crs.as_ref())
                    .is_some_and(|(own, other)| Crs::is_another_map(own, other)),
                "its position differs: it is in another projection; put it on the field's grid"
            );
            ensure_same_place(&own_metadata.geo, &metadata.geo)?;
            self.compare_slices(dataset, number)
        };
        let field_name = self.field().map_or(String::new(), |name| format!("{name} in "));
        check().with_context(|| format!("the mask, {field_name}{}, does not fit", self.dataset.origin().name()))
    }

    /// Slices are paired by their indices, which is refused where their coordinates run opposite ways.
    fn compare_slices(&self, dataset: &Dataset, number: usize) -> Result<Vec<String>> {
        let mut notices = vec![];
        for (own_axis, dimension) in
            self.variable().stacked_dimensions().iter().enumerate().filter(|(_, own)| own.len > 1)
        {
            let ends = |dataset: &Dataset, variable, axis| {
                let at = |index| guarded(|| Ok(dataset.reader.coordinate(variable, axis, index))).ok()?;
                Some([at(0)?, at(dimension.len - 1)?])
            };
            let axis = dataset.variables()[number].dimensions.iter().position(|other| other == dimension);
            let (Some(own), Some(other)) =
                (ends(&self.dataset, self.variable, own_axis), axis.and_then(|axis| ends(dataset, number, axis)))
            else {
                continue;
            };
            let [own_span, span] = [&own, &other].map(|[first, last]| format!("{first} to {last}"));
            let spans = format!("{} runs from {own_span}, and the field's from {span}", dimension.name);
            ensure!(direction(&own) == direction(&other), "its orientation differs: its {spans}; flip it");
            notices.extend((own_span != span).then(|| format!("the mask's {spans}; their slices are paired in order")));
        }
        Ok(notices)
    }

    /// Makes `cells` missing where it hides them. They are `window` of the slice of `field` at `index`.
    pub fn apply(&self, field: &Variable, index: &[usize], window: Window, cells: &mut [f32]) -> Result<()> {
        let along =
            |own: &Dimension| field.dimensions.iter().zip(index).find(|(other, _)| *other == own).map(|(_, &i)| i);
        let index: Vec<usize> =
            self.variable().stacked_dimensions().iter().map(|own| along(own).unwrap_or(0)).collect();
        let mut last = locked(&self.last);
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
        let mut values: Vec<f32> = zeroed(window.shape().cells() as u64, "the mask")?;
        let mut hides = vec![true; values.len()];
        let channels = if variable.is_colour { vec![Some(0), Some(1), Some(2)] } else { vec![None] };
        let slices: Vec<Range<usize>> = variable.dimensions.iter().map(|dimension| 0..dimension.len).collect();
        let ahead = ReadAhead { slices: &slices, window: variable.shape.whole(), cache: &self.cache };
        for channel in channels {
            let index: Vec<usize> = index.iter().copied().chain(channel).collect();
            let wanted = SliceWindow { ahead: Some(ahead), ..SliceWindow::new(self.variable, &index, window) };
            let done = guarded(|| self.dataset.reader.read(wanted, &mut values)).map(drop);
            self.dataset.ensure_unchanged().and(done).with_context(|| self.dataset.origin().cannot_read())?;
            hides.iter_mut().zip(&values).for_each(|(hides, value)| *hides &= *value == 0.0 || value.is_nan());
        }
        Ok(MaskRows { index: index.to_vec(), window, hides })
    }
}

fn direction(ends: &[Coordinate; 2]) -> Ordering {
    match ends {
        [Coordinate::Number(first, _), Coordinate::Number(last, _)] => first.total_cmp(last),
        [first, last] => first.to_string().cmp(&last.to_string()),
    }
}

/// Where both files place their cells, the corners must agree to within half a cell.
fn ensure_same_place(mask: &Geo, field: &Geo) -> Result<()> {
    let (Some(mut own), Some(other)) = (mask.grid.clone(), &field.grid) else { return Ok(()) };
    match (&own.frame, &other.frame) {
        (Frame::Metres(_), &Frame::Metres(unit)) => own.convert(unit),
        (Frame::Other(_), _) | (_, Frame::Other(_)) if own.frame != other.frame => return Ok(()),
        _ => {}
    }
    let (last_row, last_col) = (other.shape.rows - 1, other.shape.cols - 1);
    let run = |grid: &Grid, row, col| [0, 1].map(|axis| grid.centre(row, col)[axis] - grid.centre(0, 0)[axis]);
    let places = |row, col| {
        let [mask, field] = [mask, field].map(|geo| geo.coordinates(row, col).unwrap_or_default());
        format!("row {row}, column {col} is at {mask}, and the field's at {field}")
    };
    for (lines, row, col) in [("rows", last_row, 0), ("columns", 0, last_col)] {
        let ([x, y], [other_x, other_y]) = (run(&own, row, col), run(other, row, col));
        let agreement = x * other_x + y * other_y;
        ensure!(agreement >= 0.0, "its orientation differs: its {lines} run the other way ({}); flip it", places(0, 0));
    }
    // A frame without a name may only count the cells, and a sky's is relative to a point of its own.
    if own.frame != other.frame
        && !matches!((&own.frame, &other.frame), (Frame::LonLat, Frame::Metres(_)) | (Frame::Metres(_), Frame::LonLat))
    {
        return Ok(());
    }
    let step = |row: usize, col: usize| run(other, row, col)[0].hypot(run(other, row, col)[1]) / (row + col) as f64;
    let half_cell = step(last_row, 0).max(step(0, last_col)) / 2.0;
    for (row, col) in [(0, 0), (last_row, 0), (0, last_col)] {
        let [x, y] = [0, 1].map(|axis| own.centre(row, col)[axis] - other.centre(row, col)[axis]);
        let x = if other.frame == Frame::LonLat { x - 360.0 * (x / 360.0).round() } else { x };
        if x.abs().max(y.abs()) > 1.01 * half_cell {
            bail!("its position or orientation differs: its {}; put it on the field's grid", places(row, col));
        }
    }
    Ok(())
}
