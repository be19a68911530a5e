//! The options of `run`.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, bail, ensure};

use crate::cli::input::InputArgs;
use crate::cli::options::{self, SmoothingArgs};
use crate::engine::request::Request;
use crate::format::{Choice, Compression, Dtype, is_same_file, keeps_colours};
use crate::report::color::GivenLook;

const EXAMPLES: &str = "\
Examples:
  smooth-tui run dem.tif --sigma 90m -o smooth.tif
  smooth-tui run sst.nc --field sst --slice all -n 20 --boundary x=wrap -o smooth.nc
  smooth-tui run dem.tif --sigma 500m --result removed --cog --compress deflate -o relief.tif
  smooth-tui run days/*.nc --field u,v --keep-rest --dtype same -o smooth/
  smooth-tui run tiles/*.tif --inpaint all --sigma 4m --result slope -o slope/
  smooth-tui run sst.nc --slice all --sigma 25km --result gradient --coarsen 4 -o fronts.nc
  smooth-tui run cube.fits --slice all --beam common -o common.fits
  smooth-tui run image.fits --field all --sigma 1.5 --background 25 -o sources.fits
  smooth-tui run --pattern noise --size 4096 -n 1000 --check --profile
  smooth-tui run --pattern plate --size 256 --stencil laplace --until 1e-6 --png plate.png
  smooth-tui run mosaic.npy -n 100 --memory 2G -o smooth.npy";

/// Smooth a field without a screen
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RunArgs {
    /// Write the result as .npy, .npz, .csv, .tsv, .txt, .asc, .tif, .nc, .fits or .png; - is .npy on standard output,
    /// and DIR/ takes outputs with the names of their inputs
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,

    /// Smooth a window, or each of several adjoining files, as a field of its own
    #[arg(long, help_heading = "Input")]
    pub apart: bool,
    /// Allow writing over the input
    #[arg(long)]
    pub force: bool,

    /// Copy the input's other variables, groups, extensions and display settings into the output
    #[arg(long, requires = "output", help_heading = "Storage")]
    pub keep_rest: bool,

    /// The type of the values that are written [default: f32; f64 for float64, and where f32 would flatten the values]
    #[arg(long, value_enum, requires = "output", help_heading = "Storage")]
    pub dtype: Option<Dtype>,

    /// For TIFF, NetCDF and .npz [default: none, unless a compressed input is replaced]
    #[arg(long, value_enum, requires = "output", help_heading = "Storage")]
    pub compress: Option<Compression>,

    /// Write a Cloud Optimized GeoTIFF, with tiles and overviews
    #[arg(long, requires = "output", help_heading = "Storage")]
    pub cog: bool,

    /// Draw the field before and after
    #[arg(long, value_name = "OUT")]
    pub png: Option<PathBuf>,

    /// Draw the smoothing as an animation, whatever --result is
    #[arg(long, value_name = "OUT")]
    pub gif: Option<PathBuf>,

    /// Stream the field in bands so as to stay under SIZE, such as 512M or 4G
    #[arg(long, value_name = "SIZE", value_parser = options::bytes)]
    pub memory: Option<u64>,

    /// Print one JSON object in place of the summary
    #[arg(long)]
    pub json: bool,

    /// Print where the time went, and what to try
    #[arg(long)]
    pub profile: bool,

    /// Write the totals of each kernel, transfer and host phase as CSV
    #[arg(long, value_name = "OUT.csv")]
    pub stats: Option<PathBuf>,

    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "OUT.json")]
    pub trace: Option<PathBuf>,

    #[command(flatten)]
    pub color: GivenLook,

    #[command(flatten)]
    pub input: InputArgs,

    /// More files, each smoothed in the same way
    #[arg(value_name = "MORE", value_hint = clap::ValueHint::FilePath, help_heading = None)]
    pub more_files: Vec<PathBuf>,

    #[command(flatten)]
    pub smoothing: SmoothingArgs,

    /// The command line before the first input file, and after it without the others.
    #[arg(skip)]
    command: OnceLock<[String; 2]>,
}

impl RunArgs {
    /// Whether this is a run over many files. `-o DIR/` counts too, since a shell pattern may match only one file.
    pub fn is_of_many(&self) -> bool {
        !self.more_files.is_empty() || self.input.file.is_some() && self.writes_to_folder()
    }

    pub fn writes_to_folder(&self) -> bool {
        let is_folder =
            |path: &Path| path != "-" && path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        self.output.as_deref().is_some_and(is_folder)
    }

    pub fn writes_to_stdout(&self) -> bool {
        self.output.as_deref().is_some_and(|path| path == "-")
    }

    /// Whether a window or a tile is smoothed with the cells around it.
    pub fn reads_around(&self) -> bool {
        let request = &self.smoothing.given.request;
        !self.apart && (request.iterations != Some(0) || request.goes_beyond_a_mean())
    }

    /// How the cells of `input` are chosen, on their way to `output`.
    pub fn choice_for(&self, input: &Path, output: Option<&Path>) -> Choice {
        Choice {
            keeps_colours: output.is_some_and(keeps_colours),
            keeps_noise: self.keep_rest || output.is_some_and(|output| is_same_file(input, output)),
            ..self.input.choice.choice().under(&self.smoothing.given.request)
        }
    }

    /// This process's command with `input` as its only file, quoted for a shell.
    pub fn command_for(&self, input: Option<&Path>) -> String {
        let quote = |argument: &OsStr| {
            let text = argument.to_string_lossy();
            format!(" {}", shlex::try_quote(&text).unwrap_or(text.clone()))
        };
        let [before, after] = self.command.get_or_init(|| {
            let files: HashSet<&Path> = self.input.file.iter().chain(&self.more_files).map(PathBuf::as_path).collect();
            let (mut parts, mut part) = ([String::new(), String::new()], 0);
            for pair in crate::cli::invocation::arguments().windows(2) {
                let is_value = ["--mask", "--weights", "-o", "--output"].iter().any(|flag| pair[0] == *flag);
                if files.contains(Path::new(&pair[1])) && !is_value {
                    part = 1;
                } else {
                    parts[part] += &quote(&pair[1]);
                }
            }
            parts
        });
        format!("smooth-tui{before}{}{after}", input.map(|input| quote(input.as_os_str())).unwrap_or_default())
    }

    /// What is left of `--memory` for one file, since three of many are under way at a time.
    pub fn memory_for_file(&self) -> Option<u64> {
        self.memory.map(|cap| if self.is_of_many() { cap / 4 * 3 } else { cap })
    }

    /// `-o` has its own check against the input, which `--force` lifts.
    pub fn check_paths(&self) -> Result<()> {
        let named = [
            ("-o", &self.output),
            ("--png", &self.png),
            ("--gif", &self.gif),
            ("--stats", &self.stats),
            ("--trace", &self.trace),
        ];
        let named: Vec<(&str, &Path)> =
            named.into_iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?))).collect();
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        for (index, &(flag, path)) in named.iter().enumerate() {
            let over_input = self.input.file.as_deref().is_some_and(|input| is_same_file(input, path));
            ensure!(
                flag == "-o" || self.force || !over_input,
                "{flag} {} is the input; add --force to write over it",
                path.display()
            );
            let other_kind = path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case(&flag[2..]));
            ensure!(
                !(matches!(flag, "--png" | "--gif") && other_kind),
                "{flag} {}: the name must end in .{}",
                path.display(),
                &flag[2..]
            );
            if let Some((other, _)) = named[..index].iter().find(|(_, other)| absolute(other) == absolute(path)) {
                bail!("{other} and {flag} both name {}", path.display());
            }
        }
        Ok(())
    }

    /// The options that decide the result, as text that ranks can compare.
    pub fn work(&self) -> String {
        let SmoothingArgs { given, kernel, workgroup, check, tolerance } = &self.smoothing;
        let request = Request { device: None, ..given.request.clone() };
        let input = (self.input.pattern, &self.input.choice);
        format!(
            "{:?}",
            (request, kernel, workgroup, check, tolerance, input, self.memory, self.dtype, self.keep_rest, self.apart)
        )
    }
}
