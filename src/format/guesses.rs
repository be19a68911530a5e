//! What only a selection's cells can tell: markers that nothing declares, an ocean model's land, and the values' range.

use anyhow::Result;

use super::model::{Nodata, Overrides, Survey};
use super::overlay::{Overlay, Role};
use super::recognise::Format;
use super::rows::LUMA;
use super::selection::Selection;
use crate::engine::domain::markers::Markers;
use crate::engine::field::Window;

/// Cells that are looked at at a time.
const BAND_CELLS: usize = 1 << 21;

impl Selection {
    fn may_guess(&self) -> bool {
        self.nodata != Some(Nodata::None) && !self.ignores_nodata
    }

    /// The overrides with which its cells are read, as far as they are known.
    pub(super) fn overrides(&self) -> Overrides {
        let (nodata, ignores_nodata) = (self.nodata.and_then(Nodata::value), self.ignores_nodata);
        let markers = self.guesses.markers.get().filter(|markers| !markers.missing.is_empty());
        let has_opacity =
            self.variable().is_colour && self.pick.0.last().is_some_and(|take| take.range().len() > LUMA.len());
        Overrides { nodata, ignores_nodata, has_opacity, unmarked: markers.map(Markers::valid), ..Overrides::default() }
    }

    /// What `survey`, which is of some of its cells, makes of the markers among them.
    pub(super) fn markers_in(&self, survey: &Survey) -> Result<Markers> {
        if !self.may_guess() || !survey.census.has_suspects() {
            return Ok(Markers::default());
        }
        let metadata = self.metadata()?;
        Ok(survey.census.markers(metadata.nodata.or(metadata.blank).is_some_and(|value| !value.is_nan())))
    }

    /// Decides which markers mean missing, from all its cells.
    pub(super) fn markers(&self) -> Result<&Markers> {
        if let Some(known) = self.guesses.markers.get() {
            return Ok(known);
        }
        let markers = if self.may_guess() { self.markers_in(&self.survey()?)? } else { Markers::default() };
        Ok(self.guesses.markers.get_or_init(|| markers))
    }

    /// Of all its cells, before any mask.
    fn survey(&self) -> Result<Survey> {
        let (mut survey, mut cells) = (Survey::default(), vec![]);
        for (index, band) in self.bands(if self.is_piece { self.variable().shape.whole() } else { self.window }) {
            cells.resize(band.shape().cells(), 0.0);
            survey = survey.merge(self.read_as_stored(&index, band, self.overrides(), &mut cells)?);
        }
        Ok(survey)
    }

    /// The same without the markers that mean missing.
    pub(super) fn survey_of_data(&self) -> Result<Survey> {
        let (was_known, survey) = (self.guesses.markers.get().is_some(), self.survey()?);
        let markers = self.markers_in(&survey)?;
        if was_known || self.guesses.markers.get_or_init(|| markers).missing.is_empty() {
            Ok(survey)
        } else {
            self.survey()
        }
    }

    /// Whether its values, as degrees, run round most of a circle and no further.
    pub(super) fn spans_a_circle(&self) -> Result<bool> {
        if let Some(&known) = self.guesses.spans_a_circle.get() {
            return Ok(known);
        }
        let survey = self.survey_of_data()?;
        Ok(*self.guesses.spans_a_circle.get_or_init(|| survey.spans_a_circle()))
    }

    /// Makes those of `cells` missing that have no place on the sky. They are `window` of the file's slice at `index`.
    pub(super) fn hide_off_sky(&self, index: &[usize], window: Window, cells: &mut [f32]) -> Result<()> {
        if self.dataset().format != Format::Fits || !self.may_guess() || !self.variable().quantity.has_a_mean() {
            return Ok(());
        }
        if let Some(is_off) = self.dataset().metadata(self.variable, index)?.geo.off_sky() {
            window.for_each_line(cells, |row, line| {
                line.iter_mut()
                    .zip(window.col..)
                    .filter(|(_, col)| is_off(row, *col))
                    .for_each(|(cell, _)| *cell = f32::NAN);
            });
        }
        Ok(())
    }

    /// Of the masks on whose land it is 0 throughout, the one that hides the most.
    pub(super) fn land(&self) -> Result<Option<&Overlay>> {
        if let Some(known) = self.guesses.land.get() {
            return Ok(known.as_ref());
        }
        let mut best = (0, None);
        for number in self.dataset().land_masks(self.variable).into_iter().filter(|_| self.may_guess()) {
            let mask = Overlay::new(Role::Mask, self.dataset().clone(), number, true).by_names(self.variable());
            let zeros = self.zeros_on_land(&mask)?;
            mask.release();
            if zeros > best.0 {
                best = (zeros, Some(mask));
            }
        }
        Ok(self.guesses.land.get_or_init(|| best.1).as_ref())
    }

    /// 0 if it has another value there, or its first slice has only missing cells there.
    fn zeros_on_land(&self, mask: &Overlay) -> Result<usize> {
        let (whole, mut zeros, mut cells) = (self.variable().shape.whole(), 0, vec![]);
        for (index, band) in self.bands(whole) {
            cells.resize(band.shape().cells(), 0.0);
            self.read_as_stored(&index, band, self.overrides(), &mut cells)?;
            let mut at_sea = cells.clone();
            mask.hide(&index, band, &mut at_sea)?;
            for (value, _) in cells.iter().zip(at_sea).filter(|(value, at_sea)| at_sea.is_nan() && !value.is_nan()) {
                if *value != 0.0 {
                    return Ok(0);
                }
                zeros += 1;
            }
            if zeros == 0 && band.row_range().end == whole.rows {
                break;
            }
        }
        Ok(zeros)
    }

    /// `window` of each stored slice that it is read from, a band at a time.
    fn bands(&self, window: Window) -> impl Iterator<Item = (Vec<usize>, Window)> {
        let (pick, rows) = (self.stored_pick(), BAND_CELLS.div_ceil(window.cols));
        let band = move |row: usize| Window { row, rows: rows.min(window.row_range().end - row), ..window };
        (0..pick.slices()).flat_map(move |slice| {
            let index = pick.index(slice);
            window.row_range().step_by(rows).map(move |row| (index.clone(), band(row)))
        })
    }
}
