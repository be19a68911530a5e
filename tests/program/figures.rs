//! `run --png` and `run --gif`.

use std::fs::{self, File};
use std::path::Path;

use tempfile::tempdir;

use crate::common::{self, command, refuse, succeed, write_npy};

const WHITE: [u8; 3] = [255; 3];

/// The colours along the middle row of a figure that last for 100 pixels, but for the paper's.
fn bands(path: &Path) -> Vec<[u8; 3]> {
    let picture = image::open(path).unwrap().to_rgb8();
    let line: Vec<[u8; 3]> = (0..picture.width()).map(|x| picture.get_pixel(x, picture.height() / 2).0).collect();
    line.chunk_by(|a, b| a == b).filter(|run| run.len() >= 100 && run[0] != WHITE).map(|run| run[0]).collect()
}

#[test]
fn the_figure_shows_before_and_after_on_the_given_range() {
    let dir = tempdir().unwrap();
    write_npy(&dir.path().join("in.npy"), &[3, 3], &[-1.0, f32::NAN, 1.0].repeat(3));
    // So wide a filter turns both valid columns into their mean.
    let arguments = "run in.npy --sigma 50 --boundary wrap --colormap grey --range -1,4 --png out.png";
    succeed(&mut command(dir.path(), arguments));
    let bands = bands(&dir.path().join("out.png"));
    let missing = bands[1];
    assert_ne!(missing[0], missing[1], "missing cells are not grey on the grey map");
    assert_eq!(bands, [[0; 3], missing, [102; 3], [51; 3], missing, [51; 3]]);
}

#[test]
fn percentiles_and_stretches_place_the_colours() {
    let dir = tempdir().unwrap();
    write_npy(&dir.path().join("in.npy"), &[5, 5], &[1.0, 10.0, 100.0, 1e3, 1e4].repeat(5));
    // Of these 25 values, numpy's 25th percentile is 10. The asinh greys are 255 × astropy's AsinhStretch.
    let cases = [
        ("--stretch log --range 1,1e5", [0, 51, 102, 153, 204].as_slice()),
        ("--stretch log --range 25%,1e6", &[0, 51, 102, 153]),
        ("--stretch asinh --range 0,2e4", &[0, 4, 41, 197]),
    ];
    for (options, greys) in cases {
        succeed(&mut command(dir.path(), &format!("run in.npy -n 0 --colormap grey --png out.png {options}")));
        let found: Vec<u8> = bands(&dir.path().join("out.png")).iter().map(|color| color[0]).collect();
        assert_eq!(found, greys.repeat(2), "{options}");
    }
}

#[test]
fn shading_shows_in_the_animation() {
    let dir = tempdir().unwrap();
    let ridge: Vec<f32> = (0..64u8).map(|cell| -f32::from((cell % 8).abs_diff(4))).collect();
    write_npy(&dir.path().join("in.npy"), &[8, 8], &ridge);
    for device in common::devices() {
        let options = format!("--shade hill --colormap grey --range -1e9,1e9 --device {device}");
        succeed(&mut command(dir.path(), &format!("run in.npy --gif out.gif {options}")));
        let mut decoding = gif::DecodeOptions::new();
        decoding.set_color_output(gif::ColorOutput::RGBA);
        for frame in decoding.read_info(File::open(dir.path().join("out.gif")).unwrap()).unwrap() {
            let frame = frame.unwrap();
            let grey = |x: usize| frame.buffer[4 * (300 * usize::from(frame.width) + x)];
            assert!(grey(200) > 140 && grey(460) < 100, "{device}: the west side is lit, and the east in shadow");
        }
    }
}

#[test]
fn any_shape_makes_a_figure_of_a_sensible_size() {
    let dir = tempdir().unwrap();
    for size in ["1", "20000x1", "1x20000", "1500x700"] {
        succeed(&mut command(dir.path(), &format!("run --pattern noise --size {size} --png out.png")));
        let (width, height) = image::image_dimensions(dir.path().join("out.png")).unwrap();
        assert!((400..3200).contains(&width) && (400..3200).contains(&height), "{size}: {width}×{height}");
    }
}

#[test]
fn the_animation_moves() {
    let dir = tempdir().unwrap();
    succeed(&mut command(dir.path(), "run --pattern checker --size 64 -n 4 --gif out.gif"));
    let decoder = gif::Decoder::new(File::open(dir.path().join("out.gif")).unwrap()).unwrap();
    let middle_row = |frame: gif::Frame| {
        frame.buffer.chunks(frame.width.into()).nth(usize::from(frame.height) / 2).unwrap().to_vec()
    };
    let rows: Vec<_> = decoder.into_iter().map(Result::unwrap).map(middle_row).collect();
    assert_eq!(rows.len(), 5, "the start and each iteration");
    assert!(rows.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn bad_colours_are_refused() {
    let dir = tempdir().unwrap();
    for (option, cause) in [
        ("--range 2,-2", "less than"),
        ("--range 1", "LO,HI"),
        ("--colormap jet", "viridis"),
        ("--range 2%,120%", "100%"),
        ("--stretch sqrt", "asinh"),
        ("--exaggerate 0", "above 0"),
    ] {
        let message = refuse(&mut command(dir.path(), &format!("run --pattern step --png out.png {option}")));
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}
