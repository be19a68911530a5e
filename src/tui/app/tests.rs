//! The app against a stand-in engine, which answers at once with reference values and fixed times.

use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::engine::Strategy;
use crate::engine::check::Verdict;
use crate::engine::device::{DeviceInfo, DeviceKind};
use crate::engine::domain::{Domain, Geo, Width};
use crate::engine::field::{Axes, Field, Pattern, Shape, Window};
use crate::engine::request::Request;
use crate::engine::spans::{Clock, Span, Work};
use crate::engine::tests::reference;
use crate::format::{Choice, Dataset, Origin};
use crate::report::color::{GivenLook, Preview, Scale};
use crate::report::profile::Ceilings;
use crate::tui::live::{
    Check, Command, Frame, Histogram, Picture, Setup, Smoothing, Spent, Stage, Start, StartAndNow, Update, envelope,
};

pub struct Rig {
    pub app: App,
    /// All but the views that were asked for.
    pub commands: Vec<Command>,
    start: Arc<Field>,
    geo: Geo,
    iteration: u64,
}

impl Rig {
    /// With its file still unread.
    pub fn opening(cols: u16, rows: u16, start: Field, geo: Geo) -> Self {
        let options = Options {
            origin: Origin::Pattern(Pattern::Checker, start.shape()),
            choice: Choice::default(),
            colors: GivenLook::default(),
            first_iteration: 0,
            check: false,
            kernel: None,
            has_workgroup: false,
            names_graphics: false,
            pattern_size: Shape::new(20, 40),
            home: Some("/home/user".into()),
            request: Request::default(),
            showcases_patterns: false,
            picks_widths: false,
            is_origin_named: true,
            shows_removed: false,
        };
        let app = App::new(options, ScreenSize { cols, rows, font: None });
        Self { app, commands: Vec::new(), start: Arc::new(start), geo, iteration: 0 }
    }

    pub fn open(mut self) -> Self {
        self.send(Event::Opened(
            Ticket::default(),
            Dataset::open(&Origin::Pattern(Pattern::Checker, self.start.shape())),
        ));
        self
    }

    /// A 72×72 field of two hills on a slope.
    pub fn new(cols: u16, rows: u16) -> Self {
        let hill = |row: usize, col: usize, at: usize| {
            400usize.saturating_sub(row.abs_diff(36).pow(2) + 3 * col.abs_diff(at).pow(2))
        };
        let field = Field::from_fn(Shape::new(72, 72), |row, col| {
            (2 * hill(row, col, 20) + hill(row, col, 52) + 3 * row) as f32
        });
        Self::opening(cols, rows, field, Geo::default()).open()
    }

    pub fn keys(&mut self, keys: &str) -> &App {
        for c in keys.chars() {
            self.send(Event::Input(UserInput::Key(match c {
                '\t' => Key::Tab,
                '\r' => Key::Enter,
                '\x1b' => Key::Escape,
                c => Key::Char(c),
            })));
        }
        &self.app
    }

    pub fn mouse(&mut self, kind: Mouse, x: u16, y: u16) {
        self.send(Event::Input(UserInput::Mouse { kind, x, y }));
    }

    pub fn send(&mut self, event: Event) {
        let (before, mut frame_is_owed, mut answers) = (self.iteration, false, Vec::new());
        for effect in self.app.update(event) {
            match effect {
                Effect::Load(ticket, wanted) => {
                    answers.push(Event::Loaded(ticket, Ok(self.loaded(&wanted))));
                }
                Effect::Engine(command) => {
                    frame_is_owed = true;
                    answers.extend(self.obey(&command));
                    self.commands.extend(Some(command).filter(|command| !matches!(command, Command::Look(_))));
                }
                _ => {}
            }
        }
        if frame_is_owed {
            self.send(Event::Engine(Update::Frame(Box::new(self.frame(self.iteration.saturating_sub(before))))));
        }
        answers.into_iter().for_each(|answer| self.send(answer));
    }

    fn loaded(&self, wanted: &Wanted) -> Box<Loaded> {
        let start = Start { field: self.start.clone(), red_and_blue: None, volume: None, extras: Default::default() };
        let layer = LayerInfo::new(wanted.selection.clone(), self.geo.clone(), Default::default(), &start).unwrap();
        let smoothing = Smoothing::new(wanted.request.clone(), Domain::of_shape(self.start.shape()).into()).unwrap();
        Box::new(Loaded { layer, start, smoothing, notices: Vec::new() })
    }

    fn obey(&mut self, command: &Command) -> Option<Event> {
        match *command {
            Command::Step => self.iteration += 1,
            Command::LeaveStart => self.iteration = self.iteration.max(1),
            Command::GoTo(iteration) => self.iteration = iteration,
            Command::Parity(true) => {
                let verdict =
                    Verdict { max_error: 1.2e-7, tolerance: 1e-5, row: 3, col: 40, coverage: 1.0, uncut: false };
                return Some(Event::Engine(Update::Checked(Some(Check {
                    verdict,
                    from: self.iteration,
                    iterations: 4,
                }))));
            }
            Command::Survey => {
                let (upload_gb_per_s, download_gb_per_s) = (Some(12.0), Some(10.0));
                let ceilings = Ceilings { memory_gb_per_s: 4.0, gflop_per_s: 50.0, upload_gb_per_s, download_gb_per_s };
                return Some(Event::Engine(Update::Surveyed(device(), Ok(ceilings))));
            }
            _ => {}
        }
        None
    }

    fn frame(&self, steps: u64) -> Frame {
        let (sight, smoothing, start) = (self.app.sight.unwrap(), self.app.smoothing.clone().unwrap(), &*self.start);
        let values = reference(start, &smoothing.program, self.iteration);
        let now = Field::new(start.shape(), values.into_iter().map(|value| value as f32).collect());
        let (window, pixels, (row, col)) = (sight.framing.window, sight.framing.pixels, sight.probe);
        let along_row =
            |field: &Field| envelope(&field.row(row)[window.col_range()], window.cols.min(sight.transect.unwrap_or(1)));
        let shares = |field: &Field, scale: Scale| {
            let mut shares = [0.0; 256];
            for position in field.values().iter().filter_map(|&value| scale.position(value)) {
                shares[((position * 256.0) as usize).min(255)] += 1.0 / field.shape().cells() as f64;
            }
            Arc::from(shares)
        };
        let shown = |field: &Field| Preview {
            light: sight.framing.relief.map(|relief| Arc::new(field.hillshade(window, pixels, relief))),
            ..Preview::plain(field.preview(window, pixels))
        };
        let at = Duration::from_micros(100 * self.iteration);
        let span = |name, work, start, micros, iterations| Span {
            start: at + Duration::from_micros(start),
            duration: Duration::from_micros(micros),
            clock: Clock::Device,
            iterations,
            bytes: 41_472,
            flops: 93_312 * iterations,
            ..Span::since(at, name, work)
        };
        let showing = vec![span("downsample", Work::Downsample, 50, 12, 0), span("readback", Work::Download, 65, 9, 0)];
        let stepping = Vec::from_iter((steps > 0).then(|| span("fused", Work::Kernel, 0, 40 + self.iteration, steps)));
        let setup = Setup { device: device(), strategy: Strategy::Auto, stepping: Strategy::Fused, version: None };
        let error = Arc::new(Field::from_fn(pixels, |row, _| row as f32 * 1e-6));
        Frame {
            stage: Stage { loads: 1, iteration: self.iteration, smoothing, setup },
            at,
            answered: self.app.commands_sent,
            journey: None,
            picture: Picture { window, now: shown(&now), start: Some(shown(start)), removed: None, error: Some(error) },
            probe_removed: None,
            probe: (sight.probe, StartAndNow { start: start.get(row, col), now: now.get(row, col) }),
            probe_error: Some(2e-6),
            transect: Some(StartAndNow { start: along_row(start), now: along_row(&now) }),
            summary: now.summary(),
            histogram: sight.histogram.map(|scale| Histogram {
                scale,
                start: shares(start, scale),
                now: shares(&now, scale),
            }),
            changes: Vec::from_iter((steps > 0).then(|| (self.iteration, 20.0 / self.iteration as f64))),
            spent: Spent { stepping, showing, ..Spent::default() },
        }
    }

    fn commands_for(&mut self, keys: &str) -> Vec<Command> {
        self.commands.clear();
        self.keys(keys);
        self.commands.clone()
    }
}

fn device() -> DeviceInfo {
    DeviceInfo {
        name: "Test GPU".into(),
        backend: "vulkan",
        kind: DeviceKind::Discrete,
        adapter: Some(0),
        details: Vec::new(),
    }
}

#[test]
fn keys_typed_before_the_file_is_read_all_count() {
    let mut rig = Rig::opening(80, 24, Field::from_fn(Shape::new(4, 4), |_, _| 1.0), Geo::default());
    assert_eq!(rig.commands_for("g10\rnnn"), []);
    assert_eq!(rig.open().app.iteration(), 13);
}

#[test]
fn asking_for_an_iteration_stops_the_run() {
    let mut rig = Rig::new(80, 24);
    assert_eq!(rig.commands_for(" n"), [Command::Run(true), Command::Run(false), Command::Step]);
    assert_eq!(rig.commands_for("g12\x1bgx\r"), []);
    assert!(matches!(&rig.app.message, Some((Tone::Error, text)) if text.starts_with("cannot go to x")));
}

#[test]
fn the_keys_for_sigma_lead_back_to_the_default_stencil() {
    let mut rig = Rig::new(80, 24);
    assert_eq!(rig.keys(">>").smoothing.as_ref().unwrap().sigma, Axes::both(Some(Width::of_cells(1.5))));
    assert_eq!(rig.keys("<<").smoothing.as_ref().unwrap().request, Request::default());
    assert_eq!(rig.commands_for("i1e9\r"), []);
    assert!(matches!(rig.app.message, Some((Tone::Error, _))));
}

#[test]
fn a_click_probes_the_wheel_zooms_and_a_drag_pans() {
    let mut rig = Rig::new(80, 24);
    rig.mouse(Mouse::Press, 11, 7);
    rig.mouse(Mouse::Release, 11, 7);
    assert_eq!(rig.app.probe, (21, 21));
    rig.mouse(Mouse::WheelUp, 11, 7);
    let zoomed = rig.app.placement().unwrap().window;
    assert_eq!((zoomed.shape(), rig.app.placement().unwrap().pixel_of((21, 21))), (Shape::new(36, 36), Some((10, 10))));
    for (kind, x, y) in [(Mouse::Press, 20, 10), (Mouse::Drag, 15, 9), (Mouse::Release, 15, 9)] {
        rig.mouse(kind, x, y);
    }
    assert_eq!(rig.app.placement().unwrap().window, Window { row: zoomed.row + 2, col: zoomed.col + 5, ..zoomed });
    assert_eq!(rig.app.probe, (21, 21));
}

#[test]
fn up_is_north_where_the_rows_run_from_the_south() {
    let field = Field::from_fn(Shape::new(8, 8), |row, _| row as f32);
    let mut rig = Rig::opening(80, 24, field, Geo { bottom_up: true, ..Geo::default() }).open();
    assert_eq!(rig.keys("kk").probe, (6, 4));
    assert_eq!(rig.keys("kkkk").probe, (7, 4));
}

#[test]
fn ceilings_are_measured_once_and_only_when_their_page_is_shown() {
    let mut rig = Rig::new(80, 24);
    assert_eq!(rig.commands_for("\t\t"), []);
    assert_eq!(rig.commands_for("\t\t\t\t\t"), [Command::Survey]);
}

#[test]
fn a_batchs_time_is_divided_by_its_iterations() {
    let mut rig = Rig::new(80, 24);
    let timings = &rig.keys("g10\r").timings;
    assert_eq!(timings.batch, 10);
    assert!((timings.kernel.last().unwrap() - 5e-6).abs() < 1e-12);
}

#[test]
fn a_slow_link_brings_half_blocks_back_unless_the_user_insists() {
    let mut rig = Rig::new(80, 24);
    let sixel = Graphics { protocol: Protocol::Sixel, tmux_corner: None, font: None, largest: (999, 999), colors: 256 };
    rig.send(Event::Graphics(Ok(sixel)));
    assert_eq!(rig.app.real_pixels(), Some(sixel));
    rig.send(Event::SlowPictures);
    assert_eq!(rig.app.real_pixels(), None);
    rig.keys("P");
    rig.send(Event::SlowPictures);
    assert_eq!(rig.app.real_pixels(), Some(sixel));
}

#[test]
fn an_input_that_was_given_up_is_not_shown_when_it_comes() {
    let other = || Dataset::open(&Origin::Pattern(Pattern::Noise, Shape::new(72, 72)));
    let mut rig = Rig::new(80, 24);
    let given_up = rig.keys("nnOnoise\r").ticket;
    let reads = rig.app.update(Event::Opened(given_up, other()));
    let [Effect::Load(ticket, wanted)] = &reads[..] else { panic!("it is to be read") };
    rig.keys("\x1b");
    rig.send(Event::Loaded(*ticket, Ok(rig.loaded(wanted))));
    // Nor is a late answer taken for that to the next request.
    rig.keys("Oplate\r");
    rig.send(Event::Opened(given_up, other()));
    assert_eq!((rig.app.layer.as_ref().unwrap().origin().name().as_str(), rig.app.iteration()), ("checker", 2));
}

#[test]
fn taking_away_one_kind_of_width_leaves_the_other() {
    let mut rig = Rig::new(80, 24);
    assert_eq!(rig.keys("i2\r:--fwhm\r").smoothing.as_ref().unwrap().request.arguments(), ["--sigma", "2"]);
}

#[test]
fn no_width_is_offered_whose_fixed_rim_holds_most_of_the_field() {
    let mut rig =
        Rig::opening(80, 24, Field::from_fn(Shape::new(360, 600), |row, _| row as f32), Geo::default()).open();
    // A rim of 4σ holds 47 % at σ 15, and 59 % at σ 20.
    assert_eq!(rig.keys(":--boundary fixed -n 0\rC>>").gallery.as_ref().unwrap().shown()[5].stop.cells, 15.0);
    assert!(
        matches!(&Rig::new(80, 24).keys(":--boundary fixed\rC").message, Some((Tone::Error, text)) if text.contains("fixed edges"))
    );
}
