//! CASA's table of beams, which has a row for each channel and polarisation.

use anyhow::{Context, Result, bail};
use fitskit::{HeaderValue, Keyword};

use super::hdu::{Hdu, Image};
use super::header::{BLOCK, Header};
use crate::engine::domain::Beam;

/// Each with its unit, which is also the one where a table names none.
const COLUMNS: [(&str, &str); 5] = [("BMAJ", "arcsec"), ("BMIN", "arcsec"), ("BPA", "deg"), ("CHAN", ""), ("POL", "")];

/// The axes of an image beyond its first two, the fastest first: each one's length, and whether it is the polarisation.
pub struct Planes(Vec<(usize, bool)>);

impl Planes {
    pub fn of(header: &Header, axes: &[usize]) -> Self {
        let is_stokes =
            |axis: usize| header.text(&format!("CTYPE{axis}")).is_some_and(|kind| kind.eq_ignore_ascii_case("STOKES"));
        Self(axes.iter().zip(1..).skip(2).map(|(&len, axis)| (len, is_stokes(axis))).collect())
    }

    /// The channel and the polarisation of each plane, in the order in which they are stored.
    pub fn each(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.0.iter().map(|(len, _)| len).product()).map(|mut plane: usize| {
            let (mut indices, mut strides) = ([0; 2], [1; 2]);
            for &(len, is_stokes) in &self.0 {
                indices[usize::from(is_stokes)] += plane % len * strides[usize::from(is_stokes)];
                strides[usize::from(is_stokes)] *= len;
                plane /= len;
            }
            indices.into()
        })
    }

    /// The numbers of channels and of polarisations.
    fn counts(&self) -> [usize; 2] {
        [false, true]
            .map(|wanted| self.0.iter().filter(|(_, is_stokes)| *is_stokes == wanted).map(|(len, _)| len).product())
    }
}

pub fn is_one(hdu: &Hdu) -> bool {
    hdu.is_named("BEAMS") && hdu.header.text("XTENSION") == Some("BINTABLE")
}

/// The beam of each plane of `image`, where its file has a table with a row for each.
pub fn of(image: &Image) -> Result<Option<Vec<Option<Beam>>>> {
    let Some(table) = image.file.iter().find(|hdu| is_one(hdu)) else { return Ok(None) };
    read(table, &Planes::of(&image.hdu().header, &image.hdu().axes()?))
}

fn read(table: &Hdu, planes: &Planes) -> Result<Option<Vec<Option<Beam>>>> {
    let [major, minor, angle, channels, polarisations] =
        COLUMNS.map(|(name, unit)| column(table, name, unit).context("its table of beams"));
    let Some(major) = major? else { return Ok(None) };
    let (minor, angle) = (minor?.unwrap_or(major.clone()), angle?.unwrap_or(vec![0.0; major.len()]));
    let (channels, polarisations) = (channels?, polarisations?);
    let place = |row: usize| {
        (
            channels.as_ref().map_or(row, |own| own[row] as usize),
            polarisations.as_ref().map_or(0, |own| own[row] as usize),
        )
    };
    let beams: std::collections::HashMap<_, _> =
        (0..major.len()).map(|row| (place(row), Beam::new(major[row], minor[row], angle[row]))).collect();
    // One row along either axis serves all of it.
    let last = beams.keys().fold([0; 2], |[channel, polarisation], own| [own.0.max(channel), own.1.max(polarisation)]);
    let [count, _] = planes.counts();
    if ![0, count - 1].contains(&last[0]) {
        return Ok(None);
    }
    let beam =
        |(channel, polarisation): (usize, usize)| *beams.get(&(channel.min(last[0]), polarisation.min(last[1])))?;
    Ok(Some(planes.each().map(beam).collect()))
}

/// The first number of each row's cell, with angles in degrees.
fn column(table: &Hdu, name: &str, usual_unit: &str) -> Result<Option<Vec<f64>>> {
    let (header, mut offset) = (&table.header, 0usize);
    for number in 1..=header.count("TFIELDS")? {
        let form = header.text(&format!("TFORM{number}")).context("a column has no TFORM")?;
        let (count, kind) = form.split_at(form.find(|c: char| !c.is_ascii_digit()).context("a TFORM has no type")?);
        let (count, kind) = (count.parse().unwrap_or(1usize), kind.as_bytes()[0]);
        let size = match kind {
            b'I' => 2,
            b'J' | b'E' => 4,
            b'K' | b'D' | b'C' | b'P' => 8,
            b'M' | b'Q' => 16,
            _ => 1,
        };
        if !header.text(&format!("TTYPE{number}")).is_some_and(|own| own.eq_ignore_ascii_case(name)) {
            offset = offset.saturating_add(if kind == b'X' { count.div_ceil(8) } else { count.saturating_mul(size) });
            continue;
        }
        let degrees = match header.text(&format!("TUNIT{number}")).unwrap_or(usual_unit).to_lowercase().as_str() {
            "" | "deg" | "degree" | "degrees" => 1.0,
            "arcmin" => 1.0 / 60.0,
            "arcsec" => 1.0 / 3600.0,
            "mas" => 1e-3 / 3600.0,
            "rad" => 1f64.to_degrees(),
            other => bail!("{name} is in {other}, which is no angle"),
        };
        let value = |row: &[u8]| {
            let bytes = row.get(offset..)?;
            Some(
                degrees
                    * match kind {
                        b'E' => f32::from_be_bytes(*bytes.first_chunk()?).into(),
                        b'D' => f64::from_be_bytes(*bytes.first_chunk()?),
                        b'I' => i16::from_be_bytes(*bytes.first_chunk()?).into(),
                        b'J' => i32::from_be_bytes(*bytes.first_chunk()?).into(),
                        b'K' => i64::from_be_bytes(*bytes.first_chunk()?) as f64,
                        _ => return None,
                    },
            )
        };
        let (bytes, width) = (table.data.head(usize::MAX)?, header.count("NAXIS1")?.max(1) as usize);
        let values = bytes.chunks(width).take(header.count("NAXIS2")? as usize).map(value).collect::<Option<_>>();
        return values.with_context(|| format!("{name} holds no numbers")).map(Some);
    }
    Ok(None)
}

/// The extension for `beams`, which are those of the `planes`.
pub fn bytes(beams: &[Option<Beam>], planes: &Planes) -> Vec<u8> {
    const ROW_BYTES: usize = 4 * COLUMNS.len();
    let (text, [channels, polarisations]) = (|text: &str| HeaderValue::String(text.into()), planes.counts());
    let sizes =
        [("BITPIX", 8), ("NAXIS", 2), ("NAXIS1", ROW_BYTES), ("NAXIS2", beams.len()), ("PCOUNT", 0), ("GCOUNT", 1)];
    let counts = [("TFIELDS", COLUMNS.len()), ("EXTVER", 1), ("NCHAN", channels), ("NPOL", polarisations)];
    let mut keywords = vec![("XTENSION".to_owned(), text("BINTABLE"))];
    keywords
        .extend(sizes.into_iter().chain(counts).map(|(key, count)| (key.into(), HeaderValue::Integer(count as i64))));
    keywords.push(("EXTNAME".into(), text("BEAMS")));
    for ((name, unit), number) in COLUMNS.into_iter().zip(1..) {
        let texts = [("TTYPE", name), ("TFORM", if unit.is_empty() { "1J" } else { "1E" }), ("TUNIT", unit)];
        keywords.extend(
            texts
                .into_iter()
                .filter(|(_, own)| !own.is_empty())
                .map(|(key, own)| (format!("{key}{number}"), text(own))),
        );
    }
    let cards = keywords.into_iter().flat_map(|(key, value)| Keyword::with_value(&key, value, None).to_cards());
    let mut bytes = Header { cards: cards.collect(), ..Header::default() }.to_bytes();

    let mut rows = Vec::from_iter(planes.each().zip(beams));
    rows.sort_by_key(|&((channel, polarisation), _)| (polarisation, channel));
    for ((channel, polarisation), beam) in rows {
        let angles = beam.map_or([f64::NAN; 3], |beam| [beam.major * 3600.0, beam.minor * 3600.0, beam.angle]);
        bytes.extend(angles.into_iter().flat_map(|angle| (angle as f32).to_be_bytes()));
        bytes.extend([channel, polarisation].into_iter().flat_map(|index| (index as i32).to_be_bytes()));
    }
    bytes.resize(bytes.len().next_multiple_of(BLOCK as usize), 0);
    bytes
}
