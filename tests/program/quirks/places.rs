//! What coordinates measure, and how they carry from one format to another.

use crate::folder::{Folder, assert_near};

#[test]
fn cells_have_the_size_that_the_file_means() {
    let folder = Folder::new();
    folder.write("a.asc", "ncols 1\nnrows 1\ncellsize 30\n1");
    folder.write("a.prj", r#"PROJCS["a",UNIT["Meter",1.0]],VERTCS["b",UNIT["Foot_US",0.3048006096012192]]"#);
    for (file, size) in [
        // 30 US survey feet.
        ("feet.tif", "9.14402 m × 9.14402 m"),
        ("a.asc", "30 m × 30 m"),
        ("microns.ome.tif", "0.5 µm × 0.5 µm"),
        ("date-line.nc", "2° × 1°"),
    ] {
        assert_eq!(folder.info(file)["cell_size"]["text"], size, "{file}");
    }
    let fine = folder.info("fine.nc")["cell_size"].take();
    assert!(["x", "y"].iter().all(|axis| (fine[axis].as_f64().unwrap() * 4000.0 - 1.0).abs() < 1e-3), "{fine}");
    assert_near(&folder.result("own-projection.tif --sigma 60ft"), &folder.result("plain.tif --sigma 2"), 1e-4);
}

#[test]
fn indices_and_times_are_not_lengths() {
    let folder = Folder::new();
    for file in ["indices.nc", "times.nc"] {
        assert!(folder.refusal(&format!("{file} --sigma 2m")).contains("which m does not measure"), "{file}");
    }
}

#[test]
fn a_position_that_is_lost_gets_a_notice() {
    let folder = Folder::new();
    for args in
        ["curvilinear.nc -o a.tif", "meridian-twice.nc -o a.asc", "feet.tif -o a.fits", "distorted.fits -o a.nc"]
    {
        assert!(folder.run(args).contains("cannot take this input's coordinates"), "{args}");
    }
    // Latitudes that ascend stay in that order.
    assert_eq!(folder.cells("a.asc")[0], folder.result("meridian-twice.nc")[0]);
}

#[test]
fn a_world_file_places_a_raster_and_its_result() {
    let folder = Folder::new();
    folder.run("plain.tif -n 0 -o plain.png");
    for (input, world_file) in [("plain.tif", "plain.tfw"), ("plain.png", "plain.PGW")] {
        folder.write(world_file, "30\r\n0\r\n0\r\n-30\r\n500015\r\n4099985\r\n");
        for output in ["out.tif", "out.png", "out.nc"] {
            folder.run(&format!("{input} -n 0 --window 1,2,3,3 -o {output}"));
            assert_eq!(folder.info(output)["first_cell"], "x 500075 y 4099955", "{input} to {output}");
        }
    }
}

#[test]
fn a_coordinate_system_goes_round_the_formats() {
    let folder = Folder::new();
    let lambert =
        ["Lambert_Conformal_Conic_2SP", "_1\",33]", "_2\",45]", "meridian\",-97]", "origin\",40]", ",6370000,0]"];
    let azimuthal = ["Lambert_Azimuthal_Equal_Area", "center\",40]", "center\",15]", "WGS_1984", "\"foot\",0.3048]"];
    for (input, first_cell, parts) in [
        ("lambert.nc", "x 0 m y 0 m", &lambert[..]),
        ("own-projection.tif", "x 152404.57 m y 1249675.4 m", &azimuthal),
        ("feet.tif", "x 152404.88 m y 1249677.9 m", &["New York Long Island", "\"2263\"]]"]),
    ] {
        for (from, to) in
            [(input, "a.tif"), ("a.tif", "b.nc"), ("b.nc", "c.asc"), ("c.asc", "d.tif"), ("d.tif", "e.asc")]
        {
            folder.run(&format!("{from} -n 0 -o {to}"));
        }
        let prj = folder.text("e.prj");
        assert!(parts.iter().all(|part| prj.contains(part)), "{input}: {prj}");
        assert_eq!(folder.info("e.asc")["first_cell"], first_cell, "{input}");
    }
    assert!(folder.run("feet.tif -o a.nc").contains("not the system of the heights"));
}

#[test]
fn an_oblique_mercator_without_a_grid_angle_has_north_up() {
    let folder = Folder::new();
    folder.write("a.asc", "ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n5");
    let datum = r#"GEOGCS["a",DATUM["unknown",SPHEROID["c",6378137,298.257]],PRIMEM["Greenwich",0],UNIT["Degree",0.0174532925199433]]"#;
    let map = r#"PROJECTION["Hotine_Oblique_Mercator_Azimuth_Center"],PARAMETER["Azimuth",53.0],PARAMETER["Latitude_Of_Center",4.0]"#;
    folder.write("a.prj", format!(r#"PROJCS["d",{datum},{map},UNIT["Meter",1.0]]"#));
    folder.run("a.asc -n 0 -o b.tif");
    folder.run("b.tif -n 0 -o c.asc");
    assert!(folder.text("c.prj").contains(r#""rectified_grid_angle",53]"#), "{}", folder.text("c.prj"));
}

#[test]
fn a_rotated_pole_is_not_the_true_one() {
    let folder = Folder::new();
    folder.run("rotated.nc --sigma 1deg -o a.tif");
    folder.run("a.tif -o b.nc");
    for file in ["rotated.nc", "a.tif", "b.nc"] {
        assert_eq!(folder.info(file)["last_cell"], "rotated x 5° y -4°", "{file}");
    }
    let file = netcdf_reader::NcFile::open(folder.path("b.nc")).unwrap();
    let pole = file.variable("crs").unwrap().attribute("grid_north_pole_latitude").unwrap();
    assert_eq!(pole.value.as_f64(), Some(39.25));
    assert!(folder.run("rotated.nc -o a.asc").contains("not the coordinate system"));
}

#[test]
fn a_repeated_meridian_counts_once() {
    let folder = Folder::new();
    let wrapped = "--sigma 1 --boundary x=wrap";
    let once = folder.result(&format!("plain.tif {wrapped}"));
    let expected: Vec<_> = once.chunks(6).flat_map(|row| [row, &row[..1]].concat()).collect();
    assert_eq!(folder.result(&format!("meridian-twice.nc {wrapped}")), expected);
    folder.run(&format!("meridian-twice.nc {wrapped} -o out.nc"));
    assert_eq!(folder.cells("out.nc"), expected);
    assert_eq!(folder.result("meridian-twice.nc --sigma 1"), expected);
}

#[test]
fn grads_do_not_become_degrees() {
    let folder = Folder::new();
    folder.run("grads.nc -n 0 -o a.tif");
    assert!(folder.text("a.tif").contains("\"grad\""));
    assert!(!folder.info("grads.nc")["cell_size"].to_string().contains("arcsec"));
}
