//! Widths as lengths on a globe, and diffusion, from a file's own coordinates.

use crate::folder::{Folder, assert_near};

/// Rows and columns of 10°, with a 1 at 65°N just east of the date line, on a body of this radius.
fn write_globe(folder: &Folder, name: &str, metres: f64) {
    let cells: Vec<_> = (0..18 * 36).map(|cell| if cell == 2 * 36 { "1" } else { "0" }).collect();
    let header = "ncols 36\nnrows 18\nxllcorner -180\nyllcorner -90\ncellsize 10\n";
    folder.write(&format!("{name}.asc"), header.to_owned() + &cells.join(" "));
    let wkt = format!(r#"GEOGCS["a",DATUM["b",SPHEROID["c",{metres},0]],UNIT["degree",0.0174532925199433]]"#);
    folder.write(&format!("{name}.prj"), wkt);
}

#[test]
fn a_length_reaches_across_the_seam_and_the_pole_of_any_planet() {
    let folder = Folder::new();
    write_globe(&folder, "earth", 6_371_008.8);
    write_globe(&folder, "moon", 1_737_400.0);
    // 18° on either body.
    let earth = folder.result("earth.asc --sigma 2001.511km --check");
    assert_near(&folder.result("moon.asc --sigma 545.8203km"), &earth, 1e-6);
    // Along the row, by the law of cosines. The far side is 50° away, over the pole.
    let (sin, cos) = 65f32.to_radians().sin_cos();
    for (col, east) in [(35, 10f32), (3, 30.0), (18, 180.0)] {
        let degrees = (sin * sin + cos * cos * east.to_radians().cos()).acos().to_degrees();
        let share = earth[2 * 36 + col].unwrap() / earth[2 * 36].unwrap();
        assert!((share - (-0.5 * (degrees / 18.0).powi(2)).exp()).abs() < 1e-3, "{share} at {east}°");
    }
    let cut = folder.result("earth.asc --sigma 500km --boundary x=nearest");
    assert!(cut[2 * 36 + 1].unwrap() > 0.1 && cut[2 * 36 + 35].unwrap() < 1e-6);
}

#[test]
fn a_repeated_meridian_counts_once() {
    let folder = Folder::new();
    for stencil in ["gaussian", "diffusion"] {
        let cells = folder.result(&format!("meridian-twice.nc --sigma 5000km --stencil {stencil} --check"));
        assert!(cells.chunks(7).all(|row| row[0] == row[6] && row[0] > row[1]), "{stencil}: {cells:?}");
    }
}

#[test]
fn a_curvilinear_grid_takes_a_length_for_diffusion_alone() {
    let folder = Folder::new();
    assert!(folder.refusal("askew.nc --sigma 2km").contains("--stencil diffusion"));
    // Its cells are 0.01° by 0.02°.
    let in_cells = folder.result("askew.nc --stencil diffusion --sigma x=2,y=1");
    assert_near(&folder.result("askew.nc --stencil diffusion --sigma 2.2239km --check"), &in_cells, 1e-3);
}

#[test]
fn what_diffusion_cannot_do_is_refused() {
    let folder = Folder::new();
    for (option, cause) in [
        ("--missing fill", "cannot fill"),
        ("--radius 3", "radius"),
        ("--boundary y=zero", "no zero boundary"),
        ("--boundary fixed", "no fixed boundary"),
        ("--boundary mirror", "no mirror boundary"),
        ("--sigma 1e6", "at most"),
    ] {
        assert!(folder.refusal(&format!("plain.tif --stencil diffusion {option}")).contains(cause), "{option}");
    }
}
