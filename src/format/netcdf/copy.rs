//! The outline of a NetCDF file for fields that came from one: the fields, and the variables that go with them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use netcdf_reader::{NcAttrValue, NcAttribute, NcDimension, NcType};

use super::attributes::{apply, as_text, of_text};
use super::coarse;
use super::file::{Entry, File, InputVariable, dimensions, groups};
use super::links::{self, LISTS};
use super::outline::{Array, Content, Outline, split};
use super::values::{can_be_copied, is_own_type};
use crate::format::cf::blocks::{self, InBlocks};
use crate::format::cf::derived::{self, Change, Derivation};
use crate::format::cf::{Declaration, enclosing};
use crate::format::model::Description;

/// With `keeps_rest`, everything in the input, where it was. Otherwise the fields and the variables that they name.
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
        defined: dimensions(&all_groups, file.hdf5.as_ref()),
        parts: HashMap::new(),
        sides: HashMap::new(),
        changes: HashMap::new(),
        outline: Outline::default(),
    };
    copier.cut_dimensions()?;
    copier.derive_attributes();

    let mut entries = copier.companions();
    entries.extend(&copier.entries);
    // Variables of one name cannot all move to the root.
    copier.keeps_groups |=
        entries.iter().map(|entry| &entry.variable.name).collect::<HashSet<_>>().len() < entries.len();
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
    let mut in_blocks = copier.coarsen(&mut entries, notices)?;
    let kept: HashSet<&str> = entries.iter().map(|entry| &*entry.path).collect();
    // The field's first dimension is defined first, since a classic file lets only that one be unlimited.
    copier.dimensions_of(copier.entries[0]);
    for entry in entries {
        let mut array = copier.array(entry, &kept, notices);
        if let Some(blocks) = in_blocks.remove(&entry.path) {
            coarse::fill(&mut array, file, blocks);
        }
        copier.outline.variables.push(array);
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
    /// The cells in a block, along those that are coarsened.
    sides: HashMap<String, usize>,
    /// What the smoothing does to the attributes of variables, by their paths.
    changes: HashMap<String, Vec<Change>>,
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
            let (rank, sides) = (parts.len(), field.smoothed.block_sides());
            for (i, part) in parts.into_iter().enumerate() {
                let dimension =
                    &entry.variable.dimensions[field.variable.stored_axes.as_ref().map_or(i, |axes| axes[i])];
                let (path, side) =
                    (self.dimension_path(entry, dimension), [sides.x, sides.y].get(rank - 1 - i).copied().unwrap_or(1));
                ensure!(
                    self.sides.insert(path.clone(), side).is_none_or(|earlier| earlier == side),
                    "the dimension {} is used twice, so its blocks must be the same on both",
                    dimension.name
                );
                ensure!(
                    self.parts.insert(path, part.clone()).is_none_or(|earlier| earlier == part),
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

    fn side(&self, path: &str) -> usize {
        self.sides.get(path).copied().unwrap_or(1)
    }

    fn sides_of(&self, entry: &Entry) -> Vec<usize> {
        entry.variable.dimensions.iter().map(|dimension| self.side(&self.dimension_path(entry, dimension))).collect()
    }

    /// The values of those `entries` that lie on the fields' blocks, by their paths. It removes those that can have none.
    fn coarsen(&self, entries: &mut Vec<&Entry>, notices: &mut Vec<String>) -> Result<HashMap<String, InBlocks>> {
        let (mut found, mut lost) = (HashMap::new(), vec![]);
        for entry in entries.iter().filter(|entry| self.entries.iter().all(|field| field.path != entry.path)) {
            let sides = self.sides_of(entry);
            if sides.iter().any(|&side| side > 1) {
                match InBlocks::new(&self.file.header, self.file.declaration(entry), self.part_of(entry), sides)? {
                    Some(blocks) => drop(found.insert(entry.path.clone(), blocks)),
                    None => lost.push(entry.path.clone()),
                }
            }
        }
        entries.retain(|entry| !lost.contains(&entry.path));
        if !lost.is_empty() {
            notices.push(format!("the output leaves out {}, which only the input's cells have", lost.join(", ")));
        }
        Ok(found)
    }

    fn is_cut(&self, entry: &Entry) -> bool {
        self.sides_of(entry).iter().any(|&side| side > 1)
            || self.part_of(entry).iter().zip(entry.variable.shape()).any(|(part, len)| part.len() as u64 != len)
    }

    fn derive_attributes(&mut self) {
        let header = &self.file.header;
        for (field, entry) in self.fields.iter().zip(&self.entries) {
            let declared = self.file.declaration(entry);
            let ancillaries = declared.text("ancillary_variables").unwrap_or_default().split_whitespace();
            let (spellings, uncertainties): (Vec<&str>, Vec<&Declaration>) = ancillaries
                .filter_map(|name| Some((name, header.find(declared, name)?)))
                .filter(|(_, named)| derived::is_uncertainty(named.name(), &named.attributes))
                .unzip();
            let derivation =
                Derivation { smoothed: &field.smoothed, keeps_packing: field.keeps_type(), uncertainties: &spellings };
            self.changes.entry(entry.path.clone()).or_default().extend(derivation.changes(&declared.attributes));
            if field.smoothed.changes_values() {
                for named in
                    uncertainties.into_iter().filter(|named| self.entries.iter().all(|own| own.path != named.path))
                {
                    let changes = derived::as_before_smoothing(named.name(), &named.attributes);
                    self.changes.entry(named.path.clone()).or_default().extend(changes);
                }
            }
        }
    }

    /// The variables that the fields take along, and those that are chosen to be copied.
    fn companions(&self) -> Vec<&'a Entry> {
        let file = self.file;
        let copied = self.fields[0].copied.iter().map(|path| file.entry(path));
        let copied = Vec::from_iter(copied.filter(|entry| can_be_copied(&entry.variable.dtype)));
        let fields: Vec<&Declaration> =
            self.entries.iter().chain(&copied).map(|entry| file.declaration(entry)).collect();
        let follows = |from: &Declaration, key: &str| {
            key != "quantization" || !self.changes.get(&from.path).is_some_and(|own| own.contains(&(key.into(), None)))
        };
        let takes = |named: &Declaration| {
            let entry = file.entry(&named.path);
            can_be_copied(&entry.variable.dtype) && file.ensure_unpackable(entry).is_ok()
        };
        links::companions(&file.header, &fields, follows, takes)
            .iter()
            .map(|named| file.entry(&named.path))
            .chain(copied)
            .collect()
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
        let how = match self.fields[0].smoothed.blocks {
            Some(_) => "put on the same blocks, unsmoothed and with no regard to the cells' areas",
            None => "cut to the same slices and window",
        };
        Ok((!cut.is_empty()).then(|| format!("{how}, since they share dimensions: {}", cut.join(", "))))
    }

    /// Defines a dimension when it is first met, and returns its place.
    fn dimension(&mut self, path: &str, dimension: &NcDimension, may_be_unlimited: bool) -> usize {
        let len = self.part(path, dimension).len().div_ceil(self.side(path));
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

    fn array(&mut self, entry: &Entry, kept: &HashSet<&str>, notices: &mut Vec<String>) -> Array {
        let field = self.entries.iter().position(|field| field.path == entry.path);
        let (is_cut, Description { window, keeps_rest, smoothed, .. }) = (self.is_cut(entry), &self.fields[0]);
        let is_stale = |name: &str| match name {
            // A field's markers are declared with its encoding.
            "_FillValue" | "missing_value" if field.is_some() => true,
            "_FillValue" => entry.variable.dtype == NcType::String,
            "GeoTransform" => (window.row, window.col) != (0, 0),
            _ => is_cut && derived::is_summary(name) || smoothed.blocks.is_some() && blocks::is_resolution(name),
        };
        let mut attributes = writable(entry, &entry.variable.attributes, notices);
        attributes.retain(|attribute| !is_stale(&attribute.name));
        apply(&mut attributes, self.changes.get(&entry.path).into_iter().flatten().cloned());
        if let (Some(sides), Some(own)) = (smoothed.blocks, attributes.iter().find(|own| own.name == "GeoTransform")) {
            let scaled = as_text(&own.value).and_then(|text| blocks::geo_transform_in_blocks(&text, sides));
            apply(&mut attributes, [("GeoTransform".into(), scaled)]);
        }
        if field.is_some() || !keeps_rest || smoothed.blocks.is_some() {
            self.relink(entry, &mut attributes, kept);
        }
        if is_own_type(&entry.variable.dtype) {
            notices.push("the types that the input defines are kept, but are named after their variables".into());
        }
        Array {
            path: self.path_in_output(entry),
            dtype: entry.variable.dtype.clone(),
            dimensions: self.dimensions_of(entry),
            attributes,
            content: match field {
                Some(number) => Content::Field(number),
                None => Content::Copied(self.file.clone(), Box::new(entry.clone()), self.part_of(entry)),
            },
        }
    }

    fn group_attributes(
        &self,
        prefix: &str,
        own: &[NcAttribute],
        kept: &HashSet<&str>,
        notices: &mut Vec<String>,
    ) -> Vec<NcAttribute> {
        let description = &self.fields[0];
        let mut attributes = writable(self.entries[0], own, notices);
        if !description.keeps_rest {
            self.relink(self.entries[0], &mut attributes, kept);
        }
        if !prefix.is_empty() {
            return attributes;
        }
        let is_one_of_several = !description.has_every_slice();
        attributes.retain(|NcAttribute { name, .. }| {
            !(derived::is_extent(name) && description.has_other_cells()
                || blocks::is_resolution(name) && description.smoothed.blocks.is_some()
                || name.starts_with("time_coverage_") && is_one_of_several
                || derived::is_summary(name))
        });
        self.declare_external(&mut attributes, kept);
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

    /// Lists the cell measures that lie in other files among the root's `attributes`.
    fn declare_external(&self, attributes: &mut Vec<NcAttribute>, kept: &HashSet<&str>) {
        const KEY: &str = "external_variables";
        let listed = attributes.iter().find(|own| own.name == KEY).and_then(|own| as_text(&own.value));
        let listed: BTreeSet<&str> = listed.iter().flat_map(|list| list.split_whitespace()).collect();
        let header = &self.file.header;
        let variables = header.declarations.iter().filter(|own| kept.contains(&*own.path));
        let mut external: BTreeSet<&str> = variables.flat_map(|own| links::external_measures(header, own)).collect();
        if self.fields[0].keeps_rest {
            external.extend(&listed);
        }
        if external != listed {
            apply(attributes, [(KEY.into(), (!external.is_empty()).then(|| Vec::from_iter(external).join(" ")))]);
        }
    }

    /// Makes the lists among `attributes` name only `kept` variables, as `from` sees them, and external measures.
    fn relink(&self, from: &Entry, attributes: &mut Vec<NcAttribute>, kept: &HashSet<&str>) {
        let change = |NcAttribute { name: key, value }: &NcAttribute| {
            let name_in_output = |name: &str| match self.file.header.find(self.file.declaration(from), name) {
                Some(named) if !kept.contains(&*named.path) => None,
                Some(named) => Some(if self.keeps_groups { name } else { named.name() }.to_owned()),
                None => (key == "cell_measures").then(|| name.to_owned()),
            };
            Some((key.clone(), links::renamed(key, &as_text(value)?, name_in_output)))
        };
        let changes: Vec<Change> =
            attributes.iter().filter(|own| LISTS.contains(&&*own.name)).filter_map(change).collect();
        apply(attributes, changes);
    }
}

/// Those of `own` that can be written. One of a type that the file defines must have the type of `from`.
fn writable(from: &Entry, own: &[NcAttribute], notices: &mut Vec<String>) -> Vec<NcAttribute> {
    let mut attributes = vec![];
    for attribute @ NcAttribute { name, value } in own {
        match value {
            _ if name.starts_with("_Netcdf4") || ["_NCProperties", "_nc3_strict"].contains(&name.as_str()) => {}
            NcAttrValue::UserDefined { dtype, values } if *dtype != from.variable.dtype || values.len() != 1 => {
                notices.push(format!("the attribute {name} is of a type that cannot be copied, and is left out"));
            }
            _ => attributes.push(attribute.clone()),
        }
    }
    attributes
}
