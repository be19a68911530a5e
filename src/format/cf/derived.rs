//! Which attributes of a variable are still true of a result that is derived from it.

use super::blocks::is_resolution;
use super::header::Attribute;
use crate::format::model::Smoothed;

/// In lower case. Names that start with `statistics_` are GDAL's, and count too.
const STATISTICS: [&str; 21] = [
    "actual_range",
    "actual_min",
    "actual_max",
    "data_range",
    "data_min",
    "data_max",
    "data_mean",
    "min",
    "max",
    "minimum",
    "maximum",
    "min_value",
    "max_value",
    "minimum_value",
    "maximum_value",
    "mean",
    "median",
    "std",
    "stddev",
    "standard_deviation",
    "histogram",
];
/// A word of a checksum's name.
const CHECKSUMS: [&str; 7] = ["checksum", "md5", "md5sum", "sha1", "sha256", "sha512", "crc32"];
/// A word of an uncertainty's name, standard name or long name.
const UNCERTAINTIES: [&str; 12] = [
    "error",
    "errors",
    "err",
    "stderr",
    "uncertainty",
    "unc",
    "deviation",
    "std",
    "stdev",
    "stddev",
    "variance",
    "rmse",
];

const BEFORE_SMOOTHING: &str = ", before smoothing";

/// How a result came from a variable.
#[derive(Clone, Copy)]
pub struct Derivation<'a> {
    pub smoothed: &'a Smoothed,

    /// The result has the variable's type, scale and offset.
    pub keeps_packing: bool,
    /// Those of its ancillary variables for which [`is_uncertainty`] holds, as it spells them.
    pub uncertainties: &'a [&'a str],
}

/// An attribute's name, with its new text or with `None` where it is dropped.
pub type Change = (String, Option<String>);

impl Derivation<'_> {
    /// What makes the variable's `attributes` true of the result. `_FillValue` and `missing_value` are left to
    /// whoever stores it.
    pub fn changes(&self, attributes: &[(String, Attribute)]) -> Vec<Change> {
        let Self { smoothed, keeps_packing, .. } = *self;
        let (is_changed, is_off_scale) = (smoothed.changes_values(), !smoothed.is_on_scale());
        // Flags are stored numbers, and floats have no bits to test.
        let needs_packing = ["flag_masks", "scale_factor", "add_offset"].iter().any(|key| has(attributes, key));
        let is_false = |name: &str| match name {
            "scale_factor" | "add_offset" | "_Unsigned" => !keeps_packing,
            // A difference has no reason to lie in the range of the values.
            "valid_range" | "valid_min" | "valid_max" | "unpacked_valid_range" => !keeps_packing || is_off_scale,
            "flag_values" | "flag_masks" | "flag_meanings" => is_changed || needs_packing && !keeps_packing,
            "standard_name" | "cell_methods" => is_off_scale,
            _ if is_resolution(name) => smoothed.blocks.is_some(),
            _ if is_quantization(name) => is_changed || !keeps_packing,
            // Even a plain copy may be a part, or be rounded.
            _ => is_summary(name),
        };
        let change = |(name, value): &(String, Attribute)| {
            let text = match (name.as_str(), value) {
                _ if is_false(name) => None,
                ("cell_methods", Attribute::Text(methods)) if !smoothed.dimensions.is_empty() => {
                    Some(with_mean(methods, smoothed))
                }
                ("units_metadata", Attribute::Text(text)) if is_off_scale && text.contains("on_scale") => {
                    Some(text.replace("on_scale", "difference"))
                }
                ("ancillary_variables", Attribute::Text(list)) if is_changed && !self.uncertainties.is_empty() => {
                    let others = list.split_whitespace().filter(|name| !self.uncertainties.contains(name));
                    Some(others.collect::<Vec<_>>().join(" ")).filter(|list| !list.is_empty())
                }
                _ => return None,
            };
            Some((name.clone(), text))
        };
        let mut changes = Vec::from_iter(attributes.iter().filter_map(change));
        if let Some(measure) = smoothed.derivative {
            let title = text(attributes, "long_name").or(text(attributes, "standard_name"));
            changes.push(("long_name".into(), Some(measure.title(title))));
        }
        let units = smoothed.units(text(attributes, "units"));
        if units.as_deref() != text(attributes, "units") {
            changes.push(("units".into(), units));
        }
        changes
    }
}

/// Whether the attribute `name` sums up all the stored values of a variable or a file, as a range or a checksum does.
pub fn is_summary(name: &str) -> bool {
    let name = name.to_lowercase();
    STATISTICS.contains(&&*name)
        || name.starts_with("statistics_")
        || name == "_chunksizes"
        || has_word(&name, &CHECKSUMS)
}

/// Whether the attribute `name` says how far a file's cells reach.
pub fn is_extent(name: &str) -> bool {
    name.starts_with("geospatial_") && ["_min", "_max", "_bounds"].iter().any(|end| name.ends_with(end))
}

/// CF's attributes, netCDF's, and those of netCDF4-python and NCO.
fn is_quantization(name: &str) -> bool {
    let starts = ["quantization", "_Quantize", "Quantize", "least_significant_digit", "number_of_significant_"];
    starts.iter().any(|start| name.starts_with(start))
}

/// Whether an ancillary variable tells how far off its field's values may be. Smoothing makes that false.
pub fn is_uncertainty(name: &str, attributes: &[(String, Attribute)]) -> bool {
    let titles = ["standard_name", "long_name"].into_iter().filter_map(|key| text(attributes, key));
    let titles: Vec<&str> = titles.chain([name]).collect();
    let is_flag = has(attributes, "flag_meanings") || titles.iter().any(|title| has_word(title, &["flag", "flags"]));
    !is_flag && titles.iter().any(|title| has_word(title, &UNCERTAINTIES))
}

/// What keeps the uncertainty of a field from passing for that of the smoothed field.
pub fn as_before_smoothing(name: &str, attributes: &[(String, Attribute)]) -> Vec<Change> {
    let title = text(attributes, "long_name").or(text(attributes, "standard_name")).unwrap_or(name);
    let title = format!("{}{BEFORE_SMOOTHING}", title.trim_end_matches(BEFORE_SMOOTHING));
    vec![("standard_name".into(), None), ("long_name".into(), Some(title))]
}

fn has(attributes: &[(String, Attribute)], key: &str) -> bool {
    attributes.iter().any(|(name, _)| name == key)
}

fn text<'a>(attributes: &'a [(String, Attribute)], key: &str) -> Option<&'a str> {
    match attributes.iter().find(|(name, _)| name == key)? {
        (_, Attribute::Text(text)) if !text.is_empty() => Some(text),
        _ => None,
    }
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.split(|c: char| !c.is_alphanumeric()).any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)))
}

/// `methods` with the smoothing as the last of them (CF 7.3). Along a smoothed dimension no value is a `point`.
fn with_mean(methods: &str, smoothed: &Smoothed) -> String {
    let is_smoothed = |label: &&str| {
        let name = label.trim_end_matches(':');
        name == "area" && smoothed.within_slices || smoothed.dimensions.iter().any(|own| own == name)
    };
    let mut words = vec![];
    for (mut labels, method) in entries(methods) {
        if method.first() == Some(&"point") {
            labels.retain(|label| !is_smoothed(label));
            if labels.is_empty() {
                continue;
            }
        }
        words.extend(labels.into_iter().chain(method).map(String::from));
    }
    words.extend(smoothed.dimensions.iter().map(|name| format!("{name}:")));
    words.join(" ") + " mean (weighted by a smoothing filter)"
}

/// Each entry of `cell_methods`: its names with their colons, and the words that follow them.
fn entries(methods: &str) -> Vec<(Vec<&str>, Vec<&str>)> {
    let (mut entries, mut entry, mut depth) = (vec![], (vec![], vec![]), 0);
    for word in methods.split_whitespace() {
        depth += word.matches('(').count();
        if depth == 0 && word.ends_with(':') {
            if !entry.1.is_empty() {
                entries.push(std::mem::take(&mut entry));
            }
            entry.0.push(word);
        } else {
            entry.1.push(word);
        }
        depth = depth.saturating_sub(word.matches(')').count());
    }
    entries.push(entry);
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    fn along(names: &str, within_slices: bool) -> Smoothed {
        Smoothed {
            dimensions: names.split_whitespace().map(String::from).collect(),
            within_slices,
            ..Smoothed::default()
        }
    }

    fn texts(pairs: &[(&str, &str)]) -> Vec<(String, Attribute)> {
        pairs.iter().map(|&(name, text)| (name.into(), Attribute::Text(text.into()))).collect()
    }

    #[test]
    fn the_smoothing_is_the_last_cell_method() {
        let (map, time) = (along("lat lon", true), along("time", false));
        for (methods, smoothed, expected) in [
            ("time: mean", &map, "time: mean lat: lon:"),
            ("area: point time: maximum", &map, "time: maximum lat: lon:"),
            ("area: point time: maximum", &time, "area: point time: maximum time:"),
            ("time: lat: point (interval: 1 hr)", &map, "time: point (interval: 1 hr) lat: lon:"),
            ("area: mean where sea time: point (comment: on the hour)", &time, "area: mean where sea time:"),
            ("", &time, "time:"),
        ] {
            assert_eq!(with_mean(methods, smoothed), format!("{expected} mean (weighted by a smoothing filter)"));
        }
    }

    #[test]
    fn only_what_is_false_is_changed() {
        let names = "units standard_name cell_methods scale_factor valid_range flag_values quantization_nsb \
            _QuantizeBitRoundNumberOfSignificantBits STATISTICS_MEAN data_md5 missing_value";
        let attributes = texts(&Vec::from_iter(names.split(' ').map(|name| (name, "a"))));
        let kept = |smoothed: &Smoothed, is_difference, keeps_packing| {
            let smoothed = &Smoothed { is_difference, ..smoothed.clone() };
            let changes = Derivation { smoothed, keeps_packing, uncertainties: &[] }.changes(&attributes);
            let kept = names.split(' ').filter(|name| changes.iter().all(|(own, _)| own != name));
            kept.collect::<Vec<_>>().join(" ")
        };
        let (map, none) = (along("y x", true), Smoothed::default());
        assert_eq!(kept(&map, false, false), "units standard_name missing_value");
        assert_eq!(kept(&map, false, true), "units standard_name scale_factor valid_range missing_value");
        assert_eq!(kept(&map, true, true), "units scale_factor missing_value");
        assert_eq!(kept(&none, false, false), "units standard_name cell_methods missing_value");
        assert_eq!(kept(&none, false, true), names.replace(" STATISTICS_MEAN data_md5", ""));
    }

    #[test]
    fn flags_and_counts_are_no_uncertainties() {
        assert!(is_uncertainty("e", &texts(&[("standard_name", "air_temperature standard_error")])));
        assert!(is_uncertainty("analysis_error", &[]));
        assert!(!is_uncertainty("error_flags", &[]) && !is_uncertainty("terrain", &[]));
        assert!(!is_uncertainty("n", &texts(&[("standard_name", "number_of_observations")])));
    }
}
