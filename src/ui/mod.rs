//! Drawing: one file per panel.
