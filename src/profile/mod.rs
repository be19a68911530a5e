//! What the timed spans of a run add up to.
