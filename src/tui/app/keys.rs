//! The one table of keys. It drives dispatch, the help, the footer and the manual.

use super::input::Key::{self, BackTab, Char, Ctrl, Down, Escape, Left, Right, Tab, Up};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Next,
    Previous,
}

impl Turn {
    /// The index beside `index` among `count`, wrapping around.
    pub fn from(self, index: usize, count: usize) -> usize {
        match self {
            Self::Next => (index + 1) % count,
            Self::Previous => (index + count - 1) % count,
        }
    }

    /// The item beside `current`, or the first where `current` is not among `items`.
    pub fn among<T: Copy + PartialEq>(self, items: &[T], current: T) -> T {
        items[items.iter().position(|&item| item == current).map_or(0, |index| self.from(index, items.len()))]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    RunOrPause,
    Step,
    Back,
    AskIteration,
    Rewind,
    Pace(Turn),
    Cancel,
    ZoomIn,
    ZoomOut,
    Fit,
    ZoomToSmoothing,
    /// Characters to the right and down.
    Probe(i8, i8),
    Pan(i8, i8),
    View(Turn),
    Divider(Turn),
    ColorMap,
    RangeMode,
    Stretch,
    Shade,
    RealPixels,
    WholeScreen,
    Page(Turn),
    Sigma(Turn),
    AskSigma,
    Gallery,
    AskOptions,
    Boundary,
    MissingRule,
    Strategy,
    Device,
    Parity,
    Open,
    Reload,
    PickField,
    Slice(Turn),
    StepAlong(Turn),
    Dimension,
    AskSlice,
    ExportFigure,
    WriteValues,
    AskFileName,
    Record,
    Help,
    Suspend,
    Quit,
    Interrupt,
}

impl Action {
    /// Whether the keys after it are text, up to Enter or Esc.
    pub fn takes_text(self) -> bool {
        use Action::*;
        matches!(self, AskIteration | AskSigma | AskOptions | AskSlice | AskFileName | Open)
    }

    /// Whether it makes as much sense with six widths on screen.
    pub fn keeps_the_gallery(self) -> bool {
        use Action::*;
        let moves = matches!(self, ZoomIn | ZoomOut | Fit | Pan(..));
        let colors = matches!(self, ColorMap | RangeMode | Stretch | Shade | RealPixels | WholeScreen);
        moves || colors || matches!(self, Help | Suspend | Quit | Interrupt)
    }
}

/// One line of the help: related keys, and what each does.
pub struct Binding {
    pub keys: &'static [(Key, Action)],
    pub help: &'static str,
    /// A word for the footer, and its rank: the lowest ranks stay on a narrow screen.
    pub hint: Option<(&'static str, u8)>,
}

impl Binding {
    pub fn label(&self) -> String {
        self.keys.iter().map(|(key, _)| key.label()).collect::<Vec<_>>().join(" ")
    }

    const fn hinted(self, word: &'static str, rank: u8) -> Self {
        Self { hint: Some((word, rank)), ..self }
    }
}

const fn bind(keys: &'static [(Key, Action)], help: &'static str) -> Binding {
    Binding { keys, help, hint: None }
}

use Action::{Divider, Page, Pan, Probe, Sigma, Slice, StepAlong, View};
use Turn::{Next, Previous};

pub const GROUPS: [(&str, &[Binding]); 5] = [
    (
        "Step",
        &[
            bind(&[(Char(' '), Action::RunOrPause)], "run or pause").hinted("run", 2),
            bind(&[(Char('n'), Action::Step)], "one iteration on").hinted("step", 3),
            bind(&[(Char('b'), Action::Back)], "one iteration back").hinted("back", 16),
            bind(&[(Char('g'), Action::AskIteration)], "go to an iteration").hinted("go to", 17),
            bind(&[(Char('r'), Action::Rewind)], "back to iteration 0").hinted("reset", 18),
            bind(&[(Char('+'), Action::Pace(Next)), (Char('-'), Action::Pace(Previous))], "faster, slower")
                .hinted("speed", 15),
            bind(&[(Escape, Action::Cancel)], "cancel long work"),
        ],
    ),
    (
        "Smooth",
        &[
            bind(&[(Char('<'), Sigma(Previous)), (Char('>'), Sigma(Next))], "narrower, wider σ").hinted("σ", 13),
            bind(&[(Char('i'), Action::AskSigma)], "type σ"),
            bind(&[(Char('C'), Action::Gallery)], "choose among six widths").hinted("widths", 5),
            bind(&[(Char(':'), Action::AskOptions)], "type any option").hinted("options", 7),
            bind(&[(Char('o'), Action::Boundary)], "next boundary").hinted("boundary", 20),
            bind(&[(Char('m'), Action::MissingRule)], "next missing-cell rule"),
            bind(&[(Char('s'), Action::Strategy)], "next strategy").hinted("strategy", 18),
            bind(&[(Char('d'), Action::Device)], "next device").hinted("device", 19),
            bind(&[(Char('p'), Action::Parity)], "parity check on or off").hinted("parity", 6),
        ],
    ),
    (
        "Look",
        &[
            bind(&[(Char('v'), View(Next)), (Char('V'), View(Previous))], "next, previous view").hinted("view", 4),
            bind(&[(Char('('), Divider(Previous)), (Char(')'), Divider(Next))], "before/after divider"),
            bind(
                &[(Char('z'), Action::ZoomIn), (Char('x'), Action::ZoomOut), (Char('0'), Action::Fit)],
                "zoom in, out, fit",
            )
            .hinted("zoom", 11),
            bind(&[(Char('Z'), Action::ZoomToSmoothing)], "zoom to the smoothing"),
            bind(
                &[(Left, Probe(-1, 0)), (Down, Probe(0, 1)), (Up, Probe(0, -1)), (Right, Probe(1, 0))],
                "move the probe",
            ),
            bind(
                &[
                    (Char('h'), Probe(-1, 0)),
                    (Char('j'), Probe(0, 1)),
                    (Char('k'), Probe(0, -1)),
                    (Char('l'), Probe(1, 0)),
                ],
                "move the probe",
            ),
            bind(
                &[(Char('H'), Pan(-1, 0)), (Char('J'), Pan(0, 1)), (Char('K'), Pan(0, -1)), (Char('L'), Pan(1, 0))],
                "pan",
            ),
            bind(&[(Char('c'), Action::ColorMap)], "next colour map").hinted("colours", 17),
            bind(&[(Char('a'), Action::RangeMode)], "next range mode").hinted("range", 21),
            bind(&[(Char('t'), Action::Stretch)], "next stretch").hinted("stretch", 22),
            bind(&[(Char('S'), Action::Shade)], "hillshade on or off").hinted("shade", 14),
            bind(&[(Char('P'), Action::RealPixels)], "real pixels or half blocks"),
            bind(&[(Char('F'), Action::WholeScreen)], "picture on the whole screen").hinted("full", 12),
            bind(&[(Tab, Page(Next))], "next panel page").hinted("panels", 10),
            bind(&[(BackTab, Page(Previous))], "previous panel page"),
        ],
    ),
    (
        "Files",
        &[
            bind(&[(Char('O'), Action::Open)], "open a pattern or a file").hinted("open", 8),
            bind(&[(Ctrl('r'), Action::Reload)], "reload the file"),
            bind(&[(Char('f'), Action::PickField)], "pick a field"),
            bind(&[(Char('['), Slice(Previous)), (Char(']'), Slice(Next))], "previous, next slice"),
            bind(&[(Char('{'), StepAlong(Previous)), (Char('}'), StepAlong(Next))], "step along one dimension"),
            bind(&[(Char('D'), Action::Dimension)], "next dimension for that"),
            bind(&[(Char('G'), Action::AskSlice)], "go to a slice"),
            bind(&[(Char('e'), Action::ExportFigure)], "export the view as a PNG").hinted("export", 9),
            bind(&[(Char('w'), Action::WriteValues)], "write the values").hinted("write", 23),
            bind(&[(Char('W'), Action::AskFileName)], "write them under a name"),
            bind(&[(Char('R'), Action::Record)], "start or end a GIF"),
        ],
    ),
    (
        "Program",
        &[
            bind(&[(Char('?'), Action::Help)], "this help").hinted("help", 0),
            bind(&[(Ctrl('z'), Action::Suspend)], "suspend"),
            bind(&[(Char('q'), Action::Quit), (Ctrl('c'), Action::Interrupt)], "quit").hinted("quit", 1),
        ],
    ),
];

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    GROUPS.iter().flat_map(|(_, bindings)| *bindings)
}

pub fn action(key: Key) -> Option<Action> {
    // The same keys without Shift, on most keyboards.
    let key = match key {
        Char('=') => Char('+'),
        Char(',') => Char('<'),
        Char('.') => Char('>'),
        key => key,
    };
    bindings().flat_map(|binding| binding.keys).find(|(bound, _)| *bound == key).map(|&(_, action)| action)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_key_is_bound_twice() {
        let mut seen = HashSet::new();
        for &(key, bound) in bindings().flat_map(|binding| binding.keys) {
            assert!(seen.insert(key), "{key:?} is bound twice");
            assert_eq!(action(key), Some(bound));
        }
    }

    #[test]
    fn the_manual_lists_exactly_these_keys() {
        let manual = include_str!("../../../docs/tui.md");
        let section = manual.split("\n## ").find(|section| section.starts_with("Keys")).unwrap();
        let listed: Vec<&str> = section.lines().filter(|line| line.starts_with("| `")).collect();
        let row = |binding: &Binding| {
            let keys: Vec<String> = binding.keys.iter().map(|(key, _)| format!("`{}`", key.label())).collect();
            format!("| {} | {} |", keys.join(" "), binding.help)
        };
        assert_eq!(listed, bindings().map(row).collect::<Vec<_>>());
    }
}
