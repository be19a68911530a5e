//! The rectangles of the screen, computed once for drawing and for the mouse.
//!
//! ```text
//!  header
//! ╭ field ────────╮╭ panel ──────────────╮
//! │ pictures      │╰─────────────────────╯
//! │ colour bar    │╭ panel ──╮╭ panel ───╮
//! ╰───────────────╯╰─────────╯╰──── tabs ╯
//!  status
//!  footer
//! ```

use crate::engine::field::Shape;

/// A rectangle of characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Area {
    pub x: u16,
    pub y: u16,
    pub width: u16,
    pub height: u16,
}

impl Area {
    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0
    }

    pub fn contains(self, x: u16, y: u16) -> bool {
        (self.x..self.x + self.width).contains(&x) && (self.y..self.y + self.height).contains(&y)
    }

    fn cut_top(&mut self, height: u16) -> Self {
        let top = Self { height: height.min(self.height), ..*self };
        (self.y, self.height) = (self.y + top.height, self.height - top.height);
        top
    }

    fn cut_bottom(&mut self, height: u16) -> Self {
        let height = height.min(self.height);
        self.height -= height;
        Self { y: self.y + self.height, height, ..*self }
    }

    fn cut_right(&mut self, width: u16) -> Self {
        let width = width.min(self.width);
        self.width -= width;
        Self { x: self.x + self.width, width, ..*self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panel {
    Timings,
    Parity,
    Tried,
    Transect,
    Histogram,
    Change,
    Profile,
    Advice,
    Timeline,
    Ceilings,
}

impl Panel {
    /// The least height, with the border, and the height beyond which it gains nothing.
    fn heights(self, width: u16) -> (u16, u16) {
        match self {
            Self::Timings => (9, 11),
            Self::Parity => (5, 8),
            Self::Tried => (7, 8),
            Self::Transect | Self::Histogram | Self::Change => (7, 40),
            Self::Profile => (10, 16),
            Self::Advice => (3 + 200 / width.max(25), 3 + 200 / width.max(25)),
            Self::Timeline => (7, 7),
            Self::Ceilings => (10, 10),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Page {
    #[default]
    Overview,
    Data,
    Profiler,
    Device,
}

impl Page {
    pub const ALL: [Self; 4] = [Self::Overview, Self::Data, Self::Profiler, Self::Device];

    pub fn name(self) -> &'static str {
        match self {
            Self::Overview => "overview",
            Self::Data => "data",
            Self::Profiler => "profiler",
            Self::Device => "device",
        }
    }

    /// Rows of panels; the last are the first to go on a low screen.
    fn rows(self) -> &'static [&'static [Panel]] {
        use Panel::*;
        match self {
            Self::Overview => &[&[Timings], &[Parity, Tried], &[Transect], &[Histogram, Change]],
            Self::Data => &[&[Transect], &[Histogram], &[Change]],
            Self::Profiler => &[&[Profile], &[Advice], &[Timeline], &[Timings], &[Histogram, Change]],
            Self::Device => &[&[Timeline], &[Ceilings], &[Tried], &[Advice], &[Timings], &[Transect]],
        }
    }
}

/// The narrowest that a panel and a field beside it can be.
const PANEL_WIDTH: u16 = 42;
const FIELD_WIDTH: u16 = 34;
const ONE_LINE_PANEL: u16 = 3;
/// Below this width, the header takes two lines so that it can show both iteration and parity.
const ONE_LINE_HEADER: u16 = 36;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub header: Area,
    /// The box around pictures and colour bar; empty where there is no room for a border.
    pub border: Area,
    pub pictures: Vec<Area>,
    pub color_bar: Area,
    pub panels: Vec<(Panel, Area)>,
    /// The line on which the pages are named.
    tab_line: Area,
    pub status: Area,
    pub footer: Area,
}

impl Layout {
    /// For `pictures` of a field of the shape `field`, side by side.
    pub fn new(cols: u16, rows: u16, field: Shape, pictures: u16, page: Page, is_checking: bool) -> Self {
        let mut body = Area { x: 0, y: 0, width: cols, height: rows };
        let mut layout = Self {
            header: body.cut_top(if cols < ONE_LINE_HEADER { 2 } else { 1 }),
            footer: body.cut_bottom(u16::from(rows >= 10)),
            status: body.cut_bottom(u16::from(rows >= 4)),
            ..Self::default()
        };
        let bar_height = if body.height >= 30 { 2 } else { u16::from(body.height >= 6) };
        // A character is two pixels high.
        let aspect = field.cols as f64 / field.rows as f64 * f64::from(pictures) * 2.0;
        let wanted = (f64::from(body.height.saturating_sub(2 + bar_height)) * aspect + f64::from(pictures + 1)) as u16;

        let least = PANEL_WIDTH.max(cols / 4);
        let is_asked_for = page != Page::Overview;
        let field_needs = FIELD_WIDTH * if is_asked_for { 1 } else { pictures };
        let side_width = match cols >= least + field_needs && body.height >= 8 {
            true if is_asked_for => cols.saturating_sub(wanted).clamp(least.max(cols / 5 * 2), least.max(cols / 2)),
            true => cols.saturating_sub(wanted).clamp(least, least.max(cols / 2)),
            false if is_asked_for => cols,
            false => 0,
        };
        let side = body.cut_right(side_width);

        // A field that is wider than its box leaves room for the transect right under it.
        let used = (f64::from(body.width.saturating_sub(2)) / aspect).ceil() as u16;
        let spare = body.height.saturating_sub(used.saturating_add(2 + bar_height));
        if spare >= Panel::Transect.heights(body.width).0 && body.width >= FIELD_WIDTH {
            layout.panels.push((Panel::Transect, body.cut_bottom(spare.min(body.height / 3).max(7))));
        }
        layout.stack(page, side, is_checking);
        layout.divide_field(body, pictures, bar_height);
        layout
    }

    fn divide_field(&mut self, mut area: Area, pictures: u16, bar_height: u16) {
        if area.width >= 12 && area.height >= 8 {
            self.border = area;
            area = Area { x: area.x + 1, y: area.y + 1, width: area.width - 2, height: area.height - 2 };
        }
        self.color_bar = area.cut_bottom(bar_height);
        let width = area.width.saturating_sub(pictures - 1) / pictures;
        let picture = |index| Area { x: area.x + index * (width + 1), width, ..area };
        self.pictures = (0..pictures).map(picture).filter(|picture| !picture.is_empty()).collect();
    }

    fn stack(&mut self, page: Page, mut side: Area, is_checking: bool) {
        if side.width < 16 || side.height < 3 {
            return;
        }
        let abreast = if side.width >= 2 * PANEL_WIDTH { 2 } else { 1 };
        let mut rows: Vec<(&[Panel], u16, u16)> = Vec::new();
        let mut spare = side.height;
        for row in page.rows().iter().flat_map(|row| row.chunks(abreast)).filter(|row| !self.shows(row[0])) {
            let (least, most) = row[0].heights(side.width).max(row[row.len() - 1].heights(side.width));
            if least <= spare || rows.is_empty() {
                rows.push((row, least.min(spare), most));
                spare = spare.saturating_sub(least);
            }
        }
        // Only after the choice of panels, so that `p` takes none of them away.
        if let Some((_, height, most)) = rows.iter_mut().find(|(row, ..)| !is_checking && *row == [Panel::Parity]) {
            spare += height.saturating_sub(ONE_LINE_PANEL);
            (*height, *most) = (ONE_LINE_PANEL, ONE_LINE_PANEL);
        }
        for _ in 0..spare {
            let row = rows.iter_mut().min_by_key(|(_, height, most)| (height >= most, *height));
            row.into_iter().for_each(|(_, height, _)| *height += 1);
        }
        self.tab_line = { side }.cut_bottom(1);
        for (row, height, _) in rows {
            let mut area = side.cut_top(height);
            if let [_, right] = *row {
                self.panels.push((right, area.cut_right(area.width / 2)));
            }
            self.panels.push((row[0], area));
        }
    }

    /// Where each page's name goes, with a space on either side; none where they do not all fit.
    pub fn tabs(&self) -> impl Iterator<Item = (Page, Area)> + use<> {
        let width = |page: Page| page.name().len() as u16 + 2;
        let mut line = self.tab_line;
        let fits = line.width >= Page::ALL.map(width).iter().sum::<u16>() + 4;
        line.cut_right(2);
        Page::ALL.into_iter().rev().filter(move |_| fits).map(move |page| (page, line.cut_right(width(page))))
    }

    pub fn shows(&self, panel: Panel) -> bool {
        self.area_of(panel).is_some()
    }

    pub fn area_of(&self, panel: Panel) -> Option<Area> {
        self.panels.iter().find(|(shown, _)| *shown == panel).map(|&(_, area)| area)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SQUARE: Shape = Shape::new(1000, 1000);

    #[test]
    fn every_panel_is_on_some_page_at_80_by_24() {
        use Panel::*;
        let pages = Page::ALL.map(|page| Layout::new(80, 24, SQUARE, 1, page, true));
        for panel in [Timings, Parity, Tried, Transect, Histogram, Change, Profile, Advice, Timeline, Ceilings] {
            assert!(pages.iter().any(|layout| layout.shows(panel)), "{panel:?}");
        }
    }

    #[test]
    fn the_whole_ladder_fits_at_80_by_24() {
        for is_checking in [false, true] {
            let tried = Layout::new(80, 24, SQUARE, 1, Page::Overview, is_checking).area_of(Panel::Tried).unwrap();
            assert!(usize::from(tried.height - 2) >= crate::engine::Strategy::LADDER.len());
        }
    }

    #[test]
    fn panels_give_way_before_the_heatmap() {
        let narrow = Layout::new(60, 24, SQUARE, 1, Page::Overview, true);
        assert_eq!((narrow.panels.len(), narrow.pictures[0].width), (0, 58));
        let compared = Layout::new(80, 24, SQUARE, 2, Page::Overview, true);
        assert_eq!((compared.panels.len(), compared.pictures[1].width), (0, 38));
    }
}
