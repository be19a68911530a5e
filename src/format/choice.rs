//! Resolving `--field`, `--slice` and `--mask` against what a file holds.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::dataset::Dataset;
use super::fields::FieldRoles;
use super::model::{Dimension, Nodata, Pick, Take, Variable};
use super::origin::Origin;
use super::overlay::{Overlay, Role};
use super::selection::Selection;
use super::slices::{SliceChoice, expected};

use crate::engine::field::Window;
use crate::engine::request::{Request, StatedQuantity};

/// The options that choose cells from a dataset.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    pub field: Option<String>,
    pub slice: Option<SliceChoice>,
    pub nodata: Option<Nodata>,
    pub window: Option<Window>,
    /// The file of a mask, where that is not the dataset's own.
    pub mask: Option<PathBuf>,
    pub mask_field: Option<String>,
    /// The same for the cells' weights.
    pub weights: Option<PathBuf>,
    pub weights_field: Option<String>,
    /// A colour picture whose channel is not chosen gives all its channels, and not its luma.
    pub keeps_colours: bool,
    /// The noise of a chosen image is chosen too.
    pub keeps_noise: bool,
    /// The dimensions that have widths of their own.
    pub named: Vec<String>,
    /// The user says that the values are plain numbers.
    pub is_plain: bool,
}

impl Choice {
    /// Takes from `request` what bears on the choice of cells.
    pub fn under(mut self, request: &Request) -> Self {
        // A width along a dimension such as `time` needs every slice.
        if request.names_a_dimension() {
            self.slice.get_or_insert(SliceChoice::All);
        }
        Self { named: request.named_axes(), is_plain: request.quantity == Some(StatedQuantity::Number), ..self }
    }
}

/// What a [`Choice`] comes to.
pub struct Fields {
    /// One at least.
    pub selections: Vec<Selection>,
    /// The places among them of each vector's two components.
    pub vectors: Vec<[usize; 2]>,
    /// Classes, flags and parts of the grid that were chosen with them, and stay as they are.
    pub kept: Vec<Variable>,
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
    pub fn select_maps(&self, request: &Choice) -> Result<Fields> {
        let (dataset, request) = self.as_asked(request)?;
        let fields = dataset.select_fields(&request)?;
        fields.selections.iter().try_for_each(Selection::ensure_slices_are_maps)?;
        Ok(fields)
    }

    /// Under `--slice all`, the dataset with each map as a slice, wherever the file stores its two dimensions. An array
    /// of colours needs no `--slice`, unless each of its axes has a width.
    fn as_asked(&self, request: &Choice) -> Result<(Self, Choice)> {
        let is_picture = |own: &Variable| own.has_channels_last() && own.dimensions.len() == 1;
        let has_channels = self.choices().iter().any(Variable::has_channels_last);
        let names_all = self.choices().iter().all(|own| request.named.len() >= own.dimensions.len() + 2);
        if self.is_by_map || has_channels && (request.is_plain || names_all) {
            return Ok((self.clone(), request.clone()));
        }
        let mut request = request.clone();
        let named = request.field.as_deref().map(|name| self.matching(name)).unwrap_or_default();
        if self.choices().iter().all(is_picture) || named.iter().any(|&number| is_picture(&self.variables()[number])) {
            request.slice.get_or_insert(SliceChoice::All);
        }
        Ok((if request.slice == Some(SliceChoice::All) { self.by_map()? } else { self.clone() }, request))
    }

    /// The slices that `request` names, of each field that it names. Nothing is guessed: see [`ChoiceNeeded`].
    fn select_fields(&self, request: &Choice) -> Result<Fields> {
        let of_chips = self.masks_of_chips(request);
        let mask =
            if of_chips.is_empty() { self.overlay(Role::Mask, &request.mask, &request.mask_field)? } else { None };
        let weights = self.overlay(Role::Weights, &request.weights, &request.weights_field)?;
        let FieldRoles { maps, others, kept } = self.fields(request, mask.iter().chain(&weights))?;

        // `--slice` is read against the field with the most dimensions, and the others follow by the dimensions' names.
        let deepest = maps.iter().rev().map(|&number| &self.variables()[number]).max_by_key(|own| own.dimensions.len());
        let deepest = deepest.expect("at least one field");
        let chosen = self.pick(deepest, request)?;
        let select = |&number: &usize| {
            let variable = &self.variables()[number];
            let pick = match &request.slice {
                Some(SliceChoice::Each(_)) if variable != deepest => self.pick_like(variable, deepest, &chosen)?,
                _ => self.pick(variable, request)?,
            };
            let image = variable.image.as_ref().unwrap_or(&variable.name);
            let mask = of_chips.iter().find(|own| own.variable().image.as_ref() == Some(image)).or(mask.as_ref());
            let mut selection = Selection::new(self.clone(), number, pick, request.window, request.nodata, mask)?;
            selection.weights =
                weights.as_ref().map(|own| own.fitted(self, number, &selection.pick)).transpose()?.map(Box::new);
            selection.wants_luma = request.slice.as_ref().is_some_and(SliceChoice::names_luma);
            Ok(selection)
        };
        let mut selections = maps.iter().map(select).collect::<Result<Vec<_>>>()?;
        let vectors = self.vectors(&maps)?.into_iter();
        let place = |number| maps.iter().position(|&own| own == number).expect("it is among them");

        let window = request.window.unwrap_or(deepest.shape.whole());
        let ranges = chosen.ranges().into_iter().chain([window.row_range(), window.col_range()]);
        let ranges: HashMap<&String, Range<usize>> = deepest.dimension_names().zip(ranges).collect();
        for number in others {
            selections.push(self.select_beside(number, &ranges, request.nodata)?);
        }
        let kept = kept.into_iter().map(|number| self.variables()[number].clone()).collect();
        Ok(Fields { selections, vectors: vectors.map(|pair| pair.map(place)).collect(), kept })
    }

    /// Variable `number`, which lies on no map, within the `ranges` that are chosen of a map's dimensions.
    fn select_beside(
        &self,
        number: usize,
        ranges: &HashMap<&String, Range<usize>>,
        nodata: Option<Nodata>,
    ) -> Result<Selection> {
        let variable = &self.variables()[number];
        let along =
            |name: Option<&String>, len: usize| name.and_then(|name| ranges.get(name)).cloned().unwrap_or(0..len);
        let pick = Pick(variable.dimensions.iter().map(|own| Take::Range(along(Some(&own.name), own.len))).collect());
        let [rows, cols] =
            variable.axes.as_ref().map_or([None, variable.line.as_ref()], |axes| axes.each_ref().map(Some));
        let window = Window::new(along(rows, variable.shape.rows), along(cols, variable.shape.cols));
        let mut selection = Selection::new(self.clone(), number, pick, Some(window), nodata, None)?;
        selection.is_off_map = true;
        Ok(selection)
    }

    /// As [`Self::select_fields`], for one field.
    pub fn select(&self, request: &Choice) -> Result<Selection> {
        let mut fields = self.select_fields(request)?.selections;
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
        let selection = self.as_asked(request)?.0.select(&Choice { slice: Some(slice), ..request.clone() })?;
        let mut index = selection.index(0);
        if is_open && selection.variable().is_colour {
            index.pop();
        }
        Ok(selection.with_pick(Pick::one(index)))
    }

    fn pick(&self, variable: &Variable, request: &Choice) -> Result<Pick> {
        let mut pick = self.pick_as_given(variable, request.slice.as_ref())?;
        if request.keeps_colours && !request.slice.as_ref().is_some_and(SliceChoice::names_luma) {
            let channels = variable.dimensions.get(pick.0.len());
            pick.0.extend(channels.map(|channels| Take::Range(0..channels.len)));
        }
        Ok(pick)
    }

    fn pick_as_given(&self, variable: &Variable, choice: Option<&SliceChoice>) -> Result<Pick> {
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

    /// Where the mask's name is that of several images' quality bits, as DQ is in a file of two chips, each of them.
    fn masks_of_chips(&self, request: &Choice) -> Vec<Overlay> {
        let name = request.mask_field.as_deref().filter(|_| request.mask.is_none());
        let planes = name.map(|name| self.matching(name)).unwrap_or_default();
        let has_image = |&plane: &usize| self.variables()[plane].image.is_some();
        if planes.len() < 2 || !planes.iter().all(has_image) {
            return vec![];
        }
        planes.into_iter().map(|plane| Overlay::new(Role::Mask, self.clone(), plane, true)).collect()
    }

    fn overlay(&self, role: Role, path: &Option<PathBuf>, field: &Option<String>) -> Result<Option<Overlay>> {
        let dataset = match (path, field) {
            (None, None) => return Ok(None),
            (None, Some(_)) => self.clone(),
            (Some(path), _) => Self::open(&Origin::File { path: path.clone(), table: Default::default() })?,
        };
        let dataset = if self.is_by_map && !dataset.is_by_map { dataset.by_map()? } else { dataset };
        let number = dataset.find(field.as_deref()).map_err(|error| match error.downcast() {
            Ok(ChoiceNeeded::Field { file, choices }) => {
                anyhow::anyhow!(
                    "{file} holds several fields; choose the {role} with --{role}-field: {}",
                    list(&choices)
                )
            }
            Ok(other) => other.into(),
            Err(other) => other.context(format!("the {role}")),
        })?;
        Ok(Some(Overlay::new(role, dataset, number, path.is_none())))
    }

    /// The variables that `request` names. The `overlays` among them are no candidates.
    fn fields<'a>(&self, request: &Choice, overlays: impl Iterator<Item = &'a Overlay>) -> Result<FieldRoles> {
        let mut candidates = self.choices();
        let overlays =
            Vec::from_iter(overlays.filter(|own| own.lies_in(self) && candidates.len() > 1).map(Overlay::variable));
        candidates.retain(|variable| !overlays.contains(&variable));
        let mut numbers = match request.field.as_deref() {
            None => match (&candidates[..], &Vec::from_iter(candidates.iter().filter(|own| !own.is_companion))[..]) {
                ([only], _) | (_, &[only]) => vec![self.find(Some(&only.name))?],
                _ => bail!(ChoiceNeeded::Field { file: self.origin().name(), choices: candidates }),
            },
            Some(name) if !self.matching(name).is_empty() => vec![self.find(Some(name))?],
            Some(name) if name.trim().eq_ignore_ascii_case("all") => return self.all_fields(request, &overlays),
            Some(names) => self.listed(names)?,
        };
        let is_unchosen_noise =
            |own: &usize| !numbers.contains(own) && self.image_of(*own).is_some_and(|image| numbers.contains(&image));
        let noise = Vec::from_iter((0..self.variables().len()).filter(is_unchosen_noise));
        if request.keeps_noise {
            numbers.extend(noise);
        }
        let has_a_mean = |number: &usize| request.is_plain || self.variables()[*number].quantity.has_a_mean();
        let (maps, kept): (Vec<_>, Vec<_>) = numbers.iter().copied().partition(has_a_mean);
        Ok(if maps.is_empty() {
            FieldRoles { maps: numbers, ..FieldRoles::default() }
        } else {
            FieldRoles { maps, kept, others: vec![] }
        })
    }

    /// Of the variables that lie on no map, only those that have a dimension with a width are smoothed.
    fn all_fields(&self, request: &Choice, overlays: &[&Variable]) -> Result<FieldRoles> {
        let mut roles = self.classify(overlays)?;
        let deepest =
            roles.maps.iter().rev().map(|&number| &self.variables()[number]).max_by_key(|own| own.dimensions.len());
        let z = deepest.and_then(|own| own.dimensions.iter().rfind(|own| own.len > 1)).map(|own| &own.name);
        let is_named = |own: &String| {
            request.named.iter().any(|name| name.eq_ignore_ascii_case(own) || name == "z" && Some(own) == z)
        };
        roles.others.retain(|&number| self.variables()[number].dimension_names().any(is_named));
        Ok(roles)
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
