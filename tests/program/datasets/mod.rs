//! A dataset goes in, and its replacement comes out. The inputs are from tests/inputs/make_quirks.py.

#[path = "../common/mod.rs"]
mod common;
mod fields;
#[path = "../quirks/folder.rs"]
mod folder;
mod many;
#[cfg(unix)]
mod recipes;
mod removed;
mod storage;
mod volumes;
