//! Ordinary files that are easy to misread, most of them from tests/inputs/make_quirks.py.

mod foreign;
mod leftovers;
mod lengths;
mod missing;
mod places;
mod sky;
mod stacks;
mod values;
