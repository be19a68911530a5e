//! An operator on the map and a filter along a third axis, against the two applied one after the other.

use super::sphere::{Map, placed, steps};
use super::*;
use crate::engine::{Engine, Job, Verify};

const SLICES: usize = 24;

fn map() -> Map {
    Map { lon: steps(0.0, 15.0, 24), lat: steps(-52.5, 7.5, 15) }
}

/// Checked, and so also held to the chain's reference.
fn smoothed(options: &str, values: &[f32], device: &DeviceChoice, memory: Option<u64>) -> Vec<f32> {
    let program = placed(options, &map().geo(), SLICES);
    let iterations = request(options).iterations.unwrap_or(1);
    let job = Job::new(Settings::new(program, Strategy::Auto), device.clone(), iterations);
    let (result, report) =
        run(&mut Engine::default(), &Job { memory, verify: Verify::Within(None), ..job }, map().shape(), values);
    assert!(report.succeeded(), "{options} on {device}: {:?}", report.verdict);
    result
}

#[track_caller]
fn assert_close(found: &[f32], wanted: &[f32], what: &str) {
    let agree = |(found, wanted): (&f32, &f32)| (found - wanted).abs() < 2e-5 || (found.is_nan() && wanted.is_nan());
    assert!(found.iter().zip(wanted).all(agree), "{what}");
}

/// Where every slice has the same coasts, the two filters commute.
#[test]
fn a_chain_is_its_two_links() {
    let (values, coasts) = (noise(SLICES * 15, 24), holed(15, 24));
    let stack = Field::from_fn(values.shape(), |row, col| values.get(row, col) + 0.0 * coasts.get(row % 15, col));
    for (device, stencil) in choices().iter().flat_map(|device| [(device, "gaussian"), (device, "diffusion")]) {
        let on_map = smoothed(&format!("stencil={stencil} sigma=900km"), stack.values(), device, None);
        let wanted = smoothed("sigma=z=1.5", &on_map, device, None);
        let found = smoothed(&format!("stencil={stencil} sigma=x=900km,y=900km,z=1.5"), stack.values(), device, None);
        assert_close(&found, &wanted, stencil);
    }
}

#[test]
fn every_rule_and_edge_holds_whole_and_in_bands() {
    let stack = holed(SLICES * 15, 24);
    for options in [
        "missing=normalize boundary=z=zero",
        "missing=conserve boundary=z=wrap",
        "missing=fill boundary=z=fixed,y=fixed",
        "stencil=diffusion boundary=z=nearest",
        "stencil=diffusion missing=conserve boundary=z=fixed",
    ] {
        let options = format!("sigma=x=900km,y=900km,z=0.5 iterations=2 {options}");
        let banded = smoothed(&options, stack.values(), &DeviceChoice::Cpu, Some(200_000));
        for device in choices() {
            assert_close(&smoothed(&options, stack.values(), &device, None), &banded, &options);
        }
    }
}
