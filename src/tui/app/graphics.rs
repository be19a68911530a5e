//! What the terminal can show in its own pixels.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Kitty,
    Sixel,
    Iterm2,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Kitty => "kitty",
            Self::Sixel => "sixel",
            Self::Iterm2 => "iTerm2",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Graphics {
    pub protocol: Protocol,
    /// Where pictures are passed through tmux: the column and row of this pane's corner on the terminal.
    pub tmux_corner: Option<(u16, u16)>,
    /// Width and height of a character in pixels, where the terminal has answered with them.
    pub font: Option<(u16, u16)>,
    /// Width and height of the largest picture, in pixels.
    pub largest: (u16, u16),
    /// The colours that a sixel picture may have.
    pub colors: u16,
}

impl Graphics {
    /// The columns and lines of the largest picture, where a character has so many pixels across and down.
    pub fn largest_in_characters(self, (across, down): (usize, usize)) -> (u16, u16) {
        ((self.largest.0 / across as u16).max(1), (self.largest.1 / down as u16).max(1))
    }
}

/// Why there are only half blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoGraphics {
    pub reason: String,
    /// Whether one setting would mend it. If so, the reason is shown without being asked for.
    pub is_mendable: bool,
    /// Whether tmux hides what the terminal around it can do.
    pub is_held_by_tmux: bool,
}

impl NoGraphics {
    pub fn because(reason: &str) -> Self {
        Self { reason: reason.to_owned(), is_mendable: false, is_held_by_tmux: false }
    }
}
