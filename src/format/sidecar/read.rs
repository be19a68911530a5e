//! Reads a raster together with the files beside it, in GDAL's order: the .aux.xml, the file itself, a world file.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};

use super::aux_xml::{AuxXml, BandMetadata};
use super::files;
use crate::engine::domain::{Affine, Grid, Spacing};
use crate::format::crs::Crs;
use crate::format::model::{Coordinate, Metadata, Overrides, Reader, SliceWindow, Survey, Variable, hide};

/// Sidecars describe the first variable, which is all that GDAL sees of a file.
struct WithSidecars {
    raster: Box<dyn Reader>,
    variables: Vec<Variable>,
    aux: AuxXml,
    /// From a world file, with the system of a .prj file, where nothing else places the raster.
    world: Option<(Affine, Option<Crs>)>,
    mask: Option<Box<dyn Reader>>,
    notices: Vec<String>,
}

/// `raster` is the file at `path`, and `mask` the .msk file beside it.
pub fn amend(raster: Box<dyn Reader>, path: &Path, mask: Option<Box<dyn Reader>>) -> Result<Box<dyn Reader>> {
    let mut notices = vec![];
    let mut aux = AuxXml::default();
    if let Some(sidecar) = files::with_added(path, files::AUX_XML) {
        aux = files::read(&sidecar, AuxXml::parse)?;
        if aux.has_control_points {
            notices.push(format!("the control points in {} are not used; `gdalwarp` applies them", sidecar.display()));
        }
    }
    let mut world = None;
    if let (None, Some(sidecar)) = (aux.affine, files::world_files_beside(path).first())
        && raster.metadata(0, &raster.variables()[0].index_of(0))?.geo.grid.and_then(|grid| grid.affine()).is_none()
    {
        world = Some((files::read(sidecar, files::parse_world_file)?, files::read_prj(path)?));
    }
    let mut variables = raster.variables().to_vec();
    let first = &mut variables[0];
    if let Some(shape) = mask.as_ref().map(|mask| mask.variables()[0].shape) {
        ensure!(
            shape == first.shape,
            "it is {}, but the .msk file beside it is {shape}; remove that if it is stale",
            first.shape
        );
    }
    first.is_packed |= aux.bands.values().any(|band| band.scale.is_some() || band.offset.is_some());
    if let (1, Some(BandMetadata { units: Some(units), .. })) = (first.bands(), aux.bands.get(&0)) {
        first.units = Some(units.clone());
    }
    Ok(Box::new(WithSidecars { raster, variables, aux, world, mask, notices }))
}

/// Whether a file beside the raster at `path` puts it on a map.
pub fn places(path: &Path) -> bool {
    let aux = files::with_added(path, files::AUX_XML).and_then(|aux| files::read(&aux, AuxXml::parse).ok());
    !files::world_files_beside(path).is_empty() || aux.is_some_and(|aux| aux.affine.is_some() || aux.has_control_points)
}

impl WithSidecars {
    fn band(&self, index: &[usize]) -> BandMetadata {
        let variable = &self.variables[0];
        self.aux.bands.get(&(variable.slice_number(index) % variable.bands())).cloned().unwrap_or_default()
    }

    /// A mask has a slice for each of the raster's, or one for each page, or one for the first page.
    fn mask_index(&self, mask: &Variable, index: &[usize]) -> Option<Vec<usize>> {
        let variable = &self.variables[0];
        let slice = variable.slice_number(index);
        let is_per_band = mask.slices() == variable.slices() || mask.bands() > 1;
        let number = if is_per_band { slice } else { slice / variable.bands() };
        (number < mask.slices()).then(|| mask.index_of(number))
    }
}

impl Reader for WithSidecars {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        if wanted.variable != 0 {
            return self.raster.read(wanted, cells);
        }
        let BandMetadata { nodata, scale, offset, .. } = self.band(wanted.index);
        let overrides = Overrides { sidecar_nodata: nodata, scale, offset, ..wanted.overrides };
        let survey = self.raster.read(SliceWindow { overrides, ..wanted }, cells)?;
        if let Some(mask) = &self.mask
            && let Some(index) = self.mask_index(&mask.variables()[0], wanted.index)
        {
            hide(wanted.window, cells, |window, values| {
                mask.read(SliceWindow::new(0, &index, window), values).map(drop)
            })?;
        }
        Ok(survey)
    }

    fn metadata(&self, variable: usize, index: &[usize]) -> Result<Metadata> {
        let mut metadata = self.raster.metadata(variable, index)?;
        if variable != 0 {
            return Ok(metadata);
        }
        let band = self.band(index);
        metadata.nodata = band.nodata.or(metadata.nodata);
        metadata.scaling.scale = band.scale.unwrap_or(metadata.scaling.scale);
        metadata.scaling.offset = band.offset.unwrap_or(metadata.scaling.offset);
        metadata.geo.units = band.units.or(metadata.geo.units);
        metadata.label = band.label.or(metadata.label);
        metadata.is_masked |= self.mask.is_some();

        let own = metadata.geo.grid.as_ref().and_then(Grid::affine);
        let world = if own.is_none() { self.world.as_ref() } else { None };
        let affine = self.aux.affine.or(world.map(|(affine, _)| *affine));
        if (affine.is_some() || self.aux.crs.is_some())
            && let Some(place) = affine.or(own)
        {
            let crs = self.aux.crs.clone().or(metadata.crs.take()).or(world.and_then(|(_, crs)| crs.clone()));
            metadata.place(self.variables[0].shape, place, crs);
            metadata.is_placed_by_sidecar = true;
        }
        Ok(metadata)
    }

    fn coordinate(&self, variable: usize, axis: usize, index: usize) -> Option<Coordinate> {
        self.raster.coordinate(variable, axis, index)
    }

    fn spacing(&self, variable: usize, axis: usize, indices: Range<usize>) -> Option<Spacing> {
        self.raster.spacing(variable, axis, indices)
    }

    fn streams(&self) -> bool {
        self.raster.streams()
    }

    fn unpacks_ahead(&self, variable: usize) -> bool {
        self.raster.unpacks_ahead(variable)
    }

    fn notices(&self) -> Vec<String> {
        [self.raster.notices(), self.notices.clone()].concat()
    }
}
