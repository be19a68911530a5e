//! Colour maps and value ranges.
