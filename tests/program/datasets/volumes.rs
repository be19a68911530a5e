//! A third axis, where it meets several fields, masks, residuals and colours.

use crate::common::write_npy;
use crate::folder::{Folder, assert_near, holed, ramp};

/// Three days that differ by 100 each draw closer by this: a neighbour weighs exp(−½) ÷ (1 + 2·exp(−½)).
const PULL: f32 = 27.40686;
const ALONG_DAYS: &str = "--sigma x=0,y=0,z=1 --radius z=1";

#[test]
fn z_is_one_dimension_for_all_fields_and_a_field_without_it_is_kept() {
    let folder = Folder::new();
    folder.run(&format!("ocean4.nc --field u,sea {ALONG_DAYS} -o a.nc"));
    assert_near(&folder.cells("a.nc --field u --slice all"), &[PULL, 100.0, 200.0 - PULL].map(ramp).concat(), 1e-3);
    assert_eq!(folder.cells("a.nc --field sea"), folder.cells("ocean4.nc --field sea"));
    assert!(folder.refusal("ocean4.nc --field u,sea --sigma depth=1").contains("is no axis"));
}

#[test]
fn a_masked_volume_gives_its_residual() {
    let found = Folder::new().result(&format!("ocean.nc --field u --mask-field sea {ALONG_DAYS} --result removed"));
    let level = |value: f32| Vec::from_iter(holed(0.0).into_iter().map(|cell| cell.and(Some(value))));
    assert_near(&found, &[-PULL, 0.0, PULL].map(level).concat(), 1e-3);
}

#[test]
fn what_would_surprise_is_said() {
    let folder = Folder::new();
    assert!(folder.run("beams.fits --sigma x=0,y=0,z=1 -o a.fits").contains("different beams are mixed"));
    assert!(folder.run("ocean.nc --field u --sigma time=1 --boundary time=fixed").contains("nothing changes"));
    assert!(folder.run("hours.nc --sigma time=1").contains("not evenly spaced"));
    assert!(!folder.run("hours.nc --sigma time=6h").contains("not evenly spaced"));
}

#[test]
fn an_animation_of_a_volume_that_the_gpu_takes_in_bands_is_made_on_the_cpu() {
    if !crate::common::has_gpu() {
        return;
    }
    let folder = Folder::new();
    write_npy(&folder.path("a.npy"), &[60, 20, 30], &Vec::from_iter((0..36_000).map(|cell| (cell % 7) as f32)));
    let mut run = folder.command("run a.npy --sigma z=0.5 --device gpu --gif a.gif -o b.npy");
    crate::common::succeed(run.env("SMOOTH_TUI_GPU", "slab-rows:400"));
    assert!(folder.path("a.gif").exists() && folder.path("b.npy").exists());
}
