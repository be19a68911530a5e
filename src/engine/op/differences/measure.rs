//! What a derivative is taken with respect to, and what its values are then called.

use crate::engine::domain::{Axis, Frame, Surface, Width, metres_per};
use crate::engine::op::Spec;
use crate::engine::request::Product;
use crate::engine::text::printable;
use crate::engine::{Error, Result};

/// Coordinates in a smaller unit than this, in metres, are a microscope's.
const LEAST_ON_THE_GROUND: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measure {
    pub product: Product,
    /// The unit of length, in metres; `None` for cells.
    pub metres: Option<f64>,
}

/// The `m` of `m above sea level`, and other `units` as they are.
fn plain_length(units: &str) -> &str {
    let is_compound = units.contains(['/', '-', '^']) || units.contains(" per ") || units.ends_with(char::is_numeric);
    let first_word = units.split([' ', '(', '_']).next().filter(|word| !is_compound && metres_per(word).is_some());
    first_word.filter(|_| metres_per(units).is_none()).unwrap_or(units)
}

impl Measure {
    /// `None` unless `spec` asks for a derivative.
    pub(super) fn of(spec: &mut Spec) -> Result<Option<Self>> {
        let (product, geo) = (spec.request.result.unwrap_or_default(), &spec.domain.geo);
        if matches!(product, Product::Smooth | Product::Removed) {
            return Ok(None);
        }
        let metres = match (spec.domain.surface()?, geo.grid.as_ref().map(|grid| &grid.frame)) {
            _ if geo.is_sky() || !geo.is_map() => None,
            (Surface::Globe(_) | Surface::Curvilinear(_), _) => Some(1.0),
            (_, Some(&Frame::Metres(unit))) if !geo.is_distorted() => {
                Some(if unit < LEAST_ON_THE_GROUND { unit } else { 1.0 })
            }
            _ => {
                let metre = Width::of_metres(1.0);
                let measured = geo.ensure_measures(metre).and_then(|()| geo.cells_for(metre, Axis::X));
                let asked = spec.request.spell(&format!("result={}", <&str>::from(product)));
                let refusal = |cause| Error::invalid(format!("{asked} needs the size of the cells, but {cause}"));
                spec.notices.extend(measured.map_err(|error| refusal(error.cause()))?.1);
                Some(1.0)
            }
        };
        match geo.grid.as_ref().map(|grid| &grid.frame) {
            Some(Frame::Other([x, y])) if metres.is_none() => spec.notices.push(format!(
                "{} and {} are no map, so the {} goes by cells, and not by their coordinates",
                printable(y),
                printable(x),
                <&str>::from(product)
            )),
            _ if metres.is_none() && product == Product::Slope => {
                spec.notices.push("the cells have no size on the ground, so the slope takes them to be 1 wide".into());
            }
            _ => {}
        }
        Ok(Some(Self { product, metres }))
    }

    /// One unit of the values, in that of length. Heights that name no unit have the map's, unless that is kilometres.
    pub(super) fn height_in_lengths(&self, spec: &mut Spec) -> Result<f64> {
        let (geo, Some(metres)) = (&spec.domain.geo, self.metres) else { return Ok(1.0) };
        let Some(units) = geo.units.as_deref().map(str::trim).filter(|units| !["", "1"].contains(units)) else {
            let Some(&Frame::Metres(unit @ ..1.0)) = geo.grid.as_ref().map(|grid| &grid.frame) else { return Ok(1.0) };
            if unit >= LEAST_ON_THE_GROUND {
                spec.notices.push("the heights name no unit, and are taken to have that of the map".into());
            }
            return Ok(unit / metres);
        };
        // Geopotential metres are near enough.
        let height = metres_per(plain_length(units)).or((units == "gpm").then_some(1.0));
        height.map(|height| height / metres).ok_or_else(|| {
            let [slope, gradient] = ["result=slope", "result=gradient"].map(|option| spec.request.spell(option));
            Error::invalid(format!(
                "{slope} is for heights, and the values are in {}; see {gradient}",
                printable(units)
            ))
        })
    }

    /// Of the result, given those of the field.
    #[cfg(feature = "program")]
    pub fn units(&self, own: Option<&str>) -> Option<String> {
        let power = match self.product {
            Product::Slope => return Some("degree".into()),
            Product::Laplacian => 2,
            _ => 1,
        };
        let Some(length) = self.length() else { return own.map(String::from) };
        let per_length = format!("{length}-{power}");
        match own.map(str::trim) {
            Some("" | "1") => Some(per_length),
            Some(own) => Some(format!("{} {per_length}", plain_length(own))),
            None => None,
        }
    }

    /// Such as `gradient of sst, per m`.
    #[cfg(feature = "program")]
    pub fn title(&self, of: Option<&str>) -> String {
        let of = of.map_or(String::new(), |of| format!(" of {of}"));
        match self.product {
            Product::Slope => format!("slope{of}"),
            Product::Laplacian => format!("Laplacian{of}, {}", self.per()),
            _ => format!("gradient{of}, {}", self.per()),
        }
    }

    /// Such as `per m`.
    #[cfg(feature = "program")]
    pub fn per(&self) -> String {
        let length = self.length().unwrap_or("cell".into());
        match self.product {
            Product::Slope => "in degrees".into(),
            Product::Laplacian => format!("per square {length}"),
            _ => format!("per {length}"),
        }
    }

    #[cfg(feature = "program")]
    fn length(&self) -> Option<String> {
        use crate::engine::domain::is_same_unit;

        let metres = self.metres?;
        let is_it = |symbol: &&str| metres_per(symbol).is_some_and(|own| is_same_unit(own, metres));
        let symbol = ["m", "cm", "mm", "um", "nm", "angstrom", "pm", "inch"].into_iter().find(is_it);
        Some(symbol.map_or_else(|| format!("({metres} m)"), String::from))
    }
}
