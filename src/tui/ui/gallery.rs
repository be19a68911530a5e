//! Six widths side by side, each under its label.

use ratatui::layout::Rect;
use ratatui::style::Modifier;

use super::pen::{Pen, Phrase, phrase, rect, width};
use super::{heatmap, words};
use crate::tui::app::{App, Candidate, Gallery};

const FORMS: usize = 3;
/// By how much a label may be longer than its picture, if there is a shorter one.
const OVERHANG: u16 = 4;

pub fn draw(pen: &mut Pen, app: &App, gallery: &Gallery) {
    let covered = Vec::from_iter((0..).map_while(|index| app.covered(index).map(rect)));
    let room = app.layout.pictures.first().map_or(0, |area| area.width);
    // All labels take the same form.
    let forms = Vec::from_iter(gallery.shown().iter().enumerate().map(|(index, candidate)| labels(index, candidate)));
    let widest = |form: usize| forms.iter().map(|own| width(&own[form])).max().unwrap_or(0);
    let over_a_picture = covered.first().map_or(0, |area| area.width + OVERHANG).min(room);
    let form = (0..FORMS).find(|&form| widest(form) <= over_a_picture).unwrap_or(FORMS - 1);
    for (index, (candidate, covered)) in gallery.shown().iter().zip(covered).enumerate() {
        let area = rect(app.layout.pictures[index]);
        match (&candidate.tile, &app.heatmap) {
            (Some(Ok(tile)), Some(heatmap)) => {
                heatmap::picture(pen, app, index, std::slice::from_ref(&tile.preview), tile.window, heatmap.scale);
            }
            (Some(Err(error)), _) => pen.placeholder(area, &error.to_string()),
            _ => pen.placeholder(area, "working…"),
        }
        // A label starts where its picture does, or hangs over it on both sides.
        let length = widest(form).max(covered.width).min(room);
        let x = covered.x.saturating_sub((length - covered.width) / 2).clamp(area.x, area.right() - length);
        let (line, label) = (Rect::new(x, covered.y - 1, length, 1), &forms[index][form]);
        if index == gallery.chosen {
            let text: String = label.iter().map(|(_, text)| text.as_str()).collect();
            pen.left(line, &phrase![Key format!("{text:0$}", length.into())]);
            pen.buffer.set_style(line, Modifier::REVERSED);
        } else {
            pen.left(line, label);
        }
    }
}

/// Ever shorter.
fn labels(index: usize, Candidate { stop, tile, .. }: &Candidate) -> [Phrase; FORMS] {
    let name = phrase![Key format!("{} ", index + 1), Strong format!("σ {}", words::length(&stop.width))];
    let removed = tile.as_ref().and_then(|tile| tile.as_ref().ok()?.removed).map(words::percent);
    let saying = |before: &str, after: &str| match &removed {
        Some(share) => [name.clone(), phrase![Faint before, Plain share, Faint after]].concat(),
        None => name.clone(),
    };
    [saying(" removes ", " of the variance"), saying(" removes ", ""), saying(" ", "")]
}
