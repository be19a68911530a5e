//! Running statements. Lanes that branch apart take their paths in turn, and join again where the paths do.

use naga::valid::FunctionInfo;
use naga::{
    AtomicFunction, Barrier, Block, Expression, Function, Handle, ScalarKind, Span, Statement, SwitchCase, SwitchValue,
};

use super::arithmetic::{greatest, least};
use super::layout::{PRIVATE, pointer};
use super::machine::{Frame, Lanes, Machine, Outcome, Stop, Value};
use super::memory::Update;

/// The lanes that have left a block by `break` and by `continue`.
#[derive(Default)]
struct Jumps {
    broken: Lanes,
    continued: Lanes,
}

fn join(mut lanes: Lanes, others: Lanes) -> Lanes {
    lanes.extend(others);
    lanes.sort();
    lanes
}

impl<'a> Machine<'a> {
    pub fn call(
        &mut self,
        function: &'a Function,
        info: &'a FunctionInfo,
        arguments: Vec<Value>,
        active: Lanes,
    ) -> Outcome<Value> {
        let (stack, lanes) = (self.private.len(), self.lanes);
        let result_words = function.result.as_ref().map_or(0, |result| self.layout.size(result.ty));
        self.spend(result_words + function.expressions.len() / lanes)?;
        let (values, returned) = (vec![None; function.expressions.len()], vec![0; result_words * lanes]);
        let mut frame = Frame { function, info, arguments, locals: Vec::new(), values, returned };
        for (_, local) in function.local_variables.iter() {
            let words = self.layout.size(local.ty);
            self.spend(words)?;
            frame.locals.push(pointer(PRIVATE, self.private.len() / lanes));
            let first = local.init.map(|init| self.value(&mut frame, init)).transpose()?;
            self.private.extend_from_slice(&first.unwrap_or_else(|| vec![0; words * lanes].into()));
        }
        self.run(&mut frame, &function.body, active, &mut Jumps::default())?;
        self.private.truncate(stack);
        Ok(frame.returned.into())
    }

    /// Returns the lanes that reach the end of `block`.
    fn run(&mut self, frame: &mut Frame<'a>, block: &'a Block, mut active: Lanes, jumps: &mut Jumps) -> Outcome<Lanes> {
        for (statement, &span) in block.span_iter() {
            if active.is_empty() {
                break;
            }
            self.spend(1)?;
            active = match statement {
                Statement::Block(inner) => self.run(frame, inner, active, jumps)?,
                Statement::If { condition, accept, reject } => {
                    let (accepted, rejected) = self.split(frame, *condition, active)?;
                    self.part(&rejected, span);
                    let accepted = self.run(frame, accept, accepted, jumps)?;
                    self.part(&accepted, span);
                    join(accepted, self.run(frame, reject, rejected, jumps)?)
                }
                Statement::Switch { selector, cases } => {
                    let selectors = self.value(frame, *selector)?;
                    self.part(&active, span);
                    self.switch(frame, &selectors, cases, active, jumps)?
                }
                Statement::Loop { body, continuing, break_if } => {
                    self.repeat(frame, [body, continuing], *break_if, active)?
                }
                Statement::Break | Statement::Continue => {
                    self.part(&active, span);
                    let is_break = matches!(statement, Statement::Break);
                    (if is_break { &mut jumps.broken } else { &mut jumps.continued }).extend(active);
                    Lanes::new()
                }
                Statement::Return { value } => {
                    self.part(&active, span);
                    let value = value.map(|value| self.value(frame, value)).transpose()?.unwrap_or_default();
                    for (returned, row) in frame.returned.chunks_mut(self.lanes).zip(value.chunks(self.lanes)) {
                        active.iter().for_each(|&lane| returned[lane] = row[lane]);
                    }
                    Lanes::new()
                }
                _ => self.perform(frame, statement, span, &active).map(|()| active)?,
            };
        }
        Ok(active)
    }

    /// The lanes in which `condition` holds, and the others.
    fn split(&mut self, frame: &mut Frame<'a>, condition: Handle<Expression>, lanes: Lanes) -> Outcome<(Lanes, Lanes)> {
        let holds = self.value(frame, condition)?;
        Ok(lanes.into_iter().partition(|&lane| holds[lane] != 0))
    }

    fn part(&mut self, lanes: &[usize], span: Span) {
        if span.is_defined() {
            lanes.iter().for_each(|&lane| self.parted_at[lane] = span);
        }
    }

    fn switch(
        &mut self,
        frame: &mut Frame<'a>,
        selectors: &[u32],
        cases: &'a [SwitchCase],
        active: Lanes,
        outer: &mut Jumps,
    ) -> Outcome<Lanes> {
        let case_of = |lane: usize| {
            let word = selectors[lane];
            let values = [SwitchValue::U32(word), SwitchValue::I32(word as i32), SwitchValue::Default];
            values.into_iter().find_map(|value| cases.iter().position(|case| case.value == value))
        };
        let chosen: Vec<_> = active.into_iter().map(|lane| (lane, case_of(lane))).collect();
        let (mut jumps, mut falling) = (Jumps::default(), Lanes::new());
        for (index, case) in cases.iter().enumerate() {
            self.spend(2)?;
            let own = chosen.iter().filter(|(_, case)| *case == Some(index)).map(|&(lane, _)| lane).collect();
            falling = self.run(frame, &case.body, join(own, falling), &mut jumps)?;
            if !case.fall_through {
                jumps.broken.append(&mut falling);
            }
        }
        outer.continued.extend(jumps.continued);
        Ok(join(jumps.broken, falling))
    }

    fn repeat(
        &mut self,
        frame: &mut Frame<'a>,
        [body, continuing]: [&'a Block; 2],
        break_if: Option<Handle<Expression>>,
        mut active: Lanes,
    ) -> Outcome<Lanes> {
        let mut jumps = Jumps::default();
        while !active.is_empty() {
            self.spend(1)?;
            active = join(self.run(frame, body, active, &mut jumps)?, std::mem::take(&mut jumps.continued));
            active = self.run(frame, continuing, active, &mut jumps)?;
            if let Some(condition) = break_if.filter(|_| !active.is_empty()) {
                let leaving;
                (leaving, active) = self.split(frame, condition, active)?;
                self.part(&leaving, frame.function.expressions.get_span(condition));
                jumps.broken.extend(leaving);
            }
        }
        Ok(join(jumps.broken, active))
    }

    /// A statement after which all the `active` lanes go on.
    fn perform(&mut self, frame: &mut Frame<'a>, statement: &Statement, span: Span, active: &[usize]) -> Outcome<()> {
        let (result, value) = match *statement {
            Statement::Emit(ref handles) => {
                return handles.clone().try_for_each(|handle| self.emit(frame, handle, active).map(drop));
            }
            Statement::Store { pointer, value } => {
                let (pointers, value) = (self.value(frame, pointer)?, self.value(frame, value)?);
                return self.store(&pointers, &value, self.is_atomic(frame, pointer), active, span);
            }
            Statement::ControlBarrier(barrier) if !barrier.contains(Barrier::SUB_GROUP) => {
                return self.meet(barrier, span, active);
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let (pointers, words) = (self.value(frame, pointer)?, self.layout.words(self.type_of(frame, result)));
                self.meet(Barrier::WORK_GROUP, span, active)?;
                let value = self.load(&pointers, words, false, active, span)?;
                self.meet(Barrier::WORK_GROUP, span, active)?;
                (Some(result), value)
            }
            Statement::Call { function, ref arguments, result } => {
                let arguments =
                    arguments.iter().map(|&argument| self.value(frame, argument)).collect::<Outcome<_>>()?;
                let (module, info) = (self.layout.module, self.info);
                (result, self.call(&module.functions[function], &info[function], arguments, active.to_vec())?)
            }
            Statement::Atomic { pointer, fun, value, result } => {
                // What an exchange leaves depends on the order even if its result is dropped.
                let is_observed = matches!(fun, AtomicFunction::Exchange { .. })
                    || result.is_some_and(|result| frame.info[result].ref_count > 0);
                (result, self.atomic(frame, Update { function: fun, is_observed }, [pointer, value], span, active)?)
            }
            Statement::SubgroupBallot { result, predicate } => {
                let votes = predicate.map(|predicate| self.value(frame, predicate)).transpose()?;
                (Some(result), self.ballot(&votes.unwrap_or_else(|| self.uniform(&[1])), active))
            }
            Statement::SubgroupGather { mode, argument, result } => {
                let own = self.value(frame, argument)?;
                (Some(result), self.gather(frame, mode, &own, active)?)
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                let own = self.value(frame, argument)?;
                (Some(result), self.collect((op, collective_op), self.kind_of(frame, argument), &own, active))
            }
            _ => return Err(Stop::Unsupported(span)),
        };
        if let Some(result) = result {
            frame.values[result.index()] = Some(value);
        }
        Ok(())
    }

    fn meet(&mut self, barrier: Barrier, span: Span, active: &[usize]) -> Outcome<()> {
        if let Some(absent) = (0..self.lanes).find(|lane| active.get(*lane) != Some(lane)) {
            return Err(Stop::Divergence([self.origin(active[0], span), self.origin(absent, self.parted_at[absent])]));
        }
        self.memory.pass_barrier(barrier);
        Ok(())
    }

    fn atomic(
        &mut self,
        frame: &mut Frame<'a>,
        update @ Update { function, .. }: Update,
        [pointer, operand]: [Handle<Expression>; 2],
        span: Span,
        active: &[usize],
    ) -> Outcome<Value> {
        let kind: ScalarKind = self.kind_of(frame, operand);
        let (pointers, operands) = (self.value(frame, pointer)?, self.value(frame, operand)?);
        let expected = match function {
            AtomicFunction::Exchange { compare: Some(expected) } => Some(self.value(frame, expected)?),
            _ => None,
        };
        let mut olds = vec![0; self.lanes];
        for turn in 0..active.len() {
            let lane = active[if self.is_reversed { active.len() - 1 - turn } else { turn }];
            let operand = operands[lane];
            let apply = |old: u32| match function {
                AtomicFunction::Add => old.wrapping_add(operand),
                AtomicFunction::Subtract => old.wrapping_sub(operand),
                AtomicFunction::And => old & operand,
                AtomicFunction::ExclusiveOr => old ^ operand,
                AtomicFunction::InclusiveOr => old | operand,
                AtomicFunction::Min => least(kind, old, operand),
                AtomicFunction::Max => greatest(kind, old, operand),
                _ if expected.as_ref().is_some_and(|expected| expected[lane] != old) => old,
                AtomicFunction::Exchange { .. } => operand,
            };
            olds[lane] = self.memory.atomic_update(pointers[lane], self.origin(lane, span), update, apply);
        }
        let exchanged =
            expected.iter().flat_map(|expected| olds.iter().zip(&**expected).map(|(a, b)| u32::from(a == b)));
        Ok(olds.iter().copied().chain(exchanged).collect())
    }
}
