//! Many iterations as one filter.
