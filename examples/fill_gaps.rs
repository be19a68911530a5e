//! Closes the holes in a small elevation grid, on whichever device will finish first.

use smooth_tui::{Missing, Options, smooth};

fn main() -> Result<(), smooth_tui::Error> {
    const COLS: usize = 5;
    let gap = f32::NAN;
    #[rustfmt::skip]
    let heights = [
        410.0, 412.0, 415.0, 419.0, 424.0,
        411.0, gap,   gap,   421.0, 427.0,
        413.0, 416.0, gap,   425.0, 431.0,
        416.0, 420.0, 424.0, 429.0, 436.0,
    ];
    let filled = smooth(&heights, COLS, &Options::default().sigma(0.6, 0.6).missing(Missing::Fill))?;
    for row in filled.chunks(COLS) {
        println!("{row:.1?}");
    }
    Ok(())
}
