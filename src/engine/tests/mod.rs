//! Every kernel against known answers and against the reference.

mod chains;
mod diffusion;
mod holes;
mod kernels;
mod known_answers;
mod leaps;
mod quantities;
mod realistic;
mod requests;
mod runs;
mod software;
mod sphere;
mod uneven;
mod volumes;

use std::borrow::Cow;
use std::io::Write;
use std::sync::LazyLock;

pub use runs::{choices, run};
use strum::VariantArray;

use super::check::Check;
use super::device::cpu::Cpu;
use super::device::gpu::{Gpu, Overrides};
use super::device::{Device, DeviceChoice, DeviceInfo, Fallback};
use super::domain::{Domain, Geo};
use super::field::{Axes, Boundary, Field, Pattern, Shape};
use super::op::stencil::{self, Stencil, Weights, standard};
use super::op::{Missing, Program, Taps};
use super::request::{Given, Request, resolve};
use super::session::{Moment, unwatched};
use super::{Session, Settings, Strategy};

/// The best adapter with `switches` applied, where there is one. In CI there must be.
/// A software adapter runs a GPU's kernels here, since CI has nothing else to test those on.
pub fn gpu(switches: &str) -> Option<Box<dyn Device>> {
    static ADAPTER: LazyLock<Option<DeviceInfo>> = LazyLock::new(|| {
        let adapter = DeviceChoice::Gpu.resolve(Fallback::Software).ok();
        if adapter.is_none() {
            assert!(std::env::var_os("CI").is_none(), "CI needs a wgpu adapter, such as lavapipe");
            writeln!(std::io::stderr(), "skipped: the shaders, since there is no wgpu adapter").unwrap();
        }
        adapter
    });
    let mut overrides = Overrides { gpu_kernels: true, ..Overrides::default() };
    overrides.apply(switches).unwrap();
    Some(Box::new(Gpu::open(ADAPTER.as_ref()?, overrides).unwrap()))
}

pub fn cpu() -> Box<dyn Device> {
    Box::new(Cpu::new())
}

pub fn devices(switches: &str) -> impl Iterator<Item = Box<dyn Device>> {
    [Some(cpu()), gpu(switches)].into_iter().flatten()
}

/// `options` are such as `sigma=x=2,y=0 boundary=wrap`.
pub fn request(options: &str) -> Request {
    let mut request = Request::default();
    for (name, value) in options.split_whitespace().map(|option| option.split_once('=').unwrap()) {
        request.set(name, &Given::Text(value.into())).unwrap();
    }
    request
}

pub fn program_on(options: &str, domain: &Domain) -> Program {
    resolve(&request(options), domain).unwrap().job.settings.program
}

pub fn program(options: &str, shape: Shape) -> Program {
    program_on(options, &Domain::of_shape(shape))
}

pub fn with_taps(taps: Axes<Taps>, [x, y]: [Boundary; 2]) -> Program {
    stencil::gaussian(taps, Axes { x, y }, Missing::Normalize, None).unwrap()
}

pub fn gaussian([x, y]: [f64; 2], boundary: [Boundary; 2]) -> Program {
    with_taps(Axes { x, y }.map(|sigma| Taps::gaussian(Some(sigma), None).unwrap()), boundary)
}

pub fn laplace([x, y]: [Boundary; 2]) -> Program {
    Program::new(Stencil::new(Weights::Laplace, Axes { x, y }, Missing::Normalize, None))
}

/// `program` is a stencil.
pub fn with_rule(program: &Program, missing: Missing) -> Program {
    let weights = program.downcast::<Stencil>().unwrap().weights.clone();
    Program::new(Stencil::new(weights, program.boundary, missing, None))
}

/// One iteration after the other, in `f64`. `program` is a stencil.
pub fn reference(start: &Field, program: &Program, iterations: u64) -> Vec<f64> {
    stencil::reference::iterate(start.to_f64(), start.shape(), program.downcast().unwrap(), iterations)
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

pub fn loaded(device: Box<dyn Device>, field: &Field, program: &Program, strategy: Strategy) -> Session {
    let mut session = Session::new(device, Settings::new(program.clone(), strategy));
    session.load(Cow::Borrowed(field), field.summary()).unwrap();
    session
}

pub fn present(session: &mut Session) -> Field {
    session.read(Moment::Present, session.shape().whole()).unwrap()
}

/// Holds the session's present to the reference, within `tolerance` of the largest magnitude in `start`.
#[track_caller]
pub fn assert_parity(session: &mut Session, start: &Field, tolerance: f64) {
    let (found, iterations) = (present(session), session.iteration());
    let Settings { program, strategy, .. } = session.settings();
    let wanted = program.operator.reference(start.to_f64(), start.shape(), iterations, start.shape().whole());
    let allowed = tolerance * f64::from(start.summary().magnitude());
    for (cell, (&found, wanted)) in found.values().iter().zip(wanted).enumerate() {
        assert!(
            (f64::from(found) - wanted).abs() <= allowed || (found.is_nan() && wanted.is_nan()),
            "{found} for {wanted} at cell {cell} of {}: {strategy} on {} for {iterations} iterations of {:?}",
            start.shape(),
            session.device().name,
            **program
        );
    }
}
