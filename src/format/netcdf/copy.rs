//! The outline of a NetCDF file for a field that came from one: the field among its surroundings.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use anyhow::{Result, bail, ensure};
use netcdf_reader::{NcAttrValue, NcAttribute, NcDimension, NcType};

use super::{
    attributes::{as_text, of_text},
    file::{Entry, Surroundings, dimensions, enclosing, groups},
    outline::{Array, Content, Outline, split},
    values::can_be_copied,
};
use crate::format::model::Description;

/// Attributes that describe the field's stored numbers, and would misdescribe the new ones.
const OF_OLD_VALUES: [&str; 19] = [
    "_FillValue",
    "missing_value",
    "scale_factor",
    "add_offset",
    "_Unsigned",
    "valid_range",
    "valid_min",
    "valid_max",
    "actual_range",
    "actual_min",
    "actual_max",
    "data_min",
    "data_max",
    "unpacked_valid_range",
    "flag_values",
    "flag_masks",
    "flag_meanings",
    "_ChunkSizes",
    "least_significant_digit",
];
/// Attributes that list variables. Some put a label that ends in a colon before each.
const LISTS: [&str; 7] =
    ["coordinates", "bounds", "climatology", "grid_mapping", "ancillary_variables", "cell_measures", "formula_terms"];

/// With `keeps_rest`, everything in the input, where it was. Otherwise the field and what places it, in the root group.
pub fn outline(description: &Description, input: &Surroundings, notices: &mut Vec<String>) -> Result<Outline> {
    let Surroundings { file, entry: field } = input;
    let all_groups = groups(file.decoder.root_group()?);
    let mut copier = Copier {
        description,
        input,
        defined: dimensions(&all_groups),
        parts: HashMap::new(),
        outline: Outline::default(),
    };
    copier.cut_dimensions()?;

    let companions = copier.companions();
    let mut entries: Vec<&Entry> = if description.keeps_rest {
        file.entries.iter().collect()
    } else {
        companions.iter().copied().chain([field]).collect()
    };
    if description.keeps_rest {
        copier.ensure_nothing_is_lost(&companions)?;
        for (path, dimension) in copier.defined.clone() {
            copier.dimension(&path, dimension, true);
        }
    }
    entries.retain(|entry| can_be_copied(&entry.variable.dtype));
    let kept: HashSet<&str> = entries.iter().map(|entry| &*entry.path).collect();
    // The field's first dimension is defined first, since a classic file lets only that one be unlimited.
    copier.dimensions_of(field);
    for entry in entries {
        copier.add(entry, &kept, notices);
    }
    for (prefix, group) in all_groups.iter().take(if description.keeps_rest { usize::MAX } else { 1 }) {
        let attributes = copier.group_attributes(prefix, &group.attributes, &kept, notices);
        copier.outline.groups.push((prefix.clone(), attributes));
    }
    Ok(copier.outline)
}

struct Copier<'a> {
    description: &'a Description,
    input: &'a Surroundings,
    /// The input's dimensions, with their paths.
    defined: Vec<(String, &'a NcDimension)>,
    /// What is kept of the field's own dimensions, by their paths.
    parts: HashMap<String, Range<usize>>,
    outline: Outline,
}

impl<'a> Copier<'a> {
    /// The path of a dimension of `entry`: the nearest of that name and length.
    fn dimension_path(&self, entry: &Entry, dimension: &NcDimension) -> String {
        let mut paths = enclosing(&entry.path).map(|group| format!("{group}{}", dimension.name));
        let is_defined =
            |path: &String| self.defined.iter().any(|(own, defined)| own == path && defined.size == dimension.size);
        paths.find(is_defined).unwrap_or_else(|| format!("{}{}", split(&entry.path).0, dimension.name))
    }

    /// One slice keeps its leading dimensions, with length 1, and so its time and level.
    fn cut_dimensions(&mut self) -> Result<()> {
        let (window, field) = (self.description.window, &self.input.entry);
        let mut parts = self.description.pick.ranges();
        parts.extend((field.variable.ndim() > 1).then_some(window.row_range()));
        parts.push(window.col_range());
        for (dimension, part) in field.variable.dimensions.iter().zip(parts) {
            let earlier = self.parts.insert(self.dimension_path(field, dimension), part.clone());
            ensure!(
                earlier.is_none_or(|earlier| earlier == part),
                "the variable uses the dimension {} twice, so its window must be the same on both",
                dimension.name
            );
        }
        Ok(())
    }

    fn part(&self, path: &str, dimension: &NcDimension) -> Range<usize> {
        self.parts.get(path).cloned().unwrap_or(0..dimension.size as usize)
    }

    fn part_of(&self, entry: &Entry) -> Vec<Range<usize>> {
        entry
            .variable
            .dimensions
            .iter()
            .map(|dimension| self.part(&self.dimension_path(entry, dimension), dimension))
            .collect()
    }

    fn is_cut(&self, entry: &Entry) -> bool {
        self.part_of(entry).iter().zip(entry.variable.shape()).any(|(part, len)| part.len() as u64 != len)
    }

    /// The coordinates, bounds and grid mapping of the field, each name once.
    fn companions(&self) -> Vec<&'a Entry> {
        let Surroundings { file, entry: field } = self.input;
        let coordinates = (0..field.variable.ndim()).filter_map(|i| file.coordinate(field, i));
        let mut wanted: Vec<&Entry> = coordinates.chain(file.referenced(field)).collect();
        wanted.extend(wanted.iter().flat_map(|companion| file.referenced(companion)).collect::<Vec<_>>());
        let mut names = HashSet::from([&field.variable.name]);
        wanted.retain(|companion| names.insert(&companion.variable.name));
        wanted
    }

    fn ensure_nothing_is_lost(&self, companions: &[&Entry]) -> Result<()> {
        let belongs =
            |entry: &Entry| entry.path == self.input.entry.path || companions.iter().any(|own| own.path == entry.path);
        for entry in &self.input.file.entries {
            let cause = match entry {
                _ if !can_be_copied(&entry.variable.dtype) => "is of a type that cannot be copied",
                _ if self.is_cut(entry) && !belongs(entry) => "would be cut to the same slice or window",
                _ => continue,
            };
            bail!("it is the input, and its variable {} {cause}; write to another file", entry.path);
        }
        Ok(())
    }

    /// Defines a dimension when it is first met, and returns its place.
    fn dimension(&mut self, path: &str, dimension: &NcDimension, may_be_unlimited: bool) -> usize {
        let len = self.part(path, dimension).len();
        let mut path = if self.description.keeps_rest { path.to_owned() } else { dimension.name.clone() };
        loop {
            match self.outline.dimensions.iter().position(|own| own.path == path) {
                Some(place) if self.outline.dimensions[place].len == len => return place,
                // Two groups can have dimensions of one name.
                Some(_) => path.push('_'),
                None => return self.outline.add_dimension(&path, len, dimension.is_unlimited && may_be_unlimited),
            }
        }
    }

    fn dimensions_of(&mut self, entry: &Entry) -> Vec<usize> {
        let dimensions = entry.variable.dimensions.iter().enumerate();
        dimensions
            .map(|(i, dimension)| self.dimension(&self.dimension_path(entry, dimension), dimension, i == 0))
            .collect()
    }

    fn add(&mut self, entry: &Entry, kept: &HashSet<&str>, notices: &mut Vec<String>) {
        let is_field = entry.path == self.input.entry.path;
        let (is_cut, window) = (self.is_cut(entry), self.description.window);
        let is_stale = |name: &str| match name {
            _ if is_field => OF_OLD_VALUES.contains(&name) || name.starts_with("_Quantize"),
            "actual_range" | "_ChunkSizes" => is_cut,
            "GeoTransform" => (window.row, window.col) != (0, 0),
            "_FillValue" => entry.variable.dtype == NcType::String,
            _ => false,
        };
        let mut attributes = self.attributes(entry, &entry.variable.attributes, kept, notices);
        attributes.retain(|attribute| !is_stale(&attribute.name));
        let array = Array {
            path: if self.description.keeps_rest { entry.path.clone() } else { entry.variable.name.clone() },
            dtype: if is_field { NcType::Float } else { entry.variable.dtype.clone() },
            dimensions: self.dimensions_of(entry),
            attributes,
            content: match is_field {
                true => Content::Field,
                false => Content::Copied(self.input.file.clone(), Box::new(entry.clone()), self.part_of(entry)),
            },
        };
        self.outline.variables.push(array);
    }

    fn group_attributes(
        &self,
        prefix: &str,
        own: &[NcAttribute],
        kept: &HashSet<&str>,
        notices: &mut Vec<String>,
    ) -> Vec<NcAttribute> {
        let description = self.description;
        let mut attributes = self.attributes(&self.input.entry, own, kept, notices);
        if !prefix.is_empty() {
            return attributes;
        }
        let is_one_of_several = description.slices() < description.variable.slices();
        attributes.retain(|NcAttribute { name, .. }| {
            let is_extent = name.starts_with("geospatial_")
                && (name.ends_with("_min") || name.ends_with("_max") || name.ends_with("_bounds"));
            !(is_extent && description.is_cropped() || name.starts_with("time_coverage_") && is_one_of_several)
        });
        match attributes.iter_mut().find(|attribute| attribute.name == "history") {
            Some(history) => {
                let earlier = as_text(&history.value)
                    .map_or(String::new(), |earlier| format!("{}\n", earlier.trim_end_matches('\n')));
                history.value = NcAttrValue::Chars(earlier + &description.history);
            }
            None => attributes.push(of_text("history", &description.history)),
        }
        attributes
    }

    /// Those that can be written, with lists that name only `kept` variables, as `from` sees them.
    fn attributes(
        &self,
        from: &Entry,
        own: &[NcAttribute],
        kept: &HashSet<&str>,
        notices: &mut Vec<String>,
    ) -> Vec<NcAttribute> {
        let mut attributes = vec![];
        for NcAttribute { name, value } in own {
            match as_text(value) {
                _ if name.starts_with("_Netcdf4") || ["_NCProperties", "_nc3_strict"].contains(&name.as_str()) => {}
                _ if matches!(value, NcAttrValue::UserDefined { .. }) => {
                    notices.push(format!("the attribute {name} is of a type that cannot be copied, and is left out"));
                }
                Some(list) if LISTS.contains(&name.as_str()) && !self.description.keeps_rest => {
                    attributes.extend(self.pruned(from, name, &list, kept).map(|list| of_text(name, &list)));
                }
                _ => attributes.push(NcAttribute { name: name.clone(), value: value.clone() }),
            }
        }
        attributes
    }

    /// The value of one of [`LISTS`] in the output; `None` where nothing is left of it.
    fn pruned(&self, from: &Entry, key: &str, list: &str, kept: &HashSet<&str>) -> Option<String> {
        let name_in_output = |name: &str| {
            let entry = self.input.file.find(from, name)?;
            kept.contains(&*entry.path).then(|| entry.variable.name.clone())
        };
        let mut words = vec![];
        let mut label = None;
        for word in list.split_whitespace() {
            match word.strip_suffix(':') {
                // Here the label is a variable too.
                Some(mapping) if key == "grid_mapping" => label = Some(name_in_output(mapping)? + ":"),
                Some(_) => label = Some(word.to_owned()),
                None if let Some(name) = name_in_output(word) => words.extend(label.take().into_iter().chain([name])),
                // A formula is no use without one of its terms.
                None if key == "formula_terms" => return None,
                None => {}
            }
        }
        (!words.is_empty()).then(|| words.join(" "))
    }
}
