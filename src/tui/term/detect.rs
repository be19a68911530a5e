//! Whether the terminal can show pictures, from the environment and from its answers. Nothing here waits for one.

use super::event::{Answer, Tmux};
use crate::tui::app::{Graphics, NoGraphics, Protocol};

const ASK_NAME: &str = "\x1b[>0q";
const ASK_KITTY: &str = "\x1b_Gi=31,s=1,v=1,a=q,t=d,f=24;AAAA\x1b\\";
const ASK_FONT: &str = "\x1b[16t";
/// The number of colours, and the largest size.
pub const ASK_SIXEL_LIMITS: &str = "\x1b[?1;1;0S\x1b[?2;4;0S";
const ASK_ATTRIBUTES: &str = "\x1b[c";

const ALLOW_PASSTHROUGH: &str = "tmux holds pictures back: run `tmux set -g allow-passthrough on`, then press P";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum GraphicsChoice {
    /// Real pixels where the terminal has them, and half blocks otherwise
    #[default]
    Auto,
    /// Half-block characters, which work everywhere
    Blocks,
    /// Real pixels, in kitty and Ghostty
    Kitty,
    /// Real pixels, in foot, xterm, Windows Terminal and others
    Sixel,
    /// Real pixels, in iTerm2, WezTerm and Warp
    Iterm2,
}

#[derive(Default)]
pub struct Detector {
    choice: GraphicsChoice,
    is_in_tmux: bool,
    is_multiplexed: bool,
    /// Apple's Terminal and the Linux console print the question about kitty's graphics as text.
    shows_questions: bool,
    /// The terminal's name: from the environment, until the terminal answers.
    name: String,
    has_kitty: bool,
    has_sixel: bool,
    font: Option<(u16, u16)>,
    colors: Option<u16>,
    largest: Option<(u16, u16)>,
    tmux: Option<Tmux>,
}

impl Detector {
    /// `variable` looks up the environment.
    pub fn new(choice: GraphicsChoice, variable: impl Fn(&str) -> Option<String>) -> Self {
        let [term, program, forwarded] =
            ["TERM", "TERM_PROGRAM", "LC_TERMINAL"].map(|name| variable(name).unwrap_or_default());
        // Inside a multiplexer the other variables are left over from some terminal outside.
        let is_multiplexed = term.starts_with("screen") || term.starts_with("tmux") || variable("ZELLIJ").is_some();
        Self {
            choice,
            is_multiplexed,
            is_in_tmux: variable("TMUX").is_some_and(|socket| !socket.is_empty()),
            shows_questions: program == "Apple_Terminal" || term == "linux",
            name: if is_multiplexed { String::new() } else { format!("{term} {program} {forwarded}") },
            ..Self::default()
        }
    }

    /// What to send, if anything. Each answer is an escape sequence that [`super::decoder`] tells from keys.
    pub fn questions(&self) -> Option<String> {
        let kitty = if self.is_multiplexed { "" } else { ASK_KITTY };
        match self.choice {
            GraphicsChoice::Blocks => None,
            _ if cfg!(not(unix)) || self.shows_questions => None,
            _ if self.is_in_tmux => Some(ASK_ATTRIBUTES.to_owned()),
            GraphicsChoice::Auto => Some([ASK_NAME, kitty, ASK_FONT, ASK_SIXEL_LIMITS, ASK_ATTRIBUTES].concat()),
            GraphicsChoice::Sixel => Some([ASK_FONT, ASK_SIXEL_LIMITS, ASK_ATTRIBUTES].concat()),
            GraphicsChoice::Kitty | GraphicsChoice::Iterm2 => None,
        }
    }

    pub fn asks_tmux(&self) -> bool {
        self.is_in_tmux && self.choice != GraphicsChoice::Blocks
    }

    /// Whether only the terminal around tmux can say if it has sixels, and can be reached.
    pub fn should_ask_through_tmux(&self) -> bool {
        let is_open = |tmux: &Tmux| tmux.allows_passthrough == Some(true) && by_name(&tmux.terminal).is_none();
        self.colors.is_none() && self.tmux.as_ref().is_some_and(is_open)
    }

    pub fn learn(&mut self, answer: Answer) {
        match answer {
            Answer::Name(name) => self.name = name,
            Answer::KittyGraphics => self.has_kitty = true,
            Answer::Font(width, height) => self.font = nonzero_size(width, height),
            Answer::SixelColors(colors) => self.colors = Some(colors),
            Answer::SixelSize(width, height) => self.largest = nonzero_size(width, height),
            Answer::Attributes { has_sixel } => self.has_sixel = has_sixel,
            Answer::Tmux(tmux) => self.tmux = Some(tmux),
        }
    }

    /// Goes by the terminal's name, since ssh and tmux drop `COLORTERM`.
    pub fn has_true_color(&self) -> bool {
        let is_known = |name: &str| {
            by_name(name).is_some() || ["XTerm(", "Konsole", "VTE("].iter().any(|known| name.starts_with(known))
        };
        self.tmux.as_ref().map_or_else(|| is_known(&self.name), |tmux| tmux.has_true_color)
    }

    pub fn graphics(&self) -> Result<Graphics, NoGraphics> {
        let chosen = match self.choice {
            GraphicsChoice::Auto => None,
            GraphicsChoice::Blocks => return Err(NoGraphics::because("real pixels are off; --graphics turns them on")),
            GraphicsChoice::Kitty => Some(Protocol::Kitty),
            GraphicsChoice::Sixel => Some(Protocol::Sixel),
            GraphicsChoice::Iterm2 => Some(Protocol::Iterm2),
        };
        if chosen.is_none() && is_old_kitty(self.tmux.as_ref().map_or(&self.name, |tmux| &tmux.terminal)) {
            return Err(NoGraphics::because("real pixels need kitty 0.28 or later"));
        }
        if self.is_in_tmux {
            return self.through_tmux(chosen);
        }
        // A tmux at the other end of ssh claims sixels whether or not the terminal around it has them.
        let sixel = (self.has_sixel && !self.name.starts_with("tmux")).then_some(Protocol::Sixel);
        let found = chosen.or(by_name(&self.name)).or(sixel).or(self.has_kitty.then_some(Protocol::Kitty));
        found.map(|protocol| self.with(protocol, None)).ok_or_else(|| {
            NoGraphics::because(match self.name.starts_with("XTerm") {
                true => "this xterm shows no pictures; start it as `xterm -ti vt340`",
                false => "this terminal has not said that it can show pictures; --graphics names a kind to try",
            })
        })
    }

    fn through_tmux(&self, chosen: Option<Protocol>) -> Result<Graphics, NoGraphics> {
        let Some(tmux) = &self.tmux else { return Err(NoGraphics::because("tmux has not answered yet")) };
        let sixel = (tmux.has_sixel || self.colors.is_some()).then_some(Protocol::Sixel);
        let Some(protocol) = chosen.or(by_name(&tmux.terminal)).or(sixel) else {
            return Err(match tmux.allows_passthrough {
                Some(true) => NoGraphics::because("the terminal around tmux has not said that it can show pictures"),
                _ => NoGraphics { is_held_by_tmux: true, ..NoGraphics::because(ALLOW_PASSTHROUGH) },
            });
        };
        let draws_sixels_itself = self.has_sixel && tmux.has_sixel;
        if draws_sixels_itself && protocol != Protocol::Kitty && chosen != Some(Protocol::Iterm2) {
            Ok(self.with(Protocol::Sixel, None))
        } else if tmux.allows_passthrough.unwrap_or(chosen.is_some()) {
            Ok(self.with(protocol, Some(tmux.corner)))
        } else {
            Err(NoGraphics { reason: ALLOW_PASSTHROUGH.to_owned(), is_mendable: true, is_held_by_tmux: true })
        }
    }

    fn with(&self, protocol: Protocol, tmux_corner: Option<(u16, u16)>) -> Graphics {
        let largest = match (protocol, self.largest) {
            (Protocol::Sixel, Some(largest)) => largest,
            _ => (u16::MAX, u16::MAX),
        };
        Graphics { protocol, tmux_corner, font: self.font, largest, colors: self.colors.unwrap_or(u16::MAX) }
    }
}

/// A terminal answers 0 where it does not know.
fn nonzero_size(width: u16, height: u16) -> Option<(u16, u16)> {
    (width > 0 && height > 0).then_some((width, height))
}

/// kitty can place a picture by characters, as is done here, only from version 0.28 on.
fn is_old_kitty(name: &str) -> bool {
    let minor = name.strip_prefix("kitty(0.").and_then(|version| version.split('.').next()?.parse::<u32>().ok());
    minor.is_some_and(|minor| minor < 28)
}

fn by_name(name: &str) -> Option<Protocol> {
    let known = [
        ("kitty", Protocol::Kitty),
        ("ghostty", Protocol::Kitty),
        ("iterm", Protocol::Iterm2),
        ("wezterm", Protocol::Iterm2),
        // It answers the question about kitty's graphics, but cannot place them by characters.
        ("warp", Protocol::Iterm2),
        ("foot", Protocol::Sixel),
    ];
    known.into_iter().find(|(word, _)| name.to_lowercase().contains(word)).map(|(_, protocol)| protocol)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIXEL: Answer = Answer::Attributes { has_sixel: true };

    fn found(choice: GraphicsChoice, environment: &[(&str, &str)], answers: &[Answer]) -> Result<Graphics, NoGraphics> {
        let variable = |name: &str| environment.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).into());
        let mut detector = Detector::new(choice, variable);
        answers.iter().for_each(|answer| detector.learn(answer.clone()));
        detector.graphics()
    }

    #[test]
    fn the_option_outranks_the_answers_which_outrank_the_environment() {
        let protocol = |choice, answers: &[Answer]| {
            found(choice, &[("TERM_PROGRAM", "WezTerm")], answers).ok().map(|graphics| graphics.protocol)
        };
        let xterm = Answer::Name("XTerm(379)".into());
        assert_eq!(protocol(GraphicsChoice::Auto, &[]), Some(Protocol::Iterm2));
        assert_eq!(protocol(GraphicsChoice::Auto, std::slice::from_ref(&xterm)), None);
        assert_eq!(protocol(GraphicsChoice::Auto, &[xterm.clone(), SIXEL]), Some(Protocol::Sixel));
        assert_eq!(protocol(GraphicsChoice::Kitty, &[xterm, SIXEL]), Some(Protocol::Kitty));
        assert_eq!(
            protocol(GraphicsChoice::Auto, &[Answer::Name("kitty(0.26.5)".into()), Answer::KittyGraphics]),
            None
        );
        assert_eq!(protocol(GraphicsChoice::Blocks, &[SIXEL]), None);
    }

    #[test]
    fn warp_is_sent_no_placeholders() {
        let by_variable = found(GraphicsChoice::Auto, &[("TERM_PROGRAM", "WarpTerminal")], &[Answer::KittyGraphics]);
        let by_answer =
            found(GraphicsChoice::Auto, &[], &[Answer::Name("Warp(v0.2025)".into()), Answer::KittyGraphics]);
        assert_eq!([by_variable, by_answer].map(|found| found.unwrap().protocol), [Protocol::Iterm2; 2]);
    }

    #[test]
    fn through_tmux_the_picture_shows_or_the_setting_is_named() {
        let through = |terminal: &str, has_sixel, allows| {
            let tmux = Tmux {
                terminal: terminal.into(),
                has_sixel,
                allows_passthrough: Some(allows),
                corner: (3, 4),
                ..Tmux::default()
            };
            found(GraphicsChoice::Auto, &[("TMUX", "socket")], &[SIXEL, Answer::Tmux(tmux)])
                .map(|graphics| (graphics.protocol, graphics.tmux_corner))
                .map_err(|none| (none.reason.contains("allow-passthrough on"), none.is_mendable))
        };
        assert_eq!(through("xterm-kitty", false, true), Ok((Protocol::Kitty, Some((3, 4)))));
        assert_eq!(through("xterm-kitty", false, false), Err((true, true)));
        assert_eq!(through("foot", true, false), Ok((Protocol::Sixel, None)));
        assert_eq!(through("alacritty", false, false), Err((true, false)));
    }
}
