//! The writers, one module per format. Each checks what it is asked to hold before any work is done.

mod fits;
mod netcdf;
mod npy;
mod png;
mod raw;
mod text;
mod tiff;

pub use raw::RawRows;

use std::{borrow::Cow, io::Write, path::Path};

use anyhow::{Result, bail, ensure};

use super::{
    reader::{Metadata, Native},
    selection::Selection,
    wkt,
};
use crate::engine::field::{
    Field,
    geo::{Affine, Frame, Grid},
};

/// Writes all the layers, and returns notices.
pub type Encoder = Box<dyn Fn(Vec<Cow<Field>>, &mut dyn Write) -> Result<Vec<String>> + Send>;

pub enum Plan {
    Raw(raw::Layout),
    Encoded(Encoder),
}

/// What is to be written.
pub struct Job {
    extension: String,
    selection: Selection,
    /// Of the first layer.
    metadata: Metadata,
    command: String,
    /// What the format cannot keep.
    pub notices: Vec<String>,
    /// The text of a .prj file to go beside the output.
    pub projection: Option<String>,
    /// The memory that an encoder takes at its peak, beyond the last layer.
    pub buffered_bytes: u64,
}

impl Job {
    pub fn new(path: &Path, selection: &Selection, command: &str) -> Result<Self> {
        let extension = match path.extension() {
            Some(extension) => extension.to_string_lossy().to_lowercase(),
            None if path.metadata().is_ok_and(|file| !file.is_file()) => "npy".into(),
            None => String::new(),
        };
        let (selection, mut metadata) = (selection.clone(), selection.metadata(0)?);
        // NetCDF can have coordinates in km and a system in metres; other formats have one unit for both.
        if let (Some(grid), Some(Frame::Metres(unit))) =
            (&mut metadata.geo.grid, metadata.wkt.as_deref().map(wkt::frame))
        {
            grid.convert(unit);
        }
        Ok(Self {
            extension,
            selection,
            metadata,
            command: command.into(),
            notices: vec![],
            projection: None,
            buffered_bytes: 0,
        })
    }

    pub fn plan(&mut self) -> Result<Plan> {
        match self.extension.as_str() {
            "npy" => Ok(npy::plan(self)),
            "csv" => text::plan_table(self, ','),
            "tsv" => text::plan_table(self, '\t'),
            "txt" => text::plan_table(self, ' '),
            "asc" => text::plan_grid(self),
            "tif" | "tiff" => tiff::plan(self),
            "nc" | "nc4" => netcdf::plan(self),
            "fits" | "fit" | "fts" => Ok(fits::plan(self)),
            "png" => png::plan(self),
            _ => bail!("its extension must name a format: .npy, .csv, .tsv, .txt, .asc, .tif, .nc, .fits or .png"),
        }
    }

    /// The extensions of files that are not written, but would place the output if they lay beside it.
    pub fn sidecars(&self) -> &'static [&'static str] {
        match self.extension.as_str() {
            "asc" if self.projection.is_none() => &["prj", "PRJ"],
            "tif" | "tiff" => &["tfw"],
            _ => &[],
        }
    }

    fn ensure_one_layer(&self) -> Result<()> {
        let (extension, layers) = (&self.extension, self.selection.layers());
        ensure!(layers == 1, ".{extension} holds one slice, not {layers}; write .npy, .tif, .nc or .fits");
        Ok(())
    }

    /// The input's value for missing, where an `f32` can be it.
    fn nodata(&self) -> Option<f32> {
        self.metadata.nodata.map(|value| value as f32).filter(|value| value.is_finite())
    }

    /// The grid, where it lies on a map.
    fn map(&self) -> Option<&Grid> {
        self.metadata.geo.grid.as_ref().filter(|grid| !matches!(grid.frame, Frame::Sky(_) | Frame::Other(_)))
    }

    /// The place on the map, if the format can `express` it; otherwise the user hears that it is lost.
    fn affine(&mut self, express: impl Fn(&Affine) -> bool) -> Option<Affine> {
        let affine = self.map().and_then(Grid::affine).filter(express);
        if affine.is_none() {
            self.lose_coordinates();
        }
        affine
    }

    fn lose_coordinates(&mut self) {
        if self.metadata.geo.grid.is_some() {
            let (extension, better) = (&self.extension, natural_extension(&self.selection));
            self.notices.push(format!(".{extension} cannot take this input's coordinates, which .{better} would keep"));
        }
    }

    /// For a TIFF's coordinate system, which other formats cannot name without a database.
    fn lose_coordinate_system(&mut self) {
        if matches!(&self.metadata.native, Native::Tiff(tags) if !tags.geo.keys.is_empty()) {
            let extension = &self.extension;
            self.notices
                .push(format!(".{extension} keeps the position, but not the coordinate system, which .tif would"));
        }
    }
}

pub fn natural_extension(selection: &Selection) -> &'static str {
    match selection.source().format() {
        "TIFF" => "tif",
        "NetCDF" | "NetCDF-4" => "nc",
        "FITS" => "fits",
        "ESRI ASCII grid" => "asc",
        "text table" => "csv",
        _ => "npy",
    }
}
