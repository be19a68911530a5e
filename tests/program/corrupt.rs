//! Damaged and overreaching files end in a result or in one line of error, quickly.

use std::{
    fs,
    io::Write,
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use rayon::prelude::*;

use crate::common::{command, stderr};

/// How the program reports a panic that it caught in its own code, and not in a library's.
const OUR_PANIC: &str = "a bug in smooth-tui";

/// Runs `info` on `bytes`, and returns the error, if there is one.
fn outcome(bytes: &[u8], what: &str) -> Option<String> {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("input"), bytes).unwrap();
    let mut child = command(scratch.path(), "info input").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(20);
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    let output = child.wait_with_output().unwrap();
    let text = stderr(&output);
    let errors: Vec<&str> = text.lines().filter(|line| !line.starts_with("note: ")).collect();
    match (output.status.code(), &errors[..]) {
        (Some(0), []) => None,
        (Some(2), [line]) if line.starts_with("error: ") && !line.contains(OUR_PANIC) => Some(line.to_string()),
        _ => panic!("{what}: {}: {text}", output.status),
    }
}

/// The files of a folder in tests, without the scripts that made them.
fn inputs(folder: &str) -> Vec<(String, Vec<u8>)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap().flatten();
    let files = entries.filter(|entry| entry.path().is_file() && entry.path().extension() != Some("py".as_ref()));
    files.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn a_file_cut_short_is_refused() {
    inputs("inputs").par_iter().for_each(|(name, bytes)| {
        assert_eq!(outcome(bytes, name), None);
        for len in (0..12).map(|twelfths| bytes.len() * twelfths / 12) {
            let error = outcome(&bytes[..len], &format!("{name} cut to {len}"));
            // A table can end after any row, a PNG's pixels before its last chunk, and FITS in its padding.
            let may_be_whole = name.ends_with(".csv")
                || len > bytes.len() / 2 && [".png", ".fits", ".tif"].iter().any(|end| name.ends_with(end));
            assert!(error.is_some() || may_be_whole, "{name} cut to {len} bytes was accepted");
        }
    });
}

#[test]
fn corruption_never_panics_or_hangs() {
    [inputs("inputs"), inputs("inputs/quirks")].concat().par_iter().for_each(|(name, bytes)| {
        let mut state = 0x9e37_79b9_7f4a_7c15_u64;
        let mut random = |below: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % below
        };
        // Padding is not worth damaging.
        let places: Vec<usize> =
            (3..bytes.len()).filter(|&i| bytes[i - 3..=i].iter().any(|byte| !b"\0 ".contains(byte))).collect();
        for round in 0..40 {
            let mut damaged = bytes.clone();
            for _ in 0..=random(3) {
                damaged[places[random(places.len())]] = [0, 0xff, 0x7f, b'9', random(256) as u8][random(5)];
            }
            outcome(&damaged, &format!("{name}, round {round}"));
        }
    });
}

fn npy(shape: &str) -> Vec<u8> {
    let header = format!("{:<117}\n", format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &[0; 72]].concat()
}

fn zip(member: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(vec![]));
    archive.start_file("a.npy", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(member).unwrap();
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_small_file_cannot_claim_much() {
    let fits = ["SIMPLE  = T", "BITPIX  = -32", "NAXIS   = 2", "NAXIS1  = 100000", "NAXIS2  = 100000", "END"];
    let mut zeros = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
    zeros.write_all(&vec![0; 1 << 20]).unwrap();
    for (bytes, cause) in [
        (npy("(1000000, 1000000)"), "too large"),
        (npy("(100000, 100000)"), "truncated"),
        (npy("(4000000000, 4000000000, 9, 9)"), "too large"),
        (zip(&npy("(100000, 100000)")), "truncated"),
        (zip(&[npy("(3, 6)"), vec![0; 1 << 20]].concat()), "unpacks to more than"),
        (zeros.finish().unwrap().repeat(1000), "not in a known format"),
        (b"ncols 1000000\nnrows 1000000\n1 2 3".to_vec(), "too large"),
        (b"ncols 100000\nnrows 100000\n1 2 3".to_vec(), "truncated"),
        (format!("{:<2880}", fits.map(|card| format!("{card:<80}")).concat()).into_bytes(), "truncated"),
        (vec![b'1'; (64 << 20) + 1], "line 1 is longer than the limit"),
    ] {
        let error = outcome(&bytes, cause).unwrap_or_default();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}
