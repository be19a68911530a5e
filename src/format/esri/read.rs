//! Reads an ESRI ASCII grid, and the .prj file beside it.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::engine::domain::Affine;
use crate::engine::field::Shape;
use crate::format::model::Metadata;
use crate::format::sidecar;
use crate::format::storage::zeroed;
use crate::format::text::cell::{self, Mark};
use crate::format::text::{Numbers, not_a_number};

/// What the format defines as missing where the header names nothing else.
pub const DEFAULT_NODATA: f64 = -9999.0;

const KEYS: [&str; 13] = [
    "ncols",
    "nrows",
    "xllcorner",
    "xllcenter",
    "yllcorner",
    "yllcenter",
    "cellsize",
    "dx",
    "dy",
    "nodata_value",
    "nodata",
    "xllcentre",
    "yllcentre",
];

fn key(word: &str) -> Option<&'static str> {
    let key = KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(word))?;
    Some(match key {
        "nodata" => "nodata_value",
        "xllcentre" => "xllcenter",
        "yllcentre" => "yllcenter",
        key => key,
    })
}

/// Each word with the numbers of its line and its column.
fn words(text: &str) -> impl Iterator<Item = (usize, usize, &str)> {
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.starts_with("# "));
    lines.flat_map(|(line, number)| line.split_whitespace().zip(1..).map(move |(word, column)| (number, column, word)))
}

pub fn is_grid(text: &str) -> bool {
    let mut keys = text.lines().take(32).filter_map(|line| key(line.split_whitespace().next()?));
    keys.any(|key| key == "ncols" || key == "nrows")
}

/// A grid never groups thousands, so a comma is a decimal mark.
fn number((line, column, word): (usize, usize, &str)) -> Result<f64> {
    let mark = if word.contains(',') { Mark::Comma } else { Mark::Point };
    cell::parse(word, mark).with_context(|| not_a_number(line, column, word))
}

pub fn parse(text: &str, path: &Path) -> Result<Numbers> {
    let mut words = words(text).peekable();
    let mut header = Header(HashMap::new());
    while let Some((line, name)) = words.peek().and_then(|&(line, _, word)| Some((line, key(word)?))) {
        let value = words.nth(1).filter(|&(own, ..)| own == line);
        let value = number(value.with_context(|| format!("line {line}: {name} has no value"))?)?;
        ensure!(header.0.insert(name, value).is_none(), "line {line}: {name} is given twice");
    }
    if let Some(&first) = words.peek() {
        number(first).context("expected a key of an ESRI grid, or its first value")?;
    }
    let shape = Shape::checked(header.count("nrows")?, header.count("ncols")?)?;
    let declared = header.0.get("nodata_value").copied();
    let nodata = declared.unwrap_or(DEFAULT_NODATA);

    let cut_short = |found| {
        format!("the file is truncated: it ends after {found} of the {} values of a {shape} grid", shape.cells())
    };
    if shape.cells() > text.len() {
        bail!(cut_short(words.count()));
    }
    let mut values = zeroed(shape.cells() as u64, "the grid's numbers")?;
    let mut any_nodata = false;
    for (found, value) in values.iter_mut().enumerate() {
        let stored = number(words.next().with_context(|| cut_short(found))?)?;
        let is_missing = is_nodata(stored, nodata);
        any_nodata |= is_missing;
        *value = if is_missing { f64::NAN } else { stored };
    }
    if let Some((line, ..)) = words.next() {
        bail!("line {line}: there are more values than the {} of a {shape} grid", shape.cells());
    }

    let notice = "the grid has no NODATA_value line, so -9999 is missing, as the format defines";
    let notices = Vec::from_iter((declared.is_none() && any_nodata).then(|| notice.into()));
    let mut metadata = Metadata { nodata: declared.or(any_nodata.then_some(nodata)), ..Metadata::default() };
    if let Some(affine) = header.affine(shape)? {
        metadata.place(shape, affine, if path == "-" { None } else { sidecar::read_prj(path)? });
    }
    Ok(Numbers::new(shape, values, metadata, notices))
}

/// Such grids hold `f32`, and print the header's value and the cells' with different numbers of digits.
fn is_nodata(value: f64, nodata: f64) -> bool {
    let is_extreme = |value: f64| value.abs() >= 3.399e38;
    let is_exact = nodata == 0.0 || value.fract() == 0.0 && nodata.fract() == 0.0 && nodata.abs() < 1e10;
    value == nodata
        || !is_exact && value as f32 == nodata as f32
        || is_extreme(value) && is_extreme(nodata) && value * nodata > 0.0
}

struct Header(HashMap<&'static str, f64>);

impl Header {
    fn count(&self, name: &str) -> Result<u64> {
        let &value = self.0.get(name).with_context(|| format!("the ESRI grid's header lacks {name}"))?;
        ensure!(value >= 0.0 && value.fract() == 0.0, "{name} is {value}, and must be a whole number");
        Ok(value as u64)
    }

    fn affine(&self, shape: Shape) -> Result<Option<Affine>> {
        let get = |name: &str| self.0.get(name).copied();
        let (Some(dx), Some(dy)) = (get("dx").or(get("cellsize")), get("dy").or(get("cellsize"))) else {
            return Ok(None);
        };
        ensure!([dx, dy].iter().all(|size| size.is_finite() && *size > 0.0), "the cell size must be above 0");
        let edge =
            |corner, centre, size: f64| get(corner).or(get(centre).map(|centre| centre - size / 2.0)).unwrap_or(0.0);
        let (west, south) = (edge("xllcorner", "xllcenter", dx), edge("yllcorner", "yllcenter", dy));
        Ok(Some(Affine::upright([west, south + dy * shape.rows as f64], dx, -dy)))
    }
}
