//! Files that adjoin on one grid, and so are tiles of one field.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};

use super::choice::Choice;
use super::crs::Crs;
use super::origin::Origin;
use super::piece::Piece;
use super::selection::Selection;
use crate::engine::domain::{Affine, Frame, Grid, Placement};
use crate::engine::field::{Shape, Window};

/// How far, in cells, a tile's corners may lie from those of the grid. Coordinates are often rounded.
const SLACK: f64 = 0.02;
/// Tiles may overlap by a buffer. Two that share more than this of the smaller one cover the same ground.
const MOST_OVERLAP: f64 = 0.3;

/// Where one field of one file lies.
pub struct Footprint {
    /// The file's place among the inputs.
    file: usize,
    origin: Origin,
    /// What tiles of one field have in common: its name, its units, and its slices with their coordinates.
    kind: Vec<String>,
    grid: Grid,
    affine: Affine,
    crs: Option<Crs>,
}

pub struct Tile {
    pub file: usize,
    pub origin: Origin,
    /// Within the mosaic.
    pub place: Window,
}

pub struct Mosaic {
    /// Row by row.
    pub tiles: Vec<Tile>,
    /// Of the least rectangle that holds them.
    pub(super) grid: Grid,
    /// Chooses the field in each file.
    pub(super) choice: Choice,
    /// What was read for the last tile, by the tile that it is of. Most of it serves the next one too.
    pub(super) held: Mutex<Vec<(usize, Piece)>>,
}

impl Footprint {
    /// `None` unless the field's cells are evenly spaced on a map.
    pub fn of(selection: &Selection, file: usize) -> Result<Option<Self>> {
        let whole = selection.whole().unwrap_or(selection.clone());
        let (metadata, variable) = (whole.metadata()?, whole.variable());
        let grid = metadata.geo.grid.filter(|grid| {
            !matches!(grid.frame, Frame::Other(_)) && metadata.geo.positions.is_none()
                || matches!(grid.frame, Frame::Metres(_))
        });
        let Some((affine, grid)) = grid.and_then(|grid| Some((grid.affine()?, grid))) else { return Ok(None) };
        let mut kind =
            vec![variable.name.clone(), metadata.geo.units.unwrap_or_default(), variable.quantity.to_string()];
        for (axis, range) in whole.pick.ranges().into_iter().enumerate() {
            kind.push(range.len().to_string());
            kind.extend([range.start, range.end - 1].into_iter().filter_map(|index| whole.coordinate(axis, index)));
        }
        Ok(Some(Self { file, origin: whole.dataset().origin().clone(), kind, grid, affine, crs: metadata.crs }))
    }

    /// The row and the column of this one's grid at which `other` starts, if its cells are that grid's.
    fn offset_of(&self, other: &Self) -> Option<[i64; 2]> {
        let is_another_map =
            self.crs.as_ref().zip(other.crs.as_ref()).is_some_and(|(own, other)| own.is_another_map(other));
        if is_another_map || self.grid.frame != other.grid.frame {
            return None;
        }
        let Affine { origin, per_col, per_row } = self.affine;
        let area = per_col[0] * per_row[1] - per_col[1] * per_row[0];
        let corner = |row: usize, col: usize| {
            let at = other.affine.at(row as f64, col as f64);
            let [x, y] = [at[0] - origin[0], at[1] - origin[1]];
            [
                (per_col[0] * y - per_col[1] * x) / area - row as f64,
                (x * per_row[1] - y * per_row[0]) / area - col as f64,
            ]
        };
        let (offset, Shape { rows, cols }) = (corner(0, 0).map(f64::round), other.grid.shape);
        let fits = |corner: [f64; 2]| {
            (0..2).all(|axis| (corner[axis] - offset[axis]).abs() < SLACK && offset[axis].abs() < 1e9)
        };
        [corner(0, 0), corner(rows, 0), corner(0, cols)].into_iter().all(fits).then(|| offset.map(|cells| cells as i64))
    }
}

impl Mosaic {
    /// The mosaics among `footprints`, each with the name of its field. `choice` is how they were chosen.
    pub fn find(footprints: Vec<Footprint>, choice: &Choice) -> Result<Vec<(String, Arc<Self>)>> {
        /// The files on one grid, each with its offset from the first.
        type OnOneGrid = Vec<(Footprint, [i64; 2])>;
        let mut grids: HashMap<Vec<String>, Vec<OnOneGrid>> = HashMap::new();
        for footprint in footprints {
            let alike = grids.entry(footprint.kind.clone()).or_default();
            // Tiles come together, so the search starts from the latest grid, and is given up among unrelated files.
            const MOST_GRIDS: usize = 64;
            match alike.iter_mut().rev().take(MOST_GRIDS).find_map(|own| Some((own[0].0.offset_of(&footprint)?, own))) {
                Some((offset, own)) => own.push((footprint, offset)),
                None => alike.push(vec![(footprint, [0, 0])]),
            }
        }
        let mut grids = Vec::from_iter(grids.into_values().flatten());
        grids.sort_by_key(|members| members[0].0.file);
        grids.into_iter().filter_map(|members| Self::of(members, choice).transpose()).collect()
    }

    /// `None` unless some of the `members`, which lie on the grid of the first, adjoin.
    fn of(members: Vec<(Footprint, [i64; 2])>, choice: &Choice) -> Result<Option<(String, Arc<Self>)>> {
        let corner = [0, 1].map(|axis| members.iter().map(|(_, offset)| offset[axis]).fold(0, i64::min));
        let (first, name) = (&members[0].0, members[0].0.kind[0].clone());
        let affine = Affine { origin: first.affine.at(corner[0] as f64, corner[1] as f64), ..first.affine };
        let frame = first.grid.frame.clone();
        let tile = |(Footprint { file, origin, grid, .. }, [row, col]): (_, [i64; 2])| {
            let place =
                Window { row: (row - corner[0]) as usize, col: (col - corner[1]) as usize, ..grid.shape.whole() };
            Tile { file, origin, place }
        };
        let mut tiles = Vec::from_iter(members.into_iter().map(tile));
        tiles.sort_by_key(|Tile { place, .. }| (place.row, place.col, place.rows, place.cols));

        // Days of one footprint are many, so each footprint is compared once.
        let footprints = Vec::from_iter(tiles.chunk_by(|one, next| one.place == next.place));
        let mut rivals = footprints.iter().find_map(|same| Some((&same[0], same.get(1)?)));
        let mut has_neighbours = false;
        for (index, one) in footprints.iter().map(|same| &same[0]).enumerate() {
            let later = footprints[index + 1..].iter().map(|same| &same[0]);
            for other in later.take_while(|other| other.place.row <= one.place.row_range().end) {
                match shared_cells(one.place, other.place) {
                    Some(cells)
                        if cells as f64
                            > MOST_OVERLAP * one.place.shape().cells().min(other.place.shape().cells()) as f64 =>
                    {
                        rivals = Some((one, other));
                    }
                    shared => has_neighbours |= shared.is_some(),
                }
            }
        }
        if !has_neighbours {
            return Ok(None);
        }
        if let Some((one, other)) = rivals {
            bail!(
                "the inputs adjoin as tiles do, but {} and {} cover the same ground; give each mosaic a run of its own, or smooth each file --apart",
                one.origin.name(),
                other.origin.name()
            );
        }
        let end = |end: fn(&Tile) -> usize| tiles.iter().map(end).fold(0, usize::max);
        let shape = Shape::new(end(|tile| tile.place.row_range().end), end(|tile| tile.place.col_range().end));
        let grid = Grid { shape, placement: Placement::Affine(affine), frame };
        let choice = Choice { field: Some(name.clone()), window: None, keeps_noise: false, ..choice.clone() };
        Ok(Some((name, Arc::new(Self { tiles, grid, choice, held: Mutex::default() }))))
    }
}

/// The cells that two places share, which are none where they only touch. `None` where they lie apart.
fn shared_cells(one: Window, other: Window) -> Option<usize> {
    let along = |one: std::ops::Range<usize>, other: std::ops::Range<usize>| {
        one.end.min(other.end).checked_sub(one.start.max(other.start))
    };
    Some(along(one.row_range(), other.row_range())? * along(one.col_range(), other.col_range())?)
}
