//! A smoothing as a user states it, and the options that repeat it.

use std::fmt::Display;

use anyhow::{Result, ensure};

use super::{Axes, Boundary, Missing, Operator, Stencil, Taps};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum StencilKind {
    /// A Gaussian-weighted mean of the cells within the radius
    #[default]
    Gaussian,
    /// The mean of the four neighbours, which converges to a solution of Laplace's equation
    Laplace,
}

/// Widths are in cells; `None` stands for the default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recipe {
    pub stencil: StencilKind,
    pub sigma: Axes<Option<f64>>,
    pub radius: Axes<Option<usize>>,
    pub boundary: Axes<Boundary>,
    pub missing: Missing,
}

impl Recipe {
    /// The default 5×5 stencil.
    pub fn standard(boundary: Boundary) -> Self {
        Self {
            stencil: StencilKind::default(),
            sigma: Axes::default(),
            radius: Axes::default(),
            boundary: Axes::both(boundary),
            missing: Missing::default(),
        }
    }

    pub fn operator(&self) -> Result<Operator> {
        let stencil = match self.stencil {
            StencilKind::Gaussian => Stencil::Gaussian(Axes {
                x: Taps::gaussian(self.sigma.x, self.radius.x)?,
                y: Taps::gaussian(self.sigma.y, self.radius.y)?,
            }),
            StencilKind::Laplace => {
                ensure!(
                    self.sigma.all(Option::is_none) && self.radius.all(Option::is_none),
                    "--stencil laplace has no width: leave out --sigma, --fwhm and --radius"
                );
                Stencil::Laplace
            }
        };
        Ok(Operator { stencil, boundary: self.boundary, missing: self.missing })
    }

    /// Command-line options that give this recipe, unquoted. The boundary is always among them.
    pub fn arguments(&self) -> Vec<String> {
        let options = [
            ("--stencil", (self.stencil == StencilKind::Laplace).then(|| "laplace".to_owned())),
            ("--sigma", per_axis(self.sigma)),
            ("--radius", per_axis(self.radius)),
            ("--boundary", per_axis(self.boundary.map(|boundary| Some(boundary.name())))),
            ("--missing", (self.missing != Missing::default()).then(|| self.missing.name().to_owned())),
        ];
        options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten().collect()
    }
}

fn per_axis<T: Display + PartialEq>(values: Axes<Option<T>>) -> Option<String> {
    match (values.x, values.y) {
        (None, None) => None,
        (Some(x), Some(y)) if x == y => Some(x.to_string()),
        (Some(x), Some(y)) => Some(format!("x={x},y={y}")),
        (Some(x), None) => Some(format!("x={x}")),
        (None, Some(y)) => Some(format!("y={y}")),
    }
}
