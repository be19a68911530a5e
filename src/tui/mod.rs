//! The interactive view: its state, its panels, the terminal, and the thread that computes.

pub mod app;
pub mod live;
pub mod term;
pub mod ui;
