//! Reads a TIFF: sorts its pages into variables, and finds what is missing in each.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tiff::decoder::{Decoder, Limits};
use tiff::tags::Tag;

use super::chunk::Interleaved;
use super::directory::{DAMAGED, Directory, Role};
use super::page::{PALETTE, Page, WHITE_IS_ZERO};
use super::tags::Tags;
use crate::engine::domain::Spacing;
use crate::engine::field::Window;
use crate::format::model::{
    Coding, Dimension, Metadata, Native, ReadAhead, Reader, SliceWindow, Survey, Variable, hide,
};
use crate::format::storage::{Blob, zeroed};

const MAX_PAGES: usize = 1 << 20;
const MAX_SERIES: usize = 1024;

/// Pages of one size and type, which make one variable.
struct PageSeries {
    pages: Vec<Page>,
    /// The transparency mask of each page that has one.
    masks: Vec<Option<Page>>,
    /// One for each page. Pages with equal tags share them.
    tags: Vec<Arc<Tags>>,
    orientation: Option<u16>,
}

struct Tiff {
    blob: Blob,
    series: Vec<PageSeries>,
    variables: Vec<Variable>,
}

pub fn open(blob: Blob) -> Result<Box<dyn Reader>> {
    // A tag may be as long as the file, which `Directory` holds it to.
    let mut decoder = Decoder::new(blob.reader()).context(DAMAGED)?.with_limits(Limits::unlimited());
    let (mut next, mut seen) = (decoder.ifd_pointer(), HashSet::new());
    let mut all: Vec<PageSeries> = vec![];
    // The series of the last page, which is the page that a mask belongs to.
    let mut latest: Option<usize> = None;
    let mut chunks = 0;
    while let Some(pointer) = next {
        ensure!(seen.insert(pointer.0), "the TIFF is damaged: its pages form a loop");
        ensure!(seen.len() <= MAX_PAGES, "the TIFF has more than the limit of {MAX_PAGES} pages");
        let entries = decoder.read_directory(pointer).context(DAMAGED)?;
        next = entries.next();
        let mut directory = Directory::new(&mut decoder, &entries, &blob);
        let role = directory.role()?;
        if role == Role::Overview && !all.is_empty() {
            continue;
        }
        let page = Page::parse(&mut directory).with_context(|| format!("page {}", seen.len() - 1))?;
        chunks += page.chunks.len() as u64;
        ensure!(chunks <= blob.len(), "the TIFF is damaged: its pages have more strips than it has bytes");
        if role == Role::Mask {
            if let Some(series) = latest {
                all[series].add_mask(page);
            }
            continue;
        }
        let number = all.iter().position(|series| series.pages[0].is_like(&page)).unwrap_or(all.len());
        ensure!(number < MAX_SERIES, "the TIFF has pages of more than {MAX_SERIES} sizes");
        if let Some(series) = all.get_mut(number) {
            series.tags.push(series.tags[0].of_later(&mut directory)?);
        } else {
            let tags = vec![Arc::new(Tags::of_first(&mut directory, &page)?)];
            let orientation =
                Some(directory.integer(Tag::Orientation, 1)? as u16).filter(|code| (2..=8).contains(code));
            all.push(PageSeries { pages: vec![], masks: vec![], tags, orientation });
        }
        all[number].pages.push(page);
        latest = Some(number);
    }
    ensure!(!all.is_empty(), "the TIFF holds no image");
    let variables =
        all.iter_mut().enumerate().map(|(number, series)| series.complete(number, &blob)).collect::<Result<_>>()?;
    Ok(Box::new(Tiff { blob, series: all, variables }))
}

impl PageSeries {
    /// Gives the last page its transparency mask.
    fn add_mask(&mut self, mask: Page) {
        if mask.shape == self.pages[0].shape {
            self.masks.resize(self.pages.len() - 1, None);
            self.masks.push(Some(mask));
        }
    }

    /// Adds what shows only once every directory is read, and describes the result.
    fn complete(&mut self, number: usize, blob: &Blob) -> Result<Variable> {
        let first_tags = self.tags[0].clone();
        let notes = &first_tags.notes;
        // ImageJ gives a stack of over 4 GiB one directory, and lets the other pages follow the first.
        if let ([first], Some(count @ 2..)) = (&self.pages[..], notes.imagej_count("images")) {
            ensure!(count <= MAX_PAGES, "the TIFF has more than the limit of {MAX_PAGES} pages");
            self.pages = (0..count).map(|i| first.follower(i, blob)).collect::<Result<_>>()?;
            self.tags.resize(count, first_tags.clone());
        }
        let page = &self.pages[0];
        let mut dimensions = notes.page_dimensions(self.pages.len());
        dimensions.extend((page.bands() > 1).then(|| Dimension::new("band", page.bands())));
        let of_every_band = |role| {
            let first = notes.band(0, role)?;
            (1..page.bands()).all(|band| notes.band(band, role) == Some(first)).then(|| first.to_owned())
        };
        Ok(Variable {
            dimensions,
            units: of_every_band("unittype"),

            is_packed: self.tags.iter().any(|tags| tags.is_packed()),
            is_colour: page.is_colour(),
            ..Variable::new(number.to_string(), page.shape, page.sample)
        })
    }
}

impl Tiff {
    /// The series, the page and the band that an index names.
    fn locate(&self, variable: usize, index: &[usize]) -> (&PageSeries, usize, usize) {
        let (series, slice) = (&self.series[variable], self.variables[variable].slice_number(index));
        (series, slice / series.tags[0].bands, slice % series.tags[0].bands)
    }

    fn read_stored(&self, page: &Page, band: usize, window: Window, values: &mut [f32]) -> Result<()> {
        page.read(&self.blob, band, &Coding::new(page.sample, page.big_endian), 0.0, window, values).map(drop)
    }

    /// Sets `mask`, which starts as zeros, to 1 where any band differs from its part of `colour`.
    fn read_unlike(&self, page: &Page, colour: &[f64], window: Window, mask: &mut [f32]) -> Result<()> {
        let mut values: Vec<f32> = zeroed(mask.len() as u64, "the mask")?;
        for (band, &nodata) in colour.iter().enumerate() {
            self.read_stored(page, band, window, &mut values)?;
            mask.iter_mut()
                .zip(&values)
                .filter(|(_, value)| **value != nodata as f32)
                .for_each(|(mask, _)| *mask = 1.0);
        }
        Ok(())
    }
}

/// Whether to unpack the other bands with this one.
/// For four bands or fewer, unpacking again is quicker than a scratch file.
fn is_worth_keeping(page: &Page, ahead: &ReadAhead) -> bool {
    let bands = ahead.slices.last().map_or(1, ExactSizeIterator::len);
    let bytes = (ahead.window.shape().cells() as u64).saturating_mul((bands * page.sample.bytes()) as u64);
    page.interleaves_bands() && bands > 1 && (bands > 4 || bytes <= ahead.cache.room())
}

impl Reader for Tiff {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        let SliceWindow { variable, index, window, overrides, ahead } = wanted;
        let (series, number, band) = self.locate(variable, index);
        let (page, notes) = (&series.pages[number], &series.tags[number].notes);
        let coding = series.tags[number].coding(page, band)?.under(overrides);
        let mut survey = match ahead.filter(|ahead| is_worth_keeping(page, ahead)) {
            Some(ahead) => {
                // Each page has chunks of its own size, so none is unpacked ahead.
                let (bands, pages) = ahead.slices.split_last().expect("the bands are a dimension");
                let slices: Vec<_> = index[..pages.len()].iter().map(|&i| i..i + 1).chain([bands.clone()]).collect();
                let chunks = Interleaved::new(page, &self.blob, pages.len());
                ReadAhead { slices: &slices, ..ahead }.read(&chunks, &coding, index, window, cells)?
            }
            None => page.read(&self.blob, band, &coding, notes.nodata.unwrap_or(0.0), window, cells)?,
        };
        let mask = series.masks.get(number).and_then(Option::as_ref);
        if let Some(mask) = mask {
            let own_band = if mask.samples == page.samples { band } else { 0 };
            hide(window, cells, |rows, values| self.read_stored(mask, own_band, rows, values))?;
        }
        let colour = notes.nodata_colour().filter(|colour| colour.len() == page.samples);
        if let Some(colour) = &colour {
            hide(window, cells, |rows, values| self.read_unlike(page, colour, rows, values))?;
        }
        // As in GDAL, alpha counts only where nothing else says what is missing.
        let is_overruled = mask.is_some() || colour.is_some() || notes.nodata.or(overrides.sidecar_nodata).is_some();
        if let Some(alpha) = page.alpha.filter(|&alpha| alpha != band && !is_overruled) {
            let hid_any = hide(window, cells, |rows, values| self.read_stored(page, alpha, rows, values))?;
            survey.alpha_band = (hid_any && page.bands() > 1).then_some(alpha);
        }
        Ok(survey)
    }

    fn metadata(&self, variable: usize, index: &[usize]) -> Result<Metadata> {
        let (PageSeries { tags: all_tags, pages, masks, orientation }, number, band) = self.locate(variable, index);
        let (tags, crs) = (&all_tags[number], &all_tags[number].crs);
        let mut metadata = Metadata {
            nodata: tags.notes.nodata,
            scaling: tags.coding(&pages[number], band)?.scaling(),
            is_masked: pages[0].alpha.is_some() || !masks.is_empty() || tags.notes.nodata_colour().is_some(),
            is_placed_otherwise: !tags.geo.rpc.is_empty()
                || tags.geo.scale.is_empty() && !tags.geo.tiepoints.is_empty(),
            orientation: *orientation,
            crs: crs.clone(),
            native: Native::new(tags.clone()),
            ..Metadata::default()
        };
        metadata.label = tags.notes.band(band, "description").map(String::from);
        metadata.geo.units = tags.notes.band(band, "unittype").map(String::from);
        match tags.geo.affine() {
            Some(affine) => metadata.place(pages[0].shape, affine, crs.clone()),
            None => metadata.geo.grid = tags.geo.microscope_grid(pages[0].shape, &tags.notes),
        }
        Ok(metadata)
    }

    fn spacing(&self, variable: usize, axis: usize, _indices: Range<usize>) -> Option<Spacing> {
        self.series[variable].tags[0].notes.spacing(&self.variables[variable].dimensions[axis].name)
    }

    fn streams(&self) -> bool {
        true
    }

    fn unpacks_ahead(&self, variable: usize) -> bool {
        self.series[variable].pages[0].interleaves_bands()
    }

    fn notices(&self) -> Vec<String> {
        let first = &self.series[0];
        let colours = match first.pages[0].photometric {
            WHITE_IS_ZERO => Some("the TIFF shows 0 as white; its values are read as they are stored"),
            code if code == PALETTE
                || !first.tags[0].rest.colour_map.is_empty() && first.tags[0].notes.imagej("ImageJ").is_none() =>
            {
                Some("the TIFF has a palette; its values are read, not their colours")
            }
            _ => None,
        };
        colours.map(String::from).into_iter().chain(first.tags[0].notes.damage.clone()).collect()
    }
}
