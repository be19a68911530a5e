//! All that is done to one input: its fields are smoothed in turn into one output.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::args::RunArgs;
use super::progress::Progress;
use super::task::{Task, room_for_tiles};
use super::tiles::Tiles;

use crate::engine::run::{Observer, Report};
use crate::engine::team::Team;
use crate::engine::{Engine, Job};
use crate::format::{
    Dataset, Fields, Origin, Output, OutputField, OutputOptions, Reading, RowWriter, StorageOptions, Variable, Whole,
    Writing, folder_for_scratch,
};
use crate::report::previews::{BandPreview, Previewed};

/// The parts of `--memory` that chunks may take, as they are unpacked and as they are packed.
const READING_PART: u64 = 4;
const WRITING_PART: u64 = 8;

pub struct FileRun<'a> {
    pub args: &'a RunArgs,
    /// One for each field.
    pub tasks: Vec<Task<'a>>,
    /// The places among them of the two components of each vector that is smoothed as one.
    vectors: Vec<[usize; 2]>,
    /// Variables that were chosen, and stay as they are.
    pub kept: Vec<Variable>,
    /// The names of the planes of noise that cannot be propagated, each with a notice.
    dropped: Vec<(String, String)>,
    pub path: Option<PathBuf>,
}

/// Where the rows go.
pub enum Destination<'a> {
    Nowhere,
    Own(&'a mut Output),
    /// The output of another process.
    Joined(&'a mut RowWriter),
}

impl<'a> FileRun<'a> {
    pub fn open(args: &'a RunArgs, origin: &Origin, path: Option<PathBuf>, tiles: &Tiles) -> Result<Self> {
        let (request, room) =
            (args.smoothing.request()?, args.memory_for_file().map_or(u64::MAX, |cap| cap / READING_PART));
        let choice = args.choice_for(origin.path().unwrap_or(Path::new("")), path.as_deref());
        let Fields { selections, vectors, kept } = Dataset::open(origin)?.select_maps(&choice)?;
        let has_several = selections.len() > 1;
        let deepest = selections.iter().rev().max_by_key(|selection| selection.variable().dimensions.len());
        let deepest = if has_several { deepest.expect("there are several").domain()?.dimensions } else { Vec::new() };

        let mut work = Self { args, tasks: vec![], vectors: vec![], kept, dropped: vec![], path };
        for (place, selection) in selections.iter().enumerate() {
            let variable = selection.variable();
            let whole = Whole::of(
                selection,
                tiles.get(&variable.name).cloned(),
                room_for_tiles(args) / selections.len() as u64,
            )
            .filter(|_| args.reads_around());
            let mut domain = whole.as_ref().map_or_else(|| selection.domain(), |whole| whole.domain(selection))?;
            domain.beside.clone_from(&deepest);
            if domain.is_off_map {
                domain.map_beside = Some(selections[0].domain()?.into());
            }
            domain.has_partner = vectors.iter().any(|pair| pair.contains(&place));
            let is_noise_beside =
                selections.iter().any(|other| Some(&other.variable().name) == variable.image.as_ref());
            match Task::new(
                args,
                &request,
                selection.clone().with_room(room, folder_for_scratch(work.path.as_deref())),
                &domain,
                whole,
            ) {
                Ok(task) => work.tasks.push(task),
                Err(error) if is_noise_beside => {
                    work.dropped
                        .push((variable.name.clone(), format!("{} is left out, since {error:#}", variable.label())));
                }
                Err(error) if has_several => return Err(error.context(format!("the field {}", variable.label()))),
                Err(error) => return Err(error),
            }
        }
        // No file has both vectors and noise, so no place has changed.
        work.vectors = vectors.into_iter().filter(|&[first, _]| work.tasks[first].job.fields() == 2).collect();
        Ok(work)
    }

    /// The fields that are smoothed together with number `field`, itself included.
    fn group(&self, field: usize) -> Vec<usize> {
        self.vectors.iter().find(|pair| pair.contains(&field)).map_or(vec![field], |pair| pair.to_vec())
    }

    /// The cells of the group of `field`. `read_ahead` is that of the first field.
    pub fn source(&self, field: usize, read_ahead: Option<Reading>) -> Result<Reading> {
        let group = self.group(field);
        let first = read_ahead.filter(|_| group[0] == 0).map_or_else(|| self.tasks[group[0]].source(), Ok)?;
        group[1..].iter().try_fold(first, |source, &next| Ok(source.followed_by(self.tasks[next].source()?)))
    }

    fn fields(&self) -> Vec<OutputField<'_>> {
        self.tasks
            .iter()
            .map(|Task { selection, beams, smoothed, .. }| OutputField { selection, beams, smoothed })
            .collect()
    }

    fn options(&self, command: String) -> OutputOptions {
        let args = self.args;
        let usual = StorageOptions::default().room;
        let room = args.memory_for_file().map_or(usual, |cap| usual.min(cap / WRITING_PART));
        OutputOptions {
            force: args.force,
            command,
            keeps_rest: args.keep_rest,

            copied: self.kept.iter().map(|variable| variable.name.clone()).collect(),
            dropped: self.dropped.iter().map(|(name, _)| name.clone()).collect(),
            dtype: args.dtype,
            storage: StorageOptions { compression: args.compress, is_cog: args.cog, room, ..StorageOptions::default() },
            ..OutputOptions::default()
        }
    }

    /// Creates the output. Under MPI, the other ranks can then open it with [`Self::join_output`].
    pub fn create_output(&self, team: &dyn Team) -> Result<Option<Output>> {
        let options = OutputOptions { shared: team.size() > 1, ..self.options(self.command()) };
        self.path.as_deref().map(|path| Output::create(path, &self.fields(), &options)).transpose()
    }

    /// The output that the process which was given `command` created at `shared`.
    pub fn join_output(&self, shared: &Path, command: String) -> Result<Option<RowWriter>> {
        self.path
            .as_deref()
            .map(|path| RowWriter::join(shared, path, &self.fields(), &self.options(command)))
            .transpose()
    }

    /// The command line without the other input files, to be recorded in this file's output.
    pub fn command(&self) -> String {
        self.args.command_for(self.tasks[0].selection.dataset().origin().path())
    }

    /// Returns a report for each field. `read_ahead` is of the first field, and `preview` is filled from that field.
    pub fn smooth(
        &self,
        engine: &mut Engine,
        mut read_ahead: Option<Reading>,
        mut destination: Destination,
        mut preview: Option<&mut BandPreview>,
        progress: &Progress,
        team: &dyn Team,
    ) -> Result<Vec<Report>> {
        self.dropped.iter().for_each(|(_, notice)| progress.notice(notice.clone()));
        let mut reports = BTreeMap::new();
        for (field, task) in self.tasks.iter().enumerate() {
            if reports.contains_key(&field) {
                continue;
            }
            task.notices.iter().for_each(|notice| progress.notice(notice.clone()));
            progress.begin(task, field, self.tasks.len());
            let (held_bytes, buffered_bytes, cells) = match &mut destination {
                Destination::Nowhere => (0, 0, None),
                Destination::Own(output) => (output.held_bytes(), output.buffered_bytes(), Some(output.cells())),
                Destination::Joined(cells) => (0, 0, Some(&mut **cells)),
            };
            let job = Job { memory: task.job.memory.map(|cap| cap - held_bytes), ..task.job.clone() };
            let (fields, slices) = (&self.group(field), task.selection.slices());
            let mut source = self.source(field, read_ahead.take())?;
            let mut writing = Writing {
                cells,
                fields,
                slices,
                buffered_bytes,
                scratch_folder: folder_for_scratch(self.path.as_deref()),
            };
            let first_slice = self.first_slice();
            let mut sink = Previewed { sink: &mut writing, preview: preview.take(), first_slice };
            let report = engine.run(&job, &mut source, &mut sink, progress, team)?;
            reports.extend(fields.iter().copied().zip(report.of_each_field()));
            source.notices().into_iter().for_each(|notice| progress.notice(notice));
            fields.iter().for_each(|&field| self.tasks[field].selection.release());
        }
        Ok(reports.into_values().collect())
    }

    /// Where the first field starts among the slices of its group.
    pub fn first_slice(&self) -> usize {
        if self.group(0)[0] == 0 { 0 } else { self.tasks[0].selection.slices() }
    }
}
