//! Why a user's kernel does not run.

use ratatui::layout::Rect;

use crate::engine;
use crate::engine::text::printable;
use crate::tui::app::App;
use crate::tui::ui::pen::{Pen, Phrase, phrase, rect};
use crate::tui::ui::theme::Ink;
use crate::tui::ui::words;

/// In a narrower box over the picture, a line of source would be cut short.
const LEAST_WIDTH: u16 = 64;

/// The picture's box, or where that is narrow, all between the header and the status line.
pub(super) fn room(app: &App) -> Option<Rect> {
    let (layout, cols) = (&app.layout, app.size.cols);
    let height = app.size.rows - layout.header.height - layout.status.height - layout.footer.height;
    let border = rect(layout.border);
    let room = if border.width >= LEAST_WIDTH { border } else { Rect::new(0, layout.header.height, cols, height) };
    (room.width >= 8 && room.height >= 3).then_some(room)
}

/// The compiler's error, over the bottom of the picture. Returns the area that it covered.
pub fn draw(pen: &mut Pen, app: &App) -> Rect {
    let (Some(error), Some(room)) = (&app.lab.trouble, room(app)) else { return Rect::ZERO };
    let inner = usize::from(room.width - 4);
    let wrapped = |ink, text: &str| -> Vec<Phrase> {
        words::wrap(&printable(text), inner).into_iter().take(4).map(|line| vec![(ink, line)]).collect()
    };
    let mut lines = wrapped(Ink::Strong, &format!("{error:#}"));
    if let Some(diagnostic) = error.downcast_ref::<engine::Error>().and_then(engine::Error::diagnostic) {
        if let Some([source, carets]) = diagnostic.excerpt.as_ref().map(|excerpt| excerpt.lines(inner)) {
            lines.extend([phrase![Plain source], phrase![Bad carets]]);
        }
        lines.extend(diagnostic.notes.iter().take(2).flat_map(|note| wrapped(Ink::Faint, note)));
    }
    let height = room.height.min(lines.len() as u16 + 2);
    let area = Rect { y: room.bottom() - height, height, ..room };
    let meanwhile = app.frame().map(|frame| match &frame.stage.setup.version {
        Some(version) => format!("version {} stays", version.number),
        None => format!("the built-in {} steps meanwhile", frame.stage.setup.stepping),
    });
    let inside = pen.panel(area, &phrase![Bad "kernel error"], &phrase![Faint meanwhile.unwrap_or_default()]);
    pen.lines(inside, &lines);
    area
}
