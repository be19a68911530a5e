//! What the dimensions of a microscope's stack are called, and tifffile's letters for them.

use crate::format::model::Dimension;

const NAMES: [(char, &str); 12] = [
    ('Z', "z"),
    ('T', "time"),
    ('C', "channel"),
    ('S', "sample"),
    ('R', "position"),
    ('M', "tile"),
    ('A', "angle"),
    ('P', "phase"),
    ('H', "lifetime"),
    ('E', "wavelength"),
    ('L', "exposure"),
    ('V', "event"),
];

pub fn name(letter: char) -> Option<&'static str> {
    NAMES.iter().find(|(own, _)| *own == letter).map(|(_, name)| *name)
}

pub fn letter(name: &str) -> Option<char> {
    NAMES.iter().find(|(_, own)| *own == name).map(|(letter, _)| *letter)
}

/// Whether a TIFF that gives a dimension this name says that it is no depth.
pub fn is_no_depth(name: &str) -> bool {
    letter(name).is_some_and(|letter| letter != 'Z')
}

/// The array that tifffile describes in JSON.
#[derive(Default)]
pub struct Shaped {
    lengths: Vec<usize>,
    /// One for each length, or none.
    letters: Vec<char>,
    /// Only the first page has a directory, and the others follow it.
    pub is_truncated: bool,
}

impl Shaped {
    pub fn parse(description: &str) -> Self {
        let stated: serde_json::Value = serde_json::from_str(description).unwrap_or_default();
        let lengths = stated["shape"].as_array().into_iter().flatten().filter_map(serde_json::Value::as_u64);
        let lengths: Vec<usize> = lengths.map(|len| len as usize).collect();
        let axes = stated["axes"].as_str().filter(|axes| axes.len() == lengths.len());
        let letters = axes.unwrap_or_default().to_ascii_uppercase().chars().collect();
        Self { lengths, letters, is_truncated: stated["truncated"] == true }
    }

    pub fn values(&self) -> usize {
        self.lengths.iter().fold(1, |count, &len| count.saturating_mul(len))
    }

    /// All but those that are named as the rows and the columns. One with no name of its own goes by its number.
    pub fn dimensions(&self) -> Vec<Dimension> {
        let mut dimensions: Vec<Dimension> = vec![];
        for (i, &len) in self.lengths.iter().enumerate() {
            let letter = self.letters.get(i).copied();
            let name = letter.and_then(name).filter(|name| dimensions.iter().all(|earlier| earlier.name != *name));
            if !matches!(letter, Some('X' | 'Y')) {
                dimensions.push(Dimension::new(name.map_or(format!("axis{i}"), String::from), len));
            }
        }
        dimensions
    }
}
