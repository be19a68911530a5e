//! Reading a user's kernel.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::engine::op::wgsl::{MAX_SOURCE_BYTES, UserKernel};

/// The text of a kernel, or enough of an overlong one to tell that it is.
pub fn read_source(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(4 * MAX_SOURCE_BYTES as u64).read_to_end(&mut bytes));
    read.with_context(|| match path.exists() {
        true => format!("cannot read {}", path.display()),
        false => format!("cannot read {} (`smooth-tui kernel new` writes a kernel to start from)", path.display()),
    })?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn read_kernel(path: &Path) -> Result<Arc<UserKernel>> {
    Ok(Arc::new(UserKernel::parse(&path.to_string_lossy(), &read_source(path)?)?))
}
