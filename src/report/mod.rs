//! What is made of a run for people to look at: colours, figures, the profile and `bench`.

pub mod arguments;
pub mod bench;
pub mod classic;
pub mod color;
pub mod figure;
pub mod marking;
mod parity;
pub mod previews;
pub mod profile;
pub mod words;
