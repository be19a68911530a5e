//! Several fields, the rest of a file, ranges of slices, and masks.

use crate::common::{self, json, read_npy};
use crate::folder::{Folder, holed, ramp};

#[test]
fn several_fields_are_each_smoothed_as_if_alone() {
    let folder = Folder::new();
    for (input, output, options) in [
        ("ocean.nc", "a.nc", ""),
        ("ocean.nc", "a.nc", "--compress deflate"),
        ("ocean4.nc", "a.nc", ""),
        ("ocean4.nc", "a.fits", ""),
        ("ocean4.nc", "a.npz", ""),
    ] {
        folder.run(&format!("{input} --field sst,u --slice all -o {output} {options}"));
        for field in ["u", "sst"] {
            let choice = format!("--field {field} --slice all");
            assert_eq!(
                folder.cells(&format!("{output} {choice}")),
                folder.result(&format!("{input} {choice}")),
                "{output}"
            );
        }
    }
    folder.run("extensions.fits --field DQ,SCI -o b.fits");
    assert_eq!(folder.cells("b.fits --field DQ"), folder.cells("extensions.fits --field DQ"));
    assert!(folder.refusal("ocean.nc --field u,v --slice 0 -o a.tif").contains("holds one field"));
}

#[test]
fn the_json_of_several_fields_adds_a_list() {
    let report = json(&mut Folder::new().command("run ocean.nc --field all --mask-field sea --slice all -n 0"));
    let fields = report["fields"].as_array().unwrap();
    assert_eq!(fields.iter().map(|field| field["name"].as_str().unwrap()).collect::<Vec<_>>(), ["u", "v", "sst"]);
    assert_eq!([&report["min"], &report["max"], &fields[0]["min"]], [-245.0, 245.0, 0.0]);
    assert_eq!([&report["missing"], &fields[0]["missing"], &report["rows"]], [9, 3, 5]);
}

#[test]
fn the_rest_is_kept_or_named() {
    let folder = Folder::new();
    for input in ["ocean.nc", "ocean4.nc"] {
        assert!(folder.run(&format!("{input} --field u --slice all -o a.nc")).contains("leaves out v, sst, sea, cost"));
        assert!(!folder.run(&format!("{input} --field u --slice all --keep-rest -o a.nc")).contains("leaves out"));
        for field in ["v", "sst", "sea", "cost"] {
            assert_eq!(folder.info(&format!("a.nc --field {field}")), folder.info(&format!("{input} --field {field}")));
        }
        assert!(folder.run(&format!("{input} --field u --slice 1:3 --keep-rest -o a.nc")).contains("cut to the same"));
        assert_eq!(folder.cells("a.nc --field cost"), [Some(8.0), Some(9.0)]);
        assert_eq!(folder.cells("a.nc --field sst --slice 0"), holed(100.0));
    }
    assert!(folder.run("extensions.fits --field SCI -o a.fits").contains("HDU 2 (DQ)"));
    folder.run("extensions.fits --field SCI --keep-rest -o a.fits");
    assert_eq!(folder.info("a.fits --field DQ"), folder.info("extensions.fits --field DQ"));
    assert!(folder.refusal("ocean.nc --field u --slice 0 --keep-rest -o a.tif").contains("--keep-rest copies"));

    assert!(folder.refusal("beams.fits --slice 0 --keep-rest -o a.nc").contains("HDU 1 (BEAMS) would be lost"));
    assert!(folder.run("ocean.nc --field u --slice 0 -o a.tif").contains("leaves out v, sst, sea"));
    assert_eq!(json(&mut folder.command("run ice.nc --field all --slice all --device cpu"))["kept"][0], "quality");

    folder.run("ocean.nc --field u,v --slice 0 -n 0 -o a.npz");
    folder.run("a.npz --field v --keep-rest --compress deflate -o b.npz");
    assert_eq!(folder.cells("b.npz --field u"), ramp(0.0));
}

#[test]
fn imagej_keeps_its_display_settings() {
    let folder = Folder::new();
    assert!(folder.run("z.tif --slice all -o a.tif").contains("display settings"));
    folder.run("z.tif --slice all --keep-rest -o b.tif");
    let has_settings = |name| ["max=300", "IJIJ"].map(|part| folder.text(name).contains(part));
    assert_eq!([has_settings("a.tif"), has_settings("b.tif")], [[false; 2], [true; 2]]);
    assert!(folder.refusal("z.tif --slice all --cog -o z.tif --force").contains("ImageJ's axes"));
    folder.run("z.tif --slice all --keep-rest --result removed -o c.tif");
    assert_eq!(has_settings("c.tif"), [false, true]);
    assert_eq!(folder.cells("b.tif --slice all"), folder.cells("a.tif --slice all"));
}

#[test]
fn a_mask_hides_cells_of_every_slice_if_it_fits() {
    let folder = Folder::new();
    assert_eq!(folder.cells("ocean.nc --field u --slice 1: --mask-field sea"), [holed(100.0), holed(200.0)].concat());
    assert_eq!(folder.cells("ocean.nc --field u --slice 0 --mask ocean4.nc --mask-field sea"), holed(0.0));
    folder.write("turned.txt", "1 1 1 1 1\n".repeat(6));
    assert!(folder.refusal("plain.tif --mask turned.txt").contains("transposed"));
    let by_ice = |name: &str| format!("ocean.nc --field u --slice all --mask {name} --mask-field heat");
    folder.run(&by_ice("ice-reversed.nc"));
    assert!(folder.refusal(&by_ice("ice.nc")).contains("runs from 2021-02-04"));
    assert!(folder.refusal("masked.tif --mask next-zone.tif").contains("another projection"));
    folder.write("land.txt", "1 1 1 1 1 1\n".repeat(5));
    assert!(folder.refusal("plain.tif --mask land.txt -o land.txt").contains("is the mask"));
}

#[test]
fn a_map_is_found_wherever_its_axes_are_and_stays_there() {
    let folder = Folder::new();
    let input = common::input("time-last.nc");
    std::fs::copy(input, folder.path("time-last.nc")).unwrap();
    folder.run("time-last.nc --slice all -n 0 -o maps.tif");
    let maps = folder.result("maps.tif --slice all");
    let cells = maps.len() / 3;
    let expected: Vec<_> = (0..maps.len()).map(|i| maps[i % 3 * cells + i / 3]).collect();
    assert_eq!(folder.result("time-last.nc --slice all"), expected);
    assert_eq!(read_npy(&folder.path("result.npy")).0, [5, 6, 3]);
    for options in ["", "--compress deflate"] {
        folder.run(&format!("time-last.nc --slice all -o a.nc {options}"));
        assert_eq!(folder.cells("a.nc --slice all"), expected);
        assert_eq!(folder.cells("a.nc --slice 1"), expected[18..36]);
    }
}
