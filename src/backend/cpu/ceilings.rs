//! The CPU's ceilings: bandwidth and arithmetic.
