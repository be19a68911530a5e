//! A FITS header that has become an array's attributes, as in xarray.

use fitskit::HeaderValue;

use super::beam::{self, Form, KEYS};
use super::beam_table::Planes;
use super::header::{Header, card, name};
use super::{regrid, wcs};
use crate::engine::domain::{Beam, Beams, Domain, Geo};
use crate::format::cf::{Attribute, Declaration};
use crate::format::model::Smoothed;

/// The longest text that fits on a card.
const MOST_CHARACTERS: usize = 68;

pub struct SkyAttributes {
    header: Header,
    /// Its lengths, the fastest first.
    axes: Vec<usize>,
    /// Where the beam's attributes have a value for each plane, as the columns of a table do.
    listed: Option<Vec<Option<Beam>>>,
}

/// An attribute's name and its new value, or `None` where it is dropped.
pub type NewAttribute = (String, Option<Attribute>);

impl SkyAttributes {
    /// `None` unless they place the last two dimensions of `field` on the sky.
    pub fn of(field: &Declaration, domain: &Domain) -> Option<Self> {
        let as_card = |(key, value): &(String, Attribute)| {
            let value = match value {
                Attribute::Text(text) if text.is_ascii() && text.len() <= MOST_CHARACTERS => {
                    HeaderValue::String(text.clone())
                }
                Attribute::Integers(all) | Attribute::Floats(all) if all.len() == 1 && all[0].is_finite() => {
                    HeaderValue::Float(all[0])
                }
                _ => return None,
            };
            let is_keyword = key.len() <= 8 && key.bytes().all(|own| matches!(own, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
            is_keyword.then(|| card(key, value))
        };
        let [major, minor, angle] = KEYS.map(|key| field.numbers(key));
        let at = |all: &[f64], plane: usize| all.get(if all.len() == 1 { 0 } else { plane }).copied();
        let of_plane = |plane| beam::of_numbers([&major, &minor, &angle].map(|all| at(all, plane)));
        let own = Self {
            header: Header::of(field.attributes.iter().filter_map(as_card).flatten().collect()),
            axes: domain.dimensions.iter().rev().map(|own| own.len).collect(),
            listed: (major.len() > 1).then(|| (0..major.len()).map(of_plane).collect()),
        };
        own.geo(domain).is_sky().then_some(own)
    }

    fn geo(&self, domain: &Domain) -> Geo {
        let units = domain.geo.units.clone().or(self.header.text("BUNIT").map(String::from));
        Geo { grid: wcs::grid(&self.header, domain.shape()), bottom_up: true, units, ..Geo::default() }
    }

    fn planes(&self) -> Planes {
        Planes::of(&self.header, &self.axes)
    }

    /// `domain` on this sky.
    pub fn domain(&self, domain: Domain) -> Domain {
        let (geo, planes) = (self.geo(&domain), self.planes());
        let channels = planes.each().map(|(channel, _)| channel + 1).max().unwrap_or(0);
        // Attributes stay as they are when an array is cut, and then no longer say which beam is whose.
        let each = match &self.listed {
            Some(listed) if listed.len() == planes.each().count() => listed.clone(),
            None if !self.header.has(&format!("BMAJ{}", channels + 1)) => beam::of_cards(&self.header, &planes),
            _ => Vec::new(),
        };
        let is_per_beam = geo.units.as_deref().is_some_and(Beams::is_in_unit);
        let mut placed = Domain::new(domain.dimensions, geo);
        (placed.quantity, placed.beams) = (domain.quantity, Beams { each, is_per_beam });
        placed
    }

    /// What makes them true of a result that has these `beams`.
    pub fn changes(&self, smoothed: &Smoothed, beams: &Beams) -> Vec<NewAttribute> {
        let number = |key: &str, numbers: Vec<f64>| (key.to_owned(), Some(Attribute::Floats(numbers)));
        let mut changes = Vec::from_iter(["DATAMIN", "DATAMAX", "DATASUM"].map(|key| (key.to_owned(), None)));
        let mut header = self.header.clone();
        if let Some(sides) = smoothed.blocks {
            header = regrid::in_blocks(regrid::shifted(&header, &[], true), [sides.x, sides.y]);
            let lengths = [("NAXIS1", self.axes[0].div_ceil(sides.x)), ("NAXIS2", self.axes[1].div_ceil(sides.y))];
            let stated = lengths.into_iter().filter(|(key, _)| header.has(key));
            changes.extend(stated.map(|(key, len)| (key.into(), Some(Attribute::Integers(vec![len as f64])))));
        }
        if smoothed.derivative.is_some() {
            let texts =
                [("BTYPE", smoothed.title(header.text("BTYPE"))), ("BUNIT", smoothed.units(header.text("BUNIT")))];
            changes.extend(texts.map(|(key, text)| (key.into(), text.map(Attribute::Text))));
        }
        if self.listed.is_some() && beams.each.len() > 1 {
            let parts = |beam: &Option<Beam>| beam.map_or([f64::NAN; 3], |own| [own.major, own.minor, own.angle]);
            changes.extend((0..3).map(|i| number(KEYS[i], beams.each.iter().map(|beam| parts(beam)[i]).collect())));
        } else {
            changes.extend(
                self.listed.iter().filter(|_| beams.each.is_empty()).flat_map(|_| KEYS).map(|key| (key.into(), None)),
            );
            let form = if beams.each.len() > 1 { Form::Numbered } else { Form::Single };
            header = beam::written(&header, &beams.each, &self.planes(), form);
        }
        changes.extend(self.header.cards.iter().map(name).filter(|key| !header.has(key)).map(|key| (key.into(), None)));
        let is_new = |key: &&str| header.number(key) != self.header.number(key);
        changes.extend(
            header
                .cards
                .iter()
                .map(name)
                .filter(is_new)
                .map(|key| number(key, header.number(key).into_iter().collect())),
        );
        changes
    }
}
