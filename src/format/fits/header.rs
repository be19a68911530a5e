//! A FITS header: its cards as they are, to be written back, and their values.

use anyhow::{Context, Result, ensure};
use fitskit::{HeaderValue, Keyword};

use crate::format::model::Sample;
use crate::format::storage::Blob;

pub const BLOCK: u64 = 2880;
pub type Card = [u8; 80];

#[derive(Clone, Default)]
pub struct Header {
    pub cards: Vec<Card>,
    pub values: fitskit::Header,
}

/// The keyword of a card.
pub fn name(card: &Card) -> &str {
    str::from_utf8(&card[..8]).unwrap_or_default().trim_end()
}

/// The letters that a keyword starts with, such as `CRPIX` of `CRPIX1A`.
pub fn stem(key: &str) -> &str {
    key.split(|c: char| c.is_ascii_digit()).next().unwrap_or(key)
}

impl Header {
    /// The header at `offset`, and the offset of its data.
    pub fn read(blob: &Blob, mut offset: u64) -> Result<(Self, u64)> {
        const MAX_CARDS: usize = 1 << 20;
        let (mut cards, mut block) = (vec![], [0; BLOCK as usize]);
        loop {
            blob.ensure_holds(offset, BLOCK, "its header")?;
            blob.read_at(offset, &mut block)?;
            offset += BLOCK;
            for card in block.as_chunks::<80>().0 {
                // Real headers have stray bytes and unclosed quotes in cards that nothing depends on.
                let card = card.map(|byte| if matches!(byte, b' '..=b'~') { byte } else { b' ' });
                if name(&card) == "END" {
                    return Ok((Self::of(cards), offset));
                }
                cards.push(card);
            }
            ensure!(cards.len() < MAX_CARDS, "its header has more than the limit of {MAX_CARDS} cards");
        }
    }

    pub fn of(cards: Vec<Card>) -> Self {
        let mut values = fitskit::Header::new();
        for card in cards.iter().filter(|card| !matches!(name(card), "" | "COMMENT" | "HISTORY")) {
            match (name(card), values.keywords.last_mut().and_then(|last| last.value.as_mut())) {
                ("CONTINUE", Some(HeaderValue::String(text))) => {
                    text.push_str(&continuation(card).unwrap_or_default());
                }
                _ => values.keywords.extend(Keyword::parse(card)),
            }
        }
        Self { cards, values }
    }

    /// With the closing card and the padding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [self.cards.as_flattened(), b"END"].concat();
        bytes.resize(bytes.len().next_multiple_of(BLOCK as usize), b' ');
        bytes
    }

    pub fn has(&self, key: &str) -> bool {
        self.cards.iter().any(|card| name(card) == key)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get_string(key).map(str::trim).filter(|text| !text.is_empty())
    }

    /// Some writers put a number in quotes.
    pub fn number(&self, key: &str) -> Option<f64> {
        self.values.get_float(key).or_else(|| self.text(key)?.parse().ok()).filter(|number| number.is_finite())
    }

    pub fn count(&self, key: &str) -> Result<u64> {
        let value = self.values.get_int(key).and_then(|value| u64::try_from(value).ok());
        value.with_context(|| format!("{key} is absent, or is not a count"))
    }

    /// The length of each axis, the fastest first. `key` gives their number.
    pub fn axes(&self, key: &str) -> Result<Vec<u64>> {
        (1..=self.count(key)?).map(|axis| self.count(&format!("{key}{axis}"))).collect()
    }

    pub fn sample(&self, key: &str) -> Result<Sample> {
        let sample = match self.values.get_int(key) {
            Some(bits @ (8 | 16 | 32 | 64)) => Sample::integer(bits as usize / 8, bits > 8),
            Some(bits @ (-32 | -64)) => Sample::float(-bits as usize / 8),
            _ => None,
        };
        sample.with_context(|| format!("{key} must be 8, 16, 32, 64, -32 or -64"))
    }

    /// Gives `key` a value that fits on one card, in its place and with its comment, or else at the end.
    pub fn set(&mut self, key: &str, value: HeaderValue) {
        let comment = self.values.find(key).and_then(|keyword| keyword.comment.clone());
        let new = Keyword::with_value(key, value.clone(), comment.as_deref()).to_cards()[0];
        self.values.set(key, value, comment.as_deref());
        if !self.has(key) {
            self.cards.push(new);
        }
        self.cards.iter_mut().filter(|card| name(card) == key).for_each(|card| *card = new);
    }

    /// The cards whose keywords are wanted, each with those that continue it.
    pub fn cards_where(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Card> {
        let mut is_kept = false;
        self.cards.iter().copied().filter(move |card| {
            if name(card) != "CONTINUE" {
                is_kept = is_wanted(name(card));
            }
            is_kept
        })
    }
}

/// The text of a CONTINUE card, which is an ordinary card but for its equals sign.
fn continuation(card: &Card) -> Option<String> {
    let mut ordinary = *card;
    ordinary[..9].copy_from_slice(b"TEXT    =");
    Some(Keyword::parse(&ordinary).ok()?.value?.as_str()?.into())
}

/// One card, or several if the text is too long for one.
pub fn card(name: &str, value: HeaderValue) -> Vec<Card> {
    Keyword::with_value(name, value, None).to_cards()
}
