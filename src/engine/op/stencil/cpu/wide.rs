//! A separable filter of any width: along a volume's leading dimensions, across rows, and along them.

use super::covers::Covers;
use super::lead::Leads;
use super::planar::Planar;
use super::rows::{Finish, Input, Layout, Sums, hold};
use crate::engine::cells::Cells;
use crate::engine::device::Cache;
use crate::engine::device::cpu::flat::{Neighbours, keep_flat};
use crate::engine::device::cpu::symmetric::Summation;
use crate::engine::op::missing::cpu::{Channel, refine_covers, settle_sums};
use crate::engine::op::stencil::{Direct, Setup};
use crate::engine::op::{Taps, Volume};
use crate::engine::{Axes, Boundary, Field, Result, Shape};

/// A volume goes in blocks along its outermost dimension, of which only one waits in memory. A block has at least
/// this many cells, and at most this share of a larger volume.
const FEWEST_BLOCK_CELLS: usize = 1 << 18;
const FEWEST_BLOCKS: usize = 4;
/// Each block also loads the slices around it, which matters little to one that is this long.
const BLOCK_LEN: usize = 16;

/// What the filter keeps from one iteration, or one slice, to the next.
#[derive(Default)]
pub struct Wide {
    covers: Option<Covers>,
    /// The filter that they are of. Two can take turns on one working field, as a smoothing and its background do.
    covers_of: Option<(Axes<Taps>, Axes<Boundary>, Option<Volume>)>,
    /// For the results along leading dimensions.
    idle: Vec<Field>,
}

impl Wide {
    pub fn kept_in(cache: &mut Cache) -> Result<&mut Self> {
        cache.get(&(), || Ok(Self::default()))
    }

    /// One of many iterations. Cells may be missing only as a `setup` says.
    pub fn filter(&mut self, source: &Field, target: &mut Field, direct: Direct, setup: Option<&Setup>) -> Result<()> {
        let (missing, shape) = (setup.and_then(Setup::missing), source.shape());
        let is_precise = setup.is_some_and(|setup| setup.precise_covers);
        if missing.is_some() {
            let own = Some((direct.taps.clone(), direct.boundary, direct.volume.cloned()));
            if self.covers_of != own {
                (self.covers, self.covers_of) = (None, own);
            }
        }
        let layout =
            Layout::plain(Shape::new(direct.volume.map_or(shape.rows, |volume| volume.slice_rows), shape.cols));
        let mut sum = |channel: Option<Channel>, out: &mut Field, finish: &(dyn Fn(&mut Sums, &mut [f32]) + Sync)| {
            let input = channel.map_or(Input::of(source), |channel| Input::of(source).channel(channel));
            let finish = &|sums: &mut Sums, out: Cells<&mut [u8]>| finish(sums, bytemuck::cast_slice_mut(out.bytes));
            filter(&[input], layout, direct, Cells::of_f32_mut(out.values_mut()), &mut self.idle, finish)
        };
        let make = |covers: &mut Field| {
            sum(Some(Channel::Mask), covers, &|sums, out| out.copy_from_slice(sums.values))?;
            if is_precise {
                sum(Some(Channel::Holes), covers, &|holes, out| refine_covers(out, holes.values))?;
            }
            Ok(())
        };
        let covers = missing.map(|rule| Covers::of(&mut self.covers, source, rule, is_precise, make)).transpose()?;

        let is_free = direct.free_rows(shape.rows);
        sum(missing.map(|_| Channel::Values), target, &|&mut Sums { row, col, ref mut values, .. }, out| {
            let old = &source.row(row)[col..col + out.len()];
            if let Some((rule, covers)) = missing.zip(covers) {
                settle_sums(rule, old, values, &covers.row(row)[col..]);
                keep_flat(values, Neighbours::of(source, row), col, 1);
            }
            hold(values, old, col, if is_free(row) { direct.free.col_range() } else { 0..0 });
            out.copy_from_slice(values);
        })
    }
}

/// Makes `out` from the cells as they are, or from one or two of their channels. It works in the `idle` fields.
pub fn filter(
    inputs: &[Input],
    layout: Layout,
    direct: Direct,
    mut out: Cells<&mut [u8]>,
    idle: &mut Vec<Field>,
    finish: Finish,
) -> Result<()> {
    let needs_differences = inputs[0].channel.is_none() && !out.kind.is_coarser_than_f32();
    let summation = if needs_differences { Summation::Differences } else { Summation::Products };
    let planar = Planar::new(layout, direct.taps.as_ref(), direct.boundary, summation);
    let Some(volume) = direct.volume else { return planar.filter(inputs, out, finish) };

    let leads = Leads::new(volume, out.count() / layout.cells(), summation);
    let outermost = leads.outermost();
    let step_cells = outermost.stride * layout.width();
    let block_len = (outermost.len / FEWEST_BLOCKS).min(BLOCK_LEN.max(outermost.taps.radius() / 4));
    let block_len = block_len.max(FEWEST_BLOCK_CELLS.div_ceil(step_cells));
    for first in (0..outermost.len).step_by(block_len) {
        let block = first..outermost.len.min(first + block_len);
        let across = inputs.iter().map(|&input| leads.filter(input, layout.shape, block.clone(), idle));
        let across = across.collect::<Result<Vec<Field>>>()?;
        let as_input = |(field, input): (_, &Input)| Input { outside: input.outside, ..Input::of(field) };
        let out = out.part_mut(block.start * step_cells..block.end * step_cells);
        planar.filter(&Vec::from_iter(across.iter().zip(inputs).map(as_input)), out, &|sums, out| {
            sums.row += first * outermost.stride;
            finish(sums, out);
        })?;
        idle.extend(across);
    }
    Ok(())
}
