//! The outline of a NetCDF file for fields that came from one: the fields, and the variables that go with them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use netcdf_reader::{NcAttrValue, NcAttribute, NcDimension, NcType};

use super::attributes::{as_text, of_text};
use super::file::{Entry, File, InputVariable, dimensions, groups};
use super::outline::{Array, Content, Outline, split};
use super::values::{can_be_copied, is_own_type};
use crate::format::cf::enclosing;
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

/// With `keeps_rest`, everything in the input, where it was. Otherwise the fields and what places them.
pub fn outline(
    fields: &[Description],
    inputs: &[Arc<InputVariable>],
    notices: &mut Vec<String>,
    left_out: &mut Vec<String>,
) -> Result<Outline> {
    let (file, keeps_rest) = (&inputs[0].file, fields[0].keeps_rest);
    let all_groups = groups(file.decoder.root_group()?);
    let mut copier = Copier {
        fields,
        file,
        entries: inputs.iter().map(|input| file.entry(&input.path)).collect(),
        keeps_groups: keeps_rest || fields.len() > 1 && inputs.iter().any(|input| input.path.contains('/')),
        defined: dimensions(&all_groups),
        parts: HashMap::new(),
        outline: Outline::default(),
    };
    copier.cut_dimensions()?;

    let mut entries = copier.companions();
    entries.retain(|entry| can_be_copied(&entry.variable.dtype));
    entries.extend(&copier.entries);
    let belong: HashSet<&str> = entries.iter().map(|entry| &*entry.path).collect();
    let others: Vec<&Entry> = file.entries.iter().filter(|entry| !belong.contains(&*entry.path)).collect();
    if keeps_rest {
        notices.extend(copier.check_others(&others)?);
        entries = file.entries.iter().collect();
        for (path, dimension) in copier.defined.clone() {
            copier.dimension(&path, dimension, true);
        }
    } else {
        left_out.extend(others.iter().map(|entry| entry.path.clone()));
    }
    let kept: HashSet<&str> = entries.iter().map(|entry| &*entry.path).collect();
    // The field's first dimension is defined first, since a classic file lets only that one be unlimited.
    copier.dimensions_of(copier.entries[0]);
    for entry in entries {
        copier.add(entry, &kept, notices);
    }
    let is_needed = |prefix: &str| {
        keeps_rest || prefix.is_empty() || copier.outline.variables.iter().any(|array| array.path.starts_with(prefix))
    };
    let needed = all_groups.iter().filter(|(prefix, _)| is_needed(prefix));
    copier.outline.groups = needed
        .map(|(prefix, group)| (prefix.clone(), copier.group_attributes(prefix, &group.attributes, &kept, notices)))
        .collect();
    Ok(copier.outline)
}

struct Copier<'a> {
    fields: &'a [Description],
    file: &'a Arc<File>,
    /// The fields' variables in the input.
    entries: Vec<&'a Entry>,
    /// Variables stay in their groups, in place of moving to the root.
    keeps_groups: bool,
    /// The input's dimensions, with their paths.
    defined: Vec<(String, &'a NcDimension)>,
    /// What is kept of the fields' own dimensions, by their paths.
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
        for (field, entry) in self.fields.iter().zip(&self.entries) {
            let mut parts = field.pick.ranges();
            parts.extend((entry.variable.ndim() > 1).then_some(field.window.row_range()));
            parts.push(field.window.col_range());
            for (i, part) in parts.into_iter().enumerate() {
                let dimension =
                    &entry.variable.dimensions[field.variable.stored_axes.as_ref().map_or(i, |axes| axes[i])];
                let earlier = self.parts.insert(self.dimension_path(entry, dimension), part.clone());
                ensure!(
                    earlier.is_none_or(|earlier| earlier == part),
                    "the dimension {} is used twice, so its window must be the same on both",
                    dimension.name
                );
            }
        }
        Ok(())
    }

    fn path_in_output(&self, entry: &Entry) -> String {
        if self.keeps_groups { entry.path.clone() } else { entry.variable.name.clone() }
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

    /// The coordinates, bounds and grid mappings of the fields, each name once.
    fn companions(&self) -> Vec<&'a Entry> {
        let (header, mut wanted) = (&self.file.header, vec![]);
        for field in self.entries.iter().map(|entry| self.file.declaration(entry)) {
            wanted.extend((0..field.rank()).filter_map(|axis| header.coordinate(field, axis)));
            wanted.extend(header.referenced(field));
        }
        wanted.extend(wanted.iter().flat_map(|companion| header.referenced(companion)).collect::<Vec<_>>());
        let mut wanted: Vec<&Entry> = wanted.iter().map(|companion| self.file.entry(&companion.path)).collect();
        let mut names: HashSet<String> = self.entries.iter().map(|field| self.path_in_output(field)).collect();
        wanted.retain(|companion| names.insert(self.path_in_output(companion)));
        wanted
    }

    /// Refuses variables that cannot be copied, and returns a notice of those that are cut.
    fn check_others(&self, others: &[&Entry]) -> Result<Option<String>> {
        if let Some(entry) = others.iter().find(|entry| !can_be_copied(&entry.variable.dtype)) {
            bail!(
                "the input's variable {} is of a type that cannot be copied; write to another file, without --keep-rest",
                entry.path
            );
        }
        others.iter().try_for_each(|entry| self.file.ensure_unpackable(entry))?;
        let cut: Vec<&str> = others.iter().filter(|entry| self.is_cut(entry)).map(|entry| &*entry.path).collect();
        Ok((!cut.is_empty())
            .then(|| format!("cut to the same slices and window, since they share dimensions: {}", cut.join(", "))))
    }

    /// Defines a dimension when it is first met, and returns its place.
    fn dimension(&mut self, path: &str, dimension: &NcDimension, may_be_unlimited: bool) -> usize {
        let len = self.part(path, dimension).len();
        let mut path = if self.keeps_groups { path.to_owned() } else { dimension.name.clone() };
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
        let field = self.entries.iter().position(|field| field.path == entry.path);
        let (is_cut, Description { window, is_removed, .. }) = (self.is_cut(entry), &self.fields[0]);
        let is_stale = |name: &str| match name {
            "standard_name" if field.is_some() => *is_removed,
            _ if field.is_some() => OF_OLD_VALUES.contains(&name) || name.starts_with("_Quantize"),
            "actual_range" | "_ChunkSizes" => is_cut,
            "GeoTransform" => (window.row, window.col) != (0, 0),
            "_FillValue" => entry.variable.dtype == NcType::String,
            _ => false,
        };
        let mut attributes = self.attributes(entry, &entry.variable.attributes, kept, notices);
        attributes.retain(|attribute| !is_stale(&attribute.name));
        if is_own_type(&entry.variable.dtype) {
            notices.push("the types that the input defines are kept, but are named after their variables".into());
        }
        let array = Array {
            path: self.path_in_output(entry),
            dtype: entry.variable.dtype.clone(),
            dimensions: self.dimensions_of(entry),
            attributes,
            content: match field {
                Some(number) => Content::Field(number),
                None => Content::Copied(self.file.clone(), Box::new(entry.clone()), self.part_of(entry)),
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
        let description = &self.fields[0];
        let mut attributes = self.attributes(self.entries[0], own, kept, notices);
        if !prefix.is_empty() {
            return attributes;
        }
        let is_one_of_several = !description.has_every_slice();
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
                _ if matches!(value, NcAttrValue::UserDefined { dtype, values } if *dtype != from.variable.dtype || values.len() != 1) =>
                {
                    notices.push(format!("the attribute {name} is of a type that cannot be copied, and is left out"));
                }
                Some(list) if LISTS.contains(&name.as_str()) && !self.fields[0].keeps_rest => {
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
            let named = self.file.header.find(self.file.declaration(from), name)?;
            kept.contains(&*named.path).then(|| if self.keeps_groups { name } else { named.name() }.to_owned())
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
