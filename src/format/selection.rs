//! The chosen slices of a dataset.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};

use super::dataset::Dataset;
use super::model::{ChunkCache, Metadata, Nodata, Pick, Take, Variable};
use super::origin::Origin;
use super::overlay::Overlay;
use super::recognise::Format;
use super::table::TableOptions;
use crate::engine::domain::Geo;
use crate::engine::domain::markers::Markers;
use crate::engine::field::{Shape, Window};
use crate::engine::request::Request;

/// Some slices of a variable, within a window. Cheap to clone.
#[derive(Clone)]
pub struct Selection {
    dataset: Dataset,
    pub(super) variable: usize,
    pub(super) pick: Pick,
    pub(super) window: Window,
    pub(super) nodata: Option<Nodata>,
    /// Cells that equal a nodata value are read like any other.
    pub(super) ignores_nodata: bool,
    /// The last column repeats the first meridian, and is left out of the field.
    pub(super) skips_last_column: bool,
    pub(super) mask: Option<Box<Overlay>>,
    pub(super) weights: Option<Box<Overlay>>,
    /// What reading it gives.
    pub(super) reads: Reads,
    pub(super) cache: Arc<ChunkCache>,
    /// It lies on no map, and was chosen with fields that do.
    pub(super) is_off_map: bool,
    /// It is a piece of a larger field, so what is guessed is guessed from all of its file.
    pub(super) is_piece: bool,
    /// The user has said what the values are.
    pub(super) is_stated: bool,
    /// The user has asked for a colour picture's luma.
    pub(super) wants_luma: bool,
    /// The same cells of the image, where this is noise that is being propagated.
    pub(super) image: Option<Box<Self>>,
    pub(super) guesses: Arc<Guesses>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reads {
    Values,
    /// With those that the user's mask hides.
    Unmasked,
    Weights,
}

/// What the file does not declare. Each takes a look at all the chosen cells, so it is
/// worked out only when it is needed.
#[derive(Default)]
pub(super) struct Guesses {
    pub markers: OnceLock<Markers>,
    pub land: OnceLock<Option<Overlay>>,
    pub spans_a_circle: OnceLock<bool>,
}

impl Selection {
    pub(super) fn new(
        dataset: Dataset,
        variable: usize,
        pick: Pick,
        window: Option<Window>,
        nodata: Option<Nodata>,
        mask: Option<&Overlay>,
    ) -> Result<Self> {
        let shape = dataset.variables()[variable].shape;
        let window = window.unwrap_or(shape.whole());
        window.ensure_inside(shape)?;
        Ok(Self {
            mask: mask.map(|mask| mask.fitted(&dataset, variable, &pick)).transpose()?.map(Box::new),
            dataset,
            variable,
            pick,
            window,
            nodata,
            weights: None,
            reads: Reads::Values,
            ignores_nodata: false,
            skips_last_column: false,
            cache: Arc::default(),
            is_off_map: false,
            is_piece: false,
            is_stated: false,
            wants_luma: false,
            image: None,
            guesses: Arc::default(),
        })
    }

    pub(super) fn with_pick(&self, pick: Pick) -> Self {
        Self { pick, image: None, guesses: Arc::default(), ..self.clone() }
    }

    /// The selection as a run of `request` reads it. See [`Resolution`](crate::engine::request::Resolution).
    pub fn resolved(mut self, request: &Request, skips_last_column: bool, is_treated: bool) -> Self {
        self.skips_last_column = skips_last_column;
        self.is_stated = request.quantity.is_some();
        self.with_image(is_treated)
    }

    /// Its `window`, to be read as `model` is.
    pub(super) fn read_like(mut self, model: &Self, window: Window) -> Self {
        if !self.is_piece {
            self.guesses = Arc::default();
        }
        (self.window, self.skips_last_column, self.is_piece) = (window, false, true);
        (self.is_stated, self.cache) = (model.is_stated, Arc::new(model.cache.another()));
        self.with_image(model.image.is_some())
    }

    /// Where it is noise and `is_propagated`, the gaps of its image count.
    fn with_image(mut self, is_propagated: bool) -> Self {
        self.image = None;
        if let Some(variable) = self.dataset.image_of(self.variable).filter(|_| is_propagated) {
            self.image =
                Some(Box::new(Self { variable, cache: Arc::default(), guesses: Arc::default(), ..self.clone() }));
        }
        self
    }

    /// Limits its chunk caches to `room` bytes of memory. What does not fit goes to a scratch file in `folder`.
    pub fn with_room(self, room: u64, folder: PathBuf) -> Self {
        let caches = usize::from(self.unpacks_ahead()) + self.overlays().filter(|own| own.unpacks_ahead()).count();
        let cache = || ChunkCache::new(room / caches.max(1) as u64, folder.clone());
        let [mask, weights] = [self.mask, self.weights].map(|own| own.map(|own| Box::new(own.with_cache(cache()))));
        Self { cache: Arc::new(cache()), mask, weights, ..self }
    }

    pub(super) fn overlays(&self) -> impl Iterator<Item = &Overlay> {
        self.mask.as_deref().into_iter().chain(self.weights.as_deref())
    }

    fn unpacks_ahead(&self) -> bool {
        self.dataset.reader.unpacks_ahead(self.variable)
    }

    /// Gives back the memory and the disk space of what was unpacked early.
    pub fn release(&self) {
        self.cache.clear();
        self.overlays().chain(self.guesses.land.get().into_iter().flatten()).for_each(Overlay::release);
        self.image.iter().for_each(|image| image.cache.clear());
    }

    /// The memory that reading takes at its peak, beside the cells.
    pub fn buffered_bytes(&self) -> u64 {
        let of_overlays: u64 = self.overlays().filter(|own| own.unpacks_ahead()).map(|own| own.cache().room()).sum();
        2 * (of_overlays + if self.unpacks_ahead() { self.cache.room() } else { 0 })
    }

    /// The shape of each slice in the input and in an output.
    pub fn stored_shape(&self) -> Shape {
        self.window.shape()
    }

    pub fn dataset(&self) -> &Dataset {
        &self.dataset
    }

    pub fn variable(&self) -> &Variable {
        &self.dataset.variables()[self.variable]
    }

    /// The shape of each slice.
    pub fn shape(&self) -> Shape {
        Shape::new(self.window.rows, self.window.cols - usize::from(self.skips_last_column))
    }

    pub fn slices(&self) -> usize {
        self.pick.slices()
    }

    /// The same without `--window`, where there is one.
    pub fn whole(&self) -> Option<Self> {
        let window = self.variable().shape.whole();
        (window != self.window).then(|| Self {
            window,
            skips_last_column: false,
            image: None,
            guesses: Arc::default(),
            ..self.clone()
        })
    }

    /// Whether [`Self::rows`] reads in bounded memory. It works for every format.
    pub fn streams(&self) -> bool {
        self.dataset.reader.streams()
    }

    /// Whether the stored values can have more digits than an `f32`, so that reading less an offset keeps more.
    pub fn is_finer_than_f32(&self) -> bool {
        self.variable().is_packed || self.variable().sample.is_finer_than_f32()
    }

    /// The next or the previous slice, going round at the ends; `None` where there is no other.
    /// The channels of a colour picture follow its luma.
    pub fn neighbour(&self, forward: bool) -> Option<Self> {
        let variable = self.variable();
        let mut lengths: Vec<usize> = variable.dimensions.iter().map(|dimension| dimension.len).collect();
        let mut index = self.index(0);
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
        (variable.slices() > 1 && !self.pick.is_stack()).then(|| self.with_pick(Pick::one(index)))
    }

    pub(super) fn index(&self, slice: usize) -> Vec<usize> {
        self.pick.index(slice)
    }

    pub(super) fn is_luma(&self) -> bool {
        self.pick.0.len() < self.variable().dimensions.len()
    }

    /// The file, and the field and slice where it has several, such as `sub.nc u, time 3, level 1`.
    pub fn label(&self, slice: usize) -> String {
        let variable = self.variable();
        let field = (self.dataset.variables().len() > 1).then(|| variable.name.clone());
        let slices = variable.dimensions.iter().zip(self.index(slice)).filter(|(dimension, _)| dimension.len > 1);
        let slices = slices.map(|(dimension, i)| format!("{} {i}", dimension.name));
        let parts: Vec<String> = field.into_iter().chain(slices).chain(self.is_luma().then(|| "luma".into())).collect();
        format!("{} {}", self.dataset.origin().name(), parts.join(", ")).trim_end().into()
    }

    /// The arguments of `run` that make this selection again.
    pub fn arguments(&self) -> Vec<OsString> {
        let mut arguments: Vec<OsString> = vec![];
        arguments.extend(self.dataset.origin().path().map(as_argument));
        let (pattern, table) = match *self.dataset.origin() {
            Origin::Pattern(pattern, shape) => {
                (Some(pattern), TableOptions { size: Some(shape), ..TableOptions::default() })
            }
            Origin::File { table, .. } => (None, table),
        };
        let takes: Vec<String> = self.pick.0.iter().map(Take::to_string).collect();
        // An index would count along the file's own leading dimensions.
        let is_turned = self.variable().stored_axes.is_some();
        let slice = match is_turned || self.pick.is_stack() && self.pick == Pick::all(self.variable()) {
            true => Some("all".into()),
            false => (!takes.is_empty() && self.variable().slices() > 1).then(|| takes.join(",")),
        };
        let yes_or_no = |answer: bool| String::from(if answer { "yes" } else { "no" });
        let options = [
            ("--pattern", pattern.map(|pattern| pattern.name().into())),
            ("--size", table.size.map(|shape| format!("{}x{}", shape.cols, shape.rows))),
            ("--header", table.header.map(yes_or_no)),
            ("--index", table.index.map(yes_or_no)),
            ("--delimiter", table.delimiter.map(|separator| separator.to_string())),
            ("--decimal", table.decimal.map(|mark| mark.to_string())),
            ("--field", (self.dataset.variables().len() > 1).then(|| self.variable().name.clone())),
            ("--slice", slice),
            ("--nodata", self.nodata.map(|given| given.value().map_or("none".into(), |value| format!("{value:?}")))),
            ("--window", self.whole().map(|_| self.window.to_string())),
        ];
        for (flag, value) in options {
            arguments.extend(value.into_iter().flat_map(|value| [flag.into(), value.into()]));
        }
        for overlay in self.overlays() {
            let role = overlay.role;
            arguments
                .extend(overlay.field().into_iter().flat_map(|name| [format!("--{role}-field").into(), name.into()]));
            arguments
                .extend(overlay.path().into_iter().flat_map(|path| [format!("--{role}").into(), as_argument(path)]));
        }
        arguments
    }

    /// Of the first slice, within the window.
    pub(super) fn metadata(&self) -> Result<Metadata> {
        self.metadata_of(0)
    }

    pub(super) fn metadata_of(&self, slice: usize) -> Result<Metadata> {
        let mut index = self.index(slice);
        index.resize(self.variable().dimensions.len(), 0);
        let mut metadata = self.dataset.metadata(self.variable, &index)?;
        metadata.geo = metadata.geo.crop(self.window);
        metadata.geo.units = metadata.geo.units.or_else(|| self.variable().units.clone());
        metadata.nodata = metadata.nodata.or(self.nodata.and_then(Nodata::value));
        metadata.is_masked |= self.mask.is_some();
        Ok(metadata)
    }

    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// The coordinates, which all slices share, without reading any cells.
    pub fn geo(&self) -> Result<Geo> {
        self.geo_of(0)
    }

    /// How a viewer turns the stored rows, as EXIF's code from 1 to 8.
    pub fn orientation(&self) -> Result<Option<u16>> {
        Ok(self.metadata()?.orientation)
    }

    pub(super) fn geo_of(&self, slice: usize) -> Result<Geo> {
        Ok(self.metadata_of(slice)?.geo.crop(self.shape().whole()))
    }

    /// What the user should know about how the input is understood.
    pub fn notices(&self) -> Vec<String> {
        let luma = "the picture is in colour and is read as Rec. 709 luma; --slice all takes its channels, and --slice 0, 1 or 2 one";
        let own = (self.is_luma() && !self.wants_luma)
            .then(|| luma.into())
            .into_iter()
            .chain(self.variable().misorder.as_ref().map(ToString::to_string));
        let is_about_a_table = matches!(self.dataset.origin(), Origin::File { table, .. } if table.overrules_a_guess());
        let unused = (is_about_a_table && !matches!(self.dataset.format, Format::Table | Format::Points)).then(|| {
            format!(
                "--header, --index, --delimiter and --decimal are for tables, and do nothing to {}",
                self.dataset.origin().name()
            )
        });
        self.dataset.reader.notices().into_iter().chain(own).chain(unused).collect()
    }

    /// Refuses to take every slice across the map. One such section can be meant, and gets a notice.
    pub fn ensure_slices_are_maps(&self) -> Result<()> {
        match &self.variable().misorder {
            Some(misorder) if misorder.is_certain && self.pick.is_stack() => {
                bail!("a range of slices does not fit {}: {misorder}", self.dataset.origin().name())
            }
            _ => Ok(()),
        }
    }
}

/// A path that cannot be taken for an option.
fn as_argument(path: &Path) -> OsString {
    let is_like_option = path != "-" && path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if is_like_option { Path::new(".").join(path) } else { path.into() }.into()
}
