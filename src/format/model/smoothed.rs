//! What a run has done to the values, as far as their labels and their places go.

use crate::engine::domain::Domain;
use crate::engine::op::differences::Measure;
use crate::engine::request::Product;
use crate::engine::{Axes, Job};

/// The default is a run that changes no value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Smoothed {
    /// The names of the dimensions along which values were mixed, the slowest first.
    pub dimensions: Vec<String>,
    /// Whether the rows or the columns are among them.
    pub within_slices: bool,
    /// The values are a difference in the input's unit: what was removed, or a band-pass.
    pub is_difference: bool,
    pub has_background: bool,
    pub derivative: Option<Measure>,
    /// The sides of the blocks that have a cell each.
    pub blocks: Option<Axes<usize>>,
    pub is_inpainted: bool,
}

impl Smoothed {
    pub fn of(job: &Job, domain: &Domain) -> Self {
        let (beyond, map) = (&job.beyond, domain.map());
        let program = (job.iterations > 0).then_some(&job.settings.program);
        let (radius, sides) = (program.map_or(Axes::both(0), |program| program.radius), beyond.block_sides());
        let axes = [(map.y, radius.y > 0 || sides.y > 1), (map.x, radius.x > 0 || sides.x > 1)];
        let names = axes.into_iter().filter(|&(_, is_mixed)| is_mixed).map(|(axis, _)| &domain.dimensions[axis].name);
        // The one row of a line has no name, and is no dimension.
        let within = Vec::from_iter(names.filter(|name| !name.is_empty()));
        let leads = program.into_iter().flat_map(|program| program.leads()).map(|lead| &lead.name);
        Self {
            within_slices: !within.is_empty(),
            dimensions: leads.chain(within).cloned().collect(),
            is_difference: job.result == Product::Removed || beyond.background.is_some(),
            has_background: beyond.background.is_some(),
            derivative: beyond.derivative.as_ref().map(|(_, measure)| *measure),
            blocks: beyond.blocks.as_ref().map(|blocks| blocks.sides),
            is_inpainted: beyond.inpainting.is_some(),
        }
    }

    /// Whether the values are still of the input's kind, and in its range.
    pub fn is_on_scale(&self) -> bool {
        !self.is_difference && self.derivative.is_none()
    }

    /// What values that are not on the input's scale are called.
    pub fn name(&self) -> Option<&'static str> {
        self.derivative.map(|measure| measure.product.into()).or(self.is_difference.then_some(if self.has_background {
            "band-pass"
        } else {
            "removed"
        }))
    }

    /// What a derivative is called, given what the input is.
    pub fn title(&self, of: Option<&str>) -> Option<String> {
        self.derivative.map(|measure| measure.title(of))
    }

    pub fn changes_values(&self) -> bool {
        !self.is_on_scale() || !self.dimensions.is_empty() || self.is_inpainted
    }

    pub fn block_sides(&self) -> Axes<usize> {
        self.blocks.unwrap_or(Axes::both(1))
    }

    /// Of the result, given the input's.
    pub fn units(&self, own: Option<&str>) -> Option<String> {
        // A block's mean is still for each of the input's pixels, of which the result's pixel has several.
        let is_per_pixel = |own: &&str| {
            let own = own.to_lowercase().replace(' ', "");
            ["/pix", "/pixel", "/px", "pix-1", "pixel-1"].iter().any(|end| own.ends_with(end))
        };
        let scaled =
            own.filter(is_per_pixel).zip(self.blocks).map(|(own, sides)| format!("{} {own}", sides.x * sides.y));
        let own = scaled.as_deref().or(own);
        self.derivative.map_or(own.map(String::from), |measure| measure.units(own))
    }
}
