//! TIFF, BigTIFF and GeoTIFF.
//!
//! The `tiff` crate parses the directories. The strips and tiles are unpacked here, a row at a time,
//! so that memory does not grow with a strip and the values come out as they are stored.

mod chunk;
mod codec;
pub mod notes;
mod ome;
mod page;
pub mod place;

use std::{collections::HashSet, sync::Arc};

use anyhow::{Context, Result, ensure};
use notes::Notes;
use page::{Directory, Page, Role};
use place::GeoTags;
use tiff::decoder::Decoder;

use super::{
    blob::{Blob, zeroed},
    reader::{Dimension, Metadata, Native, Part, Reader, Variable},
    sample::{Coding, Rounding},
};
use crate::engine::field::{Window, geo::Geo};

const MAX_PAGES: usize = 1 << 20;
const DAMAGED: &str = "the TIFF's directory is truncated or damaged";

/// What a TIFF output takes over from a TIFF input.
pub struct Tags {
    pub geo: GeoTags,
    pub notes: Notes,
    /// The samples of a pixel that are offered as bands.
    pub bands: usize,
    pub white_is_zero: bool,
    /// An alpha band or a mask hides some cells.
    pub is_masked: bool,
}

/// Pages of one size and type, which make one variable.
struct Series {
    pages: Vec<Page>,
    /// The transparency mask of the first page.
    mask: Option<Page>,
    tags: Arc<Tags>,
}

struct Tiff {
    blob: Blob,
    series: Vec<Series>,
    variables: Vec<Variable>,
}

pub fn open(blob: Blob) -> Result<Box<dyn Reader>> {
    let mut decoder = Decoder::new(blob.reader()).context(DAMAGED)?;
    let (mut next, mut seen) = (decoder.ifd_pointer(), HashSet::new());
    let mut all: Vec<Series> = vec![];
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
        match (role, all.iter_mut().find(|series| series.pages[0].is_like(&page))) {
            (Role::Mask, _) => all
                .last_mut()
                .into_iter()
                .filter(|last| last.pages[0].shape == page.shape)
                .for_each(|last| last.mask = Some(page.clone())),
            (_, Some(series)) => series.pages.push(page),
            (_, None) => {
                ensure!(all.len() < 1024, "the TIFF has pages of more than 1024 sizes");
                let tags = Tags {
                    geo: GeoTags::parse(&mut directory)?,
                    notes: Notes::parse(&mut directory)?,
                    bands: page.bands(),
                    white_is_zero: page.photometric == 0,
                    is_masked: page.alpha.is_some(),
                };
                all.push(Series { pages: vec![page], mask: None, tags: Arc::new(tags) });
            }
        }
    }
    ensure!(!all.is_empty(), "the TIFF holds no image");
    let variables =
        all.iter_mut().enumerate().map(|(number, series)| series.complete(number, &blob)).collect::<Result<_>>()?;
    Ok(Box::new(Tiff { blob, series: all, variables }))
}

impl Series {
    /// Adds what shows only once every directory is read, and describes the result.
    fn complete(&mut self, number: usize, blob: &Blob) -> Result<Variable> {
        if let Some(tags) = Arc::get_mut(&mut self.tags) {
            tags.is_masked |= self.mask.is_some();
        }
        let notes = &self.tags.notes;
        // ImageJ gives a stack of over 4 GiB one directory, and lets the other pages follow the first.
        if let ([first], Some(count @ 2..)) = (&self.pages[..], notes.imagej_count("images")) {
            ensure!(count <= MAX_PAGES, "the TIFF has more than the limit of {MAX_PAGES} pages");
            self.pages = (0..count).map(|i| first.follower(i, blob)).collect::<Result<_>>()?;
        }
        let page = &self.pages[0];
        let mut dimensions = notes.page_dimensions(self.pages.len());
        dimensions.extend((page.bands() > 1).then(|| Dimension::new("band", page.bands())));
        let units = notes
            .band(0, "unittype")
            .filter(|&units| (1..page.bands()).all(|band| notes.band(band, "unittype") == Some(units)));
        let variable = Variable::new(number.to_string(), page.shape, page.sample);
        let is_packed = notes.items.iter().any(|item| matches!(item.role.as_deref(), Some("scale" | "offset")));
        Ok(Variable { is_packed, dimensions, units: units.map(String::from), is_colour: page.is_colour(), ..variable })
    }
}

impl Tiff {
    /// The series, the page and the band that an index names.
    fn locate(&self, variable: usize, index: &[usize]) -> (&Series, usize, usize) {
        let (series, layer) = (&self.series[variable], self.variables[variable].layer_number(index));
        (series, layer / series.tags.bands, layer % series.tags.bands)
    }

    /// Makes those cells missing where `band` of `page` is 0.
    fn hide(&self, page: &Page, band: usize, window: Window, cells: &mut [f32]) -> Result<()> {
        let band_rows = (1usize << 21).div_ceil(window.cols);
        for (i, cells) in cells.chunks_mut(band_rows * window.cols).enumerate() {
            let rows = Window { row: window.row + i * band_rows, rows: cells.len() / window.cols, ..window };
            let mut opacity: Vec<f32> = zeroed(cells.len() as u64, "the mask")?;
            page.read(&self.blob, band, &Coding::new(page.sample, page.big_endian), 0.0, rows, &mut opacity)?;
            cells.iter_mut().zip(opacity).filter(|(_, opacity)| *opacity == 0.0).for_each(|(cell, _)| *cell = f32::NAN);
        }
        Ok(())
    }
}

impl Reader for Tiff {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, part: Part, cells: &mut [f32]) -> Result<Rounding> {
        let (series, number, band) = self.locate(part.variable, part.index);
        let (page, notes) = (&series.pages[number], &series.tags.notes);
        let mut coding = Coding::new(page.sample, page.big_endian)
            .with_nodata(notes.nodata.into_iter().chain(part.nodata))
            .less(part.less);
        (coding.scale, coding.offset) =
            (notes.band_number(band, "scale")?.unwrap_or(1.0), notes.band_number(band, "offset")?.unwrap_or(0.0));
        let rounding = page.read(&self.blob, band, &coding, notes.nodata.unwrap_or(0.0), part.window, cells)?;
        if let Some(alpha) = page.alpha.filter(|&alpha| alpha != band) {
            self.hide(page, alpha, part.window, cells)?;
        }
        if let Some(mask) = series.mask.as_ref().filter(|_| number == 0) {
            self.hide(mask, 0, part.window, cells)?;
        }
        Ok(rounding)
    }

    fn metadata(&self, variable: usize, index: &[usize]) -> Result<Metadata> {
        let (Series { tags, pages, .. }, _, band) = self.locate(variable, index);
        let grid = tags.geo.grid(pages[0].shape, &tags.notes);
        let units = tags.notes.band(band, "unittype").map(String::from);
        let geo = Geo { units, grid, bottom_up: false, ground: tags.geo.ground() };
        Ok(Metadata { geo, nodata: tags.notes.nodata, wkt: None, native: Native::Tiff(tags.clone()) })
    }

    fn streams(&self) -> bool {
        true
    }

    fn notices(&self) -> Vec<String> {
        let notice = match self.series[0].pages[0].photometric {
            0 => Some("the TIFF shows 0 as white; its values are read as they are stored"),
            3 => Some("the TIFF has a palette; its values are read, not their colours"),
            _ => None,
        };
        Vec::from_iter(notice.map(String::from))
    }
}
