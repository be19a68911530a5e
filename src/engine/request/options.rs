//! The options. Each is declared here once, for the command, the screen, Python and the library.

use std::sync::Arc;

use super::per_dimension::PerDimension;
use super::value::{BlockSide, Given, Product, StatedQuantity, StencilKind, TargetBeam, Value, VoidLimit};
use crate::engine::device::DeviceChoice;
use crate::engine::domain::{Domain, GivenWidth, Noise, Quantity};
use crate::engine::error::require;
use crate::engine::field::Boundary;
use crate::engine::op::Missing;
use crate::engine::op::wgsl::UserKernel;
use crate::engine::{Error, Result, Strategy};

type Widths = PerDimension<Option<GivenWidth>>;

/// What the command needs to know of an option.
#[cfg(feature = "program")]
pub struct Declaration {
    pub name: &'static str,
    /// What its value is called in the help.
    pub placeholder: &'static str,
    pub help: &'static [&'static str],
    pub choices: fn() -> Vec<(&'static str, &'static str)>,
}

/// Makes [`Request`] and [`OPTIONS`]. An option's doc comment is its help.
macro_rules! options {
    ($($(#[doc = $help:literal])* $name:ident $placeholder:literal: $type:ty,)*) => {
        /// The options as plain data. `None` is one that was not given.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Request {
            $(pub $name: Option<$type>,)*
            /// A user's kernel, which the front end has read.
            pub kernel: Option<Arc<UserKernel>>,
            pub spelling: Spelling,
            /// Whether `sigma` stands for another request's `background`, and is called so in refusals.
            pub is_for_background: bool,
        }

        #[cfg(feature = "program")]
        pub const OPTIONS: &[Declaration] = &[$(
            Declaration { name: stringify!($name), placeholder: $placeholder, help: &[$($help),*], choices: <$type>::choices },
        )*];

        impl Request {
            /// Gives the option `name` a value. An error does not name the option.
            pub fn set(&mut self, name: &str, given: &Given) -> Result<()> {
                match (name, given) {
                    $((stringify!($name), Given::Text(text)) => self.$name = Some(Value::parse(text)?),)*
                    $((stringify!($name), Given::Each(each)) => self.$name = Some(Value::parse_each(each)?),)*
                    _ => return Err(Error::invalid("there is no such option")),
                }
                Ok(())
            }

            /// Takes the option `name` away again.
            #[cfg(feature = "program")]
            pub fn unset(&mut self, name: &str) {
                $(self.$name.take_if(|_| name == stringify!($name));)*
            }

            /// The options that were given, as [`set`](Self::set) takes them.
            #[cfg(feature = "program")]
            pub fn entries(&self) -> Vec<(&'static str, Given)> {
                [$(self.$name.as_ref().map(|value| (stringify!($name), value.given())),)*].into_iter().flatten().collect()
            }
        }
    };
}

options! {
    /// Width of one iteration, in cells or with a unit (5km, 0.5deg, 3arcsec); or for the axes that it names,
    /// as in x=2 or x=300km,y=300km,time=5d [default: 0.707, the 5×5 stencil]
    sigma "S": Widths,
    /// The width as full width at half maximum, which is 2.355 σ
    fwhm "F": Widths,
    /// In place of a width: bring each plane of a sky to this beam, as in 7arcsec or 9arcsec,6arcsec,70deg;
    /// common is the smallest that all can reach
    beam "BEAM": TargetBeam,
    /// The operator [default: gaussian]
    stencil "STENCIL": StencilKind,
    /// Keep steps higher than H, in the field's units: a bilateral filter
    preserve "H": f64,
    /// Where the Gaussian is cut off, in the same forms as the width [default: 4 σ, or 2 without --sigma]
    radius "R": Widths,
    /// What lies beyond the edges; per axis as x=wrap,y=reflect
    /// [default: fixed for patterns and with --kernel, reflect for files; a length wraps round a globe]
    ///   fixed    cells within the radius of the edge keep their values
    ///   reflect  d c b a | a b c d
    ///   mirror     d c b | a b c d
    ///   nearest  a a a a | a b c d
    ///   wrap     a b c d | a b c d
    ///   zero     0 0 0 0 | a b c d
    boundary "B": PerDimension<Boundary>,
    /// How missing cells are treated [default: normalize]
    missing "RULE": Missing,
    /// What the chosen fields are [default: what the file says]
    quantity "KIND": StatedQuantity,
    /// Iterations; 0 leaves the smoothing out, and by itself only converts [default: 1]
    iterations "N": u64,
    /// Stop once no cell changes by TOL in one iteration; -n is then the cap [default cap: 1000000]
    until "TOL": f64,
    /// First fill every void, or those of at most so many cells, smoothly from their rims
    inpaint "all|CELLS": VoidLimit,
    /// Take the input, smoothed once at this σ, from the result: a band-pass. S has the forms of --sigma
    background "S": Widths,
    /// What to make of the smoothed field [default: smooth]
    result "RESULT": Product,
    /// Last, take the means of blocks of K×K cells, by area; per axis as x=4,y=2
    coarsen "K": PerDimension<BlockSide>,
    /// auto, cpu, gpu, or an index or a name from `smooth-tui devices` [default: auto]
    device "DEVICE": DeviceChoice,
    /// How iterations are computed [default: auto]
    strategy "STRATEGY": Strategy,
}

/// How the front end writes an option, so that refusals and notices can name it as the user would.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    /// As in `stencil="diffusion"`.
    #[default]
    Keyword,
    #[cfg(feature = "program")]
    Flag,
}

impl Request {
    /// A request with these options, for a front end that has keywords.
    pub fn of_keywords<'a>(entries: impl IntoIterator<Item = (&'a str, &'a Given)>) -> Result<Self> {
        let mut request = Self::default();
        for (name, given) in entries {
            request.set(name, given).map_err(|error| Error::invalid(format!("{name}: {error}")))?;
        }
        Ok(request)
    }

    /// `NAME`, `NAME=VALUE` or `NAME=DIMENSION=VALUE`, as the front end writes it.
    pub fn spell(&self, option: &str) -> String {
        match (self.spelling, &option.splitn(3, '=').collect::<Vec<_>>()[..]) {
            #[cfg(feature = "program")]
            (Spelling::Flag, _) => format!("--{}", option.replacen('=', " ", 1)),
            (_, [_, value]) if value.parse::<f64>().is_ok() => option.into(),
            (_, [name, value]) => format!("{name}={value:?}"),
            (_, [name, dimension, value]) => format!("{name}={{{dimension:?}: {value:?}}}"),
            _ => option.into(),
        }
    }

    /// What the values of `domain` are taken for.
    pub fn quantity_of(&self, domain: &Domain) -> Quantity {
        match self.quantity {
            None => domain.quantity.clone(),
            Some(StatedQuantity::Number) => Quantity::Number,
            Some(StatedQuantity::Direction) => Quantity::direction(domain.geo.units.as_deref()),
            Some(StatedQuantity::Variance) => Quantity::Noise(Noise::Variance),
            Some(StatedQuantity::Error) => Quantity::Noise(Noise::Error),
        }
    }

    /// `sigma` or `fwhm`, whichever was given.
    pub fn widths(&self) -> Option<&Widths> {
        self.fwhm.as_ref().or(self.sigma.as_ref())
    }

    /// Whether a width is given along a dimension other than x and y.
    #[cfg(feature = "program")]
    pub fn names_a_dimension(&self) -> bool {
        self.named_axes().iter().any(|name| !["x", "y", "X", "Y"].contains(&name.as_str()))
    }

    /// The names that widths are given for.
    #[cfg(feature = "program")]
    pub fn named_axes(&self) -> Vec<String> {
        let named = self.widths().into_iter().chain(&self.background).filter_map(|widths| match widths {
            PerDimension::Named(each) => Some(each),
            PerDimension::One(_) => None,
        });
        named.flatten().map(|(name, _)| name.clone()).collect()
    }

    /// The options that say what one iteration is.
    #[cfg(feature = "program")]
    pub fn of_one_iteration(&self) -> Self {
        Self { iterations: None, until: None, result: None, device: None, strategy: None, kernel: None, ..self.clone() }
    }

    pub fn ensure_strategy_suits_a_kernel(&self) -> Result<()> {
        let strategy = self.strategy.unwrap_or_default();
        let [kernel, given] = ["kernel", &format!("strategy={strategy}")].map(|option| self.spell(option));
        require!(
            matches!(strategy, Strategy::Auto | Strategy::Roundtrip),
            "{kernel} takes the place of {given}; only roundtrip goes with it"
        );
        Ok(())
    }

    pub fn width_option(&self) -> &'static str {
        match self.fwhm {
            Some(_) => "fwhm",
            None if self.is_for_background => "background",
            None => "sigma",
        }
    }

    /// Whether it changes cells even with no iterations.
    pub fn goes_beyond_a_mean(&self) -> bool {
        self.inpaint.is_some()
            || self.background.is_some()
            || self.coarsen.is_some()
            || self.result.is_some_and(Product::is_derivative)
    }

    /// The request for the smoothing that `background` takes away.
    pub fn of_background(&self) -> Option<Self> {
        let stencil = self.stencil.filter(|&own| own == StencilKind::Diffusion);
        let sigma = Some(self.background.clone()?);
        Some(Self {
            sigma,
            stencil,
            is_for_background: true,
            fwhm: None,
            radius: None,
            preserve: None,
            beam: None,
            kernel: None,
            ..self.clone()
        })
    }
}
