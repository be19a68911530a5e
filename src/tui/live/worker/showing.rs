//! Frames for the screen, and captures for exports.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Worker;
use crate::engine::spans;
use crate::report::color::Preview;
use crate::tui::live::camera::Camera;
use crate::tui::live::{Capture, Frame, Framing, Picture, Sight, Subject, Update};

/// How long each channel of a photograph may keep a frame waiting. They catch up once the field rests.
const CHANNEL_PATIENCE: Duration = Duration::from_millis(30);

impl Worker<'_> {
    /// Brings a photograph's colours towards the present, and says whether they are there.
    fn follow_with_channels(&mut self, framing: Framing, patience: Duration) -> Result<bool> {
        match &mut self.channels {
            Some(channels) if framing.with_channels => channels.follow(self.explorer.iteration(), patience),
            _ => Ok(true),
        }
    }

    /// A photograph is drawn in grey while its colour channels are at another iteration than its luma.
    fn picture(&mut self, framing: Framing) -> Result<Picture> {
        let present = self.explorer.iteration();
        let channels = self.channels.as_mut().filter(|channels| channels.iterations() == [present; 2]);
        self.camera.picture(&mut self.explorer, channels, &mut self.checker, framing)
    }

    pub(super) fn capture(&mut self, subject: Subject) -> Result<Capture> {
        let (picture, screen) = match subject {
            Subject::Picture { framing, screen } => {
                self.follow_with_channels(framing, Duration::MAX)?;
                (self.picture(framing)?, Some(self.picture(screen)?))
            }
            Subject::Values => {
                let values = self.explorer.read_all()?;
                let (window, now) = (values.shape().whole(), Preview::plain(Arc::new(values)));
                (Picture { window, now, start: None, removed: None, error: None }, None)
            }
        };
        Ok(Capture { stage: self.stage(), picture, screen })
    }

    pub(super) fn publish(&mut self, sight: Sight) -> Result<()> {
        let began = spans::now();
        // A run does not wait for the CPU's channels.
        self.channels_lag = self.running && (self.channels_lag || self.pace.beat().is_none());
        let is_complete = self.channels_lag || self.follow_with_channels(sight.framing, CHANNEL_PATIENCE)?;
        self.channels_lag |= self.running && !is_complete;
        let picture = self.picture(sight.framing)?;
        let explorer = &mut self.explorer;
        let probe = (sight.probe, Camera::probe(explorer, sight.probe)?);
        let probe_removed =
            picture.removed.as_ref().map(|_| Camera::removed(explorer, sight.probe)).transpose()?.flatten();
        let transect = self.camera.transect(explorer, &sight)?;

        let pictured = spans::now();
        let refresh = (!self.running && self.itinerary.goal.is_none()) || self.statistics.is_due(began);
        let summary = self.camera.summary(explorer, refresh)?;
        let histogram = sight.histogram.map(|scale| self.camera.histogram(explorer, scale, refresh)).transpose()?;
        if refresh {
            self.statistics.spend(pictured, spans::now());
        }

        let spans = self.take_spans()?;
        self.spent.showing.extend(spans);
        self.last_frame = (spans::now(), pictured - began);
        self.frame_is_owed = !is_complete;
        (self.report)(Update::Frame(Box::new(Frame {
            stage: self.stage(),
            at: self.last_frame.0,
            answered: self.itinerary.answered,
            journey: self.itinerary.goal.map(|goal| (goal.from, goal.to)),
            picture,
            probe,
            probe_removed,
            probe_error: self.checker.error_at(sight.probe),
            transect,
            summary,
            histogram,
            changes: mem::take(&mut self.changes),
            spent: mem::take(&mut self.spent),
        })));
        Ok(())
    }
}
