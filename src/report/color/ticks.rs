//! Round values along an axis, and their labels.

use std::ops::Range;

use crate::engine::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Tick {
    /// From 0 at the low end of the axis to 1 at the high end.
    pub position: f64,
    pub label: String,
}

/// Steps of 1, 2 and 5 times a power of ten from 10^`exponent` up, each with that power.
fn round_steps(exponent: i32) -> impl Iterator<Item = (f64, i32)> {
    (exponent..exponent + 24).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| (digit * 10f64.powi(power), power)))
}

/// The multiples of the finest step that leaves `at_most` between `lo` and `hi`, and its power of ten.
fn multiples(lo: f64, hi: f64, at_most: usize, mut steps: impl Iterator<Item = (f64, i32)>) -> (Vec<f64>, i32) {
    // The slack keeps a tick at an end that was rounded to `f32`, such as 0.1.
    let counts = |step: f64| (lo / step - 1e-6).ceil() as i64..=(hi / step + 1e-6).floor() as i64;
    let fits = |&(step, _): &(f64, i32)| counts(step).end().saturating_sub(*counts(step).start()) < at_most as i64;
    steps.find(fits).map_or((vec![], 0), |(step, power)| (counts(step).map(|n| n as f64 * step).collect(), power))
}

/// Round values from `lo` to `hi` with their labels; the two ends where no two round ones fit.
fn round_values(lo: f64, hi: f64, at_most: usize) -> Vec<(f64, String)> {
    let span_power = (hi - lo).log10().floor().clamp(-300.0, 300.0) as i32;
    let (mut values, mut power) = multiples(lo, hi, at_most.max(2), round_steps(span_power - 2));
    if values.len() < 2 {
        (values, power) = (vec![lo, hi], span_power - 1);
    }
    let largest_power = values.iter().fold(0f64, |most, value| most.max(value.abs())).log10().floor() as i32;
    let label = |value: f64| match largest_power {
        _ if value == 0.0 => "0".to_owned(),
        -3..=6 => format!("{value:.*}", (-power).max(0) as usize),
        _ => {
            let digits = (value.abs().log10().floor() as i32 - power + 1).clamp(1, 16) as usize;
            format!("{:e}", text::number(value, digits + 1).parse().unwrap_or(value))
        }
    };
    values.into_iter().map(|value| (value, label(value))).collect()
}

/// Ticks for a linear axis, where `lo < hi`.
pub fn linear_ticks(lo: f64, hi: f64, at_most: usize) -> Vec<Tick> {
    let tick = |(value, label): (f64, String)| Tick { position: ((value - lo) / (hi - lo)).clamp(0.0, 1.0), label };
    round_values(lo, hi, at_most).into_iter().map(tick).collect()
}

/// Ticks for a logarithmic axis, where `0 < lo < hi`: 1, 2 and 5 in each decade if they fit,
/// else 1 and 3, else powers of ten, and on a short axis evenly spaced values.
pub fn decade_ticks(lo: f64, hi: f64, at_most: usize) -> Vec<Tick> {
    let on_axis = |value: &f64| (lo * (1.0 - 1e-6)..=hi * (1.0 + 1e-6)).contains(value);
    let in_each_decade = |digits: &[f64]| -> Vec<f64> {
        let powers = lo.log10().floor() as i32..=hi.log10().ceil() as i32;
        powers.flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power))).filter(on_axis).collect()
    };
    let fitting = [&[1.0, 2.0, 5.0][..], &[1.0, 3.0]].map(in_each_decade).into_iter().find(|all| all.len() <= at_most);
    let round = fitting.unwrap_or_else(|| {
        let (powers, _) = multiples(lo.log10(), hi.log10(), at_most.max(2), round_steps(0));
        powers.into_iter().map(|power| 10f64.powf(power)).collect()
    });
    let values = if round.len() < 2 || hi < 8.0 * lo {
        round_values(lo, hi, at_most.min(7))
    } else {
        round.into_iter().map(|value| (value, text::number(value, 1))).collect()
    };
    let position = |value: f64| ((value / lo).ln() / (hi / lo).ln()).clamp(0.0, 1.0);
    values.into_iter().map(|(value, label)| Tick { position: position(value), label }).collect()
}

/// Ticks for any rising axis, given both ways between value and position: the roundest value in each equal part.
pub fn curved_ticks(value_at: impl Fn(f64) -> f64, position_of: impl Fn(f64) -> f64, at_most: usize) -> Vec<Tick> {
    let parts = at_most.max(2);
    let tick = |part: usize| {
        // The middle half of each part, so that neighbouring labels keep their distance.
        let [lo, hi] = [0.25, 0.75].map(|edge| value_at((part as f64 + edge) / parts as f64));
        let finest = (hi - lo).log10().floor().clamp(-300.0, 300.0) as i32 - 1;
        let roundest = round_steps(finest).take(12).map(|(step, _)| (lo / step).ceil() * step).filter(|&at| at <= hi);
        let value = roundest.last().unwrap_or(lo);
        Tick { position: position_of(value), label: text::number(value, 12) }
    };
    (0..parts).map(tick).collect()
}

/// Ticks at the centres of round-numbered cells.
pub fn index_ticks(cells: Range<usize>, at_most: usize) -> Vec<Tick> {
    let (first, count) = (cells.start as f64, cells.len() as f64);
    let (mut indices, _) = multiples(first, first + count - 1.0, at_most.max(1), round_steps(0));
    // The slack for rounded ends can let in the cell just beyond the last.
    indices.retain(|index| (first..first + count).contains(index));
    if indices.is_empty() {
        indices.push(first);
    }
    indices
        .into_iter()
        .map(|index| Tick { position: (index - first + 0.5) / count, label: index.to_string() })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(ticks: Vec<Tick>) -> String {
        ticks.into_iter().map(|tick| tick.label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn linear_labels_are_round_and_alike() {
        assert_eq!(labels(linear_ticks(-1.0, 1.0, 5)), "-1.0 -0.5 0 0.5 1.0");
        assert_eq!(labels(linear_ticks(236.0, 1076.0, 6)), "400 600 800 1000");
        assert_eq!(labels(linear_ticks(0.0, 1.6e-9, 4)), "0 5e-10 1e-9 1.5e-9");
        assert_eq!(labels(linear_ticks(0.0, 0.7f32.into(), 8)), "0 0.1 0.2 0.3 0.4 0.5 0.6 0.7");
        assert_eq!(labels(linear_ticks(236.0, 1076.0, 2)), "500 1000");
    }

    #[test]
    fn logarithmic_labels_suit_the_span() {
        assert_eq!(labels(decade_ticks(0.5, 2000.0, 6)), "1 10 100 1000");
        assert_eq!(labels(decade_ticks(1e-8, 1.0, 5)), "1e-8 1e-6 1e-4 0.01 1");
        assert_eq!(labels(decade_ticks(20.0, 80.0, 6)), "20 40 60 80");
        assert_eq!(labels(decade_ticks(0.011, 0.6, 8)), "0.02 0.05 0.1 0.2 0.5");
    }

    #[test]
    fn index_ticks_sit_on_cell_centres() {
        assert_eq!(index_ticks(7..8, 5), [Tick { position: 0.5, label: "7".into() }]);
        assert_eq!(labels(index_ticks(0..1000, 6)), "0 200 400 600 800");
        assert_eq!(labels(index_ticks(0..1_000_000, 2)), "0 500000");
    }
}
