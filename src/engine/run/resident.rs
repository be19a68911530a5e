//! Rows that stay on their device from the first iteration to the last.

use std::borrow::Cow;
use std::ops::Range;

use super::centred::Centred;
use super::delivery::Delivery;
use super::io::{Finished, SliceJob};
use super::store::{Retry, RowStore};
use crate::engine::session::Moment;
use crate::engine::{Effort, Field, Part, Result, Session, Settings, Shape, Summary, Window};

pub struct Resident<'a, 'p> {
    work: SliceJob<'a, 'p>,
    session: &'a mut Session,
    share: Part,
    centred: Centred,
    /// The rows, while they are on the host: after the delivery, and throughout a job of no iterations.
    on_host: Option<Field>,
}

impl<'a, 'p> Resident<'a, 'p> {
    /// `own` are the rows that `share` owns. Its halos are read from the source.
    pub fn load(
        work: SliceJob<'a, 'p>,
        settings: Settings,
        session: &'a mut Session,
        share: Part,
        own: Field,
        centred: Centred,
    ) -> Result<Self> {
        let cols = own.shape().cols;
        let mut field = own;
        if share.len > share.own.len() {
            let (own, local) =
                (std::mem::replace(&mut field, Field::zeros(Shape::new(share.len, cols))?), share.own_local());
            field.set_rows(local.start, own.values());
            for (stored_at, rows) in share.runs() {
                let end = stored_at + rows.len();
                let halos = [stored_at..end.min(local.start), stored_at.max(local.end)..end];
                for halo in halos.into_iter().filter(|halo| !halo.is_empty()) {
                    work.io.read_rows(work.slice, share.global(halo.start), centred.offset, field.rows_mut(halo))?;
                }
            }
        }
        if work.job.iterations == 0 {
            return Ok(Self { work, session, share, centred, on_host: Some(field) });
        }
        session.configure(settings.for_part(&share, cols));
        session.load(Cow::Owned(field), centred.cells)?;
        session.expect(work.job);
        Ok(Self { work, session, share, centred, on_host: None })
    }
}

impl RowStore for Resident<'_, '_> {
    fn advance(&mut self, _from: u64, iterations: u64, measured: bool) -> Result<f64, Retry> {
        let (SliceJob { io, slice, .. }, rows) = (self.work, measured.then(|| self.share.own_local()));
        Ok(io.advance(self.session, iterations, rows, |done| (slice, done as f64))?)
    }

    fn deliver(&mut self, _from: u64, iterations: u64, delivery: &mut Delivery) -> Result<(Summary, Effort), Retry> {
        let (work, mut effort) = (self.work, Effort::default());
        let mut finished = match self.on_host.take() {
            Some(field) => Finished::unchanged(field),
            None => {
                let finished = work.finish(self.session, iterations, |done| (work.slice, done as f64))?;
                effort = self.session.effort();
                finished
            }
        };
        delivery.deliver(&self.share, &mut finished, &self.centred)?;
        self.on_host = Some(finished.field);
        Ok((Summary::EMPTY, effort))
    }

    fn read_rows(&mut self, rows: Range<usize>) -> Result<Field> {
        self.session.read(Moment::Present, Window::new(rows, 0..self.work.io.shape.cols))
    }

    fn write_rows(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        self.session.write_rows(self.session.iteration(), first_row, values)
    }

    fn save(&mut self) -> Result<()> {
        self.session.checkpoint(Moment::Saved)
    }

    fn restore(&mut self) -> Result<()> {
        self.session.restore(Moment::Saved)
    }

    fn spare(&mut self) -> Option<Field> {
        self.on_host.take()
    }
}
