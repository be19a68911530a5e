//! Where in a user's kernel an error lies, and how that is shown.

use std::ops::Range;

use super::text::printable;

/// The source line and the notes that are printed under an error in a user's kernel.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "the program shows it"))]
pub struct Diagnostic {
    pub excerpt: Option<Excerpt>,
    pub notes: Vec<String>,
}

/// A line of source, with a part of it marked.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "the program shows it"))]
pub struct Excerpt {
    /// `line` and `column` count from 1.
    pub line: usize,
    pub column: usize,
    /// What comes before the mark, what is marked, and what comes after.
    parts: [String; 3],
}

impl Excerpt {
    /// The line on which the bytes `place` of `source` begin.
    pub fn new(source: &str, place: Range<usize>) -> Option<Self> {
        // An error at the end of the file is shown on its last line.
        let start = place.start.min(source.trim_end().len());
        let (earlier, later) = source.split_at_checked(start)?;
        let (before, rest) = (earlier.rsplit('\n').next()?, later.lines().next().unwrap_or_default());
        let (marked, after) = rest.split_at_checked(place.len().min(rest.len()))?;
        Some(Self {
            line: earlier.matches('\n').count() + 1,
            column: before.chars().count() + 1,
            parts: [before.trim_start(), marked, after].map(|part| printable(&part.replace('\t', " "))),
        })
    }

    /// The line and, under it, carets, in `width` characters. A long line is cut so that the mark shows.
    #[cfg(feature = "program")]
    pub fn lines(&self, width: usize) -> [String; 2] {
        let gutter = format!("{} | ", self.line);
        let room = width.saturating_sub(gutter.len()).max(2);
        let [before, marked, after] = self.parts.each_ref().map(|part| part.chars().count());
        let wanted = (marked + after).min(room / 2).max(1);
        let hidden = (before + wanted).saturating_sub(room);
        let mut text: Vec<char> = self.parts.concat().chars().skip(hidden).take(room).collect();
        if hidden > 0
            && let Some(first) = text.first_mut()
        {
            *first = '…';
        }
        let indent = before - hidden;
        let carets = "^".repeat(marked.min(room - indent).max(1));
        [gutter.clone() + &String::from_iter(text), format!("{:>1$}{2:indent$}{carets}", "| ", gutter.len(), "")]
    }
}
