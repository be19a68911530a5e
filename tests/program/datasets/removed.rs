//! `--result removed`, and `-o -`.

use std::fs;
use std::process::Stdio;

use crate::common::{json, read_npy, succeed, write_npy};
use crate::folder::{Folder, assert_near};

#[test]
fn what_is_removed_and_what_is_left_add_up() {
    let folder = Folder::new();
    let values: Vec<f32> =
        (0..2 * 300 * 200).map(|i| if i == 50_000 { f32::NAN } else { (i * 37 % 101) as f32 }).collect();
    write_npy(&folder.path("a.npy"), &[2, 300, 200], &values);
    for input in ["ocean4.nc --field sst", "a.npy", "a.npy --memory 300K", "meridian-twice.nc --boundary x=wrap"] {
        let input = format!("{input} --slice all");
        let pairs = folder.cells(&input).into_iter().zip(folder.result(&input));
        let expected: Vec<_> = pairs.map(|(before, after)| Some(before? - after?)).collect();
        assert_near(&folder.result(&format!("{input} --result removed")), &expected, 1e-5);

        let report = json(&mut folder.command(&format!("run {input} --result removed --device cpu")));
        let largest = expected.iter().flatten().copied().fold(f32::MIN, f32::max);
        assert!((report["max"].as_f64().unwrap() - f64::from(largest)).abs() < 1e-5, "{input}");
        assert_eq!(report["missing"], expected.iter().filter(|cell| cell.is_none()).count(), "{input}");
    }
}

#[test]
fn a_pipe_carries_the_array_alone() {
    let folder = Folder::new();
    folder.run("plain.tif -o a.npy");
    let piped = folder.command("run plain.tif --device cpu -o - --json --profile").output().unwrap();
    assert_eq!(piped.stdout, fs::read(folder.path("a.npy")).unwrap());

    let mut first =
        folder.command("run plain.tif --device cpu -o -").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    succeed(
        folder.command("run - --sigma 2 --device cpu --result removed -o b.npy").stdin(first.stdout.take().unwrap()),
    );
    assert!(first.wait().unwrap().success());
    let expected: Vec<f32> = folder.result("a.npy --sigma 2 --result removed").into_iter().flatten().collect();
    assert_eq!(read_npy(&folder.path("b.npy")).1, expected);
}

#[test]
fn a_small_signal_on_a_large_offset_keeps_its_digits() {
    let folder = Folder::new();
    folder.write("a.txt", "1000000001 999999999 1000000001 999999999\n");
    // Three weights in the ratio 1 : e^½ : 1 leave this much of a wave of two cells.
    let left = (0.5f64.exp() - 2.0) / (0.5f64.exp() + 2.0);
    let smoothing = "a.txt --sigma x=1,y=0 --radius x=1 --boundary wrap";
    let removed = folder.result(&format!("{smoothing} --result removed"));
    assert_near(&removed, &[1.0, -1.0, 1.0, -1.0].map(|sign| Some(sign * (1.0 - left) as f32)), 1e-5);
    folder.run(&format!("{smoothing} --dtype f64 -o b.txt"));
    let first: f64 = folder.text("b.txt").split(' ').next().unwrap().parse().unwrap();
    assert!((first - 1e9 - left).abs() < 1e-5, "{first}");
    let checked = crate::common::json(&mut folder.command(&format!("run {smoothing} --dtype f64 --check -o b.txt")));
    assert!(checked["parity"]["tolerance"].as_f64().unwrap() < 1e-13, "{checked}");
    folder.run("a.txt -n 0 --dtype f64 -o c.txt");
    let converted = folder.text("c.txt").split_whitespace().map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>();
    assert_eq!(converted, [1e9 + 1.0, 1e9 - 1.0, 1e9 + 1.0, 1e9 - 1.0]);
}
