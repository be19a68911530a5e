//! Sorts a TIFF's pages into series, each of which is one variable.

use std::collections::HashSet;
use std::fs;
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{IfdPointer, Tag};

use super::axes::Shaped;
use super::calibration::Calibration;
use super::directory::{DAMAGED, Directory, Role};
use super::lookup::Lookup;
use super::ome::{self, Stack};
use super::page::{MAX_PAGES, MAX_SERIES, PALETTE, Page};
use super::place::GeoTags;
use super::tags::Tags;
use crate::engine::domain::Quantity;
use crate::engine::text::printable;
use crate::format::model::{Dimension, Variable};
use crate::format::sidecar;
use crate::format::storage::{Blob, Cursor};

pub struct Plane {
    pub page: Page,
    pub mask: Option<Page>,
    /// Pages with equal tags share them.
    pub tags: Arc<Tags>,
}

impl Plane {
    pub fn lookup(&self) -> Option<&Lookup> {
        match &self.tags.calibration {
            Some(Calibration::Curve(curve)) => Some(curve),
            _ => self.page.colours.as_deref(),
        }
    }
}

/// Pages of one size and type.
pub struct Series {
    /// `None` for a plane of an OME image that the file lacks.
    pub planes: Vec<Option<Arc<Plane>>>,
    /// The first that is there.
    pub first: Arc<Plane>,
    pub orientation: Option<u16>,
    /// Some plane has a mask, or is absent.
    pub is_masked: bool,
    pub variable: Variable,
}

/// An image's directory, with its transparency mask.
struct Found {
    pointer: IfdPointer,
    page: Page,
    mask: Option<Page>,
}

struct File<'a> {
    blob: &'a Blob,
    decoder: Decoder<BufReader<Cursor>>,
    /// One for each directory. An overview or a mask is `None`.
    found: Vec<Option<Found>>,
    /// Whether it lies on a map, where a palette marks classes.
    is_placed: bool,
}

/// The series of the file at `path`, and notices.
pub fn all(blob: &Blob, path: &Path) -> Result<(Vec<Series>, Vec<String>)> {
    let mut file = File::new(blob)?;
    let first = file.decoder.ifd_pointer().context("the TIFF holds no image")?;
    let description = file.in_directory(first, |directory| directory.text(Tag::ImageDescription))?;
    file.is_placed = file.in_directory(first, GeoTags::parse)?.has_place() || sidecar::places(path);
    // A microscope's colour table only says how intensities are shown.
    let is_picture = !(file.is_placed || description.starts_with("ImageJ=") || ome::is_xml(&description));
    file.find_pages(first, is_picture)?;

    let (mut all, mut notices) = (vec![], vec![]);
    if ome::is_xml(&description) {
        match file.stacks(&description, path) {
            Ok(stacks) => all = stacks.into_iter().map(|stack| file.of_stack(stack)).collect::<Result<_>>()?,
            Err(cause) => notices.push(format!("the TIFF's OME metadata is passed over: {cause:#}")),
        }
    }
    let (images, absent) =
        (all.len(), all.iter().flat_map(|own: &Series| &own.planes).filter(|own| own.is_none()).count());
    notices
        .extend((absent > 0).then(|| format!("the file lacks {absent} of its OME planes, which are read as missing")));
    for pages in file.like_pages()? {
        let mut series = file.series(pages, None)?;
        series.variable.is_auxiliary = images > 0;
        all.push(series);
    }
    if images > 0 && all.len() > images {
        notices.push(format!("some pages belong to no OME image; --field {images} reads them"));
    }
    ensure!(!all.is_empty(), "the TIFF holds no image");
    all.iter_mut().enumerate().for_each(|(number, series)| series.variable.name = number.to_string());
    notices.extend(all[0].first.tags.notes.damage.clone());
    Ok((all, notices))
}

impl<'a> File<'a> {
    fn new(blob: &'a Blob) -> Result<Self> {
        // A tag may be as long as the file, which `Directory` holds it to.
        let decoder = Decoder::new(blob.reader()).context(DAMAGED)?.with_limits(Limits::unlimited());
        Ok(Self { blob, decoder, found: vec![], is_placed: false })
    }

    fn in_directory<T>(&mut self, pointer: IfdPointer, read: impl FnOnce(&mut Directory) -> Result<T>) -> Result<T> {
        let entries = self.decoder.read_directory(pointer).context(DAMAGED)?;
        read(&mut Directory::new(&mut self.decoder, &entries, self.blob))
    }

    fn find_pages(&mut self, first: IfdPointer, is_picture: bool) -> Result<()> {
        let (mut next, mut seen, mut chunks) = (Some(first), HashSet::new(), 0);
        // The last image, which is the one that a mask belongs to.
        let mut latest: Option<usize> = None;
        while let Some(pointer) = next {
            ensure!(seen.insert(pointer.0), "the TIFF is damaged: its pages form a loop");
            ensure!(seen.len() <= MAX_PAGES, "the TIFF has more than the limit of {MAX_PAGES} pages");
            let entries = self.decoder.read_directory(pointer).context(DAMAGED)?;
            next = entries.next();
            let mut directory = Directory::new(&mut self.decoder, &entries, self.blob);
            let (role, number) = (directory.role()?, self.found.len());
            self.found.push(None);
            if role == Role::Overview && latest.is_some() {
                continue;
            }
            let mut page = Page::parse(&mut directory).with_context(|| format!("page {number}"))?;
            chunks += page.chunks.len() as u64;
            ensure!(chunks <= self.blob.len(), "the TIFF is damaged: its pages have more strips than it has bytes");
            if role == Role::Mask {
                let image = latest.and_then(|number| self.found[number].as_mut());
                if let Some(image) = image.filter(|image| image.page.shape == page.shape) {
                    image.mask = Some(page);
                }
                continue;
            }
            if is_picture && page.photometric == PALETTE && page.bits <= 8 && page.bands() == 1 {
                page.colours = Lookup::of_palette(&directory.shorts(Tag::ColorMap)?).map(Arc::new);
            }
            self.found[number] = Some(Found { pointer, page, mask: None });
            latest = Some(number);
        }
        Ok(())
    }

    fn stacks(&self, description: &str, path: &Path) -> Result<Vec<Stack>> {
        let beside = ome::metadata_file(description).map(|name| {
            let file = path.with_file_name(Path::new(&name).file_name().unwrap_or_default());
            metadata_in(&file).with_context(|| format!("{}, which has it", printable(&name)))
        });
        let pages: Vec<_> = self.found.iter().map(|found| Some(&found.as_ref()?.page)).collect();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        ome::stacks(description, beside.transpose()?.as_deref().unwrap_or(description), &file_name, &pages)
    }

    fn of_stack(&mut self, stack: Stack) -> Result<Series> {
        let pages = stack.pages.iter().map(|&number| self.found[number?].take()).collect();
        self.series(pages, Some(Arc::new(stack)))
    }

    /// Takes the pages that are left, in groups of one size and type.
    fn like_pages(&mut self) -> Result<Vec<Vec<Option<Found>>>> {
        let mut groups: Vec<Vec<Found>> = vec![];
        for found in self.found.drain(..).flatten() {
            match groups.iter_mut().find(|group| group[0].page.is_like(&found.page)) {
                Some(group) => group.push(found),
                None => groups.push(vec![found]),
            }
            ensure!(groups.len() <= MAX_SERIES, "the TIFF has pages of more than {MAX_SERIES} sizes");
        }
        Ok(groups.into_iter().map(|group| group.into_iter().map(Some).collect()).collect())
    }

    fn series(&mut self, pages: Vec<Option<Found>>, stack: Option<Arc<Stack>>) -> Result<Series> {
        let Found { pointer, page, .. } = pages.iter().flatten().next().expect("a series has a page");
        let (tags, orientation) = self.in_directory(*pointer, |directory| {
            Ok((Arc::new(Tags::of_first(directory, page, stack)?), directory.integer(Tag::Orientation, 1)? as u16))
        })?;
        // The pages that start an array like the first one's.
        let (start, mut arrays) = (pointer.0, 1);
        let mut planes = vec![];
        for found in pages {
            let plane = |Found { pointer, page, mask }| {
                let of_later = |directory: &mut Directory| {
                    arrays += usize::from(directory.text(Tag::ImageDescription)? == *tags.notes.description);
                    tags.of_later(directory)
                };
                let tags = if pointer.0 == start { tags.clone() } else { self.in_directory(pointer, of_later)? };
                anyhow::Ok(Arc::new(Plane { page, mask, tags }))
            };
            planes.push(found.map(plane).transpose()?);
        }
        let first = planes.iter().flatten().next().expect("a series has a page").clone();
        // ImageJ gives a stack of over 4 GiB one directory, and lets the other pages follow the first.
        let shaped = Some(Shaped::parse(&tags.notes.description)).filter(|shaped| shaped.is_truncated);
        let stated = shaped.map(|shaped| shaped.values() / first.page.shape.cells() / first.page.samples);
        if let (1, Some(count @ 2..)) = (planes.len(), tags.notes.imagej_count("images").or(stated)) {
            ensure!(count <= MAX_PAGES, "the TIFF has more than the limit of {MAX_PAGES} pages");
            let follower = |i| Ok(Plane { page: first.page.follower(i, self.blob)?, mask: None, tags: tags.clone() });
            planes = (0..count).map(|i| follower(i).map(|plane| Some(Arc::new(plane)))).collect::<Result<_>>()?;
        }
        Ok(Series {
            variable: self.describe(&planes, &first, arrays),
            is_masked: planes.iter().any(|plane| plane.as_ref().is_none_or(|plane| plane.mask.is_some())),
            orientation: Some(orientation).filter(|code| (2..=8).contains(code)),
            planes,
            first,
        })
    }

    fn describe(&self, planes: &[Option<Arc<Plane>>], first: &Plane, arrays: usize) -> Variable {
        let (page, notes) = (&first.page, &first.tags.notes);
        let mut dimensions = notes.page_dimensions(planes.len(), arrays);
        let bands = notes.band_name(page.bands(), page.is_colour(), &dimensions);
        dimensions.extend((page.bands() > 1).then(|| Dimension::new(bands, page.bands())));
        let of_every_band = |role| {
            let first = notes.band(0, role)?;
            (1..page.bands()).all(|band| notes.band(band, role) == Some(first)).then(|| first.to_owned())
        };
        let has_classes = self.is_placed && page.bands() == 1 && !first.tags.rest.colour_map.is_empty();
        let value_unit = notes.imagej("vunit").filter(|unit| !["", "Gray Value"].contains(unit));
        Variable {
            title: notes.ome.as_ref().and_then(|stack| stack.name.clone()),
            dimensions,
            units: of_every_band("unittype").or(value_unit.map(String::from)),
            is_packed: planes.iter().flatten().any(|plane| plane.tags.is_packed()),
            is_colour: page.is_colour() && !["z", "time"].contains(&bands),
            quantity: if has_classes { Quantity::Classes } else { Quantity::Number },
            ..Variable::new("", page.shape, first.lookup().map_or(page.sample, |lookup| lookup.sample))
        }
    }
}

/// The XML that a set of OME files keeps in one of them, or in a companion file.
fn metadata_in(path: &Path) -> Result<String> {
    ensure!(path.is_file(), "it is not beside this file");
    let file = fs::File::open(path)?;
    let metadata = file.metadata()?;
    let blob = Blob::of_file(file, &metadata);
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ome")) {
        return Ok(String::from_utf8(blob.head(usize::MAX)?)?);
    }
    let mut file = File::new(&blob)?;
    let first = file.decoder.ifd_pointer().context(DAMAGED)?;
    file.in_directory(first, |directory| directory.text(Tag::ImageDescription))
}
