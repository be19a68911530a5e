//! Reading the cells of a selection.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::model::{Overrides, Pick, ReadAhead, SliceWindow, Survey, Take};
use super::selection::{Reads, Selection};
use super::storage::{guarded, zeroed};
use crate::engine::domain::{Geo, MERIDIANS_DIFFER, Quantity, join_meridians};
use crate::engine::field::{Field, Window};

/// Rec. 709 weights of red, green and blue.
pub const LUMA: [f64; 3] = [0.2126, 0.7152, 0.0722];
/// Cells of each colour channel that are held at a time.
const COLOUR_BAND_CELLS: usize = 1 << 21;

/// A slice in memory.
pub struct Slice {
    pub field: Field,
    pub geo: Geo,
    /// [`Selection::notices`], and what reading the cells showed.
    pub notices: Vec<String>,
}

impl Selection {
    /// Reads slice number `slice`, which is below [`Self::slices`].
    pub fn read(&self, slice: usize) -> Result<Slice> {
        let mut field = Field::zeros(self.shape()).with_context(|| self.dataset().origin().cannot_read())?;
        let mut rows = self.rows(slice);
        rows.read(self.shape().whole(), field.values_mut())?;
        if self.slices() == 1 {
            self.cache.clear();
        }
        Ok(Slice { field, geo: self.geo_of(slice)?, notices: rows.notices() })
    }

    /// The stored slices that it is read from.
    pub(super) fn stored_pick(&self) -> Pick {
        Pick(self.pick.0.iter().cloned().chain(self.is_luma().then_some(Take::Range(0..LUMA.len()))).collect())
    }

    /// Fills `cells` with `window` of the file's own slice at `index`, before any mask.
    pub(super) fn read_as_stored(
        &self,
        index: &[usize],
        window: Window,
        overrides: Overrides,
        cells: &mut [f32],
    ) -> Result<Survey> {
        let slices = self.stored_pick().ranges();
        let is_inside = window.is_within(self.window);
        let ahead = is_inside.then_some(ReadAhead { slices: &slices, window: self.window, cache: &self.cache });
        guarded(|| {
            self.dataset().reader.read(SliceWindow { variable: self.variable, index, window, overrides, ahead }, cells)
        })
    }

    /// The same slice, to be read a window at a time.
    pub fn rows(&self, slice: usize) -> SliceRows {
        SliceRows {
            selection: self.clone(),
            index: self.index(slice),
            image: self.image.as_ref().map(|image| Box::new(image.rows(slice))),
            survey: Survey::default(),
            meridians_differ: false,
        }
    }
}

#[derive(Clone)]
pub struct SliceRows {
    selection: Selection,
    index: Vec<usize>,
    /// The same slice of the image, where this is its noise.
    image: Option<Box<Self>>,
    survey: Survey,
    /// The column that is skipped as a repeat of the first has other values.
    meridians_differ: bool,
}

impl SliceRows {
    /// [`Selection::notices`], and what the cells read so far showed.
    pub fn notices(&self) -> Vec<String> {
        let (Self { selection, survey, .. }, variable) = (self, self.selection.variable());
        let mut notices = [selection.notices(), survey.notices()].concat();
        let markers = selection.guesses.markers.get().cloned().or_else(|| selection.markers_in(survey).ok());
        notices.extend(markers.unwrap_or_default().notices(|value| format!("--nodata {value}")));
        if let Some(Some(land)) = selection.guesses.land.get() {
            let (name, mask) = (&variable.name, &land.variable().name);
            notices.push(format!(
                "{name} is 0 on all the land of {mask}, which is taken for missing; --nodata none keeps it"
            ));
        }
        let may_be_angles =
            variable.is_in_degrees() && survey.spans_a_circle() || variable.units.is_none() && survey.fills_a_compass();
        if may_be_angles && !selection.is_stated && selection.quantity().is_ok_and(|own| own == Quantity::Number) {
            notices.push("the values run round a circle, but nothing says that they are directions; if they are, add --quantity direction".into());
        }
        notices.extend(self.meridians_differ.then(|| MERIDIANS_DIFFER.into()));
        notices
    }

    /// Fills `values` with the cells of `window`, which lies inside the slice.
    pub fn read(&mut self, window: Window, values: &mut [f32]) -> Result<()> {
        self.read_less(window, 0.0, values)
    }

    /// Fills `values` with the cells of `window` less `offset`, which is subtracted before they are rounded to `f32`.
    pub fn read_less(&mut self, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let corner = self.selection.window;
        let window = Window { row: corner.row + window.row, col: corner.col + window.col, ..window };
        let mut done = self.read_stored(window, offset, values);
        if self.selection.skips_last_column && window.col == corner.col {
            done = done.and_then(|()| self.join_meridians(window, offset, values));
        }
        // If the file changed meanwhile, say that, and not the damage that it caused.
        let dataset = self.selection.dataset();
        dataset.ensure_unchanged().and(done).map_err(|error| dataset.origin().explain(error))
    }

    /// Fills gaps in the first column of `cells` from the file's last, which is the same meridian.
    fn join_meridians(&mut self, window: Window, offset: f64, cells: &mut [f32]) -> Result<()> {
        let last_column = Window { col: window.col + self.selection.shape().cols, cols: 1, ..window };
        let mut repeats = vec![0.0; window.rows];
        self.read_stored(last_column, offset, &mut repeats)?;
        self.meridians_differ |= join_meridians(cells, &repeats);
        Ok(())
    }

    /// `window` counts from the corner of the file's own slice.
    fn read_stored(&mut self, window: Window, offset: f64, cells: &mut [f32]) -> Result<()> {
        if !self.selection.is_luma() {
            self.survey = self.survey.merge(self.read_channel(None, window, offset, cells)?);
            return self.hide_image_gaps(window, cells);
        }
        let band_rows = COLOUR_BAND_CELLS.div_ceil(window.cols);
        for (i, cells) in cells.chunks_mut(band_rows * window.cols).enumerate() {
            let band = Window { row: window.row + i * band_rows, rows: cells.len() / window.cols, ..window };
            self.read_luma(band, offset, cells)?;
        }
        Ok(())
    }

    fn read_channel(&self, channel: Option<usize>, window: Window, offset: f64, cells: &mut [f32]) -> Result<Survey> {
        let (selection, index) = (&self.selection, Vec::from_iter(self.index.iter().copied().chain(channel)));
        if let Some(weights) = selection.weights.as_ref().filter(|_| selection.reads == Reads::Weights) {
            cells.copy_from_slice(&weights.values(&index, window)?);
            return Ok(Survey::default());
        }
        // Where an f32 holds every stored value, the quicker plain read loses nothing.
        let afterwards = if selection.is_finer_than_f32() { 0.0 } else { offset };
        let mut read = || {
            selection.read_as_stored(
                &index,
                window,
                Overrides { less: offset - afterwards, ..selection.overrides() },
                cells,
            )
        };
        let mut survey = read()?;
        // A marker that stands apart among all the cells does so among any that include it.
        if !selection.markers_in(&survey)?.missing.is_empty() && !selection.markers()?.missing.is_empty() {
            survey = read()?;
        }
        survey.ensure_within_f32()?;
        let given = selection.mask.as_deref().filter(|_| selection.reads == Reads::Values);
        for mask in given.into_iter().chain(selection.land()?) {
            mask.hide(&index, window, cells)?;
        }
        selection.hide_off_sky(&index, window, cells)?;
        if afterwards != 0.0 {
            cells.par_iter_mut().with_min_len(1 << 16).for_each(|cell| *cell = (f64::from(*cell) - afterwards) as f32);
        }
        Ok(survey)
    }

    /// A cell that its image lacks adds no noise to the result.
    fn hide_image_gaps(&mut self, window: Window, cells: &mut [f32]) -> Result<()> {
        let Some(image) = &mut self.image else { return Ok(()) };
        let mut values: Vec<f32> = zeroed(cells.len() as u64, "the image")?;
        image.read_stored(window, 0.0, &mut values)?;
        cells.iter_mut().zip(values).filter(|(_, value)| value.is_nan()).for_each(|(cell, _)| *cell = f32::NAN);
        Ok(())
    }

    /// A colour is missing only where every channel is: pure red has no green, and 0 is a common nodata value.
    fn read_luma(&mut self, window: Window, offset: f64, cells: &mut [f32]) -> Result<()> {
        let count = cells.len();
        let mut channels: Vec<f32> = zeroed(3 * count as u64, "the colour channels")?;
        let colour = |channels: &[f32], i: usize| [channels[i], channels[count + i], channels[2 * count + i]];
        for (channel, values) in channels.chunks_mut(count).enumerate() {
            self.survey = self.survey.merge(self.read_channel(Some(channel), window, offset, values)?);
        }
        let mut partly_missing = vec![];
        for (i, cell) in cells.iter_mut().enumerate() {
            *cell = luma(colour(&channels, i));
            if cell.is_nan() && !colour(&channels, i).iter().all(|value| value.is_nan()) {
                partly_missing.push(i);
            }
        }
        if !partly_missing.is_empty() {
            let mut selection = self.selection.clone();
            selection.ignores_nodata = true;
            let unmasked = Self { selection, index: self.index.clone(), image: None, ..*self };
            for (channel, values) in channels.chunks_mut(count).enumerate() {
                unmasked.read_channel(Some(channel), window, offset, values)?;
            }
            partly_missing.into_iter().for_each(|i| cells[i] = luma(colour(&channels, i)));
        }
        Ok(())
    }
}

fn luma(colour: [f32; 3]) -> f32 {
    colour.iter().zip(LUMA).map(|(&value, weight)| f64::from(value) * weight).sum::<f64>() as f32
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::format::{Choice, Dataset, Origin};

    fn select(path: &std::path::Path) -> Selection {
        let dataset = Dataset::open(&Origin::File { path: path.into(), table: Default::default() }).unwrap();
        dataset.select_one(&Choice::default()).unwrap()
    }

    #[test]
    fn an_offset_comes_off_before_the_rounding() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.txt");
        fs::write(&path, "1000000000.25 999999999.5").unwrap();
        let mut cells = [0.0; 2];
        select(&path).rows(0).read_less(Window::new(0..1, 0..2), 1e9, &mut cells).unwrap();
        assert_eq!(cells, [0.25, -0.5]);

        for (name, is_finer) in
            [("big.tif", true), ("tiles.tif", false), ("hdf5.nc", true), ("cube.fits", false), ("fortran.npy", true)]
        {
            let selection = select(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs").join(name));
            selection.rows(0).read_less(Window::new(4..5, 0..2), 40.5, &mut cells).unwrap();
            assert_eq!((cells, selection.is_finer_than_f32()), ([-0.5, 0.5], is_finer), "{name}");
        }
    }
}
