//! Tells a header row and an index column from data, where they too are numbers.

use anyhow::{Result, bail, ensure};

use super::dialect::{Line, Separator};
use super::options::TableOptions;
use crate::format::text::cell::{self, Kind, Mark};

/// Headings, in lower case, of a column that numbers or places the rows.
const INDEX_NAMES: [&str; 15] =
    ["unnamed: 0", "index", "idx", "id", "row", "rows", "#", "no", "nr", "y", "y\\x", "y/x", "lat", "latitude", "time"];

/// So many numbers do not count up by chance.
const LONG_COUNT: usize = 6;

/// What is not data among rows of numbers.
#[derive(Clone, Copy, Default)]
pub struct LabelLines {
    pub first_row: bool,
    pub first_column: bool,
}

/// `header` is a line of names above `rows`, if there is one. `rows` has at least one line.
pub fn find(
    header: Option<Line>,
    rows: &[Line],
    separator: Separator,
    mark: Mark,
    options: &TableOptions,
    notices: &mut Vec<String>,
) -> Result<LabelLines> {
    if options.header.is_none() && options.index.is_none() {
        return guess(header, rows, separator, mark, notices);
    }
    let guessed = guess(header, rows, separator, mark, &mut vec![]).ok();
    // A corner cell without a number means both a header and an index, or neither, so one option settles the other.
    let guessed = guessed.filter(|guessed| !(guessed.first_row && guessed.first_column));
    let first_row = options.header.or(guessed.map(|guessed| guessed.first_row)).or(options.index) == Some(true);
    let first_column = options.index.or(guessed.map(|guessed| guessed.first_column)).or(options.header) == Some(true);
    let first_row = first_row && header.is_none();
    ensure!(!first_row || rows.len() > 1, "it has no numbers below its header");
    Ok(LabelLines { first_row, first_column })
}

fn guess(
    header: Option<Line>,
    rows: &[Line],
    separator: Separator,
    mark: Mark,
    notices: &mut Vec<String>,
) -> Result<LabelLines> {
    let cells = |line: &Line| -> Vec<String> { separator.split(line.text).map(String::from).collect() };
    let numbers = |cells: &[String]| -> Vec<f64> {
        let named = cells.iter().rposition(|text| !text.is_empty()).map_or(0, |last| last + 1);
        cells[..named].iter().map(|text| cell::parse(text, mark).unwrap_or(f64::NAN)).collect()
    };
    let first_cells = |rows: &[Line]| -> Vec<f64> {
        let first = |line: &Line| separator.split(line.text).next().and_then(|text| cell::parse(text, mark));
        rows.iter().map(|line| first(line).unwrap_or(f64::NAN)).collect()
    };
    let top = cells(&rows[0]);
    if let Some(names) = header.as_ref().map(cells) {
        let column = first_cells(rows);
        let corner = names[0].to_lowercase();
        // A field whose first column is such a long, exact ramp goes on as a ramp.
        let second = |line: &Line| separator.split(line.text).nth(1).and_then(|text| cell::parse(text, mark));
        let counts_beside_data = || {
            let beside: Vec<f64> = rows.iter().map(|line| second(line).unwrap_or(f64::NAN)).collect();
            top.len() > 1 && rows.len() >= LONG_COUNT && counts(&column) && !is_even(&beside)
        };
        let first_column = counts_beside_data()
            || names.len() + 1 == top.len() && counts(&column)
            || names.len() == top.len() && corner.is_empty() && column.iter().any(|value| !value.is_nan())
            || names.len() == top.len() && INDEX_NAMES.contains(&corner.as_str()) && is_monotonic(&column);
        if !first_column && rows.len() > 2 && counts(&column) {
            notices.push(
                "the first column counts the rows, but has a name and is read as data; --index yes leaves it out"
                    .into(),
            );
        }
        return Ok(LabelLines { first_row: false, first_column });
    }

    let (line, below) = (rows[0].number, &rows[1..]);
    let Some(second) = below.first().map(cells) else { return Ok(LabelLines::default()) };
    let both = LabelLines { first_row: true, first_column: true };
    let (across, down) = (numbers(&top[1..]), first_cells(below));
    let labelled_rows = cell::kind(&second[0]) == Kind::Text;
    if top.len() + 1 == second.len() && counts(&numbers(&top)) && (labelled_rows || counts(&down)) {
        return Ok(both);
    }
    let corner_is_name = cell::kind(&top[0]) == Kind::Text && !top[0].starts_with(|c: char| c.is_ascii_digit());
    if top[0].is_empty() && !across.is_empty() || corner_is_name {
        let are_axes = is_monotonic(&across) && is_monotonic(&down);
        let are_plainly_axes = across.len() + down.len() > 4 && is_even(&across) && is_even(&down);
        if labelled_rows && (!corner_is_name || counts(&across) && across.len() > 2 && across[0] == 0.0)
            || are_axes && (corner_is_name || counts(&down) && (counts(&across) || down.len() > 2) || are_plainly_axes)
            || counts(&across) && across[0] == 0.0 && across.len() > 2 && down.iter().all(|value| value.fract() == 0.0)
        {
            return Ok(both);
        }
        if are_axes && across.len() > 2 && down.len() > 2 {
            bail!(
                "line {line} could be a header over an index column, or data that lacks its first cell; say which with --header yes or --header no"
            );
        }
    } else if top.len() > 1 && top[0] == "0" && counts(&numbers(&top)) {
        // pandas names its columns so, and writes every float with a decimal mark.
        let is_whole = |text: &str| text.parse::<i64>().is_ok();
        let is_over_floats = !below.iter().any(|row| separator.split(row.text).any(is_whole));
        // A field whose first row is such a long, exact ramp goes on as a ramp.
        let is_over_other_data =
            top.len() >= LONG_COUNT && !is_monotonic(&numbers(&second)) && !is_even(&numbers(&second));
        if top.iter().all(|text| is_whole(text)) && (is_over_floats || is_over_other_data) {
            return Ok(LabelLines { first_row: true, first_column: false });
        }
        notices.push(format!("line {line} counts the columns, but is read as data; --header yes leaves it out"));
    }
    Ok(LabelLines::default())
}

/// Cuts off a last column that is text in every row, or that has an empty heading and counts the rows.
pub fn cut_last_column(lines: &mut [Line], separator: Separator, options: &TableOptions) -> Option<String> {
    let has_number = |line: &Line| separator.split(line.text).any(|text| cell::kind(text) == Kind::Number);
    let (first, end) = (lines.iter().position(has_number)?, lines.iter().rposition(has_number)?);
    let width = separator.split(lines[end].text).count();
    let last_cell = |line: &Line<'_>| {
        separator.split(line.text).enumerate().last().filter(|(i, _)| i + 1 == width).map(|(_, text)| text.to_string())
    };
    let rows = &lines[first..=end];
    let is_remark = |line: &Line| last_cell(line).is_some_and(|text| cell::kind(&text) == Kind::Text);
    let is_index = || {
        let number = |line: &Line| last_cell(line).and_then(|text| text.parse().ok()).unwrap_or(f64::NAN);
        let heading =
            lines[..first].last().filter(|line| separator.split(line.text).filter(|text| text.is_empty()).count() == 1);
        width > 2
            && heading.and_then(last_cell).as_deref() == Some("")
            && counts(&rows.iter().map(number).collect::<Vec<_>>())
    };
    if width < 2 || rows.len() < 2 || !(rows.iter().all(is_remark) || options.index.is_none() && is_index()) {
        return None;
    }
    for line in lines.iter_mut().filter(|line| last_cell(line).is_some()) {
        line.text = separator.without_last_cell(line.text);
    }
    Some("read as labels, not as data: the last column".into())
}

/// 0, 1, 2, … or 1, 2, 3, …
fn counts(values: &[f64]) -> bool {
    matches!(values.first(), Some(0.0 | 1.0)) && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
}

fn is_monotonic(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
        && (values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b))
}

fn is_even(values: &[f64]) -> bool {
    values.windows(3).all(|v| (v[2] - 2.0 * v[1] + v[0]).abs() <= 1e-3 * (v[1] - v[0]).abs())
}
