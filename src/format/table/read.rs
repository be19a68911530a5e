//! Reads a table: finds its rows and columns of data among titles, labels and padding.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;

use super::dialect::{Line, Separator, decimal_mark};
use super::labels;
use super::options::TableOptions;
use super::points::{self, AS_TABLE, Columns, Gridded};
use crate::engine::field::{Shape, rows_per_task};
use crate::engine::limits::{ensure_memory, format_bytes};
use crate::format::model::{Metadata, Native};
use crate::format::storage::zeroed;
use crate::format::text::cell::{self, Kind, Mark};
use crate::format::text::{Numbers, excerpt, is_garbled, not_a_number};

/// Bytes in one line: room for millions of columns.
const MAX_LINE: usize = 64 << 20;

/// What a table's file holds beside the cells, and a table that is written does not.
pub struct Extras(pub &'static str);

pub fn parse(text: &str, options: &TableOptions) -> Result<Numbers> {
    let mut lines = content_lines(text)?;
    let separator = options.delimiter.unwrap_or_else(|| Separator::detect(&lines, options.decimal));
    lines.par_iter().map(|line| ensure_undamaged(line, separator)).find_first(Result::is_err).transpose()?;
    let mut table = Table { separator, notices: vec![] };
    let about_last_column = labels::cut_last_column(&mut lines, separator, options);
    let has_last_labels = about_last_column.is_some();
    table.notices.extend(about_last_column);
    // A line of tabs is a row only where tabs separate cells.
    lines.retain(|line| !line.text.trim().is_empty() || separator.split(line.text).nth(1).is_some());
    let (header, rows) = table.find_rows(&lines)?;
    let mark = options.decimal.map_or_else(|| decimal_mark(rows, separator), Ok)?;
    let labels = labels::find(header, rows, separator, mark, options, &mut table.notices)?;
    let (header, rows) = if labels.first_row { (Some(rows[0]), &rows[1..]) } else { (header, rows) };
    let has_index = labels.first_column || options.index.is_none() && table.has_text_index(rows);
    if has_index || labels.first_row {
        let row = labels.first_row.then(|| format!("line {}", header.map_or(0, |line| line.number)));
        let parts: Vec<String> = row.into_iter().chain(has_index.then(|| "the first column".into())).collect();
        table.notices.push(format!("read as labels, not as data: {}", parts.join(" and ")));
    }
    let columns = table.find_columns(header, rows, has_index)?;
    let mut shape = Shape::checked(rows.len() as u64, columns.len() as u64)?;
    let values = table.read(rows, columns.clone(), mark)?;
    if options.index != Some(false) {
        let headings = headings(text, header, rows[0], separator);
        // R gives its index no heading.
        let first = columns
            .start
            .saturating_sub(usize::from(headings.len() < separator.split(rows[0].text).count() && has_index));
        let names = headings.get(first..first + columns.len()).unwrap_or_default();
        // A coordinate that passes for an index differs in every row.
        ensure!(
            !has_index || points::named_axes(names).is_some() || points::named_axes(&headings).is_none(),
            "it is a list of points that lie on no grid; grid them first, as gdal_grid does, or {AS_TABLE}"
        );
        let columns = Columns { names, values: &values, count: shape.cols };
        if let Some(Gridded { shape, fields, metadata }) = points::grid(columns, |row| rows[row].number)? {
            if points::named_axes(names).is_none() {
                table.notices.push(format!("the first two columns are read as x and y of a {shape} grid; {AS_TABLE}"));
            }
            let metadata = Metadata { native: Native::new(Arc::new(Extras("the points' coordinates"))), ..metadata };
            return Ok(Numbers::of_several(shape, fields, metadata, table.notices));
        }
    }
    match options.size {
        Some(size) if shape.cols == 1 => {
            ensure!(
                size.cells() == shape.rows,
                "it has {} values, and --size {size} needs {}",
                shape.rows,
                size.cells()
            );
            shape = size;
        }
        None if shape.cols == 1 && shape.rows > 9 && shape.rows.isqrt().pow(2) == shape.rows => {
            let side = shape.rows.isqrt();
            table.notices.push(format!("the file is read as one column; --size {side} reads it as a square"));
        }
        _ => {}
    }
    let mut metadata = Metadata::default();
    if has_index
        || has_last_labels
        || text.lines().filter(|line| line.contains(char::is_alphanumeric)).count() > rows.len()
    {
        metadata.native = Native::new(Arc::new(Extras("its headings, labels or comments")));
    }
    Ok(Numbers::new(shape, values, metadata, table.notices))
}

/// The cells of the `header`, or else of a comment right above the `first` row, where NumPy and GMT put them.
fn headings<'a>(text: &'a str, header: Option<Line<'a>>, first: Line, separator: Separator) -> Vec<&'a str> {
    let comment = || text.lines().nth(first.number.checked_sub(2)?)?.trim_start().strip_prefix(['#', '%']);
    header.map(|line| line.text).or_else(comment).map_or(vec![], |line| separator.split(line).collect())
}

fn content_lines(text: &str) -> Result<Vec<Line<'_>>> {
    let count = text.bytes().filter(|&byte| byte == b'\n').count();
    ensure_memory((count * size_of::<Line>()) as u64, "parsing the text")?;
    let mut lines = Vec::with_capacity(count + 1);
    for (text, number) in text.lines().zip(1..) {
        ensure!(text.len() <= MAX_LINE, "line {number} is longer than the limit of {}", format_bytes(MAX_LINE as u64));
        let start = text.trim_start();
        let is_missing_cell =
            || start.split([',', ';', '\t', ' ', '|']).next().is_some_and(|first| cell::kind(first) == Kind::Missing);
        let is_comment = start.starts_with(['#', '%', '!']) && !is_missing_cell() || start.starts_with("//");
        if !is_comment && (!start.is_empty() || text.contains('\t')) {
            let remark = text.find('#').filter(|&i| text[..i].ends_with([' ', '\t']) && text[i..].starts_with("# "));
            lines.push(Line { number, text: &text[..remark.unwrap_or(text.len())] });
        }
    }
    Ok(lines)
}

/// Refuses a number with garbled bytes in it, which could otherwise be skipped as a heading or a label.
fn ensure_undamaged(line: &Line, separator: Separator) -> Result<()> {
    if !line.text.contains(is_garbled) {
        return Ok(());
    }
    let cells: Vec<&str> = separator.split(line.text).collect();
    let has_numbers = cells.iter().any(|text| cell::kind(text) == Kind::Number);
    let is_damaged = |text: &str| {
        let has_letters = text.contains(|c: char| c.is_alphabetic() && !"eEdD".contains(c));
        let has_digits = text.contains(|c: char| c.is_ascii_digit());
        // With no digit left, several undecodable bytes are a word in another alphabet, but one may have been a digit.
        let may_be_number = has_digits || text.contains('\0') || has_numbers && text.matches(is_garbled).count() == 1;
        text.contains(is_garbled) && !has_letters && may_be_number
    };
    // A row of numbers has words only at its ends, as a label or a remark.
    let inner = cells.get(1..cells.len().saturating_sub(1)).unwrap_or_default();
    let is_prose = inner.iter().any(|text| cell::kind(text) == Kind::Text && !is_damaged(text));
    match cells.iter().position(|text| is_damaged(text)) {
        Some(i) if !is_prose => bail!(not_a_number(line.number, i + 1, cells[i])),
        _ => Ok(()),
    }
}

/// How many cells of each kind a line has.
#[derive(Default)]
struct CellCounts {
    cells: usize,
    empty: usize,
    numbers: usize,
    texts: usize,
    starts_with_text: bool,
}

struct Table {
    separator: Separator,
    notices: Vec<String>,
}

impl Table {
    fn count_cells(&self, line: &Line) -> CellCounts {
        self.separator.split(line.text).fold(CellCounts::default(), |counts, text| {
            let kind = cell::kind(text);
            CellCounts {
                cells: counts.cells + 1,
                empty: counts.empty + usize::from(text.is_empty()),
                numbers: counts.numbers + usize::from(kind == Kind::Number),
                texts: counts.texts + usize::from(kind == Kind::Text),
                starts_with_text: counts.starts_with_text || counts.cells == 0 && kind == Kind::Text,
            }
        })
    }

    fn is_blank(&self, line: &Line) -> bool {
        self.separator.split(line.text).all(str::is_empty)
    }

    fn has_text_index(&self, rows: &[Line]) -> bool {
        let is_labelled = |line: &Line| {
            let mut cells = self.separator.split(line.text);
            cells.next().is_some_and(|first| cell::kind(first) == Kind::Text) && cells.next().is_some()
        };
        rows.len() > 1 && rows.iter().all(is_labelled)
    }

    /// The line of column names, if any, and the rows of numbers, without the prose around them.
    /// A row that is mostly numbers is never prose: a slip in it must be reported, not skipped.
    fn find_rows<'a>(&mut self, lines: &'a [Line<'a>]) -> Result<(Option<Line<'a>>, &'a [Line<'a>])> {
        let sample = lines.iter().step_by(lines.len().div_ceil(16).max(1)).chain(lines.last());
        let typical = sample
            .map(|line| self.count_cells(line))
            .filter(|counts| counts.texts <= usize::from(counts.starts_with_text));
        let typical = typical.max_by_key(|counts| counts.numbers).unwrap_or_default();
        let is_row = |line: &Line| {
            let CellCounts { cells, empty, numbers, texts, starts_with_text } = self.count_cells(line);
            let is_full = cells.abs_diff(typical.cells) <= usize::from(numbers > 1);
            match texts {
                0 => empty < cells,
                1 if starts_with_text && typical.starts_with_text => is_full && empty + 1 < cells,
                _ => {
                    is_full
                        && (numbers > texts || numbers == texts && !starts_with_text && empty == 0)
                        && 2 * empty < cells
                }
            }
        };
        let Some(mut first) = lines.iter().position(is_row) else {
            let line = lines.last().context("it holds no numbers")?;
            if line.text.contains(is_garbled) {
                bail!("it is not in a known format, nor a table of numbers in UTF-8");
            }
            bail!(
                "it is not in a known format, nor a table of numbers: line {} is {}",
                line.number,
                excerpt(line.text)
            );
        };
        let mut end = lines.iter().rposition(is_row).unwrap_or(first) + 1;
        if self.states_shape(&lines[first], end - first - 1, typical.cells) {
            first += 1;
        }

        let dashes = |line: &Line| self.separator.split(line.text).filter(|&text| text == "-").count();
        let has_units_row = first > 0
            && first + 1 < end
            && dashes(&lines[first]) == typical.cells
            && lines[first + 1..end].iter().all(|line| dashes(line) == 0);
        let names_end = first;
        first += usize::from(has_units_row);

        // Rows of nothing but separators are missing cells where the table writes those so, and padding otherwise.
        let has_gaps = |rows: &[Line]| {
            // A separator at the end of every line is no gap.
            let usual = rows.first().map_or(0, |line| self.count_cells(line).empty.min(1));
            rows.iter()
                .map(|line| self.count_cells(line))
                .any(|counts| counts.empty != usual && counts.empty < counts.cells)
        };
        let is_empty_row = |line: &&Line| self.is_blank(line) && self.count_cells(line).cells == typical.cells;
        let before = lines[..first].iter().rev().take_while(is_empty_row).count();
        let follows_title = first > before && self.count_cells(&lines[first - before - 1]).texts + 1 < typical.cells;
        let before = if follows_title { 0 } else { before };
        let after = lines[end..].iter().take_while(is_empty_row).count();
        if before + after > 0 && has_gaps(&lines[first..end]) {
            (first, end) = (first - before, end + after);
        }
        let rows = &lines[first..end];
        if let Some(line) = rows.iter().find(|line| self.is_blank(line)) {
            self.notices
                .push(format!("line {} has only separators, and is read as a row of missing cells", line.number));
        }
        for (skipped, place) in [(&lines[..first], "above"), (&lines[end..], "below")] {
            if let [start, .., last] | [start @ last] = skipped {
                let span = match (start.number, last.number) {
                    (a, b) if a == b => format!("line {a} is"),
                    (a, b) => format!("lines {a} to {b} are"),
                };
                self.notices.push(format!("{span} skipped as text {place} the numbers"));
            }
        }
        let names_columns = |line: &Line| {
            let counts = self.count_cells(line);
            counts.cells > 1 && counts.cells.abs_diff(typical.cells) <= 1 && 2 * counts.empty <= counts.cells
        };
        // Of several lines of headings, such as names and then units, one that starts empty shows an index column.
        let above = lines[..names_end].iter().rev().skip_while(|line| self.is_blank(line));
        let is_unnamed = |line: &&Line| self.separator.split(line.text).next() == Some("");
        let mut headings = above.take_while(|line| names_columns(line));
        Ok((headings.clone().find(is_unnamed).or(headings.next()).copied(), rows))
    }

    /// Whether `line` is the count of rows and columns that some programs put first.
    fn states_shape(&self, line: &Line, rows: usize, cols: usize) -> bool {
        let stated: Vec<Option<usize>> =
            self.separator.split(line.text).take(3).map(|text| text.parse().ok()).collect();
        cols != 2 && rows > 0 && (stated == [Some(rows), Some(cols)] || stated == [Some(cols), Some(rows)])
    }

    /// The columns of data, once every row is known to have them.
    fn find_columns(&mut self, header: Option<Line>, rows: &[Line], has_index: bool) -> Result<Range<usize>> {
        let skip = usize::from(has_index);
        let extent = |line: &Line| {
            let (mut cells, mut filled, mut used) = (0, 0, None::<Range<usize>>);
            for (i, text) in self.separator.split(line.text).enumerate() {
                cells = i + 1;
                if i >= skip && !text.is_empty() {
                    filled += 1;
                    used = Some(used.map_or(i, |used| used.start)..i + 1);
                }
            }
            (cells, filled, used)
        };
        ensure_memory(rows.len() as u64 * 48, "parsing the text")?;
        let extents: Vec<_> = rows.par_iter().map(extent).collect();
        // The commonest length, by a majority vote, is the one that an odd row is measured against.
        let vote = |(leader, lead): (usize, usize), cells| match lead {
            0 => (cells, 1),
            _ if cells == leader => (leader, lead + 1),
            _ => (leader, lead - 1),
        };
        let width = extents.iter().rev().map(|(cells, ..)| *cells).fold((0, 0), vote).0;
        let used = extents.iter().filter_map(|(.., used)| used.clone());
        let used = used.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(skip..width);
        for (line, (cells, _, own)) in rows.iter().zip(&extents) {
            let overruns = own.as_ref().is_some_and(|own| own.end > width);
            if overruns || *cells < used.end.min(width) {
                bail!("line {} has {} cells, where the other rows have {width}", line.number, cells);
            }
        }

        let has_gaps = extents.iter().any(|&(_, filled, _)| filled > 0 && filled < used.len());
        let named = header.and_then(|line| extent(&line).2).map_or(0, |names| names.end);
        let shortest = extents.iter().map(|(cells, ..)| *cells).min().unwrap_or(0);
        let is_border = has_gaps && (used.start > skip || used.end + 1 < shortest);
        let columns = if is_border { skip..shortest } else { used.start..used.end.max(named.min(shortest)) };
        if columns.start > skip || columns.end < shortest {
            self.notices.push("a column with no value in any row, at the table's edge, is left out".into());
        }
        Ok(columns)
    }

    fn read(&self, rows: &[Line], columns: Range<usize>, mark: Mark) -> Result<Vec<f64>> {
        let mut values = zeroed((rows.len() * columns.len()) as u64, "the table's numbers")?;
        let read_row = |(values, line): (&mut [f64], &Line)| {
            let cells = self.separator.split(line.text).zip(1..).skip(columns.start);
            values.iter_mut().zip(cells).try_for_each(|(value, (text, column))| {
                *value = cell::parse(text, mark).ok_or_else(|| {
                    let cause = match mark {
                        _ if cell::kind(text) == Kind::Text => return anyhow!(not_a_number(line.number, column, text)),
                        Mark::Point => "has a decimal comma, where the mark is a point",
                        Mark::Comma => "has a decimal point, where the mark is a comma",
                    };
                    anyhow!("line {}, column {column}: {} {cause}", line.number, excerpt(text))
                })?;
                anyhow::Ok(())
            })
        };
        let lines = values.par_chunks_mut(columns.len()).with_min_len(rows_per_task(columns.len())).zip(rows);
        lines.map(read_row).find_first(Result::is_err).transpose()?;
        Ok(values)
    }
}
