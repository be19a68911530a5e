//! Reads from the device what a frame shows, and no more often than it can change.

use std::sync::Arc;

use anyhow::Result;

use super::{Framing, Picture, Sight, StartAndNow, explorer::Explorer, parity::Checker};
use crate::engine::{
    field::{Field, Shape, Summary, Window},
    session::Moment,
};

/// Enough for the picture, the transect and a recording, of the start and of the present.
const KEPT_PREVIEWS: usize = 6;

/// What a result is of. That of the start holds for every iteration.
#[derive(Clone, Copy, PartialEq)]
struct Of {
    iteration: Option<u64>,
    window: Window,
    pixels: Shape,
}

/// A new camera is needed whenever the same iteration would give other values.
#[derive(Default)]
pub struct Camera {
    /// The most recently used come last.
    previews: Vec<(Of, Arc<Field>)>,
    summary: Option<(u64, Summary)>,
    histogram: Option<(u64, StartAndNow<Arc<Vec<u64>>>)>,
}

impl Camera {
    fn preview(
        &mut self,
        explorer: &mut Explorer,
        moment: Moment,
        window: Window,
        pixels: Shape,
    ) -> Result<Arc<Field>> {
        let present = Some(explorer.iteration());
        let wanted = Of { iteration: present.filter(|_| moment == Moment::Present), window, pixels };
        self.previews.retain(|(of, _)| of.iteration.is_none() || of.iteration == present);
        let preview = match self.previews.iter().position(|(of, _)| *of == wanted) {
            Some(index) => self.previews.remove(index).1,
            None => Arc::new(explorer.preview(moment, window, pixels)?),
        };
        self.previews.push((wanted, preview.clone()));
        self.previews.drain(..self.previews.len().saturating_sub(KEPT_PREVIEWS));
        Ok(preview)
    }

    pub fn picture(&mut self, explorer: &mut Explorer, checker: &mut Checker, framing: Framing) -> Result<Picture> {
        let Framing { window, pixels, with_start, with_error } = framing;
        window.ensure_inside(explorer.start().shape())?;
        Ok(Picture {
            window,
            now: self.preview(explorer, Moment::Present, window, pixels)?,
            start: with_start.then(|| self.preview(explorer, Moment::Start, window, pixels)).transpose()?,
            error: with_error.then(|| checker.picture(window, pixels)),
        })
    }

    pub fn probe(explorer: &mut Explorer, (row, col): (usize, usize)) -> Result<StartAndNow<f32>> {
        let now = explorer.read(Window::new(row..row + 1, col..col + 1))?.get(0, 0);
        Ok(StartAndNow { start: explorer.start().get(row, col), now })
    }

    pub fn transect(&mut self, explorer: &mut Explorer, sight: &Sight) -> Result<Option<StartAndNow<Arc<Field>>>> {
        let Some(points) = sight.transect else { return Ok(None) };
        let window = Window { row: sight.probe.0, rows: 1, ..sight.framing.window };
        let pixels = Shape::new(1, points.clamp(1, window.cols));
        let start = self.preview(explorer, Moment::Start, window, pixels)?;
        Ok(Some(StartAndNow { start, now: self.preview(explorer, Moment::Present, window, pixels)? }))
    }

    /// Without `refresh`, that of an earlier iteration will do.
    pub fn summary(&mut self, explorer: &mut Explorer, refresh: bool) -> Result<Summary> {
        let iteration = explorer.iteration();
        let summary = match self.summary {
            Some((of, summary)) if of == iteration || !refresh => return Ok(summary),
            _ if iteration == 0 => *explorer.start_summary(),
            _ => explorer.summary()?,
        };
        Ok(self.summary.insert((iteration, summary)).1)
    }

    /// `None` where no cell is valid.
    pub fn histogram(&mut self, explorer: &mut Explorer, refresh: bool) -> Result<Option<StartAndNow<Arc<Vec<u64>>>>> {
        let Some((low, high)) = explorer.start_summary().range() else { return Ok(None) };
        let start = match &self.histogram {
            Some((of, counts)) if *of == explorer.iteration() || !refresh => return Ok(Some(counts.clone())),
            Some((_, counts)) => counts.start.clone(),
            None => Arc::new(explorer.histogram(Moment::Start, low, high)?),
        };
        let counts = StartAndNow { start, now: Arc::new(explorer.histogram(Moment::Present, low, high)?) };
        self.histogram = Some((explorer.iteration(), counts.clone()));
        Ok(Some(counts))
    }
}
