//! What the tests of the built program share.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_smooth-tui");

/// The program, to be run in `dir` with `args` split as a shell would.
pub fn command(dir: &Path, args: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.current_dir(dir).args(shlex::split(args).expect("balanced quotes"));
    command
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Runs a command that must succeed, and returns its stdout.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} ended with {}: {}", output.status, stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}

pub fn json(command: &mut Command) -> Value {
    serde_json::from_str(&succeed(command.arg("--json"))).unwrap()
}

/// Runs a command that must end with status 2, and returns its stderr.
pub fn refuse(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{command:?}: {}", stderr(&output));
    stderr(&output)
}

/// Says what is skipped, past the test harness's capture of `eprintln!`.
#[expect(clippy::explicit_write)]
pub fn skip(why: &str) {
    use std::io::Write;
    writeln!(std::io::stderr(), "skipped: {why}").unwrap();
}

/// The kind of device that `--device gpu` takes, or `cpu` if there is no adapter. In CI there must be one.
static FIRST_DEVICE: LazyLock<Value> = LazyLock::new(|| {
    let kind = json(&mut command(Path::new("."), "devices"))["devices"][0]["kind"].take();
    if kind == "cpu" {
        assert!(std::env::var_os("CI").is_none(), "CI needs a wgpu adapter, such as lavapipe");
        skip("the GPU cases, since there is no wgpu adapter");
    }
    kind
});

pub fn has_gpu() -> bool {
    *FIRST_DEVICE != "cpu"
}

/// Whether the adapter that `--device gpu` takes is one that runs on the CPU.
pub fn has_only_software_gpu() -> bool {
    let is_software = *FIRST_DEVICE == "software";
    if !is_software {
        skip("a case that is only for a software adapter");
    }
    is_software
}

/// The values of `--device` to test.
pub fn devices() -> &'static [&'static str] {
    if has_gpu() { &["cpu", "gpu"] } else { &["cpu"] }
}

/// A file or folder in tests/inputs.
pub fn input(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs").join(name)
}

/// The folder of sample data beside the checkout, where there is one.
pub fn shared() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    if !folder.is_dir() {
        skip("the sample data, since there is no ../shared");
        return None;
    }
    Some(folder)
}

/// The names in `dir`, sorted.
pub fn files_in(dir: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(dir).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// The shape and the values of a .npy file of floats.
pub fn read_npy(path: &Path) -> (Vec<u64>, Vec<f32>) {
    let file = npyz::NpyFile::new(std::io::BufReader::new(std::fs::File::open(path).unwrap())).unwrap();
    let shape = file.shape().to_vec();
    match file.try_data::<f64>() {
        Ok(values) => (shape, values.map(|value| value.unwrap() as f32).collect()),
        Err(file) => (shape, file.into_vec().unwrap()),
    }
}

pub fn write_npy(path: &Path, shape: &[u64], values: &[f32]) {
    write_npy_of(path, shape, values);
}

pub fn write_npy_of<T: npyz::AutoSerialize + Copy>(path: &Path, shape: &[u64], values: &[T]) {
    use npyz::WriterBuilder;
    let file = std::io::BufWriter::new(std::fs::File::create(path).unwrap());
    let mut writer = npyz::WriteOptions::new().default_dtype().shape(shape).writer(file).begin_nd().unwrap();
    writer.extend(values.iter().copied()).unwrap();
    writer.finish().unwrap();
}
