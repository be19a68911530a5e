//! A selection as the engine's [`Domain`].

use std::ops::Range;

use anyhow::Result;

use super::recognise::Format;
use super::selection::Selection;
use super::storage::guarded;
use super::tiff;
use crate::engine::domain::{Beams, Dimension, Domain, Quantity};

impl Selection {
    /// Describes the selection with all its stored columns, even a last one that repeats the first.
    pub fn domain(&self) -> Result<Domain> {
        let (variable, geo) = (self.variable(), self.metadata()?.geo);
        let mut dimensions = self.leading();
        let (rows, cols) = (self.window.row_range(), self.window.col_range());
        dimensions.extend(match (&variable.axes, variable.dimensions.len()) {
            (Some([y, x]), axis) => [self.dimension(axis, y, rows), self.dimension(axis + 1, x, cols)],
            (None, axis) if let Some(x) = &variable.line => [Dimension::new("", 1), self.dimension(axis, x, cols)],
            // Such as a spectrum, or a diagram of position and velocity.
            (None, axis) if self.dataset().format == Format::Fits && !geo.is_map() => {
                [self.dimension(axis, "y", rows), self.dimension(axis + 1, "x", cols)]
            }
            (None, _) => [Dimension::new("y", rows.len()), Dimension::new("x", cols.len())],
        });
        let mut domain = Domain::new(dimensions, geo);
        domain.is_transposed = variable.is_transposed;
        domain.is_pattern = self.dataset().origin().is_pattern();
        domain.is_off_map = self.is_off_map;
        domain.is_weighted = self.is_weighted();
        domain.quantity = self.quantity()?;
        domain.beams = self.beams()?;
        domain.is_correlated = variable.is_correlated;
        Ok(domain)
    }

    /// What its values are taken for.
    pub fn quantity(&self) -> Result<Quantity> {
        let (variable, dataset) = (self.variable(), self.dataset());
        if variable.is_colour {
            return Ok(Quantity::Colours);
        }
        if variable.quantity != Quantity::Number {
            return Ok(variable.quantity.clone());
        }
        let is_named = |name: &String| variable.is_named_as_direction(name);
        let bands = if dataset.format.has_sidecars() { variable.bands().min(self.slices()) } else { 0 };
        let is_labelled = |band| Ok(self.metadata_of(band)?.label.as_ref().is_some_and(is_named));
        let labelled = (0..bands).map(is_labelled).collect::<Result<Vec<bool>>>()?;
        if labelled.contains(&true) && labelled.contains(&false) {
            return Ok(Quantity::Mixed);
        }
        // A file can be called after what it is for, so its values must bear the name out.
        let is_direction = labelled.contains(&true)
            || [&variable.name].into_iter().chain(&variable.title).any(is_named)
            || is_named(&dataset.origin().name()) && dataset.choices().len() == 1 && self.spans_a_circle()?;
        Ok(if is_direction { Quantity::direction(variable.units.as_deref()) } else { Quantity::Number })
    }

    /// Those of its slices. Noise has its image's.
    pub fn beams(&self) -> Result<Beams> {
        let dataset = self.dataset();
        let image = dataset.image_of(self.variable).unwrap_or(self.variable);
        let mut each = dataset.reader.beams(image).map_err(|error| dataset.origin().explain(error))?;
        if each.len() > 1 {
            each = (0..self.slices()).map(|slice| each[self.variable().slice_number(&self.index(slice))]).collect();
        }
        Ok(Beams { each, is_per_beam: dataset.variables()[image].units.as_deref().is_some_and(Beams::is_in_unit) })
    }

    /// The dimensions before the map's, outermost first. A colour picture that is read as grey has no channel
    /// dimension.
    pub fn leading(&self) -> Vec<Dimension> {
        let variable = self.variable();
        let describe = |axis: usize| {
            let (stored, chosen) = (&variable.dimensions[axis], self.pick.0[axis].range());
            let is_sliced = chosen.len() == 1 && stored.len > 1;
            let spaced = self.dimension(axis, &stored.name, if is_sliced { 0..stored.len } else { chosen.clone() });
            let is_colour = variable.is_colour && axis + 1 == variable.dimensions.len();
            Dimension { len: chosen.len(), is_sliced, is_colour, ..spaced }
        };
        (0..self.pick.0.len()).map(describe).collect()
    }

    /// The `indices` of the variable's dimension number `axis`. A spacing that cannot be read is left out.
    fn dimension(&self, axis: usize, name: &str, indices: Range<usize>) -> Dimension {
        let len = indices.len();
        let spacing = guarded(|| Ok(self.dataset().reader.spacing(self.variable, axis, indices))).ok().flatten();
        let is_no_depth = match self.dataset().format {
            Format::Tiff => tiff::is_no_depth(name),
            Format::Fits => name == "stokes",
            _ => false,
        };
        Dimension { spacing: if len > 1 { spacing } else { None }, is_no_depth, ..Dimension::new(name, len) }
    }
}
