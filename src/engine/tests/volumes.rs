//! Smoothing along leading dimensions, against one joint sum over all the axes.

use super::realistic::{Holes, Values, field};
use super::*;
use crate::engine::check::Budget;
use crate::engine::op::{Lead, Volume};
use crate::engine::{Engine, Job, Verify};

/// A length, a σ and a boundary, from the outermost axis to the columns.
type Dimensions = Vec<(usize, f64, Boundary)>;

fn program(dimensions: &Dimensions, missing: Missing) -> Program {
    let [leads @ .., (rows, sigma_y, edge_y), (_, sigma_x, edge_x)] = &dimensions[..] else { panic!("no plane") };
    let lead = |&(len, sigma, boundary)| Lead::new("z", len, sigma, None, boundary).unwrap();
    let taps = Axes { x: sigma_x, y: sigma_y }.map(|&sigma| Taps::gaussian(Some(sigma), None).unwrap());
    let volume = Volume::new(*rows, leads.iter().map(lead).collect());
    stencil::gaussian(taps, Axes { x: *edge_x, y: *edge_y }, missing, volume).unwrap()
}

/// The manual's formulas, cell by cell and neighbour by neighbour.
fn by_the_manual(start: &[f32], dimensions: &Dimensions, missing: Missing, iterations: u64) -> Vec<f64> {
    let neighbours = |cell: usize| {
        let (mut found, mut stride, mut is_held) = (vec![(Some(0), 1.0)], start.len(), false);
        for &(len, sigma, boundary) in dimensions {
            stride /= len;
            let (index, radius) = ((cell / stride % len) as isize, (4.0 * sigma + 0.5) as isize);
            is_held |= boundary == Boundary::Fixed && (index < radius || index + radius >= len as isize);
            let weight = |offset: isize| if offset == 0 { 1.0 } else { (-0.5 * (offset as f64 / sigma).powi(2)).exp() };
            let total: f64 = (-radius..=radius).map(weight).sum();
            let along = |&(place, so_far): &(Option<usize>, f64)| {
                (-radius..=radius).map(move |offset| {
                    let place = place.zip(boundary.source(index + offset, len));
                    (place.map(|(place, index)| place + index * stride), so_far * weight(offset) / total)
                })
            };
            found = found.iter().flat_map(along).collect();
        }
        if is_held { Vec::new() } else { found }
    };
    let neighbours: Vec<_> = (0..start.len()).map(neighbours).collect();
    let mut cells: Vec<f64> = start.iter().map(|&cell| cell.into()).collect();
    for _ in 0..iterations {
        let next = |(&old, neighbours): (&f64, &Vec<(Option<usize>, f64)>)| {
            let seen = neighbours.iter().map(|&(place, weight)| (place.map_or(0.0, |place| cells[place]), weight));
            let valid = seen.filter(|(value, _)| !value.is_nan());
            let (sum, cover) =
                valid.fold((0.0, 0.0), |(sum, cover), (value, weight)| (sum + value * weight, cover + weight));
            match missing {
                _ if cover == 0.0 || (old.is_nan() && missing != Missing::Fill) => old,
                Missing::Conserve => sum + old * (1.0 - cover),
                _ => sum / cover,
            }
        };
        cells = cells.iter().zip(&neighbours).map(next).collect();
    }
    cells
}

#[track_caller]
fn hold(
    dimensions: &Dimensions,
    holes: Holes,
    missing: Missing,
    iterations: u64,
    memory: Option<u64>,
) -> Vec<Strategy> {
    let (cols, rows) = (dimensions[dimensions.len() - 1].0, dimensions[dimensions.len() - 2].0);
    let cells: usize = dimensions.iter().map(|dimension| dimension.0).product();
    let start = field(Shape::new(cells / cols, cols), Values::Waves, holes);
    let expected = by_the_manual(start.values(), dimensions, missing, iterations);
    let on = |device: DeviceChoice| {
        let job = Job::new(Settings::new(program(dimensions, missing), Strategy::Leap), device, iterations);
        let job = Job { verify: Verify::Within(None), memory, ..job };
        let (result, report) = run(&mut Engine::default(), &job, Shape::new(rows, cols), start.values());
        for (cell, (&found, wanted)) in result.iter().zip(&expected).enumerate() {
            let agrees = (f64::from(found) - wanted).abs() < 1e-5 || (found.is_nan() && wanted.is_nan());
            assert!(agrees, "{found} for {wanted} at {cell}: {dimensions:?}, {missing:?}, {}", job.device);
        }
        assert!(report.succeeded(), "{:?}", report.verdict);
        let reads = report.spans.iter().filter(|span| span.name == "read").count();
        assert!(memory.is_none() || reads > 2, "it did not stream");
        report.strategy
    };
    choices().into_iter().map(on).collect()
}

#[test]
fn every_boundary_and_rule_extends_to_a_third_axis() {
    for (turn, &edge) in Boundary::VARIANTS.iter().enumerate() {
        let [y, x] = [1, 3].map(|ahead| Boundary::VARIANTS[(turn + ahead) % 6]);
        let dimensions = vec![(9, 0.7, edge), (11, 0.5, y), (13, 0.4, x)];
        hold(&dimensions, Holes::None, Missing::Normalize, 2, None);
        hold(&dimensions, Holes::Speckles, [Missing::Normalize, Missing::Conserve, Missing::Fill][turn % 3], 3, None);
    }
}

#[test]
fn two_leading_dimensions_with_others_left_alone_around_and_between_them() {
    use Boundary::{Fixed, Reflect, Wrap};
    let leads = [(2, 0.0, Reflect), (5, 0.5, Wrap), (2, 0.0, Reflect), (6, 0.3, Fixed)];
    hold(&[&leads[..], &[(4, 0.0, Reflect), (9, 0.5, Reflect)]].concat(), Holes::Coasts, Missing::Normalize, 2, None);
}

#[test]
fn a_filter_wider_than_its_axis() {
    let dimensions = vec![(70, 5.0, Boundary::Nearest), (3, 4.5, Boundary::Mirror), (2, 0.0, Boundary::Reflect)];
    hold(&dimensions, Holes::Speckles, Missing::Normalize, 1, None);
}

#[test]
fn many_iterations_leap_with_holes_and_without() {
    let dimensions = vec![(12, 0.6, Boundary::Reflect), (7, 0.5, Boundary::Wrap), (10, 0.5, Boundary::Mirror)];
    for holes in [Holes::None, Holes::Speckles] {
        assert!(hold(&dimensions, holes, Missing::Normalize, 40, None).iter().all(|&ran| ran == Strategy::Leap));
    }
}

#[test]
fn a_volume_streams_in_bands_of_whole_slices() {
    for (edge, iterations) in [(Boundary::Wrap, 1), (Boundary::Reflect, 7)] {
        let dimensions = vec![(120, 0.6, edge), (6, 0.4, Boundary::Reflect), (8, 0.4, Boundary::Reflect)];
        hold(&dimensions, Holes::Coasts, Missing::Normalize, iterations, Some(60_000));
    }
}

#[test]
fn a_sampled_window_is_judged_as_the_whole_volume_would_be() {
    let dimensions = vec![(14, 0.5, Boundary::Wrap), (140, 0.5, Boundary::Reflect), (9, 0.3, Boundary::Wrap)];
    let (program, shape) = (program(&dimensions, Missing::Normalize), Shape::new(14 * 140, 9));
    let start = field(shape, Values::Waves, Holes::Speckles);
    let expected = by_the_manual(start.values(), &dimensions, Missing::Normalize, 2);
    let result = Field::new(shape, expected.into_iter().map(|cell| cell as f32).collect());
    let check = Check::new(&program, shape, 2, start.summary());
    let windows = check.samples(shape.whole(), &[], Budget { seconds: 1.0, bytes: u64::MAX });
    let worst =
        |result: &Field| check.compare_windows(&windows, |part| Ok(start.crop(part)), |part| Ok(result.crop(part)));
    assert!(worst(&result).unwrap().error < 1e-6 && worst(&start).unwrap().error > 1e-3);
}
