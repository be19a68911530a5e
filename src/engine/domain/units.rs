//! The names of units, and the conversions between them.

pub const FOOT: f64 = 0.3048;
pub const US_SURVEY_FOOT: f64 = 1200.0 / 3937.0;
/// In metres a second.
pub const SPEED_OF_LIGHT: f64 = 299_792_458.0;
const DAY: f64 = 86_400.0;

/// What lets a width of one kind stand for another along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "files and xarray state these"))]
pub enum Equivalence {
    /// The calendar's mean year, of which a month is a twelfth.
    Year { days: f64 },
    /// A length is an arc of a meridian, whose radius the domain knows.
    Latitude,
    /// A velocity is c·Δν ÷ ν₀.
    Radio { rest_hertz: f64 },
    /// A velocity is c·Δλ ÷ λ₀.
    Optical { rest_metres: f64 },
}

#[derive(Clone, Copy, PartialEq)]
enum Base {
    Second,
    Month,
    Hertz,
    MetrePerSecond,
    Pascal,
    Degree,
    Metre,
}

impl Equivalence {
    /// One `from` in units of `to`.
    fn ratio(self, from: Base, to: Base) -> Option<f64> {
        let (one, other, ratio) = match self {
            Self::Year { days } => (Base::Month, Base::Second, days * DAY / 12.0),
            Self::Latitude => return None,
            Self::Radio { rest_hertz } => (Base::MetrePerSecond, Base::Hertz, rest_hertz / SPEED_OF_LIGHT),
            Self::Optical { rest_metres } => (Base::MetrePerSecond, Base::Metre, rest_metres / SPEED_OF_LIGHT),
        };
        ((from, to) == (one, other)).then_some(ratio).or(((from, to) == (other, one)).then(|| ratio.recip()))
    }
}

/// `value` of the unit `from`, in the unit `to`. `None` where the two measure different things.
pub fn convert(value: f64, from: &str, to: &str, equivalence: Option<Equivalence>) -> Option<f64> {
    let ratio = match (measure(from), measure(to)) {
        _ if from == to => 1.0,
        (Some((base, from)), Some((other, to))) if base == other => from / to,
        (Some((base, from)), Some((other, to))) => from * equivalence?.ratio(base, other)? / to,
        _ => from.eq_ignore_ascii_case(to).then_some(1.0)?,
    };
    Some(value * ratio)
}

/// The base unit of what `unit` measures, and how many of it make one.
fn measure(unit: &str) -> Option<(Base, f64)> {
    use Base::*;
    let unit_in_lower_case = unit.to_lowercase();
    Some(match unit_in_lower_case.as_str() {
        "ns" | "nanosecond" | "nanoseconds" => (Second, 1e-9),
        "us" | "microsecond" | "microseconds" => (Second, 1e-6),
        "ms" | "millisecond" | "milliseconds" => (Second, 1e-3),
        "s" | "sec" | "secs" | "second" | "seconds" => (Second, 1.0),
        "min" | "mins" | "minute" | "minutes" => (Second, 60.0),
        "h" | "hr" | "hrs" | "hour" | "hours" => (Second, 3600.0),
        "d" | "day" | "days" => (Second, DAY),
        "week" | "weeks" => (Second, 7.0 * DAY),
        "common_year" | "common_years" => (Second, 365.0 * DAY),
        "month" | "months" => (Month, 1.0),
        "yr" | "yrs" | "year" | "years" => (Month, 12.0),
        "hz" => (Hertz, 1.0),
        "khz" => (Hertz, 1e3),
        "mhz" => (Hertz, 1e6),
        "ghz" => (Hertz, 1e9),
        "m/s" | "m s-1" | "m.s-1" => (MetrePerSecond, 1.0),
        "km/s" | "km s-1" | "km.s-1" => (MetrePerSecond, 1e3),
        "pa" | "pascal" | "pascals" => (Pascal, 1.0),
        "hpa" | "mb" | "mbar" | "millibar" | "millibars" => (Pascal, 100.0),
        "kpa" => (Pascal, 1e3),
        "dbar" | "decibar" | "decibars" => (Pascal, 1e4),
        "bar" | "bars" => (Pascal, 1e5),
        "°" => (Degree, 1.0),
        "arcmin" => (Degree, 1.0 / 60.0),
        "arcsec" => (Degree, 1.0 / 3600.0),
        name if is_degree(name) => (Degree, 1.0),
        _ => (Metre, metres_per(unit)?),
    })
}

/// Such as `deg` or `degrees_north`, but not `degrees_celsius`.
fn is_degree(unit: &str) -> bool {
    let rest = ["degrees", "degree", "deg"].into_iter().find_map(|name| unit.strip_prefix(name));
    rest.is_some_and(|rest| ["", "n", "north", "e", "east"].contains(&rest.trim_start_matches(['_', ' '])))
}

/// The size of a unit such as `km`, `microns` or `0.3047972654 m`. `None` for any other kind of unit, such as `ms`.
pub fn metres_per(unit: &str) -> Option<f64> {
    let unit = unit.trim();
    if let Some((Ok(factor), rest)) = unit.split_once(' ').map(|(factor, rest)| (factor.parse::<f64>(), rest)) {
        return named(rest.trim()).map(|metres| metres * factor).filter(|metres| metres.is_normal() && *metres > 0.0);
    }
    named(unit)
}

fn named(unit: &str) -> Option<f64> {
    if unit == "Mm" {
        return Some(1e6);
    }
    // Only a word takes a plural.
    let unit = unit.to_lowercase().replace("meter", "metre").replace([' ', '-'], "_");
    Some(match unit.as_str() {
        "km" | "kms" | "kilometre" | "kilometres" => 1e3,
        "m" | "metre" | "metres" => 1.0,
        "ft" | "foot" | "feet" | "international_foot" | "international_feet" => FOOT,
        "us_survey_foot" | "us_survey_feet" | "foot_us" | "us_ft" | "ftus" => US_SURVEY_FOOT,
        "cm" | "centimetre" | "centimetres" => 1e-2,
        "mm" | "millimetre" | "millimetres" => 1e-3,
        "um" | "\u{b5}m" | "\u{3bc}m" | "\\u00b5m" | "micron" | "microns" | "micrometre" | "micrometres" => 1e-6,
        "nm" | "nanometre" | "nanometres" => 1e-9,
        "å" | "\\u00c5" | "angstrom" | "angstroms" => 1e-10,
        "pm" | "picometre" | "picometres" => 1e-12,
        "in" | "inch" | "inches" => 0.0254,
        _ => return None,
    })
}

/// Files round a unit's size in various ways. The tolerance still tells the two feet apart, which differ by 2e-6.
#[cfg(feature = "program")]
pub fn is_same_unit(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() < 1e-9
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_no_length() {
        assert_eq!(["ms", "m s-1", "s", "1", "mms"].map(metres_per), [None; 5]);
        let lengths = ["Meters", "KM", "Mm", "mm", "100 km", "US survey foot"].map(metres_per);
        assert_eq!(lengths, [1.0, 1e3, 1e6, 1e-3, 1e5, 1200.0 / 3937.0].map(Some));
    }
}
