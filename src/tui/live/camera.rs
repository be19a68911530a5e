//! Reads from the device what a frame shows, and no more often than it can change.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::channels::Channels;
use super::explorer::Explorer;
use super::parity::Checker;
use super::{Envelope, Framing, Histogram, Picture, Sight, StartAndNow, histogram};
use crate::engine::field::{Field, Relief, Shape, Summary, Window, bin};
use crate::engine::session::Moment;
use crate::report::color::{Preview, Scale};

/// Enough for the picture with its light and channels, and a recording, of the start and of the present.
const KEPT_PREVIEWS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum PreviewKind {
    Values,
    Light(Relief),
    Channel(usize),
}

/// Identifies a cached preview. A preview of the start has no `iteration`, and stays valid.
#[derive(Clone, Copy, PartialEq)]
struct PreviewKey {
    kind: PreviewKind,
    iteration: Option<u64>,
    window: Window,
    pixels: Shape,
}

/// A new camera is needed whenever the same iteration would give other values.
#[derive(Default)]
pub struct Camera {
    /// The most recently used come last.
    previews: Vec<(PreviewKey, Arc<Field>)>,
    /// Of the start, and of the present.
    envelopes: [Option<(PreviewKey, Envelope)>; 2],
    summary: Option<(u64, Summary)>,
    histogram: Option<(u64, Histogram)>,
}

impl PreviewKey {
    fn new(kind: PreviewKind, moment: Moment, present: u64, window: Window, pixels: Shape) -> Self {
        Self { kind, iteration: (moment == Moment::Present).then_some(present), window, pixels }
    }

    fn is_outdated_by(&self, newer: &Self) -> bool {
        self.kind == newer.kind && self.iteration.zip(newer.iteration).is_some_and(|(old, new)| old != new)
    }
}

impl Camera {
    fn kept(&mut self, wanted: PreviewKey, make: impl FnOnce() -> Result<Field>) -> Result<Arc<Field>> {
        self.previews.retain(|(key, _)| !key.is_outdated_by(&wanted));
        let preview = match self.previews.iter().position(|(key, _)| *key == wanted) {
            Some(index) => self.previews.remove(index).1,
            None => Arc::new(make()?),
        };
        self.previews.push((wanted, preview.clone()));
        self.previews.drain(..self.previews.len().saturating_sub(KEPT_PREVIEWS));
        Ok(preview)
    }

    fn values(&mut self, explorer: &mut Explorer, moment: Moment, window: Window, pixels: Shape) -> Result<Arc<Field>> {
        let key = PreviewKey::new(PreviewKind::Values, moment, explorer.iteration(), window, pixels);
        self.kept(key, || Ok(explorer.preview(moment, window, pixels)?))
    }

    fn preview(
        &mut self,
        explorer: &mut Explorer,
        channels: Option<&mut Channels>,
        moment: Moment,
        Framing { window, pixels, relief, with_channels, .. }: Framing,
    ) -> Result<Preview> {
        let mut preview = Preview::plain(self.values(explorer, moment, window, pixels)?);
        if let Some(relief) = relief {
            let key = PreviewKey::new(PreviewKind::Light(relief), moment, explorer.iteration(), window, pixels);
            preview.light = Some(self.kept(key, || {
                Ok(explorer.look(moment, |session, moment| session.hillshade(moment, window, pixels, relief))?)
            })?);
        }
        if with_channels && let Some(channels) = channels {
            let mut channel = |index: usize| {
                let key =
                    PreviewKey::new(PreviewKind::Channel(index), moment, channels.iterations()[index], window, pixels);
                self.kept(key, || channels.preview(index, moment, window, pixels))
            };
            preview.red_and_blue = Some([channel(0)?, channel(1)?]);
        }
        Ok(preview)
    }

    pub fn picture(
        &mut self,
        explorer: &mut Explorer,
        mut channels: Option<&mut Channels>,
        checker: &mut Checker,
        framing: Framing,
    ) -> Result<Picture> {
        let Framing { window, pixels, with_start, with_removed, with_error, .. } = framing;
        window.ensure_inside(explorer.start().shape())?;
        Ok(Picture {
            window,
            now: self.preview(explorer, channels.as_deref_mut(), Moment::Present, framing)?,
            start: with_start.then(|| self.preview(explorer, channels, Moment::Start, framing)).transpose()?,
            removed: if with_removed { explorer.preview_removed(window, pixels)?.map(Arc::new) } else { None },
            error: with_error.then(|| checker.picture(window, pixels)),
        })
    }

    pub fn probe(explorer: &mut Explorer, (row, col): (usize, usize)) -> Result<StartAndNow<f32>> {
        let now = explorer.read(Moment::Present, Window::new(row..row + 1, col..col + 1))?.get(0, 0);
        Ok(StartAndNow { start: explorer.start().get(row, col), now })
    }

    pub fn removed(explorer: &mut Explorer, (row, col): (usize, usize)) -> Result<Option<f32>> {
        let cell = Window::new(row..row + 1, col..col + 1);
        Ok(explorer.preview_removed(cell, cell.shape())?.map(|removed| removed.get(0, 0)))
    }

    /// The row is read in full, since a mean would flatten its peaks.
    pub fn transect(&mut self, explorer: &mut Explorer, sight: &Sight) -> Result<Option<StartAndNow<Envelope>>> {
        let Some(stretches) = sight.transect else { return Ok(None) };
        let window = Window { row: sight.probe.0, rows: 1, ..sight.framing.window };
        let pixels = Shape::new(1, stretches.clamp(1, window.cols));
        let mut of = |moment: Moment, known: &mut Option<(PreviewKey, Envelope)>| {
            let wanted = PreviewKey::new(PreviewKind::Values, moment, explorer.iteration(), window, pixels);
            let envelope = match known.take() {
                Some((key, envelope)) if key == wanted => envelope,
                _ => envelope(explorer.read(moment, window)?.values(), pixels.cols),
            };
            anyhow::Ok(known.insert((wanted, envelope)).1.clone())
        };
        let [start, now] = &mut self.envelopes;
        Ok(Some(StartAndNow { start: of(Moment::Start, start)?, now: of(Moment::Present, now)? }))
    }

    /// Without `refresh`, a cached result from an earlier iteration may be returned.
    pub fn summary(&mut self, explorer: &mut Explorer, refresh: bool) -> Result<Summary> {
        let iteration = explorer.iteration();
        let summary = match self.summary {
            Some((of, summary)) if of == iteration || !refresh => return Ok(summary),
            _ if iteration == 0 && !explorer.is_treated() => *explorer.start_summary(),
            _ => explorer.look(Moment::Present, |session, _| session.summary())?,
        };
        Ok(self.summary.insert((iteration, summary)).1)
    }

    /// Without `refresh`, a cached result from an earlier iteration may be returned.
    pub fn histogram(&mut self, explorer: &mut Explorer, scale: Scale, refresh: bool) -> Result<Histogram> {
        let iteration = explorer.iteration();
        let mut count = |moment| {
            let is_whole = |value: &f32| value.is_nan() || value.fract() == 0.0;
            let is_as_read = moment == Moment::Start && !explorer.is_treated();
            let are_whole = is_as_read && explorer.start().values().par_iter().all(is_whole);
            histogram::along(scale, are_whole, |low, high| {
                Ok(explorer.look(moment, |session, moment| session.histogram(moment, low, high))?)
            })
        };
        let start = match self.histogram.as_ref().filter(|(_, known)| known.scale == scale) {
            Some((of, known)) if *of == iteration || !refresh => return Ok(known.clone()),
            Some((_, known)) => known.start.clone(),
            None => count(Moment::Start)?,
        };
        let now = if iteration == 0 { start.clone() } else { count(Moment::Present)? };
        Ok(self.histogram.insert((iteration, Histogram { scale, start, now })).1.clone())
    }
}

pub fn envelope(row: &[f32], stretches: usize) -> Envelope {
    let extremes = |cells: &[f32]| {
        let valid = cells.iter().filter(|cell| !cell.is_nan()).map(|&cell| (cell, cell));
        valid.reduce(|(least, greatest), (cell, _)| (least.min(cell), greatest.max(cell)))
    };
    (0..stretches).map(|stretch| extremes(&row[bin(stretch, stretches, row.len())])).collect()
}
