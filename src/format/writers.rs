//! Choosing a writer by an output's extension.

use std::path::Path;

use anyhow::{Result, bail};

use super::{
    esri, fits,
    model::{Description, Draft},
    netcdf, npy, picture, table, tiff,
};

/// In lower case. A pipe or a device without one takes .npy.
pub fn extension(path: &Path) -> String {
    match path.extension() {
        Some(extension) => extension.to_string_lossy().to_lowercase(),
        None if path.metadata().is_ok_and(|file| !file.is_file()) => "npy".into(),
        None => String::new(),
    }
}

/// Each writer checks what it is asked to hold, so that a refusal comes before the work.
pub fn draft(description: &Description) -> Result<Draft> {
    match description.extension.as_str() {
        "npy" => Ok(npy::draft(description)),
        "csv" => table::draft(description, ','),
        "tsv" => table::draft(description, '\t'),
        "txt" => table::draft(description, ' '),
        "asc" => esri::draft(description),
        "tif" | "tiff" => tiff::draft(description),
        "nc" | "nc4" => netcdf::draft(description),
        "fits" | "fit" | "fts" => Ok(fits::draft(description)),
        "png" => picture::draft(description),
        _ => bail!("its extension must name a format: .npy, .csv, .tsv, .txt, .asc, .tif, .nc, .fits or .png"),
    }
}
