//! Along which dimensions a run has mixed the values.

use crate::engine::domain::Domain;
use crate::engine::op::Properties;

/// The default is a run that changes no value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Smoothed {
    /// Their names, the slowest first.
    pub dimensions: Vec<String>,
    /// Whether the rows or the columns are among them.
    pub within_slices: bool,
}

impl Smoothed {
    pub fn of(program: &Properties, iterations: u64, domain: &Domain) -> Self {
        if iterations == 0 {
            return Self::default();
        }
        let (map, radius) = (domain.map(), program.radius);
        let axes = [(map.y, radius.y), (map.x, radius.x)].into_iter().filter(|&(_, radius)| radius > 0);
        // The one row of a line has no name, and is no dimension.
        let names = axes.map(|(axis, _)| &domain.dimensions[axis].name).filter(|name| !name.is_empty());
        let within: Vec<&String> = names.collect();
        Self {
            within_slices: !within.is_empty(),
            dimensions: program.leads().map(|lead| &lead.name).chain(within).cloned().collect(),
        }
    }
}
