//! The interactive view, through a pseudo-terminal.

mod beyond;
mod choosing;
mod exploring;
mod files;
mod lab;
mod looks;
mod pty;
mod stacks;
mod terminal;

/// A field that every device steps in no time.
const SMALL: &str = "--pattern noise --size 60x40 --device cpu";
