//! Six widths side by side, each under its label.

use ratatui::layout::Rect;
use ratatui::style::Modifier;

use super::pen::{Pen, Phrase, phrase, rect, width};
use super::{heatmap, words};
use crate::tui::app::{App, Candidate, Gallery};

const FORMS: usize = 3;
const LABEL_WIDTH: u16 = 25;

pub fn draw(pen: &mut Pen, app: &App, gallery: &Gallery) {
    let lines = (0..).map_while(|index| {
        let (area, covered) = (rect(*app.layout.pictures.get(index)?), app.covered(index)?);
        // The label starts where its picture does, unless that leaves it too little room.
        let x = covered.x.min(area.right().saturating_sub(LABEL_WIDTH)).max(area.x);
        Some(Rect::new(x, covered.y - 1, area.right() - x, 1))
    });
    let lines = Vec::from_iter(lines);
    // All labels take the same form.
    let forms = Vec::from_iter(gallery.shown().iter().enumerate().map(|(index, candidate)| labels(index, candidate)));
    let fits = |&form: &usize| forms.iter().zip(&lines).all(|(own, line)| width(&own[form]) <= line.width);
    let form = (0..FORMS).find(fits).unwrap_or(FORMS - 1);
    for (index, (candidate, line)) in gallery.shown().iter().zip(lines).enumerate() {
        let area = rect(app.layout.pictures[index]);
        match (&candidate.tile, &app.heatmap) {
            (Some(Ok(tile)), Some(heatmap)) => {
                heatmap::picture(pen, app, index, std::slice::from_ref(&tile.preview), tile.window, heatmap.scale);
            }
            (Some(Err(error)), _) => pen.placeholder(area, &error.to_string()),
            _ => pen.placeholder(area, "working…"),
        }
        let label = &forms[index][form];
        if index == gallery.chosen {
            let text: String = label.iter().map(|(_, text)| text.as_str()).collect();
            let line = Rect {
                width: width(label).max(app.covered(index).map_or(0, |area| area.width)).min(line.width),
                ..line
            };
            pen.left(line, &phrase![Key format!("{text:0$}", line.width.into())]);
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
