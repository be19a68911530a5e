//! What a writer is told: plain facts about the result, with no way back to the input's reader.

use anyhow::{Result, ensure};

use super::{
    metadata::Metadata,
    pick::Pick,
    variable::{Dimension, Variable},
};
use crate::{
    engine::field::{
        Shape, Window,
        geo::{Frame, Grid},
    },
    format::crs::Crs,
};

pub struct Description {
    /// The array that the values came from, and the part of it that they are.
    pub variable: Variable,
    pub pick: Pick,
    pub window: Window,
    /// Of the first slice, within the window.
    pub metadata: Metadata,
    /// The command that made the values.
    pub history: String,
    /// Whatever else the input's file holds is to be written too.
    pub keeps_rest: bool,
    /// Of the file to be written, in lower case.
    pub extension: String,
    /// Of the format that would keep all the metadata.
    pub natural_extension: &'static str,
}

impl Description {
    /// The shape of each slice.
    pub fn shape(&self) -> Shape {
        self.window.shape()
    }

    /// The dimensions in front of the rows and columns.
    pub fn dimensions(&self) -> Vec<Dimension> {
        self.pick.dimensions(&self.variable)
    }

    pub fn slices(&self) -> usize {
        self.pick.slices()
    }

    pub fn is_cropped(&self) -> bool {
        self.window != self.variable.shape.whole()
    }

    /// Whether the result has every cell of every slice that the input had.
    pub fn is_whole(&self) -> bool {
        !self.is_cropped() && self.slices() == self.variable.slices()
    }

    pub fn ensure_one_slice(&self) -> Result<()> {
        let slices = self.slices();
        ensure!(slices == 1, ".{} holds one slice, not {slices}; write .npy, .tif, .nc or .fits", self.extension);
        Ok(())
    }

    /// The input's value for missing, where an `f32` can be it.
    pub fn nodata(&self) -> Option<f32> {
        self.metadata.nodata.map(|value| value as f32).filter(|value| value.is_finite())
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
