//! How a table separates its cells and marks its decimals.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail};

use crate::format::text::cell::{self, Kind, Mark};
use crate::format::text::excerpt;

/// A line that is neither blank nor a comment.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// From 1.
    pub number: usize,
    pub text: &'a str,
}

/// A character, or else any run of white space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Separator(Option<char>);

const NAMES: [(&str, Separator); 5] = [
    ("space", Separator(None)),
    ("tab", Separator(Some('\t'))),
    ("comma", Separator(Some(','))),
    ("semicolon", Separator(Some(';'))),
    ("bar", Separator(Some('|'))),
];

impl FromStr for Separator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.chars().collect::<Vec<_>>()[..] {
            _ if let Some(&(_, named)) = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) => Ok(named),
            [' '] => Ok(Self(None)),
            ['\\', 't'] => Ok(Self(Some('\t'))),
            [c] if !c.is_ascii_alphanumeric() && !"+-.\"\r\n".contains(c) => Ok(Self(Some(c))),
            _ => bail!("expected space, tab, or one character that is no part of a number, such as , or ;"),
        }
    }
}

impl fmt::Display for Separator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMES.iter().find(|(_, named)| named == self) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "{}", self.0.unwrap_or(' ')),
        }
    }
}

impl Separator {
    /// The one under which most lines are rows of numbers. A comma may be a decimal mark, so it comes late.
    pub fn detect(lines: &[Line], mark: Option<Mark>) -> Self {
        let sample = || lines.iter().step_by(lines.len().div_ceil(64).max(1));
        let score = |separator: Self| -> usize {
            let worth = |line: &Line| {
                let kinds: Vec<Kind> = separator.split(line.text).take(256).map(cell::kind).collect();
                match kinds[..] {
                    [Kind::Number | Kind::Missing] if separator.0.is_none() => 1,
                    [] | [_] => 0,
                    [_, ref rest @ ..] if rest.contains(&Kind::Text) => 0,
                    [Kind::Text, ref rest @ ..] => usize::from(rest.contains(&Kind::Number)),
                    _ => 2,
                }
            };
            sample().map(worth).sum()
        };
        // Of equal scores the last wins.
        let candidates = [None, Some(','), Some('|'), Some(';'), Some('\t')].map(Self);
        let numbers = |separator: Self| {
            sample()
                .flat_map(|line| separator.split(line.text).take(256))
                .filter(|&text| cell::kind(text) == Kind::Number)
                .count()
        };
        let rank = |&separator: &Self| match score(separator) {
            0 => (0, numbers(separator)),
            score => (score, 0),
        };
        // Where commas are said to mark decimals, they can separate cells only if those are quoted.
        let has_quotes = sample().any(|line| line.text.contains('"'));
        let is_possible = |separator: &Self| separator.0 != Some(',') || mark != Some(Mark::Comma) || has_quotes;
        candidates.into_iter().filter(is_possible).max_by_key(rank).unwrap_or(Self(None))
    }

    pub fn without_last_cell(self, line: &str) -> &str {
        let start = self.split(line).last().map_or(0, |cell| cell.as_ptr().addr() - line.as_ptr().addr());
        &line
            [..line[..start].rfind(|c: char| self.0.map_or(c.is_whitespace(), |separator| c == separator)).unwrap_or(0)]
    }

    /// The cells of a line, without quotes and padding.
    pub fn split(self, line: &str) -> impl Iterator<Item = &str> {
        let is_padding = move |c: char| c.is_whitespace() && Some(c) != self.0;
        let ends_cell = move |c: char| self.0.map_or(c.is_whitespace(), |separator| c == separator);
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let text = rest?.trim_start_matches(is_padding);
            if self.0.is_none() && text.is_empty() {
                return None;
            }
            let quoted = closing_quote(text).unwrap_or(0);
            let (cell, after) = text.split_at(text[quoted..].find(ends_cell).map_or(text.len(), |end| quoted + end));
            rest = after.strip_prefix(ends_cell);
            let cell = cell.trim_end();
            Some(if quoted > 0 && quoted + 1 == cell.len() { cell[1..quoted].trim() } else { cell })
        })
    }
}

/// Where the quote that `text` opens with is closed. A doubled quote does not close it.
fn closing_quote(text: &str) -> Option<usize> {
    text.strip_prefix('"')?;
    let mut from = 1;
    loop {
        let quote = from + text[from..].find('"')?;
        if !text[quote + 1..].starts_with('"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

/// The decimal mark of the first cell that can be read in only one way.
pub fn decimal_mark(rows: &[Line], separator: Separator) -> Result<Mark> {
    let may_hold_comma = |line: &Line| line.text.contains(if separator.0 == Some(',') { '"' } else { ',' });
    if !rows.iter().any(may_hold_comma) {
        return Ok(Mark::Point);
    }
    let (mut doubtful, mut any_whole) = (None, false);
    for line in rows {
        for text in separator.split(line.text) {
            match (cell::parse(text, Mark::Point), cell::parse(text, Mark::Comma)) {
                (Some(_), None) => return Ok(Mark::Point),
                (None, Some(_)) => return Ok(Mark::Comma),
                (Some(value), _) if value.is_nan() => {}
                (Some(_), _) if text.contains(',') => doubtful = doubtful.or(Some((line.number, text))),
                (Some(_), _) => any_whole = true,
                (None, None) => {}
            }
        }
    }
    match doubtful {
        None => Ok(Mark::Point),
        Some(_) if separator.0 == Some(';') && !any_whole => Ok(Mark::Comma),
        Some((line, text)) => bail!(
            "line {line}: the comma in {} could mark decimals or thousands; say which with --decimal comma or --decimal point",
            excerpt(text)
        ),
    }
}
