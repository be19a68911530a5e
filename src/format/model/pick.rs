//! Which of a variable's slices are meant.

use std::fmt;
use std::ops::Range;

use super::variable::{Dimension, Variable};

/// What is taken of one leading dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Take {
    /// One index. The result has no such dimension, where its format can do without.
    At(usize),
    Range(Range<usize>),
}

impl Take {
    pub fn range(&self) -> Range<usize> {
        match self {
            Self::At(index) => *index..index + 1,
            Self::Range(range) => range.clone(),
        }
    }
}

impl fmt::Display for Take {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(index) => write!(f, "{index}"),
            Self::Range(Range { start, end }) => write!(f, "{start}:{end}"),
        }
    }
}

/// What is taken of each leading dimension. Leaving out a colour picture's channel means its luma.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pick(pub Vec<Take>);

impl Pick {
    pub fn all(variable: &Variable) -> Self {
        Self(variable.dimensions.iter().map(|dimension| Take::Range(0..dimension.len)).collect())
    }

    pub fn one(index: impl IntoIterator<Item = usize>) -> Self {
        Self(index.into_iter().map(Take::At).collect())
    }

    /// Whether it takes a range of any dimension, however short.
    pub fn is_stack(&self) -> bool {
        self.0.iter().any(|take| matches!(take, Take::Range(_)))
    }

    pub fn ranges(&self) -> Vec<Range<usize>> {
        self.0.iter().map(Take::range).collect()
    }

    pub fn slices(&self) -> usize {
        self.0.iter().fold(1, |count, take| count.saturating_mul(take.range().len()))
    }

    /// The index in the variable of the slice with that place among those picked.
    pub fn index(&self, mut slice: usize) -> Vec<usize> {
        let mut index = vec![0; self.0.len()];
        for (i, range) in index.iter_mut().zip(self.0.iter().map(Take::range)).rev() {
            *i = range.start + slice % range.len();
            slice /= range.len();
        }
        index
    }

    /// The leading dimensions of the result.
    pub fn dimensions(&self, variable: &Variable) -> Vec<Dimension> {
        let kept = |(take, dimension): (&Take, &Dimension)| match take {
            Take::At(_) => None,
            Take::Range(range) => Some(Dimension { len: range.len(), ..dimension.clone() }),
        };
        self.0.iter().zip(&variable.dimensions).filter_map(kept).collect()
    }
}
