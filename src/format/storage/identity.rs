//! Whether two names lead to one file.

use std::path::Path;

/// Whether two paths lead to one existing file. `-` is standard input.
#[cfg(unix)]
pub fn is_same_file(input: &Path, output: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity =
        |path: &Path| path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
    let input = identity(if input == "-" { Path::new("/dev/stdin") } else { input });
    input.is_some() && input == identity(output)
}

/// Whether two paths lead to one existing file.
#[cfg(not(unix))]
pub fn is_same_file(input: &Path, output: &Path) -> bool {
    input.canonicalize().is_ok_and(|input| output.canonicalize().is_ok_and(|output| input == output))
}
