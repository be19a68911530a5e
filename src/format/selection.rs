//! The chosen layers of a source, and reading them.

use std::ffi::OsString;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::{
    blob::zeroed,
    guard::guarded,
    reader::{Dimension, Metadata, Part, Variable},
    row_traits::RowSource,
    sample::Rounding,
    select::{Request, Slice},
    source::{Origin, Source},
};
use crate::engine::field::{Field, Shape, Window, geo::Geo};

/// Rec. 709 weights of red, green and blue.
const LUMA: [f64; 3] = [0.2126, 0.7152, 0.0722];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Pick {
    /// An index for each dimension; with none for a colour channel, the luma.
    One(Vec<usize>),
    All,
}

/// A layer in memory.
pub struct Layer {
    pub field: Field,
    pub geo: Geo,
    /// [`Selection::notices`], and what reading the cells showed.
    pub notices: Vec<String>,
}

/// One layer of a variable, or all of them, within a window. Cheap to clone.
#[derive(Clone)]
pub struct Selection {
    source: Source,
    variable: usize,
    pub(super) pick: Pick,
    pub(super) window: Window,
    pub(super) nodata: Option<f64>,
}

impl Selection {
    pub(super) fn new(source: Source, variable: usize, pick: Pick, request: &Request) -> Result<Self> {
        let shape = source.variables()[variable].shape;
        let window = request.window.unwrap_or(shape.whole());
        window.ensure_inside(shape)?;
        Ok(Self { source, variable, pick, window, nodata: request.nodata })
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn variable(&self) -> &Variable {
        &self.source.variables()[self.variable]
    }

    /// The shape of each layer.
    pub fn shape(&self) -> Shape {
        self.window.shape()
    }

    /// 1, except under `--slice all`.
    pub fn layers(&self) -> usize {
        if self.pick == Pick::All { self.variable().layers() } else { 1 }
    }

    /// The dimensions that an output has in front of its rows and columns.
    pub(super) fn dimensions(&self) -> &[Dimension] {
        if self.pick == Pick::All { &self.variable().dimensions } else { &[] }
    }

    /// The same without `--window`, where there is one.
    pub fn whole(&self) -> Option<Self> {
        let window = self.variable().shape.whole();
        (window != self.window).then(|| Self { window, ..self.clone() })
    }

    /// Whether [`Self::rows`] reads in bounded memory. It works for every format.
    pub fn streams(&self) -> bool {
        self.source.reader.streams()
    }

    /// Whether the stored values can have more digits than an `f32`, so that [`LayerRows::read_less`] keeps more.
    pub fn is_finer_than_f32(&self) -> bool {
        self.variable().is_packed || self.variable().sample.is_finer_than_f32()
    }

    /// The next or the previous slice, going round at the ends; `None` where there is no other.
    /// The channels of a colour picture follow its luma.
    pub fn neighbour(&self, forward: bool) -> Option<Self> {
        let (variable, Pick::One(index)) = (self.variable(), &self.pick) else { return None };
        let mut lengths: Vec<usize> = variable.dimensions.iter().map(|dimension| dimension.len).collect();
        let mut index = index.clone();
        if variable.is_colour {
            let channel = lengths.len() - 1;
            lengths[channel] += 1;
            let place = index.get(channel).map_or(0, |i| i + 1);
            index.truncate(channel);
            index.push(place);
        }
        for (i, len) in index.iter_mut().zip(lengths).rev() {
            *i = (*i + if forward { 1 } else { len - 1 }) % len;
            if *i != if forward { 0 } else { len - 1 } {
                break;
            }
        }
        if variable.is_colour {
            let channel = index.pop()?.checked_sub(1);
            index.extend(channel);
        }
        (variable.layers() > 1).then(|| Self { pick: Pick::One(index), ..self.clone() })
    }

    pub(super) fn index(&self, layer: usize) -> Vec<usize> {
        let Pick::One(index) = &self.pick else {
            let dimensions = &self.variable().dimensions;
            let (mut index, mut rest) = (vec![0; dimensions.len()], layer);
            for (i, dimension) in index.iter_mut().zip(dimensions).rev() {
                (*i, rest) = (rest % dimension.len, rest / dimension.len);
            }
            return index;
        };
        index.clone()
    }

    fn is_luma(&self) -> bool {
        matches!(&self.pick, Pick::One(index) if index.len() < self.variable().dimensions.len())
    }

    /// The file, and the field and slice where it has several, such as `sub.nc u, time 3, level 1`.
    pub fn label(&self, layer: usize) -> String {
        let variable = self.variable();
        let field = (self.source.variables().len() > 1).then(|| variable.name.clone());
        let slices = variable.dimensions.iter().zip(self.index(layer)).filter(|(dimension, _)| dimension.len > 1);
        let slices = slices.map(|(dimension, i)| format!("{} {i}", dimension.name));
        let parts: Vec<String> = field.into_iter().chain(slices).chain(self.is_luma().then(|| "luma".into())).collect();
        format!("{} {}", self.source.origin().name(), parts.join(", ")).trim_end().into()
    }

    /// The arguments of `run` that make this selection again.
    pub fn arguments(&self) -> Vec<OsString> {
        let mut arguments: Vec<OsString> = vec![];
        if let Some(path) = self.source.origin().path() {
            let is_like_option = path != "-" && path.as_os_str().as_encoded_bytes().starts_with(b"-");
            arguments.push(if is_like_option { std::path::Path::new(".").join(path) } else { path.into() }.into());
        }
        let (pattern, size) = match *self.source.origin() {
            Origin::Pattern(pattern, shape) => (Some(pattern), Some(shape)),
            Origin::File { size, .. } => (None, size),
        };
        let slice = match &self.pick {
            Pick::All => Some(Slice::All),
            Pick::One(index) => {
                (!index.is_empty() && self.variable().layers() > 1).then(|| Slice::Index(index.clone()))
            }
        };
        let options = [
            ("--pattern", pattern.map(|pattern| pattern.name().into())),
            ("--size", size.map(|shape| format!("{}x{}", shape.cols, shape.rows))),
            ("--field", (self.source.variables().len() > 1).then(|| self.variable().name.clone())),
            ("--slice", slice.map(|slice| slice.to_string())),
            ("--nodata", self.nodata.map(|value| format!("{value:?}"))),
            ("--window", self.whole().map(|_| self.window.to_string())),
        ];
        for (flag, value) in options {
            arguments.extend(value.into_iter().flat_map(|value| [flag.into(), value.into()]));
        }
        arguments
    }

    pub(super) fn metadata(&self, layer: usize) -> Result<Metadata> {
        let mut index = self.index(layer);
        index.resize(self.variable().dimensions.len(), 0);
        let metadata = guarded(|| self.source.reader.metadata(self.variable, &index));
        let mut metadata = metadata.with_context(|| self.source.origin().cannot_read())?;
        metadata.geo = metadata.geo.crop(self.window);
        metadata.geo.units = metadata.geo.units.or_else(|| self.variable().units.clone());
        metadata.nodata = metadata.nodata.or(self.nodata);
        Ok(metadata)
    }

    /// The coordinates, which all layers share, without reading any cells.
    pub fn geo(&self) -> Result<Geo> {
        Ok(self.metadata(0)?.geo)
    }

    /// What the user should know about how the input is understood.
    pub fn notices(&self) -> Vec<String> {
        let luma = "the picture is in colour and is read as Rec. 709 luma; --slice 0, 1 or 2 picks a channel";
        let own = self.is_luma().then(|| luma.into()).into_iter().chain(self.order_notice());
        self.source.reader.notices().into_iter().chain(own).collect()
    }

    /// Where the last two dimensions seem not to be the picture.
    fn order_notice(&self) -> Option<String> {
        let Variable { misorder, dimensions, shape, is_colour, .. } = self.variable();
        let height = dimensions.last()?.len;
        let has_channels_last = !is_colour && shape.cols <= 4 && height.min(shape.rows) > 4;
        misorder.as_ref().map(ToString::to_string).or(has_channels_last.then(|| {
            format!(
                "a slice is the last two dimensions, {} × {}; if the last is channels or time, put it first, as numpy.moveaxis(a, -1, 0) does",
                shape.rows, shape.cols
            )
        }))
    }

    /// Refuses to take every slice across the map. One such section can be meant, and gets a notice.
    pub fn ensure_slices_are_maps(&self) -> Result<()> {
        match &self.variable().misorder {
            Some(misorder) if misorder.is_certain && self.pick == Pick::All => {
                bail!("--slice all does not fit {}: {misorder}", self.source.origin().name())
            }
            _ => Ok(()),
        }
    }

    /// Reads layer number `layer`, which is below [`Self::layers`].
    pub fn read(&self, layer: usize) -> Result<Layer> {
        let mut field = Field::zeros(self.shape()).with_context(|| self.source.origin().cannot_read())?;
        let mut rows = self.rows(layer);
        rows.read(self.shape().whole(), field.values_mut())?;
        Ok(Layer { field, geo: self.metadata(layer)?.geo, notices: rows.notices() })
    }

    /// The same layer, to be read a window at a time.
    pub fn rows(&self, layer: usize) -> LayerRows {
        LayerRows { selection: self.clone(), index: self.index(layer), rounding: Rounding::default() }
    }
}

pub struct LayerRows {
    selection: Selection,
    index: Vec<usize>,
    rounding: Rounding,
}

impl LayerRows {
    /// [`Selection::notices`], and what the cells read so far showed.
    pub fn notices(&self) -> Vec<String> {
        self.selection.notices().into_iter().chain(self.rounding.notice()).collect()
    }

    /// Fills `values` with the cells of `window` less `offset`, which is subtracted before they are rounded to `f32`.
    pub fn read_less(&mut self, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let corner = self.selection.window;
        let window = Window { row: corner.row + window.row, col: corner.col + window.col, ..window };
        let done = if self.selection.is_luma() {
            self.read_luma(window, offset, values)
        } else {
            self.read_channel(None, window, offset, values)
        };
        // A change explains any damage that the read met.
        self.selection.source.ensure_unchanged().and(done).with_context(|| self.selection.source.origin().cannot_read())
    }

    fn read_channel(&mut self, channel: Option<usize>, window: Window, offset: f64, cells: &mut [f32]) -> Result<()> {
        let Selection { source, variable, nodata, .. } = &self.selection;
        let index: Vec<usize> = self.index.iter().copied().chain(channel).collect();
        let less = if self.selection.is_finer_than_f32() { offset } else { 0.0 };
        // A colour is nodata only where all its channels are, which `read_luma` finds.
        let part =
            Part { variable: *variable, index: &index, window, nodata: nodata.filter(|_| channel.is_none()), less };
        self.rounding = self.rounding.worse(guarded(|| source.reader.read(part, cells))?);
        if less != offset {
            cells.par_iter_mut().with_min_len(1 << 16).for_each(|cell| *cell = (f64::from(*cell) - offset) as f32);
        }
        Ok(())
    }

    fn read_luma(&mut self, window: Window, offset: f64, cells: &mut [f32]) -> Result<()> {
        let band_rows = (1usize << 22).div_ceil(window.cols);
        let nodata = self.selection.nodata.map(|value| [(value - offset) as f32; 3]);
        let mut others: Vec<f32> = zeroed(2 * cells.len().min(band_rows * window.cols) as u64, "the colour channels")?;
        for (i, red) in cells.chunks_mut(band_rows * window.cols).enumerate() {
            let band = Window { row: window.row + i * band_rows, rows: red.len() / window.cols, ..window };
            let (green, blue) = others[..2 * red.len()].split_at_mut(red.len());
            for (channel, cells) in [&mut *red, &mut *green, &mut *blue].into_iter().enumerate() {
                self.read_channel(Some(channel), band, offset, cells)?;
            }
            for ((cell, &green), &blue) in red.iter_mut().zip(&*green).zip(&*blue) {
                let colour = [*cell, green, blue];
                let luma: f64 = colour.iter().zip(LUMA).map(|(&value, weight)| f64::from(value) * weight).sum();
                *cell = if Some(colour) == nodata { f32::NAN } else { luma as f32 };
            }
        }
        Ok(())
    }
}

impl RowSource for LayerRows {
    fn read(&mut self, window: Window, values: &mut [f32]) -> Result<()> {
        self.read_less(window, 0.0, values)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn select(path: &std::path::Path) -> Selection {
        let source = Source::open(&Origin::File { path: path.into(), size: None }).unwrap();
        source.select_one(&Request::default()).unwrap()
    }

    #[test]
    fn an_offset_comes_off_before_the_rounding() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.txt");
        fs::write(&path, "1000000000.25 999999999.5").unwrap();
        let mut cells = [0.0; 2];
        select(&path).rows(0).read_less(Window::new(0..1, 0..2), 1e9, &mut cells).unwrap();
        assert_eq!(cells, [0.25, -0.5]);

        for (name, is_finer) in
            [("big.tif", true), ("tiles.tif", false), ("hdf5.nc", true), ("cube.fits", false), ("fortran.npy", true)]
        {
            let selection = select(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs").join(name));
            selection.rows(0).read_less(Window::new(4..5, 0..2), 40.5, &mut cells).unwrap();
            assert_eq!((cells, selection.is_finer_than_f32()), ([-0.5, 0.5], is_finer), "{name}");
        }
    }
}
