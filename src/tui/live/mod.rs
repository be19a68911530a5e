//! The engine on a thread of its own: commands go in, frames come out, and neither side waits for the other.

mod camera;
mod channels;
mod chores;
mod explorer;
pub mod gallery;
mod histogram;
mod history;
mod itinerary;
mod messages;
mod pace;
mod parity;
mod rerun;
mod smoothing;
mod start;
#[cfg(test)]
mod tests;
mod treated;
mod worker;

use std::sync::mpsc;

#[cfg(test)]
pub use camera::envelope;
pub use messages::{
    Capture, Check, Command, Envelope, Frame, Framing, Histogram, Picture, Setup, Sight, Spent, Stage, StartAndNow,
    Subject, Update, Version,
};
pub use pace::Pace;
pub use rerun::Extras;
pub use smoothing::Smoothing;
pub use start::Start;
pub use worker::Config;

use self::worker::Message;

/// The sending end. Dropping it stops the engine after the batch in hand.
pub struct Remote(mpsc::Sender<Message>);

impl Remote {
    pub fn send(&self, command: Command) {
        // An engine that has ended has said why.
        let _ = self.0.send(Message::Command(command));
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Stop);
    }
}

/// A remote, and the body of the thread that obeys it. That thread opens the device at once, and
/// starts work with the first [`Command::Load`]. `report` must not block.
pub fn engine(config: Config, report: impl Fn(Update) + Send + 'static) -> (Remote, impl FnOnce() + Send) {
    let (sender, inbox) = mpsc::channel();
    let remote = Remote(sender.clone());
    let body = move || {
        if let Err(error) = worker::run(config, inbox, sender, &report) {
            report(Update::Failed(error));
        }
    };
    (remote, body)
}
