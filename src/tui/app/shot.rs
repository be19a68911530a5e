//! Exports on their way from a key to a file.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{Coloring, LayerInfo, View};
use crate::tui::live::{Capture, Stage};

#[derive(Clone, Debug, PartialEq)]
pub enum ExportKind {
    Figure,
    /// To this file, or to a new one that is named after the iteration.
    Values(Option<PathBuf>),
    FirstGifFrame,
    GifFrame,
    /// Ends the recording, after this frame if it shows anything new.
    LastGifFrame,
}

impl ExportKind {
    pub fn is_gif_frame(&self) -> bool {
        matches!(self, Self::FirstGifFrame | Self::GifFrame | Self::LastGifFrame)
    }
}

/// How the screen was set when an export was asked for.
pub struct Shot {
    pub kind: ExportKind,
    pub layer: Arc<LayerInfo>,
    /// The slice that sets a locked range.
    pub anchor: Arc<LayerInfo>,
    pub coloring: Coloring,
    /// The file's row and column of the field's first cell.
    pub corner: (usize, usize),
}

pub struct Export {
    pub shot: Shot,
    pub capture: Box<Capture>,
    /// The arguments of `run` that give the same field.
    pub arguments: Vec<OsString>,
}

#[derive(Default)]
pub struct Exports {
    pub capturing: VecDeque<Shot>,
    pub writing: VecDeque<ExportKind>,
    /// While recording: the view, which a GIF keeps throughout, and when its last frame was taken of what.
    pub recording: Option<(View, Duration, Option<Stage>)>,
}
