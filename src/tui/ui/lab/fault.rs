//! The fault view: what an exam found wrong with a user's kernel, and the cell under the cursor.

use ratatui::layout::Rect;

use super::{cells, trouble};
use crate::engine::op::wgsl::fault::{Fault, Symptoms};
use crate::engine::text::{number, printable};
use crate::tui::app::App;
use crate::tui::ui::pen::{Pen, Phrase, fitting, joined, line, phrase, rest};
use crate::tui::ui::theme::Ink;
use crate::tui::ui::words;

/// The lines of the map that words may not take.
const LEAST_MAP_HEIGHT: u16 = 5;

/// Over the picture. Returns the area that it covered.
pub fn draw(pen: &mut Pen, app: &App) -> Rect {
    let (Some((exam, fault)), Some(area)) = (app.fault_on_view(), trouble::room(app)) else { return Rect::ZERO };
    let tile = fault.kernel.tile();
    let elsewhere = exam.variation().map(|variation| format!(" at {variation}")).unwrap_or_default();
    let title = phrase![Bad "fault", Faint format!(" in one dispatch on noise{elsewhere}")];
    let inside = pen.panel(area, &title, &phrase![Faint format!("{}×{} cells a workgroup", tile.x, tile.y)]);
    let (border, leaving) = (line(area, area.height - 1), phrase![Key "v", Faint " leaves"]);

    let (width, (headline, hint)) = (usize::from(inside.width), fault.headline());
    let wrapped = |ink, text: &str| words::wrap(&printable(text), width).into_iter().map(move |line| vec![(ink, line)]);
    let quoted = exam.excerpts().into_iter().map(|excerpt| phrase![Plain excerpt.lines(width)[0]]);
    let said: Vec<Phrase> = wrapped(Ink::Strong, &headline).chain(quoted).chain(wrapped(Ink::Warm, hint)).collect();
    let (Some(symptoms), Some(cursor)) = (&fault.symptoms, app.fault_cursor()) else {
        let remark = "Every cell came out right on this device, this time.";
        let lines: Vec<Phrase> = said.into_iter().chain([Phrase::new()]).chain(wrapped(Ink::Faint, remark)).collect();
        pen.lines(inside, &lines);
        pen.label_border(border, &[], &leaving);
        return area;
    };

    let reading = reading(fault, symptoms, cursor);
    let said_height = (said.len() as u16).min(inside.height.saturating_sub(LEAST_MAP_HEIGHT + reading.len() as u16));
    pen.lines(Rect { height: said_height, ..inside }, &said);
    let below = rest(inside, 0, said_height);
    let map = Rect { height: below.height.saturating_sub(reading.len() as u16), ..below };
    cells::draw(pen, map, symptoms, tile, cursor, app.lab.zoom);
    pen.lines(rest(below, 0, map.height), &reading);
    let keys = [("←↓↑→", " cell"), ("HJKL", " workgroup"), ("z x", " zoom"), ("Z", " worst")]
        .map(|(keys, meaning)| phrase![Key keys, Faint meaning]);
    let keys = fitting(area.width.saturating_sub(16), (0..4).map(|first| joined(keys[first..].to_vec())));
    pen.label_border(border, &keys, &leaving);
    area
}

/// Whose cell it is, what it holds and what it should.
fn reading(fault: &Fault, symptoms: &Symptoms, (row, col): (usize, usize)) -> [Phrase; 2] {
    let (tile, [across, down]) = (fault.kernel.tile(), fault.kernel.cells.map(|cells| cells as usize));
    let which = if symptoms.worst == Some((row, col)) { "worst cell: " } else { "" };
    let place = joined([
        phrase![Faint which, Faint "row ", Strong row, Faint " col ", Strong col],
        phrase![Faint "workgroup ", Plain format!("({}, {})", col / tile.x, row / tile.y)],
        phrase![Faint "invocation ", Plain format!("({}, {})", col % tile.x / across, row % tile.y / down)],
    ]);
    let [found, expected] = [&symptoms.found, &symptoms.expected].map(|field| number(field.get(row, col).into(), 6));
    let values = match symptoms.error_at(row, col) {
        0.0 => phrase![Faint "holds ", Good found, Faint ", as it should"],
        _ if symptoms.is_unwritten(row, col) => {
            phrase![Warm "never written", Faint ", and should hold ", Strong expected]
        }
        _ => phrase![Faint "holds ", Bad found, Faint ", and should hold ", Strong expected],
    };
    [place, values]
}
