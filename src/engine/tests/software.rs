//! The kernels that only a software adapter takes. Every other test gives it a GPU's.

use super::*;
use crate::engine::Window;
use crate::engine::field::Relief;
use crate::engine::op::{Lead, Volume};

#[test]
fn walks_serve_every_boundary_and_rule() {
    let rules = [None, Some(Missing::Normalize), None, Some(Missing::Fill), None, Some(Missing::Conserve)];
    // Longer than one walk, and shorter than the radius, each way.
    let sizes = [(60, 45), (90, 41), (5, 1030), (33, 50), (1030, 3), (50, 37)];
    for (turn, &edge) in Boundary::VARIANTS.iter().enumerate() {
        let Some(device) = gpu(["software-kernels", "software-kernels,slab-rows:40"][usize::from(turn < 2)]) else {
            return;
        };
        let ((rows, cols), rule) = (sizes[turn], rules[turn]);
        let start = if rule.is_some() { holed(rows, cols) } else { noise(rows, cols) };
        let program = with_rule(&gaussian([2.3, 0.6], [edge; 2]), rule.unwrap_or_default());
        let mut session = loaded(device, &start, &program, Strategy::Fused);
        session.advance(10, &mut unwatched).unwrap();
        assert_parity(&mut session, &start, 1e-5);
    }
}

#[test]
fn walks_serve_a_volume_and_a_series() {
    let volume = Volume::new(9, vec![Lead::new("z", 7, 0.9, None, Boundary::Reflect).unwrap()]);
    let taps = Axes::both(Taps::gaussian(Some(0.8), None).unwrap());
    let program = stencil::gaussian(taps, Axes::both(Boundary::Reflect), Missing::Normalize, volume).unwrap();
    let (start, Some(device)) = (holed(63, 21), gpu("software-kernels")) else { return };
    let mut session = loaded(device, &start, &program, Strategy::Leap);
    session.advance(40, &mut unwatched).unwrap();
    assert_eq!(session.strategy_used(), Strategy::Leap);
    assert_parity(&mut session, &start, 1e-5);
}

#[test]
fn a_picture_that_is_read_in_bands_has_no_seams() {
    let (start, Some(device)) = (noise(1100, 2000), gpu("software-kernels")) else { return };
    let mut session = loaded(device, &start, &standard(Boundary::Wrap), Strategy::Fused);
    let (window, pixels) = (Window::new(1..1100, 3..1999), Shape::new(300, 9));
    let relief = Relief { across: 2.0, down: -3.0, latitudes: [-1.0, 0.002] };
    let found = session.hillshade(Moment::Present, window, pixels, relief).unwrap();
    let wanted = start.hillshade(window, pixels, relief);
    assert!(found.values().iter().zip(wanted.values()).all(|(a, b)| (a - b).abs() < 1e-5));
}
