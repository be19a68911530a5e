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
        assert_eq!([names("heat"), names("lon")], [["_FillValue"], ["units"]], "{input}");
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
    let stale = ["out.tif.ovr", "out.tif.msk", "out.tif.aux.xml"];
    stale.iter().chain(&["out.tif", "out.tfw", "out.aux"]).for_each(|name| folder.write(name, "old"));
    folder.refusal("plain.tif --sigma 1km -o out.tif");
    assert!(stale.iter().all(|name| folder.path(name).exists()));
    let notices = folder.run("plain.tif -o out.tif");
    assert!(stale.iter().all(|name| !folder.path(name).exists() && notices.contains(name)), "{notices}");
    assert!(folder.path("out.tfw").exists() && notices.contains("out.tfw was there before"), "{notices}");
    assert!(notices.contains("out.aux may hold overviews"), "{notices}");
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
