//! Writes FITS: each field as an image under the input's own cards, with the extensions that go with it.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use fitskit::{HeaderValue, Keyword};

use super::beam::{self, Form};
use super::beam_table::{self, Planes};
use super::hdu::{Hdu, Image};
use super::header::{BLOCK, Card, Header, card};
use super::{cards, pack, planes, regrid, tables, tiles};
use crate::engine::domain::Quantity;
use crate::format::model::{Description, Draft, Encoding, RawFile, Sample, Scaling};
use crate::format::storage::FileArray;

/// Characters of a HISTORY card.
const HISTORY_WIDTH: usize = 72;

/// A field, as the image that it becomes.
struct OutputImage<'a> {
    number: usize,
    field: &'a Description,
    /// The fastest first.
    axes: Vec<usize>,
    carried: Header,
    /// How many of the input's pixels are cut off at the start of each axis.
    skipped: Vec<usize>,
    /// The extension that holds its beams, where they need one.
    beam_table: Option<Vec<u8>>,
}

/// Where in its file an image lies.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Alone,
    First,
    Extension,
}

#[derive(Default)]
struct Builder {
    raw: RawFile,
    notices: Vec<String>,
    left_out: Vec<String>,
    lost: Vec<String>,
    /// The images that are to be compressed.
    packed: Vec<pack::Plain>,
}

pub fn draft(fields: &[Description]) -> Result<Draft> {
    let images: Option<Vec<Arc<Image>>> = fields.iter().map(|field| field.metadata.native.get()).collect();
    let mut builder = Builder::default();
    match &images {
        Some(images) => builder.add_from_fits(fields, images)?,
        None => builder.add_from_elsewhere(fields)?,
    }
    let Builder { raw, notices, left_out, lost, packed } = builder;
    let draft = if packed.is_empty() { Draft::raw(raw) } else { pack::draft(raw, packed) };
    Ok(Draft { notices, left_out, lost, copies_fields: images.is_some(), ..draft })
}

impl Builder {
    fn add_from_elsewhere(&mut self, fields: &[Description]) -> Result<()> {
        for (number, field) in fields.iter().enumerate() {
            let name = (fields.len() > 1).then_some(&field.variable.name);
            let title = field.smoothed.title(None);
            let texts = [("EXTNAME", name), ("BUNIT", field.metadata.geo.units.as_ref()), ("BTYPE", title.as_ref())];
            let cards = texts.into_iter().filter_map(|(key, text)| Some(card(key, HeaderValue::String(ascii(text?)))));
            let carried = Header { cards: cards.flatten().collect(), ..Header::default() };
            let axes = field.lengths().into_iter().rev().collect();
            self.add_image(
                &OutputImage { number, field, axes, carried, skipped: vec![], beam_table: None },
                fields.len() == 1,
            )?;
            self.notices.extend(field.lost_coordinates());
        }
        Ok(())
    }

    /// One image alone becomes the primary one. Otherwise each stays in its place.
    fn add_from_fits(&mut self, fields: &[Description], images: &[Arc<Image>]) -> Result<()> {
        let (file, Description { keeps_rest, copied, dropped, .. }) = (&images[0].file, &fields[0]);
        let keeps_places = *keeps_rest || fields.len() > 1 || !copied.is_empty();
        let output = |(number, (field, image)): (_, (_, &Arc<Image>))| {
            OutputImage::of(number, field, image, keeps_places, &mut self.notices)
        };
        let outputs: Vec<OutputImage> = fields.iter().zip(images).enumerate().map(output).collect();
        let user_of = |hdu: &Hdu| outputs.iter().find(|output| tables::is_needed(&output.carried, hdu));
        let beam_table = outputs.iter().find_map(|output| output.beam_table.clone());

        if !keeps_places {
            self.add_image(&outputs[0], beam_table.is_none() && file.iter().skip(1).all(|hdu| user_of(hdu).is_none()))?;
        }
        for (number, hdu) in file.iter().enumerate() {
            let (user, name) = (if number > 0 { user_of(hdu) } else { None }, number.to_string());
            let own = Image { file: file.clone(), number };
            let is_wanted = (*keeps_rest || copied.contains(&name)) && !dropped.contains(&name);
            let is_too_fine = is_wanted && model_of(hdu, fields)?.is_some_and(|field| field.smoothed.blocks.is_some());
            match images.iter().position(|image| image.number == number) {
                Some(field) if keeps_places => self.add_image(&outputs[field], false)?,
                Some(_) => {}
                None if beam_table::is_one(hdu) && images.iter().any(|image| has_beam_table(image)) => {
                    beam_table.iter().for_each(|table| self.raw.push_bytes(table.clone()))
                }
                None if let Some(user) = user => {
                    tables::bytes(&user.carried, hdu, &user.skipped)
                        .into_iter()
                        .for_each(|piece| self.raw.push_bytes(piece));
                }
                None if is_wanted && !is_too_fine => {
                    self.add_copy(&own, fields, images.iter().any(|image| image.number == 0))?;
                }
                None => {
                    if number == 0 && keeps_places {
                        self.add_header([structure(Position::First, Sample::U8, &[]), cards::own(&own).cards].concat());
                    }
                    if is_too_fine {
                        self.lost.push(format!("{}, which has the pixels of the input", hdu.label(number)));
                    } else if (number > 0 || hdu.data.len() > 0) && !dropped.contains(&name) {
                        self.left_out.push(hdu.label(number));
                    }
                }
            }
        }
        Ok(())
    }

    /// Copies an extension. An image that has the cells of one of the `fields` is cut as that is.
    fn add_copy(&mut self, image: &Image, fields: &[Description], is_primary_written: bool) -> Result<()> {
        let hdu = image.hdu();
        let (lengths, mut header) = (if hdu.is_image() { hdu.axes()? } else { vec![] }, hdu.header.clone());

        let mut region = Vec::from_iter(lengths.iter().map(|&len| 0..len));
        if let Some(field) = model_of(hdu, fields)? {
            let has_same_planes = field.variable.dimensions.iter().rev().map(|own| &own.len).eq(&lengths[2..]);
            let shared = if has_same_planes { lengths.len() } else { 2 };
            region[..shared].clone_from_slice(&ranges(field)[..shared]);
        }
        let (axes, skipped): (Vec<usize>, Vec<usize>) = region.iter().map(|range| (range.len(), range.start)).unzip();
        if axes != lengths {
            let position = if self.raw.len == 0 { Position::First } else { Position::Extension };
            let coding = hdu.header.cards_where(|key| ["BSCALE", "BZERO", "BLANK", "INHERIT"].contains(&key)).collect();
            let carried = regrid::shifted(&cards::own(image), &skipped, axes[..2] != lengths[..2]);
            header = Header::of([structure(position, hdu.sample()?, &axes), coding, carried.cards].concat());
        }
        if is_primary_written && hdu.is_image() {
            beam::pin(image, &mut header);
        }
        self.raw.push_bytes(if header.cards == hdu.header.cards {
            hdu.stored_header.clone()
        } else {
            header.to_bytes().into()
        });
        if axes == lengths {
            hdu.padded_data().into_iter().for_each(|piece| self.raw.push_bytes(piece));
            return Ok(());
        }
        region.reverse();
        let cells = if hdu.is_compressed() { tiles::unpack(hdu)? } else { hdu.data.clone() };
        self.raw.push_part(
            cells,
            FileArray::dense(0, lengths.into_iter().rev().collect(), hdu.sample()?.bytes()),
            region,
        );
        self.raw.len = self.raw.len.next_multiple_of(BLOCK);
        Ok(())
    }

    fn add_header(&mut self, cards: Vec<Card>) {
        self.raw.push_bytes(Header { cards, ..Header::default() }.to_bytes());
    }

    fn add_image(
        &mut self,
        OutputImage { number, field, axes, carried, .. }: &OutputImage,
        is_alone: bool,
    ) -> Result<()> {
        let position = match self.raw.len {
            0 if is_alone => Position::Alone,
            0 => Position::First,
            _ => Position::Extension,
        };
        let encoding = encoding(field)?;
        self.notices.extend(field.fill_notice(&encoding));
        let mut cards = [packing(&encoding), carried.cards.clone()].concat();
        for piece in ascii(&field.history).as_bytes().chunks(HISTORY_WIDTH) {
            cards.extend(Keyword::commentary("HISTORY", &String::from_utf8_lossy(piece)).to_cards());
        }
        let (start, sample) = (self.raw.len, encoding.sample);
        self.add_header([structure(position, sample, axes), cards.clone()].concat());
        let cells = self.raw.len;
        self.raw.push_cells(*number, field.lengths(), vec![encoding]);
        self.raw.len = self.raw.len.next_multiple_of(BLOCK);
        if field.keeps_compression()
            && field.metadata.native.get::<Image>().is_some_and(|own| own.hdu().is_compressed())
        {
            self.packed.push(pack::Plain { bytes: start..self.raw.len, cells, cards, axes: axes.clone(), sample });
        }
        Ok(())
    }
}

/// The first of the `fields` that has the pixels of `hdu`.
fn model_of<'a>(hdu: &Hdu, fields: &'a [Description]) -> Result<Option<&'a Description>> {
    let lengths = if hdu.is_image() { hdu.axes()? } else { vec![] };
    Ok(fields.iter().find(|field| lengths.starts_with(&[field.variable.shape.cols, field.variable.shape.rows])))
}

fn has_beam_table(image: &Image) -> bool {
    matches!(beam_table::of(image), Ok(Some(_)))
}

/// The input's pixels that `field` has along each axis, the fastest first.
fn ranges(field: &Description) -> Vec<Range<usize>> {
    [field.window.col_range(), field.window.row_range()]
        .into_iter()
        .chain(field.pick.ranges().into_iter().rev())
        .collect()
}

impl<'a> OutputImage<'a> {
    fn of(number: usize, field: &'a Description, image: &Image, keeps_place: bool, notices: &mut Vec<String>) -> Self {
        // One plane of a cube keeps its other axes, with length 1, and so its place along them.
        let (mut axes, skipped): (Vec<usize>, Vec<usize>) =
            ranges(field).iter().map(|range| (range.len(), range.start)).unzip();
        let carried = if keeps_place { cards::own(image) } else { cards::with_inherited(image) };
        let mut carried = regrid::shifted(&carried, &skipped, field.has_other_cells());
        if let Some(sides) = field.smoothed.blocks {
            if let Some(plain) = tables::without_distortions(&carried) {
                notices.push("the tables of distortions are left out, since they are for the input's pixels".into());
                carried = plain;
            }
            carried = regrid::in_blocks(carried, [sides.x, sides.y]);
            axes[..2].copy_from_slice(&[field.shape().cols, field.shape().rows]);
        }
        let units = field.smoothed.units(carried.text("BUNIT")).filter(|units| Some(&**units) != carried.text("BUNIT"));
        for (key, text) in [("BTYPE", field.smoothed.title(carried.text("BTYPE"))), ("BUNIT", units)] {
            let Some(new) = text.map(|text| card(key, HeaderValue::String(ascii(&text)))) else { continue };
            carried = Header::of(carried.cards_where(|own| own != key).chain(new).collect());
        }

        let (beams, planes) = (&field.beams.each, Planes::of(&carried, &axes));
        let form = match beams.len() {
            0 | 1 => Form::Single,
            _ if has_beam_table(image) => Form::Table,
            _ => Form::Numbered,
        };
        let mut carried = beam::written(&carried, beams, &planes, form);
        if keeps_place
            && image.number > 0
            && let Some(inherits) = image.hdu().header.values.get_bool("INHERIT")
        {
            carried.set("INHERIT", HeaderValue::Logical(inherits));
        }
        if matches!(field.variable.quantity, Quantity::Noise(_)) && !field.smoothed.dimensions.is_empty() {
            carried.set(planes::CORRELATED, HeaderValue::Logical(true));
        }
        let beam_table = (form == Form::Table).then(|| beam_table::bytes(beams, &planes));
        Self { number, field, axes, carried, skipped, beam_table }
    }
}

/// FITS has unsigned bytes and signed wider integers, and its missing floats are NaN.
fn encoding(field: &Description) -> Result<Encoding> {
    let sample = field.common_sample();
    let flips_sign = !sample.is_float() && sample.is_unsigned() == (sample.bytes() > 1);
    let encoding = Encoding { big_endian: true, flips_sign, ..field.encoding(sample)? };
    Ok(if sample.is_float() { encoding.with_fill(None) } else { encoding })
}

/// The cards that a header must start with.
fn structure(position: Position, sample: Sample, axes: &[usize]) -> Vec<Card> {
    let integer = |key: &str, value: usize| card(key, HeaderValue::Integer(value as i64));
    let mut cards = match position {
        Position::Extension => card("XTENSION", HeaderValue::String("IMAGE".into())),
        _ => card("SIMPLE", HeaderValue::Logical(true)),
    };
    cards.extend(card("BITPIX", HeaderValue::Integer(sample.bytes() as i64 * if sample.is_float() { -8 } else { 8 })));
    cards.extend(integer("NAXIS", axes.len()));
    cards.extend(axes.iter().zip(1..).flat_map(|(&len, i)| integer(&format!("NAXIS{i}"), len)));
    match position {
        Position::Alone => {}
        Position::First => cards.extend(card("EXTEND", HeaderValue::Logical(true))),
        Position::Extension => cards.extend([integer("PCOUNT", 0), integer("GCOUNT", 1)].concat()),
    }
    cards
}

fn packing(encoding: &Encoding) -> Vec<Card> {
    let Scaling { scale, offset } = encoding.scaling;
    let half = 128.0 * 256f64.powi(encoding.sample.bytes() as i32 - 1);
    let shift = match encoding.flips_sign {
        true if encoding.sample.is_unsigned() => half,
        true => -half,
        false => 0.0,
    };
    let number = |value: f64| match value.fract() == 0.0 && value.abs() < 1e18 {
        true => HeaderValue::Integer(value as i64),
        false => HeaderValue::Float(value),
    };
    let mut cards = vec![];
    if encoding.flips_sign || !encoding.scaling.changes_nothing() {
        cards.extend([card("BSCALE", number(scale)), card("BZERO", number(offset + shift * scale))].concat());
    }
    cards.extend(encoding.fill.iter().flat_map(|fill| card("BLANK", HeaderValue::Integer((fill - shift) as i64))));
    cards
}

fn ascii(text: &str) -> String {
    text.chars().map(|c| if matches!(c, ' '..='~') { c.to_string() } else { c.escape_default().to_string() }).collect()
}
