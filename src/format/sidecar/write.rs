//! What happens beside an output when it is put in place: its own sidecars are written, and stale ones go.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{aux_xml, files};
use crate::format::model::Description;
use crate::format::storage::AtomicFile;

const AUX_XML: &str = "aux.xml";
/// Added to a raster's whole name, these are its overviews, its mask and its statistics.
const DERIVED: [&str; 6] = ["ovr", "ovr.aux.xml", "msk", "msk.ovr", "msk.aux.xml", AUX_XML];

pub struct Sidecars {
    prj: Option<String>,
    aux_xml: Option<String>,
    extension: String,
    /// The output replaces its input cell for cell, so what placed the input still holds.
    keeps_place: bool,
}

impl Sidecars {
    pub fn new(description: &Description, prj: Option<String>, aux_xml: Option<String>, is_input: bool) -> Self {
        Self { prj, aux_xml, extension: description.extension.clone(), keeps_place: is_input && description.is_whole() }
    }

    /// Commits `output` over any file of its name, and returns notices.
    pub fn replace(mut self, output: AtomicFile) -> Result<Vec<String>> {
        let path = output.path().to_owned();
        if self.keeps_place
            && let Some(old) = files::with_added(&path, AUX_XML)
        {
            self.aux_xml = aux_xml::without_statistics(&files::read_text(&old)?).or(self.aux_xml);
        }
        let is_rewritten = |extension: &str| extension == AUX_XML && self.aux_xml.is_some();
        let derived = DERIVED.into_iter().filter(|extension| !is_rewritten(extension));
        let stale: Vec<PathBuf> = derived.filter_map(|extension| files::with_added(&path, extension)).collect();
        let mut notices = Vec::from_iter(self.misplacing(&path));

        if path.exists()
            && let Some(notes) = files::erdas_notes_beside(&path)
        {
            notices.push(format!(
                "{} may hold overviews of the file that was replaced; remove it, unless it serves another raster",
                notes.display()
            ));
        }

        // All are staged first, so that a failure leaves the old files as they were.
        let own = self.stage(&path, |_| true)?;
        output.commit()?;
        own.into_iter().try_for_each(AtomicFile::commit)?;
        for sidecar in stale {
            notices.push(match fs::remove_file(&sidecar) {
                Ok(()) => format!("removed {}, which described the file that was replaced", sidecar.display()),
                Err(cause) => format!(
                    "{} describes the file that was replaced, and cannot be removed: {cause}",
                    sidecar.display()
                ),
            });
        }
        Ok(notices)
    }

    /// For an output that has just taken a new name. Nothing is written over.
    pub fn add_beside(self, path: &Path) -> Result<()> {
        self.stage(path, |sidecar| !sidecar.exists())?.into_iter().try_for_each(AtomicFile::commit)
    }

    fn stage(&self, path: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<AtomicFile>> {
        let mut staged = vec![];
        for (sidecar, text) in
            [(path.with_extension("prj"), &self.prj), (path.with_added_extension(AUX_XML), &self.aux_xml)]
        {
            if let Some(text) = text
                && is_wanted(&sidecar)
            {
                let mut file = AtomicFile::create(&sidecar)?;
                file.write_all(text.as_bytes())?;
                staged.push(file);
            }
        }
        Ok(staged)
    }

    /// A notice of a .prj or a world file that would misplace the output. It is not removed, as another raster may use it.
    fn misplacing(&self, path: &Path) -> Option<String> {
        let sidecar = match self.extension.as_str() {
            _ if self.keeps_place => None,
            "asc" if self.prj.is_none() => files::prj_beside(path),
            "tif" | "tiff" | "png" => files::world_file_beside(path),
            _ => None,
        }?;
        let [sidecar, path] = [&sidecar, path].map(Path::display);
        Some(format!("{sidecar} was there before and can misplace {path}; remove it unless it fits the new grid"))
    }
}
