//! The program and the library, tested from outside. One test program is linked once, and keeps every thread busy.

mod common;
mod folder;

mod bench;
mod cases;
mod classic;
mod corrupt;
mod datasets;
mod figures;
mod formats;
mod front_ends;
mod kernel;
mod layers;
mod library;
mod marking;
mod profile;
mod quirks;
mod run;
mod scale;
mod tables;
#[cfg(unix)]
mod tui;
mod writing;
