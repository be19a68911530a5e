//! Several small slices that visit a GPU as one tall field.
//!
//! Each has a halo of its own rows above and below, laid out by its boundary. A periodic extension
//! survives smoothing, so no slice sees another.

use std::{borrow::Cow, ops::Range, time::Duration};

use super::{
    centred::Centred,
    delivery::Delivery,
    ports::{Ports, buffer, uncancelled},
    report::Smoothed,
    setback::Setback,
    whole::Input,
};
use crate::engine::{
    Job, Result, Session,
    field::{Field, Shape, Summary, Texture},
    partition::Part,
    session::Effort,
    team::Alone,
    units::Units,
};

/// One slice of a batch.
struct Member {
    input: Summary,
    centred: Centred,
    /// A power of two that makes it about as large as the first, since they share one range.
    scale: f64,
}

impl Member {
    fn scaled(&self) -> Summary {
        Units { scale: self.scale.recip(), ..Units::PLAIN }.user_summary(self.centred.cells)
    }
}

pub struct Batch<'a, 'p> {
    job: &'a Job,
    ports: &'a Ports<'p>,
    slices: Range<usize>,
    /// The roughest that the halos are deep enough for.
    texture: Texture,
    halo: usize,
    field: Field,
    members: Vec<Member>,
}

impl<'a, 'p> Batch<'a, 'p> {
    pub fn new(
        job: &'a Job,
        ports: &'a Ports<'p>,
        slices: Range<usize>,
        texture: Texture,
        spare: Option<Field>,
    ) -> Result<Self> {
        let halo = job.settings.operator.halo(job.iterations, texture);
        let field = buffer(spare, Shape::new(slices.len() * (ports.shape.rows + 2 * halo), ports.shape.cols))?;
        Ok(Self { job, ports, slices, texture, halo, field, members: Vec::new() })
    }

    /// Reads the slices, of which the `first` is at hand.
    pub fn read(&mut self, first: &Input) -> Result<(), Setback> {
        let (ports, operator) = (self.ports, &self.job.settings.operator);
        for (index, slice) in self.slices.clone().enumerate() {
            uncancelled(ports.observer.progress(self.slices.start, 0.0))?;
            let rows = self.part(index).own_local();
            let input = if index == 0 {
                self.field.set_rows(rows.start, first.field.values());
                first.summary
            } else {
                ports.read_rows(slice, 0, 0.0, self.field.rows_mut(rows.clone()))?;
                ports.scan(self.field.rows(rows.clone()))
            };
            let values = self.field.rows_mut(rows);
            let texture = self.texture.union(Texture::of(values, &input));
            if texture != self.texture {
                return Err(Setback::Texture(texture));
            }
            let read =
                |offset, values: &mut [f32]| ports.read_rows(slice, 0, offset, values).map(|()| ports.scan(values));
            let centred = Centred::find(ports, operator, input, values, read)?;
            let exponent = |cells: Summary| Some(f64::from(cells.magnitude()).log2().floor()).filter(|e| e.is_finite());
            let common = self.members.iter().find_map(|member| exponent(member.scaled()));
            let scale = common.zip(exponent(centred.cells)).map_or(1.0, |(common, own)| (common - own).exp2());
            Units { scale, ..Units::PLAIN }.to_kernel(values);
            self.members.push(Member { input, centred, scale });
            self.extend(index);
        }
        Ok(())
    }

    /// Tells `done` of each slice as it is delivered. Returns the host memory, for the next batch.
    pub fn smooth(mut self, session: &mut Session, spare_bytes: u64, mut done: impl FnMut(Smoothed)) -> Result<Field> {
        let (job, ports, slices) = (self.job, self.ports, self.slices.clone());
        let parts: Vec<Part> = (0..slices.len()).map(|index| self.part(index)).collect();
        let all = self.members.iter().map(Member::scaled);
        let spreads = all.clone().map(|cells| job.settings.operator.spread(&cells)).filter(|&spread| spread > 0.0);
        session.configure(job.settings_for_pass(job.iterations, self.texture));
        session.load(Cow::Owned(self.field), all.fold(Summary::EMPTY, Summary::merge))?;
        spreads.for_each(|spread| session.narrow_spread(spread));
        ports.advance(session, job.iterations, None, |iteration| {
            let position = (iteration * slices.len() as u64).saturating_sub(1);
            (slices.start + (position / job.iterations) as usize, (position % job.iterations + 1) as f64)
        })?;
        let mut effort = session.effort();
        self.field = session.take_field()?;
        ports.collect(session)?;

        for ((slice, part), Member { input, centred, scale }) in slices.zip(parts).zip(self.members) {
            Units { scale: scale.recip(), ..Units::PLAIN }.to_kernel(self.field.rows_mut(part.own_local()));
            let mut delivery = Delivery::new(ports, job, slice, job.iterations, self.texture.holes, spare_bytes);
            delivery.deliver(&part, &mut self.field, &centred, &[])?;
            let (result, verdict) = delivery.finish(&Alone, input, effort);
            done(Smoothed { iterations: job.iterations, convergence: None, effort, input, result, verdict });
            effort = Effort { compute: Duration::ZERO, ..effort };
        }
        Ok(self.field)
    }

    /// Member number `index`, as the one part of its slice.
    fn part(&self, index: usize) -> Part {
        let rows = self.ports.shape.rows;
        Part::whole_at(rows, index * (rows + 2 * self.halo) + self.halo, self.field.shape().rows)
    }

    /// Fills the halos of member number `index`.
    fn extend(&mut self, index: usize) {
        let Shape { rows, cols } = self.ports.shape;
        let (top, halo) = (self.part(index).local(0), self.halo as isize);
        for row in (-halo..0).chain(rows as isize..rows as isize + halo) {
            let source = top + self.job.settings.operator.boundary.y.source(row, rows).expect("it is periodic");
            self.field
                .values_mut()
                .copy_within(source * cols..(source + 1) * cols, top.wrapping_add_signed(row) * cols);
        }
    }
}
