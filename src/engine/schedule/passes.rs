//! How many iterations a part can make in one pass, before its halo must be brought up to date.

use crate::engine::{FieldTraits, Job, Program};

/// A halo may take this share of a band if the job then needs only one pass. Otherwise it takes the usual share.
const DEEPEST_HALO: f64 = 0.3;
const USUAL_HALO: f64 = 1.0 / 6.0;
/// A sixteenth on each side costs an eighth more work, and makes exchanges rare.
const OWN_ROWS_PER_HALO_ROW: usize = 16;

/// The most rows that a rank keeps on either side of its `own_rows`.
pub fn halo_of_rank(program: &Program, own_rows: usize) -> usize {
    (own_rows / OWN_ROWS_PER_HALO_ROW).max(program.halo(1, FieldTraits::ROUGHEST) * program.cut().0)
}

/// For a rank that keeps `own_rows` of a slice of `rows`: in bands that store `band_rows`, or else on its device.
pub fn longest(job: &Job, traits: FieldTraits, rows: usize, own_rows: usize, band_rows: Option<usize>) -> u64 {
    let program = &job.settings.program;
    let (step, _) = program.cut();
    let lasting = |halo_rows: f64| program.iterations_within(halo_rows as usize / step, job.iterations, traits);
    match band_rows {
        _ if band_rows.unwrap_or(own_rows) >= rows && own_rows == rows => job.iterations,
        None => lasting((own_rows / OWN_ROWS_PER_HALO_ROW) as f64),
        Some(band_rows) if lasting(DEEPEST_HALO * band_rows as f64) == job.iterations => job.iterations,
        Some(band_rows) => lasting(USUAL_HALO * band_rows as f64),
    }
}
