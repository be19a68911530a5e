//! How the variables that go with a field follow it onto a coarser grid: coordinates, bounds, areas, masks and the rest.

use std::ops::Range;

use anyhow::Result;

use super::coordinates::{is_latitude, is_longitude};
use super::header::{Declaration, Header};
use super::packing::Packing;
use super::quantity::Conventions;
use crate::engine::Axes;
use crate::engine::domain::{Quantity, shorter_turn};
use crate::format::model::{Region, cut};

/// The input's values that are read at a time, unless one block has more.
const PIECE: usize = 1 << 22;
/// The cells along each dimension that show which way the vertices of bounds go round.
const PROBE: usize = 32;

/// What stands for the cells of a block.
#[derive(Clone, Debug, PartialEq)]
pub enum Summary {
    Mean,
    /// The same the short way round.
    MeanLongitude,
    Sum,
    /// For a land mask, since a block has a value if any of its cells has.
    Greatest,
    Commonest,
    /// For bounds: whether each vertex lies at the far end of its cell, along each dimension.
    Outermost(Vec<Vec<bool>>),
}

/// A part of a variable, with a value for each block.
#[derive(Clone)]
pub struct InBlocks {
    variable: Declaration,
    region: Region,
    sides: Vec<usize>,
    summary: Summary,
    /// Where it is the longitude or the latitude of each cell, those two.
    angles: Option<[Declaration; 2]>,
}

impl InBlocks {
    /// With a side for each dimension. `None` where no value could stand for a block, as for a cell's width.
    pub fn new(header: &Header, variable: &Declaration, region: Region, sides: Vec<usize>) -> Result<Option<Self>> {
        let conventions = Conventions::of(header);
        let is_named_as = |key: &str| {
            header.declarations.iter().flat_map(|own| header.named_by(own, key)).any(|own| own.path == variable.path)
        };
        let is_coordinate = matches!(&variable.dimensions[..], [only] if only.name == variable.name());
        let summary = match conventions.quantity(variable) {
            _ if variable.sample.is_none() => return Ok(None),
            _ if is_named_as("bounds") && sides.last() == Some(&1) => {
                Summary::Outermost(far_ends(header, variable, &region)?)
            }
            _ if is_longitude(variable) => Summary::MeanLongitude,
            _ if is_coordinate || conventions.is_position(variable) => Summary::Mean,
            _ if is_named_as("cell_measures") || conventions.is_area(variable) => Summary::Sum,
            _ if conventions.is_land_mask(variable) => Summary::Greatest,
            Quantity::Classes => Summary::Commonest,
            _ if is_named_as("coordinates") || is_named_as("formula_terms") => Summary::Mean,
            Quantity::Grid if conventions.is_mask(variable) => Summary::Commonest,
            Quantity::Grid if variable.text("standard_name").is_some_and(|name| name.ends_with("_fraction")) => {
                Summary::Mean
            }
            Quantity::Grid | Quantity::Direction { .. } => return Ok(None),
            _ => Summary::Mean,
        };
        let alike = || header.declarations.iter().filter(|own| own.rank() > 1 && own.dimensions == variable.dimensions);
        let latitude = alike().find(|own| !is_longitude(own) && is_latitude(own) && conventions.is_position(own));
        let angles = alike().find(|own| is_longitude(own)).zip(latitude).map(|(lon, lat)| [lon.clone(), lat.clone()]);
        let angles = angles.filter(|pair| pair.iter().any(|own| own.path == variable.path) && !is_named_as("bounds"));
        Ok(Some(Self { variable: variable.clone(), region, sides, summary, angles }))
    }

    /// Whether its values are some of the stored numbers. Otherwise they are unpacked, and NaN where missing.
    pub fn keeps_numbers(&self) -> bool {
        !matches!(self.summary, Summary::Mean | Summary::MeanLongitude | Summary::Sum)
    }

    /// The values of these `blocks`, the last dimension varying fastest.
    pub fn read(&self, header: &Header, blocks: &[Range<usize>]) -> Result<Vec<f64>> {
        // Only the slowest dimensions are cut, so the pieces follow each other.
        let (mut lengths, mut room) = (vec![1; blocks.len()], (PIECE / self.sides.iter().product::<usize>()).max(1));
        for (len, wanted) in lengths.iter_mut().zip(blocks).rev() {
            *len = if wanted.len() <= room { wanted.end.max(1) } else { room };
            room = (room / wanted.len().max(1)).max(1);
        }
        let mut values = vec![];
        for piece in cut(blocks, &lengths) {
            let cells = piece.iter().zip(&self.region).zip(&self.sides).map(|((blocks, kept), side)| {
                kept.start + blocks.start * side..kept.end.min(kept.start + blocks.end * side)
            });
            let cells = Vec::from_iter(cells);
            let first = values.len();
            self.summarise(&cells, (header.read_values)(&self.variable, &cells)?, &mut values);
            self.mend_near_poles(header, &cells, &mut values[first..])?;
        }
        Ok(values)
    }

    /// Where a block spans many meridians, its centre is not at the mean longitude and latitude.
    fn mend_near_poles(&self, header: &Header, cells: &[Range<usize>], values: &mut [f64]) -> Result<()> {
        const WIDEST: f64 = 5.0;
        let Some([lon, lat]) = &self.angles else { return Ok(()) };
        let (lons, lats) =
            (unpacked(lon, (header.read_values)(lon, cells)?), unpacked(lat, (header.read_values)(lat, cells)?));
        let lengths = Vec::from_iter(cells.iter().map(Range::len));
        for (block, value) in cut(&Vec::from_iter(lengths.iter().map(|&len| 0..len)), &self.sides).iter().zip(values) {
            let all = places(block, &lengths).into_iter().map(|place| [lons[place], lats[place]]);
            let valid = Vec::from_iter(all.filter(|[lon, lat]| !(lon + lat).is_nan()));
            if valid.iter().all(|[lon, _]| shorter_turn(lon - valid[0][0]).abs() < WIDEST) {
                continue;
            }
            let [x, y, z] = valid.iter().map(|own| own.map(f64::to_radians)).fold([0.0; 3], |[x, y, z], [lon, lat]| {
                [x + lat.cos() * lon.cos(), y + lat.cos() * lon.sin(), z + lat.sin()]
            });
            *value = match self.summary {
                Summary::MeanLongitude => *value + shorter_turn(y.atan2(x).to_degrees() - *value),
                _ => z.atan2(x.hypot(y)).to_degrees(),
            };
        }
        Ok(())
    }

    fn summarise(&self, cells: &[Range<usize>], mut stored: Vec<f64>, values: &mut Vec<f64>) {
        let packing = Packing::of(&self.variable);
        let is_missing = |number: f64| number.is_nan() || packing.coding.nodata().contains(&packing.stored(number));
        if !self.keeps_numbers() {
            stored = unpacked(&self.variable, stored);
        }
        let lengths = Vec::from_iter(cells.iter().map(Range::len));
        let whole = Vec::from_iter(lengths.iter().map(|&len| 0..len));
        for block in cut(&whole, &self.sides) {
            let all = places(&block, &lengths);
            let mut valid =
                Vec::from_iter(all.iter().map(|&place| stored[place]).filter(|own| match self.keeps_numbers() {
                    true => !is_missing(*own),
                    false => !own.is_nan(),
                }));
            let count = valid.len() as f64;
            values.push(match &self.summary {
                Summary::Outermost(far_ends) => {
                    let vertex = cells[cells.len() - 1].start + block[block.len() - 1].start;
                    let end =
                        |(range, &is_far): (&Range<usize>, &bool)| if is_far { range.end - 1 } else { range.start };
                    let corner = block.iter().zip(&far_ends[vertex]).map(end);
                    stored[corner.zip(&lengths).fold(0, |place, (index, len)| place * len + index)]
                }
                _ if valid.is_empty() => stored[all[0]],
                Summary::Mean => valid.iter().sum::<f64>() / count,
                Summary::MeanLongitude => {
                    valid[0] + valid.iter().map(|own| shorter_turn(own - valid[0])).sum::<f64>() / count
                }
                Summary::Sum => valid.iter().sum(),
                Summary::Greatest => valid.into_iter().fold(f64::MIN, f64::max),
                Summary::Commonest => {
                    valid.sort_by(f64::total_cmp);
                    valid.chunk_by(PartialEq::eq).rev().max_by_key(|run| run.len()).map_or(f64::NAN, |run| run[0])
                }
            });
        }
    }
}

/// With NaN where missing.
fn unpacked(variable: &Declaration, stored: Vec<f64>) -> Vec<f64> {
    let packing = Packing::of(variable);
    let is_missing = |number: f64| packing.coding.nodata().contains(&packing.stored(number));
    stored.into_iter().map(|number| if is_missing(number) { f64::NAN } else { packing.unpack(number) }).collect()
}

/// The places of the cells of `block` in an array of these `lengths`.
fn places(block: &[Range<usize>], lengths: &[usize]) -> Vec<usize> {
    block.iter().zip(lengths).fold(vec![0], |places, (range, len)| {
        places.into_iter().flat_map(|place| range.clone().map(move |index| place * len + index)).collect()
    })
}

/// Models number a cell's vertices in many ways. One lies at the far end if the next cell has it too.
fn far_ends(header: &Header, bounds: &Declaration, region: &[Range<usize>]) -> Result<Vec<Vec<bool>>> {
    let middle = |range: &Range<usize>| {
        let start = range.start + range.len().saturating_sub(PROBE) / 2;
        start..range.end.min(start + PROBE)
    };
    let probe = Vec::from_iter(region.iter().map(middle));
    let (values, lengths) = ((header.read_values)(bounds, &probe)?, Vec::from_iter(probe.iter().map(Range::len)));
    let (last, vertices) = (lengths.len() - 1, lengths[lengths.len() - 1]);
    let gap = |vertex: usize, cell: usize| {
        let gaps = values[cell..cell + vertices].iter().map(|other| (other - values[vertex]).abs());
        // The same meridian may be 180 in one cell and −180 in the next.
        gaps.map(|gap| gap.min((gap - 360.0).abs())).fold(f64::MAX, f64::min)
    };
    let is_far = |vertex: usize, axis: usize| {
        let stride: usize = lengths[axis + 1..].iter().product();
        let mut cells = Vec::from_iter(lengths.iter().map(|&len| 0..len));
        (cells[axis].end, cells[last].end) = (lengths[axis] - 1, 1);
        let votes = places(&cells, &lengths).into_iter().map(|cell| {
            let [ahead, behind] = [gap(cell + vertex, cell + stride), gap(cell + stride + vertex, cell)];
            i32::from(ahead < behind) - i32::from(behind < ahead)
        });
        votes.sum::<i32>() > 0
    };
    Ok((0..vertices).map(|vertex| (0..=last).map(|axis| axis < last && is_far(vertex, axis)).collect()).collect())
}

/// GDAL's six numbers that place a raster, for blocks that start at its corner.
pub fn geo_transform_in_blocks(text: &str, sides: Axes<usize>) -> Option<String> {
    let numbers: Vec<f64> = text.split_whitespace().map(str::parse).collect::<Result<_, _>>().ok()?;
    let scaled = numbers.iter().zip([1, sides.x, sides.y, 1, sides.x, sides.y]);
    let scaled = Vec::from_iter(scaled.map(|(number, side)| (number * side as f64).to_string()));
    (numbers.len() == 6).then(|| scaled.join(" "))
}

/// Whether the attribute `name` states the size of a map's cells.
pub fn is_resolution(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_on_the_map = !["time", "temporal", "vertical"].iter().any(|word| name.contains(word));
    is_on_the_map && (name.ends_with("resolution") || name.ends_with("itude_step") || name == "grid_step")
}
