//! The choices of each setting that a key goes round, in plain words.

use clap::ValueEnum;
use strum::{EnumMessage, VariantArray};

use super::{App, Cycle, View};
use crate::engine::Strategy;
use crate::engine::device::DeviceInfo;
use crate::engine::field::{Axes, Boundary};
use crate::engine::op::Missing;
use crate::engine::request::resolve;
use crate::report::color::{Colormap, RangeMode, Shade, Stretch};

pub struct Choices {
    pub setting: &'static str,
    pub names: Vec<String>,
    pub chosen: Option<usize>,
    /// What the chosen one does.
    pub meaning: String,
}

impl Choices {
    fn new<T: PartialEq, N: ToString>(setting: &'static str, all: &[T], chosen: &T, name: impl Fn(&T) -> N) -> Self {
        let names = all.iter().map(|choice| name(choice).to_string()).collect();
        Self { setting, names, chosen: all.iter().position(|choice| choice == chosen), meaning: String::new() }
    }

    fn meaning(self, meaning: impl Into<String>) -> Self {
        Self { meaning: meaning.into(), ..self }
    }
}

/// What `--help` says of a value.
fn help(value: &impl ValueEnum) -> String {
    value.to_possible_value().and_then(|value| value.get_help().map(ToString::to_string)).unwrap_or_default()
}

impl App {
    pub fn choices(&self, cycle: Cycle) -> Option<Choices> {
        let (look, smoothing, layer) = (self.coloring.look, self.smoothing.as_ref()?, self.layer.as_ref()?);
        let is_own_colors = matches!(self.coloring.view, View::Removed | View::Error);
        Some(match cycle {
            Cycle::View => {
                let view = self.coloring.view;
                Choices::new("view", &View::ALL, &view, |view| view.name()).meaning(view.meaning())
            }
            Cycle::Colors => {
                let meaning = match look.map {
                    _ if is_own_colors => "For the field; this view keeps its own colours".to_owned(),
                    Colormap::Photo => "The picture's own colours".to_owned(),
                    map => help(&map),
                };
                Choices::new("colours", &self.color_cycle(), &look.map, |map| map.name()).meaning(meaning)
            }
            Cycle::Range => Choices::new("range", &self.range_cycle(), &look.range, |range| range_words(*range).0)
                .meaning(range_words(look.range).1),
            Cycle::Stretch => {
                let stretch = look.wanted_stretch();
                Choices::new("stretch", &Stretch::ALL, &stretch, |stretch| stretch.name()).meaning(help(&stretch))
            }
            Cycle::Shade => {
                Choices::new("shading", &Shade::ALL, &look.shade, |shade| shade.name()).meaning(help(&look.shade))
            }
            Cycle::Graphics => {
                let pixels = format!("real pixels ({})", self.graphics.as_ref().ok()?.protocol.name());
                Choices::new(
                    "picture",
                    &[true, false],
                    &self.wants_pixels,
                    |&is| if is { &pixels } else { "half blocks" },
                )
            }
            Cycle::Boundary => {
                let name =
                    |boundary: &Axes<Boundary>| smoothing.spell_on_map(boundary.map(|rule| rule.name().to_owned()));
                let Axes { x, y } =
                    smoothing.boundary().swapped_if(smoothing.domain.is_transposed).map(boundary_meaning);
                let meaning = if x == y { x.to_owned() } else { format!("x: {x}. y: {y}") };
                Choices::new("edges", &self.boundary_cycle(), &smoothing.boundary(), name).meaning(meaning)
            }
            Cycle::Missing => {
                Choices::new("missing cells", Missing::VARIANTS, &smoothing.program.missing, |rule| rule.name())
                    .meaning(smoothing.program.missing.get_documentation().unwrap_or_default())
            }
            Cycle::Strategy => {
                let setup = &self.frame()?.stage.setup;
                let chosen = setup.strategy.rung();
                let own = self.lab.version.as_ref();
                let rungs: Vec<_> = Strategy::LADDER.into_iter().chain(own.map(|_| Strategy::Custom)).collect();
                let help = chosen.get_documentation().unwrap_or_default().to_owned();
                let meaning = setup.version.as_ref().map_or(help, |version| format!("Your {}", version.kernel.name));
                Choices::new("strategy", &rungs, &chosen, |rung| *rung).meaning(meaning)
            }
            Cycle::Device => {
                let device = &self.frame()?.stage.setup.device;
                let adapters: Vec<_> = self.devices.iter().map(|device| device.adapter).collect();
                let names = self.devices.iter().map(|device| brief_device(device).to_owned()).collect();
                let chosen = adapters.iter().position(|&adapter| adapter == device.adapter);
                Choices { setting: "device", names, chosen, meaning: device.to_string() }
            }
            Cycle::Dimension => {
                let place = layer.places.get(self.dimension)?;
                Choices::new("{ } step along", &layer.places, place, |place| place.dimension.clone())
                    .meaning(format!("{} slices; G goes to one", place.len))
            }
        })
    }

    pub(super) fn color_cycle(&self) -> Vec<Colormap> {
        let own = self.layer.as_ref().is_some_and(|layer| layer.is_photo).then_some(Colormap::Photo);
        own.into_iter().chain(Colormap::ALL).collect()
    }

    pub(super) fn range_cycle(&self) -> Vec<RangeMode> {
        RangeMode::USUAL.into_iter().chain(self.opening_range.map(RangeMode::Given)).collect()
    }

    /// A pair of rules that is worth offering comes after its rule for y.
    pub(super) fn boundary_cycle(&self) -> Vec<Axes<Boundary>> {
        let round_the_globe = self.smoothing.as_ref().map(|smoothing| {
            smoothing.domain.closed().map(|is_closed| if is_closed { Boundary::Wrap } else { Boundary::Reflect })
        });
        let pairs =
            [self.given_boundary, round_the_globe, self.smoothing.as_ref().map(|smoothing| smoothing.boundary())];
        let mut cycle = Vec::new();
        for &rule in Boundary::VARIANTS {
            for boundary in [Axes::both(rule)].into_iter().chain(pairs.into_iter().flatten()) {
                if boundary.y == rule && !cycle.contains(&boundary) {
                    cycle.push(boundary);
                }
            }
        }
        if let Some(smoothing) = &self.smoothing {
            cycle.retain(|&boundary| resolve(&smoothing.with_boundary(boundary), &smoothing.domain).is_ok());
        }
        cycle
    }
}

/// The name without the details that drivers append, as in `llvmpipe (LLVM 15.0.6, 256 bits)`.
pub fn brief_device(device: &DeviceInfo) -> &str {
    if device.adapter.is_none() { "CPU" } else { device.name.split(" (").next().unwrap_or_default() }
}

fn range_words(range: RangeMode) -> (String, &'static str) {
    let (name, meaning) = match range {
        RangeMode::Locked => ("locked", "The extremes of iteration 0, so smoothing shows as lost contrast"),
        RangeMode::Following => ("following", "The extremes of what is in view now"),
        RangeMode::Percentile => ("2–98 %", "The 2nd to the 98th percentile of what is in view now"),
        RangeMode::Symmetric => ("symmetric", "Centred on 0, out to the largest size in view"),
        RangeMode::Logarithmic => ("logarithmic", "The positive values in view, by their ratios"),
        RangeMode::Given(given) if given.is_in_percentiles() => {
            return (format!("first {}", given.label()), "Percentiles of iteration 0, locked");
        }
        RangeMode::Given(given) => return (given.label(), "Between these two values"),
    };
    (name.to_owned(), meaning)
}

fn boundary_meaning(boundary: Boundary) -> &'static str {
    match boundary {
        Boundary::Fixed => "Cells near the edge keep their values",
        Boundary::Reflect => "Beyond the edge the field runs backward: c b a | a b c",
        Boundary::Mirror => "Backward, without repeating the edge: c b | a b c",
        Boundary::Nearest => "The edge's value goes on: a a a | a b c",
        Boundary::Wrap => "The field goes round: each edge meets the opposite one",
        Boundary::Zero => "Beyond the edge all is 0",
    }
}
