//! Finds the planes that one file holds of each OME image, and joins like images into stacks.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use roxmltree::{Document, Node};

use crate::engine::domain::{Spacing, metres_per};
use crate::format::model::Dimension;
use crate::format::tiff::axes;
use crate::format::tiff::page::{MAX_PAGES, MAX_SERIES, Page};

/// One dimension of an image, as far as this file holds it.
#[derive(Clone, PartialEq)]
pub struct Axis {
    pub name: &'static str,
    /// The one of Z, C and T that it is, or is folded into.
    letter: char,
    pub first: usize,
    pub stride: usize,
    len: usize,
}

/// Images of one shape, type and scale.
#[derive(Clone)]
pub struct Stack {
    pub xml: Arc<str>,
    /// Their places among the images of the XML.
    pub images: Vec<usize>,
    /// That of its only image.
    pub name: Option<String>,
    /// Slowest first.
    pub axes: Vec<Axis>,
    /// The XML lists the planes, and this file has them all.
    pub is_whole: bool,
    /// Of a pixel, along x and y.
    pub sides: [Option<Spacing>; 2],
    /// Between the planes along z and time.
    steps: [Option<Spacing>; 2],
    /// The number of the directory of each plane that is there, in the order of [`Self::dimensions`].
    pub pages: Vec<Option<usize>>,
}

impl Stack {
    pub fn dimensions(&self) -> Vec<Dimension> {
        let all = [("position", self.images.len())].into_iter().chain(self.axes.iter().map(|own| (own.name, own.len)));
        all.filter(|&(_, len)| len > 1).map(|(name, len)| Dimension::new(name, len)).collect()
    }

    pub fn spacing(&self, dimension: &str) -> Option<Spacing> {
        let step = self.steps[["z", "time"].iter().position(|name| *name == dimension)?].clone()?;
        let stride = self.axes.iter().find(|axis| axis.name == dimension)?.stride;
        Some(Spacing { step: step.step * stride as f64, ..step })
    }

    /// Along x and y, in a unit of so many metres.
    pub fn pixel_size(&self) -> Option<([f64; 2], f64)> {
        let [Some(x), Some(y)] = &self.sides else { return None };
        let (unit, y_unit) = (metres_per(&x.unit)?, metres_per(&y.unit)?);
        Some(([x.step, y.step * (y_unit / unit)], unit))
    }

    fn has_layout_of(&self, other: &Self) -> bool {
        (&self.axes, &self.sides, &self.steps) == (&other.axes, &other.sides, &other.steps)
    }
}

/// Whether a description is meant as OME's XML, sound or not.
pub fn is_xml(description: &str) -> bool {
    description.contains("<OME") || description.contains(":OME ")
}

pub fn children<'a, 'b>(node: Node<'a, 'b>, name: &'static str) -> impl Iterator<Item = Node<'a, 'b>> {
    node.children().filter(move |child| child.has_tag_name(name))
}

/// The name of the file that has the XML, where `description` only points to it.
pub fn metadata_file(description: &str) -> Option<String> {
    let document = Document::parse(description.trim()).ok()?;
    children(document.root_element(), "BinaryOnly").next()?.attribute("MetadataFile").map(String::from)
}

/// `description` is that of the file called `file_name`, and `xml` is the same, or what it points to.
/// `pages` has an entry for each of its directories.
pub fn stacks(description: &str, xml: &str, file_name: &str, pages: &[Option<&Page>]) -> Result<Vec<Stack>> {
    let (own, xml): (_, Arc<str>) = (Document::parse(description.trim())?, xml.trim().into());
    let document = Document::parse(&xml)?;
    let root = document.root_element();
    let mut file = File {
        link: own_link(root, own.root_element().attribute("UUID"), file_name),
        folds: folds(root),
        pages,
        claimed: BTreeSet::new(),
        planes: 0,
    };
    let mut stacks: Vec<Stack> = vec![];
    let first_page = |stack: &Stack| stack.pages.iter().find_map(|&number| pages[number?]).expect("it has a plane");
    for (number, image) in children(root, "Image").enumerate() {
        let Some(new) = file.image(&xml, number, image).with_context(|| format!("image {number}"))? else { continue };
        let is_like = |stack: &&mut Stack| stack.has_layout_of(&new) && first_page(stack).is_like(first_page(&new));
        match stacks.iter_mut().find(is_like) {
            Some(stack) => {
                stack.images.push(number);
                stack.pages.extend(new.pages);
                (stack.name, stack.is_whole) = (None, stack.is_whole && new.is_whole);
            }
            None => stacks.push(new),
        }
        ensure!(stacks.len() <= MAX_SERIES, "it has images of more than {MAX_SERIES} shapes");
    }
    ensure!(!stacks.is_empty(), "it names no page of this file");
    Ok(stacks)
}

/// The identifier and the name of the file that a `TiffData` element points to.
type Link<'a> = (&'a str, Option<&'a str>);

fn link<'a>(data: Node<'a, '_>) -> Option<Link<'a>> {
    let link = children(data, "UUID").next()?;
    Some((link.text().unwrap_or_default().trim(), link.attribute("FileName")))
}

/// Files get renamed, and some programs give a whole set one identifier, so the best match counts.
fn own_link<'a>(root: Node<'a, '_>, uuid: Option<&str>, file_name: &str) -> Option<Link<'a>> {
    let links: BTreeSet<Link> =
        root.descendants().filter(|node| node.has_tag_name("TiffData")).filter_map(link).collect();
    let likeness = |(id, name): &Link| (Some(*id) == uuid, *name == Some(file_name));
    let has_bare_data = || root.descendants().any(|node| node.has_tag_name("TiffData") && link(node).is_none());
    let best = links.iter().copied().max_by_key(likeness)?;
    (likeness(&best) != (false, false) || links.len() == 1 && !has_bare_data()).then_some(best)
}

/// The dimensions that each Modulo annotation folds into Z, C or T, by the annotation's identifier.
fn folds<'a>(root: Node<'a, '_>) -> HashMap<&'a str, Vec<Axis>> {
    let fold = |node: Node| {
        let letter = node.tag_name().name().strip_prefix("ModuloAlong")?.chars().next()?;
        let name = match node.attribute("Type")? {
            "lambda" => "wavelength",
            kind => ["angle", "phase", "tile", "lifetime"].into_iter().find(|name| *name == kind).unwrap_or("other"),
        };
        let number = |key| node.attribute(key)?.parse::<f64>().ok();
        let len = match children(node, "Label").count() {
            0 => ((number("End")? - number("Start")?) / number("Step").unwrap_or(1.0) + 1.0).round() as usize,
            labels => labels,
        };
        Some(Axis { name, letter, first: 0, stride: 1, len })
    };
    let annotations = root.descendants().filter(|node| node.has_tag_name("XMLAnnotation"));
    annotations
        .filter_map(|node| Some((node.attribute("ID")?, node.descendants().filter_map(fold).collect())))
        .collect()
}

fn count(node: Node, key: &str) -> Result<Option<usize>> {
    let parse = |text: &str| text.trim().parse::<u32>().with_context(|| format!("its {key} is no count"));
    Ok(node.attribute(key).map(parse).transpose()?.map(|count| count as usize))
}

struct File<'a> {
    link: Option<Link<'a>>,
    folds: HashMap<&'a str, Vec<Axis>>,
    pages: &'a [Option<&'a Page>],
    /// The directories that earlier planes took.
    claimed: BTreeSet<usize>,
    /// Of the earlier images, absent ones too.
    planes: usize,
}

impl File<'_> {
    /// `None` where it has no plane here.
    fn image(&mut self, xml: &Arc<str>, number: usize, image: Node) -> Result<Option<Stack>> {
        let pixels = children(image, "Pixels").next().context("it has no Pixels")?;
        let runs = self.runs(pixels)?;
        let Some(page) = runs.iter().find_map(|(pages, _)| self.pages[pages.clone()].iter().find_map(|page| *page))
        else {
            return Ok(None);
        };
        let sizes = sizes(pixels, page.samples)?;
        let total =
            sizes.iter().try_fold(1usize, |total, axis| total.checked_mul(axis.len)).context("it is too large")?;
        let mut planes = BTreeMap::new();
        for (pages, data) in runs {
            let mut first = 0;
            for axis in &sizes {
                let index = data.map_or(Ok(None), |data| count(data, &format!("First{}", axis.letter)))?.unwrap_or(0);
                ensure!(index < axis.len, "its First{} is beyond its size", axis.letter);
                first = first * axis.len + index;
            }
            for (plane, directory) in (first..total).zip(pages) {
                ensure!(self.claimed.insert(directory), "it takes page {directory} a second time");
                if let Some(own) = self.pages[directory] {
                    ensure!(own.is_like(page), "its pages differ in size or type");
                    ensure!(planes.insert(plane, directory).is_none(), "it has two pages for one plane");
                }
            }
        }
        if planes.is_empty() {
            return Ok(None);
        }
        let is_whole = planes.len() == total && children(pixels, "TiffData").next().is_some();
        let (axes, pages) = self.arrange(self.unfolded(image, sizes), &planes)?;
        let step = |key: &str, usual_unit| {
            Spacing::new(
                pixels.attribute(key)?.parse().ok()?,
                pixels.attribute(&*format!("{key}Unit")).unwrap_or(usual_unit),
            )
        };
        Ok(Some(Stack {
            xml: xml.clone(),
            images: vec![number],
            name: image.attribute("Name").map(String::from),
            axes,
            is_whole,
            sides: ["PhysicalSizeX", "PhysicalSizeY"].map(|key| step(key, "um")),
            steps: [step("PhysicalSizeZ", "um"), step("TimeIncrement", "s")],
            pages,
        }))
    }

    /// The directories that each of its `TiffData` elements takes in this file.
    fn runs<'a, 'b>(&self, pixels: Node<'a, 'b>) -> Result<Vec<Run<'a, 'b>>> {
        // Where several images name no directory, each follows the last.
        let (next, end) = (self.claimed.last().map_or(0, |last| last + 1), self.pages.len());
        if children(pixels, "TiffData").next().is_none() {
            return Ok(vec![(next..end, None)]);
        }
        let is_here = |data: &Node| link(*data).is_none_or(|link| Some(link) == self.link);
        let run = |data| {
            let stated = count(data, "IFD")?;
            let (first, usual_len) = stated.map_or((next, end), |first| (first, 1));
            let len = count(data, "PlaneCount")?.unwrap_or(usual_len);
            Ok((first.min(end)..(first + len).min(end), Some(data)))
        };
        children(pixels, "TiffData").filter(is_here).map(run).collect()
    }

    /// Z, C and T, each followed by the dimension that is folded into it.
    fn unfolded(&self, image: Node, sizes: Vec<Axis>) -> Vec<Axis> {
        let folds =
            || children(image, "AnnotationRef").filter_map(|link| self.folds.get(link.attribute("ID")?)).flatten();
        let unfold =
            |axis: Axis| match folds().find(|fold| fold.letter == axis.letter && axis.len.is_multiple_of(fold.len)) {
                Some(fold) => vec![Axis { len: axis.len / fold.len, ..axis }, fold.clone()],
                None => vec![axis],
            };
        sizes.into_iter().flat_map(unfold).collect()
    }

    /// Narrows `axes` to the least even grid that holds `planes`, and puts those on it.
    fn arrange(
        &mut self,
        mut axes: Vec<Axis>,
        planes: &BTreeMap<usize, usize>,
    ) -> Result<(Vec<Axis>, Vec<Option<usize>>)> {
        let mut places = vec![0; planes.len()];
        let (mut inner, mut held) = (1, 1usize);
        for axis in axes.iter_mut().rev() {
            let indices: Vec<usize> = planes.keys().map(|plane| plane / inner % axis.len).collect();
            inner *= axis.len;
            axis.first = indices.iter().copied().min().unwrap_or(0);
            axis.stride = indices.iter().fold(0, |stride, index| common_divisor(stride, index - axis.first)).max(1);
            let steps = || indices.iter().map(|index| (index - axis.first) / axis.stride);
            places.iter_mut().zip(steps()).for_each(|(place, step)| *place += step * held);
            axis.len = steps().max().unwrap_or(0) + 1;
            held *= axis.len;
        }
        self.planes = self.planes.saturating_add(held);
        ensure!(self.planes <= MAX_PAGES, "it has more than the limit of {MAX_PAGES} planes");
        let mut pages = vec![None; held];
        places.into_iter().zip(planes.values()).for_each(|(place, &directory)| pages[place] = Some(directory));
        Ok((axes, pages))
    }
}

/// Consecutive directories, and the element that says which plane the first one is.
type Run<'a, 'b> = (Range<usize>, Option<Node<'a, 'b>>);

/// Z, C and T, slowest first, counted in pages of so many samples.
fn sizes(pixels: Node, samples: usize) -> Result<Vec<Axis>> {
    let order = pixels.attribute("DimensionOrder").and_then(|order| order.strip_prefix("XY")).unwrap_or_default();
    ensure!(order.len() == 3 && "ZCT".chars().all(|letter| order.contains(letter)), "it has no DimensionOrder");
    let axis = |letter: char| {
        let size = count(pixels, &format!("Size{letter}"))?.unwrap_or(1).max(1);
        let len = if letter == 'C' && size.is_multiple_of(samples) { size / samples } else { size };
        Ok(Axis { name: axes::name(letter).expect("Z, C or T"), letter, first: 0, stride: 1, len })
    };
    order.chars().rev().map(axis).collect()
}

fn common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
