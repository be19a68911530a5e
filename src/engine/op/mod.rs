//! Operators: what one iteration computes.
//!
//! Each has a folder with its weights, its CPU and GPU kernels, its `f64` reference and its cost. The rest of the
//! engine knows it only as a [`Program`], by its [`Properties`].

pub mod beam;
mod bilateral;
pub mod blocks;
mod chain;
pub mod composed;
#[cfg(feature = "python")]
pub mod derivatives;
pub mod differences;
pub mod diffusion;
pub mod inpaint;
mod line;
mod list;
mod missing;
mod one_pass;
mod operator;
mod pointwise;
mod properties;
mod reordered;
mod spec;
pub mod sphere;
pub mod stencil;
mod steps;
mod sums;
mod taps;
mod uneven;
pub mod variance;
mod volume;
pub mod weighted;
pub mod wgsl;

pub use line::Line;
pub use list::build;
pub use missing::Missing;
pub use one_pass::{Ends, OnePass};
pub use operator::{Leap, Operator, Program, Site, Slices, Workload};
pub use properties::{Profile, Properties};
pub use reordered::Reordered;
pub use spec::Spec;
pub use steps::{Credit, FEW_ITERATIONS, Kernel, LeapEnd, Mode, SeriesWatch, Steps};
#[cfg(feature = "program")]
pub use sums::Sums;
pub use taps::{FWHM_PER_SIGMA, Taps};
pub use uneven::{Cutoff, UnevenTaps};
pub use volume::{Lead, Strided, Volume};
