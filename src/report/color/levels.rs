//! What is known of a field's values, from their extremes and an even sample.

use std::sync::Arc;

use super::brush::green;
use crate::engine::field::{Field, Shape, Summary};

/// The size of the sample. Smaller fields are taken whole; on larger ones a percentile's rank is within 0.2 %.
const SAMPLE: usize = 1 << 17;

/// The default is a field with no valid cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Levels {
    pub extremes: Option<(f32, f32)>,
    /// The root mean square difference between neighbours in a row, and in a column.
    pub roughness: [f64; 2],
    /// Where the field is the luma of a photograph, the largest value in its channels.
    pub brightest_channel: Option<f32>,
    sorted: Vec<f32>,
}

impl Levels {
    /// `summary` is that of `field`.
    pub fn of(field: &Field, summary: &Summary) -> Self {
        let mut sampler = Sampler::new(field.shape());
        sampler.add(0, field.values());
        sampler.finish(summary)
    }

    /// The levels of a photograph whose luma is `field`, with the largest value in its channels.
    pub fn with_channels(self, field: &Field, red_and_blue: Option<&[Arc<Field>; 2]>) -> Self {
        let brightest = |[red, blue]: &[Arc<Field>; 2]| {
            let cells = field.values().iter().zip(red.values()).zip(blue.values());
            cells.map(|((&luma, &red), &blue)| green(luma, red, blue).max(red).max(blue)).fold(f32::MIN, f32::max)
        };
        Self { brightest_channel: red_and_blue.map(brightest), ..self }
    }

    /// Enough for the ranges that need no percentile.
    pub fn of_extremes(summary: &Summary) -> Self {
        Self { extremes: summary.range(), ..Self::default() }
    }

    /// Interpolated between the two nearest values, as numpy does.
    pub fn percentile(&self, percent: f64) -> Option<f32> {
        let (min, max) = self.extremes?;
        if percent <= 0.0 || percent >= 100.0 || self.sorted.is_empty() {
            return Some(if percent < 50.0 { min } else { max });
        }
        let rank = percent / 100.0 * (self.sorted.len() - 1) as f64;
        let [below, above] = [rank.floor(), rank.ceil()].map(|rank| f64::from(self.sorted[rank as usize]));
        Some((below + (above - below) * rank.fract()) as f32)
    }

    /// Whether the values lie on both sides of 0, as anomalies and velocities do. A sky whose noise dips below 0 is
    /// not signed, nor is a sea at −2 °C.
    pub fn is_signed(&self) -> bool {
        let is_balanced = |percent: f64, least_share: f32| {
            let ends = self.percentile(percent).zip(self.percentile(100.0 - percent));
            ends.is_some_and(|(low, high)| high.min(-low) > least_share * high.max(-low))
        };
        is_balanced(1.0, 0.2) && is_balanced(0.0, 0.1)
    }

    pub fn least_positive(&self) -> Option<f32> {
        let least = self.extremes.map(|(min, _)| min).filter(|&min| min > 0.0);
        least.or_else(|| self.sorted.get(self.sorted.partition_point(|&value| value <= 0.0)).copied())
    }
}

/// Takes the sample from rows that come in any order.
pub struct Sampler {
    cols: usize,
    stride: usize,
    values: Vec<f32>,
    /// The sum of squared differences and their count, along rows and along columns.
    differences: [(f64, f64); 2],
}

impl Sampler {
    pub fn new(shape: Shape) -> Self {
        // A stride that shared a factor with the row length would see only some columns.
        let coprime =
            |stride: &usize| (2..=*stride).all(|n| !(stride.is_multiple_of(n) && shape.cols.is_multiple_of(n)));
        let stride = (shape.cells().div_ceil(SAMPLE).max(1)..).find(coprime).unwrap_or(1);
        Self { cols: shape.cols, stride, values: Vec::new(), differences: Default::default() }
    }

    /// `cells` are whole rows.
    pub fn add(&mut self, first_row: usize, cells: &[f32]) {
        let before = first_row * self.cols;
        for index in (before.next_multiple_of(self.stride) - before..cells.len()).step_by(self.stride) {
            let value = cells[index];
            if value.is_nan() {
                continue;
            }
            self.values.push(value);
            let ends_row = (index + 1).is_multiple_of(self.cols);
            let right = if ends_row { None } else { cells.get(index + 1) };
            for (neighbour, (squares, count)) in [right, cells.get(index + self.cols)].iter().zip(&mut self.differences)
            {
                if let Some(&neighbour) = neighbour.filter(|neighbour| !neighbour.is_nan()) {
                    *squares += (f64::from(neighbour) - f64::from(value)).powi(2);
                    *count += 1.0;
                }
            }
        }
    }

    pub fn finish(mut self, summary: &Summary) -> Levels {
        self.values.sort_unstable_by(f32::total_cmp);
        let roughness = self.differences.map(|(squares, count)| (squares / count.max(1.0)).sqrt());
        Levels { extremes: summary.range(), roughness, brightest_channel: None, sorted: self.values }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levels(field: &Field) -> Levels {
        Levels::of(field, &field.summary())
    }

    #[test]
    fn percentiles_see_every_column_of_a_large_field() {
        let levels = levels(&Field::from_fn(Shape::new(32768, 100), |_, col| col as f32 - 10.0));
        assert_eq!([2.5, 97.5].map(|percent| levels.percentile(percent)), [Some(-8.0), Some(87.0)]);
        assert_eq!((levels.extremes, levels.least_positive()), (Some((-10.0, 89.0)), Some(1.0)));
        assert_eq!(levels.roughness, [1.0, 0.0]);
    }

    #[test]
    fn percentiles_are_numpys_and_leave_missing_cells_out() {
        let levels = levels(&Field::new(Shape::new(1, 5), vec![8.0, f32::NAN, 1.0, 2.0, 4.0]));
        assert_eq!([0.0, 25.0, 50.0, 100.0].map(|percent| levels.percentile(percent).unwrap()), [1.0, 1.75, 3.0, 8.0]);
    }

    #[test]
    fn a_field_with_no_valid_cell_has_no_levels() {
        assert_eq!(levels(&Field::from_fn(Shape::new(2, 2), |_, _| f32::NAN)), Levels::default());
    }
}
