//! ImageJ's calibration: the function that turns a grey image's integers into values.

use std::sync::Arc;

use super::lookup::Lookup;
use super::notes::Notes;
use super::page::{Page, WHITE_IS_ZERO};
use crate::format::model::{Sample, Scaling};

/// The keys of the description that give it.
pub const KEYS: [&str; 7] = ["cf", "c0", "c1", "c2", "c3", "c4", "zeroclip"];

const OPTICAL_DENSITY: usize = 21;

#[derive(Clone)]
pub enum Calibration {
    Line(Scaling),
    Curve(Arc<Lookup>),
}

impl Calibration {
    /// `None` where ImageJ applies none.
    pub fn of(notes: &Notes, page: &Page) -> Option<Self> {
        let code = notes.imagej_count("cf")?;
        // ImageJ holds signed numbers plus 32768, and gives those to the function.
        let (lowest, count) = match page.sample {
            _ if page.samples > 1 => return None,
            Sample::U8 => (0.0, 1 << 8),
            Sample::U16 => (0.0, 1 << 16),
            Sample::I16 => (-32768.0, 1 << 16),
            _ => return None,
        };
        let coefficients: Vec<f64> = KEYS[1..6].iter().map_while(|key| notes.imagej_number(key)).collect();
        let function = |x: f64| match code {
            OPTICAL_DENSITY if page.sample == Sample::U8 => {
                let light = if page.photometric == WHITE_IS_ZERO { 255.0 - x } else { x };
                Some((255.0 / light.max(0.5)).log10())
            }
            _ => fitted(code, &coefficients, x),
        };
        let ends = [function(0.0)?, function(f64::from(count - 1))?];
        let is_clipped = notes.imagej("zeroclip") == Some("true");
        if let (0, &[offset, scale, ..]) = (code, &coefficients[..])
            && scale != 0.0
            && !(is_clipped && ends.iter().any(|&end| end < 0.0))
        {
            return Some(Self::Line(Scaling { scale, offset: offset - scale * lowest }));
        }
        let value = |x: i32| function(x.into()).map(|y| if is_clipped && y < 0.0 { 0.0 } else { y as f32 });
        let table = (0..count).map(value).collect::<Option<_>>()?;
        Some(Self::Curve(Arc::new(Lookup { sample: Sample::F32, lowest, tables: vec![table] })))
    }

    /// The values at the ends of a display range, the lower first.
    pub fn range(&self, stored: [f64; 2]) -> [f64; 2] {
        let [a, b] = stored.map(|stored| match self {
            Self::Line(Scaling { scale, offset }) => stored * scale + offset,
            Self::Curve(lookup) => lookup.value(0, stored),
        });
        [a.min(b), a.max(b)]
    }
}

/// The function that ImageJ's curve fitter knows by `code`.
fn fitted(code: usize, coefficients: &[f64], x: f64) -> Option<f64> {
    Some(match (code, coefficients) {
        (0..=3, _) => coefficients.get(..code + 2)?.iter().rev().fold(0.0, |sum, next| sum * x + next),
        (4, &[a, b, ..]) => a * (b * x).exp(),
        (5, &[a, b, ..]) => a * x.powf(b),
        (6, &[a, b, ..]) => a * (b * x).ln(),
        (7, &[a, b, c, d, ..]) => d + (a - d) / (1.0 + (x / c).powf(b)),
        (8 | 10, &[a, _, _, _, ..]) if x <= a => 0.0,
        (8, &[a, b, c, d, ..]) => b * (x - a).powf(c) * ((a - x) / d).exp(),
        (9, &[a, b, c, ..]) => a + b * (x - c).ln(),
        (10, &[_, _, _, d, ..]) if x >= d => 0.0,
        (10, &[a, b, c, d, ..]) => c * ((x - a) / (d - x)).powf(1.0 / b),
        (11, &[a, b, c, ..]) => a * (-b * x).exp() + c,
        (12, &[a, b, c, d, ..]) => a + (b - a) * (-((x - c) / d).powi(2) / 2.0).exp(),
        (13, &[a, b, c, ..]) => a * (1.0 - (-b * x).exp()) + c,
        _ => return None,
    })
}
