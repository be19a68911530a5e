//! Changing the smoothing without leaving. Each key edits the request, which is then resolved again.

use anyhow::Result;
use strum::VariantArray;

use crate::engine::domain::{GivenWidth, Width};
use crate::engine::field::Axes;
use crate::engine::op::{Missing, Taps};
use crate::engine::request::{PerDimension, Request, Value};
use crate::tui::app::keys::Turn;
use crate::tui::app::ruler::{FINE, Ruler};
use crate::tui::app::{App, Cycle};
use crate::tui::live::{Command, Smoothing};

/// The widths that the keys go through.
const WIDTHS: [f64; 19] =
    [0.3, 0.5, Taps::STANDARD_SIGMA, 1., 1.5, 2., 3., 4., 6., 8., 12., 16., 24., 32., 48., 64., 96., 128., 256.];
const NO_FURTHER: &str = "that is as far as these keys go; i takes any σ";

impl App {
    pub(super) fn edit_smoothing(&mut self, edit: impl FnOnce(&Smoothing) -> Result<Request>) {
        let Some(before) = self.smoothing.clone() else { return };
        let edited = match edit(&before).and_then(|request| Ok(Smoothing::new(request, before.domain.clone())?)) {
            Ok(edited) if edited == before => return,
            Ok(edited) => edited,
            Err(error) => return self.complain(&error),
        };
        edited.notices.iter().filter(|notice| !before.notices.contains(notice)).for_each(|notice| self.notify(notice));
        (self.smoothing, self.smoothing_is_edited) = (Some(edited.clone()), true);
        // A meridian that is stored twice is in the field once where the rows wrap, and twice where they do not.
        let cells = |smoothing: &Smoothing| (smoothing.skips_last_column, smoothing.program.slices());
        if cells(&edited) == cells(&before) && self.smoothing_before.is_none() {
            self.command(Command::SetSmoothing(edited));
        } else {
            self.smoothing_before.get_or_insert(before);
        }
        // Read the layer again if its cells change, or if a read with the earlier request is under way.
        if (self.smoothing_before.is_some() || self.loading.is_some())
            && let Some(selection) = self.latest_selection()
        {
            self.load(selection.clone());
        }
    }

    /// Also resets the radius, since one that suited the old width would cut the new one short.
    fn edit_sigma(&mut self, edit: impl FnOnce(&Smoothing) -> Result<Request>) {
        self.edit_smoothing(|smoothing| Ok(Request { radius: None, ..edit(smoothing)? }));
    }

    /// `text` is what `--sigma` takes. If it names only the map, the other axes stay as they are.
    pub(super) fn type_sigma(&mut self, text: &str) {
        let Some(domain) = self.smoothing.as_ref().map(|smoothing| smoothing.domain.clone()) else { return };
        let typed = match PerDimension::<Option<GivenWidth>>::parse(text) {
            Ok(typed) => typed,
            Err(error) => return self.complain(&error.into()),
        };
        if typed.for_each(&domain).is_ok_and(|each| each[..domain.leading().len()].iter().all(Option::is_none)) {
            self.edit_sigma(|smoothing| Ok(smoothing.with_sigma(typed.on_map(&domain)?)));
        } else {
            self.type_options(&format!("--sigma {}", shlex::try_quote(text).unwrap_or_default()));
        }
    }

    /// The wider axis goes to the next of [`WIDTHS`] or of the round distances, and the other keeps its proportion.
    pub(super) fn step_sigma(&mut self, turn: Turn) {
        let Some(smoothing) = &self.smoothing else { return };
        let (sigma, stops): (_, Vec<(f64, GivenWidth)>) = match distances(smoothing) {
            Some(distances) => {
                let stops = Ruler::of_distance(1.0, smoothing.domain.geo.is_sky()).stops(FINE);
                (distances, stops.into_iter().map(|stop| (stop.cells, stop.width)).collect())
            }
            None => (
                smoothing.sigma.map(|width| width.map_or(Taps::STANDARD_SIGMA, |width| width.value)),
                WIDTHS.map(|cells| (cells, Width::of_cells(cells).into())).into(),
            ),
        };
        // The slack is for the rounding of units.
        let (widest, slack) = (sigma.x.max(sigma.y), 1.0 + 1e-9);
        let next = match turn {
            Turn::Next => stops.into_iter().find(|(stop, _)| *stop > widest * slack),
            Turn::Previous => stops.into_iter().rfind(|(stop, _)| *stop * slack < widest),
        };
        let Some((next, width)) = next else { return self.say(NO_FURTHER) };
        let map = sigma.map(|sigma| {
            let value = if sigma * slack >= widest { width.value } else { width.value * sigma / widest };
            (value != Taps::STANDARD_SIGMA).then(|| GivenWidth { value, unit: width.unit.clone() })
        });
        let in_its_unit = |given: GivenWidth| GivenWidth { value: given.value * next / widest, ..given };
        let map = smoothing.uneven_widths().zip(map).map(|(uneven, width)| uneven.map(in_its_unit).or(width));
        self.edit_sigma(|smoothing| Ok(smoothing.with_sigma(map)));
    }

    pub(super) fn next_boundary(&mut self) {
        let cycle = self.boundary_cycle();
        self.show_choices(Cycle::Boundary);
        self.edit_smoothing(|smoothing| Ok(smoothing.with_boundary(Turn::Next.among(&cycle, smoothing.boundary()))));
    }

    pub(super) fn next_missing_rule(&mut self) {
        if self.layer.as_ref().is_some_and(|layer| !layer.has_holes) {
            return self.say("this field has no missing cells");
        }
        if self.smoothing.as_ref().is_some_and(|smoothing| smoothing.program.stops_at_holes) {
            return self.say("diffusion has one rule for missing cells: nothing crosses them");
        }
        self.show_choices(Cycle::Missing);
        self.edit_smoothing(|smoothing| {
            let rule = Turn::Next.among(Missing::VARIANTS, smoothing.program.missing);
            Ok(Request { missing: (rule != Missing::default()).then_some(rule), ..smoothing.request.clone() })
        });
    }
}

/// σ along the map in metres, or on the sky in degrees, where it was given or is computed as a distance.
fn distances(smoothing: &Smoothing) -> Option<Axes<f64>> {
    let (geo, given) = (&smoothing.domain.geo, smoothing.given_sigma());
    let as_given = |axis: usize| match given.get(axis)? {
        Some(width) if width.value > 0.0 => geo.distance(width.on_map().ok()?),
        _ => Some(0.0),
    };
    let as_computed = |width: Option<Width>| geo.distance(width?);
    let both = |Axes { x, y }: Axes<Option<f64>>| Some(Axes { x: x?, y: y? }).filter(|both| both.x.max(both.y) > 0.0);
    let is_flat_map = geo.is_map() && smoothing.uneven_widths().all(Option::is_none);
    both(smoothing.sigma.map(as_computed))
        .or_else(|| both(smoothing.domain.map().map(as_given)).filter(|_| is_flat_map))
}
