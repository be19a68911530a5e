//! The arithmetic and the files of the classic `smoother` program.
