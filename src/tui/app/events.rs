//! What `update` is told, and what it asks for.

use anyhow::Result;

use super::{Export, Input, Loaded};
use crate::{
    engine::device::DeviceInfo,
    format::{Selection, Source},
    report::profile::Ceilings,
    tui::live::{Command, Update},
};

pub enum Event {
    Input(Input),
    Opened(Result<Source>),
    Loaded(Result<Box<Loaded>>),
    Engine(Update),
    Surveyed(DeviceInfo, Result<Ceilings>),
    /// Answers one [`Effect::Export`], with what there is to say about it.
    Exported(Result<Option<String>>),
}

pub enum Effect {
    Engine(Command),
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
