//! The field that a selection is a part of: its file's whole slice, or a mosaic.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::choice::Choice;
use super::dataset::Dataset;
use super::mosaic::{Mosaic, Tile};
use super::piece::Piece;
use super::selection::Selection;
use super::stream::Reading;
use crate::engine::Part;
use crate::engine::contain::locked;
use crate::engine::domain::Domain;
use crate::engine::field::{Axes, Shape, Window};

#[derive(Clone)]
pub struct Whole {
    /// With the number of the selection's own tile.
    mosaic: Option<(Arc<Mosaic>, usize)>,
    /// Where the selection lies in it.
    pub own: Window,
    /// The bytes that the tiles around it may take in memory.
    room: u64,
    /// The last column, where it repeats the first meridian.
    pub repeat: Option<usize>,
}

impl Whole {
    /// `None` where `selection` is all there is.
    pub fn of(selection: &Selection, mosaic: Option<(Arc<Mosaic>, usize)>, room: u64) -> Option<Self> {
        let Window { row, col, .. } =
            mosaic.as_ref().map_or(Shape::new(0, 0).whole(), |(mosaic, tile)| mosaic.tiles[*tile].place);
        let own = Window { row: row + selection.window.row, col: col + selection.window.col, ..selection.window };
        (mosaic.is_some() || selection.whole().is_some()).then_some(Self { mosaic, own, room, repeat: None })
    }

    pub fn is_mosaic(&self) -> bool {
        self.mosaic.is_some()
    }

    pub fn domain(&self, selection: &Selection) -> Result<Domain> {
        let mut domain = selection.whole().as_ref().unwrap_or(selection).domain()?;
        if let Some((mosaic, _)) = &self.mosaic {
            let (map, grid) = (domain.map(), mosaic.grid.clone());
            (domain.dimensions[map.y].len, domain.dimensions[map.x].len) = (grid.shape.rows, grid.shape.cols);
            (domain.geo.grid, domain.geo.positions) = (Some(grid), None);
            domain.quantity = mosaic.quantity.clone();
        }
        Ok(domain)
    }

    /// Reads the cells that `parts` store.
    pub fn around(&self, selection: &Selection, parts: &Axes<Part>) -> Result<Reading> {
        let own_tile = [Tile {
            file: 0,
            origin: selection.dataset().origin().clone(),
            field: selection.variable().name.clone(),
            place: selection.variable().shape.whole(),
        }];
        let (tiles, own) = self.mosaic.as_ref().map_or((&own_tile[..], 0), |(mosaic, own)| (&mosaic.tiles, *own));
        // Each is a tile, a window of it, and where that goes. The selection's own come last, and so count first.
        let mut wanted = vec![];
        for (top, rows) in parts.y.runs() {
            // A repeated meridian fills the gaps of the first.
            let starts = parts.x.runs().filter(|(_, cols)| cols.start == 0);
            let repeats = starts.filter_map(|(left, _)| self.repeat.map(|last| (left, last..last + 1)));
            for (left, cols) in repeats.chain(parts.x.runs()) {
                let run = Window::new(rows.clone(), cols);
                for (number, Tile { place, .. }) in tiles.iter().enumerate() {
                    let Some(both) = place.intersection(run) else { continue };
                    let to = Window { row: top + both.row - run.row, col: left + both.col - run.col, ..both };
                    wanted.push((number, Window { row: both.row - place.row, col: both.col - place.col, ..both }, to));
                }
            }
        }
        wanted.sort_by_key(|(number, ..)| *number == own);

        let own_file = selection.clone().read_like(selection, selection.window);
        let open = |number: usize, window: Window| match &self.mosaic {
            Some((mosaic, _)) if number != own => {
                let choice = Choice { field: Some(tiles[number].field.clone()), ..mosaic.choice.clone() };
                let other = Dataset::open(&tiles[number].origin)?.select_maps(&choice)?.selections.remove(0);
                ensure!(other.variable().shape == tiles[number].place.shape(), "it has changed during the run");
                Ok(Piece::new(other.read_like(selection, window)))
            }
            _ => Ok(Piece::new(own_file.clone().read_like(selection, window))),
        };
        // Tiles come row by row, so the full width of each serves three in turn.
        let full_width = |number: usize, window: Window| Window { col: 0, cols: tiles[number].place.cols, ..window };
        let bytes: u64 = wanted.iter().map(|&(number, window, _)| full_width(number, window).shape().bytes()).sum();
        let holder = self.mosaic.as_ref().filter(|_| bytes.saturating_mul(selection.slices() as u64) <= self.room);
        let mut earlier = holder.map_or(vec![], |(mosaic, _)| std::mem::take(&mut *locked(&mosaic.held)));
        earlier.retain(|(known, piece)| {
            wanted.iter().any(|&(number, window, _)| *known == number && window.is_within(piece.selection.window))
        });

        let mut pieces = vec![];
        for (number, window, to) in wanted {
            let known =
                earlier.iter().find(|(known, piece)| *known == number && window.is_within(piece.selection.window));
            let piece = match known {
                Some((_, piece)) => Ok(piece.clone()),
                None if holder.is_some() => open(number, full_width(number, window)).and_then(Piece::hold),
                None => open(number, window),
            };
            let piece = if number == own {
                piece?
            } else {
                piece.with_context(|| format!("the tile {}", tiles[number].origin.name()))?
            };
            if let Some((mosaic, _)) = holder.filter(|_| own + 1 < tiles.len()) {
                locked(&mosaic.held).push((number, piece.clone()));
            }
            let Window { row, col, .. } = piece.selection.window;
            pieces.push((piece, Window { row: window.row - row, col: window.col - col, ..window }, to));
        }
        Ok(Reading::of_pieces(Shape::new(parts.y.len, parts.x.len), pieces, selection))
    }
}
