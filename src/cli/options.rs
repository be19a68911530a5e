//! The options that say how to smooth, shared by the TUI and `run`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::request::{RequestArgs, Takes};
use crate::engine::request::Request;
use crate::format::wgsl;

#[derive(clap::Args)]
pub struct SmoothingArgs {
    #[command(flatten)]
    pub given: RequestArgs<Self>,

    /// Step with your own kernel; `smooth-tui kernel new` writes one to start from
    #[arg(long, value_name = "FILE.wgsl", conflicts_with = "workgroup", help_heading = "Computing")]
    pub kernel: Option<PathBuf>,

    /// Size of a GPU workgroup, for the roundtrip, naive and tiled kernels
    #[arg(long, value_name = "WxH", value_parser = workgroup, help_heading = "Computing")]
    pub workgroup: Option<[u32; 2]>,

    /// Verify against a plain f64 computation on the CPU
    #[arg(long, help_heading = "Computing")]
    pub check: bool,

    /// The error that a check allows, relative to max|f| [default: the bound that the manual gives for the run]
    #[arg(long, value_name = "T", value_parser = non_negative, allow_negative_numbers = true, help_heading = "Computing")]
    pub tolerance: Option<f64>,
}

impl Takes for SmoothingArgs {
    fn takes(_option: &str) -> bool {
        true
    }
}

impl SmoothingArgs {
    /// Returns the request, after reading the file of `--kernel` into it.
    pub fn request(&self) -> Result<Request> {
        Ok(Request { kernel: self.kernel.as_deref().map(wgsl::read_kernel).transpose()?, ..self.given.request.clone() })
    }
}

pub fn workgroup(text: &str) -> Result<[u32; 2]> {
    let sides = text.split_once(['x', 'X', '×']).and_then(|(x, y)| Some([x.parse().ok()?, y.parse().ok()?]));
    let fits = |&[x, y]: &[u32; 2]| (1..=1024).contains(&x.saturating_mul(y));
    sides.filter(fits).context("expected WIDTHxHEIGHT with 1 to 1024 invocations in all, such as 32x8")
}

pub fn non_negative(text: &str) -> Result<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0).context("expected a number, 0 or more")
}

/// A size such as `512M` or `4G`, in powers of 1024.
pub fn bytes(text: &str) -> Result<u64> {
    let upper = text.trim().to_uppercase();
    let size = upper.strip_suffix("IB").or(upper.strip_suffix('B')).unwrap_or(&upper);
    let scaled = (1..).zip(['K', 'M', 'G', 'T']).find_map(|(power, unit)| Some((size.strip_suffix(unit)?, power)));
    let (count, power) = scaled.unwrap_or((size, 0));
    let count =
        non_negative(count.trim()).ok().filter(|&count| count > 0.0).context("expected a size such as 512M or 4G")?;
    Ok((count * 1024f64.powi(power)) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_their_usual_spellings() {
        assert_eq!(
            ["512M", "4g", "1.5GiB", "64 kB", "1000"].map(|text| bytes(text).unwrap()),
            [1 << 29, 1 << 32, 3 << 29, 1 << 16, 1000]
        );
        assert!(["", "M", "-1G", "4X"].iter().all(|text| bytes(text).is_err()));
    }
}
