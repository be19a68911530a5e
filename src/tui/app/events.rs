//! What `update` is told, and what it asks for.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Entry, Export, Graphics, Loaded, NoGraphics, UserInput};
use crate::engine::op::wgsl::UserKernel;
use crate::engine::request::Request;
use crate::format::{Choice, Dataset, Origin, Selection};
use crate::tui::live::gallery::{Delivery, Order};
use crate::tui::live::{Command, Update};

/// Numbers a read, so that the late answer to a cancelled one can be ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket(pub(super) u64);

/// A layer to be read, and how it is to be smoothed.
pub struct Wanted {
    pub selection: Selection,
    /// The options that chose it. They limit the slices that may be smoothed together with it.
    pub choice: Choice,
    pub request: Request,
    /// Is used instead of `request` if that is refused for this layer.
    pub fallback: Option<Request>,
    /// Whether the last of those two is to get a width that shows on this layer.
    pub picks_width: bool,
}

/// Why a layer of the file with this name could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{0} has changed since it was opened; Ctrl-R reloads it")]
pub struct FileChanged(pub String);

pub enum Event {
    Input(UserInput),
    /// What has been learnt of the terminal.
    Graphics(Result<Graphics, NoGraphics>),
    /// Real pixels take too long to reach the terminal.
    SlowPictures,
    /// A moment has passed since the last [`Effect::StartMoment`].
    MomentOver,
    Listed(PathBuf, Result<Vec<Entry>>),
    Opened(Ticket, Result<Dataset>),
    Loaded(Ticket, Result<Box<Loaded>>),
    /// The user's kernel, at the launch and after each save.
    KernelRead(Result<Arc<UserKernel>>),
    Engine(Update),
    Tile(Box<Delivery>),
    /// Answers one [`Effect::Export`], with what there is to say about it.
    Exported(Result<Option<String>>),
}

pub enum Effect {
    Engine(Command),
    /// To be answered by [`Event::Listed`].
    List(PathBuf),
    /// To be answered by [`Event::Opened`].
    Open(Ticket, Origin),
    /// Looks again at whether the terminal can show pictures.
    AskTerminal,
    StartMoment,
    /// To be answered by [`Event::Loaded`].
    Load(Ticket, Box<Wanted>),
    Export(Box<Export>),
    /// To be answered by an [`Event::Tile`] for each width. `None` says that the gallery is closed.
    Gallery(Option<Box<Order>>),
    Suspend,
    /// Exports that are under way are to be completed first, unless it is `at_once`.
    Quit {
        at_once: bool,
    },
    Fail(anyhow::Error),
}
