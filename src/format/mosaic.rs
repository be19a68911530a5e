//! Files that adjoin on one grid, and so are tiles of one field.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};

use super::choice::Choice;
use super::crs::Crs;
use super::origin::Origin;
use super::piece::Piece;
use super::selection::Selection;
use crate::engine::domain::{Affine, Frame, Grid, Placement, Quantity, metres_per};
use crate::engine::field::{Shape, Window};

/// How far, in cells, a tile's corners may lie from those of the grid. Coordinates are often rounded.
const SLACK: f64 = 0.02;
/// Tiles may overlap by a buffer. Two that share more than this of the larger one cover the same ground.
const MOST_OVERLAP: f64 = 0.3;

/// Where one field of one file lies.
pub struct Footprint {
    /// The file's place among the inputs.
    file: usize,
    origin: Origin,
    field: String,
    /// What tiles of one field have in common: its name, its units, and its slices with their coordinates.
    kind: Vec<String>,
    grid: Grid,
    affine: Affine,
    crs: Option<Crs>,
    quantity: Quantity,
}

/// The least and the greatest x and y of a footprint.
pub struct Outline {
    pub file: usize,
    sides: [[f64; 2]; 2],
    slack: f64,
}

impl Outline {
    /// Two files among `outlines` that share an edge.
    pub fn find_adjoining(mut outlines: Vec<Self>) -> Option<[usize; 2]> {
        outlines.sort_by(|one, other| one.sides.partial_cmp(&other.sides).unwrap_or(Ordering::Equal));
        outlines.dedup_by_key(|own| own.sides);
        outlines.iter().enumerate().find_map(|(index, one)| {
            let shared = |other: &Self, axis: usize| {
                let ([low, high], [other_low, other_high]) = (one.sides[axis], other.sides[axis]);
                high.min(other_high) - low.max(other_low)
            };
            let adjoins = |other: &&Self| {
                [0, 1].iter().any(|&axis| shared(other, axis).abs() < one.slack && shared(other, 1 - axis) > one.slack)
            };
            let mut near = outlines[index + 1..].iter().take_while(|other| shared(other, 0) > -one.slack);
            Some([one.file, near.find(adjoins)?.file])
        })
    }
}

pub struct Tile {
    pub file: usize,
    pub origin: Origin,
    /// Its name in this file.
    pub field: String,
    /// Within the mosaic.
    pub place: Window,
}

pub struct Mosaic {
    /// Row by row.
    pub tiles: Vec<Tile>,
    /// Of the least rectangle that holds them.
    pub(super) grid: Grid,
    /// One tile that is known to hold directions speaks for all.
    pub(super) quantity: Quantity,
    /// Chooses the cells of that field in each file.
    pub(super) choice: Choice,
    /// What was read for the last tile, by the tile that it is of. Most of it serves the next one too.
    pub(super) held: Mutex<Vec<(usize, Piece)>>,
}

impl Footprint {
    /// `None` unless the field's cells are evenly spaced on a map.
    pub fn of(selection: &Selection, file: usize) -> Result<Option<Self>> {
        let whole = selection.whole().unwrap_or(selection.clone());
        let (metadata, variable) = (whole.metadata()?, whole.variable());
        let is_curvilinear = metadata.geo.true_positions()?.is_some();
        let grid = metadata.geo.grid.filter(|grid| !is_curvilinear && !matches!(grid.frame, Frame::Other(_)));
        let Some((affine, grid)) = grid.and_then(|grid| Some((grid.affine()?, grid))) else { return Ok(None) };
        // Each format of raster has a name of its own for its only field.
        let is_nameless = whole.dataset().format.has_sidecars() && whole.dataset().variables().len() == 1;
        let (field, units) = (variable.name.clone(), metadata.geo.units.unwrap_or_default());
        let units = metres_per(&units).map_or(units, |metres| format!("{metres} m"));
        let mut kind =
            vec![if is_nameless { String::new() } else { field.clone() }, units, variable.quantity.to_string()];
        for (axis, range) in whole.pick.ranges().into_iter().enumerate() {
            kind.push(range.len().to_string());
            let mut hasher = DefaultHasher::new();
            range.for_each(|index| whole.coordinate(axis, index).hash(&mut hasher));
            kind.push(hasher.finish().to_string());
        }
        let (origin, quantity) = (whole.dataset().origin().clone(), whole.quantity()?);
        Ok(Some(Self { file, origin, field, kind, grid, affine, crs: metadata.crs, quantity }))
    }

    pub fn outline(&self) -> Outline {
        let Shape { rows, cols } = self.grid.shape;
        let ends = [self.affine.at(-0.5, -0.5), self.affine.at(rows as f64 - 0.5, cols as f64 - 0.5)];
        let sides = [0, 1].map(|axis| [ends[0][axis].min(ends[1][axis]), ends[0][axis].max(ends[1][axis])]);
        Outline { file: self.file, sides, slack: SLACK * self.affine.per_col[0].hypot(self.affine.per_col[1]) }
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
    /// The mosaics among `footprints`. `choice` is how they were chosen.
    pub fn find(footprints: Vec<Footprint>, choice: &Choice) -> Result<Vec<Arc<Self>>> {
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
    fn of(mut members: Vec<(Footprint, [i64; 2])>, choice: &Choice) -> Result<Option<Arc<Self>>> {
        join_at_the_date_line(&mut members);
        let corner = [0, 1].map(|axis| members.iter().map(|(_, offset)| offset[axis]).fold(i64::MAX, i64::min));
        let first = &members[0].0;
        let affine =
            Affine { origin: first.affine.at(corner[0] as f64, (corner[1] - members[0].1[1]) as f64), ..first.affine };
        let frame = first.grid.frame.clone();
        let quantity = members.iter().map(|(own, _)| &own.quantity).find(|own| **own != Quantity::Number);
        let quantity = quantity.cloned().unwrap_or_default();
        let tile = |(Footprint { file, origin, field, grid, .. }, [row, col]): (_, [i64; 2])| {
            let place =
                Window { row: (row - corner[0]) as usize, col: (col - corner[1]) as usize, ..grid.shape.whole() };
            Tile { file, origin, field, place }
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
                let [own, others] = [one, other].map(|tile| tile.place.shape().cells());
                match shared_cells(one.place, other.place) {
                    Some(cells) if cells == own.min(others) || cells as f64 > MOST_OVERLAP * own.max(others) as f64 => {
                        rivals = Some((one, other));
                    }
                    shared => has_neighbours |= shared.is_some(),
                }
            }
        }
        let end = |end: fn(&Tile) -> usize| tiles.iter().map(end).fold(0, usize::max);
        let shape = Shape::new(end(|tile| tile.place.row_range().end), end(|tile| tile.place.col_range().end));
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

        let grid = Grid { shape, placement: Placement::Affine(affine), frame };
        let choice = Choice { window: None, keeps_noise: false, ..choice.clone() };
        Ok(Some(Arc::new(Self { tiles, grid, quantity, choice, held: Mutex::default() })))
    }
}

/// Where the widest gap in longitude lies between `members`, moves those before it a full turn on.
fn join_at_the_date_line(members: &mut [(Footprint, [i64; 2])]) {
    let Footprint { grid, affine, .. } = &members[0].0;
    let turn = 360.0 / affine.per_col[0].abs();
    if grid.frame != Frame::LonLat || affine.per_col[1] != 0.0 || (turn - turn.round()).abs() > SLACK {
        return;
    }
    let mut spans = Vec::from_iter(members.iter().map(|&(ref own, [_, col])| (col, col + own.grid.shape.cols as i64)));
    spans.sort_unstable();
    let (turn, first, mut end, mut widest) = (turn.round() as i64, spans[0].0, spans[0].1, (0, 0));
    for (start, own_end) in spans {
        (widest, end) = (widest.max((start - end, start)), end.max(own_end));
    }
    if widest.0 > (first + turn - end).max(0) {
        members.iter_mut().filter(|(_, [_, col])| *col < widest.1).for_each(|(_, [_, col])| *col += turn);
    }
}

/// The cells that two places share, which are none where they only touch. `None` where they lie apart.
fn shared_cells(one: Window, other: Window) -> Option<usize> {
    let along = |one: std::ops::Range<usize>, other: std::ops::Range<usize>| {
        one.end.min(other.end).checked_sub(one.start.max(other.start))
    };
    Some(along(one.row_range(), other.row_range())? * along(one.col_range(), other.col_range())?)
}
