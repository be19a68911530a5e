//! The rectangles of the screen, computed once for drawing and for the mouse.
//!
//! ```text
//!  header
//! ╭ field ────────╮╭ panel ──────────────╮
//! │ pictures      │╰─────────────────────╯
//! │ colour bar    │╭ panel ──╮╭ panel ───╮
//! ╰───────────────╯╰─────────╯╰──── tabs ╯
//!  strip, in place of the panels
//!  status
//!  footer
//! ```

use super::{Area, Page, Panel};
use crate::engine::field::Shape;

/// The narrowest that a panel and a field beside it can be.
const PANEL_WIDTH: u16 = 42;
const FIELD_WIDTH: u16 = 34;
const ONE_LINE_PANEL: u16 = 3;
/// Below this width, the header takes two lines so that it can show both iteration and parity.
const ONE_LINE_HEADER: u16 = 36;
/// Panels that nobody asked for must leave the picture this share of the width that it could have.
const PICTURE_KEEPS: f64 = 0.76;

/// Left of the picture, for the labels of an axis.
const AXIS_WIDTH: u16 = 7;
/// From this height on, the strip has a box and two lines.
const ROOMY: u16 = 30;

/// What tells the size of things in the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    ScaleBar,
    Axes,
}

/// How the screen is divided between the picture and the panels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Room {
    /// The overview's panels show where they cost the picture little.
    #[default]
    Shared,
    /// The user has asked for the panels.
    Panels,
    Picture,
}

/// What there is to show. The pictures' place does not depend on which panels are empty, so it holds still.
#[derive(Clone, Debug)]
pub struct Needs {
    /// No panels are shown until a field is loaded.
    pub field: Option<Shape>,
    /// Several have a line above each, and the screen to themselves.
    pub pictures: u16,
    /// Whether the picture has a before and an after to be named.
    pub is_divided: bool,
    pub measure: Option<Measure>,
    /// The entries of a list to choose from, which goes under the picture.
    pub listed: usize,
    /// The most characters across and down that the terminal takes in one picture.
    pub largest_picture: (u16, u16),
    /// Whether the colour bar cannot be read from its two ends alone.
    pub needs_ticks: bool,
    pub page: Page,
    pub room: Room,
    /// Whether a user's kernel is being judged.
    pub is_lab: bool,
    /// The panels that have nothing to show yet.
    pub empty: Vec<Panel>,
}

impl Needs {
    /// Characters across the field for each line down it. A character is two pixels high.
    fn aspect(&self) -> Option<f64> {
        self.field.map(|field| 2.0 * field.cols as f64 / field.rows as f64)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub header: Area,
    /// The box around pictures and colour bar; empty where there is no room for a border.
    pub border: Area,
    /// The line that names the pictures: the top of the box, or one of its own.
    pub titles: Area,
    pub pictures: Vec<Area>,
    /// What there is room for, of what was needed. It has the line under the picture.
    pub measure: Option<Measure>,
    pub color_bar: Area,
    /// The times and the parity in brief, where there are no panels beside the picture.
    pub strip: Area,
    pub list: Area,
    pub panels: Vec<(Panel, Area)>,
    /// The line on which the pages are named.
    tab_line: Area,
    pub status: Area,
    pub footer: Area,
}

impl Layout {
    pub fn new(cols: u16, rows: u16, needs: &Needs) -> Self {
        let mut body = Area { x: 0, y: 0, width: cols, height: rows };
        let mut layout = Self {
            header: body.cut_top(if cols < ONE_LINE_HEADER { 2 } else { 1 }),
            footer: body.cut_bottom(u16::from(rows >= 10 && needs.room != Room::Picture)),
            status: body.cut_bottom(u16::from(rows >= 4)),
            ..Self::default()
        };
        if needs.listed > 0 {
            layout.list = body.cut_bottom((needs.listed + 2).min((body.height / 3).max(5).into()) as u16);
        }
        let is_whole = needs.room == Room::Picture;
        let has_ticks = if needs.needs_ticks { body.height >= 12 } else { body.height >= ROOMY && !is_whole };
        let bar_height = u16::from(body.height >= 6) + u16::from(has_ticks);
        if is_whole {
            layout.titles = body.cut_top(u16::from(needs.is_divided && body.height >= 6));
        } else {
            if body.height >= 12 && body.width >= FIELD_WIDTH {
                layout.measure = needs.measure;
            }
            if needs.pictures == 1 {
                layout.place_panels(&mut body, needs, bar_height);
            }
            if body.width >= 12 && body.height >= 8 {
                layout.border = body;
                layout.titles = Area { height: 1, ..body };
                body = body.at_most(body.width - 2, body.height - 2);
            }
        }
        layout.color_bar = body.cut_bottom(bar_height);
        let (left, below) = layout.margins();
        body.cut_bottom(below);
        let body = body.cut_right(body.width.saturating_sub(left));
        let pictures = if needs.pictures == 1 { vec![body] } else { tiles(body, needs) };
        let (widest, highest) = needs.largest_picture;
        layout.pictures =
            pictures.iter().map(|area| area.at_most(widest, highest)).filter(|area| !area.is_empty()).collect();
        layout
    }

    /// The columns left of the picture and the lines under it that its measure takes.
    pub fn margins(&self) -> (u16, u16) {
        (if self.measure == Some(Measure::Axes) { AXIS_WIDTH } else { 0 }, self.measure.is_some().into())
    }

    pub fn pictures_abreast(&self) -> usize {
        self.pictures.iter().take_while(|area| area.y == self.pictures[0].y).count()
    }

    fn place_panels(&mut self, body: &mut Area, needs: &Needs, bar_height: u16) {
        let Some(aspect) = needs.aspect() else { return };
        let (left, below) = self.margins();
        let (beside, under) = (2 + left, 2 + bar_height + below);
        let wanted = f64::from(body.height.saturating_sub(under)) * aspect + f64::from(beside);
        let side = body.cut_right(side_width(*body, wanted as u16, needs));
        if side.is_empty() && body.width >= FIELD_WIDTH {
            self.strip = body.cut_bottom(if body.height >= ROOMY { 4 } else { u16::from(body.height >= 10) });
        }

        // A field that is wider than its box leaves room for the transect right under it.
        let used = (f64::from(body.width.saturating_sub(beside)) / aspect).ceil() as u16;
        let spare = body.height.saturating_sub(used.saturating_add(under));
        let (least, _) = Panel::Transect.heights(body.width);
        if spare >= least && body.width >= FIELD_WIDTH {
            self.panels.push((Panel::Transect, body.cut_bottom(spare.min(body.height / 3).max(least))));
        }
        self.stack(side, needs);
    }

    fn stack(&mut self, mut side: Area, needs: &Needs) {
        if side.width < 16 || side.height < 3 {
            return;
        }
        let abreast = if side.width >= 2 * PANEL_WIDTH { 2 } else { 1 };
        let is_overview = needs.page == Page::Overview;
        let is_empty = |panel: Panel| needs.empty.contains(&panel);
        let gives_way = |panel: Panel| match panel {
            Panel::Tried => is_overview && is_empty(panel),
            Panel::Change => is_overview && (is_empty(panel) || (abreast == 1 && !self.shows(Panel::Transect))),
            _ => self.shows(panel),
        };
        let heights = |panel: Panel| match panel {
            Panel::Timings | Panel::Parity if is_empty(panel) => (ONE_LINE_PANEL, ONE_LINE_PANEL),
            // They have a finding to spell out, and a row for each version.
            Panel::Parity if needs.is_lab => (8, 9),
            Panel::Tried if needs.is_lab && is_overview => (side.height.saturating_sub(8).clamp(7, 13), 18),
            _ => panel.heights(side.width),
        };
        let mut rows: Vec<(Vec<Panel>, u16, u16)> = Vec::new();
        let mut spare = side.height;
        for row in needs.page.rows(needs.is_lab).iter().flat_map(|row| row.chunks(abreast)) {
            let row: Vec<Panel> = row.iter().copied().filter(|&panel| !gives_way(panel)).collect();
            let Some((least, most)) = row.iter().copied().map(heights).max() else { continue };
            if least <= spare || rows.is_empty() {
                rows.push((row, least.min(spare), most));
                spare = spare.saturating_sub(least);
            }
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

    pub fn has_side_panels(&self) -> bool {
        !self.tab_line.is_empty()
    }

    /// Where each page's name goes, with a space on either side; none where they do not all fit.
    pub fn tabs(&self) -> impl Iterator<Item = (Page, Area)> + use<> {
        let width = |page: Page| page.name().len() as u16 + 2;
        let mut line = self.tab_line;
        let fits = line.width >= Page::ALL.map(width).iter().sum::<u16>() + 4;
        line.cut_right(2);
        let pages: &[Page] = if fits { &Page::ALL } else { &[] };
        pages.iter().rev().map(move |&page| (page, line.cut_right(width(page))))
    }

    pub fn shows(&self, panel: Panel) -> bool {
        self.area_of(panel).is_some()
    }

    pub fn area_of(&self, panel: Panel) -> Option<Area> {
        self.panels.iter().find(|(shown, _)| *shown == panel).map(|&(_, area)| area)
    }
}

/// Equal places for several pictures, in the rows and columns that make them largest.
fn tiles(body: Area, needs: &Needs) -> Vec<Area> {
    /// A narrower tile could not be labelled.
    const LABEL_WIDTH: f64 = 16.0;
    const FULL_LABEL_WIDTH: f64 = 26.0;
    /// Leaves a thin field room to be zoomed.
    const LEAST_HEIGHT: f64 = 6.0;
    let (count, aspect) = (needs.pictures, needs.aspect().unwrap_or(1.0));
    let size = |abreast: u16| {
        (((body.width + 1) / abreast).saturating_sub(1), (body.height / (count / abreast)).saturating_sub(1))
    };
    let worth = |&abreast: &u16| {
        let (width, height) = (f64::from(size(abreast).0), f64::from(size(abreast).1));
        (width >= LABEL_WIDTH, width.min(height * aspect).to_bits())
    };
    let abreast = (1..=count).filter(|&abreast| count.is_multiple_of(abreast)).max_by_key(worth).unwrap_or(1);
    let (width, height) = size(abreast);
    // Pictures that lie close together are easier to compare.
    let width = width.min((f64::from(height) * aspect).ceil().max(FULL_LABEL_WIDTH) as u16);
    let height = height.min((f64::from(width) / aspect).ceil().max(LEAST_HEIGHT) as u16);
    let body = body.at_most(abreast * (width + 1) - 1, count / abreast * (height + 1));
    let (x, y) = (|index| body.x + index % abreast * (width + 1), |index| body.y + index / abreast * (height + 1) + 1);
    (0..count).map(|index| Area { x: x(index), y: y(index), width, height }).collect()
}

/// The width of the panels beside a box of pictures that would like to be `wanted` wide.
fn side_width(body: Area, wanted: u16, needs: &Needs) -> u16 {
    let cols = body.width;
    let least = PANEL_WIDTH.max(cols / 4);
    let is_asked_for = needs.page != Page::Overview || needs.room == Room::Panels || needs.is_lab;
    let fits = cols >= least + FIELD_WIDTH && body.height >= 8;
    let is_cheap = f64::from(cols.saturating_sub(least)) >= PICTURE_KEEPS * f64::from(wanted.min(cols));
    let spare = cols.saturating_sub(wanted);
    match (fits, is_asked_for) {
        (true, true) if needs.page != Page::Overview => spare.clamp(least.max(cols / 5 * 2), least.max(cols / 2)),
        (true, _) if is_asked_for || is_cheap => spare.clamp(least, least.max(cols / 2)),
        (false, true) if needs.page != Page::Overview => cols,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn square() -> Needs {
        Needs {
            field: Some(Shape::new(1000, 1000)),
            pictures: 1,
            is_divided: false,
            measure: None,
            listed: 0,
            largest_picture: (u16::MAX, u16::MAX),
            needs_ticks: false,
            page: Page::Overview,
            room: Room::Shared,
            is_lab: false,
            empty: Vec::new(),
        }
    }

    #[test]
    fn every_panel_is_on_some_page_at_80_by_24() {
        use Panel::*;
        let pages = Page::ALL.map(|page| Layout::new(80, 24, &Needs { page, ..square() }));
        for panel in [Timings, Parity, Tried, Transect, Histogram, Change, Profile, Advice, Timeline, Ceilings] {
            assert!(pages.iter().any(|layout| layout.shows(panel)), "{panel:?}");
        }
    }

    #[test]
    fn the_whole_ladder_fits_at_80_by_24() {
        for empty in [vec![], vec![Panel::Parity]] {
            let tried = Layout::new(80, 24, &Needs { empty, ..square() }).area_of(Panel::Tried).unwrap();
            assert!(usize::from(tried.height - 2) >= crate::engine::Strategy::LADDER.len());
        }
    }

    #[test]
    fn panels_give_way_before_the_heatmap_unless_they_are_asked_for() {
        let widths = |cols, needs: Needs| {
            let layout = Layout::new(cols, 24, &needs);
            (layout.has_side_panels(), layout.pictures[0].width)
        };
        let wide = || Needs { field: Some(Shape::new(90, 180)), ..square() };
        assert_eq!(widths(60, square()), (false, 58));
        assert_eq!(widths(80, Needs { pictures: 6, ..square() }), (false, 25));
        assert_eq!(widths(80, wide()), (false, 78));
        assert_eq!(widths(80, Needs { room: Room::Panels, ..wide() }), (true, 36));
        assert_eq!(widths(80, Needs { room: Room::Picture, ..square() }), (false, 80));
    }

    #[test]
    fn without_panels_a_strip_has_the_times_and_the_picture_keeps_most_of_the_screen() {
        for (cols, rows) in [(80, 24), (120, 40)] {
            let layout = Layout::new(cols, rows, &Needs { field: Some(Shape::new(320, 640)), ..square() });
            assert!(!layout.has_side_panels() && layout.strip.width == cols && layout.strip.height > 0);
            assert!(3 * layout.pictures[0].height > 2 * rows);
        }
    }

    #[test]
    fn empty_panels_leave_their_room_to_plots_and_never_move_the_picture() {
        let empty = vec![Panel::Timings, Panel::Parity, Panel::Tried, Panel::Change];
        let (fresh, used) = (Layout::new(80, 24, &Needs { empty, ..square() }), Layout::new(80, 24, &square()));
        assert!(fresh.shows(Panel::Timings) && fresh.shows(Panel::Histogram) && !fresh.shows(Panel::Tried));
        assert_eq!(fresh.pictures, used.pictures);
    }
}
