//! How a mask's rows and columns lie among its field's.

use anyhow::{Result, bail, ensure};

use crate::engine::domain::{Frame, Geo, Grid, Positions, shorter_turn};
use crate::engine::field::{Axes, Shape, Window};
use crate::format::model::Variable;

#[derive(Clone, Copy, Default)]
pub struct Orientation {
    is_transposed: bool,
    /// Whether it runs against each of the field's axes.
    is_reversed: Axes<bool>,
}

impl Orientation {
    /// As names and coordinates show it. A mask that then does not match the field cell for cell is refused.
    pub fn between((mask, own): (&Variable, &Geo), (field, other): (&Variable, &Geo)) -> Result<Self> {
        let fits = |is_transposed| Axes::from(mask.shape).swapped_if(is_transposed) == Axes::from(field.shape);
        let grids = own.grid.as_ref().zip(other.grid.as_ref());
        let is_transposed = match (&mask.axes, &field.axes, grids) {
            (.., Some((own_grid, other_grid)))
                if own.is_map() && other.is_map() && own_grid.eastward() != other_grid.eastward() =>
            {
                true
            }
            (Some([rows, cols]), Some([field_rows, field_cols]), _) => {
                rows != cols && (rows, cols) == (field_cols, field_rows)
            }
            _ => false,
        };
        if let (Some(own), Some(other)) = (&own.positions, &other.positions) {
            let shapes = [is_transposed, !is_transposed].into_iter().filter(|&each| fits(each));
            if let Some(found) = Self::by_positions(own, other, shapes)? {
                return Ok(found);
            }
        }
        let hint = if fits(true) { "; it seems to be transposed" } else { "" };
        ensure!(fits(is_transposed), "its shape is {}, and the field's is {}{hint}", mask.shape, field.shape);
        let orientation = Self { is_transposed, ..Self::default() };
        grids.map_or(Ok(orientation), |(own_grid, other_grid)| {
            orientation.by_grids(own_grid.clone(), other_grid, [own, other])
        })
    }

    /// The first that gives two cells of the mask the positions of the field's.
    fn by_positions(
        own: &Positions,
        other: &Positions,
        transpositions: impl Iterator<Item = bool>,
    ) -> Result<Option<Self>> {
        /// In degrees. Either may have been rounded to `f32`.
        const SAME: f64 = 1e-4;
        let Shape { rows, cols } = other.window.shape();
        let probes = [(rows / 3, cols / 5), (rows * 3 / 4, cols * 2 / 3)];
        let read = |positions: &Positions, (row, col)| {
            (positions.read)(Window { row, col, rows: 1, cols: 1 }).map(|all| all[0])
        };
        let wanted = [read(other, probes[0])?, read(other, probes[1])?];
        for is_transposed in transpositions {
            for (x, y) in [(false, false), (false, true), (true, false), (true, true)] {
                let orientation = Self { is_transposed, is_reversed: Axes { x, y } };
                let agrees = |probe: usize| {
                    let found = read(own, orientation.own_cell(probes[probe], other.window.shape()));
                    found.map(|[lon, lat]| shorter_turn(lon - wanted[probe][0]).hypot(lat - wanted[probe][1]) < SAME)
                };
                if agrees(0)? && agrees(1)? {
                    return Ok(Some(orientation));
                }
            }
        }
        Ok(None)
    }

    /// Reverses the axes that run the other way. The corners must then agree to within half a cell.
    fn by_grids(mut self, mut own: Grid, other: &Grid, [mask, field]: [&Geo; 2]) -> Result<Self> {
        // A section's coordinates are those of its columns and its rows, whichever they are.
        if let (true, Frame::Other([x, y])) = (self.is_transposed, &own.frame) {
            own = Grid { frame: Frame::Other([y.clone(), x.clone()]), ..own.transposed() };
        }
        match (&own.frame, &other.frame) {
            (Frame::Metres(_), &Frame::Metres(unit)) => own.convert(unit),
            (Frame::Other(_), _) | (_, Frame::Other(_)) if own.frame != other.frame => return Ok(self),
            _ => {}
        }
        let (last_row, last_col) = (other.shape.rows - 1, other.shape.cols - 1);
        let own_centre = |this: Self, row, col| {
            let (row, col) = this.own_cell((row, col), other.shape);
            own.centre(row, col)
        };
        let from_to = |from: [f64; 2], to: [f64; 2]| [to[0] - from[0], to[1] - from[1]];
        let run = |row, col| from_to(other.centre(0, 0), other.centre(row, col));
        let is_reversed = Axes { x: (0, last_col), y: (last_row, 0) }.map(|(row, col)| {
            let ([x, y], [other_x, other_y]) =
                (from_to(own_centre(self, 0, 0), own_centre(self, row, col)), run(row, col));
            x * other_x + y * other_y < 0.0
        });
        self.is_reversed = is_reversed;
        // A frame without a name may only count the cells, and a sky's is relative to a point of its own.
        if own.frame != other.frame
            && !matches!(
                (&own.frame, &other.frame),
                (Frame::LonLat, Frame::Metres(_)) | (Frame::Metres(_), Frame::LonLat)
            )
            && is_reversed == Axes::both(false)
        {
            return Ok(self);
        }
        let step = |row: usize, col: usize| run(row, col)[0].hypot(run(row, col)[1]) / (row + col) as f64;
        let half_cell = step(last_row, 0).max(step(0, last_col)) / 2.0;
        for (row, col) in [(0, 0), (last_row, 0), (0, last_col)] {
            let [x, y] = from_to(other.centre(row, col), own_centre(self, row, col));
            let x = if other.frame == Frame::LonLat { shorter_turn(x) } else { x };
            if x.abs().max(y.abs()) > 1.01 * half_cell {
                let (own_row, own_col) = self.own_cell((row, col), other.shape);
                let [own, other] =
                    [mask.coordinates(own_row, own_col), field.coordinates(row, col)].map(Option::unwrap_or_default);
                bail!(
                    "its position or orientation differs: the field's row {row}, column {col} is at {other}, \
                     and this is at {own} there; put it on the field's grid"
                );
            }
        }
        Ok(self)
    }

    /// The mask's row and column for those of a field of `shape`.
    fn own_cell(self, (row, col): (usize, usize), shape: Shape) -> (usize, usize) {
        let along =
            |((cell, len), is_reversed): ((usize, usize), bool)| if is_reversed { len - 1 - cell } else { cell };
        let Axes { x, y } =
            Axes { x: col, y: row }.zip(shape.into()).zip(self.is_reversed).map(along).swapped_if(self.is_transposed);
        (y, x)
    }

    /// The cells of a mask of `own_shape` that lie over `window` of the field.
    pub fn own_window(self, window: Window, own_shape: Shape) -> Window {
        let Axes { x: cols, y: rows } = Axes::from(own_shape).swapped_if(self.is_transposed);
        let corners = [(window.row, window.col), (window.row_range().end - 1, window.col_range().end - 1)];
        let [a, b] = corners.map(|corner| self.own_cell(corner, Shape::new(rows, cols)));
        Window::new(a.0.min(b.0)..a.0.max(b.0) + 1, a.1.min(b.1)..a.1.max(b.1) + 1)
    }

    /// The mask's `cells` over a window of `shape`, in the field's order.
    pub fn turn<T: Copy>(self, cells: Vec<T>, shape: Shape) -> Vec<T> {
        if !self.is_transposed && self.is_reversed == Axes::both(false) {
            return cells;
        }
        let pitch = if self.is_transposed { shape.rows } else { shape.cols };
        let own = (0..cells.len()).map(|index| self.own_cell((index / shape.cols, index % shape.cols), shape));
        own.map(|(row, col)| cells[row * pitch + col]).collect()
    }
}
