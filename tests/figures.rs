//! `run --png` and `run --gif`.

mod common;

use std::{
    fs::{self, File},
    path::Path,
};

use common::{command, refuse, succeed, write_npy};
use tempfile::tempdir;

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
    for (option, cause) in [("--range 2,-2", "less than"), ("--range 1", "LO,HI"), ("--colormap jet", "viridis")] {
        let message = refuse(&mut command(dir.path(), &format!("run --pattern step --png out.png {option}")));
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}
