//! A scratch copy of the inputs, and ways to look at what the program makes of them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{command, input, json, read_npy, refuse, stderr};

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for entry in fs::read_dir(input("quirks")).unwrap().flatten() {
            fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
        }
        Self(folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, args: &str) -> Command {
        command(self.0.path(), args)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// A file's bytes, as far as they are text.
    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into()
    }

    /// The notices of a run that succeeds.
    #[track_caller]
    pub fn run(&self, args: &str) -> String {
        let output = command(self.0.path(), &format!("run --device cpu {args}")).output().unwrap();
        assert!(output.status.success(), "{args}: {}", stderr(&output));
        stderr(&output)
    }

    #[track_caller]
    pub fn refusal(&self, args: &str) -> String {
        refuse(&mut command(self.0.path(), &format!("run --device cpu {args}")))
    }

    /// The cells that a run writes, with `None` for missing.
    #[track_caller]
    pub fn result(&self, args: &str) -> Vec<Option<f32>> {
        self.run(&format!("{args} -o result.npy"));
        read_npy(&self.path("result.npy")).1.into_iter().map(|value| (!value.is_nan()).then_some(value)).collect()
    }

    #[track_caller]
    pub fn cells(&self, args: &str) -> Vec<Option<f32>> {
        self.result(&format!("{args} -n 0"))
    }

    /// What `info` says of the first field.
    pub fn info(&self, args: &str) -> Value {
        json(&mut command(self.0.path(), &format!("info {args}")))["fields"][0].take()
    }
}

/// 10 r + c on 5 rows and 6 columns, and `plus`.
pub fn ramp(plus: f32) -> Vec<Option<f32>> {
    (0..30).map(|i| Some((10 * (i / 6) + i % 6) as f32 + plus)).collect()
}

/// The same without row 1, column 2.
pub fn holed(plus: f32) -> Vec<Option<f32>> {
    let mut cells = ramp(plus);
    cells[8] = None;
    cells
}

#[track_caller]
pub fn assert_near(found: &[Option<f32>], expected: &[Option<f32>], tolerance: f32) {
    let is_near = |pair: (&Option<f32>, &Option<f32>)| match pair {
        (Some(a), Some(b)) => (a - b).abs() <= tolerance,
        (a, b) => a == b,
    };
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?} is not {expected:?}");
}
