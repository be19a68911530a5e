//! Changing the smoothing without leaving. Each key edits the request, which is then resolved again.

use anyhow::Result;
use strum::VariantArray;

use crate::engine::domain::{GivenWidth, Width};
use crate::engine::op::{Missing, Taps};
use crate::engine::request::{PerDimension, Request, Value};
use crate::tui::app::keys::Turn;
use crate::tui::app::{App, Cycle};
use crate::tui::live::{Command, Smoothing};

/// The widths that the keys go through.
const WIDTHS: [f64; 19] =
    [0.3, 0.5, Taps::STANDARD_SIGMA, 1., 1.5, 2., 3., 4., 6., 8., 12., 16., 24., 32., 48., 64., 96., 128., 256.];
/// Times powers of ten, in metres.
const ROUND_LENGTHS: [f64; 6] = [1., 1.5, 2., 3., 5., 7.];
const NO_FURTHER: &str = "that is as far as these keys go; i takes any σ";

impl App {
    fn edit_smoothing(&mut self, edit: impl FnOnce(&Smoothing) -> Result<Request>) {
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
        self.edit_sigma(|smoothing| {
            let (typed, domain) = (PerDimension::<Option<GivenWidth>>::parse(text)?, &smoothing.domain);
            let each = typed.for_each(domain).map_err(|error| anyhow::anyhow!("σ names {error}"))?;
            if let Some((dimension, _)) =
                domain.leading().iter().zip(&each).find(|(own, width)| own.is_sliced && width.is_some())
            {
                anyhow::bail!(
                    "one slice of {0} is loaded; start with --sigma {0}=… to smooth along it",
                    dimension.name
                );
            }
            if smoothing.program.volume.is_none() || each[..domain.leading().len()].iter().any(Option::is_some) {
                return Ok(Request { sigma: Some(typed), fwhm: None, ..smoothing.request.clone() });
            }
            Ok(smoothing.with_sigma(typed.on_map(domain)?))
        });
    }

    /// The wider axis goes to the next of [`WIDTHS`] or of the round lengths, and the other keeps its proportion.
    pub(super) fn step_sigma(&mut self, turn: Turn) {
        let Some(smoothing) = &self.smoothing else { return };
        let widths = smoothing.sigma.map(|width| width.unwrap_or(Width::of_cells(Taps::STANDARD_SIGMA)));
        let sigma = widths.map(|width| width.metres().unwrap_or(width.value));
        let (stops, width): (Vec<f64>, fn(f64) -> Width) = match widths.x.metres() {
            Some(_) => (
                (0..7).flat_map(|power| ROUND_LENGTHS.map(|metres| metres * 10f64.powi(power))).collect(),
                Width::of_metres,
            ),
            None if widths.x.degrees().is_some() => (
                (-4..2).flat_map(|power| ROUND_LENGTHS.map(|degrees| degrees * 10f64.powi(power))).collect(),
                |degrees| Width::of_distance(degrees, true),
            ),
            None => (WIDTHS.into(), Width::of_cells),
        };
        let widest = sigma.x.max(sigma.y);
        let next = match turn {
            Turn::Next => stops.into_iter().find(|&stop| stop > widest),
            Turn::Previous => stops.into_iter().rfind(|&stop| stop < widest),
        };
        let Some(next) = next else { return self.say(NO_FURTHER) };
        let scaled = sigma.map(|sigma| if sigma == widest { next } else { sigma * next / widest });
        let map = scaled.map(|sigma| (sigma != Taps::STANDARD_SIGMA).then(|| width(sigma).into()));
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
