//! `run -h`: the common options, a line each. `--help` and the man page have them all, in full.

use clap::{Arg, Command};

/// A heading, or `None` for clap's own, and the options' ids with their lines.
type Section = (Option<&'static str>, &'static [(&'static str, &'static str)]);

const SECTIONS: &[Section] = &[
    (
        None,
        &[
            ("sigma", "Width: 2 (cells), 90m, 0.5deg, or x=2,y=2,time=5d"),
            ("output", ".tif, .nc, .fits, .npy, .png, .csv, or a folder/"),
            ("result", "smooth, removed, gradient, slope or laplacian"),
            ("png", "Draw the field before and after"),
        ],
    ),
    (
        Some("Input"),
        &[
            ("field", "A variable, key or HDU; A,B; or all"),
            ("slice", "Which times, levels or bands, from 0"),
            ("mask", "Cells are missing where this is 0"),
        ],
    ),
    (
        Some("Smoothing"),
        &[
            ("fwhm", "The width at half maximum, in place of --sigma"),
            ("beam", "Or the beam to reach: 7arcsec, or common"),
            ("iterations", "Iterations; 0 leaves the smoothing out"),
            ("boundary", "reflect, mirror, nearest, wrap, zero or fixed"),
            ("stencil", "gaussian, laplace, or diffusion around land"),
            ("preserve", "Keep steps higher than H"),
            ("weights", "A weight for each cell, such as 1/variance"),
        ],
    ),
    (
        Some("Before and after"),
        &[
            ("inpaint", "First fill voids, of at most so many cells"),
            ("background", "Take away the input, smoothed at this σ"),
            ("coarsen", "Write the means of blocks of K×K cells"),
        ],
    ),
    (
        Some("Storage"),
        &[
            ("dtype", "f32, f64, or same as the input"),
            ("compress", "none or deflate"),
            ("keep_rest", "Copy the input's other variables too"),
        ],
    ),
    (Some("Computing"), &[("device", "auto, cpu or gpu"), ("memory", "Stay under SIZE, such as 4G")]),
];

const END: &str = "\
Examples:
  smooth-tui run dem.tif --sigma 90m -o smooth.tif
  smooth-tui run tiles/*.tif --inpaint all --sigma 4m --result slope -o slope/

`smooth-tui run --help` has every option, with its default.";

/// `run` with its help cut down.
pub fn abridged(run: Command) -> Command {
    let hide = |option: Arg| match option.get_id().as_str() {
        "file" => option.help("A raster, grid, image or table; - for standard input"),
        "more_files" => option.help("More files; tiles that adjoin are one mosaic"),
        _ => option.hide(true).help_heading(None),
    };
    let lines = SECTIONS.iter().flat_map(|&(heading, lines)| lines.iter().map(move |&(id, line)| (heading, id, line)));
    lines.enumerate().fold(run.mut_args(hide).after_help(END), |run, (place, (heading, id, line))| {
        run.mut_arg(id, |option| {
            let has_value = option.get_action().takes_values();
            option.hide(false).help(line).hide_possible_values(has_value).help_heading(heading).display_order(place)
        })
    })
}
