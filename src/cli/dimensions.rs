//! Options that give a value for each dimension, and the dimensions of an input that their names mean.

use anyhow::{Context, Result, bail, ensure};

use crate::{
    engine::{operator::Axes, text::printable},
    format::{Leading, Selection},
};

pub type PerAxis<T> = Axes<Option<T>>;

/// `VALUE` for x and y, or `NAME=VALUE` with commas between.
#[derive(Clone, Debug)]
pub struct PerDimension<T> {
    map: PerAxis<T>,
    /// Other names than x and y. What they and their values mean depends on the input.
    named: Vec<(String, String)>,
}

/// The values of an option, once its names have been looked up in an input.
pub struct Sorted<'a, T> {
    pub map: PerAxis<T>,
    /// For each leading dimension, the name that it was called by and the value, as they were typed.
    pub leading: Vec<Option<(&'a str, &'a str)>>,
}

impl<T: Clone> PerDimension<T> {
    pub fn parse(text: &str, parse: fn(&str) -> Result<T>) -> Result<Self> {
        if !text.contains('=') {
            ensure!(!text.contains(','), "for two values name the axes, as in x=…,y=…; the decimal mark is a point");
            return Ok(Self { map: Axes::both(Some(parse(text.trim())?)), named: Vec::new() });
        }
        let mut given = Self { map: Axes { x: None, y: None }, named: Vec::new() };
        for part in text.split(',') {
            let (name, value) =
                part.split_once('=').with_context(|| format!("'{part}' names no axis; write x=… or y=…"))?;
            match (name.trim(), value.trim()) {
                (name @ ("x" | "X"), value) => set(&mut given.map.x, name, parse(value)?)?,
                (name @ ("y" | "Y"), value) => set(&mut given.map.y, name, parse(value)?)?,
                (name, value) => given.named.push((name.to_owned(), value.to_owned())),
            }
        }
        Ok(given)
    }

    pub fn names_a_dimension(&self) -> bool {
        !self.named.is_empty()
    }

    /// For where there is no input to look a name up in.
    pub fn on_the_map(self) -> Result<PerAxis<T>> {
        match self.named.first() {
            Some((name, _)) => bail!("the axes here are x and y, not '{name}'"),
            None => Ok(self.map),
        }
    }
}

/// The dimensions of the chosen part of a field.
pub struct Dimensions {
    pub leading: Vec<Leading>,
    /// What the file calls the rows and the columns.
    map: Option<[String; 2]>,
}

impl Dimensions {
    pub fn of(selection: &Selection) -> Self {
        Self { leading: selection.leading(), map: selection.variable().axes.clone() }
    }

    pub fn sort<'a, T: Clone>(
        &self,
        given: Option<&'a PerDimension<T>>,
        parse: fn(&str) -> Result<T>,
    ) -> Result<Sorted<'a, T>> {
        let map = given.map_or(Axes { x: None, y: None }, |given| given.map.clone());
        let mut sorted = Sorted { map, leading: vec![None; self.leading.len()] };
        for (name, value) in given.iter().flat_map(|given| &given.named) {
            let number = self.number_of(name)?;
            match number.checked_sub(self.leading.len()) {
                None => set(&mut sorted.leading[number], name, (name.as_str(), value.as_str()))?,
                Some(0) => set(&mut sorted.map.y, name, parse(value)?)?,
                Some(_) => set(&mut sorted.map.x, name, parse(value)?)?,
            }
        }
        Ok(sorted)
    }

    /// Counted from the slowest, with the rows and the columns last.
    fn number_of(&self, name: &str) -> Result<usize> {
        let names = || self.leading.iter().map(|dimension| &dimension.name).chain(self.map.iter().flatten());
        let found =
            names().position(|own| own == name).or_else(|| names().position(|own| own.eq_ignore_ascii_case(name)));
        let last_leading = self.leading.len().checked_sub(1).filter(|_| name.eq_ignore_ascii_case("z"));
        found.or(last_leading).with_context(|| {
            let leading: Vec<String> = self.leading.iter().map(|dimension| printable(&dimension.name)).collect();
            match leading.last() {
                Some(last) => {
                    format!("'{name}' is no dimension; there are x, y, {}, and z for {last}", leading.join(", "))
                }
                None => format!("the axes are x and y, not '{name}': the field has no third"),
            }
        })
    }
}

fn set<T>(place: &mut Option<T>, name: &str, value: T) -> Result<()> {
    ensure!(place.replace(value).is_none(), "{name} is given twice");
    Ok(())
}
