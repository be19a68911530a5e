//! The main loop. Every other thread sends to it, and it waits for none of them.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use serde_json::json;

use super::export::Exporter;
use super::launch::Launch;
use super::outbox::{Message, Outbox};
use super::{load, shell};
use crate::engine::text::printable;
use crate::format::{self, Dataset, Origin};
use crate::tui::app::{self, App, Effect, Export, Ticket, Tone, UserInput};
use crate::tui::live::{self, Remote, gallery};
use crate::tui::term::{self, Terminal};

/// The shortest time between two screens.
const DRAW_PERIOD: Duration = Duration::from_millis(8);
/// How long a key's screen waits for the engine's frame, so that both arrive as one.
const ENGINE_GRACE: Duration = Duration::from_millis(15);
/// How long the choices of a setting stay on screen.
const MOMENT: Duration = Duration::from_millis(2500);
/// How long the exit waits for the engine to close its device.
const ENGINE_PATIENCE: Duration = Duration::from_millis(250);
/// How long an abrupt end waits for a recording to be completed.
const RECORDING_PATIENCE: Duration = Duration::from_secs(5);

enum Ending {
    Quit { at_once: bool },
    Signal(i32),
    Closed,
    Crashed(String),
    Failed(anyhow::Error),
}

struct MainLoop {
    app: App,
    /// `None` once the screen has been given back.
    terminal: Option<Terminal>,
    inbox: Receiver<Message>,
    outbox: Outbox,
    engine: Remote,
    exporter: Sender<Export>,
    gallery: Sender<Option<gallery::Order>>,
    moment_ends: Option<Instant>,
}

/// Holds the terminal until the user quits, and then prints the command that repeats what was on screen.
pub fn run(launch: Launch) -> Result<()> {
    let Launch { options, engine: config, kernel, theme, graphics, mouse, request_file } = launch;
    let (sender, inbox) = mpsc::channel();
    let outbox = Outbox(sender);
    let terminal = Terminal::open(theme, graphics, mouse, outbox.for_terminal())?;
    format::leave_signals_to_caller();

    let origin = options.origin.clone();
    let mut app = App::new(options, terminal.size());
    app.update(app::Event::Graphics(terminal.graphics()));
    if let Some(file) = kernel {
        app.update(app::Event::KernelRead(file.kernel()));
        outbox.spawn("watch", |outbox| file.watch(|kernel| outbox.send(app::Event::KernelRead(kernel))));
    }
    terminal.draw(&app);

    open(Ticket::default(), origin, &outbox);
    let (engine, engine_thread) = start_engine(config, &outbox);
    let (exporter, exporter_thread) = start_exporter(&outbox);
    let (gallery, gallery_thread) = start_gallery(&outbox);
    let mut main_loop =
        MainLoop { app, terminal: Some(terminal), inbox, outbox, engine, exporter, gallery, moment_ends: None };

    let mut ending = main_loop.interact();
    let (commands, request) = (main_loop.app.repeat_arguments(), main_loop.app.shown_request());
    main_loop.terminal = None;
    if let Ending::Quit { at_once: false } = ending {
        ending = main_loop.finish_exports().unwrap_or(ending);
    }
    let has_gif = main_loop.app.has_unfinished_gif();
    drop(main_loop);
    // Unlike other exports, a recording cannot be made again.
    if has_gif {
        ends_within(&exporter_thread, RECORDING_PATIENCE);
    }
    format::remove_unfinished_files();

    let outcome = match ending {
        Ending::Signal(signal) => term::die_of(signal),
        Ending::Closed => term::exit_now(2),
        Ending::Quit { .. } => match (&request_file, request) {
            (Some(file), Some(request)) => {
                std::fs::write(file, json!(request.entries()).to_string()).map_err(Into::into)
            }
            _ => print_commands(&commands),
        },
        Ending::Crashed(panic) => Err(anyhow!("this is a fault in smooth-tui: {}", panic.replace('\n', " "))),
        Ending::Failed(error) => Err(error),
    };
    if ![engine_thread, gallery_thread].iter().all(|thread| ends_within(thread, ENGINE_PATIENCE)) {
        term::exit_now(outcome.inspect_err(|error| tell("error", &format!("{error:#}"))).map_or(2, |_| 0));
    }
    // Only now can no driver print any more.
    term::restore_streams();
    outcome
}

fn ends_within(thread: &JoinHandle<()>, patience: Duration) -> bool {
    let deadline = Instant::now() + patience;
    while !thread.is_finished() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(2));
    }
    thread.is_finished()
}

fn tell(label: &str, text: &str) {
    term::print_to_stderr(&format!("{label}: {}", printable(text)));
}

fn open(ticket: Ticket, origin: Origin, outbox: &Outbox) {
    outbox.spawn("open", move |outbox| outbox.send(app::Event::Opened(ticket, Dataset::open(&origin))));
}

fn print_commands(commands: &[(Option<&str>, Vec<std::ffi::OsString>)]) -> Result<()> {
    for (heading, arguments) in commands {
        heading.map(term::print).transpose()?;
        term::print(&shell::run_command(arguments))?;
    }
    Ok(())
}

fn start_engine(config: live::Config, outbox: &Outbox) -> (Remote, JoinHandle<()>) {
    let reports = outbox.clone();
    let (remote, body) = live::engine(config, move |report| reports.send(app::Event::Engine(report)));
    (remote, outbox.spawn("engine", |_| body()))
}

fn start_exporter(outbox: &Outbox) -> (Sender<Export>, JoinHandle<()>) {
    let (sender, exports) = mpsc::channel();
    let thread = outbox.spawn("export", move |outbox| {
        let mut exporter = Exporter::default();
        exports.iter().for_each(|export| outbox.send(app::Event::Exported(exporter.write(&export))));
        match exporter.finish() {
            Some(Ok(news)) => tell("note", &news),
            Some(Err(error)) => tell("error", &format!("{error:#}")),
            None => {}
        }
    });
    (sender, thread)
}

fn start_gallery(outbox: &Outbox) -> (Sender<Option<gallery::Order>>, JoinHandle<()>) {
    let (sender, orders) = mpsc::channel();
    let serve = |outbox: Outbox| gallery::serve(orders, |tile| outbox.send(app::Event::Tile(Box::new(tile))));
    (sender, outbox.spawn("gallery", serve))
}

impl MainLoop {
    fn interact(&mut self) -> Ending {
        let mut drawn = Instant::now();
        // When the first event came that the screen does not show yet.
        let mut changed: Option<Instant> = None;
        loop {
            let grace = if self.app.is_waiting() { ENGINE_GRACE } else { Duration::ZERO };
            let wait =
                changed.map(|at| (at + grace).max(drawn + DRAW_PERIOD).saturating_duration_since(Instant::now()));
            let first = match wait {
                None => self.wait_for_message(),
                Some(wait) if !wait.is_zero() => self.inbox.recv_timeout(wait).ok(),
                Some(_) => {
                    self.terminal.iter().for_each(|terminal| terminal.draw(&self.app));
                    (drawn, changed) = (Instant::now(), None);
                    continue;
                }
            };
            if let Some(message) = first {
                changed.get_or_insert_with(Instant::now);
                if let Some(ending) = self.handle(message) {
                    return ending;
                }
            }
        }
    }

    fn wait_for_message(&mut self) -> Option<Message> {
        let Some(end) = self.moment_ends else { return self.inbox.recv().ok() };
        let left = end.checked_duration_since(Instant::now());
        left.and_then(|left| self.inbox.recv_timeout(left).ok()).or_else(|| {
            self.moment_ends = None;
            Some(Message::App(Box::new(app::Event::MomentOver)))
        })
    }

    /// Waits, with the screen given back, for what was asked to be written. Ctrl-C works again here.
    fn finish_exports(&mut self) -> Option<Ending> {
        while self.app.exports_under_way() > 0 {
            self.app.message = None;
            match self.inbox.recv().ok()? {
                Message::Terminal(term::Event::Input(_) | term::Event::Suspend) => {}
                message => {
                    if let Some(ending) = self.handle(message) {
                        return Some(ending);
                    }
                }
            }
            match self.app.message.take() {
                Some((Tone::Error, error)) => return Some(Ending::Failed(anyhow!(error))),
                news => news.into_iter().for_each(|(_, news)| tell("note", &news)),
            }
        }
        None
    }

    fn handle(&mut self, message: Message) -> Option<Ending> {
        let event = match message {
            Message::App(event) => *event,
            Message::Terminal(term::Event::Input(input)) => {
                // A pane that changes its size may have moved too.
                if let (UserInput::Resize(_), Some(terminal)) = (input, &self.terminal) {
                    terminal.ask_tmux(self.outbox.for_terminal());
                }
                app::Event::Input(input)
            }
            Message::Terminal(term::Event::Answer(answer)) => {
                app::Event::Graphics(self.terminal.as_mut()?.learn(answer)?)
            }
            Message::Terminal(term::Event::SlowPictures) => app::Event::SlowPictures,
            Message::Terminal(term::Event::Suspend) => return self.suspend(false),
            Message::Terminal(term::Event::Signal(signal)) => return Some(Ending::Signal(signal)),
            Message::Terminal(term::Event::Closed) => return Some(Ending::Closed),
            Message::Terminal(term::Event::Crashed(panic)) => return Some(Ending::Crashed(panic)),
        };
        let mut ending = None;
        for effect in self.app.update(event) {
            match effect {
                Effect::Engine(command) => self.engine.send(command),
                Effect::Load(ticket, wanted) => {
                    let before = self.app.layer.clone();
                    self.outbox.spawn("read", move |outbox| {
                        outbox.send(app::Event::Loaded(ticket, load::read(*wanted, before.as_deref())))
                    });
                }
                Effect::Open(ticket, origin) => open(ticket, origin, &self.outbox),
                Effect::List(folder) => {
                    let list =
                        move |outbox: Outbox| outbox.send(app::Event::Listed(folder.clone(), load::list(&folder)));
                    self.outbox.spawn("list", list);
                }
                Effect::AskTerminal => {
                    self.terminal.iter().for_each(|terminal| terminal.ask_tmux(self.outbox.for_terminal()))
                }
                Effect::StartMoment => self.moment_ends = Some(Instant::now() + MOMENT),
                Effect::Export(export) => drop(self.exporter.send(*export)),
                Effect::Gallery(order) => drop(self.gallery.send(order.map(|order| *order))),
                Effect::Suspend => ending = ending.or(self.suspend(true)),
                Effect::Quit { at_once } => ending = Some(Ending::Quit { at_once }),
                Effect::Fail(error) => ending = Some(Ending::Failed(error)),
            }
        }
        ending
    }

    fn suspend(&mut self, whole_job: bool) -> Option<Ending> {
        let terminal = self.terminal.as_ref()?;
        if let Err(error) = terminal.suspend(whole_job) {
            return Some(Ending::Failed(error));
        }
        self.outbox.send(app::Event::Input(UserInput::Resize(terminal.size())));
        None
    }
}
