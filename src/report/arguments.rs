//! A request and a look, as the arguments of `run` that repeat them.

use super::color::{Colormap, Levels, Look, RangeMode, Scale, Shade, Shading, Stretch};
use crate::engine::domain::{Domain, Geo};
use crate::engine::field::{Axes, Boundary};
use crate::engine::op::Program;
use crate::engine::request::{Given, PerDimension, Request};
use crate::engine::text::number;

impl Request {
    /// The command's options for it, unquoted.
    pub fn arguments(&self) -> Vec<String> {
        let words = |(name, value): (&str, Given)| {
            [if name == "iterations" { "-n".into() } else { format!("--{name}") }, value.to_string()]
        };
        self.entries().into_iter().flat_map(words).collect()
    }

    /// The options for one iteration, which resolved to `program` on `domain`. The boundary is made explicit, unless
    /// the width is a length on cells of unequal size: there the default differs between a window and the whole globe.
    pub fn spelled_out(&self, program: &Program, domain: &Domain) -> Self {
        let request = self.of_one_iteration();
        if program.is_uniform { request.with_boundary(program.boundary, program, domain) } else { request }
    }

    /// With `map` as the boundary of the map, and those of `program` along the other axes.
    pub fn with_boundary(self, map: Axes<Boundary>, program: &Program, domain: &Domain) -> Self {
        let mut leading: Vec<_> = program.leads().map(|lead| (lead.name.clone(), lead.boundary)).collect();
        if map.x == map.y && leading.iter().all(|&(_, own)| own == map.x) {
            leading.clear();
        }
        Self { boundary: Some(PerDimension::of(map, leading, domain)), ..self }
    }
}

impl Look {
    /// The options with which `run` gives `scale` and `shading` to a field that has the levels `own`.
    pub fn arguments(&self, scale: &Scale, shading: Option<Shading>, geo: &Geo, own: &Levels) -> Vec<String> {
        let with = |range| Look { map: scale.map, range, stretch: scale.stretch(), ..*self }.scale_of(own);
        let range = match self.range {
            RangeMode::Given(given) if with(self.range) == *scale => Some(given.to_string()),
            // `run` would take a photograph's white from its first channel.
            _ if with(RangeMode::Locked) == *scale && scale.map != Colormap::Photo => None,
            _ => Some(scale.range().to_string()),
        };
        let exaggeration = shading
            .filter(|shading| *shading != Shading::new(geo, own, None))
            .map(|shading| number(f64::from(shading.relief.down / Shading::new(geo, own, Some(1.0)).relief.down), 6));
        let options = [
            ("--colormap", (scale.map != Colormap::default()).then(|| scale.map.name().to_owned())),
            ("--range", range),
            ("--stretch", (scale.stretch() != Stretch::default()).then(|| scale.stretch().name().to_owned())),
            ("--shade", shading.map(|_| Shade::Hill.name().to_owned())),
            ("--exaggerate", exaggeration),
        ];
        options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten().collect()
    }
}
