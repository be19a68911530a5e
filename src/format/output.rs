//! An output file, from the check that it can be written to its commit.

use std::{
    borrow::Cow,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use super::{
    atomic::{AtomicFile, cannot_write},
    guard::guarded,
    row_traits::RowSink,
    selection::Selection,
    write::{self, Encoder, Job, Plan, RawRows},
};
use crate::engine::field::Field;

#[derive(Clone, Debug, Default)]
pub struct OutputOptions {
    /// Allow writing over the input.
    pub force: bool,
    /// The command line, for formats that keep a history.
    pub command: String,
    /// Give the unfinished file a name, so that other processes can join it.
    pub shared: bool,
}

enum Body {
    Raw(RawRows),
    /// Encoded once the last layer has come; the earlier ones wait here.
    Encoded(Encoder, Vec<Field>),
}

/// Takes one layer for each of a selection's, whole or in bands, and appears on commit.
pub struct Output {
    file: AtomicFile,
    body: Body,
    layers: usize,
    notices: Vec<String>,
    /// The text of a .prj file to go beside the output.
    projection: Option<String>,
    /// See [`Job::sidecars`].
    sidecars: &'static [&'static str],
    buffered_bytes: u64,
}

impl Output {
    /// Call it before the work: it refuses a path that cannot be written, and a format that cannot hold `selection`.
    pub fn create(path: &Path, selection: &Selection, options: &OutputOptions) -> Result<Self> {
        let is_input = selection.source().origin().path().is_some_and(|input| is_same_file(input, path));
        ensure!(options.force || !is_input, "{} is the input; add --force to write over it", path.display());
        let mut job = Job::new(path, selection, &options.command)?;
        let plan = guarded(|| job.plan()).with_context(|| cannot_write(path))?;
        let file = if options.shared { AtomicFile::create_named(path) } else { AtomicFile::create(path) }?;
        let body = match plan {
            Plan::Raw(layout) => {
                Body::Raw(layout.start(file.file(), path, selection).with_context(|| cannot_write(path))?)
            }
            Plan::Encoded(encoder) => Body::Encoded(encoder, vec![]),
        };
        let (sidecars, Job { notices, projection, buffered_bytes, .. }) = (job.sidecars(), job);
        Ok(Self { file, body, layers: selection.layers(), notices, projection, sidecars, buffered_bytes })
    }

    /// The extension that keeps the most of the input's metadata.
    pub fn natural_extension(selection: &Selection) -> &'static str {
        write::natural_extension(selection)
    }

    /// Whether [`Self::sink`] works.
    pub fn streams(&self) -> bool {
        matches!(self.body, Body::Raw(_))
    }

    /// The memory that writing will take, beyond the layer that is handed over. 0 for a streamed format.
    pub fn buffered_bytes(&self) -> u64 {
        self.buffered_bytes
    }

    /// Writes a whole layer. Layers come in order.
    pub fn write(&mut self, layer: usize, field: &Field) -> Result<()> {
        match &mut self.body {
            Body::Raw(rows) => rows.layer(layer).write(0, field.values()),
            Body::Encoded(_, earlier) if layer + 1 < self.layers => {
                crate::engine::limits::ensure_memory(field.shape().bytes(), "holding every slice until it is written")?;
                earlier.push(field.clone());
                Ok(())
            }
            Body::Encoded(encode, earlier) => {
                let layers = earlier.drain(..).map(Cow::Owned).chain([Cow::Borrowed(field)]).collect();
                let mut writer = BufWriter::with_capacity(1 << 18, self.file.file());
                let notices = encode(layers, &mut writer).and_then(|notices| Ok(writer.flush().map(|()| notices)?));
                self.notices.extend(notices.with_context(|| cannot_write(self.file.path()))?);
                Ok(())
            }
        }
    }

    /// Takes a layer in bands of rows, in any order.
    pub fn sink(&self, layer: usize) -> Result<Box<dyn RowSink>> {
        let Body::Raw(rows) = &self.body else { bail!(cannot_stream(self.file.path())) };
        Ok(Box::new(rows.layer(layer)))
    }

    /// The unfinished file of a `shared` output, for [`Self::join`].
    pub fn shared_path(&self) -> Result<&Path> {
        ensure!(self.streams(), cannot_stream(self.file.path()));
        self.file.temporary_path().with_context(|| format!("{} is not a regular file", self.file.path().display()))
    }

    /// A sink into the output that another process created for `path` and the same selection.
    /// Drop it before that process commits.
    pub fn join(shared_path: &Path, path: &Path, selection: &Selection, layer: usize) -> Result<Box<dyn RowSink>> {
        let Plan::Raw(layout) = Job::new(path, selection, "")?.plan()? else { bail!(cannot_stream(path)) };
        let file = std::fs::File::options().write(true).open(shared_path);
        let file = file.with_context(|| format!("{}: its folder must be shared by every rank", cannot_write(path)))?;
        Ok(Box::new(layout.join(file, path, selection)?.layer(layer)))
    }

    /// What the format could not keep, as far as is known yet.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// Puts the file in place, and returns [`Self::notices`].
    pub fn commit(mut self) -> Result<Vec<String>> {
        self.notices.extend(stale_sidecars(self.file.path(), self.sidecars));
        let beside = projection_beside(self.file.path(), self.projection)?;
        self.file.commit()?;
        beside.map_or(Ok(()), AtomicFile::commit).map(|()| self.notices)
    }

    /// See [`AtomicFile::commit_new`].
    pub fn commit_new(self) -> Result<PathBuf> {
        let path = self.file.commit_new()?;
        let projection = self.projection.filter(|_| !path.with_extension("prj").exists());
        projection_beside(&path, projection)?.map_or(Ok(()), AtomicFile::commit).map(|()| path)
    }
}

fn projection_beside(path: &Path, text: Option<String>) -> Result<Option<AtomicFile>> {
    let Some(text) = text else { return Ok(None) };
    let mut file = AtomicFile::create(&path.with_extension("prj"))?;
    file.write_all(text.as_bytes())?;
    Ok(Some(file))
}

/// Notices of older files that would place the one at `path`. They are the user's, and so they stay.
fn stale_sidecars(path: &Path, extensions: &[&str]) -> Vec<String> {
    let own = extensions.iter().map(|extension| path.with_extension(extension)).find(|sidecar| sidecar.is_file());
    // GDAL's often holds only statistics.
    let gdal = Some(path.with_added_extension("aux.xml")).filter(|sidecar| {
        sidecar.is_file()
            && std::fs::read_to_string(sidecar)
                .is_ok_and(|text| text.contains("<SRS") || text.contains("<GeoTransform"))
    });
    let notice = |sidecar: PathBuf| {
        format!(
            "{} was there before and can misplace {}; remove it unless it fits the new grid",
            sidecar.display(),
            path.display()
        )
    };
    own.into_iter().chain(gdal).map(notice).collect()
}

fn cannot_stream(path: &Path) -> String {
    format!("{} cannot be written a band at a time; write .npy, .tif or .fits", path.display())
}

/// Whether two paths lead to one existing file. `-` is standard input.
#[cfg(unix)]
pub fn is_same_file(input: &Path, output: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity =
        |path: &Path| path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
    let input = identity(if input == "-" { Path::new("/dev/stdin") } else { input });
    input.is_some() && input == identity(output)
}

/// Whether two paths lead to one existing file.
#[cfg(not(unix))]
pub fn is_same_file(input: &Path, output: &Path) -> bool {
    input.canonicalize().is_ok_and(|input| output.canonicalize().is_ok_and(|output| input == output))
}
