//! Which parts of a field a check looks at.

use crate::engine::{Shape, Window};

/// The side of a sampled window.
const SIDE: usize = 128;
/// Seams that are sampled, at most.
const MOST_SEAMS: usize = 32;

/// Windows on the corners of `region`, on the `seams` between rows, on its edges and inside it, the
/// most telling first. None overlaps another.
pub fn samples(region: Window, seams: &[usize]) -> Vec<Window> {
    let Shape { rows, cols } = region.shape();
    let around = |(row, col): (usize, usize)| {
        let range = |centre: usize, first: usize, len: usize| {
            let start = centre.saturating_sub(SIDE / 2).min(len.saturating_sub(SIDE));
            first + start..first + len.min(start + SIDE)
        };
        Window::new(range(row, region.row, rows), range(col, region.col, cols))
    };
    let seams = seams.iter().step_by(seams.len().div_ceil(MOST_SEAMS).max(1));
    let seams = seams.map(|seam| seam.saturating_sub(region.row));
    let mut centres = vec![(0, 0), (rows / 2, cols / 2), (rows, cols)];
    centres.extend(seams.clone().map(|seam| (seam, cols / 2)));
    centres.extend([(0, cols), (rows, 0), (0, cols / 2), (rows / 2, 0), (rows, cols / 2), (rows / 2, cols)]);
    centres.extend(seams.zip([0, cols].into_iter().cycle()));
    centres.extend([
        (rows / 4, cols / 3),
        (rows / 3, 3 * cols / 4),
        (3 * rows / 4, 2 * cols / 3),
        (2 * rows / 3, cols / 4),
    ]);
    let mut windows: Vec<Window> = Vec::new();
    for window in centres.into_iter().map(around) {
        if windows.iter().all(|other| !other.overlaps(window)) {
            windows.push(window);
        }
    }
    windows
}

/// Half of the rows of `window`: those nearer to an edge of `region`.
pub fn halved(window: Window, region: Window) -> Window {
    let rows = window.rows / 2;
    let is_low = 2 * (window.row - region.row) + window.rows > region.rows;
    Window { row: if is_low { window.row + window.rows - rows } else { window.row }, rows, ..window }
}

/// Windows no larger than `tile` that cover `region`.
pub fn tiles(region: Window, tile: Shape) -> Vec<Window> {
    let (rows, cols) = (region.row_range(), region.col_range());
    let mut windows = Vec::new();
    for top in rows.clone().step_by(tile.rows) {
        for left in cols.clone().step_by(tile.cols) {
            windows.push(Window::new(top..rows.end.min(top + tile.rows), left..cols.end.min(left + tile.cols)));
        }
    }
    windows
}
