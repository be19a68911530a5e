//! The arithmetic between filters, cell by cell. `shaders/pointwise/apply.wgsl` is its twin.

use rayon::prelude::*;
use serde::Serialize;

use crate::engine::device::Backend;
use crate::engine::device::cpu::flat::ROUNDING;
use crate::engine::device::gpu::{Gpu, parameters, shader};
use crate::engine::field::CELLS_PER_TASK;
use crate::engine::op::missing::cpu::{Channel, settle_cell};
use crate::engine::{Device, FieldId, Missing, Result, Span, Work, spans};

/// A weight beyond the edges that is less than this is only the rounding of the two sums that it is found from.
const LEAST_OUTSIDE: f32 = 1e-6;
const BLOCK: [u32; 2] = [64, 4];

/// What a cell becomes, given the cells of two other fields.
#[derive(Clone, Copy, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Pointwise {
    /// These three are f, m and 1 − m of the first.
    Values,
    Mask,
    Holes,
    /// G(m) with the weight beyond the `zero` edges added, where the first is G(1 − m).
    AddOutside,
    /// 0 where the first is missing.
    ZeroWhereMissing,
    /// The next iteration, where the two are G(f) and G(m).
    Settle(Missing),
    /// The variance of that, where the two are Σw²v and Σw. The cell stays as it is where Σw is not above 0.
    Variance(Missing),
    /// These four are missing where either of the two is.
    Product,
    GeometricMean,
    Hypotenuse,
    /// The sum of the two, each times its factor.
    Sum([f32; 2]),
    /// The second where the first is valid.
    Masked,
    /// The first over the second, or over its square. The cell stays as it is unless the second is above `least`.
    Quotient {
        least: f32,
        is_squared: bool,
        /// A cell that would change only by rounding stays. A GPU sees to that as the result leaves it.
        keeps_flat: bool,
    },
}

impl Pointwise {
    #[inline(always)]
    fn of(self, own: f32, first: f32, second: f32) -> f32 {
        match self {
            Self::Values => Channel::Values.of(first),
            Self::Mask => Channel::Mask.of(first),
            Self::Holes => Channel::Holes.of(first),
            Self::AddOutside if 1.0 - own - first > LEAST_OUTSIDE => 1.0 - first,
            Self::ZeroWhereMissing if first.is_nan() => 0.0,
            Self::AddOutside | Self::ZeroWhereMissing => own,
            Self::Settle(rule) => settle_cell(rule, own, first.into(), second.max(0.0).into()),
            Self::Variance(rule) => settle_cell(rule, own, first.into(), f64::from(second.max(0.0)).powi(2)),
            Self::Product => first * second,
            Self::GeometricMean => first.abs().sqrt() * second.abs().sqrt(),
            Self::Hypotenuse => (f64::from(first).powi(2) + f64::from(second).powi(2)).sqrt() as f32,
            Self::Sum([a, b]) => a * first + b * second,
            Self::Masked if first.is_nan() => first,
            Self::Masked => second,
            Self::Quotient { least, is_squared, keeps_flat } if second > least && !first.is_nan() => {
                let quotient = first / second / if is_squared { second } else { 1.0 };
                if keeps_flat && (quotient - own).abs() <= ROUNDING * own.abs() { own } else { quotient }
            }
            Self::Quotient { .. } => own,
        }
    }

    /// `first` and `second` in the shader's parameters.
    fn numbers(self) -> [f32; 2] {
        match self {
            Self::Sum(factors) => factors,
            Self::Quotient { least, is_squared, .. } => [least, is_squared.into()],
            _ => [0.0; 2],
        }
    }

    fn shader(self) -> PointwiseShader {
        let missing = if let Self::Settle(rule) | Self::Variance(rule) = self { Some(rule.name()) } else { None };
        PointwiseShader { function: self.into(), missing, least_outside: LEAST_OUTSIDE, block: BLOCK }
    }
}

#[derive(Debug, Serialize)]
struct PointwiseShader {
    function: &'static str,
    missing: Option<&'static str>,
    least_outside: f32,
    block: [u32; 2],
}

shader!(PointwiseShader, "pointwise/apply", BLOCK);

/// The three fields have one shape, and lie in the same slabs.
pub fn apply(device: &mut dyn Device, function: Pointwise, field: FieldId, others: [FieldId; 2]) -> Result<()> {
    apply_as(device, function, field, others, |span| span)
}

/// The same, with its span as `describe` makes it.
pub fn apply_as(
    device: &mut dyn Device,
    function: Pointwise,
    field: FieldId,
    others: [FieldId; 2],
    describe: impl Fn(Span) -> Span,
) -> Result<()> {
    let (start, bytes) = (spans::now(), 3 * device.shape(field).bytes());
    let span = || describe(Span { bytes, ..Span::since(start, "pointwise", Work::Support) });
    let cpu = match device.backend() {
        Backend::Gpu(gpu) => return launch(gpu, function, field, others, span()),
        Backend::Cpu(cpu) => cpu,
    };
    let mut next = cpu.grids[field].take_spare()?;
    let [own, first, second] = [field, others[0], others[1]].map(|id| cpu.grids[id].field.values());
    let cells = (next.values_mut(), own, first, second).into_par_iter().with_min_len(CELLS_PER_TASK);
    cells.for_each(|(next, &own, &first, &second)| *next = function.of(own, first, second));
    let grid = &mut cpu.grids[field];
    grid.spare = Some(std::mem::replace(&mut grid.field, next));
    cpu.spans.push(span());
    Ok(())
}

fn launch(gpu: &mut Gpu, function: Pointwise, field: FieldId, others: [FieldId; 2], span: Span) -> Result<()> {
    let next = gpu.grids[field].begin_pass(&mut gpu.context)?;
    let (kernel, layout) = (gpu.context.kernel(&function.shader())?, &gpu.grids[field].layout);
    let mut launches = Vec::new();
    for (index, slab) in layout.slabs().iter().enumerate() {
        let [own, first, second] = [field, others[0], others[1]].map(|id| &gpu.grids[id].cells[index]);
        let [a, b] = function.numbers().map(f32::to_bits);
        let parameters = parameters!(rows: slab.len, pitch: layout.pitch, first: a, second: b);
        let groups = [layout.pitch.div_ceil(BLOCK[0] as usize), slab.len.div_ceil(BLOCK[1] as usize)];
        launches.push(gpu.context.dispatch(&kernel, &[&next[index], own, first, second], parameters, groups));
    }
    gpu.grids[field].end_pass(next);
    gpu.context.run(span, &launches)
}

#[test]
fn every_variant_translates() {
    use Pointwise::*;
    let rules = [Missing::Normalize, Missing::Conserve, Missing::Fill].map(Settle);
    let mut variants = crate::engine::device::gpu::tests::Variants::default();
    [Values, Mask, Holes, AddOutside, ZeroWhereMissing, Variance(Missing::Normalize), Variance(Missing::Fill)]
        .into_iter()
        .chain(rules)
        .chain([
            Product,
            GeometricMean,
            Hypotenuse,
            Sum([1.0; 2]),
            Masked,
            Quotient { least: 0.0, is_squared: false, keeps_flat: false },
        ])
        .for_each(|own| variants.add(&own.shader()));
    variants.assert_translate("pointwise");
}
