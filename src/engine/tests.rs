//! The engine against known answers and the reference.
