//! What an output keeps of its input, and what it leaves behind.

use netcdf_reader::{NcAttrValue, NcFile};
use netcdf_writer::{NcFileBuilder, NcWriteOptions};

use crate::folder::{Folder, holed, ramp};

#[test]
fn writing_over_the_input_keeps_its_other_fields() {
    let folder = Folder::new();
    let negated: Vec<_> = ramp(0.0).into_iter().map(|cell| Some(-cell?)).collect();
    for (file, own, other) in
        [("model.nc", "heat", "ice"), ("model4.nc", "heat", "ice"), ("extensions.fits", "SCI", "DQ")]
    {
        let smoothed = folder.result(&format!("{file} --field {own}"));
        folder.run(&format!("{file} --field {own} -o {file} --force"));
        assert_eq!(folder.cells(&format!("{file} --field {own}")), smoothed, "{file}");
        assert_eq!(folder.cells(&format!("{file} --field {other}")), negated, "{file}");
        assert_eq!(folder.info(&format!("{file} --field {other}"))["type"], "int16", "{file}");
    }
}

#[test]
fn what_would_lose_another_field_is_refused() {
    let folder = Folder::new();
    let before = folder.text("model.nc");
    assert!(folder.refusal("model.nc --field heat --window 0,0,2,2 -o model.nc --force").contains("outside --window"));
    folder.write("model.tif", std::fs::read(folder.path("model.nc")).unwrap());
    assert!(folder.refusal("model.tif --field heat -o model.tif --force").contains("other fields would be lost"));
    assert!(folder.text("model.nc") == before && folder.text("model.tif") == before);
}

#[test]
fn a_netcdf_output_says_nothing_stale() {
    let folder = Folder::new();
    for input in ["model.nc", "model4.nc"] {
        folder.run(&format!("{input} --field heat --window 0,1,5,3 -o out.nc"));
        let file = NcFile::open(folder.path("out.nc")).unwrap();
        let names =
            |variable| file.variable(variable).unwrap().attributes.iter().map(|own| &*own.name).collect::<Vec<_>>();
        assert_eq!([names("heat"), names("lon")], [&["ancillary_variables", "_FillValue"][..], &["units"]], "{input}");
        assert_eq!(file.variable("ice").unwrap().shape(), [5, 3], "{input}");
        let history = file.global_attribute("history").unwrap().value.as_string().unwrap();
        assert!(history.starts_with("made\nsmooth-tui run "), "{history}");
    }
}

/// netCDF-C refuses to open any other HDF5 file for update.
#[test]
fn a_netcdf_4_output_tracks_the_order_of_its_members() {
    let folder = Folder::new();
    folder.run("model4.nc --field heat -o out.nc");
    let root = rust_hdf5::H5File::open(folder.path("out.nc")).unwrap();
    assert!(root.root_group().link_creation_order().unwrap().is_tracked());
}

#[test]
fn long_attributes_are_read_and_written() {
    let folder = Folder::new();
    let (history, units) = ("a step of processing\n".repeat(20_000), "very ".repeat(40) + "long");
    let mut builder = NcFileBuilder::new();
    let dimensions = [builder.add_dimension("y", 1).unwrap(), builder.add_dimension("x", 2).unwrap()];
    let heat = builder.add_variable::<f32>("heat", &dimensions).unwrap();
    builder.add_attribute("history", NcAttrValue::Chars(history.clone())).unwrap();
    builder.add_variable_attribute(heat, "units", NcAttrValue::Chars(units.clone())).unwrap();
    builder.write_variable(heat, &[1f32, 2.0]).unwrap();
    folder.write("long.nc", builder.to_vec(NcWriteOptions::classic()).unwrap().1);
    for output in ["out.nc", "out.fits", "out.tif"] {
        folder.run(&format!("long.nc -n 0 -o {output}"));
        assert_eq!(folder.cells(output), [Some(1.0), Some(2.0)]);
        assert_eq!(folder.info(output)["units"], units, "{output}");
    }
    assert!(folder.text("out.nc").contains(&history));
}

#[test]
fn stale_overviews_masks_and_statistics_go() {
    let folder = Folder::new();
    let stale = ["out.tif.ovr", "out.tif.msk", "out.tif.aux.xml", "out.tfw", "out.wld", "out.aux"];
    stale.iter().chain(&["out.tif"]).for_each(|name| folder.write(name, "EHFA_HEADER_TAG out.tif"));
    folder.refusal("plain.tif --sigma 1km -o out.tif");
    assert!(stale.iter().all(|name| folder.path(name).exists()));
    let notices = folder.run("plain.tif -o out.tif");
    assert!(stale.iter().all(|name| !folder.path(name).exists() && notices.contains(name)), "{notices}");
    folder.write("out.aux", r"\relax out.tif");
    assert!(!folder.run("plain.tif -o out.tif").contains("out.aux") && folder.path("out.aux").exists());
}

const GRID: &str = "ncols 2\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2\n";
const FEET: &str = r#"PROJCS["a",UNIT["Foot",0.3048]]"#;
const WORLD: &str = "30\n0\n0\n-30\n500015\n4099985\n";

#[test]
fn an_old_prj_goes_with_its_grid() {
    let folder = Folder::new();
    for (name, text) in [("bare.asc", GRID), ("feet.asc", GRID), ("feet.prj", FEET)] {
        folder.write(name, text);
    }
    folder.write("out.prj", "EPSG:4326");
    assert!(folder.run("feet.asc -o out.asc").contains("replaced out.prj") && folder.text("out.prj") == FEET);
    assert!(!folder.run("feet.asc -o out.asc").contains("out.prj"));
    assert!(folder.run("bare.asc -o out.asc").contains("removed out.prj") && !folder.path("out.prj").exists());
}

#[test]
fn another_files_sidecar_is_neither_used_nor_touched() {
    let folder = Folder::new();
    let sidecars = [("lone.prj", FEET), ("roads.prj", "EPSG:4326"), ("lone.tfw", WORLD), ("plain.wld", WORLD)];
    for (name, text) in
        [("bare.asc", GRID), ("feet.asc", GRID), ("feet.prj", FEET), ("roads.shp", "")].iter().chain(&sidecars)
    {
        folder.write(name, text);
    }
    folder.write("a.csv", "1,2\n3,4\n");
    for (args, sidecar) in [
        ("bare.asc -o lone.asc", "lone.prj"),
        ("feet.asc -o roads.asc", "roads.prj"),
        ("a.csv -o lone.tif", "lone.tfw"),
        ("a.csv -o plain.png", "plain.wld"),
    ] {
        assert!(folder.refusal(args).contains(sidecar), "{args}");
    }
    folder.run("feet.asc -o lone.tif");
    assert!(sidecars.iter().all(|(name, text)| folder.text(name) == *text));
}

#[test]
fn a_damaged_sidecar_is_refused() {
    let notes = |inner: &str| format!("<PAMDataset>{inner}</PAMDataset>");
    for (input, sidecar, text) in [
        ("plain.tif", "plain.tif.aux.xml", String::new()),
        ("plain.tif", "plain.tif.aux.xml", "<html/>".into()),
        ("plain.tif", "plain.tif.aux.xml", notes(r#"<PAMRasterBand band="1"><Scale>nan</Scale></PAMRasterBand>"#)),
        ("plain.tif", "plain.tif.aux.xml", notes("<GeoTransform>1, 0, 0, 1, 0, 0</GeoTransform>")),
        ("plain.tif", "plain.tif.aux.xml", notes(&format!("<SRS>{}</SRS>", &FEET[..20]))),
        ("plain.tif", "plain.tfw", WORLD[..12].into()),
        ("plain.tif", "plain.tif.msk", "II*\0".into()),
        ("a.asc", "a.prj", FEET[..FEET.len() - 1].into()),
        ("a.asc", "a.prj", FEET[..4].into()),
    ] {
        let folder = Folder::new();
        folder.write("a.asc", GRID);
        folder.write(sidecar, &text);
        assert!(folder.refusal(input).contains(sidecar), "{text}");
    }
}

#[test]
fn uneven_points_keep_their_coordinates_in_netcdf() {
    let folder = Folder::new();
    folder.write("a.csv", "lon,lat,t\n0,9,1\n10,9,2\n24,9,3\n0,8,4\n10,8,5\n24,8,6\n");
    assert!(folder.run("a.csv -o out.tif").contains("which .nc would keep"));
    folder.run("a.csv -o out.nc");
    let file = NcFile::open(folder.path("out.nc")).unwrap();
    let centres = |name| Vec::from_iter(file.read_variable::<f64>(name).unwrap());
    assert_eq!([centres("lon"), centres("lat")], [vec![0.0, 10.0, 24.0], vec![9.0, 8.0]]);
}

#[test]
fn a_table_is_replaced_only_if_it_is_bare_numbers() {
    let folder = Folder::new();
    for text in ["a,b\n5,2\n3,4\n", "# May\n5,2\n3,4\n", "a,5,2\nb,3,4\n", "0,0,5\n1,0,6\n0,1,7\n1,1,8\n"] {
        folder.write("a.csv", text);
        assert!(folder.refusal("a.csv -o a.csv --force").contains("would be lost") && folder.text("a.csv") == text);
    }
    folder.write("a.csv", "5,2\n3,4\n");
    folder.run("a.csv -o a.csv --force");
}

#[test]
fn writing_over_the_input_keeps_what_its_sidecars_said() {
    let folder = Folder::new();
    let band =
        r#"<Offset>5</Offset><Metadata><MDI key="STATISTICS_MEAN">3</MDI><MDI key="surveyed">May</MDI></Metadata>"#;
    folder.write(
        "masked.tif.aux.xml",
        format!(r#"<PAMDataset><PAMRasterBand band="1">{band}</PAMRasterBand></PAMDataset>"#),
    );
    folder.run("masked.tif -n 0 -o masked.tif --force");
    assert_eq!(folder.cells("masked.tif"), holed(5.0));
    let notes = folder.text("masked.tif.aux.xml");
    assert!(notes.contains("surveyed") && !notes.contains("STATISTICS"), "{notes}");
}
