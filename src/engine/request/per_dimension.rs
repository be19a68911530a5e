//! Options that can have a value for each dimension.

use super::value::{Given, Value};
use crate::engine::domain::{Domain, GivenWidth, Width};
use crate::engine::error::require;
use crate::engine::field::Axes;
use crate::engine::text::printable;
use crate::engine::{Error, Result};

/// `VALUE`, or `NAME=VALUE` with commas between.
#[derive(Clone, Debug, PartialEq)]
pub enum PerDimension<T> {
    One(T),
    Named(Vec<(String, T)>),
}

impl<T: Value> Value for PerDimension<T> {
    fn parse(text: &str) -> Result<Self> {
        if !text.contains('=') {
            require!(!text.contains(','), "for two values name the axes, as in x=…,y=…; the decimal mark is a point");
            return T::parse(text.trim()).map(Self::One);
        }
        let pair = |part: &str| {
            let unnamed = || Error::invalid(format!("'{}' names no axis; write x=… or y=…", printable(part)));
            part.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned())).ok_or_else(unnamed)
        };
        Self::parse_each(&text.split(',').map(pair).collect::<Result<Vec<_>>>()?)
    }

    fn parse_each(each: &[(String, String)]) -> Result<Self> {
        each.iter()
            .map(|(name, value)| Ok((name.clone(), T::parse(value.trim())?)))
            .collect::<Result<_>>()
            .map(Self::Named)
    }

    fn given(&self) -> Given {
        match self {
            Self::One(value) => value.given(),
            Self::Named(each) => {
                Given::Each(each.iter().map(|(name, value)| (name.clone(), value.given().to_string())).collect())
            }
        }
    }
}

impl<T> PerDimension<T> {
    /// The value of each of the dimensions of `domain`, where it has one. One value is for the map.
    pub fn for_each(&self, domain: &Domain) -> Result<Vec<Option<&T>>> {
        let mut values = vec![None; domain.dimensions.len()];
        match self {
            Self::One(value) => values[domain.leading().len()..].fill(Some(value)),
            Self::Named(each) => {
                for (name, value) in each {
                    if let Some(axis) = domain.find(name)? {
                        let earlier = values[axis].replace(value);
                        require!(earlier.is_none(), "'{}' twice", printable(name));
                    }
                }
            }
        }
        Ok(values)
    }
}

impl PerDimension<Option<GivenWidth>> {
    /// The widths along the map, where `None` is the default. Once an axis is named, the others have a width of 0.
    pub fn on_map(&self, domain: &Domain) -> Result<Axes<Option<GivenWidth>>> {
        let each = self.for_each(domain)?;
        Ok(domain.map().map(|axis| each[axis].cloned().unwrap_or(Some(Width::of_cells(0.0).into()))))
    }
}

#[cfg(feature = "program")]
impl<T: Clone + PartialEq> PerDimension<T> {
    /// With these values along the `map` of `domain`, and those for `leading` dimensions.
    pub fn of(map: Axes<T>, leading: Vec<(String, T)>, domain: &Domain) -> Self {
        if map.x == map.y && leading.is_empty() {
            return Self::One(map.x);
        }
        let map = domain.map_names().zip(map).swapped_if(domain.is_transposed);
        Self::Named([map.x, map.y].into_iter().chain(leading).collect())
    }
}
