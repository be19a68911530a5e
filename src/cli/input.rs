//! Options that say which field to read.
