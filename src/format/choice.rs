//! Resolving `--field`, `--slice` and `--mask` against what a file holds.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::dataset::Dataset;
use super::mask::Mask;
use super::model::{Dimension, Pick, Take, Variable};
use super::origin::Origin;
use super::selection::Selection;
use super::slices::{SliceChoice, expected};
use crate::engine::domain::Frame;
use crate::engine::field::Window;

/// The options that choose cells from a dataset.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    pub field: Option<String>,
    pub slice: Option<SliceChoice>,
    pub nodata: Option<f64>,
    pub window: Option<Window>,
    /// The file of a mask, where that is not the dataset's own.
    pub mask: Option<PathBuf>,
    pub mask_field: Option<String>,
}

/// The error, found with `downcast_ref`, of a request that leaves more than one slice.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ChoiceNeeded {
    #[error("{file} holds {} fields; choose one with --field: {}", .choices.len(), list(.choices))]
    Field { file: String, choices: Vec<Variable> },
    #[error("{file} has several slices; choose one with --slice {}, or every one with --slice all", expected(.dimensions))]
    Slice { file: String, dimensions: Vec<Dimension> },
}

fn list(variables: &[Variable]) -> String {
    const SHOWN: usize = 40;
    let entry = |variable: &Variable| match &variable.title {
        Some(title) => format!("{} ({title})", variable.name),
        None => variable.name.clone(),
    };
    let rest = (variables.len() > SHOWN).then(|| "and more, which `info` lists".into());
    variables.iter().take(SHOWN).map(entry).chain(rest).collect::<Vec<_>>().join(", ")
}

impl Dataset {
    /// What to smooth, of each field that `request` names.
    pub fn select_maps(&self, request: &Choice) -> Result<Vec<Selection>> {
        let fields = self.as_asked(request)?.select_fields(request)?;
        fields.iter().try_for_each(Selection::ensure_slices_are_maps)?;
        Ok(fields)
    }

    /// Under `--slice all`, the dataset with each map as a slice, wherever the file stores its two dimensions.
    fn as_asked(&self, request: &Choice) -> Result<Self> {
        if request.slice == Some(SliceChoice::All) && !self.is_by_map { self.by_map() } else { Ok(self.clone()) }
    }

    /// The slices that `request` names, of each field that it names. Nothing is guessed: see [`ChoiceNeeded`].
    fn select_fields(&self, request: &Choice) -> Result<Vec<Selection>> {
        let mask = self.mask(request)?;
        let (numbers, remark) = self.fields(request, mask.as_ref())?;
        // `--slice` is read against the field with the most dimensions, and the others follow by the dimensions' names.
        let deepest =
            numbers.iter().rev().map(|&number| &self.variables()[number]).max_by_key(|own| own.dimensions.len());
        let deepest = deepest.expect("at least one field");
        let chosen = self.pick(deepest, request.slice.as_ref())?;
        let select = |&number: &usize| {
            let variable = &self.variables()[number];
            let pick = match &request.slice {
                Some(SliceChoice::Each(_)) if variable != deepest => self.pick_like(variable, deepest, &chosen)?,
                choice => self.pick(variable, choice.as_ref())?,
            };
            let mut selection =
                Selection::new(self.clone(), number, pick, request.window, request.nodata, mask.clone())?;
            selection.remarks.extend(remark.clone());
            Ok(selection)
        };
        numbers.iter().map(select).collect()
    }

    /// As [`Self::select_fields`], for one field.
    pub fn select(&self, request: &Choice) -> Result<Selection> {
        let mut fields = self.select_fields(request)?;
        if fields.len() > 1 {
            let choices = fields.iter().map(|field| field.variable().clone()).collect();
            bail!(ChoiceNeeded::Field { file: self.origin().name(), choices });
        }
        Ok(fields.remove(0))
    }

    /// As [`Self::select`], but one slice always: the first, where `request` leaves several.
    pub fn select_one(&self, request: &Choice) -> Result<Selection> {
        let slice = request.slice.clone().unwrap_or(SliceChoice::All);
        let is_open = slice == SliceChoice::All;
        let selection = self.as_asked(request)?.select(&Choice { slice: Some(slice), ..request.clone() })?;
        let mut index = selection.index(0);
        if is_open && selection.variable().is_colour {
            index.pop();
        }
        Ok(selection.with_pick(Pick::one(index)))
    }

    fn pick(&self, variable: &Variable, choice: Option<&SliceChoice>) -> Result<Pick> {
        let file = self.origin().name();
        if let Some(choice) = choice {
            return choice.pick(variable).with_context(|| format!("--slice {choice} does not fit {file}"));
        }
        let open = variable.stacked_dimensions();
        if open.iter().any(|dimension| dimension.len > 1) {
            bail!(ChoiceNeeded::Slice { file, dimensions: open.to_vec() });
        }
        Ok(Pick::one(vec![0; open.len()]))
    }

    /// Carries `chosen` from `model` over to `variable`, by the names of their dimensions.
    fn pick_like(&self, variable: &Variable, model: &Variable, chosen: &Pick) -> Result<Pick> {
        let take = |dimension: &Dimension| {
            let mut taken = model.dimensions.iter().zip(&chosen.0);
            let same = taken.find(|(other, _)| *other == dimension).map(|(_, take)| take.clone());
            same.or((dimension.len == 1).then_some(Take::At(0))).with_context(|| {
                format!(
                    "--slice is read against {} in {}, which lacks the dimension {} of {}; take --slice all, or one field at a time",
                    model.name,
                    self.origin().name(),
                    dimension.name,
                    variable.name
                )
            })
        };
        variable.dimensions.iter().map(take).collect::<Result<_>>().map(Pick)
    }

    fn mask(&self, request: &Choice) -> Result<Option<Mask>> {
        let dataset = match (&request.mask, &request.mask_field) {
            (None, None) => return Ok(None),
            (None, Some(_)) => self.clone(),
            (Some(path), _) => Self::open(&Origin::File { path: path.clone(), table: Default::default() })?,
        };
        let dataset = if self.is_by_map && !dataset.is_by_map { dataset.by_map()? } else { dataset };
        let number = dataset.find(request.mask_field.as_deref()).map_err(|error| match error.downcast() {
            Ok(ChoiceNeeded::Field { file, choices }) => {
                anyhow::anyhow!("{file} holds several fields; choose the mask with --mask-field: {}", list(&choices))
            }
            Ok(other) => other.into(),
            Err(other) => other.context("the mask"),
        })?;
        Ok(Some(Mask::new(dataset, number, request.mask.is_none())))
    }

    /// The numbers of the variables that `request` names, and a notice. A mask among them is no candidate.
    fn fields(&self, request: &Choice, mask: Option<&Mask>) -> Result<(Vec<usize>, Option<String>)> {
        let mut candidates = self.choices();
        if let Some(mask) = mask.filter(|mask| mask.lies_in(self) && candidates.len() > 1) {
            candidates.retain(|variable| variable != mask.variable());
        }
        let numbers = match request.field.as_deref() {
            None => match &candidates[..] {
                [only] => vec![self.find(Some(&only.name))?],
                _ => bail!(ChoiceNeeded::Field { file: self.origin().name(), choices: candidates }),
            },
            Some(name) if !self.matching(name).is_empty() => vec![self.find(Some(name))?],
            Some(name) if name.trim().eq_ignore_ascii_case("all") => return self.all_fields(candidates),
            Some(names) => self.listed(names)?,
        };
        Ok((numbers, None))
    }

    /// The numbers of those `candidates` that are worth smoothing, and a notice.
    pub(super) fn all_fields(&self, candidates: Vec<Variable>) -> Result<(Vec<usize>, Option<String>)> {
        let (others, quantities): (Vec<_>, Vec<_>) = candidates.iter().cloned().partition(|own| own.is_no_quantity);
        if others.is_empty() || quantities.is_empty() {
            return Ok((self.maps(&candidates)?, None));
        }
        Ok((self.maps(&quantities)?, Some(format!("--field all passes over flags and positions: {}", list(&others)))))
    }

    /// A name may have a comma of its own, as `SCI,2` has, so the longest that the file knows counts.
    fn listed(&self, names: &str) -> Result<Vec<usize>> {
        let words: Vec<&str> = names.split(',').map(str::trim).collect();
        let (mut numbers, mut rest) = (vec![], &words[..]);
        while !rest.is_empty() {
            let is_known = |&count: &usize| !self.matching(&rest[..count].join(",")).is_empty();
            let (name, later) = rest.split_at((1..=rest.len().min(4)).rev().find(is_known).unwrap_or(1));
            let number = self.find(Some(&name.join(",")))?;
            ensure!(!numbers.contains(&number), "--field names {} twice", self.variables()[number].name);
            numbers.push(number);
            rest = later;
        }
        Ok(numbers)
    }

    /// Those of `candidates` that lie on a map, or have the rows and columns of the largest that does.
    fn maps(&self, candidates: &[Variable]) -> Result<Vec<usize>> {
        let mut fields = vec![];
        for variable in candidates {
            let number = self.find(Some(&variable.name))?;
            let metadata = self.metadata(number, &variable.index_of(0))?;
            let has_grid = metadata.geo.grid.is_some_and(|grid| !matches!(grid.frame, Frame::Other(_)));
            fields.push((number, variable, has_grid || metadata.is_placed_otherwise || variable.misorder.is_some()));
        }
        let main = fields.iter().rev().max_by_key(|(_, variable, is_placed)| (*is_placed, variable.shape.cells()));
        let &(_, main, _) = main.expect("a dataset has a variable");
        let is_like_main = |variable: &Variable| (variable.shape, &variable.axes) == (main.shape, &main.axes);
        fields.retain(|(_, variable, is_placed)| *is_placed || is_like_main(variable));
        Ok(fields.into_iter().map(|(number, ..)| number).collect())
    }

    fn find(&self, name: Option<&str>) -> Result<usize> {
        let file = self.origin().name();
        let Some(name) = name else {
            return match &self.choices()[..] {
                [only] => self.find(Some(&only.name)),
                choices => bail!(ChoiceNeeded::Field { file, choices: choices.to_vec() }),
            };
        };
        match self.matching(name)[..] {
            [] => bail!("{file} has no field {name}; it holds: {}", list(&self.choices())),
            [only] => Ok(only),
            ref several => {
                let choices = several.iter().map(|&number| self.variables()[number].clone()).collect();
                bail!(ChoiceNeeded::Field { file, choices })
            }
        }
    }

    /// The numbers of the variables that go by `name`.
    fn matching(&self, name: &str) -> Vec<usize> {
        let variables = self.variables();
        if let Some(exact) = variables.iter().position(|variable| variable.name == name) {
            return vec![exact];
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
        (0..variables.len()).filter(|&number| answers(&variables[number])).collect()
    }
}
