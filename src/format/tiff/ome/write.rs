//! The XML of an OME-TIFF that is written: the input's where that still holds, and otherwise a new one.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use roxmltree::{Attribute, Document, Node};

use super::read::{Stack, children};
use crate::engine::domain::{Frame, Spacing};
use crate::format::model::{Description, Sample};
use crate::format::text::xml::{edit, escape};
use crate::format::tiff::axes;

const NAMESPACE: &str = "http://www.openmicroscopy.org/Schemas/OME/2016-06";
/// OME's usual unit comes first.
const LENGTHS: [&str; 6] = ["um", "nm", "mm", "cm", "m", "km"];
const TIMES: [&str; 5] = ["s", "ms", "min", "h", "d"];

/// The pages of one field, which follow those of the field before.
pub struct Field<'a> {
    pub description: &'a Description,
    /// Where it comes from an OME-TIFF.
    pub stack: Option<&'a Stack>,
    pub sample: Sample,
    /// The slices in each page.
    pub samples: usize,
}

/// Whatever it cannot keep of the input's is named in `lost`.
pub fn xml(fields: &[Field], lost: &mut Vec<String>) -> String {
    let document = fields.iter().find_map(|field| Document::parse(&field.stack?.xml).ok());
    let whole = |field: &Field| field.description.has_every_slice() && field.stack.is_some_and(|stack| stack.is_whole);
    match &document {
        Some(document) if fields.iter().all(whole) => return edited(document, fields, lost),
        Some(_) => lost.push("the OME metadata other than shape, scale and channels".into()),
        None => {}
    }
    let originals: Vec<Node> = document.iter().flat_map(|own| children(own.root_element(), "Image")).collect();
    let (mut images, mut first_page) = (vec![], 0);
    for field in fields {
        field.add_images(first_page, &originals, &mut images);
        first_page += field.pages();
    }
    format!(r#"<?xml version="1.0" encoding="UTF-8"?><OME xmlns="{NAMESPACE}">{}</OME>"#, images.concat())
}

fn edited(document: &Document, fields: &[Field], lost: &mut Vec<String>) -> String {
    let (root, text) = (document.root_element(), document.input_text());
    let mut others: BTreeMap<usize, Node> = children(root, "Image").enumerate().collect();
    let removal = |range: Range<usize>| (range, String::new());
    // The output is another file, and no member of the input's set.
    let mut changes = Vec::from_iter(root.attribute_node("UUID").map(|uuid| removal(uuid.range())));
    let mut first_page = 0;
    for field in fields {
        let images = field.stack.map_or(&[][..], |stack| &stack.images);
        for pixels in images.iter().filter_map(|number| children(others.remove(number)?, "Pixels").next()) {
            changes.extend(pixels.attributes().filter_map(|own| Some((own.range(), field.replacement(own)?))));
            let count = field.pages() / images.len();
            for (i, data) in children(pixels, "TiffData").enumerate() {
                let prefix = text[data.range()].split("TiffData").next().unwrap_or("<");
                let all = (i == 0).then(|| format!(r#"{prefix}TiffData IFD="{first_page}" PlaneCount="{count}"/>"#));
                changes.push((data.range(), all.unwrap_or_default()));
            }
            first_page += count;
        }
    }
    let gone: HashSet<_> = others.values().map(|image| image.attribute("ID")).collect();
    let links = root.descendants().filter(|node| node.has_tag_name("ImageRef") && gone.contains(&node.attribute("ID")));
    changes.extend(others.values().copied().chain(links).map(|node| removal(node.range())));
    lost.extend((!others.is_empty()).then(|| "the OME metadata of other images".into()));
    // Regions are drawn in the pixels of the whole image.
    if fields[0].description.has_other_cells() && children(root, "ROI").next().is_some() {
        let regions = root.descendants().filter(|node| node.has_tag_name("ROI") || node.has_tag_name("ROIRef"));
        changes.extend(regions.map(|node| removal(node.range())));
        lost.push("OME's regions".into());
    }
    edit(text, changes)
}

impl Field<'_> {
    fn pages(&self) -> usize {
        self.description.slices() / self.samples
    }

    fn type_name(&self) -> String {
        match self.sample {
            Sample::F32 => "float".into(),
            Sample::F64 => "double".into(),
            integer => integer.to_string(),
        }
    }

    /// Of an attribute of `Pixels` that no longer holds.
    fn replacement(&self, attribute: Attribute) -> Option<String> {
        Some(match attribute.name() {
            "Type" | "PixelType" => format!(r#"{}="{}""#, attribute.name(), self.type_name()),
            "SizeX" => format!(r#"SizeX="{}""#, self.description.shape().cols),
            "SizeY" => format!(r#"SizeY="{}""#, self.description.shape().rows),
            "PhysicalSizeX" | "PhysicalSizeY" => {
                let sides = self.description.smoothed.blocks?;
                let side = if attribute.name().ends_with('X') { sides.x } else { sides.y };
                format!(r#"{}="{}""#, attribute.name(), attribute.value().trim().parse::<f64>().ok()? * side as f64)
            }
            "SignificantBits" | "BigEndian" => String::new(),
            _ => return None,
        })
    }

    /// The place among the input's dimensions of the one that is Z, of C and of T. The others run over images.
    fn roles(&self) -> [Option<usize>; 3] {
        let Description { variable, pick, spacings, .. } = self.description;
        let count = pick.0.len().min(variable.dimensions.len() - usize::from(self.samples > 1));
        let (mut roles, mut unnamed) = ([None; 3], vec![]);
        for axis in (0..count).rev().filter(|&axis| pick.0[axis].range().len() > 1) {
            let is_in = |unit| spacings[axis].as_ref().is_some_and(|spacing| spacing.steps_in(1.0, unit).is_some());
            let role = match variable.dimensions[axis].name.to_lowercase().as_str() {
                "z" => 0,
                "channel" | "band" | "stokes" => 1,
                "time" | "t" => 2,
                name if axes::is_no_depth(name) => continue,
                _ if is_in("s") => 2,
                _ => {
                    unnamed.push(axis);
                    continue;
                }
            };
            roles[role].get_or_insert(axis);
        }
        let mut unnamed = unnamed.into_iter();
        for role in [0, 2, 1] {
            roles[role] = roles[role].or_else(|| unnamed.next());
        }
        roles
    }

    /// The attributes that give the sizes of a pixel and the steps along `z` and `time`.
    fn scale(&self, z: Option<usize>, time: Option<usize>) -> String {
        let sides = || {
            let grid = self.description.metadata.geo.grid.as_ref()?;
            let (Frame::Metres(metres), affine) = (&grid.frame, grid.affine()?) else { return None };
            Some([affine.per_col, affine.per_row].map(|[x, y]| Spacing::new(x.hypot(y), &format!("{metres} m"))))
        };
        let stated = || {
            let ([x, y], blocks) = (self.stack?.sides.clone(), self.description.smoothed.block_sides());
            let widened =
                |(own, side): (Option<Spacing>, usize)| own.map(|own| Spacing { step: own.step * side as f64, ..own });
            Some([(x, blocks.x), (y, blocks.y)].map(widened))
        };
        let [x, y] = sides().or_else(stated).unwrap_or_default();
        let [z, time] = [z, time].map(|axis| self.description.spacings[axis?].clone());
        let attribute = |(key, spacing, units): (&str, Option<Spacing>, &[&str])| {
            let spacing = spacing?;
            let unit = units.iter().copied().find(|unit| *unit == spacing.unit).unwrap_or(units[0]);
            let step = spacing.step / Spacing { step: 1.0, ..spacing }.steps_in(1.0, unit)?;
            let unit = if unit == units[0] { String::new() } else { format!(r#" {key}Unit="{unit}""#) };
            Some(format!(r#" {key}="{step}"{unit}"#))
        };
        let lengths = [("PhysicalSizeX", x), ("PhysicalSizeY", y), ("PhysicalSizeZ", z)];
        let lengths = lengths.into_iter().map(|(key, spacing)| (key, spacing, &LENGTHS[..]));
        lengths.chain([("TimeIncrement", time, &TIMES[..])]).filter_map(attribute).collect()
    }

    /// Adds an `Image` element for each of its images. `originals` are those of the input.
    fn add_images(&self, first_page: usize, originals: &[Node], images: &mut Vec<String>) {
        let Description { variable, pick, .. } = self.description;
        let (roles, ranges) = (self.roles(), pick.ranges());
        let mut pages_of_images: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
        for page in 0..self.pages() {
            let mut index = pick.index(page * self.samples);
            roles.iter().flatten().for_each(|&axis| index[axis] = 0);
            pages_of_images.entry(index).or_default().push(page);
        }
        let mut order: Vec<(char, Option<usize>)> = "ZCT".chars().zip(roles).collect();
        order.sort_by_key(|&(_, axis)| std::cmp::Reverse(axis));
        let order: String = order.into_iter().map(|(letter, _)| letter).collect();
        let [depth, channels, times] = roles.map(|axis| axis.map_or(1, |axis| ranges[axis].len()));
        let (shape, size_c) = (self.description.shape(), channels * self.samples);
        let layout = format!(
            r#"DimensionOrder="XY{order}" Type="{}" SizeX="{}" SizeY="{}" SizeZ="{depth}" SizeC="{size_c}" SizeT="{times}"{}"#,
            self.type_name(),
            shape.cols,
            shape.rows,
            self.scale(roles[0], roles[2])
        );
        let along = |name: &str, page: usize| {
            let axis = variable.dimensions.iter().position(|own| own.name == name);
            axis.and_then(|axis| pick.index(page * self.samples).get(axis).copied()).unwrap_or(0)
        };
        for pages in pages_of_images.into_values() {
            let id = images.len();
            let original = self.stack.map(|stack| originals[stack.images[along("position", pages[0])]]);
            let name = original.map_or(Some(&*variable.name), |image| image.attribute("Name"));
            let name = name.map_or(String::new(), |name| format!(r#" Name="{}""#, escape(name)));
            let mut text = format!(r#"<Image ID="Image:{id}"{name}><Pixels ID="Pixels:{id}" {layout}>"#);
            let place = |page: usize| {
                let index = pick.index(page * self.samples);
                roles.map(|axis| axis.map_or(0, |axis| index[axis] - ranges[axis].start))
            };
            let first_of_channel = pages.iter().filter(|&&page| matches!(place(page), [0, _, 0]));
            for (channel, &page) in first_of_channel.enumerate() {
                let facts = self.channel_facts(original, along("channel", page), page);
                text += &format!(r#"<Channel ID="Channel:{id}:{channel}" SamplesPerPixel="{}"{facts}/>"#, self.samples);
            }
            for page in pages {
                let ([z, c, t], page) = (place(page), first_page + page);
                text += &format!(r#"<TiffData IFD="{page}" FirstZ="{z}" FirstC="{c}" FirstT="{t}" PlaneCount="1"/>"#);
            }
            images.push(text + "</Pixels></Image>");
        }
    }

    /// The name, colour and wavelengths of the input's channel at `index`, or else the label of the band in `page`.
    fn channel_facts(&self, original: Option<Node>, index: usize, page: usize) -> String {
        let attribute = |name: &str, value: &str| format!(r#" {name}="{}""#, escape(value));
        let own = || {
            let axis = self.stack?.axes.iter().find(|axis| axis.name == "channel")?;
            let channel =
                children(children(original?, "Pixels").next()?, "Channel").nth(axis.first + index * axis.stride)?;
            let kept = channel.attributes().filter(|own| !["ID", "SamplesPerPixel"].contains(&own.name()));
            Some(kept.map(|own| attribute(own.name(), own.value())).collect())
        };
        let label = self.description.facts(page * self.samples).label.as_ref();
        own().or(label.map(|label| attribute("Name", label))).unwrap_or_default()
    }
}
