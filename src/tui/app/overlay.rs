//! What takes the keys for a while.

use crate::format::Variable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Iteration,
    Sigma,
    FileName,
}

impl Question {
    /// The words before the answer, and examples of one.
    pub fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Iteration => ("go to", "an iteration, such as 250 or 1e5"),
            Self::Sigma => ("σ of one iteration", "2, 5km or x=2,y=0"),
            Self::FileName => ("write to", "the extension picks the format"),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Overlay {
    Help { scroll: usize },
    Prompt { question: Question, answer: String },
    Picker { choices: Vec<Variable>, selected: usize },
}
