//! The value of `--slice`, and what it picks from a variable.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};

use super::model::{Dimension, Pick, Take, Variable};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SliceChoice {
    /// Every slice, however many dimensions there are.
    All,
    /// One for each dimension. Those of length 1, and a colour channel, may be left out.
    Each(Vec<Indices>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indices {
    One(usize),
    /// From the first, up to but without the second, or else to the end.
    Range(usize, Option<usize>),
    /// In place of a colour picture's channel.
    Luma,
}

impl SliceChoice {
    pub fn at(index: Vec<usize>) -> Self {
        Self::Each(index.into_iter().map(Indices::One).collect())
    }

    /// Whether it asks for a range of any dimension.
    pub fn is_stack(&self) -> bool {
        !matches!(self, Self::Each(each) if each.iter().all(|indices| !matches!(indices, Indices::Range(..))))
    }

    pub fn names_luma(&self) -> bool {
        matches!(self, Self::Each(each) if each.last() == Some(&Indices::Luma))
    }

    pub(super) fn pick(&self, variable: &Variable) -> Result<Pick> {
        let Self::Each(given) = self else { return Ok(Pick::all(variable)) };
        let (all, given) = match given.split_last() {
            Some((Indices::Luma, before)) => {
                ensure!(variable.is_colour, "it is no colour picture, and has no luma");
                (variable.stacked_dimensions(), before)
            }
            _ => (&variable.dimensions[..], &given[..]),
        };
        if variable.slices() == 1 && given.len() != all.len() {
            let is_first = |indices: &Indices| matches!(indices, Indices::One(0) | Indices::Range(0, None | Some(1)));
            ensure!(given.iter().all(is_first), "it has only one slice, number 0");
            return Ok(Pick::one(vec![0; all.len()]));
        }
        let without_channel = variable.is_colour.then(|| variable.stacked_dimensions());
        for dimensions in [Some(all), without_channel].into_iter().flatten() {
            let long = dimensions.iter().filter(|dimension| dimension.len > 1).count();
            if given.len() == dimensions.len() || given.len() == long {
                let mut rest = given.iter();
                let take = |dimension: &Dimension| {
                    let is_given = dimension.len > 1 || given.len() > long;
                    is_given.then(|| rest.next()).flatten().map_or(Ok(Take::At(0)), |indices| indices.of(dimension))
                };
                return dimensions.iter().map(take).collect::<Result<_>>().map(Pick);
            }
        }
        bail!("expected {}", expected(all))
    }
}

impl Indices {
    fn of(self, Dimension { name, len, .. }: &Dimension) -> Result<Take> {
        let take = match self {
            Self::Luma => bail!("luma stands last, in place of the channel"),
            Self::One(index) => Take::At(index.min(*len)),
            Self::Range(start, end) => Take::Range(start..end.unwrap_or(*len)),
        };
        ensure!(take.range().start < *len && take.range().end <= *len, "{name} runs from 0 to {}", len - 1);
        Ok(take)
    }

    fn parse(text: &str) -> Option<Self> {
        let bound = |text: &str| if text.trim().is_empty() { Some(None) } else { text.trim().parse().ok().map(Some) };
        match text.split_once(':') {
            _ if text.trim().eq_ignore_ascii_case("all") => Some(Self::Range(0, None)),
            _ if text.trim().eq_ignore_ascii_case("luma") => Some(Self::Luma),
            Some((start, end)) => Some(Self::Range(bound(start)?.unwrap_or(0), bound(end)?)),
            None => bound(text)?.map(Self::One),
        }
    }
}

/// Such as `I,J (time 0 to 9, level 0 to 1)`.
pub fn expected(dimensions: &[Dimension]) -> String {
    let open = || dimensions.iter().filter(|dimension| dimension.len > 1);
    let letters: Vec<String> = ('I'..='Z').take(open().count()).map(String::from).collect();
    let spans: Vec<String> = open().map(|dimension| format!("{} 0 to {}", dimension.name, dimension.len - 1)).collect();
    format!("{} ({})", letters.join(","), spans.join(", "))
}

impl FromStr for SliceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        let each: Option<Vec<Indices>> = text.split(',').map(Indices::parse).collect();
        let each =
            each.context("expected `all`, `luma`, or indices from 0 and ranges, such as 3,1 or all,0 or 10:20")?;
        for indices in &each {
            let is_empty = matches!(indices, Indices::Range(start, Some(end)) if start >= end);
            ensure!(!is_empty, "the range {indices} is empty: it runs up to, but without, its second number");
        }
        Ok(Self::Each(each))
    }
}

impl fmt::Display for Indices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Luma => write!(f, "luma"),
            Self::One(index) => write!(f, "{index}"),
            Self::Range(0, None) => write!(f, "all"),
            Self::Range(start, None) => write!(f, "{start}:"),
            Self::Range(start, Some(end)) => write!(f, "{start}:{end}"),
        }
    }
}

impl fmt::Display for SliceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => write!(f, "all"),
            Self::Each(each) => write!(f, "{}", each.iter().map(Indices::to_string).collect::<Vec<_>>().join(",")),
        }
    }
}
