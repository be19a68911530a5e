//! Every kernel against known answers and against the reference.

mod diffusion;
mod holes;
mod kernels;
mod known_answers;
mod leaps;
mod realistic;
mod runs;
mod sphere;
mod volumes;

use std::{borrow::Cow, io::Write, sync::LazyLock};

use super::{
    Session, Settings, Strategy,
    check::{Check, reference},
    device::{
        Device, DeviceChoice, DeviceInfo, Fallback,
        cpu::Cpu,
        gpu::{Gpu, Overrides},
    },
    field::{Axes, Field, Pattern, Shape},
    op::{Boundary, Missing, Operator, Stencil, Taps},
    session::{Moment, unwatched},
};

/// The best adapter with `switches` applied, where there is one. In CI there must be.
pub fn gpu(switches: &str) -> Option<Box<dyn Device>> {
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
    Some(Box::new(Gpu::open(ADAPTER.as_ref()?, overrides).unwrap()))
}

pub fn cpu() -> Box<dyn Device> {
    Box::new(Cpu::new())
}

pub fn devices(switches: &str) -> impl Iterator<Item = Box<dyn Device>> {
    [Some(cpu()), gpu(switches)].into_iter().flatten()
}

pub fn gaussian(sigma: [f64; 2], boundary: [Boundary; 2]) -> Operator {
    let [x, y] = sigma.map(|sigma| Taps::gaussian(Some(sigma), None).unwrap());
    Operator {
        stencil: Stencil::Gaussian(Axes { x, y }),
        boundary: Axes { x: boundary[0], y: boundary[1] },
        missing: Missing::Normalize,
        volume: None,
    }
}

pub fn noise(rows: usize, cols: usize) -> Field {
    Pattern::Noise.generate(Shape::new(rows, cols)).unwrap()
}

/// Noise around 3, with about a third of the cells and one solid block missing.
pub fn holed(rows: usize, cols: usize) -> Field {
    let (values, holes) = (noise(rows, cols), noise(rows + 1, cols));
    let missing = |row, col| holes.get(row + 1, col) < -0.4 || (row < rows / 2 && (cols / 3..cols / 2).contains(&col));
    Field::from_fn(values.shape(), |row, col| if missing(row, col) { f32::NAN } else { 3.0 + values.get(row, col) })
}

pub fn loaded(device: Box<dyn Device>, field: &Field, operator: &Operator, strategy: Strategy) -> Session {
    let mut session = Session::new(device, Settings::new(operator.clone(), strategy));
    session.load(Cow::Borrowed(field), field.summary()).unwrap();
    session
}

pub fn present(session: &mut Session) -> Field {
    session.read(Moment::Present, session.shape().whole()).unwrap()
}

/// Holds the session's present to the reference, within `tolerance` or the default.
#[track_caller]
pub fn assert_parity(session: &mut Session, start: &Field, tolerance: Option<f64>) {
    let check = Check { tolerance, ..session.check() };
    let (worst, _) = check.compare(start.shape().whole(), start, &present(session));
    let verdict = check.verdict(worst);
    let Settings { operator, strategy, .. } = session.settings();
    assert!(
        verdict.passed(),
        "{verdict:?}: {strategy} on {}, {} for {} iterations, radius {:?}, {:?}, {:?} (masked: {})",
        session.device().name,
        start.shape(),
        session.iteration(),
        operator.radius(),
        operator.boundary,
        operator.missing,
        check.masked,
    );
}
