//! Damaged and overreaching files end in a result or in one line of error, quickly.

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, iter, thread};

use crate::common::{command, input, refuse};

/// How the program reports a panic that it caught in its own code, and not in a library's.
const OUR_PANIC: &str = "a bug in smooth-tui";

/// Whether `bytes` can be read. Fails on a panic or a hang.
fn is_readable(bytes: &[u8], what: &str) -> bool {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("input");
    fs::write(&path, bytes).unwrap();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let error = smooth_tui::read_everything(path).err();
        let causes: Vec<String> =
            iter::successors(error.as_deref(), |&cause| cause.source()).map(ToString::to_string).collect();
        sender.send(causes)
    });
    let causes = receiver.recv_timeout(Duration::from_secs(20)).expect(what);
    assert!(!causes.concat().contains(OUR_PANIC), "{what}: {causes:?}");
    causes.is_empty()
}

/// The files of a folder in tests/inputs, without the scripts that made them.
fn inputs(folder: &str) -> Vec<(String, Vec<u8>)> {
    let entries = fs::read_dir(input(folder)).unwrap().flatten();
    let files = entries.filter(|entry| entry.path().is_file() && entry.path().extension() != Some("py".as_ref()));
    files.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn a_file_cut_short_is_refused() {
    for (name, bytes) in &inputs("") {
        assert!(is_readable(bytes, name), "{name}");
        for len in (0..12).map(|twelfths| bytes.len() * twelfths / 12) {
            let is_accepted = is_readable(&bytes[..len], &format!("{name} cut to {len}"));
            // A table can end after any row, a PNG's pixels before its last chunk, and FITS in its padding.
            let may_be_whole = name.ends_with(".csv")
                || len > bytes.len() / 2 && [".png", ".fits", ".tif"].iter().any(|end| name.ends_with(end));
            assert!(!is_accepted || may_be_whole, "{name} cut to {len} bytes was accepted");
        }
    }
}

#[test]
fn corruption_never_panics_or_hangs() {
    for (name, bytes) in &[inputs(""), inputs("quirks")].concat() {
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
            is_readable(&damaged, &format!("{name}, round {round}"));
        }
    }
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
    let scratch = tempfile::tempdir().unwrap();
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
        fs::write(scratch.path().join("input"), bytes).unwrap();
        let error = refuse(&mut command(scratch.path(), "info input"));
        assert!(error.contains(cause) && error.lines().count() == 1, "{cause}: {error}");
    }
}
