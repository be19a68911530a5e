//! Reads a TIFF's cells, and finds what is missing in each page.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::chunk::Interleaved;
use super::page::{Page, WHITE_IS_ZERO};
use super::series::{self, Plane, Series};
use crate::engine::domain::Spacing;
use crate::engine::field::Window;
use crate::format::model::{
    Coding, Metadata, Native, Overrides, ReadAhead, Reader, SliceWindow, Survey, Variable, hide,
};
use crate::format::storage::{Blob, zeroed};

struct Tiff {
    blob: Blob,
    series: Vec<Series>,
    variables: Vec<Variable>,
    notices: Vec<String>,
}

pub fn open(blob: Blob, path: &Path) -> Result<Box<dyn Reader>> {
    let (series, mut notices) = series::all(&blob, path)?;
    if series[0].first.page.photometric == WHITE_IS_ZERO && series[0].first.tags.calibration.is_none() {
        notices.push("the TIFF shows 0 as white; its values are read as they are stored".into());
    }
    let variables = series.iter().map(|series| series.variable.clone()).collect();
    Ok(Box::new(Tiff { blob, series, variables, notices }))
}

impl Tiff {
    /// The plane and the band that an index names.
    fn locate(&self, variable: usize, index: &[usize]) -> (Option<&Plane>, usize) {
        let (series, slice) = (&self.series[variable], self.variables[variable].slice_number(index));
        let bands = series.first.tags.bands;
        (series.planes[slice / bands].as_deref(), slice % bands)
    }

    fn read_stored(&self, page: &Page, band: usize, window: Window, values: &mut [f32]) -> Result<()> {
        page.read(&self.blob, band, &Coding::new(page.sample, page.big_endian), 0.0, window, values).map(drop)
    }

    /// Sets `mask`, which starts as zeros, to 1 where any band differs from its part of `colour`.
    fn read_unlike(&self, page: &Page, colour: &[f64], window: Window, mask: &mut [f32]) -> Result<()> {
        let mut values: Vec<f32> = zeroed(mask.len() as u64, "the mask")?;
        for (band, &nodata) in colour.iter().enumerate() {
            self.read_stored(page, band, window, &mut values)?;
            mask.iter_mut()
                .zip(&values)
                .filter(|(_, value)| **value != nodata as f32)
                .for_each(|(mask, _)| *mask = 1.0);
        }
        Ok(())
    }
}

/// Whether to unpack the other bands with this one.
/// For four bands or fewer, unpacking again is quicker than a scratch file.
fn is_worth_keeping(page: &Page, ahead: &ReadAhead) -> bool {
    let bands = ahead.slices.last().map_or(1, ExactSizeIterator::len);
    let bytes = (ahead.window.shape().cells() as u64).saturating_mul((bands * page.sample.bytes()) as u64);
    page.interleaves_bands() && bands > 1 && (bands > 4 || bytes <= ahead.cache.room())
}

impl Reader for Tiff {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        let SliceWindow { variable, index, window, overrides, ahead } = wanted;
        let (Some(plane @ Plane { page, mask, tags }), wanted_band) = self.locate(variable, index) else {
            cells.fill(f32::NAN);
            return Ok(Survey::default());
        };
        let (notes, lookup) = (&tags.notes, plane.lookup());
        let (band, less) = if lookup.is_some() { (0, 0.0) } else { (wanted_band, overrides.less) };
        let coding = tags.coding(page, band)?.under(Overrides { less, ..overrides });
        let mut survey = match ahead.filter(|ahead| is_worth_keeping(page, ahead)) {
            Some(ahead) => {
                // Each page has chunks of its own size, so none is unpacked ahead.
                let (bands, pages) = ahead.slices.split_last().expect("the bands are a dimension");
                let slices: Vec<_> = index[..pages.len()].iter().map(|&i| i..i + 1).chain([bands.clone()]).collect();
                let chunks = Interleaved::new(page, &self.blob, pages.len());
                ReadAhead { slices: &slices, ..ahead }.read(&chunks, &coding, index, window, cells)?
            }
            None => page.read(&self.blob, band, &coding, notes.nodata.unwrap_or(0.0), window, cells)?,
        };
        if let Some(lookup) = lookup {
            survey = lookup.apply(wanted_band, overrides.less, cells)?;
        }
        if let Some(mask) = mask {
            let own_band = if mask.samples == page.samples { band } else { 0 };
            hide(window, cells, |rows, values| self.read_stored(mask, own_band, rows, values))?;
        }
        let colour = notes.nodata_colour().filter(|colour| colour.len() == page.samples);
        if let Some(colour) = &colour {
            hide(window, cells, |rows, values| self.read_unlike(page, colour, rows, values))?;
        }
        // As in GDAL, alpha counts only where nothing else says what is missing.
        let is_overruled = mask.is_some() || colour.is_some() || notes.nodata.or(overrides.sidecar_nodata).is_some();
        if let Some(alpha) = page.alpha.filter(|&alpha| alpha != band && !is_overruled) {
            let hid_any = hide(window, cells, |rows, values| self.read_stored(page, alpha, rows, values))?;
            survey.alpha_band = (hid_any && page.samples > 2).then_some(alpha);
        }
        Ok(survey)
    }

    fn metadata(&self, variable: usize, index: &[usize]) -> Result<Metadata> {
        let (Series { first, orientation, is_masked, .. }, (plane, band)) =
            (&self.series[variable], self.locate(variable, index));
        let plane @ Plane { page, tags, .. } = plane.unwrap_or(first);
        // The number that marks a missing cell is none of the values that a table gives.
        let nodata = tags.notes.nodata.filter(|_| plane.lookup().is_none());
        let hides_by_value = tags.notes.nodata_colour().is_some() || nodata.is_none() && tags.notes.nodata.is_some();
        let mut metadata = Metadata {
            nodata,
            scaling: tags.coding(page, band)?.scaling(),
            is_masked: page.alpha.is_some() || *is_masked || hides_by_value,
            is_placed_otherwise: tags.geo.has_place() && tags.geo.affine().is_none() || !tags.geo.rpc.is_empty(),
            orientation: *orientation,
            crs: tags.crs.clone(),
            native: Native::new(tags.clone()),
            ..Metadata::default()
        };
        metadata.label = tags.notes.band(band, "description").map(String::from);
        metadata.geo.units = tags.notes.band(band, "unittype").map(String::from);
        match tags.geo.affine() {
            Some(affine) => metadata.place(page.shape, affine, tags.crs.clone()),
            None => metadata.geo.grid = tags.geo.microscope_grid(page.shape, &tags.notes),
        }
        Ok(metadata)
    }

    fn spacing(&self, variable: usize, axis: usize, _indices: Range<usize>) -> Option<Spacing> {
        self.series[variable].first.tags.notes.spacing(&self.variables[variable].dimensions[axis].name)
    }

    fn streams(&self) -> bool {
        true
    }

    fn unpacks_ahead(&self, variable: usize) -> bool {
        self.series[variable].first.page.interleaves_bands()
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }
}
