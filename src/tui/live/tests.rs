//! Going back, changing device, and losing it.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::explorer::Explorer;
use crate::engine::device::{Device, DeviceKind};
use crate::engine::field::{Boundary, Field};
use crate::engine::op::stencil;
use crate::engine::session::Moment;
use crate::engine::tests::{cpu, devices, gpu, holed, noise, reference};
use crate::engine::{Settings, Strategy};

fn explorer(device: Box<dyn Device>, start: &Field, strategy: Strategy) -> Explorer {
    let settings = Settings::new(stencil::standard(Boundary::Reflect), strategy);
    Explorer::new(device, Arc::new(start.clone()), settings, None).unwrap()
}

#[track_caller]
fn assert_at(explorer: &mut Explorer, start: &Field, iteration: u64) {
    assert_eq!(explorer.iteration(), iteration);
    let wanted = reference(start, &stencil::standard(Boundary::Reflect), iteration);
    let found = explorer.read(Moment::Present, start.shape().whole()).unwrap();
    let allowed = (2e-7 * iteration as f64).max(1e-5) * f64::from(start.summary().magnitude());
    let agree = |(&found, wanted): (&f32, f64)| {
        (f64::from(found) - wanted).abs() < allowed || (found.is_nan() && wanted.is_nan())
    };
    assert!(found.values().iter().zip(wanted).all(agree));
}

#[test]
fn seeking_lands_on_the_iteration_asked_for() {
    for start in [noise(40, 50), holed(40, 50)] {
        for device in devices("") {
            let mut explorer = explorer(device, &start, Strategy::Auto);
            for target in [300, 299, 0, 6] {
                explorer.seek(target, &mut |_| ControlFlow::Continue(())).unwrap();
                assert_at(&mut explorer, &start, target);
            }
            assert!(explorer.parity_sample(None).unwrap().verdict().0.passed());
            assert_at(&mut explorer, &start, 6);
        }
    }
}

#[test]
fn a_new_device_or_strategy_keeps_the_field() {
    let start = holed(40, 50);
    let mut explorer = explorer(cpu(), &start, Strategy::Roundtrip);
    explorer.advance(3, true).unwrap();
    explorer.set_device(gpu("").unwrap_or_else(cpu)).unwrap();
    explorer.advance(2, false).unwrap();
    explorer.set_strategy(Strategy::Tiled).unwrap();
    explorer.advance(4, true).unwrap();
    assert_at(&mut explorer, &start, 9);
}

#[test]
fn a_failing_gpu_costs_nothing_but_time() {
    let start = noise(40, 50);
    for fault in ["lose-device:0", "lose-device:3", "lose-device:8,staging", "allocation:0", "allocation:2"] {
        let Some(device) = gpu(fault) else { return };
        let mut explorer = explorer(device, &start, Strategy::Naive);
        for _ in 0..6 {
            explorer.advance(2, true).unwrap();
        }
        assert_at(&mut explorer, &start, 12);
        assert_eq!(explorer.device().kind, DeviceKind::Cpu, "{fault}");
        assert!(explorer.take_notices()[0].contains("on the CPU"));
    }
}
