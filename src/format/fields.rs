//! Which of a dataset's variables belong together: those that `all` means, a vector's two, an image and its noise.

use anyhow::Result;

use super::dataset::Dataset;
use super::model::Variable;
use crate::engine::domain::{Component, Frame, Quantity};
use crate::engine::field::Window;

/// The numbers of a dataset's variables, by what `--field all` does with them.
#[derive(Default)]
pub struct FieldRoles {
    /// They are smoothed.
    pub maps: Vec<usize>,
    /// They lie on no map, and are smoothed only along a dimension that is named.
    pub others: Vec<usize>,
    /// Classes, flags and parts of the grid, which stay as they are.
    pub kept: Vec<usize>,
}

impl Dataset {
    /// Sorts all the variables but the `overlays`. Where nothing else is on offer, flags and the like count as maps.
    pub(super) fn classify(&self, overlays: &[&Variable]) -> Result<FieldRoles> {
        let (choices, mut roles) = (self.choices(), FieldRoles::default());
        let is_wanted = |own: &Variable| own.quantity.is_measured() && !overlays.contains(&own);
        let has_wanted = choices.iter().any(is_wanted);
        let (has_main, mut fields) = (!choices[0].is_auxiliary, vec![]);
        for (number, variable) in self.variables().iter().enumerate() {
            let is_choice = !(variable.is_auxiliary && has_main);
            if is_choice && (is_wanted(variable) || !has_wanted) {
                let metadata = self.metadata(number, &variable.index_of(0))?;
                let has_grid = metadata.geo.grid.is_some_and(|grid| !matches!(grid.frame, Frame::Other(_)));
                fields.push((
                    number,
                    variable,
                    has_grid || metadata.is_placed_otherwise || variable.misorder.is_some(),
                ));
            } else if is_choice && !overlays.contains(&variable) {
                roles.kept.push(number);
            } else if is_wanted(variable)
                && variable.line.as_ref().is_some_and(|line| variable.name.rsplit('/').next() != Some(line))
            {
                fields.push((number, variable, false));
            }
        }
        // A variable without coordinates is a map if it has the rows and the columns of the largest.
        let rank = |&&(_, own, is_placed): &&(_, &Variable, _)| (is_placed, !own.is_auxiliary, own.shape.cells());
        let &(_, main, _) = fields.iter().rev().max_by_key(rank).expect("a dataset has a variable");
        for (number, own, is_placed) in fields {
            let is_integer = !own.sample.is_float() && !own.is_packed;
            match is_placed || (own.shape, &own.axes) == (main.shape, &main.axes) {
                true => roles.maps.push(number),
                false if is_integer => roles.kept.push(number),
                false => roles.others.push(number),
            }
        }
        Ok(roles)
    }

    /// The pairs among `numbers` that are the two components of one vector, at the same points.
    pub(super) fn vectors(&self, numbers: &[usize]) -> Result<Vec<[usize; 2]>> {
        let holding = |quantity: &Quantity| {
            let quantity = quantity.clone();
            numbers.iter().copied().filter(move |&number| self.variables()[number].quantity == quantity)
        };
        let mut pairs = vec![];
        for &first in numbers {
            let Quantity::Component(own @ Component { is_second: false, .. }) = &self.variables()[first].quantity
            else {
                continue;
            };
            let wanted = Quantity::Component(Component { is_second: true, ..own.clone() });
            let mut named = Vec::from_iter(holding(&wanted));
            // The wind at two heights has one standard name.
            if named.len() > 1 || holding(&self.variables()[first].quantity).nth(1).is_some() {
                let name = as_first(&self.variables()[first].name);
                named.retain(|&second| as_first(&self.variables()[second].name) == name);
            }
            let mut partners = vec![];
            for second in named {
                if self.variables()[first].units == self.variables()[second].units
                    && self.share_points(first, second)?
                {
                    partners.push(second);
                }
            }
            if let [second] = partners[..] {
                pairs.push([first, second]);
            }
        }
        Ok(pairs)
    }

    fn share_points(&self, first: usize, second: usize) -> Result<bool> {
        let points = |number: usize| {
            let variable = &self.variables()[number];
            let geo = self.metadata(number, &variable.index_of(0))?.geo;
            let middle = Window { row: variable.shape.rows / 2, rows: 1, ..variable.shape.whole() };
            let places = geo.positions.map(|positions| (positions.read)(middle)).transpose()?.unwrap_or_default();
            let places = Vec::from_iter(places.into_iter().flatten().map(f64::to_bits));
            anyhow::Ok((&variable.dimensions, &variable.axes, variable.shape, geo.grid, places))
        };
        Ok(points(first)? == points(second)?)
    }

    /// The masks of an ocean model that have the cells of variable `number`.
    pub(super) fn land_masks(&self, number: usize) -> Vec<usize> {
        let field = &self.variables()[number];
        let fits = |own: &Variable| own.is_land_mask && (own.shape, &own.axes) == (field.shape, &field.axes);
        (0..self.variables().len())
            .filter(|&mask| field.quantity.is_measured() && fits(&self.variables()[mask]))
            .collect()
    }

    /// The image whose noise variable `number` is.
    pub(super) fn image_of(&self, number: usize) -> Option<usize> {
        let noise = &self.variables()[number];
        let name = noise.image.as_ref().filter(|_| matches!(noise.quantity, Quantity::Noise(_)))?;
        self.variables().iter().position(|own| own.name == *name)
    }
}

/// A component's name with the letters and words of the second turned into those of the first.
fn as_first(name: &str) -> String {
    let pairs = [("north", "east"), ("meridional", "zonal"), ("merid", "zonal"), ("v", "u"), ("y", "x")];
    pairs.iter().fold(name.to_lowercase(), |name, (second, first)| name.replace(second, first))
}
