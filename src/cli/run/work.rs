//! All that is done to one input: its fields are smoothed in turn into one output.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::args::{RunArgs, command_line};
use super::progress::Progress;
use super::task::Task;
use crate::engine::request::Product;
use crate::engine::run::{Observer, Report};
use crate::engine::team::Team;
use crate::engine::{Engine, Job};
use crate::format::{
    Origin, Output, OutputField, OutputOptions, Reading, RowWriter, Selection, StorageOptions, Writing,
    folder_for_scratch,
};
use crate::report::previews::{BandPreview, Previewed};

/// The parts of `--memory` that chunks may take, as they are unpacked and as they are packed.
const READING_PART: u64 = 4;
const WRITING_PART: u64 = 8;

pub struct FileRun<'a> {
    pub args: &'a RunArgs,
    /// One for each field.
    pub tasks: Vec<Task<'a>>,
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
    pub fn open(args: &'a RunArgs, origin: &Origin, path: Option<PathBuf>) -> Result<Self> {
        let room = args.memory_for_file().map_or(u64::MAX, |cap| cap / READING_PART);
        let selections = args.input.select(origin)?;
        let has_several = selections.len() > 1;
        let deepest = selections.iter().rev().max_by_key(|selection| selection.variable().dimensions.len());
        let deepest = if has_several { deepest.expect("there are several").domain()?.dimensions } else { Vec::new() };
        let request = args.smoothing.request()?;
        let task = |selection: Selection| {
            let name = selection.variable().name.clone();
            let task = selection.domain().and_then(|mut domain| {
                domain.beside.clone_from(&deepest);
                Task::new(args, &request, selection.with_room(room, folder_for_scratch(path.as_deref())), &domain)
            });
            if has_several { task.with_context(|| format!("the field {name}")) } else { task }
        };
        let tasks = selections.into_iter().map(task).collect::<Result<_>>()?;
        Ok(Self { args, tasks, path })
    }

    fn fields(&self) -> Vec<OutputField<'_>> {
        self.tasks
            .iter()
            .map(|task| OutputField { selection: &task.selection, blur: task.blur(), smoothed: &task.smoothed })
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
            is_removed: self.tasks[0].job.result == Product::Removed,
            storage: StorageOptions { dtype: args.dtype, compression: args.compress, is_cog: args.cog, room },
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
        let own = self.tasks[0].selection.dataset().origin().path();
        let files = self.args.input.file.iter().chain(&self.args.more_files);
        command_line(&files.map(PathBuf::as_path).filter(|&file| Some(file) != own).collect())
    }

    /// Returns a report for each field. `first` is a read-ahead of the first field, and `preview` is filled from that
    /// field.
    pub fn smooth(
        &self,
        engine: &mut Engine,
        mut first: Option<Reading>,
        mut destination: Destination,
        mut preview: Option<&mut BandPreview>,
        progress: &Progress,
        team: &dyn Team,
    ) -> Result<Vec<Report>> {
        let mut reports = vec![];
        for (field, task) in self.tasks.iter().enumerate() {
            task.notices.iter().for_each(|notice| progress.notice(notice.clone()));
            progress.begin(task, field, self.tasks.len());
            let (held_bytes, buffered_bytes, cells) = match &mut destination {
                Destination::Nowhere => (0, 0, None),
                Destination::Own(output) => (output.held_bytes(), output.buffered_bytes(), Some(output.cells())),
                Destination::Joined(cells) => (0, 0, Some(&mut **cells)),
            };
            let job = Job { memory: task.job.memory.map(|cap| cap - held_bytes), ..task.job.clone() };
            let mut source = first.take().unwrap_or_else(|| Reading::new(&task.selection));
            let mut writing =
                Writing { cells, field, buffered_bytes, scratch_folder: folder_for_scratch(self.path.as_deref()) };
            let mut sink = Previewed { sink: &mut writing, preview: preview.take() };
            reports.push(engine.run(&job, &mut source, &mut sink, progress, team)?);
            source.notices().into_iter().for_each(|notice| progress.notice(notice));
            task.selection.release();
        }
        Ok(reports)
    }
}
