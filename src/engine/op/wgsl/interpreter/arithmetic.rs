//! WGSL's operators and built-in functions, on the bits of their operands. An `f64` is held as an `f32`.
//!
//! An operand is its first component in every lane, then its second, and so on. A scalar is repeated to fit a vector.

use half::f16;
use naga::{BinaryOperator, Literal, MathFunction, ScalarKind, UnaryOperator};

use super::packing::{self, extract_bits};

fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}

/// Applies `operation` to each component of up to four `operands`.
pub fn each<const N: usize>(operands: [&[u32]; N], operation: impl Fn([u32; N]) -> u32) -> Vec<u32> {
    let len = operands.iter().map(|operand| operand.len()).max().unwrap_or(0);
    let stretched = operands.map(|operand| (operand.len() < len).then(|| operand.repeat(len / operand.len())));
    let operands: [&[u32]; N] = std::array::from_fn(|index| stretched[index].as_deref().unwrap_or(operands[index]));
    (0..len).map(|word| operation(std::array::from_fn(|index| operands[index][word]))).collect()
}

fn each_float<const N: usize>(operands: [&[u32]; N], operation: impl Fn([f32; N]) -> f32) -> Vec<u32> {
    each(operands, |words| operation(words.map(float)).to_bits())
}

pub fn literal(literal: Literal) -> Option<u32> {
    match literal {
        Literal::F32(value) => Some(value.to_bits()),
        Literal::F64(value) => Some((value as f32).to_bits()),
        Literal::U32(value) => Some(value),
        Literal::I32(value) => Some(value as u32),
        Literal::Bool(value) => Some(value.into()),
        _ => None,
    }
}

pub fn convert(word: u32, from: ScalarKind, to: ScalarKind) -> u32 {
    use ScalarKind::{Bool, Float, Sint, Uint};
    match (from, to) {
        (Float, Bool) => (float(word) != 0.0).into(),
        (Float, Sint) => float(word) as i32 as u32,
        (Float, Uint) => float(word) as u32,
        (Sint, Float) => (word as i32 as f32).to_bits(),
        (Uint | Bool, Float) => (word as f32).to_bits(),
        (_, Bool) => (word != 0).into(),
        _ => word,
    }
}

pub fn unary(operator: UnaryOperator, kind: ScalarKind, word: u32) -> u32 {
    match operator {
        UnaryOperator::Negate if kind == ScalarKind::Float => (-float(word)).to_bits(),
        UnaryOperator::Negate => word.wrapping_neg(),
        UnaryOperator::LogicalNot => word ^ 1,
        UnaryOperator::BitwiseNot => !word,
    }
}

fn is_less(kind: ScalarKind, a: u32, b: u32) -> bool {
    match kind {
        ScalarKind::Float => float(a) < float(b),
        ScalarKind::Sint => (a as i32) < (b as i32),
        _ => a < b,
    }
}

pub fn least(kind: ScalarKind, a: u32, b: u32) -> u32 {
    if is_less(kind, b, a) { b } else { a }
}

pub fn greatest(kind: ScalarKind, a: u32, b: u32) -> u32 {
    if is_less(kind, a, b) { b } else { a }
}

/// `kind` is that of the left operand.
pub fn binary(operator: BinaryOperator, kind: ScalarKind, a: u32, b: u32) -> u32 {
    use BinaryOperator::*;
    let (is_float, is_signed) = (kind == ScalarKind::Float, kind == ScalarKind::Sint);
    let is_equal = || if is_float { float(a) == float(b) } else { a == b };
    match operator {
        Add if is_float => (float(a) + float(b)).to_bits(),
        Subtract if is_float => (float(a) - float(b)).to_bits(),
        Multiply if is_float => (float(a) * float(b)).to_bits(),
        Divide if is_float => (float(a) / float(b)).to_bits(),
        Modulo if is_float => (float(a) % float(b)).to_bits(),
        Add => a.wrapping_add(b),
        Subtract => a.wrapping_sub(b),
        Multiply => a.wrapping_mul(b),
        Divide if is_signed => (a as i32).checked_div(b as i32).map_or(a, |quotient| quotient as u32),
        Divide => a.checked_div(b).unwrap_or(a),
        Modulo if is_signed => (a as i32).checked_rem(b as i32).unwrap_or(0) as u32,
        Modulo => a.checked_rem(b).unwrap_or(0),
        Equal => is_equal().into(),
        NotEqual => (!is_equal()).into(),
        Less => is_less(kind, a, b).into(),
        LessEqual => (is_less(kind, a, b) || is_equal()).into(),
        Greater => is_less(kind, b, a).into(),
        GreaterEqual => (is_less(kind, b, a) || is_equal()).into(),
        And | LogicalAnd => a & b,
        InclusiveOr | LogicalOr => a | b,
        ExclusiveOr => a ^ b,
        ShiftLeft => a.wrapping_shl(b),
        ShiftRight if is_signed => (a as i32).wrapping_shr(b) as u32,
        ShiftRight => a.wrapping_shr(b),
    }
}

/// Combines the components of a vector, in each of so many `lanes`.
pub fn fold(vector: &[u32], lanes: usize, combine: impl Fn(u32, u32) -> u32) -> Vec<u32> {
    let (first, rest) = vector.split_at(lanes);
    rest.chunks(lanes).fold(first.to_vec(), |sum, part| each([&sum, part], |[sum, word]| combine(sum, word)))
}

fn dot(kind: ScalarKind, a: &[u32], b: &[u32], lanes: usize) -> Vec<u32> {
    let products = each([a, b], |[a, b]| binary(BinaryOperator::Multiply, kind, a, b));
    fold(&products, lanes, |a, b| binary(BinaryOperator::Add, kind, a, b))
}

/// A matrix is its columns, one after the other.
pub fn transpose(matrix: &[u32], rows: usize, lanes: usize) -> Vec<u32> {
    (0..rows).flat_map(|row| matrix.chunks(lanes).skip(row).step_by(rows).flatten()).copied().collect()
}

/// `left` has so many `rows`. A vector is one row on the left, and one column on the right.
pub fn matrix_product(left: &[u32], rows: usize, right: &[u32], lanes: usize) -> Vec<u32> {
    let (lines, len) = (transpose(left, rows, lanes), left.len() / rows);
    let pairs = right.chunks(len).flat_map(|column| lines.chunks(len).map(move |line| (line, column)));
    pairs.flat_map(|(line, column)| dot(ScalarKind::Float, line, column, lanes)).collect()
}

/// By expansion along the first column of a square `matrix` with so many `rows`.
fn determinant(matrix: &[u32], rows: usize, lanes: usize) -> Vec<u32> {
    if rows == 1 {
        return matrix.to_vec();
    }
    let (first, rest) = matrix.split_at(rows * lanes);
    first.chunks(lanes).enumerate().fold(vec![0; lanes], |sum, (row, factor)| {
        let others = rest.chunks(lanes).enumerate().filter(|(index, _)| index % rows != row);
        let minor: Vec<u32> = others.flat_map(|(_, element)| element).copied().collect();
        let sign = if row % 2 == 0 { 1.0 } else { -1.0 };
        each_float([&sum, factor, &determinant(&minor, rows - 1, lanes)], |[sum, x, minor]| sum + sign * x * minor)
    })
}

/// The power of two that leaves a fraction from ½ to 1. As an `f64`, no `f32` is subnormal.
fn exponent(x: f32) -> i32 {
    if x == 0.0 || !x.is_finite() { 0 } else { (f64::from(x.abs()).to_bits() >> 52) as i32 - 1022 }
}

/// `None` for one that WGSL does not have. `kind` is that of the first operand, which stands in for absent ones.
pub fn math(function: MathFunction, kind: ScalarKind, [a, b, c, d]: [&[u32]; 4], lanes: usize) -> Option<Vec<u32>> {
    use MathFunction::*;
    let (is_float, is_signed) = (kind == ScalarKind::Float, kind == ScalarKind::Sint);
    let of_float = |function: fn(f32) -> f32| each_float([a], |[x]| function(x));
    let of_bits = |function: fn(u32) -> u32| each([a], |[x]| function(x));
    let length = |vector: &[u32]| each_float([&dot(kind, vector, vector, lanes)], |[square]| square.sqrt());
    let mask = |offset: u32, count: u32| (((1u64 << count.min(32)) - 1) << offset.min(32)) as u32;
    Some(match function {
        Abs if is_float => of_float(f32::abs),
        Abs if is_signed => of_bits(|x| (x as i32).unsigned_abs()),
        Abs => a.to_vec(),
        Sign if is_float => of_float(|x| if x == 0.0 { 0.0 } else { x.signum() }),
        Sign => of_bits(|x| (x as i32).signum() as u32),
        Min => each([a, b], |[a, b]| least(kind, a, b)),
        Max => each([a, b], |[a, b]| greatest(kind, a, b)),
        Clamp => each([a, b, c], |[x, low, high]| least(kind, greatest(kind, x, low), high)),
        Saturate => of_float(|x| x.clamp(0.0, 1.0)),
        Cos => of_float(f32::cos),
        Cosh => of_float(f32::cosh),
        Sin => of_float(f32::sin),
        Sinh => of_float(f32::sinh),
        Tan => of_float(f32::tan),
        Tanh => of_float(f32::tanh),
        Acos => of_float(f32::acos),
        Asin => of_float(f32::asin),
        Atan => of_float(f32::atan),
        Asinh => of_float(f32::asinh),
        Acosh => of_float(f32::acosh),
        Atanh => of_float(f32::atanh),
        Atan2 => each_float([a, b], |[y, x]| y.atan2(x)),
        Radians => of_float(f32::to_radians),
        Degrees => of_float(f32::to_degrees),
        Ceil => of_float(f32::ceil),
        Floor => of_float(f32::floor),
        Round => of_float(f32::round_ties_even),
        Fract => of_float(|x| x - x.floor()),
        Trunc => of_float(f32::trunc),
        Modf => [of_float(f32::fract), of_float(f32::trunc)].concat(),
        Frexp => {
            let fraction = of_float(|x| (f64::from(x) * 2f64.powi(-exponent(x))) as f32);
            [fraction, of_bits(|x| exponent(float(x)) as u32)].concat()
        }
        QuantizeToF16 => of_float(|x| f16::from_f32(x).to_f32()),
        Ldexp => each([a, b], |[x, power]| (float(x) * 2f32.powi(power as i32)).to_bits()),
        Exp => of_float(f32::exp),
        Exp2 => of_float(f32::exp2),
        Log => of_float(f32::ln),
        Log2 => of_float(f32::log2),
        Pow => each_float([a, b], |[x, power]| x.powf(power)),
        Sqrt => of_float(f32::sqrt),
        InverseSqrt => of_float(|x| x.sqrt().recip()),
        Fma => each_float([a, b, c], |[x, y, z]| x * y + z),
        Mix => each_float([a, b, c], |[from, to, share]| from * (1.0 - share) + to * share),
        Step => each_float([a, b], |[edge, x]| f32::from(edge <= x)),
        SmoothStep => each_float([a, b, c], |[low, high, x]| {
            let share = ((x - low) / (high - low)).clamp(0.0, 1.0);
            share * share * (3.0 - 2.0 * share)
        }),
        Dot => dot(kind, a, b, lanes),
        Length => length(a),
        Distance => length(&each_float([a, b], |[a, b]| a - b)),
        Normalize => each_float([a, &length(a)], |[x, length]| x / length),
        Cross => {
            let turned = |vector: &[u32], by: usize| [&vector[by * lanes..], &vector[..by * lanes]].concat();
            each_float([&turned(a, 1), &turned(b, 2), &turned(a, 2), &turned(b, 1)], |[p, q, r, s]| p * q - r * s)
        }
        FaceForward => each_float([a, &dot(kind, b, c, lanes)], |[x, along]| if along < 0.0 { x } else { -x }),
        Reflect => each_float([a, b, &dot(kind, a, b, lanes)], |[x, normal, along]| x - 2.0 * along * normal),
        Refract => each_float([a, b, c, &dot(kind, a, b, lanes)], |[x, normal, ratio, along]| {
            let square = 1.0 - ratio * ratio * (1.0 - along * along);
            if square < 0.0 { 0.0 } else { ratio * x - (ratio * along + square.sqrt()) * normal }
        }),
        Determinant => determinant(a, (a.len() / lanes).isqrt(), lanes),
        Dot4I8Packed | Dot4U8Packed => {
            let bytes =
                |word| packing::convert(if function == Dot4I8Packed { Unpack4xI8 } else { Unpack4xU8 }, word, lanes);
            dot(kind, &bytes(a)?, &bytes(b)?, lanes)
        }
        CountTrailingZeros => of_bits(u32::trailing_zeros),
        CountLeadingZeros => of_bits(u32::leading_zeros),
        CountOneBits => of_bits(u32::count_ones),
        ReverseBits => of_bits(u32::reverse_bits),
        FirstTrailingBit => of_bits(|x| if x == 0 { u32::MAX } else { x.trailing_zeros() }),
        FirstLeadingBit => {
            each([a], |[x]| if is_signed && (x as i32) < 0 { !x } else { x }.checked_ilog2().unwrap_or(u32::MAX))
        }
        ExtractBits => each([a, b, c], |[x, offset, count]| extract_bits(x, offset, count, is_signed)),
        InsertBits => each([a, b, c, d], |[x, new, offset, count]| {
            (x & !mask(offset, count)) | (new.wrapping_shl(offset) & mask(offset, count))
        }),
        _ => packing::convert(function, a, lanes)?,
    })
}
