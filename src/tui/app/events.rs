//! What `update` is told, and what it asks for.

use std::path::PathBuf;

use anyhow::Result;

use super::{Entry, Export, Graphics, Input, Loaded, NoGraphics};
use crate::{
    engine::device::DeviceInfo,
    format::{Dataset, Origin, Selection},
    report::profile::Ceilings,
    tui::live::{Command, Update},
};

pub enum Event {
    Input(Input),
    /// What has been learnt of the terminal.
    Graphics(Result<Graphics, NoGraphics>),
    /// Real pixels take too long to reach the terminal.
    SlowPictures,
    /// A moment has passed since the last [`Effect::StartMoment`].
    MomentOver,
    Listed(PathBuf, Result<Vec<Entry>>),
    Opened(Result<Dataset>),
    Loaded(Result<Box<Loaded>>),
    Engine(Update),
    Surveyed(DeviceInfo, Result<Ceilings>),
    /// Answers one [`Effect::Export`], with what there is to say about it.
    Exported(Result<Option<String>>),
}

pub enum Effect {
    Engine(Command),
    /// To be answered by [`Event::Listed`].
    List(PathBuf),
    /// To be answered by [`Event::Opened`].
    Open(Origin),
    /// Looks again at whether the terminal can show pictures.
    AskTerminal,
    StartMoment,
    /// To be answered by [`Event::Loaded`].
    Load(Selection),
    Export(Box<Export>),
    Suspend,
    /// Exports that are under way are to be completed first, unless it is `at_once`.
    Quit {
        at_once: bool,
    },
    Fail(anyhow::Error),
}
