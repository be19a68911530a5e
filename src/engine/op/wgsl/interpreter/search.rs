//! Which workgroups are interpreted, in which orders, and what is made of the outcome.

use std::fmt;

use naga::valid::ModuleInfo;
use naga::{AddressSpace, Binding, BuiltIn, Handle, Span, Type, TypeInner};

use super::layout::{Layout, WORKGROUP, region};
use super::machine::{Machine, Outcome, Stop, Value};
use super::memory::{Inputs, Memory, Origin};
use crate::engine::op::wgsl::UserKernel;
use crate::engine::op::wgsl::hazard::{Actor, Cause, Hazard};
use crate::engine::op::wgsl::kernel::on_deep_stack;
use crate::engine::{Field, Result};

/// So many workgroups are always begun, and further ones only while the effort is less than this.
pub const FEWEST_WORKGROUPS: usize = 3;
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
    /// It found nothing, but did not get far enough to rule races out.
    Unfinished(Obstacle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    UnknownOperation { line: usize },
    TooLong,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownOperation { line } => write!(f, "line {line} has an operation that the search does not know"),
            Self::TooLong => f.write_str("a workgroup does too much"),
        }
    }
}

/// One of the orders that WGSL allows for atomic operations.
#[derive(Clone, Copy)]
struct Schedule {
    loads_are_stale: bool,
    is_reversed: bool,
}

/// What the workgroups did under one schedule.
struct Trace {
    /// What the buffers held after each workgroup that came to its end.
    buffers: Vec<Vec<u32>>,
    end: Outcome<()>,
    suspect: Option<Stop>,
}

impl Trace {
    /// As far as both got.
    fn differs_from(&self, other: &Self) -> bool {
        let differ = |(&a, &b): (&u32, &u32)| (f32::from_bits(a) - f32::from_bits(b)).abs() > ROUNDING;
        self.buffers.iter().zip(&other.buffers).any(|(own, others)| own.iter().zip(others).any(differ))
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
        if let Some(hazard) = self.hazard_in(&first) {
            return Search::Found(hazard);
        }
        let mut obstacle = self.obstacle_in(&first);
        if let Some(suspect) = first.suspect {
            for is_reversed in [false, true] {
                let other = self.trace(Schedule { loads_are_stale: true, is_reversed });
                let confirmed = || self.hazard(suspect).filter(|_| other.differs_from(&first));
                if let Some(hazard) = self.hazard_in(&other).or_else(confirmed) {
                    return Search::Found(hazard);
                }
                obstacle = obstacle.or(self.obstacle_in(&other));
            }
        }
        obstacle.map_or(Search::Clear, Search::Unfinished)
    }

    fn hazard_in(&self, trace: &Trace) -> Option<Hazard> {
        self.hazard(trace.end.err()?)
    }

    fn obstacle_in(&self, trace: &Trace) -> Option<Obstacle> {
        match trace.end {
            Err(Stop::Unsupported(span)) => Some(Obstacle::UnknownOperation { line: self.line(span) }),
            Err(Stop::TooLong) if trace.buffers.len() < FEWEST_WORKGROUPS => Some(Obstacle::TooLong),
            _ => None,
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
        let inputs = Inputs {
            params: &params,
            weights: bytemuck::cast_slice(weights),
            source: bytemuck::cast_slice(source.values()),
        };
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
        let (mut buffers, mut last_race, mut end) = (Vec::new(), None, Ok(()));
        for workgroup in self.workgroups() {
            end = self.run(&mut machine, workgroup);
            if end.is_err() {
                break;
            }
            // After each, since the next may stop with its stores half made.
            let words;
            (words, last_race) = machine.memory.read_back();
            buffers.push(words);
            if buffers.len() >= FEWEST_WORKGROUPS && machine.effort() > USUAL_EFFORT {
                break;
            }
        }
        if !matches!(end, Err(Stop::Race(_) | Stop::Divergence(_))) {
            end = machine.memory.race.or(last_race).map_or(end, |race| Err(Stop::Race(race)));
        }
        Trace { buffers, end, suspect: machine.memory.suspect().map(Stop::Race) }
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
        let actor = |Origin { workgroup, lane, span }| Actor {
            invocation: self.local_id(lane as u32),
            workgroup,
            line: self.line(span),
        };
        Some(Hazard { cause, actors: origins.map(actor), axes: self.kernel.axes() })
    }
}
