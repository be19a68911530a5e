//! What a writer is told: plain facts about the result, with no way back to the input's reader.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::coding::Scaling;
use super::encoding::Encoding;
use super::metadata::{Metadata, Native};
use super::options::{Dtype, StorageOptions};
use super::pick::{Pick, Take};
use super::sample::Sample;
use super::smoothed::Smoothed;
use super::variable::{Dimension, Variable};
use crate::engine::domain::{Beams, Frame, Grid, Spacing};
use crate::engine::field::{Shape, Window};
use crate::format::crs::Crs;

/// What can differ from one slice of a raster to the next.
pub struct SliceFacts {
    pub scaling: Scaling,
    pub nodata: Option<f64>,
    pub units: Option<String>,
    pub label: Option<String>,
    pub native: Native,
}

pub struct Description {
    /// The array that the values came from, and the part of it that they are.
    pub variable: Variable,
    pub pick: Pick,
    pub window: Window,
    /// Along each dimension that `pick` takes from.
    pub spacings: Vec<Option<Spacing>>,
    /// Of the result's first slice.
    pub metadata: Metadata,
    /// Of each slice, or of the first alone where it stands for all.
    pub slice_facts: Vec<SliceFacts>,
    /// Those of the result.
    pub beams: Beams,
    pub smoothed: Smoothed,

    pub storage: StorageOptions,
    /// The command that made the values.
    pub history: String,
    /// Whatever else the input's file holds is to be written too.
    pub keeps_rest: bool,
    /// The names of other variables that are to be copied as they are, and of those that must not be.
    pub copied: Arc<[String]>,
    pub dropped: Vec<String>,
    pub replaces_input: bool,
    /// The output's extension, in lower case.
    pub extension: String,
    /// The name ends in .ome.tif or .ome.tiff.
    pub is_named_ome: bool,
    /// The extension of the format that would keep all the metadata.
    pub natural_extension: &'static str,
}

impl Description {
    /// The shape of each slice.
    pub fn shape(&self) -> Shape {
        self.window.shape().in_blocks(self.smoothed.block_sides())
    }

    /// The dimensions in front of the rows and columns.
    pub fn dimensions(&self) -> Vec<Dimension> {
        self.pick.dimensions(&self.variable)
    }

    /// Those of [`Self::dimensions`], and then the rows and the columns.
    pub fn lengths(&self) -> Vec<usize> {
        self.dimensions().iter().map(|dimension| dimension.len).chain([self.shape().rows, self.shape().cols]).collect()
    }

    /// For each of [`Self::lengths`], its place in the order that the input had.
    pub fn stored_axes(&self) -> Vec<usize> {
        let Some(stored) = &self.variable.stored_axes else { return (0..self.lengths().len()).collect() };
        let (leading, map) = stored.split_at(stored.len() - 2);
        let ranges = leading.iter().zip(&self.pick.0).filter(|(_, take)| matches!(take, Take::Range(_)));
        let kept = Vec::from_iter(ranges.map(|(axis, _)| axis).chain(map));
        kept.iter().map(|axis| kept.iter().filter(|other| other < &axis).count()).collect()
    }

    pub fn slices(&self) -> usize {
        self.pick.slices()
    }

    pub fn facts(&self, slice: usize) -> &SliceFacts {
        &self.slice_facts[slice % self.slice_facts.len()]
    }

    pub fn has_every_slice(&self) -> bool {
        self.slices() == self.variable.slices()
    }

    /// Whether the cells are a window of the input's, or blocks of them.
    pub fn has_other_cells(&self) -> bool {
        self.window != self.variable.shape.whole() || self.smoothed.blocks.is_some()
    }

    /// Whether the result has every cell of every slice that the input had.
    pub fn is_whole(&self) -> bool {
        !self.has_other_cells() && self.has_every_slice()
    }

    pub fn ensure_one_slice(&self) -> Result<()> {
        let slices = self.slices();
        ensure!(slices == 1, ".{} holds one slice, not {slices}; write .npy, .tif, .nc or .fits", self.extension);
        Ok(())
    }

    pub fn keeps_type(&self) -> bool {
        self.storage.dtype == Dtype::Same
    }

    /// Whether the values are to be compressed and cut into chunks as they are in the input.
    pub fn keeps_compression(&self) -> bool {
        self.replaces_input && self.storage.compression.is_none()
    }

    /// The type that is asked for.
    pub fn sample(&self) -> Sample {
        match (self.storage.dtype, self.variable.sample) {
            (Dtype::F32, _) => Sample::F32,
            (Dtype::F64, _) | (Dtype::Same, Sample::F80) => Sample::F64,
            (Dtype::Same, own) => own,
        }
    }

    /// Whether what is stored can have more digits than an `f32`. Packed integers can, when their offset is large.
    pub fn is_finer_than_f32(&self) -> bool {
        self.sample().is_finer_than_f32() || self.keeps_type() && self.variable.is_packed
    }

    /// The same as [`Self::sample`], for a format that has neither booleans nor 16-bit floats.
    pub fn common_sample(&self) -> Sample {
        match self.sample() {
            Sample::Bool => Sample::U8,
            Sample::F16 => Sample::F32,
            own => own,
        }
    }

    /// How to store a slice as `sample`. Missing cells get the input's nodata value, if that type can hold it.
    pub fn encoding_of(&self, slice: usize, sample: Sample) -> Encoding {
        let SliceFacts { scaling, nodata, .. } = *self.facts(slice);
        let [low, high] = sample.range();
        let nodata = if self.keeps_type() { self.metadata.blank.or(nodata) } else { nodata };
        let fits = |value: &f64| (low..=high).contains(value) && (sample.is_float() || value.fract() == 0.0);
        // Integers cannot be NaN, so they give up the end of their range.
        let needs_spare = !sample.is_float() && self.metadata.is_masked;
        let spare = needs_spare.then_some(if sample.is_unsigned() { high } else { low });
        let fill = nodata.map(|value| sample.round(value)).filter(fits).or(spare);
        let scaling = if self.keeps_type() { scaling } else { Scaling::default() };
        Encoding { scaling, ..Encoding::plain(sample).with_fill(fill) }
    }

    /// One encoding for all the slices, for a format that cannot store them differently.
    pub fn encoding(&self, sample: Sample) -> Result<Encoding> {
        let first = self.slice_facts[0].scaling;
        ensure!(
            !self.keeps_type() || self.slice_facts.iter().all(|facts| facts.scaling == first),
            "the slices differ in scale or offset, which only .tif can keep; write that, or --dtype f32"
        );
        Ok(self.encoding_of(0, sample))
    }

    /// Refuses to keep packed numbers, for a format that has no place for a scale and an offset.
    pub fn ensure_unpacked(&self) -> Result<()> {
        ensure!(
            !self.keeps_type() || self.slice_facts.iter().all(|facts| facts.scaling.changes_nothing()),
            ".{} cannot keep the input's scale and offset, as --dtype same asks; write .tif, .nc or .fits",
            self.extension
        );
        Ok(())
    }

    /// A notice, if `encoding` marks missing integers with a number that valid cells are likely to have.
    pub fn fill_notice(&self, encoding: &Encoding) -> Option<String> {
        if encoding.sample.is_float() {
            return None;
        }
        let fill = encoding.fill?;
        if self.smoothed.is_difference && fill == (-encoding.scaling.offset / encoding.scaling.scale).round() {
            return Some(format!(
                "the nodata value, {fill}, is where a residual of 0 would be stored, so such cells move by one step; --dtype f32 keeps them"
            ));
        }
        let is_new = self.metadata.is_masked && ![self.metadata.nodata, self.metadata.blank].contains(&Some(fill));
        is_new.then(|| format!("missing cells are stored as {fill}, and a valid cell of that number as the next; --nodata names another"))
    }

    /// The grid, where it lies on a map, in the unit of its coordinate system.
    pub fn map(&self) -> Option<Grid> {
        let mut grid =
            self.metadata.geo.grid.clone().filter(|grid| !matches!(grid.frame, Frame::Sky(_) | Frame::Other(_)))?;
        // NetCDF can have coordinates in km and a system in metres; other formats have one unit for both.
        if let Some(Frame::Metres(unit)) = self.metadata.crs.as_ref().map(Crs::frame) {
            grid.convert(unit);
        }
        Some(grid)
    }

    /// The notice of a writer that cannot say where the cells are, if the input did.
    pub fn lost_coordinates(&self) -> Option<String> {
        let Self { extension, natural_extension, metadata, .. } = self;
        let better = if extension == natural_extension {
            String::new()
        } else {
            format!(", which .{natural_extension} would keep")
        };
        (metadata.geo.grid.is_some() || metadata.crs.is_some() || metadata.is_placed_otherwise)
            .then(|| format!(".{extension} cannot take this input's coordinates{better}"))
    }

    /// The notice of a writer that keeps the position, but not `what` of the coordinate system.
    pub fn lost_from_system(&self, what: &str) -> String {
        format!(".{} keeps the position, but not {what}, which .{} would", self.extension, self.natural_extension)
    }
}
