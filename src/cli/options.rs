//! The options that say how to smooth, shared by the TUI and `run`.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;

use super::dimensions::{Dimensions, PerAxis, PerDimension, Sorted};
use crate::{
    engine::{
        self, Settings, Strategy,
        custom::UserKernel,
        device::DeviceChoice,
        domain::{Geo, Width},
        limits::{MAX_ITERATIONS, MAX_RADIUS},
        op::{Boundary, FWHM_PER_SIGMA, Lead, Missing, Recipe, StencilKind, Volume, in_cells},
        text::printable,
    },
    format::{Leading, Selection, SliceChoice, wgsl},
};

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

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = SMOOTHING_HEADING)]
pub struct SmoothingArgs {
    /// Width of one iteration, in cells or with a unit (5km, 0.5deg, 3arcsec); per axis as x=2,y=0, and along
    /// a leading dimension by its name, as in z=0.5um or x=0,y=0,time=3
    /// [default: 0.707, the 5×5 stencil]
    #[arg(long, value_name = "S", value_parser = |text: &str| PerDimension::parse(text, width), allow_hyphen_values = true)]
    pub sigma: Option<PerDimension<Width>>,

    /// The width as full width at half maximum, which is 2.355 σ
    #[arg(long, value_name = "F", value_parser = |text: &str| PerDimension::parse(text, width), allow_hyphen_values = true, conflicts_with = "sigma")]
    pub fwhm: Option<PerDimension<Width>>,

    /// Where the Gaussian is cut off, in the same forms [default: 4 σ, or 2 without --sigma]
    #[arg(long, value_name = "R", value_parser = |text: &str| PerDimension::parse(text, width), allow_hyphen_values = true)]
    pub radius: Option<PerDimension<Width>>,

    #[arg(long, value_name = "B", value_parser = |text: &str| PerDimension::parse(text, boundary), help = BOUNDARY_HELP)]
    pub boundary: Option<PerDimension<Boundary>>,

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
    /// A dimension's name means every slice, where `--slice` does not say which.
    pub fn imply_slices(&self, slice: &mut Option<SliceChoice>) {
        if self.names_a_dimension() {
            slice.get_or_insert(SliceChoice::All);
        }
    }

    pub fn names_a_dimension(&self) -> bool {
        self.fwhm.as_ref().or(self.sigma.as_ref()).is_some_and(PerDimension::names_a_dimension)
    }

    /// `--sigma` or `--fwhm`, as it was given.
    pub fn widths(&self, dimensions: &Dimensions) -> Result<Sorted<'_, Width>> {
        dimensions.sort(self.fwhm.as_ref().or(self.sigma.as_ref()), width).context(self.width_flag().0)
    }

    /// With the σ that a width of 1 means.
    fn width_flag(&self) -> (&'static str, f64) {
        if self.fwhm.is_some() { ("--fwhm", FWHM_PER_SIGMA.recip()) } else { ("--sigma", 1.0) }
    }

    /// The smoothing of `selection`, and what the user should know.
    pub fn recipe(&self, selection: &Selection, dimensions: &Dimensions) -> Result<(Recipe, Vec<String>)> {
        let geo = &selection.geo()?;
        let is_pattern = selection.dataset().origin().is_pattern();
        let (flag, sigma_per_unit) = self.width_flag();
        let widths = self.widths(dimensions)?;
        let radii = dimensions.sort(self.radius.as_ref(), width).context("--radius")?;
        let boundaries = dimensions.sort(self.boundary.as_ref(), self::boundary).context("--boundary")?;
        let has_width = self.sigma.is_some() || self.fwhm.is_some() || self.radius.is_some();
        ensure!(
            self.stencil != StencilKind::Laplace || !has_width,
            "--stencil laplace has no width: leave out --sigma, --fwhm and --radius"
        );
        let (radius, about_radius) = in_cells(radii.map, geo).context("--radius")?;
        let radius = radius.map(|cells| Some(cells?.round() as usize));
        ensure!(radius.all(|radius| radius.unwrap_or(0) <= MAX_RADIUS), "--radius may be {MAX_RADIUS} cells at most");
        let usual = if is_pattern || self.kernel.is_some() { Boundary::Fixed } else { Boundary::Reflect };
        let recipe = Recipe { stencil: self.stencil, radius, missing: self.missing, ..Recipe::standard(usual) };
        let sigma = widths.map.map(|width| Some(width?.times(sigma_per_unit)));
        let (recipe, mut notices) = with_sigma(recipe, sigma, geo).context(flag)?;
        let unsaid: Vec<String> = about_radius.into_iter().filter(|notice| !notices.contains(notice)).collect();
        notices.extend(unsaid);
        notices.extend(widths.notices);

        let given = boundaries.map;
        let boundary = given.zip(recipe.default_boundary(usual)).map(|(given, default)| given.unwrap_or(default));
        let meets_the_seam = given.x.is_none() && boundary.x != Boundary::Wrap && recipe.sigma.x != Some(0.0);
        if geo.is_global() && meets_the_seam && self.kernel.is_none() {
            notices.push(SEAM_NOTICE.to_owned());
        }

        let lead = |(axis, dimension): (usize, &Leading)| {
            let sigma = in_slices(widths.leading[axis], dimension).context(flag)?.map(|width| width * sigma_per_unit);
            let radius = in_slices(radii.leading[axis], dimension).context("--radius")?;
            let name = widths.leading[axis].or(radii.leading[axis]).map_or(&*dimension.name, |(name, _)| name);
            ensure!(radius.is_none() || sigma.is_some(), "--radius names {name}, which is given no width");
            let edge = boundaries.leading[axis].map_or(Ok(Boundary::Reflect), |(_, edge)| self::boundary(edge));
            let radius = radius.map(|radius| radius.round() as usize);
            Ok(Lead::new(name, dimension.len, sigma.unwrap_or(0.0), radius, edge.context("--boundary")?)?)
        };
        let leads: Vec<Lead> = dimensions.leading.iter().enumerate().map(lead).collect::<Result<_>>()?;
        notices
            .extend(dimensions.leading.iter().zip(&leads).filter_map(|(dimension, lead)| dimension.notice(lead.sigma)));
        let volume = Volume::new(selection.shape().rows, leads);
        if volume.is_some() && sigma.all(Option::is_none) {
            notices.push(format!("x and y keep their default width; add x=0,y=0 to {flag} to leave them alone"));
        }
        let recipe = Recipe { boundary, volume, ..recipe };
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

/// A width along a leading dimension, from the name and the value that were typed.
fn in_slices(given: Option<(&str, &str)>, dimension: &Leading) -> Result<Option<f64>> {
    let Some((name, text)) = given else { return Ok(None) };
    let slices = dimension.slices_in(text).with_context(|| format!("{name}={text}"))?;
    ensure!(
        dimension.len > 1 || slices == 0.0,
        "{name} is {}, of which there is only one slice to smooth along; see `info`, and --slice",
        printable(&dimension.name)
    );
    Ok(Some(slices))
}

fn width(text: &str) -> Result<Width> {
    Width::from_str(text).map_err(|error| anyhow!("{error}"))
}

fn boundary(name: &str) -> Result<Boundary> {
    let known = Boundary::ALL.map(Boundary::name).join(", ");
    Boundary::from_str(name, true).map_err(|_| anyhow!("'{name}' is no boundary; choose from {known}"))
}

/// Along x and y alone.
pub fn widths(text: &str) -> Result<PerAxis<Width>> {
    PerDimension::parse(text, width)?.on_the_map()
}

/// Along x and y alone.
pub fn boundaries(text: &str) -> Result<PerAxis<Boundary>> {
    PerDimension::parse(text, boundary)?.on_the_map()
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
    use crate::engine::field::Axes;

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
