//! Writing the XML that some formats keep their notes in.

use std::ops::Range;

/// `text` as the content of an element or an attribute. XML has no way to write most control characters.
pub fn escape(text: &str) -> String {
    let is_forbidden = |c: char| c < ' ' && !matches!(c, '\t' | '\n' | '\r') || matches!(c, '\u{fffe}' | '\u{ffff}');
    let text = text.replace(is_forbidden, "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// `xml` with ranges of it replaced. One that lies inside another is passed over.
pub fn edit(xml: &str, mut changes: Vec<(Range<usize>, String)>) -> String {
    changes.sort_by_key(|(range, _)| range.start);
    let mut edited = String::with_capacity(xml.len());
    let mut done = 0;
    for (range, replacement) in changes {
        if range.start >= done {
            edited += &xml[done..range.start];
            edited += &replacement;
            done = range.end;
        }
    }
    edited + &xml[done..]
}
