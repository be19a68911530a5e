//! The options that say how to smooth, shared by the TUI and `run`.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;

use crate::engine::{
    self, Settings, Strategy,
    custom::UserKernel,
    device::DeviceChoice,
    field::geo::{Geo, Width},
    limits::{MAX_ITERATIONS, MAX_RADIUS},
    operator::{Axes, Boundary, Missing, Recipe, StencilKind, in_cells},
};
use crate::format::wgsl;

/// A Gaussian's full width at half maximum, in σ: 2·√(2·ln 2).
const FWHM_PER_SIGMA: f64 = 2.354_820_045_030_949_3;

const BOUNDARY_HELP: &str = "\
What lies beyond the edges; per axis as x=wrap,y=reflect
[default: fixed for patterns and with --kernel, reflect for files; a length wraps round a globe]
  fixed    cells within the radius of the edge keep their values
  reflect  d c b a | a b c d
  mirror     d c b | a b c d
  nearest  a a a a | a b c d
  wrap     a b c d | a b c d
  zero     0 0 0 0 | a b c d";

pub const SEAM_NOTICE: &str = "this grid goes round the globe: --boundary x=wrap smooths across its seam";

/// The options under it say what is computed, and the others how.
pub const SMOOTHING_HEADING: &str = "Smoothing";

pub type PerAxis<T> = Axes<Option<T>>;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = SMOOTHING_HEADING)]
pub struct SmoothingArgs {
    /// Width of one iteration, in cells or with a unit (5km, 0.5deg, 3arcsec); per axis as x=2,y=0
    /// [default: 0.707, the 5×5 stencil]
    #[arg(long, value_name = "S", value_parser = widths, allow_hyphen_values = true)]
    pub sigma: Option<PerAxis<Width>>,

    /// The width as full width at half maximum, which is 2.355 σ
    #[arg(long, value_name = "F", value_parser = widths, allow_hyphen_values = true, conflicts_with = "sigma")]
    pub fwhm: Option<PerAxis<Width>>,

    /// Where the Gaussian is cut off, in the same forms [default: 4 σ, or 2 without --sigma]
    #[arg(long, value_name = "R", value_parser = widths, allow_hyphen_values = true)]
    pub radius: Option<PerAxis<Width>>,

    #[arg(long, value_name = "B", value_parser = boundaries, help = BOUNDARY_HELP)]
    pub boundary: Option<PerAxis<Boundary>>,

    /// How missing cells are treated
    #[arg(long, value_name = "RULE", value_enum, default_value_t)]
    pub missing: Missing,

    /// The operator
    #[arg(long, value_enum, default_value_t)]
    pub stencil: StencilKind,

    /// Stop once no cell changes by TOL in one iteration; -n is then the cap [default cap: 1000000]
    #[arg(long, value_name = "TOL", value_parser = positive, allow_negative_numbers = true)]
    pub until: Option<f64>,

    /// auto, cpu, gpu, or an index or a name from `smooth-tui devices`
    #[arg(long, default_value_t, help_heading = "Computing")]
    pub device: DeviceChoice,

    /// How iterations are computed
    #[arg(long, value_enum, default_value_t, help_heading = "Computing")]
    pub strategy: Strategy,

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

impl SmoothingArgs {
    /// The smoothing for a field that lies as `geo` says, and what the user should know.
    pub fn recipe(&self, geo: &Geo, is_pattern: bool) -> Result<(Recipe, Vec<String>)> {
        let has_width = self.sigma.or(self.fwhm).or(self.radius).is_some();
        ensure!(
            self.stencil != StencilKind::Laplace || !has_width,
            "--stencil laplace has no width: leave out --sigma, --fwhm and --radius"
        );
        let (radius, about_radius) = in_cells(self.radius.unwrap_or_default(), geo).context("--radius")?;
        let radius = radius.map(|cells| Some(cells?.round() as usize));
        ensure!(radius.all(|radius| radius.unwrap_or(0) <= MAX_RADIUS), "--radius may be {MAX_RADIUS} cells at most");
        let usual = if is_pattern || self.kernel.is_some() { Boundary::Fixed } else { Boundary::Reflect };
        let recipe = Recipe { stencil: self.stencil, radius, missing: self.missing, ..Recipe::standard(usual) };
        let (flag, sigma) = match self.fwhm {
            Some(fwhm) => ("--fwhm", fwhm.map(|fwhm| Some(fwhm?.times(FWHM_PER_SIGMA.recip())))),
            None => ("--sigma", self.sigma.unwrap_or_default()),
        };
        let (recipe, mut notices) = with_sigma(recipe, sigma, geo).context(flag)?;
        let unsaid: Vec<String> = about_radius.into_iter().filter(|notice| !notices.contains(notice)).collect();
        notices.extend(unsaid);

        let given = self.boundary.unwrap_or_default();
        let boundary = given.zip(recipe.default_boundary(usual)).map(|(given, default)| given.unwrap_or(default));
        if geo.is_global() && given.x.is_none() && boundary.x != Boundary::Wrap && self.kernel.is_none() {
            notices.push(SEAM_NOTICE.to_owned());
        }
        let recipe = Recipe { boundary, ..recipe };
        recipe.operator()?;
        Ok((recipe, notices))
    }

    pub fn settings(&self, recipe: &Recipe) -> Result<Settings> {
        let settings = Settings { workgroup: self.workgroup, ..Settings::new(recipe.operator()?, self.strategy) };
        Ok(settings.with_kernel(kernel(self.kernel.as_deref(), self.strategy)?))
    }
}

/// Reads the file of `--kernel`, if that was given.
pub fn kernel(path: Option<&Path>, strategy: Strategy) -> Result<Option<Arc<UserKernel>>> {
    path.map(|path| ensure_suits_a_kernel(strategy).and_then(|()| wgsl::read_kernel(path))).transpose()
}

pub fn ensure_suits_a_kernel(strategy: Strategy) -> Result<()> {
    ensure!(
        matches!(strategy, Strategy::Auto | Strategy::Roundtrip),
        "--kernel takes the place of --strategy {strategy}; only roundtrip goes with it"
    );
    Ok(())
}

/// [`Recipe::with_sigma`], with the option named where its refusal points to another stencil.
pub fn with_sigma(recipe: Recipe, sigma: PerAxis<Width>, geo: &Geo) -> Result<(Recipe, Vec<String>)> {
    let named =
        |error: engine::Error| anyhow!(error.to_string().replace("the diffusion stencil", "--stencil diffusion"));
    recipe.with_sigma(sigma, geo).map_err(named)
}

/// `VALUE` for both axes, or `x=VALUE`, `y=VALUE` or both with a comma between.
fn per_axis<T: Clone>(text: &str, parse: impl Fn(&str) -> Result<T>) -> Result<PerAxis<T>> {
    if !text.contains('=') {
        ensure!(!text.contains(','), "for two values name the axes, as in x=…,y=…; the decimal mark is a point");
        return Ok(Axes::both(Some(parse(text.trim())?)));
    }
    let mut axes = Axes { x: None, y: None };
    for part in text.split(',') {
        let (name, value) =
            part.split_once('=').with_context(|| format!("'{part}' names no axis; write x=… or y=…"))?;
        let axis = match name.trim() {
            "x" | "X" => &mut axes.x,
            "y" | "Y" => &mut axes.y,
            other => bail!("the axes are x and y, not '{other}'"),
        };
        ensure!(axis.replace(parse(value.trim())?).is_none(), "{} is given twice", name.trim());
    }
    Ok(axes)
}

pub fn widths(text: &str) -> Result<PerAxis<Width>> {
    per_axis(text, |width| Width::from_str(width).map_err(|error| anyhow!("{error}")))
}

pub fn boundaries(text: &str) -> Result<PerAxis<Boundary>> {
    per_axis(text, |name| {
        let known = Boundary::ALL.map(Boundary::name).join(", ");
        Boundary::from_str(name, true).map_err(|_| anyhow!("'{name}' is no boundary; choose from {known}"))
    })
}

pub fn workgroup(text: &str) -> Result<[u32; 2]> {
    let sides = text.split_once(['x', 'X', '×']).and_then(|(x, y)| Some([x.parse().ok()?, y.parse().ok()?]));
    let fits = |&[x, y]: &[u32; 2]| (1..=1024).contains(&x.saturating_mul(y));
    sides.filter(fits).context("expected WIDTHxHEIGHT with 1 to 1024 invocations in all, such as 32x8")
}

/// A count of iterations, which may be written as `1e6` or `1_000_000`.
pub fn iterations(text: &str) -> Result<u64> {
    let count = text.replace('_', "").parse().ok().filter(|count: &f64| count.fract() == 0.0);
    let allowed = count.filter(|count| (0.0..=MAX_ITERATIONS as f64).contains(count));
    Ok(allowed.with_context(|| format!("expected a whole number from 0 to {MAX_ITERATIONS}"))? as u64)
}

pub fn non_negative(text: &str) -> Result<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0).context("expected a number, 0 or more")
}

fn positive(text: &str) -> Result<f64> {
    non_negative(text).ok().filter(|&value| value > 0.0).context("expected a number above 0")
}

/// A size such as `512M` or `4G`, in powers of 1024.
pub fn bytes(text: &str) -> Result<u64> {
    let upper = text.trim().to_uppercase();
    let size = upper.strip_suffix("IB").or(upper.strip_suffix('B')).unwrap_or(&upper);
    let scaled = (1..).zip(['K', 'M', 'G', 'T']).find_map(|(power, unit)| Some((size.strip_suffix(unit)?, power)));
    let (count, power) = scaled.unwrap_or((size, 0));
    let count = positive(count.trim()).ok().context("expected a size such as 512M or 4G")?;
    Ok((count * 1024f64.powi(power)) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_counts_take_their_usual_spellings() {
        assert_eq!(
            ["512M", "4g", "1.5GiB", "64 kB", "1000"].map(|text| bytes(text).unwrap()),
            [1 << 29, 1 << 32, 3 << 29, 1 << 16, 1000]
        );
        assert_eq!(["0", "1e6", "1_000"].map(|text| iterations(text).unwrap()), [0, 1_000_000, 1000]);
        assert!(["", "M", "-1G", "4X"].iter().all(|text| bytes(text).is_err()));
        assert!(["-1", "1.5", "1e10", "nan"].iter().all(|text| iterations(text).is_err()));
    }

    #[test]
    fn an_axis_left_out_stays_unset() {
        assert_eq!(boundaries("y=WRAP").unwrap(), Axes { x: None, y: Some(Boundary::Wrap) });
        assert_eq!(boundaries("zero").unwrap(), Axes::both(Some(Boundary::Zero)));
        assert!(["x=wrap,x=zero", "z=wrap", "wrap,zero", "x=wrap,zero"].iter().all(|text| boundaries(text).is_err()));
    }
}
