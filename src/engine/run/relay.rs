//! Takes an array from the caller's memory through a GPU and back. While the device works on one load, the host's
//! cores stage the next and store the last.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::io::uncancelled;
use super::slices::Run;
use super::typed::{Visit, extent};
use crate::engine::contain::locked;
use crate::engine::device::gpu::Buffer;
use crate::engine::device::gpu::convert::{InOut, Typed};
use crate::engine::device::gpu::staged::{Incoming, Outgoing};
use crate::engine::field::sampled_cells;
use crate::engine::schedule::loads::{Load, Loads};
use crate::engine::schedule::plan::GpuState;
use crate::engine::stream::{Sink, Source};
use crate::engine::{Job, Result, Span, Summary, Work, spans};

/// The first load's way up and the last one's way down overlap with nothing, so there should be several.
const LOADS: usize = 4;
/// A visit costs about as much as moving the smaller. The larger bounds the staging buffers.
const LOAD_BYTES: [usize; 2] = [16 << 20, 64 << 20];
/// The most that one turn sends or receives: a load with its halos.
const TURN_BYTES: usize = 80 << 20;

/// What the device does at one time. A load that is too large for a staging buffer takes several turns.
#[derive(Default)]
struct Turn<'a> {
    /// Bytes of the array, and where they go in the input's buffer.
    up: Option<(Vec<&'a [u8]>, usize)>,
    load: Option<&'a Load>,
    /// The next bytes of the result, in the output's buffer.
    down: Option<Range<usize>>,
}

/// What each cell takes on the bus, both ways together, if `job` can be relayed between these ends.
pub fn bytes_of_a_cell(job: &Job, source: &dyn Source, sink: &mut dyn Sink) -> Option<usize> {
    let ((cells, interleaved), room) = source.all().zip(sink.room(0..source.slices()))?;
    (interleaved == 1 && job.is_plain()).then(|| cells.kind.bytes() + room.kind.bytes())
}

impl Run<'_, '_> {
    /// Smooths every slice, if both ends lend their memory and a GPU is to do the work. Otherwise it smooths none.
    pub(super) fn relay(&mut self) -> Result<()> {
        if self.facts.relayed_bytes.is_none() || !self.done.is_empty() {
            return Ok(());
        }
        let (io, job) = (self.io, self.job);
        let (source, mut sink) = (locked(&io.source), locked(&io.sink));
        let ((cells, _), room) = source.all().zip(sink.room(0..io.slices)).expect("both ends lend their memory");
        let kinds = InOut { input: cells.kind, output: room.kind };
        self.facts.is_lent = true;
        // Holes can make a job worth a GPU. The host does not scan the cells, so the plan goes by a sample.
        self.facts.traits.holes = cells.pick(sampled_cells(cells.count())).into_iter().any(f32::is_nan);
        let plan = loop {
            let plan = self.plan()?;
            if !plan.on_gpu || plan.band_rows.is_some() {
                return Ok(());
            }
            if self.facts.gpu != GpuState::Closed {
                break plan;
            }
            match self.devices.finish_opening(0, &job.settings) {
                Ok(()) => self.facts.gpu = self.devices.gpu_state(),
                Err(error) => self.recover(error, plan)?,
            }
        };

        let mut visit = Visit::new(job, self.devices.session(true, &job.settings), io.observer, kinds);
        let cell_bytes = kinds.input.bytes().max(kinds.output.bytes());
        let best_bytes = (cells.count() * cell_bytes / LOADS).clamp(LOAD_BYTES[0], LOAD_BYTES[1]);
        let Some(loads) = visit.cut(io.shape, io.slices, best_bytes / cell_bytes) else { return Ok(()) };
        // Small slices that cannot be stacked do better in a batch than one by one.
        if loads.stacked == 1 && plan.slices_at_once > 1 && 8 * io.shape.cells() * cell_bytes <= LOAD_BYTES[0] {
            return Ok(());
        }
        let flow = follow(&mut visit, &loads, cells.bytes, room.bytes, &|input| source.are_valid(extent(input)));
        match flow.and_then(|flow| io.collect(visit.session).map(|()| flow)) {
            Ok(ControlFlow::Continue(())) => {
                let device = visit.session.device();
                self.done = visit.done.into_iter().map(|slice| (device.clone(), slice)).collect();
                Ok(())
            }
            Ok(ControlFlow::Break(())) => Ok(()),
            Err(error) => self.recover(error, plan),
        }
    }
}

/// Breaks off where the cells need the host, as they do unless their statistics show that all `are_valid`.
fn follow(
    visit: &mut Visit,
    loads: &Loads,
    input: &[u8],
    mut room: &mut [u8],
    are_valid: &dyn Fn(&Summary) -> bool,
) -> Result<ControlFlow<()>> {
    let bytes = visit.reserve(loads)?;
    let gpu = visit.session.gpu();
    let mut buffer = |bytes| gpu.context.buffer("the caller's cells", bytes);
    let allocate = || Ok(Arc::new(InOut { input: buffer(bytes.input)?, output: buffer(bytes.output)? }));
    let buffers: Arc<InOut<Buffer>> = Arc::clone(gpu.cell_buffers.get(&bytes, allocate)?);
    let typed = Typed { kinds: visit.kinds, buffers: InOut { input: &buffers.input, output: &buffers.output } };

    let mut turns = vec![Turn::default()];
    turns.extend(loads.all.iter().flat_map(|load| turns_of(loads, load, input, visit.kinds.map(|kind| kind.bytes()))));
    turns.push(Turn::default());
    let (mut staged, mut received): (Option<Outgoing>, Option<Incoming>) = (None, None);
    for (index, turn) in turns.iter().enumerate() {
        if turn.load.is_none() {
            uncancelled(visit.observer.progress(visit.done.len().saturating_sub(1), 0.0))?;
        }
        let runs = turns.get(index + 1).and_then(|next| next.up.as_ref()).map(|(runs, _)| runs);
        let context = &mut visit.session.gpu().context;
        let next = runs.map(|runs| context.stage(runs.iter().map(|run| run.len()).sum())).transpose()?;
        let last = received.take();
        let place = room.split_off_mut(..last.as_ref().map_or(0, Incoming::len)).expect("the loads fill the result");
        let (mut upload, mut download) = (Ok(None), Ok(None));
        let flow = rayon::in_place_scope(|scope| {
            if let Some((next, runs)) = next.as_ref().zip(runs) {
                let bytes = runs.iter().map(|run| run.len()).sum();
                let upload = &mut upload;
                scope.spawn(move |_| *upload = timed("upload", Work::Upload, bytes, || next.fill(runs)));
            }
            if let Some(last) = &last {
                scope.spawn(|_| download = timed("download", Work::Download, last.len(), || last.drain(place)));
            }
            if let Some((staged, (_, start))) = staged.take().zip(turn.up.as_ref()) {
                let context = &mut visit.session.gpu().context;
                context.send(staged, &buffers.input, *start);
                context.submit();
            }
            let flow = turn.load.map_or(Ok(ControlFlow::Continue(())), |load| visit.smooth(loads, load, typed))?;
            if let Some(bytes) = turn.down.clone().filter(|_| flow.is_continue()) {
                received = Some(visit.session.gpu().context.receive(&buffers.output, bytes)?);
            }
            Result::Ok(flow)
        })?;
        if flow.is_break() || !visit.done.iter().rev().take(loads.stacked).all(|slice| are_valid(&slice.input)) {
            return Ok(ControlFlow::Break(()));
        }
        let context = &mut visit.session.gpu().context;
        [upload?, download?].into_iter().flatten().for_each(|span| context.timer.record(span));
        last.into_iter().for_each(|last| context.release(last));
        staged = next;
    }
    Ok(ControlFlow::Continue(()))
}

fn timed(name: &'static str, work: Work, bytes: usize, copy: impl FnOnce() -> Result<()>) -> Result<Option<Span>> {
    let start = spans::now();
    copy().map(|()| Some(Span { bytes: bytes as u64, ..Span::since(start, name, work) }))
}

/// The last turn that sends some of `load` also smooths it, and is the first to receive.
fn turns_of<'a>(loads: &Loads, load: &'a Load, input: &'a [u8], cell_bytes: InOut<usize>) -> Vec<Turn<'a>> {
    let stored = Vec::from_iter(loads.stored_bytes(load, cell_bytes.input).into_iter().map(|run| &input[run]));
    let sending =
        |bytes: Range<usize>| Turn { up: Some((within(&stored, bytes.clone()), bytes.start)), ..Turn::default() };
    let mut turns = Vec::from_iter(chunks(0..loads.shape.cells() * cell_bytes.input).map(sending));
    let mut downs = chunks(loads.own_bytes(load, cell_bytes.output));
    let smoothing = turns.last_mut().expect("a load has cells");
    (smoothing.load, smoothing.down) = (Some(load), downs.next());
    turns.extend(downs.map(|bytes| Turn { down: Some(bytes), ..Turn::default() }));
    turns
}

fn chunks(bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    bytes.clone().step_by(TURN_BYTES).map(move |start| start..bytes.end.min(start + TURN_BYTES))
}

/// The `bytes` of `runs` that lie end to end.
fn within<'a>(runs: &[&'a [u8]], mut bytes: Range<usize>) -> Vec<&'a [u8]> {
    let part = |run: &&'a [u8]| {
        let own = &run[bytes.start.min(run.len())..bytes.end.min(run.len())];
        bytes = bytes.start.saturating_sub(run.len())..bytes.end.saturating_sub(run.len());
        own
    };
    runs.iter().map(part).collect()
}
