//! Whole screens. The snapshots are without colour, so that the heatmap shows in them as glyphs.

use ratatui::backend::{Backend, TestBackend};
use ratatui::style::Color;

use super::*;
use crate::engine::domain::Geo;
use crate::engine::field::{Field, Shape};
use crate::report::color::Colormap;
use crate::tui::app::tests::Rig;
use crate::tui::app::{Event, Graphics, Mouse, Protocol, ScreenSize, UserInput};

fn theme(color: ColorChoice) -> Theme {
    Theme::choose(color, false, |_| None)
}

fn text(app: &App, theme: Theme) -> String {
    let buffer = draw(app, theme).buffer;
    let mut backend = TestBackend::new(app.size.cols, app.size.rows);
    backend.draw(Buffer::empty(buffer.area).diff(&buffer).into_iter()).unwrap();
    backend.to_string()
}

#[test]
fn screens() {
    let cases = [
        ("start", 80, 24, ""),
        ("overview", 80, 24, "nnnnp"),
        ("data", 80, 24, "nnnn\t"),
        ("profiler", 80, 24, "nnnn\t\t"),
        ("device", 80, 24, "nnnn\t\t\t"),
        ("compare", 80, 24, "g30\rv"),
        ("removed", 80, 24, "g30\rvv"),
        ("cells", 80, 24, "zzzzzz"),
        ("choices", 80, 24, "no"),
        ("options", 80, 24, ":--sigma 2 --boundary "),
        ("widths", 80, 24, "C"),
        ("whole", 80, 24, "nnpF"),
        ("open", 80, 24, "Oe"),
        ("help", 80, 24, "?"),
        ("large", 250, 70, "nnnnp"),
        ("small", 44, 14, "ng12"),
        ("tiny", 14, 5, "n"),
    ];
    for (name, cols, rows, keys) in cases {
        insta::assert_snapshot!(name, text(Rig::new(cols, rows).keys(keys), theme(ColorChoice::Never)));
    }
}

#[test]
fn the_row_plot_keeps_a_trough_under_its_line_at_zero() {
    let spikes = |row, col| match (row, col) {
        (4, 777) => 1000.0,
        (4, 1500) => -300.0,
        _ => 0.0,
    };
    let mut rig = Rig::opening(80, 24, Field::from_fn(Shape::new(8, 2000), spikes), Geo::default()).open();
    let screen = text(rig.keys("\ti3\rn"), theme(ColorChoice::Never));
    // The line at 0 has a row of its own, and the trough lies under it.
    let lowest = screen.lines().skip_while(|line| !line.contains("      0 ⣀")).nth(1).expect(&screen);
    // Dots 7 and 8 are a character's lowest.
    assert!(lowest.chars().any(|glyph| ('\u{2840}'..='\u{28ff}').contains(&glyph)), "{screen}");
}

/// Low at the top left, high at the top right, missing at the bottom left.
fn quadrants(geo: Geo) -> Rig {
    Rig::opening(80, 24, Field::new(Shape::new(2, 2), vec![0.0, 10.0, f32::NAN, 5.0]), geo).open()
}

fn corners(app: &App, color: ColorChoice) -> [Color; 3] {
    let (buffer, area) = (draw(app, theme(color)).buffer, rect(app.layout.pictures[0]));
    [(area.x, area.y), (area.right() - 1, area.y), (area.x, area.bottom() - 1)].map(|at| buffer[at].bg)
}

#[test]
fn cells_have_the_maps_colours_and_missing_ones_their_own() {
    let rgb = |[r, g, b]: [u8; 3]| Color::Rgb(r, g, b);
    let (low, high, missing) = (rgb([68, 1, 84]), rgb([253, 231, 37]), rgb(Colormap::Viridis.missing()));
    let mut rig = quadrants(Geo::default());
    assert_eq!(corners(&rig.app, ColorChoice::True), [low, high, missing]);
    assert_eq!(corners(&rig.app, ColorChoice::Palette), [53, 226, 246].map(Color::Indexed));
    assert_eq!(corners(rig.keys("cccc"), ColorChoice::True)[..2], [rgb([0; 3]), rgb([255; 3])]);
    let north_up = corners(&quadrants(Geo { bottom_up: true, ..Geo::default() }).app, ColorChoice::True);
    assert_eq!([north_up[0], north_up[2]], [missing, low]);
}

#[test]
fn the_divider_is_dragged_between_the_start_and_the_present() {
    let mut rig = Rig::new(80, 24);
    let line = |app: &App| Vec::from_iter((1..37).map(|x| draw(app, theme(ColorChoice::True)).buffer[(x, 10)].bg));
    let (start, now) = (line(&rig.app), line(rig.keys("g200\r")));
    rig.keys("v");
    for (kind, x) in [(Mouse::Press, 19), (Mouse::Drag, 12), (Mouse::Release, 12)] {
        rig.mouse(kind, x, 8);
    }
    let divided = line(&rig.app);
    assert_eq!((&divided[..11], &divided[12..]), (&start[..11], &now[12..]));
    assert!(start[..11] != now[..11] && start[12..] != now[12..]);
}

#[test]
fn a_peak_of_one_cell_has_its_height_in_the_plot_of_its_row() {
    let field = Field::from_fn(Shape::new(3, 3000), |_, col| if col == 1234 { 1000.0 } else { 0.0 });
    let screen = text(&Rig::opening(80, 24, field, Geo::default()).open().app, theme(ColorChoice::Never));
    let top = screen.lines().skip_while(|line| !line.contains("along row")).nth(1).unwrap();
    assert!(top.contains(" 1000 ") && top.contains(['⡇', '⢸', '⣿']), "{screen}");
}

#[test]
fn what_was_removed_is_centred_on_zero() {
    let mut rig = Rig::new(80, 24);
    let scale = rig.keys("nvv").heatmap.as_ref().unwrap().scale;
    assert_eq!((scale.map, scale.range().lo), (Colormap::Diverging, -scale.range().hi));
}

#[test]
fn plain_terminals_get_no_colour_and_ascii_ones_nothing_else() {
    let mut rig = Rig::new(130, 50);
    let ascii = Theme::choose(ColorChoice::True, true, |_| None);
    for keys in ["nnp", "\t", "\t", "\t", "v", "v", "v", "?", "?a", "S", "O", "\x1bg", "\x1b:", "\x1bC"] {
        let app = rig.keys(keys);
        let screen = text(app, ascii);
        assert!(screen.is_ascii() && screen.matches('?').count() <= 1, "{screen}");
        let plain = draw(app, theme(ColorChoice::Never)).buffer;
        assert!(plain.content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
    }
}

#[test]
fn control_characters_in_metadata_are_spelled_out() {
    let screen =
        text(&quadrants(Geo { units: Some("\x1b[2J".into()), ..Geo::default() }).app, theme(ColorChoice::True));
    assert!(screen.contains(r"= 5 \u{1b}[2J"), "{screen}");
}

#[test]
fn every_size_shows_the_iteration_and_the_parity_if_they_fit() {
    let widths = (0..14).chain([15, 16, 20, 35, 36, 41, 42, 75, 76, 77, 84, 110, 168]);
    let heights = (0..14).chain([24, 33]);
    for keys in [
        "nnp",
        "nnp\tv",
        "nnp\t\tvv",
        "nnp\t\t\tvvv",
        "nnpzzzzzzi1",
        "nnp?",
        "nnpFvSt",
        "nnpO",
        "nnpa",
        "nnpgx\r",
        "nnpC",
        "nnp:",
    ] {
        let field = Field::from_fn(Shape::new(9, 14), |row, col| (row * col) as f32);
        let mut rig = Rig::opening(80, 24, field, Geo::default()).open();
        rig.keys(keys);
        for (cols, rows) in widths.clone().flat_map(|cols| heights.clone().map(move |rows| (cols, rows))) {
            rig.send(Event::Input(UserInput::Resize(ScreenSize { cols, rows, font: None })));
            let buffer = draw(&rig.app, theme(ColorChoice::Palette)).buffer;
            let screen: String = buffer.content.iter().map(|cell| cell.symbol()).collect();
            let is_complete = screen.contains("iteration 2") && screen.contains("parity ok");
            assert!(is_complete || cols < 11 || rows < 2, "{keys:?} at {cols}×{rows}: {screen}");
        }
    }
}

#[test]
fn in_256_colours_level_ground_has_the_colour_of_the_bar() {
    for top in 1..20 {
        let field =
            Field::from_fn(Shape::new(40, 40), |row, _| if row < 30 { top as f32 } else { [0.0, 20.0][row % 2] });
        let mut rig = Rig::opening(80, 24, field, Geo::default()).open();
        let plain = corners(&rig.app, ColorChoice::Palette)[0];
        assert_eq!(corners(rig.keys("S"), ColorChoice::Palette)[0], plain, "{top}");
    }
}

#[test]
fn no_picture_or_plot_is_larger_than_the_terminal_allows() {
    let mut rig = Rig::new(250, 70);
    let sixel = Graphics {
        protocol: Protocol::Sixel,
        tmux_corner: None,
        font: Some((10, 20)),
        largest: (300, 100),
        colors: 256,
    };
    rig.send(Event::Graphics(Ok(sixel)));
    let bitmaps = draw(rig.keys("nnn\t"), theme(ColorChoice::default())).bitmaps;
    let sizes = Vec::from_iter(bitmaps.iter().map(|bitmap| (bitmap.area.width, bitmap.area.height)));
    assert!(sizes.len() > 1 && sizes.iter().all(|&(cols, rows)| cols <= 30 && rows <= 5), "{sizes:?}");
}
