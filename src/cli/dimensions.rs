//! Options that give a value for each dimension, and the dimensions of an input that their names mean.

use anyhow::{Context, Result, bail, ensure};

use crate::{
    engine::{field::Axes, text::printable},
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
    pub notices: Vec<String>,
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
    /// What `z` means where no dimension has that name.
    z: Option<String>,
    /// Those that only another field of the same run has.
    lacking: Vec<String>,
}

impl Dimensions {
    pub fn of(selection: &Selection) -> Self {
        let variable = selection.variable();
        // Red, green and blue are no stack, and neither is a single plane.
        let stacked = variable.stacked_dimensions();
        let z = stacked.iter().find(|own| own.name == "z").or(stacked.iter().rfind(|own| own.len > 1));
        let z = z.or(variable.dimensions.last());
        Self { leading: selection.leading(), map: variable.axes.clone(), z: z.map(|z| z.name.clone()), lacking: vec![] }
    }

    /// The same in a run whose field with the most dimensions has those of `deepest`. `z` is then that field's.
    pub fn beside(self, deepest: &Self) -> Self {
        if self.leading.len() == deepest.leading.len() {
            return self;
        }
        let names = deepest.leading.iter().map(|dimension| dimension.name.clone());
        let lacking = names.filter(|name| self.leading.iter().all(|own| own.name != *name)).collect();
        Self { z: deepest.z.clone(), lacking, ..self }
    }

    pub fn sort<'a, T: Clone>(
        &self,
        given: Option<&'a PerDimension<T>>,
        parse: fn(&str) -> Result<T>,
    ) -> Result<Sorted<'a, T>> {
        let map = given.map_or(Axes { x: None, y: None }, |given| given.map.clone());
        let mut sorted = Sorted { map, leading: vec![None; self.leading.len()], notices: vec![] };
        for (name, value) in given.iter().flat_map(|given| &given.named) {
            let meant = self.meant_by(name)?;
            if !meant.eq_ignore_ascii_case(name) && meant != "page" && !meant.starts_with("axis") {
                sorted.notices.push(format!("z is taken to be {}", printable(meant)));
            }
            let Some(number) = self.names().position(|own| own == meant) else {
                sorted.notices.push(format!("fields without {} are smoothed only along the rest", printable(meant)));
                continue;
            };
            match number.checked_sub(self.leading.len()) {
                None => set(&mut sorted.leading[number], name, (name.as_str(), value.as_str()))?,
                Some(0) => set(&mut sorted.map.y, name, parse(value)?)?,
                Some(_) => set(&mut sorted.map.x, name, parse(value)?)?,
            }
        }
        Ok(sorted)
    }

    /// From the slowest, with the rows and the columns last.
    fn names(&self) -> impl Iterator<Item = &String> {
        self.leading.iter().map(|dimension| &dimension.name).chain(self.map.iter().flatten())
    }

    /// The file's own name for the dimension that is called `name`.
    fn meant_by(&self, name: &str) -> Result<&str> {
        let known = || self.names().chain(&self.lacking);
        let found = known().find(|own| *own == name).or_else(|| known().find(|own| own.eq_ignore_ascii_case(name)));
        let z = self.z.as_ref().filter(|z| name.eq_ignore_ascii_case("z") && known().any(|own| own == *z));
        found.or(z).map(String::as_str).with_context(|| {
            let leading: Vec<String> = self.leading.iter().map(|dimension| printable(&dimension.name)).collect();
            match self.z.as_deref().filter(|_| !leading.is_empty()) {
                Some("z") => format!("'{name}' is no dimension; there are x, y, {}", leading.join(", ")),
                Some(z) => {
                    format!(
                        "'{name}' is no dimension; there are x, y, {}, and z for {}",
                        leading.join(", "),
                        printable(z)
                    )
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
