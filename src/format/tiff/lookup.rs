//! Stored integers that stand for other values: a picture's palette, or a calibration curve.

use anyhow::Result;

use crate::format::model::{Coding, Overrides, Sample, Survey};

pub struct Lookup {
    /// The type of the values.
    pub sample: Sample,
    /// The stored number that the tables start at.
    pub lowest: f64,
    /// One for each band.
    pub tables: Vec<Vec<f32>>,
}

impl Lookup {
    /// From the reds, the greens and then the blues of a colour map. One of greys gives one band.
    pub fn of_palette(colour_map: &[u16]) -> Option<Self> {
        // The levels have 16 bits, but some programs write 8.
        let shift = if colour_map.iter().all(|&level| level < 256) { 0 } else { 8 };
        let levels: Vec<f32> = colour_map.iter().map(|level| f32::from(level >> shift)).collect();
        let colours = Some(levels.len() / 3).filter(|&count| count > 0 && 3 * count == levels.len())?;
        let mut tables: Vec<Vec<f32>> = levels.chunks(colours).map(Vec::from).collect();
        if tables.iter().all(|table| *table == tables[0]) {
            tables.truncate(1);
        }
        Some(Self { sample: Sample::U8, lowest: 0.0, tables })
    }

    /// NaN for a number that the table lacks.
    pub fn value(&self, band: usize, stored: f64) -> f64 {
        let value = self.tables[band].get((stored - self.lowest) as usize).filter(|_| !stored.is_nan());
        value.map_or(f64::NAN, |&value| value.into())
    }

    /// Replaces the stored numbers in `cells` by their values.
    pub fn apply(&self, band: usize, less: f64, cells: &mut [f32]) -> Result<Survey> {
        const PIECE: usize = 1 << 14;
        let coding = Coding::native(self.sample).under(Overrides { less, ..Overrides::default() });
        cells.chunks_mut(PIECE).try_fold(Survey::default(), |survey, cells| {
            let values: Vec<f64> = cells.iter().map(|&stored| self.value(band, stored.into())).collect();
            Ok(survey.merge(coding.convert(values.iter().copied(), cells)?))
        })
    }
}
