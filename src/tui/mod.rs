//! The interactive view: its state, its panels, the terminal, and the thread that computes.

pub mod app;
pub mod live;
mod main_loop;
pub mod term;
pub mod ui;

pub use main_loop::{KernelFile, Launch, run};
