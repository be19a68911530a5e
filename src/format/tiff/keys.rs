//! GeoTIFF's keys, which name or spell out a coordinate system.

use crate::engine::domain::{FOOT, Frame, US_SURVEY_FOOT, is_same_unit};
use crate::format::crs::{Crs, Datum, Kind, METHODS, Method, Projection, Role};

// The keys.
const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const GEOGRAPHIC_SYSTEM: u16 = 2048;
const DATUM: u16 = 2050;
const ANGULAR_UNIT: u16 = 2054;
const ELLIPSOID: u16 = 2056;
const SEMI_MAJOR_AXIS: u16 = 2057;
const SEMI_MINOR_AXIS: u16 = 2058;
const INVERSE_FLATTENING: u16 = 2059;
const PRIME_MERIDIAN: u16 = 2061;
const TO_WGS84: u16 = 2062;
const PROJECTED_SYSTEM: u16 = 3072;
const PROJECTED_CITATION: u16 = 3073;
const PROJECTION: u16 = 3074;
const PROJECTION_METHOD: u16 = 3075;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;
const CENTRE_EASTING: u16 = 3090;
const CENTRE_NORTHING: u16 = 3091;
const AZIMUTH: u16 = 3094;
const VERTICAL_SYSTEM: u16 = 4096;
const VERTICAL_UNIT: u16 = 4099;

// Where a key's value is: in the key itself, or in one of two tags.
const IN_KEY: u16 = 0;
const IN_DOUBLES: u16 = 34736;
const IN_TEXTS: u16 = 34737;

// Their values.
const PROJECTED: u16 = 1;
const GEOGRAPHIC: u16 = 2;
const PIXEL_IS_AREA: u16 = 1;
const PIXEL_IS_POINT: u16 = 2;
const USER_DEFINED: u16 = 32767;
const DEGREES: [u16; 2] = [9102, 9122];
const LINEAR_UNITS: [(u16, f64); 5] =
    [(9001, 1.0), (9002, FOOT), (9003, US_SURVEY_FOOT), (9005, 0.304_797_265_4), (9036, 1000.0)];

/// GDAL and ArcGIS take a citation that starts so as the whole system, in well-known text.
const WKT_PREFIX: &str = "ESRI PE String = ";
/// GDAL reads no more of a citation.
const MAX_CITATION: usize = 2399;

/// The three tags that hold the keys. Each is empty where it is absent.
#[derive(Clone, Default, PartialEq)]
pub struct Keys {
    /// A header of four numbers, then four for each key: its id, where its value is, a count, and the value or its place.
    pub directory: Vec<u16>,
    pub doubles: Vec<f64>,
    pub texts: Vec<u8>,
}

impl Keys {
    fn entry(&self, id: u16, place: u16) -> Option<(usize, u16)> {
        let entries = self.directory.as_chunks::<4>().0.iter().skip(1);
        entries.copied().find(|entry| entry[..2] == [id, place]).map(|[_, _, count, value]| (count.into(), value))
    }

    fn short(&self, id: u16) -> Option<u16> {
        self.entry(id, IN_KEY).map(|(_, value)| value)
    }

    /// A code of the EPSG register.
    fn code(&self, id: u16) -> Option<u16> {
        self.short(id).filter(|code| (1..USER_DEFINED).contains(code))
    }

    fn numbers(&self, id: u16) -> Option<&[f64]> {
        let (count, start) = self.entry(id, IN_DOUBLES)?;
        self.doubles.get(start.into()..)?.get(..count)
    }

    fn number(&self, id: u16) -> Option<f64> {
        self.numbers(id)?.first().copied().filter(|number| number.is_finite())
    }

    fn text(&self, id: u16) -> Option<String> {
        let (count, start) = self.entry(id, IN_TEXTS)?;
        Some(
            String::from_utf8_lossy(self.texts.get(start.into()..)?.get(..count)?).trim_end_matches(['|', '\0']).into(),
        )
    }

    pub fn pixel_is_point(&self) -> bool {
        self.short(RASTER_TYPE) == Some(PIXEL_IS_POINT)
    }

    /// Like GDAL, this heeds a vertical system only from GeoTIFF 1.1 on.
    pub fn has_vertical_system(&self) -> bool {
        self.short(VERTICAL_SYSTEM).is_some() && self.directory.get(2).is_some_and(|&minor| minor > 0)
    }

    pub fn crs(&self) -> Option<Crs> {
        let cited = self.text(PROJECTED_CITATION).and_then(|text| Some(Crs::parse(text.split_once(WKT_PREFIX)?.1)));
        let mut crs = match (self.short(MODEL_TYPE), self.code(PROJECTED_SYSTEM)) {
            (Some(GEOGRAPHIC), _) => self.geographic(),
            (_, Some(code)) => self.unit().into_iter().fold(Crs::of_epsg(code), Crs::in_unit),
            _ if let Some(cited) = cited.filter(|cited| cited.wkt().is_some()) => cited,
            (Some(PROJECTED), _) => self.projected(),
            _ => Crs::local(self.unit()?),
        };
        crs.vertical_epsg = self.code(VERTICAL_SYSTEM).or(crs.vertical_epsg);
        let unit = LINEAR_UNITS.iter().find(|(code, _)| Some(*code) == self.short(VERTICAL_UNIT));
        crs.height_unit = unit.map(|&(_, metres)| metres).or(crs.height_unit);
        Some(crs)
    }

    fn unit(&self) -> Option<f64> {
        match self.short(LINEAR_UNIT)? {
            USER_DEFINED => self.number(LINEAR_UNIT_SIZE).filter(|&metres| metres > 0.0),
            code => LINEAR_UNITS.iter().find(|(known, _)| *known == code).map(|&(_, metres)| metres),
        }
    }

    fn is_in_degrees(&self) -> bool {
        self.short(ANGULAR_UNIT).is_none_or(|unit| DEGREES.contains(&unit))
    }

    fn geographic(&self) -> Crs {
        let mut crs = match (self.code(GEOGRAPHIC_SYSTEM), self.is_in_degrees()) {
            (Some(code), _) => Crs::of_epsg(code),
            // Like GDAL, take WGS 84 where no ellipsoid is given.
            (None, true) => Crs::geographic(&self.datum().unwrap_or(Datum::wgs84())),
            (None, false) => Crs::default(),
        };
        if crs.wkt().is_none() && self.is_in_degrees() {
            crs.kind = Kind::Geographic;
        }
        crs
    }

    fn datum(&self) -> Option<Datum> {
        // In the register, a datum 6xxx and an ellipsoid 70xx each have a geographic system 4xxx.
        let of_datum = || self.code(DATUM).filter(|code| (6001..7000).contains(code)).map(|code| code - 2000);
        let of_ellipsoid = || self.code(ELLIPSOID).filter(|code| (7001..7037).contains(code)).map(|code| code - 3000);
        let spelled_out = || {
            let semi_major = self.number(SEMI_MAJOR_AXIS)?;
            Some(match self.number(INVERSE_FLATTENING) {
                Some(inverse_flattening) => Datum::of_ellipsoid(semi_major, inverse_flattening),
                None => Datum::of_axes(semi_major, self.number(SEMI_MINOR_AXIS).unwrap_or(semi_major)),
            })
        };
        if let Some(registered) = self.code(GEOGRAPHIC_SYSTEM).or_else(of_datum).and_then(Datum::of_epsg) {
            return Some(registered);
        }
        let ellipsoid = spelled_out().or_else(|| Datum::of_epsg(of_ellipsoid()?))?;
        Some(Datum {
            prime_meridian: self.number(PRIME_MERIDIAN).unwrap_or(0.0),
            to_wgs84: self.numbers(TO_WGS84).unwrap_or_default().to_vec(),
            ..Datum::of_ellipsoid(ellipsoid.semi_major_axis, ellipsoid.inverse_flattening)
        })
    }

    fn projected(&self) -> Crs {
        let Some(unit) = self.unit() else { return Crs::default() };
        match (self.datum(), self.projection(unit)) {
            (Some(datum), Some(projection)) if self.is_in_degrees() => Crs::projected(&datum, &projection, unit),
            (datum, _) => {
                let mut unknown = Crs::default().in_unit(unit);
                unknown.datum = datum;
                unknown
            }
        }
    }

    fn projection(&self, unit: f64) -> Option<Projection> {
        let Some(code) = self.code(PROJECTION_METHOD) else {
            // The UTM zones: conversion 160zz or 161zz is that of system 326zz or 327zz.
            let zone = self.code(PROJECTION).filter(|code| matches!(code, 16001..=16060 | 16101..=16160))?;
            let Kind::Projected(_, projection) = Crs::of_epsg(zone + 16600).kind else { return None };
            return projection;
        };
        let rare = [(Role::FalseEasting, CENTRE_EASTING), (Role::FalseNorthing, CENTRE_NORTHING)];
        let own = METHODS.iter().filter(|method| method.geotiff == code).flat_map(|method| method.parameters);
        let keys = own.chain(Method::all_parameters()).map(|parameter| (parameter.role, parameter.geo_key)).chain(rare);
        let value =
            |(role, key): (Role, u16)| Some((role, self.number(key)? * if role.is_length() { unit } else { 1.0 }));
        let mut values: Vec<(Role, f64)> = keys.filter_map(value).collect();
        // What GDAL takes where an oblique Mercator has no key for the angle of its grid.
        values.extend(self.number(AZIMUTH).map(|_| (Role::GridAngle, 90.0)));
        Projection::new(|method| method.geotiff == code, values)
    }

    /// The keys of `crs`; `None` where they cannot hold it.
    pub fn of(crs: &Crs) -> Option<Self> {
        let mut keys = Self::new();
        let is_spelled_out = |datum: &&Datum| datum.epsg.is_some() || !datum.is_named;
        let datum = if crs.has_heights_in_text { None } else { crs.datum.as_ref().filter(is_spelled_out) };
        let epsg = if crs.has_heights_in_text && crs.vertical_epsg.is_none() { None } else { crs.epsg };
        match (&crs.kind, epsg, datum) {
            (Kind::Geographic, Some(code), _) => {
                keys.add(MODEL_TYPE, GEOGRAPHIC);
                keys.add(GEOGRAPHIC_SYSTEM, code);
            }
            (&Kind::Projected(unit, _), Some(code), _) => {
                keys.add(MODEL_TYPE, PROJECTED);
                keys.add(PROJECTED_SYSTEM, code);
                keys.add_unit(unit);
            }
            (Kind::Geographic, None, Some(datum)) => {
                keys.add(MODEL_TYPE, GEOGRAPHIC);
                keys.add_datum(datum);
            }
            (Kind::Projected(unit, Some(projection)), None, Some(datum)) => {
                keys.add(MODEL_TYPE, PROJECTED);
                keys.add_datum(datum);
                keys.add_projection(projection, *unit);
            }
            (Kind::Local(_), ..) => return Some(Self::of_frame(&crs.frame())),
            _ => {
                let citation = format!("{WKT_PREFIX}{}|", crs.wkt()?);
                if citation.len() > MAX_CITATION {
                    return None;
                }
                keys.add(MODEL_TYPE, USER_DEFINED);
                keys.push([PROJECTED_CITATION, IN_TEXTS, citation.len() as u16, 0]);
                keys.texts = citation.into_bytes();
                return Some(keys);
            }
        }
        if let Some(code) = crs.vertical_epsg {
            keys.directory[2] = 1;
            keys.add(VERTICAL_SYSTEM, code);
        }
        Some(keys)
    }

    /// Keys that say no more than what the coordinates measure.
    pub fn of_frame(frame: &Frame) -> Self {
        let mut keys = Self::new();
        match *frame {
            Frame::LonLat => {
                keys.add(MODEL_TYPE, GEOGRAPHIC);
                keys.add(GEOGRAPHIC_SYSTEM, USER_DEFINED);
                keys.add(ANGULAR_UNIT, DEGREES[0]);
            }
            // GDAL takes a projected system that has no definition to be in metres, whatever its unit.
            Frame::Metres(unit) => {
                keys.add(MODEL_TYPE, USER_DEFINED);
                keys.add_unit(unit);
            }
            _ => return Self::default(),
        }
        keys
    }

    /// Whether the register has a code for a unit of so many metres.
    pub fn knows_unit(metres: f64) -> bool {
        LINEAR_UNITS.iter().any(|&(_, known)| is_same_unit(known, metres))
    }

    fn new() -> Self {
        let mut keys = Self { directory: vec![1, 1, 0, 0], ..Self::default() };
        keys.add(RASTER_TYPE, PIXEL_IS_AREA);
        keys
    }

    /// Keeps the keys in order of their ids.
    fn push(&mut self, entry: [u16; 4]) {
        self.directory.extend(entry);
        self.directory[3] += 1;
        self.directory.as_chunks_mut::<4>().0[1..].sort_unstable();
    }

    fn add(&mut self, id: u16, value: u16) {
        self.push([id, IN_KEY, 1, value]);
    }

    fn add_numbers(&mut self, id: u16, numbers: &[f64]) {
        self.push([id, IN_DOUBLES, numbers.len() as u16, self.doubles.len() as u16]);
        self.doubles.extend(numbers);
    }

    fn add_unit(&mut self, metres: f64) {
        match LINEAR_UNITS.iter().find(|&&(_, known)| is_same_unit(known, metres)) {
            Some(&(code, _)) => self.add(LINEAR_UNIT, code),
            None => {
                self.add(LINEAR_UNIT, USER_DEFINED);
                self.add_numbers(LINEAR_UNIT_SIZE, &[metres]);
            }
        }
    }

    fn add_datum(&mut self, datum: &Datum) {
        self.add(GEOGRAPHIC_SYSTEM, datum.epsg.unwrap_or(USER_DEFINED));
        self.add(ANGULAR_UNIT, DEGREES[0]);
        if !datum.to_wgs84.is_empty() {
            self.add_numbers(TO_WGS84, &datum.to_wgs84);
        }
        if datum.epsg.is_some() {
            return;
        }
        self.add(DATUM, USER_DEFINED);
        self.add(ELLIPSOID, USER_DEFINED);
        self.add_numbers(SEMI_MAJOR_AXIS, &[datum.semi_major_axis]);
        match datum.inverse_flattening {
            0.0 => self.add_numbers(SEMI_MINOR_AXIS, &[datum.semi_major_axis]),
            inverse_flattening => self.add_numbers(INVERSE_FLATTENING, &[inverse_flattening]),
        }
        self.add_numbers(PRIME_MERIDIAN, &[datum.prime_meridian]);
    }

    fn add_projection(&mut self, projection: &Projection, unit: f64) {
        self.add(PROJECTED_SYSTEM, USER_DEFINED);
        self.add(PROJECTION, USER_DEFINED);
        self.add(PROJECTION_METHOD, projection.method.geotiff);
        self.add_unit(unit);
        projection.parameters(unit).for_each(|(parameter, value)| self.add_numbers(parameter.geo_key, &[value]));
    }
}
