//! A dataset goes in, and its replacement comes out. The inputs are from tests/inputs/make_quirks.py.

mod fields;
mod many;
#[cfg(unix)]
mod recipes;
mod removed;
mod storage;
mod volumes;
