//! `smoother`, against the files of the original program.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};
use tempfile::tempdir;

use crate::common::{command, devices, refuse, succeed};

const FILES: [&str; 2] = ["function.txt", "smooth-function.txt"];

/// From Fluid Numerics' `smoother`, built with gcc on x86-64.
const HASHES: [(&str, [&str; 2]); 5] = [
    (
        "1000 10",
        [
            "4146a950c944599e7080674e43905722092d1b95a8dac3d4003fdf91e9342898",
            "18ea732cff6fd3676ac203650290629f280d7b55723c9f0788182442707acfbd",
        ],
    ),
    (
        "64 10",
        [
            "b5eeba382fc4f776ed42bfafc26a15606409aedb2e8d4f39ffbbf0e0e2ce66c6",
            "b2c3dc1ede859bb05df77c11f3794748382106658dd60f6cd9d076b4160d327f",
        ],
    ),
    (
        "257 33",
        [
            "b6261325671ae8dbbf154e0ea0aeead34eb33fe572d95ef96cf81716fc458373",
            "9ee4d247558b68230ec6eaed7d916304e5a915579533b8be2bf5f5c33ca8fbec",
        ],
    ),
    (
        "5 3",
        [
            "d2193b82494f7dda2077581dede26b6a50fa0a3f66542818377203d4b807a057",
            "a599b4d916df5f6897882b53819b53590c5656b47fe12bdf3d5e6c24b3f61653",
        ],
    ),
    (
        "100 0",
        [
            "c30edfbba92439fb979066d8cb57a0f06342d34528ce53e3f297a2ba127dbc4d",
            "6af0de4ec1dc3ab59ea7295a04d67551985f30166fd1ac3a2e7b7708edac41df",
        ],
    ),
];

fn sha256(path: &Path) -> String {
    Sha256::digest(fs::read(path).unwrap()).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The values in `smooth-function.txt` after `smoother ARGUMENTS`.
fn smoothed(arguments: &str) -> Vec<f64> {
    let dir = tempdir().unwrap();
    succeed(&mut command(dir.path(), &format!("smoother {arguments}")));
    fs::read_to_string(dir.path().join(FILES[1])).unwrap().lines().map(|line| line.trim().parse().unwrap()).collect()
}

#[test]
fn the_serial_loop_writes_the_originals_files() {
    let dir = tempdir().unwrap();
    for (arguments, hashes) in HASHES {
        succeed(&mut command(dir.path(), &format!("smoother {arguments} --device cpu --strategy naive")));
        assert_eq!(FILES.map(|file| sha256(&dir.path().join(file))), hashes, "{arguments}");
    }
}

#[test]
fn every_rung_differs_in_the_last_digit_at_most() {
    let original = smoothed("257 33 --device cpu --strategy naive");
    for device in devices() {
        for strategy in ["auto", "roundtrip", "naive", "tiled", "fused", "leap"] {
            let values = smoothed(&format!("257 33 --device {device} --strategy {strategy}"));
            assert_eq!(values.len(), original.len());
            assert!(values.iter().zip(&original).all(|(a, b)| (a - b).abs() < 1.1e-4), "{strategy} on {device}");
        }
    }
}

#[test]
fn a_field_that_is_all_border_comes_out_as_zeros() {
    for strategy in ["auto", "naive"] {
        for side in [1, 4] {
            assert_eq!(smoothed(&format!("{side} 3 --strategy {strategy}")), vec![0.0; side * side]);
        }
    }
}

#[test]
fn a_refusal_leaves_no_file() {
    let dir = tempdir().unwrap();
    for (arguments, cause) in [("0 1", "no cells"), ("9999999 1", "too large"), ("8 1 --device 99", "no such device")] {
        let message = refuse(&mut command(dir.path(), &format!("smoother {arguments}")));
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}
