//! The one channel into the main loop.

use std::sync::mpsc::Sender;
use std::thread::JoinHandle;

use crate::tui::{app, term};

pub enum Message {
    Terminal(term::Event),
    App(Box<app::Event>),
}

#[derive(Clone)]
pub struct Outbox(pub Sender<Message>);

impl Outbox {
    pub fn send(&self, event: app::Event) {
        // Nobody listens once the loop has ended.
        let _ = self.0.send(Message::App(Box::new(event)));
    }

    pub fn for_terminal(&self) -> impl Fn(term::Event) + Clone + Send + use<> {
        let sender = self.0.clone();
        move |event| drop(sender.send(Message::Terminal(event)))
    }

    pub fn spawn(&self, name: &str, work: impl FnOnce(Outbox) + Send + 'static) -> JoinHandle<()> {
        let outbox = self.clone();
        term::spawn(name, self.for_terminal(), move || work(outbox))
    }
}
