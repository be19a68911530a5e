//! What the terminal can show, and the colours of text. Nothing here asks the terminal.

use ratatui::style::{Color, Modifier, Style};

use super::palette;
use crate::report::color::{Colormap, Rgb};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ColorChoice {
    /// Go by NO_COLOR, COLORTERM and TERM
    #[default]
    Auto,
    /// 24-bit colour
    #[value(name = "truecolor", aliases = ["true", "24bit", "always"])]
    True,
    /// The 256-colour palette
    #[value(name = "256")]
    Palette,
    /// No colour: the heatmap is a ramp of glyphs
    #[value(alias = "none")]
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Theme {
    /// `Auto` stands for the palette, taken only because nothing better is known.
    color: ColorChoice,
    pub ascii: bool,
}

/// What a piece of text is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ink {
    Plain,
    Strong,
    Faint,
    Border,
    Accent,
    Key,
    Good,
    Warm,
    Bad,
}

impl Theme {
    /// `variable` looks up the environment.
    pub fn choose(color: ColorChoice, ascii: bool, variable: impl Fn(&str) -> Option<String>) -> Self {
        let value = |name| variable(name).unwrap_or_default().to_lowercase();
        let has_any = |name, words: &[&str]| words.iter().any(|word| value(name).contains(word));
        // ssh drops COLORTERM, but passes TERM on.
        let is_true_color = has_any("COLORTERM", &["truecolor", "24bit"])
            || has_any("TERM", &["direct", "kitty", "ghostty", "alacritty", "wezterm", "foot"])
            || !value("WT_SESSION").is_empty();
        let color = match color {
            ColorChoice::Auto
                if !value("NO_COLOR").is_empty() || value("TERM").starts_with("vt") && !has_any("TERM", &["vte"]) =>
            {
                ColorChoice::Never
            }
            ColorChoice::Auto if is_true_color => ColorChoice::True,
            chosen => chosen,
        };
        Self { color, ascii }
    }

    pub fn learn_of_true_color(&mut self) {
        if self.color == ColorChoice::Auto {
            self.color = ColorChoice::True;
        }
    }

    /// Whether values are shown by glyphs and not by colours.
    pub fn uses_ramp(self) -> bool {
        self.ascii || self.color == ColorChoice::Never
    }

    pub fn color(self, rgb: Rgb) -> Color {
        match self.color {
            ColorChoice::True => Color::Rgb(rgb[0], rgb[1], rgb[2]),
            _ => Color::Indexed(palette::nearest(rgb)),
        }
    }

    /// The colour at `position`, from 0 to 1, on `map`.
    pub fn map_color(self, map: Colormap, position: f64) -> Color {
        match palette::ramp(map) {
            Some(ramp) if self.color != ColorChoice::True => {
                Color::Indexed(palette::of_like_lightness(ramp, map, position))
            }
            _ => self.color(map.color(position)),
        }
    }

    /// What stands for `position`, from 0 to 1, without colour. A missing cell is blank.
    pub fn glyph(self, position: f64) -> char {
        let ramp: &[char] = if self.ascii {
            &['.', ':', '-', '=', '+', '*', '#', '%', '@']
        } else {
            &['·', ':', '+', '░', '▒', '▓', '█']
        };
        pick(ramp, position)
    }

    /// The colour of `ink` in real pixels. The terminal's own is not known, so a grey stands for it.
    pub fn rgb(self, ink: Ink) -> Rgb {
        if let Some(Color::Indexed(index)) = self.style(ink).fg { palette::rgb(index) } else { [128; 3] }
    }

    /// Mid-tones from the fixed part of the palette, each with a contrast of 3.5 or more on black and on white.
    pub fn style(self, ink: Ink) -> Style {
        let index = match ink {
            _ if self.color == ColorChoice::Never => None,
            Ink::Plain | Ink::Strong => None,
            Ink::Faint => Some(244),
            Ink::Border => Some(242),
            Ink::Accent | Ink::Key => Some(32),
            Ink::Good => Some(29),
            Ink::Warm => Some(166),
            Ink::Bad => Some(196),
        };
        let fg = index.map_or(Color::Reset, Color::Indexed);
        let is_bold = matches!(ink, Ink::Strong | Ink::Key | Ink::Bad);
        Style::new().fg(fg).add_modifier(if is_bold { Modifier::BOLD } else { Modifier::empty() })
    }
}

fn pick<T: Copy>(steps: &[T], position: f64) -> T {
    steps[((position * steps.len() as f64) as usize).min(steps.len() - 1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depth(choice: ColorChoice, environment: &[(&str, &str)]) -> ColorChoice {
        let variable = |name: &str| environment.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).into());
        Theme::choose(choice, false, variable).color
    }

    #[test]
    fn the_option_outranks_no_color_which_outranks_the_terminal() {
        use ColorChoice::*;
        assert_eq!(depth(Auto, &[("TERM", "xterm-256color"), ("NO_COLOR", "")]), Auto);
        assert_eq!(depth(Auto, &[("TERM", "xterm-kitty")]), True);
        assert_eq!(depth(Auto, &[("COLORTERM", "truecolor"), ("NO_COLOR", "1")]), Never);
        assert_eq!(depth(Palette, &[("NO_COLOR", "1")]), Palette);
    }

    #[test]
    fn text_is_readable_on_black_and_on_white() {
        let theme = Theme::choose(ColorChoice::Palette, false, |_| None);
        for ink in [Ink::Faint, Ink::Border, Ink::Accent, Ink::Good, Ink::Warm, Ink::Bad] {
            let Some(Color::Indexed(index)) = theme.style(ink).fg else { panic!("{ink:?} has no colour") };
            let rgb = palette::rgb(index);
            let [r, g, b] = rgb.map(|value| ((f64::from(value) / 255.0 + 0.055) / 1.055).powf(2.4));
            let luminance = 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
            assert!(luminance / 0.05 >= 3.5 && 1.05 / luminance >= 3.5, "{ink:?}");
        }
    }
}
