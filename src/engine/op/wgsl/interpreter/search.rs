//! Which workgroups are interpreted, in which orders, and what is made of the outcome.

use naga::valid::ModuleInfo;
use naga::{AddressSpace, Binding, BuiltIn, Handle, Span, Type, TypeInner};

use super::layout::{Layout, WORKGROUP, region};
use super::machine::{Machine, Outcome, Stop, Value};
use super::memory::{Memory, Origin};
use crate::engine::op::wgsl::UserKernel;
use crate::engine::op::wgsl::hazard::{Actor, Cause, Hazard};
use crate::engine::op::wgsl::kernel::on_deep_stack;
use crate::engine::{Field, Result};

/// So many workgroups are always begun, and further ones only while the effort is less than this.
const FEWEST_WORKGROUPS: usize = 3;
const USUAL_EFFORT: usize = 6_000_000;
/// Sums that are made in another order may differ by this much.
const ROUNDING: f32 = 1e-3;

/// What a kernel is given, at iteration 0.
#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    pub source: &'a Field,
    pub weights: &'a [f32],
    pub subgroup_size: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Search {
    Found(Hazard),
    Clear,
    /// Not even one workgroup came to its end, for this reason.
    Unfinished(String),
}

/// One of the orders that WGSL allows for atomic operations.
#[derive(Clone, Copy)]
struct Schedule {
    loads_are_stale: bool,
    is_reversed: bool,
}

/// What the workgroups did under one schedule.
struct Trace {
    /// `change` after each workgroup that came to its end.
    changes: Vec<u32>,
    /// What they left in the buffers, or why one stopped.
    end: Outcome<Vec<u32>>,
    suspect: Option<Stop>,
}

impl Trace {
    fn differs_from(&self, other: &Self) -> bool {
        let differ = |(&a, &b): (&u32, &u32)| (f32::from_bits(a) - f32::from_bits(b)).abs() > ROUNDING;
        let any_differ = |own: &[u32], others: &[u32]| own.iter().zip(others).any(differ);
        let have_same_workgroups = self.changes.len() == other.changes.len();
        any_differ(&self.changes, &other.changes)
            || matches!((&self.end, &other.end), (Ok(own), Ok(others)) if have_same_workgroups && any_differ(own, others))
    }
}

pub fn search(kernel: &UserKernel, dispatch: Dispatch) -> Result<Search> {
    on_deep_stack(kernel, || {
        let (module, info) = kernel.module()?;
        let searcher = Searcher { kernel, dispatch, layout: Layout::new(&module), info: &info };
        Ok(searcher.search())
    })
}

struct Searcher<'a> {
    kernel: &'a UserKernel,
    dispatch: Dispatch<'a>,
    layout: Layout<'a>,
    info: &'a ModuleInfo,
}

impl Searcher<'_> {
    fn search(&self) -> Search {
        let first = self.trace(Schedule { loads_are_stale: false, is_reversed: false });
        let hazard_in = |trace: &Trace| self.hazard(*trace.end.as_ref().err()?);
        let confirmed = || {
            let suspect = first.suspect?;
            [false, true].into_iter().find_map(|is_reversed| {
                let other = self.trace(Schedule { loads_are_stale: true, is_reversed });
                hazard_in(&other).or_else(|| if other.differs_from(&first) { self.hazard(suspect) } else { None })
            })
        };
        match (hazard_in(&first).or_else(confirmed), &first.end) {
            (Some(hazard), _) => Search::Found(hazard),
            _ if !first.changes.is_empty() => Search::Clear,
            (None, Err(Stop::Unsupported(span))) => {
                Search::Unfinished(format!("line {} has an operation that the search does not know", self.line(*span)))
            }
            (None, _) => Search::Unfinished("one workgroup does too much".to_owned()),
        }
    }

    /// Neighbours in the middle, and those at the corners and sides, which hang over the edges.
    fn workgroups(&self) -> Vec<[u32; 2]> {
        let [right, bottom] = self.kernel.workgroups(self.dispatch.source.shape()).map(|count| count - 1);
        let (x, y) = (right / 2, bottom / 2);
        let (next_x, next_y) = (right.min(x + 1), bottom.min(y + 1));
        let mut chosen = Vec::new();
        for group in
            [[x, y], [right, bottom], [next_x, y], [0, 0], [x, next_y], [right, y], [0, y], [x, bottom], [x, 0]]
        {
            if !chosen.contains(&group) {
                chosen.push(group);
            }
        }
        chosen
    }

    fn trace(&self, Schedule { loads_are_stale, is_reversed }: Schedule) -> Trace {
        let Dispatch { source, weights, subgroup_size } = self.dispatch;
        let params = [source.shape().rows, source.shape().cols, weights.len() / 2, 0].map(|count| count as u32);
        let inputs = [&params[..], bytemuck::cast_slice(weights), bytemuck::cast_slice(source.values())];
        let lanes = self.block().iter().product::<u32>() as usize;
        let mut machine = Machine {
            layout: &self.layout,
            info: self.info,
            lanes,
            subgroup_size,
            is_reversed,
            workgroup: [0; 2],
            memory: Memory::new(inputs, loads_are_stale),
            private: Vec::new(),
            parted_at: vec![Span::UNDEFINED; lanes],
            effort: 0,
        };
        let mut changes = Vec::new();
        let mut end = Ok(());
        for workgroup in self.workgroups() {
            if end.is_err() || (changes.len() >= FEWEST_WORKGROUPS && machine.effort() > USUAL_EFFORT) {
                break;
            }
            end = self.run(&mut machine, workgroup).map(|()| changes.push(machine.memory.change()));
        }
        let end = end.and_then(|()| {
            let written = machine.memory.read_back();
            machine.memory.race.map_or(Ok(written), |race| Err(Stop::Race(race)))
        });
        Trace { changes, end, suspect: machine.memory.suspect.map(Stop::Race) }
    }

    fn run(&self, machine: &mut Machine, workgroup: [u32; 2]) -> Outcome<()> {
        let (module, info) = (machine.layout.module, machine.info);
        machine.workgroup = workgroup;
        machine.memory.begin_workgroup();
        machine.private.clear();
        machine.spend(self.layout.private_words)?;
        for (_, global) in module.global_variables.iter().filter(|(_, global)| global.space == AddressSpace::Private) {
            let first = global.init.map(|init| machine.constant(init)).transpose()?;
            let first = machine.uniform(&first.unwrap_or_else(|| vec![0; self.layout.size(global.ty)]));
            machine.private.extend_from_slice(&first);
        }
        let function = &module.entry_points[0].function;
        let arguments = function.arguments.iter().map(|own| self.argument(machine, own.ty, own.binding.as_ref()));
        let arguments = arguments.map(Value::from).collect();
        machine.call(function, info.get_entry_point(0), arguments, (0..machine.lanes).collect()).map(drop)
    }

    /// A built-in value, or a struct of them.
    fn argument(&self, machine: &Machine, ty: Handle<Type>, binding: Option<&Binding>) -> Vec<u32> {
        if let TypeInner::Struct { members, .. } = &self.layout.module.types[ty].inner {
            return members.iter().flat_map(|own| self.argument(machine, own.ty, own.binding.as_ref())).collect();
        }
        let [across, down] = self.kernel.workgroups(self.dispatch.source.shape());
        let (block, group) = (self.block(), [machine.workgroup[0], machine.workgroup[1], 0]);
        let (lanes, size) = (machine.lanes as u32, machine.subgroup_size as u32);
        let word = |axis: usize, lane: u32| match binding {
            Some(Binding::BuiltIn(built_in)) => match built_in {
                BuiltIn::GlobalInvocationId => group[axis] * block[axis] + self.local_id(lane)[axis],
                BuiltIn::LocalInvocationId => self.local_id(lane)[axis],
                BuiltIn::LocalInvocationIndex => lane,
                BuiltIn::WorkGroupId => group[axis],
                BuiltIn::NumWorkGroups => [across, down, 1][axis],
                BuiltIn::NumSubgroups => lanes.div_ceil(size),
                BuiltIn::SubgroupId => lane / size,
                BuiltIn::SubgroupSize => size,
                BuiltIn::SubgroupInvocationId => lane % size,
                _ => block[axis],
            },
            _ => 0,
        };
        (0..self.layout.size(ty)).flat_map(|axis| (0..lanes).map(move |lane| word(axis, lane))).collect()
    }

    fn block(&self) -> [u32; 3] {
        self.layout.module.entry_points[0].workgroup_size
    }

    fn local_id(&self, lane: u32) -> [u32; 3] {
        let [width, height, _] = self.block();
        [lane % width, lane / width % height, lane / (width * height)]
    }

    fn line(&self, span: Span) -> usize {
        span.location(&self.kernel.source).line_number as usize
    }

    fn hazard(&self, stop: Stop) -> Option<Hazard> {
        let (cause, origins) = match stop {
            Stop::Race(race) => {
                let (cell, is_in_storage) = (self.layout.spell(race.pointer), region(race.pointer) != WORKGROUP);
                (Cause::Race { cell, is_in_storage, conflict: race.conflict }, race.origins)
            }
            Stop::Divergence(origins) => (Cause::DivergentBarrier, origins),
            Stop::Unsupported(_) | Stop::TooLong => return None,
        };
        let actor = |Origin { workgroup, lane, span }| {
            let [x, y, _] = self.local_id(lane as u32);
            Actor { invocation: [x, y], workgroup, line: self.line(span) }
        };
        Some(Hazard { cause, actors: origins.map(actor) })
    }
}
