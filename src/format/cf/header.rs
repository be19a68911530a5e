//! The variables of a dataset as they are declared, and how they refer to each other.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;

use crate::format::model::{Dimension, Sample};

#[derive(Clone, Debug)]
pub enum Attribute {
    Text(String),
    Integers(Vec<f64>),
    Floats(Vec<f64>),
}

/// All that is known of a variable without reading its values.
#[derive(Clone)]
pub struct Declaration {
    /// From the root group, such as `forecast/wind`.
    pub path: String,
    pub dimensions: Vec<Dimension>,
    pub attributes: Vec<(String, Attribute)>,
    /// `None` where it holds no plain numbers.
    pub sample: Option<Sample>,
    /// What cells that were never written hold, unless `_FillValue` says otherwise.
    pub default_fill: Option<f64>,
}

impl Declaration {
    /// Without its groups.
    pub fn name(&self) -> &str {
        self.path.rsplit_once('/').map_or(&self.path, |(_, name)| name)
    }

    pub fn rank(&self) -> usize {
        self.dimensions.len()
    }

    pub fn attribute(&self, key: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Without padding; `None` if that leaves nothing.
    pub fn text(&self, key: &str) -> Option<&str> {
        let Attribute::Text(text) = self.attribute(key)? else { return None };
        Some(text.trim_matches(['\0', ' '])).filter(|text| !text.is_empty())
    }

    /// Some writers store these as text.
    pub fn numbers(&self, key: &str) -> Vec<f64> {
        if let Some(Attribute::Integers(numbers) | Attribute::Floats(numbers)) = self.attribute(key) {
            return numbers.clone();
        }
        let words = self.text(key).unwrap_or_default().split([',', ' ']).filter(|word| !word.is_empty());
        words.map(|word| word.trim_end_matches('f').parse()).collect::<Result<_, _>>().unwrap_or_default()
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.numbers(key).first().copied()
    }
}

/// Gives all the stored numbers of a variable within a range of each dimension, the last varying fastest.
type ReadValues = dyn Fn(&Declaration, &[Range<usize>]) -> Result<Vec<f64>> + Send + Sync;

pub struct Header {
    /// Every variable of every group.
    pub declarations: Vec<Declaration>,
    by_path: HashMap<String, usize>,
    /// The places of the variables that have the name of their only dimension, by that name.
    coordinates: HashMap<String, Vec<usize>>,
    /// The paths of the dimensions that groups define, where those are known.
    pub dimensions: HashSet<String>,
    /// It is asked only for coordinates.
    pub(super) read_values: Box<ReadValues>,
}

impl Header {
    pub fn new(declarations: Vec<Declaration>, read_values: Box<ReadValues>) -> Self {
        let by_path = declarations.iter().enumerate().map(|(i, variable)| (variable.path.clone(), i)).collect();
        let mut coordinates: HashMap<String, Vec<usize>> = HashMap::new();
        for (i, variable) in declarations.iter().enumerate() {
            if matches!(&variable.dimensions[..], [only] if only.name == variable.name()) {
                coordinates.entry(variable.name().into()).or_default().push(i);
            }
        }
        Self { declarations, by_path, coordinates, dimensions: HashSet::new(), read_values }
    }

    /// Its place in [`Self::declarations`].
    pub fn position(&self, path: &str) -> Option<usize> {
        self.by_path.get(path).copied()
    }

    pub fn get(&self, path: &str) -> Option<&Declaration> {
        Some(&self.declarations[self.position(path)?])
    }

    /// The variable that `name` means to `from`. A path starts at the root or at its group, and a bare name is the
    /// nearest in its own group or one above, or else one of its coordinate variables.
    pub fn find(&self, from: &Declaration, name: &str) -> Option<&Declaration> {
        if let Some(path) = name.strip_prefix('/') {
            return self.get(path);
        }
        let steps: Vec<&str> = name.split('/').filter(|step| *step != ".").collect();
        let up = steps.iter().take_while(|step| **step == "..").count();
        let mut groups = enclosing(&from.path).skip(up).chain([""]);
        let as_coordinate = || self.coordinate(from, from.dimensions.iter().position(|own| own.name == name)?);
        groups.find_map(|group| self.get(&format!("{group}{}", steps[up..].join("/")))).or_else(as_coordinate)
    }

    /// The coordinate variable of one of `from`'s dimensions: the nearest in its own group or one above, or else
    /// the least deep of those below the group that defines the dimension.
    pub fn coordinate(&self, from: &Declaration, axis: usize) -> Option<&Declaration> {
        let Dimension { name, len } = &from.dimensions[axis];
        let fits = |found: &&Declaration| found.rank() == 1 && found.dimensions[0].len == *len;
        let near = enclosing(&from.path).find_map(|group| self.get(&format!("{group}{name}")).filter(fits));
        near.or_else(|| {
            let apex = |path| enclosing(path).find(|group| self.dimensions.contains(&format!("{group}{name}")));
            let own = apex(&from.path)?;
            let all = self.coordinates.get(name)?.iter().map(|&i| &self.declarations[i]).filter(fits);
            all.filter(|found| apex(&found.path) == Some(own)).min_by_key(|found| found.path.matches('/').count())
        })
    }

    /// The variables that the attribute `key` of `from` names.
    pub fn named_by(&self, from: &Declaration, key: &str) -> Vec<&Declaration> {
        let list = from.text(key).unwrap_or_default();
        list.split_whitespace().filter_map(|name| self.find(from, name.trim_end_matches(':'))).collect()
    }

    /// The variables that place `from`: coordinates, bounds and the map projection.
    pub fn referenced(&self, from: &Declaration) -> Vec<&Declaration> {
        let keys = ["coordinates", "bounds", "climatology", "grid_mapping"];
        keys.into_iter().flat_map(|key| self.named_by(from, key)).collect()
    }
}

/// The prefixes of the groups that hold `path`, the nearest first: `a/b/`, `a/` and the root's, which is empty.
pub fn enclosing(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..=end]).chain([""])
}
