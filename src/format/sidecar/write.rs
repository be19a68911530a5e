//! What happens beside an output when it is put in place: its own sidecars are written, and stale ones go.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::files::{self, AUX_XML};
use super::{aux_xml, stale};
use crate::format::model::Description;
use crate::format::storage::AtomicFile;

pub struct Sidecars {
    /// The texts that go beside the output.
    prj: Option<String>,
    aux_xml: Option<String>,
    is_esri_grid: bool,
    takes_world_file: bool,
    has_place: bool,
    /// The output replaces its input cell for cell, so what placed the input still holds.
    keeps_place: bool,
}

impl Sidecars {
    /// Refuses an output at `path` that another file's sidecar would misplace.
    pub fn new(path: &Path, description: &Description, prj: Option<String>, aux_xml: Option<String>) -> Result<Self> {
        let extension = description.extension.as_str();
        let sidecars = Self {
            is_esri_grid: extension == "asc",
            takes_world_file: ["tif", "tiff", "png"].contains(&extension),
            has_place: match extension {
                "png" => aux_xml.is_some(),
                _ => description.map().is_some_and(|grid| grid.affine().is_some()),
            },
            keeps_place: description.replaces_input && description.is_whole(),
            prj,
            aux_xml,
        };
        sidecars.stale(path)?;
        Ok(sidecars)
    }

    /// Commits `output` over any file of its name, and returns notices.
    pub fn replace(self, output: AtomicFile) -> Result<Vec<String>> {
        let path = output.path().to_owned();
        self.settle(&path, || output.commit())
    }

    /// The same for an output that has just taken a new name.
    pub fn add_beside(self, path: &Path) -> Result<Vec<String>> {
        self.settle(path, || Ok(()))
    }

    /// The files that would misdescribe an output at `path`.
    fn stale(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let mut found = stale::derived(path);
        if !self.keeps_place {
            found.extend(stale::erdas_notes(path));
            if self.is_esri_grid {
                found.extend(stale::prj(path, self.prj.as_deref())?);
            } else if self.takes_world_file {
                found.extend(stale::world_files(path, self.has_place)?);
            }
        }
        Ok(found)
    }

    fn settle(mut self, path: &Path, commit: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
        let (mut stale, mut notices) = (self.stale(path)?, vec![]);
        // A .prj that is not stale says the same, and another file may be using it.
        self.prj.take_if(|_| files::prj_beside(path).is_some_and(|old| !stale.contains(&old)));
        if self.keeps_place {
            if let Some(old) = files::with_added(path, AUX_XML) {
                self.aux_xml = aux_xml::without_statistics(&files::read_text(&old)?).or(self.aux_xml);
                stale.retain(|sidecar| *sidecar != old || old != path.with_added_extension(AUX_XML));
            }
            // It may be all that places the raster.
            notices.extend(stale::erdas_notes(path).map(|notes| {
                format!("{} may hold overviews of the old values; `gdaladdo` makes them anew", notes.display())
            }));
        }

        // All are staged first, so that a failure leaves the old files as they were.
        let (mut staged, prj) = (vec![], path.with_extension("prj"));
        for (sidecar, text) in [(prj.clone(), self.prj), (path.with_added_extension(AUX_XML), self.aux_xml)] {
            let Some(text) = text else { continue };
            let mut file = AtomicFile::create(&sidecar)?;
            file.write_all(text.as_bytes())?;
            staged.push(file);
            // A .prj is a part of the grid that the user asked to replace.
            let is_expected = sidecar == prj && path.exists();
            if !is_expected && stale.contains(&sidecar) && files::read_text(&sidecar).is_ok_and(|old| old != text) {
                notices.push(format!("replaced {}, which described an earlier file of that name", sidecar.display()));
            }
            stale.retain(|other| *other != sidecar);
        }
        commit()?;
        staged.into_iter().try_for_each(AtomicFile::commit)?;
        for sidecar in stale {
            let name = sidecar.display();
            fs::remove_file(&sidecar).with_context(|| {
                format!("{} is written, but {name} would misdescribe it and cannot be removed", path.display())
            })?;
            notices.push(format!("removed {name}, which described an earlier file of that name"));
        }
        Ok(notices)
    }
}
