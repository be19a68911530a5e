//! Every kernel against known answers and against the reference.

mod kernels;
mod known_answers;
mod leaps;
mod travel;

use std::{borrow::Cow, io::Write, sync::LazyLock};

use super::{Engine, Settings, Strategy, check::Check};
use crate::engine::{
    device::{
        Backend, DeviceChoice, DeviceInfo, Fallback,
        cpu::Cpu,
        gpu::{Gpu, Overrides},
    },
    field::{Field, Pattern, Shape},
    operator::{Axes, Boundary, Missing, Operator, Stencil, Taps},
};

/// The best adapter with `switches` applied, where there is one. In CI there must be.
fn gpu(switches: &str) -> Option<Box<dyn Backend>> {
    static ADAPTER: LazyLock<Option<DeviceInfo>> = LazyLock::new(|| {
        let adapter = DeviceChoice::Gpu.resolve(Fallback::Software).ok();
        if adapter.is_none() {
            assert!(std::env::var_os("CI").is_none(), "CI needs a wgpu adapter, such as lavapipe");
            writeln!(std::io::stderr(), "skipped: the shaders, since there is no wgpu adapter").unwrap();
        }
        adapter
    });
    let mut overrides = Overrides::default();
    overrides.apply(switches).unwrap();
    Some(Box::new(Gpu::open_with(ADAPTER.as_ref()?, overrides).unwrap()))
}

fn cpu() -> Box<dyn Backend> {
    Box::new(Cpu::new())
}

fn devices(switches: &str) -> impl Iterator<Item = Box<dyn Backend>> {
    [Some(cpu()), gpu(switches)].into_iter().flatten()
}

fn gaussian(sigma: [f64; 2], boundary: [Boundary; 2]) -> Operator {
    let [x, y] = sigma.map(|sigma| Taps::gaussian(Some(sigma), None).unwrap());
    Operator {
        stencil: Stencil::Gaussian(Axes { x, y }),
        boundary: Axes { x: boundary[0], y: boundary[1] },
        missing: Missing::Normalize,
    }
}

fn noise(rows: usize, cols: usize) -> Field {
    Pattern::Noise.generate(Shape::new(rows, cols)).unwrap()
}

/// Noise around 3, with about a third of the cells and one solid block missing.
fn holed(rows: usize, cols: usize) -> Field {
    let (values, holes) = (noise(rows, cols), noise(rows + 1, cols));
    let missing = |row, col| holes.get(row + 1, col) < -0.4 || (row < rows / 2 && (cols / 3..cols / 2).contains(&col));
    Field::from_fn(values.shape(), |row, col| if missing(row, col) { f32::NAN } else { 3.0 + values.get(row, col) })
}

fn loaded(backend: Box<dyn Backend>, field: &Field, operator: &Operator, strategy: Strategy) -> Engine {
    let mut engine = Engine::new(backend, Settings::new(operator.clone(), strategy));
    engine.load(Cow::Borrowed(field)).unwrap();
    engine
}

fn present(engine: &mut Engine) -> Field {
    engine.read(engine.shape().whole()).unwrap()
}

/// Holds the engine's present to the reference, within `tolerance` or the default.
#[track_caller]
fn assert_parity(engine: &mut Engine, start: &Field, tolerance: Option<f64>) {
    let check = Check { tolerance, ..engine.check() };
    let (verdict, _) = check.compare(start.shape().whole(), start, &present(engine));
    let Settings { operator, strategy, .. } = engine.settings();
    assert!(
        verdict.passed(),
        "{verdict:?}: {strategy} on {}, {} for {} iterations, radius {:?}, {:?}, {:?} (masked: {})",
        engine.device().name,
        start.shape(),
        engine.iteration(),
        operator.radius(),
        operator.boundary,
        operator.missing,
        check.masked,
    );
}
