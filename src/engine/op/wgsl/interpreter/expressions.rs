//! Evaluating an expression in every lane. Only active lanes touch memory; what the others get is never used.

use naga::{BinaryOperator, Expression, Handle, MathFunction, RelationalFunction, ScalarKind, TypeInner};

use super::arithmetic::{self, each};
use super::layout::{NOWHERE, WORKGROUP, offset, region};
use super::machine::{Frame, Machine, Outcome, Stop, Value};

impl<'a> Machine<'a> {
    /// The value that `handle` got when it was emitted. Constants and variables are never emitted.
    pub fn value(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Outcome<Value> {
        match &frame.values[handle.index()] {
            Some(value) => Ok(value.clone()),
            None => self.emit(frame, handle, &[]),
        }
    }

    pub fn emit(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>, active: &[usize]) -> Outcome<Value> {
        let value = self.evaluate(frame, handle, active)?;
        Ok(frame.values[handle.index()].insert(value).clone())
    }

    pub fn kind_of(&self, frame: &Frame<'a>, handle: Handle<Expression>) -> ScalarKind {
        self.type_of(frame, handle).scalar_kind().unwrap_or(ScalarKind::Uint)
    }

    /// The words of one of the module's own expressions, which naga has folded.
    pub fn constant(&self, handle: Handle<Expression>) -> Outcome<Vec<u32>> {
        let module = self.layout.module;
        let unsupported = Stop::Unsupported(module.global_expressions.get_span(handle));
        Ok(match &module.global_expressions[handle] {
            Expression::Literal(literal) => vec![arithmetic::literal(*literal).ok_or(unsupported)?],
            Expression::Constant(constant) => self.constant(module.constants[*constant].init)?,
            Expression::ZeroValue(ty) => vec![0; self.layout.size(*ty)],
            Expression::Splat { size, value } => self.constant(*value)?.repeat(*size as usize),
            Expression::Compose { components, .. } => {
                components.iter().map(|&part| self.constant(part)).collect::<Outcome<Vec<_>>>()?.concat()
            }
            _ => return Err(unsupported),
        })
    }

    fn evaluate(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>, active: &[usize]) -> Outcome<Value> {
        let (function, ty, lanes) = (frame.function, self.type_of(frame, handle), self.lanes);
        let (words, span) = (self.layout.words(ty), function.expressions.get_span(handle));
        let unsupported = Stop::Unsupported(span);
        self.spend(words)?;
        if ty.scalar_width() == Some(8) && ty.scalar_kind() != Some(ScalarKind::Float) {
            return Err(unsupported);
        }
        Ok(match function.expressions[handle] {
            Expression::Literal(literal) => self.uniform(&[arithmetic::literal(literal).ok_or(unsupported)?]),
            Expression::Constant(constant) => {
                self.uniform(&self.constant(self.layout.module.constants[constant].init)?)
            }
            Expression::ZeroValue(_) => vec![0; words * lanes].into(),
            Expression::FunctionArgument(index) => frame.arguments[index as usize].clone(),
            Expression::GlobalVariable(global) => self.uniform(&[self.layout.global(global)]),
            Expression::LocalVariable(local) => self.uniform(&[frame.locals[local.index()]]),
            Expression::Compose { ref components, .. } => {
                components.iter().map(|&part| self.value(frame, part)).collect::<Outcome<Vec<_>>>()?.concat().into()
            }
            Expression::Splat { size, value } => self.value(frame, value)?.repeat(size as usize).into(),
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.value(frame, vector)?;
                let parts = pattern[..size as usize].iter().flat_map(|&part| &vector[part as usize * lanes..][..lanes]);
                parts.copied().collect()
            }
            Expression::Access { base, index } => {
                let (whole, indices) = (self.value(frame, base)?, self.value(frame, index)?);
                self.element(self.type_of(frame, base), &whole, &indices)
            }
            Expression::AccessIndex { base, index } => {
                let (outer, base) = (self.type_of(frame, base), self.value(frame, base)?);
                match self.layout.member(outer, index as usize) {
                    Some(start) if is_pointer(outer) => base.iter().map(|at| at.saturating_add(start as u32)).collect(),
                    Some(start) => base[start * lanes..][..words * lanes].into(),
                    None => self.element(outer, &base, &vec![index; lanes]),
                }
            }
            Expression::Load { pointer } => {
                let pointers = self.value(frame, pointer)?;
                self.load(&pointers, words, self.is_atomic(frame, pointer), active, span)?
            }
            Expression::ArrayLength(array) => {
                let (stride, _) = self.layout.elements(self.type_of(frame, array));
                self.value(frame, array)?.iter().map(|&start| self.room_after(start, stride) as u32).collect()
            }
            Expression::Unary { op, expr } => {
                let kind = self.kind_of(frame, expr);
                self.value(frame, expr)?.iter().map(|&word| arithmetic::unary(op, kind, word)).collect()
            }
            Expression::Binary { op, left, right } => {
                let (kind, types) = (self.kind_of(frame, left), [left, right].map(|side| self.type_of(frame, side)));
                let (left, right) = (self.value(frame, left)?, self.value(frame, right)?);
                match product_rows(types).filter(|_| op == BinaryOperator::Multiply) {
                    Some(rows) => arithmetic::matrix_product(&left, rows, &right, lanes).into(),
                    None => each([&left, &right], |[a, b]| arithmetic::binary(op, kind, a, b)).into(),
                }
            }
            Expression::Select { condition, accept, reject } => {
                let (condition, accept) = (self.value(frame, condition)?, self.value(frame, accept)?);
                let operands = [&*condition, &accept, &self.value(frame, reject)?];
                each(operands, |[condition, accept, reject]| if condition != 0 { accept } else { reject }).into()
            }
            Expression::Relational { fun: RelationalFunction::All, argument } => {
                arithmetic::fold(&self.value(frame, argument)?, lanes, |a, b| a & b).into()
            }
            Expression::Relational { fun: RelationalFunction::Any, argument } => {
                arithmetic::fold(&self.value(frame, argument)?, lanes, |a, b| a | b).into()
            }
            Expression::Math { fun: MathFunction::Transpose, arg, .. } => {
                let (rows, _) = self.layout.elements(self.type_of(frame, arg));
                arithmetic::transpose(&self.value(frame, arg)?, rows, lanes).into()
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let [a, b, c, d] = [None, arg1, arg2, arg3].map(|other| self.value(frame, other.unwrap_or(arg)));
                arithmetic::math(fun, self.kind_of(frame, arg), [&a?, &b?, &c?, &d?], lanes).ok_or(unsupported)?.into()
            }
            Expression::As { expr, target } => {
                let from = self.kind_of(frame, expr);
                self.value(frame, expr)?.iter().map(|&word| arithmetic::convert(word, from, target.kind)).collect()
            }
            Expression::Bitcast { expr, .. } => {
                Some(self.value(frame, expr)?).filter(|bits| bits.len() == words * lanes).ok_or(unsupported)?
            }
            _ => return Err(unsupported),
        })
    }

    /// Indexes a value or a pointer of the type `outer`. As on a device, an index beyond a variable is brought within it.
    fn element(&self, outer: &TypeInner, base: &[u32], indices: &[u32]) -> Value {
        let (stride, count) = self.layout.elements(outer);
        let within = |index: u32| (index as usize).min(count.unwrap_or(1) - 1) * stride;
        if !is_pointer(outer) {
            let word = |word| (0..self.lanes).map(move |lane| base[(within(indices[lane]) + word) * self.lanes + lane]);
            return (0..stride).flat_map(word).collect();
        }
        let pointer = |(&start, &index): (&u32, &u32)| match region(start) {
            WORKGROUP.. => start.saturating_add(within(index) as u32),
            _ if (index as usize) < self.room_after(start, stride).min(count.unwrap_or(usize::MAX)) => {
                start + index * stride as u32
            }
            _ => NOWHERE,
        };
        base.iter().zip(indices).map(pointer).collect()
    }

    /// The elements of `stride` words from `start` to the end of its buffer.
    fn room_after(&self, start: u32, stride: usize) -> usize {
        self.memory.len(region(start)).saturating_sub(offset(start)) / stride
    }
}

fn is_pointer(ty: &TypeInner) -> bool {
    matches!(ty, TypeInner::Pointer { .. } | TypeInner::ValuePointer { .. })
}

/// The rows of the left operand, where a product of these is not made component by component.
fn product_rows(operands: [&TypeInner; 2]) -> Option<usize> {
    match operands {
        [TypeInner::Matrix { rows, .. }, TypeInner::Matrix { .. } | TypeInner::Vector { .. }] => Some(*rows as usize),
        [TypeInner::Vector { .. }, TypeInner::Matrix { .. }] => Some(1),
        _ => None,
    }
}
