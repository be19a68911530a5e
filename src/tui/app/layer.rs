//! A layer that has been read, and the smoothing that the options give it.

use std::sync::Arc;

use anyhow::Result;

use super::elevation::looks_like_elevation;
use super::ruler::Ruler;
use crate::engine::domain::{Frame, Geo, Grid, Placement, Quantity};
use crate::engine::field::{Field, Shape, Summary};
use crate::format::{Origin, Place, Selection};
use crate::report::color::Levels;
use crate::report::figure::Orientation;
use crate::tui::live::{Smoothing, Start};

/// The probe does not start on a row that spans less than this share of the field's range.
const DULL_ROW: f64 = 1e-3;

/// The layer that is being smoothed.
pub struct LayerInfo {
    pub selection: Selection,
    pub geo: Geo,
    pub orientation: Orientation,
    pub ruler: Ruler,
    pub quantity: Quantity,
    /// What the values on show are called, where they are not on the input's scale, such as `slope`.
    pub derived: Option<&'static str>,
    /// Of the values on show at iteration 0, as the levels are.
    pub summary: Summary,
    /// Whether it, or its volume, has missing cells.
    pub has_holes: bool,
    pub levels: Levels,
    /// Where it lies along each leading dimension that has several slices.
    pub places: Vec<Place>,
    /// Row and column of a spot with much fine detail, where smoothing shows first.
    pub landmark: (usize, usize),
    pub first_probe: (usize, usize),
    pub is_elevation: bool,
    /// Whether its values are per beam, and so grow as the beam is widened.
    pub is_per_beam: bool,
    /// Whether it is the luma of a colour picture whose channels have been read too.
    pub is_photo: bool,
    /// The slices that are smoothed together with it, and their cells.
    pub volume: Option<(Selection, Arc<Field>)>,
}

impl LayerInfo {
    pub fn new(selection: Selection, geo: Geo, quantity: Quantity, start: &Start) -> Result<Self> {
        let field = &*start.field;
        let summary = field.summary();
        let levels = Levels::of(field, &summary).with_channels(field, start.red_and_blue.as_ref());
        let landmark = landmark(field);
        let middle = (field.shape().rows / 2, field.shape().cols / 2);
        let span = |summary: &Summary| summary.range().map_or(0.0, |(min, max)| f64::from(max) - f64::from(min));
        let is_dull = span(&Summary::of(field.row(middle.0))) < DULL_ROW * span(&summary);
        Ok(Self {
            orientation: Orientation::of(&geo, selection.orientation()?),
            ruler: Ruler::of(&geo),
            places: selection.places(),
            first_probe: if is_dull { landmark } else { middle },
            is_elevation: quantity == Quantity::Number && looks_like_elevation(&selection, &geo, &levels),
            is_per_beam: quantity == Quantity::Number && selection.beams()?.is_per_beam,
            selection,
            geo,
            quantity,
            has_holes: summary.missing > 0,
            summary,
            levels,
            landmark,
            is_photo: start.red_and_blue.is_some(),
            volume: None,
            derived: None,
        })
    }

    /// Makes it the layer of a result called `name`, whose iteration 0 is `start`.
    pub fn derive(&mut self, name: &'static str, start: &Field) {
        self.summary = start.summary();
        self.levels = Levels::of(start, &self.summary);
        (self.derived, self.is_elevation) = (Some(name), false);
    }

    /// Whether its range can be held for `other`, a slice of the same field. An empty or a constant slice has none to
    /// hold, and options that were just typed may have hidden cells or made them directions.
    pub fn sets_a_range_for(&self, other: &Self, is_edited: bool) -> bool {
        let is_changed =
            self.quantity != other.quantity || (self.places == other.places && self.levels != other.levels);
        self.levels.extremes.is_some_and(|(min, max)| min < max) && !(is_edited && is_changed)
    }

    /// The coordinates, where axes tell more than a scale bar:
    /// on a section, and on a map that spans so many latitudes that it has no one scale.
    pub fn axes(&self) -> Option<&Grid> {
        const WIDE: f64 = 15.0;
        let grid = self.geo.grid.as_ref()?;
        let is_upright = match &grid.placement {
            Placement::Affine(affine) => affine.is_upright(),
            Placement::Centres { .. } => true,
            Placement::Transposed { .. } => false,
        };
        let has_no_scale = match grid.frame {
            Frame::LonLat | Frame::RotatedPole => {
                (grid.centre(grid.shape.rows - 1, 0)[1] - grid.centre(0, 0)[1]).abs() > WIDE
            }
            _ => !self.geo.is_map(),
        };
        (is_upright && has_no_scale).then_some(grid)
    }

    /// What is smoothed: this slice, or its whole volume.
    pub fn smoothed(&self) -> &Selection {
        self.volume.as_ref().map_or(&self.selection, |(stack, _)| stack)
    }

    pub fn origin(&self) -> &Origin {
        self.selection.dataset().origin()
    }

    /// Whether the two are slices of one field.
    pub fn is_same_field(&self, other: &Self) -> bool {
        self.origin() == other.origin() && self.selection.variable().name == other.selection.variable().name
    }
}

/// The most sharply curved stretch of a few rows, away from the edges. The middle wins a tie.
fn landmark(field: &Field) -> (usize, usize) {
    /// Few enough to cost nothing on the largest field.
    const ROWS_EACH_WAY: usize = 24;
    const STRETCH: usize = 16;
    let Shape { rows, cols } = field.shape();
    let middle = (rows / 2, cols / 2);
    let inner = |len: usize| (len / 8).max(1)..len - (len / 8).max(1);
    let curvature = |row: usize, col: usize| {
        let around = [(row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)];
        let sum: f64 = around.into_iter().map(|(row, col)| f64::from(field.get(row, col))).sum();
        // `max` turns the NaN of a missing cell into 0.
        (sum - 4.0 * f64::from(field.get(row, col))).abs().max(0.0)
    };
    let stride = (inner(rows).len() / (2 * ROWS_EACH_WAY)).max(1);
    let outward = (0..=ROWS_EACH_WAY).flat_map(|step| [middle.0 + step * stride, middle.0.wrapping_sub(step * stride)]);
    let mut best = (0.0, middle);
    for row in outward.filter(|row| inner(rows).contains(row)) {
        for first in inner(cols).step_by(STRETCH) {
            let stretch = first..(first + STRETCH).min(inner(cols).end);
            let score: f64 = stretch.clone().map(|col| curvature(row, col)).sum();
            if score > best.0 {
                let sharpest = stretch.max_by(|&a, &b| curvature(row, a).total_cmp(&curvature(row, b)));
                best = (score, (row, sharpest.unwrap_or(first)));
            }
        }
    }
    best.1
}

pub struct Loaded {
    pub layer: LayerInfo,
    pub start: Start,
    pub smoothing: Arc<Smoothing>,
    pub notices: Vec<String>,
}
