//! Six widths side by side.

use std::sync::Arc;

use super::ruler::{self, Stop};
use crate::engine::request::Request;
use crate::tui::live::Framing;
use crate::tui::live::gallery::Tile;

pub const WIDTHS: usize = 6;

/// One of the widths that the gallery can show.
pub struct Candidate {
    pub stop: Stop,
    pub request: Request,
    /// `None` until it has been computed.
    pub tile: Option<crate::engine::Result<Tile>>,
}

pub struct Gallery {
    /// The work for it goes on as long as this lives.
    pub(super) token: Arc<()>,
    /// Rising. There are [`WIDTHS`] at least.
    candidates: Vec<Candidate>,
    first: usize,
    /// Among those on show.
    pub chosen: usize,
    /// What the tiles were last asked to show.
    pub(super) asked: Option<Framing>,
}

impl Gallery {
    /// Shows the widths up to about `widest`, and chooses the one nearest to `present`. Both are in cells.
    /// It is `None` with too few `stops`.
    pub(super) fn new(stops: Vec<Stop>, widest: f64, present: f64, request: impl Fn(&Stop) -> Request) -> Option<Self> {
        let first = (ruler::nearest(&stops, widest) + 1).saturating_sub(WIDTHS);
        let chosen = ruler::nearest(stops.get(first..first + WIDTHS)?, present);
        let candidates =
            stops.into_iter().map(|stop| Candidate { request: request(&stop), stop, tile: None }).collect();
        Some(Self { token: Arc::default(), candidates, first, chosen, asked: None })
    }

    pub fn shown(&self) -> &[Candidate] {
        &self.candidates[self.first..][..WIDTHS]
    }

    pub(super) fn candidate_mut(&mut self, request: &Request) -> Option<&mut Candidate> {
        self.candidates.iter_mut().find(|candidate| candidate.request == *request)
    }

    /// Shows wider or narrower ones, and says whether there were any.
    pub(super) fn shift(&mut self, by: isize) -> bool {
        let first = self.first.saturating_add_signed(by).min(self.candidates.len() - WIDTHS);
        self.asked = None;
        std::mem::replace(&mut self.first, first) != first
    }
}
