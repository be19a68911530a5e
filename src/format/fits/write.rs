//! Writes FITS: an image of `f32` under the input's own cards, with the extensions that must go with it.

use fitskit::{HeaderValue, Keyword};

use super::{
    beam, cards,
    hdu::{Hdu, Image},
    header::{BLOCK, Card, Header},
    tables,
};
use crate::format::{
    model::{Body, Description, Draft, Resolution},
    storage::{Blob, RawFile},
};

/// Characters of a HISTORY card.
const HISTORY_WIDTH: usize = 72;

pub fn draft(description: &Description) -> Draft {
    let window = description.window;
    let mut axes = vec![window.cols, window.rows];
    axes.extend(description.dimensions().iter().rev().map(|dimension| dimension.len));
    let Some(image) = description.metadata.native.get::<Image>() else {
        let units =
            description.metadata.geo.units.iter().flat_map(|units| card("BUNIT", HeaderValue::String(ascii(units))));
        let header = header(description, Position::Alone, &axes, units.collect());
        return Draft { notices: Vec::from_iter(description.lost_coordinates()), ..raw(vec![header], vec![]) };
    };

    // One plane of a cube keeps its other axes, with length 1, and so its place along them.
    let mut skipped = vec![window.col, window.row];
    axes.truncate(2);
    for range in description.pick.ranges().into_iter().rev() {
        axes.push(range.len());
        skipped.push(range.start);
    }
    let carried = if description.keeps_rest { cards::own(&image) } else { cards::with_inherited(&image) };
    let mut carried = cards::shifted(&carried, &skipped, description.is_cropped());
    match description.metadata.resolution {
        Resolution::One(new) if beam::read(&image, &carried) != Resolution::One(new) => beam::write(&mut carried, new),
        // The card would point to a table that the output lacks.
        Resolution::PerSlice if !description.keeps_rest => {
            carried = Header::of(carried.cards_where(|key| key != "CASAMBM").collect())
        }
        _ => {}
    }

    let (earlier, later) = (&image.file[..image.number], &image.file[image.number + 1..]);
    let bytes = |hdu: &Hdu| tables::bytes(&carried, hdu, &skipped);
    let (mut before, after, position): (Vec<Blob>, Vec<Blob>, _) = if description.keeps_rest {
        let position = if earlier.is_empty() { Position::First } else { Position::Extension };
        (earlier.iter().flat_map(bytes).collect(), later.iter().flat_map(bytes).collect(), position)
    } else {
        let needed = earlier.iter().skip(1).chain(later).filter(|hdu| tables::is_needed(&carried, hdu));
        let after: Vec<Blob> = needed.flat_map(bytes).collect();
        let position = if after.is_empty() { Position::Alone } else { Position::First };
        (vec![], after, position)
    };
    if position == Position::Extension
        && let Some(inherits) = image.hdu().header.values.get_bool("INHERIT")
    {
        carried.set("INHERIT", HeaderValue::Logical(inherits));
    }
    before.push(header(description, position, &axes, carried.cards));
    Draft { keeps_rest: description.keeps_rest, ..raw(before, after) }
}

/// Where in its file the image lies.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Alone,
    First,
    Extension,
}

fn raw(before: Vec<Blob>, after: Vec<Blob>) -> Draft {
    Draft::new(Body::Raw(RawFile { before, after, big_endian: true, nodata: None, block: BLOCK }))
}

fn header(description: &Description, position: Position, axes: &[usize], carried: Vec<Card>) -> Blob {
    let integer = |key: &str, value: usize| card(key, HeaderValue::Integer(value as i64));
    let mut cards = match position {
        Position::Extension => card("XTENSION", HeaderValue::String("IMAGE".into())),
        _ => card("SIMPLE", HeaderValue::Logical(true)),
    };
    cards.extend(card("BITPIX", HeaderValue::Integer(-32)));
    cards.extend(integer("NAXIS", axes.len()));
    cards.extend(axes.iter().zip(1..).flat_map(|(&len, i)| integer(&format!("NAXIS{i}"), len)));
    match position {
        Position::Alone => {}
        Position::First => cards.extend(card("EXTEND", HeaderValue::Logical(true))),
        Position::Extension => cards.extend([integer("PCOUNT", 0), integer("GCOUNT", 1)].concat()),
    }
    cards.extend(carried);
    for piece in ascii(&description.history).as_bytes().chunks(HISTORY_WIDTH) {
        cards.extend(Keyword::commentary("HISTORY", &String::from_utf8_lossy(piece)).to_cards());
    }
    Header { cards, ..Header::default() }.to_bytes().into()
}

/// Several, for long text.
fn card(name: &str, value: HeaderValue) -> Vec<Card> {
    Keyword::with_value(name, value, None).to_cards()
}

fn ascii(text: &str) -> String {
    text.chars().map(|c| if matches!(c, ' '..='~') { c.to_string() } else { c.escape_default().to_string() }).collect()
}
