//! The attributes by which one variable names others.

use std::collections::HashSet;

use crate::format::cf::{Declaration, Header};

/// Attributes that list variables. Some put a label that ends in a colon before each.
pub const LISTS: [&str; 13] = [
    "coordinates",
    "bounds",
    "climatology",
    "grid_mapping",
    "ancillary_variables",
    "cell_measures",
    "formula_terms",
    "quantization",
    "geometry",
    "node_coordinates",
    "node_count",
    "part_node_count",
    "interior_ring",
];

/// The names in the list `key`. Only a grid mapping's labels are variables too.
fn names<'a>(key: &str, list: &'a str) -> impl Iterator<Item = &'a str> {
    let words = list.split_whitespace().filter(move |word| key == "grid_mapping" || !word.ends_with(':'));
    words.map(|word| word.trim_end_matches(':'))
}

/// The variables that `fields` name, and those that these name in turn, each once. `follows` is asked about each
/// list of a variable, and `takes` about each variable that is found.
pub fn companions<'a>(
    header: &'a Header,
    fields: &[&'a Declaration],
    follows: impl Fn(&Declaration, &str) -> bool,
    takes: impl Fn(&Declaration) -> bool,
) -> Vec<&'a Declaration> {
    let mut found = fields.to_vec();
    let mut seen: HashSet<&str> = fields.iter().map(|field| &*field.path).collect();
    let mut done = 0;
    while let Some(&from) = found.get(done) {
        let coordinates = (0..from.rank()).filter_map(|axis| header.coordinate(from, axis));
        let lists = LISTS.into_iter().filter(|key| follows(from, key));
        let listed = lists.flat_map(|key| names(key, from.text(key).unwrap_or_default()));
        let named = coordinates.chain(listed.filter_map(|name| header.find(from, name)));
        found.extend(named.filter(|named| seen.insert(&named.path) && takes(named)));
        done += 1;
    }
    found.split_off(fields.len())
}

/// The cell measures of `from` that lie in another file (CF 7.2).
pub fn external_measures<'a>(header: &Header, from: &'a Declaration) -> impl Iterator<Item = &'a str> {
    let measures = names("cell_measures", from.text("cell_measures").unwrap_or_default());
    measures.filter(move |name| header.find(from, name).is_none())
}

/// The list `key` with each variable as `rename` calls it, less those that it does not know. `None` where nothing is left.
pub fn renamed(key: &str, list: &str, rename: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut words = vec![];
    let (mut label, mut is_mapped) = (None, true);
    for word in list.split_whitespace() {
        match word.strip_suffix(':') {
            Some(mapping) if key == "grid_mapping" => {
                label = rename(mapping).map(|mapping| mapping + ":");
                is_mapped = label.is_some();
            }
            Some(_) => label = Some(word.to_owned()),
            None if is_mapped && let Some(name) = rename(word) => words.extend(label.take().into_iter().chain([name])),
            // A formula is no use without one of its terms.
            None if key == "formula_terms" => return None,
            None => {}
        }
    }
    (!words.is_empty()).then(|| words.join(" "))
}
