//! `--dtype`, `--compress` and `--cog`.

use std::fs::{self, File};

use tiff::decoder::{Decoder, DecodingResult};

use crate::common::{input, write_npy};
use crate::folder::{Folder, assert_near, holed};

#[test]
fn compression_and_bands_change_no_value() {
    let folder = Folder::new();
    let values: Vec<f32> =
        (0..2 * 700 * 600).map(|i| if i % 300_001 == 300_000 { f32::NAN } else { (i % 7) as f32 }).collect();
    write_npy(&folder.path("a.npy"), &[2, 700, 600], &values);
    let expected = folder.result("a.npy --slice all --memory 2M");
    for output in ["b.nc", "b.tif", "c.tif --cog", "c.nc --dtype f64"] {
        folder.run(&format!("a.npy --slice all --memory 2M --compress deflate -o {output}"));
        let name = output.split(' ').next().unwrap();
        assert_near(&folder.cells(&format!("{name} --slice all")), &expected, 1e-5);
        assert!(fs::metadata(folder.path(name)).unwrap().len() < values.len() as u64, "{output}");
    }
    assert!(folder.refusal("plain.tif --compress deflate -o a.fits").contains("not for .fits"));
    assert!(folder.refusal("plain.tif --cog -o a.nc").contains(".tif"));
}

#[test]
fn a_cog_has_tiles_and_overviews_of_its_valid_cells() {
    let folder = Folder::new();
    let cell = |i: usize| if i == 0 { f32::NAN } else { (i % 1040) as f32 };
    write_npy(&folder.path("a.npy"), &[4, 1040], &(0..4 * 1040).map(cell).collect::<Vec<_>>());
    folder.run("a.npy -n 0 --cog --compress deflate -o a.tif");
    assert!(folder.text("a.tif")[..100].contains("LAYOUT=IFDS_BEFORE_DATA"));
    let mut decoder = Decoder::new(File::open(folder.path("a.tif")).unwrap()).unwrap();
    assert_eq!(decoder.chunk_dimensions(), (512, 512));
    decoder.next_image().unwrap();
    assert_eq!(decoder.dimensions().unwrap(), (520, 2));
    let DecodingResult::F32(halved) = decoder.read_image().unwrap() else { panic!("not f32") };
    assert_eq!([halved[0], halved[1], halved[520]], [2.0 / 3.0, 2.5, 0.5]);
    decoder.next_image().unwrap();
    assert!(decoder.dimensions().unwrap() == (260, 1) && !decoder.more_images());
}

#[test]
fn the_same_type_is_packed_as_the_input_was() {
    let folder = Folder::new();
    for input in ["ocean.nc", "ocean4.nc"] {
        let input = format!("{input} --field sst --slice all");
        let in_steps: Vec<_> =
            folder.result(&input).into_iter().map(|cell| Some((cell? * 4.0).round() / 4.0)).collect();
        for output in ["a.nc", "a.tif", "a.fits"] {
            folder.run(&format!("{input} --dtype same -o {output}"));
            assert_eq!(folder.cells(&format!("{output} --slice all")), in_steps, "{output}");
            assert_eq!(folder.info(output)["type"], "int16");
        }
        assert!(folder.refusal(&format!("{input} --dtype same -o a.npy")).contains("scale and offset"));
    }
    folder.run("pages.tif --slice all -n 0 --dtype same -o a.tif");
    assert_eq!(folder.cells("a.tif --slice all"), folder.cells("pages.tif --slice all"));
    assert_eq!(folder.info("a.tif --slice 2")["first_cell"], folder.info("pages.tif --slice 2")["first_cell"]);
    assert!(folder.refusal("pages.tif --slice all --dtype same -o a.nc").contains("differ in scale"));
}

#[test]
fn integers_mark_what_a_mask_hides_and_refuse_what_does_not_fit() {
    let folder = Folder::new();
    folder.run("ocean.nc --field sea -n 0 -o sea.npy");
    for output in ["a.tif", "a.nc", "a.fits"] {
        assert!(
            folder.run(&format!("z.tif --slice 0,0 --mask sea.npy -n 0 --dtype same -o {output}")).contains("65535")
        );
        assert_eq!((folder.cells(output), folder.info(output)["type"].take()), (holed(0.0), "uint16".into()));
    }
    assert!(folder.refusal("z.tif --slice 0,0 --result removed --dtype same -o b.tif").contains("does not fit uint16"));
    assert!(
        folder.run("pages.tif --slice 2 --nodata 0 --result removed --dtype same -o c.tif").contains("residual of 0")
    );
    assert!(!folder.path("b.tif").exists());
}

#[test]
fn a_photograph_stays_one() {
    let folder = Folder::new();
    std::fs::copy(input("rgba.png"), folder.path("a.png")).unwrap();
    folder.run("a.png --slice all --dtype same -o a.tif");
    let mut decoder = Decoder::new(File::open(folder.path("a.tif")).unwrap()).unwrap();
    assert_eq!(decoder.colortype().unwrap(), tiff::ColorType::RGB(8));
    let DecodingResult::U8(pixels) = decoder.read_image().unwrap() else { panic!("not bytes") };
    // What is transparent is stored as the largest byte.
    let smoothed: Vec<_> = folder.result("a.png --slice 1").into_iter().map(|cell| cell.or(Some(255.0))).collect();
    assert_near(&pixels.chunks(3).map(|pixel| Some(pixel[1].into())).collect::<Vec<_>>(), &smoothed, 0.5);
}

#[test]
fn a_file_that_is_replaced_stays_compressed_unless_told() {
    let folder = Folder::new();
    write_npy(&folder.path("a.npy"), &[128, 128], &[3.0; 128 * 128]);
    for name in ["b.nc", "b.tif", "b.npz"] {
        let is_compressed = || fs::metadata(folder.path(name)).unwrap().len() < 4 * 128 * 128;
        folder.run(&format!("a.npy -n 0 --compress deflate -o {name}"));
        folder.run(&format!("{name} -n 0 -o {name} --force"));
        assert!(is_compressed(), "{name}");
        folder.run(&format!("{name} -n 0 --compress none -o {name} --force"));
        assert!(!is_compressed() && folder.cells(name) == [Some(3.0); 128 * 128], "{name}");
    }
}
