//! One cell of text: a number as people write it, or a word for "missing".

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail};

/// Spellings of a missing value, in lower case.
const MISSING: [&str; 22] = [
    "", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "null", "none", "nil", "missing", "nodata", "-", "--", "–", "—",
    ".", "?", "\\n", "#num!", "#div/0!", "nan(ind)",
];

/// The decimal mark. The other one may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

impl FromStr for Mark {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "point" | "dot" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => bail!("expected point or comma"),
        }
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Point { "point" } else { "comma" })
    }
}

/// The value of `cell`, with NaN for missing; `None` if it is not a number.
pub fn parse(cell: &str, mark: Mark) -> Option<f64> {
    if (mark == Mark::Point || !cell.contains('.'))
        && let Some(value) = parse_plain(cell)
    {
        return Some(value);
    }
    let lower = cell.to_lowercase();
    let unsigned = lower.strip_prefix(['-', '+']).filter(|rest| rest.len() > 1).unwrap_or(&lower);
    match lower.as_str() {
        "true" => Some(1.0),
        "false" => Some(0.0),
        word if MISSING.contains(&word) || unsigned == "nan(ind)" || unsigned.starts_with("1.#") => Some(f64::NAN),
        _ => parse_plain(&normalize(&lower, mark)?),
    }
}

fn parse_plain(cell: &str) -> Option<f64> {
    let value: f64 = cell.parse().ok()?;
    // 1e999 is a finite value, to be refused as beyond f32 and not taken for missing.
    Some(if value.is_infinite() && cell.ends_with(|c: char| c.is_ascii_digit()) {
        (f64::MAX / 2.0).copysign(value)
    } else {
        value
    })
}

/// Rewrites Fortran's exponent, a typographic minus, groups of thousands and the decimal mark.
fn normalize(lower: &str, mark: Mark) -> Option<String> {
    let (decimal, other) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let text = lower.replace('−', "-").replace('d', "e");
    let (sign, text) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let (whole, rest) = text.split_at(text.find([decimal, 'e']).unwrap_or(text.len()));
    let groups: Vec<&str> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’']).collect();
    let is_grouped =
        matches!(groups[0].len(), 1..=3) && !whole.starts_with('0') && groups[1..].iter().all(|group| group.len() == 3);
    let is_sound = (groups.len() == 1 || is_grouped) && !rest.contains(other) && !rest.ends_with(',');
    is_sound.then(|| format!("{sign}{}{}", groups.concat(), rest.replace(decimal, ".")))
}

/// What a cell is, under either decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Number,
    Missing,
    Text,
}

pub fn kind(cell: &str) -> Kind {
    match parse(cell, Mark::Point).or_else(|| parse(cell, Mark::Comma)) {
        Some(value) if value.is_nan() => Kind::Missing,
        Some(_) => Kind::Number,
        None => Kind::Text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_as_people_write_them() {
        let point = [("1.5D+02", 150.0), ("−2", -2.0), ("1,234.5", 1234.5), ("1'000", 1000.0), ("+.5", 0.5)];
        assert!(point.iter().all(|&(cell, value)| parse(cell, Mark::Point) == Some(value)));
        let comma = [("8,25", 8.25), ("-1.234,5", -1234.5), ("1 234,5", 1234.5), ("1,5E-1", 0.15), ("1.234", 1234.0)];
        assert!(comma.iter().all(|&(cell, value)| parse(cell, Mark::Comma) == Some(value)));
        assert!(["NA", "#N/A", "", "-nan", "-1.#IND"].iter().all(|cell| kind(cell) == Kind::Missing));
        assert!(
            ["1,", "1 2", "1,23,4", "12%", "e", "2024-01-02", "1.2.3", "0x10"]
                .iter()
                .all(|cell| kind(cell) == Kind::Text)
        );
    }
}
