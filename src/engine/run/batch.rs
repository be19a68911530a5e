//! Several small slices that visit a GPU as one tall field.
//!
//! Each has a halo of its own rows above and below, laid out by its boundary. A periodic extension
//! survives smoothing, so no slice sees another.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use super::centred::Centred;
use super::delivery::Delivery;
use super::driver::OwnRows;
use super::io::{SliceJob, buffer, uncancelled};
use super::report::Smoothed;
use super::store::Retry;
use crate::engine::team::Alone;
use crate::engine::{Effort, Field, FieldTraits, Normalization, Part, Result, Session, Shape, Summary};

/// One slice of a batch.
struct Member {
    input: Summary,
    centred: Centred,
    /// A power of two that makes it about as large as the first, since they share one range.
    scale: f64,
}

impl Member {
    fn scaled(&self) -> Summary {
        Normalization { scale: self.scale.recip(), ..Normalization::PLAIN }.user_summary(self.centred.cells)
    }
}

pub struct Batch<'a, 'p> {
    /// Of the first slice.
    work: SliceJob<'a, 'p>,
    slices: Range<usize>,
    halo: usize,
    field: Field,
    members: Vec<Member>,
}

impl<'a, 'p> Batch<'a, 'p> {
    pub fn new(work: SliceJob<'a, 'p>, slices: Range<usize>, spare: Option<Field>) -> Result<Self> {
        let SliceJob { job, io, traits, .. } = work;
        let halo = job.settings.program.halo(job.iterations, traits);
        let field = buffer(spare, Shape::new(slices.len() * (io.shape.rows + 2 * halo), io.shape.cols))?;
        Ok(Self { work, slices, halo, field, members: Vec::new() })
    }

    /// Reads the slices, of which the `first` is at hand.
    pub fn read(&mut self, first: &OwnRows) -> Result<(), Retry> {
        let (io, program) = (self.work.io, &self.work.job.settings.program);
        for (index, slice) in self.slices.clone().enumerate() {
            uncancelled(io.observer.progress(self.slices.start, 0.0))?;
            let rows = self.part(index).own_local();
            let input = if index == 0 {
                self.field.set_rows(rows.start, first.field.values());
                first.summary
            } else {
                io.read_rows(slice, 0, 0.0, self.field.rows_mut(rows.clone()))?;
                io.scan(self.field.rows(rows.clone()))
            };
            let values = self.field.rows_mut(rows);
            let traits = self.work.traits.union(FieldTraits::of(values, &input));
            if traits != self.work.traits {
                return Err(Retry::Traits(traits));
            }
            let read = |offset, values: &mut [f32]| io.read_rows(slice, 0, offset, values).map(|()| io.scan(values));
            let centred = Centred::find(io, program, input, values, read)?;
            let exponent = |cells: Summary| Some(f64::from(cells.magnitude()).log2().floor()).filter(|e| e.is_finite());
            let common = self.members.iter().find_map(|member| exponent(member.scaled()));
            let scale = common.zip(exponent(centred.cells)).map_or(1.0, |(common, own)| (common - own).exp2());
            Normalization { scale, ..Normalization::PLAIN }.to_kernel(values);
            self.members.push(Member { input, centred, scale });
            self.extend(index);
        }
        Ok(())
    }

    /// Tells `done` of each slice as it is delivered. Returns the host memory, for the next batch.
    pub fn smooth(self, session: &mut Session, mut done: impl FnMut(Smoothed)) -> Result<Field> {
        let (job, slices) = (self.work.job, self.slices.clone());
        let parts: Vec<Part> = (0..slices.len()).map(|index| self.part(index)).collect();
        let all = self.members.iter().map(Member::scaled);
        let spreads = all.clone().map(|cells| job.settings.program.spread(&cells)).filter(|&spread| spread > 0.0);
        session.configure(job.settings_for_pass(job.iterations, self.work.traits));
        session.load(Cow::Owned(self.field), all.fold(Summary::EMPTY, Summary::merge))?;
        session.expect(job);
        spreads.for_each(|spread| session.narrow_spread(spread));
        let mut finished = self.work.finish(session, job.iterations, |iteration| {
            let position = (iteration * slices.len() as u64).saturating_sub(1);
            (slices.start + (position / job.iterations) as usize, (position % job.iterations + 1) as f64)
        })?;
        let mut effort = session.effort();
        finished.seams.clear();

        for ((slice, part), Member { input, centred, scale }) in slices.zip(parts).zip(self.members) {
            Normalization { scale: scale.recip(), ..Normalization::PLAIN }
                .to_kernel(finished.field.rows_mut(part.own_local()));
            let mut delivery = Delivery::new(SliceJob { slice, ..self.work }, job.iterations);
            delivery.deliver(&part, &mut finished, &centred)?;
            let (result, verdict) = delivery.finish(&Alone, input, effort);
            done(Smoothed { iterations: job.iterations, convergence: None, effort, input, result, verdict });
            effort = Effort { compute: Duration::ZERO, ..effort };
        }
        Ok(finished.field)
    }

    /// Member number `index`, as the one part of its slice.
    fn part(&self, index: usize) -> Part {
        let rows = self.work.io.shape.rows;
        Part::whole_at(rows, index * (rows + 2 * self.halo) + self.halo, self.field.shape().rows)
    }

    /// Fills the halos of member number `index`.
    fn extend(&mut self, index: usize) {
        let Shape { rows, cols } = self.work.io.shape;
        let (top, halo) = (self.part(index).local(0), self.halo as isize);
        for row in (-halo..0).chain(rows as isize..rows as isize + halo) {
            let source = top + self.work.job.settings.program.boundary.y.source(row, rows).expect("it is periodic");
            self.field
                .values_mut()
                .copy_within(source * cols..(source + 1) * cols, top.wrapping_add_signed(row) * cols);
        }
    }
}
