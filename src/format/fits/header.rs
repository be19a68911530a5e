//! A FITS header: its cards as they are, to be written back, and their values.

use anyhow::{Result, ensure};
use fitskit::Keyword;

use crate::format::blob::Blob;

pub const BLOCK: u64 = 2880;
pub type Card = [u8; 80];

#[derive(Default)]
pub struct Header {
    pub cards: Vec<Card>,
    pub values: fitskit::Header,
}

/// The keyword of a card.
pub fn name(card: &Card) -> &str {
    str::from_utf8(&card[..8]).unwrap_or_default().trim_end()
}

impl Header {
    /// The header at `offset`, and the offset of its data.
    pub fn read(blob: &Blob, mut offset: u64) -> Result<(Self, u64)> {
        const MAX_CARDS: usize = 1 << 18;
        let (mut header, mut block) = (Self::default(), [0; BLOCK as usize]);
        loop {
            blob.ensure_holds(offset, BLOCK, "its header")?;
            blob.read_at(offset, &mut block)?;
            offset += BLOCK;
            for card in block.as_chunks::<80>().0 {
                // Real headers have stray bytes and unclosed quotes in cards that nothing depends on.
                let card = card.map(|byte| if matches!(byte, b' '..=b'~') { byte } else { b' ' });
                if name(&card) == "END" {
                    return Ok((header, offset));
                }
                header.values.keywords.extend(Keyword::parse(&card));
                header.cards.push(card);
            }
            ensure!(header.cards.len() < MAX_CARDS, "its header has more than the limit of {MAX_CARDS} cards");
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get_string(key).map(str::trim).filter(|text| !text.is_empty())
    }
}
