//! Text for people to read.

use std::time::Duration;

/// `text` with its control characters spelled out, so that a file cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let reorders_text = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || reorders_text(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// `value` to `digits` significant digits, with an exponent only where that is shorter.
pub fn number(value: f64, digits: usize) -> String {
    if value == 0.0 || !value.is_finite() {
        return format!("{}", value + 0.0);
    }
    let scientific = format!("{:.*e}", digits.saturating_sub(1), value);
    let rounded: f64 = scientific.parse().unwrap_or(value);
    if (1e-3..1e7).contains(&rounded.abs()) { format!("{rounded}") } else { format!("{rounded:e}") }
}

/// A duration to three significant digits, such as `1.25 ms`.
pub fn duration(duration: Duration) -> String {
    seconds(duration.as_secs_f64())
}

/// As [`duration`], for times that may be under a nanosecond.
pub fn seconds(seconds: f64) -> String {
    let (value, unit) = in_time_unit(seconds);
    format!("{} {unit}", number(value, 3))
}

/// In the unit that gives it one to three digits before the point.
pub fn in_time_unit(seconds: f64) -> (f64, &'static str) {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| seconds >= scale * 0.9995).unwrap_or((1e-9, "ns"));
    (seconds / scale, unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_text() {
        assert_eq!(printable("a\u{1b}[2J\né"), "a\\u{1b}[2J\\né");
    }

    #[test]
    fn numbers_are_short() {
        assert_eq!([1432.617, -0.0, 2.5e-8, 99.96, 1.0e9].map(|v| number(v, 3)), ["1430", "0", "2.5e-8", "100", "1e9"]);
        assert_eq!([1.2549e-3, 0.9999, 4e-10].map(seconds), ["1.25 ms", "1 s", "0.4 ns"]);
    }
}
