//! Tells a list of points, one a line, from a raster.

const X_NAMES: [&str; 6] = ["x", "lon", "long", "lng", "longitude", "easting"];
const Y_NAMES: [&str; 4] = ["y", "lat", "latitude", "northing"];

/// `names` are the first headings, and `values` the rows of `cols` cells.
pub fn notice(names: &[&str], values: &[f64], cols: usize) -> Option<String> {
    let has = |known: &[&str]| names.iter().any(|name| known.contains(&&*name.to_lowercase()));
    let is_list = has(&X_NAMES) && has(&Y_NAMES) || cols == 3 && scans_a_grid(values.as_chunks().0);
    is_list.then(|| {
        format!(
            "the table looks like a list of points, but is read as a raster of {cols} columns; make a grid of it first, as gdal_translate or gdal_grid does"
        )
    })
}

/// Whether one of the first two columns repeats a run of values while the other stands still.
fn scans_a_grid(rows: &[[f64; 3]]) -> bool {
    [(0, 1), (1, 0)].into_iter().any(|(fast, slow)| {
        let run = rows.iter().take_while(|row| row[slow] == rows[0][slow]).count();
        (2..=rows.len() / 2).contains(&run)
            && rows[0][fast] != rows[1][fast]
            && rows
                .iter()
                .enumerate()
                .all(|(i, row)| row[fast] == rows[i % run][fast] && row[slow] == rows[i - i % run][slow])
    })
}
