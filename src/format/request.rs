//! Resolving `--field` and `--slice` against what a file holds.

use std::{fmt, str::FromStr};

use anyhow::{Context, Error, Result, bail, ensure};

use super::{
    dataset::Dataset,
    model::{Dimension, Pick, Variable},
    selection::Selection,
};
use crate::engine::field::Window;

/// The value of `--slice`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SliceChoice {
    Index(Vec<usize>),
    All,
}

impl FromStr for SliceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        let index: Result<_, _> = text.split(',').map(|part| part.trim().parse()).collect();
        index.ok().map(Self::Index).context("expected `all`, or indices from 0, such as 3 or 3,1")
    }
}

impl fmt::Display for SliceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => write!(f, "all"),
            Self::Index(index) => write!(f, "{}", join(index, ",")),
        }
    }
}

/// The options that choose cells from a dataset.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub field: Option<String>,
    pub slice: Option<SliceChoice>,
    pub nodata: Option<f64>,
    pub window: Option<Window>,
}

/// The error, found with `downcast_ref`, of a request that leaves more than one slice.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ChoiceNeeded {
    #[error("{file} holds {} fields; choose one with --field: {}", .choices.len(), list(.choices))]
    Field { file: String, choices: Vec<Variable> },
    #[error("{file} has several slices; choose one with --slice {}, or every one with --slice all", ranges(.dimensions))]
    Slice { file: String, dimensions: Vec<Dimension> },
}

fn join(items: impl IntoIterator<Item = impl ToString>, between: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(between)
}

fn list(variables: &[Variable]) -> String {
    const SHOWN: usize = 40;
    let entry = |variable: &Variable| match &variable.title {
        Some(title) => format!("{} ({title})", variable.name),
        None => variable.name.clone(),
    };
    let rest = (variables.len() > SHOWN).then(|| "and more, which `info` lists".into());
    join(variables.iter().take(SHOWN).map(entry).chain(rest), ", ")
}

/// Such as `I,J (time 0 to 9, level 0 to 1)`.
fn ranges(dimensions: &[Dimension]) -> String {
    let open = || dimensions.iter().filter(|dimension| dimension.len > 1);
    let spans = open().map(|Dimension { name, len }| format!("{name} 0 to {}", len - 1));
    format!("{} ({})", join(('I'..='Z').take(open().count()), ","), join(spans, ", "))
}

impl Dataset {
    /// The slices that `request` names. Nothing is guessed: see [`ChoiceNeeded`].
    pub fn select(&self, request: &Request) -> Result<Selection> {
        self.resolve(request, false)
    }

    /// As [`Self::select`], but one slice always: the first, where `request` leaves the slice open.
    pub fn select_one(&self, request: &Request) -> Result<Selection> {
        self.resolve(request, true)
    }

    fn resolve(&self, request: &Request, first_will_do: bool) -> Result<Selection> {
        let number = self.find(request.field.as_deref())?;
        let variable = &self.variables()[number];
        let open = &variable.dimensions[..variable.dimensions.len() - usize::from(variable.is_colour)];
        let pick = match &request.slice {
            Some(SliceChoice::Index(given)) => Pick::One(
                expand(variable, given)
                    .with_context(|| format!("--slice {} does not fit {}", join(given, ","), self.origin().name()))?,
            ),
            Some(SliceChoice::All) if !first_will_do => Pick::All,
            _ if first_will_do || open.iter().all(|dimension| dimension.len == 1) => Pick::One(vec![0; open.len()]),
            _ => bail!(ChoiceNeeded::Slice { file: self.origin().name(), dimensions: open.to_vec() }),
        };
        Selection::new(self.clone(), number, pick, request.window, request.nodata)
    }

    fn find(&self, name: Option<&str>) -> Result<usize> {
        let (file, variables) = (self.origin().name(), self.variables());
        let Some(name) = name else {
            return match &self.choices()[..] {
                [only] => self.find(Some(&only.name)),
                choices => bail!(ChoiceNeeded::Field { file, choices: choices.to_vec() }),
            };
        };
        if let Some(exact) = variables.iter().position(|variable| variable.name == name) {
            return Ok(exact);
        }
        let answers = |variable: &Variable| {
            let spellings = [Some(variable.name.as_str()), variable.name.rsplit('/').next(), variable.title.as_deref()];
            let unversioned = variable.title.as_deref().and_then(|title| title.split(',').next());
            spellings
                .into_iter()
                .chain([unversioned])
                .flatten()
                .any(|known| known.eq_ignore_ascii_case(name.trim_start_matches('/')))
        };
        match &variables.iter().filter(|variable| answers(variable)).cloned().collect::<Vec<_>>()[..] {
            [] => bail!("{file} has no field {name}; it holds: {}", list(&self.choices())),
            [only] => self.find(Some(&only.name)),
            choices => bail!(ChoiceNeeded::Field { file, choices: choices.to_vec() }),
        }
    }
}

/// An index for each dimension, from one that may leave out those of length 1 and the colour channel.
fn expand(variable: &Variable, given: &[usize]) -> Result<Vec<usize>> {
    let all = &variable.dimensions[..];
    if variable.slices() == 1 {
        ensure!(given.iter().all(|&i| i == 0), "it has only one slice, number 0");
        return Ok(vec![0; all.len()]);
    }
    let without_channel = variable.is_colour.then(|| &all[..all.len() - 1]);
    for dimensions in [Some(all), without_channel].into_iter().flatten() {
        let long = dimensions.iter().filter(|dimension| dimension.len > 1).count();
        if given.len() == dimensions.len() || given.len() == long {
            let mut rest = given.iter().copied();
            let is_given = |dimension: &Dimension| dimension.len > 1 || given.len() > long;
            let index: Vec<usize> =
                dimensions.iter().map(|d| if is_given(d) { rest.next().unwrap_or(0) } else { 0 }).collect();
            for (&i, Dimension { name, len }) in index.iter().zip(dimensions) {
                ensure!(i < *len, "{name} runs from 0 to {}", len - 1);
            }
            return Ok(index);
        }
    }
    bail!("expected {}", ranges(all))
}
