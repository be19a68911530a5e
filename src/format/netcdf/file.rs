//! An open NetCDF file, and how its variables are stored.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use hdf5_reader::Hdf5File;
use hdf5_reader::filters::{FILTER_DEFLATE, FILTER_FLETCHER32, FILTER_SHUFFLE};
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::layout::DataLayout;
use netcdf_reader::{
    NcDimension, NcFile, NcFormat, NcGroup, NcOpenOptions, NcSliceInfo, NcSliceInfoElem, NcType, NcVariable, Storage,
    StorageBuffer,
};
use netcdf_writer::{
    NC_FILL_DOUBLE, NC_FILL_INT, NC_FILL_INT64, NC_FILL_SHORT, NC_FILL_UINT, NC_FILL_UINT64, NC_FILL_USHORT,
};

use super::attributes::to_cf;
use super::filters;
use crate::format::cf::{Declaration, Header, enclosing};
use crate::format::model::{Dimension, Sample, Strided};
use crate::format::storage::{Blob, FileArray};

const DAMAGED: &str = "the NetCDF file is truncated or damaged";

/// A variable with its path from the root group, such as `forecast/wind`.
#[derive(Clone)]
pub struct Entry {
    pub path: String,
    pub variable: NcVariable,
}

impl Entry {
    /// Its values in C order without gaps, each of `size` bytes.
    pub fn dense(&self, size: usize) -> FileArray {
        FileArray::dense(0, self.variable.dimensions.iter().map(|dimension| dimension.size as usize).collect(), size)
    }
}

pub struct File {
    pub decoder: Arc<NcFile>,
    /// The same file, for what the decoder does not tell of how a variable is stored.
    pub hdf5: Option<Hdf5File>,
    pub blob: Blob,
    /// Every variable of every group.
    pub entries: Vec<Entry>,
    /// The same variables, in the same order, as `cf` reads them.
    pub header: Arc<Header>,
}

/// A variable, and the file around it: what a NetCDF output takes over from a NetCDF input.
pub struct InputVariable {
    pub file: Arc<File>,
    pub path: String,
}

/// How a variable of a NetCDF-4 file is stored.
#[derive(Clone, Default)]
pub struct Stored {
    pub chunk: Option<Vec<usize>>,
    pub is_shuffled: bool,
    /// The level of deflate, which stands in for any other compression.
    pub level: Option<u32>,
    /// The name of a compression that cannot be undone.
    pub unsupported: Option<&'static str>,
}

/// Gives the decoder our bytes, which may be a pipe's, in place of a memory map that a shrinking file would fault.
struct BlobStorage {
    blob: Blob,
    /// What is given where the decoder asks for a classic file's header.
    header_len: u64,
}

/// The decoder asks for this much of a classic header, and takes a longer one for damage.
const USUAL_HEADER: u64 = 64 << 10;
const MAX_HEADER: u64 = 256 << 20;

impl Storage for BlobStorage {
    fn len(&self) -> u64 {
        self.blob.len()
    }

    fn read_range(&self, offset: u64, len: usize) -> Result<StorageBuffer, hdf5_reader::error::Error> {
        let len = if offset == 0 && len as u64 >= USUAL_HEADER { self.header_len.max(len as u64) } else { len as u64 };
        let bytes = self.blob.part(offset, len, "its data").and_then(|part| part.head(usize::MAX));
        Ok(StorageBuffer::from_vec(bytes.map_err(std::io::Error::other)?))
    }
}

fn decoder(blob: &Blob) -> Result<NcFile> {
    let longest_header = if blob.head(3)? == b"CDF" { blob.len().min(MAX_HEADER) } else { 0 };
    let mut header_len = USUAL_HEADER.min(longest_header);
    loop {
        // The decoder's cache is off, since `ChunkCache` knows what will be asked for.
        let options = NcOpenOptions {
            filter_registry: Some(filters::registry()),
            chunk_cache_bytes: 0,
            ..NcOpenOptions::default()
        };
        match NcFile::from_storage_with_options(Arc::new(BlobStorage { blob: blob.clone(), header_len }), options) {
            Err(_) if header_len < longest_header => header_len = (4 * header_len).min(longest_header),
            outcome => return outcome.context(DAMAGED),
        }
    }
}

fn header(entries: &[Entry], decoder: Arc<NcFile>) -> Header {
    let declare = |Entry { path, variable }: &Entry| Declaration {
        path: path.clone(),
        dimensions: variable.dimensions.iter().map(|own| Dimension::new(&own.name, own.size as usize)).collect(),
        attributes: variable.attributes.iter().map(to_cf).collect(),
        sample: sample(&variable.dtype),
        default_fill: default_fill(&variable.dtype),
    };
    let read_values = move |variable: &Declaration, region: &[Range<usize>]| {
        let values = decoder.read_variable_slice_as_f64(&variable.path, &selection(region)).context(DAMAGED)?;
        ensure!(values.len() == region.iter().map(Range::len).product::<usize>(), DAMAGED);
        Ok(values.into_iter().collect())
    };
    Header::new(entries.iter().map(declare).collect(), Box::new(read_values))
}

impl File {
    pub fn open(blob: &Blob) -> Result<Self> {
        blob.ensure_holds(0, hdf5_length(&blob.head(64)?).unwrap_or(0), "its data")?;
        let decoder = Arc::new(decoder(blob)?);
        let mut entries = vec![];
        let groups = groups(decoder.root_group().context(DAMAGED)?);
        for (prefix, group) in &groups {
            let entry = |variable: &NcVariable| Entry {
                path: format!("{prefix}{}", variable.name),
                variable: variable.clone(),
            };
            entries.extend(group.variables.iter().map(entry));
        }
        let bytes = Arc::new(BlobStorage { blob: blob.clone(), header_len: 0 });
        let hdf5 = (blob.head(3)? != b"CDF").then(|| Hdf5File::from_storage(bytes)).transpose().context(DAMAGED)?;
        let mut header = header(&entries, decoder.clone());
        header.dimensions.extend(dimensions(&groups, hdf5.as_ref()).into_iter().map(|(path, _)| path));
        let file = Self { decoder, hdf5, blob: blob.clone(), entries, header: Arc::new(header) };
        if !file.is_hdf5() {
            file.ensure_stored()?;
        }
        Ok(file)
    }

    pub fn is_hdf5(&self) -> bool {
        matches!(self.decoder.format(), NcFormat::Nc4 | NcFormat::Nc4Classic)
    }

    /// `path` is that of one of the file's variables.
    pub fn entry(&self, path: &str) -> &Entry {
        &self.entries[self.header.position(path).expect("a variable of this file")]
    }

    pub fn declaration(&self, entry: &Entry) -> &Declaration {
        self.header.get(&entry.path).expect("a variable of this file")
    }

    pub fn storage(&self, Entry { variable, .. }: &Entry) -> Stored {
        let mut stored = Stored::default();
        let header = self.hdf5.as_ref().and_then(|hdf5| hdf5.get_or_parse_header(variable.data_offset).ok());
        for message in header.iter().flat_map(|header| &header.messages) {
            match message {
                HdfMessage::DataLayout(message) => {
                    if let DataLayout::Chunked { dims, .. } = &message.layout {
                        let lengths = dims.get(..variable.ndim()).filter(|lengths| !lengths.contains(&0));
                        stored.chunk = lengths.map(|lengths| lengths.iter().map(|&len| len as usize).collect());
                    }
                }
                HdfMessage::FilterPipeline(pipeline) => {
                    for filter in &pipeline.filters {
                        stored.unsupported = stored.unsupported.or(filters::unsupported(filter.id));
                        match filter.id {
                            FILTER_SHUFFLE => stored.is_shuffled = true,
                            FILTER_DEFLATE => stored.level = filter.client_data.first().map(|&level| level.min(9)),
                            FILTER_FLETCHER32 => {}
                            _ => stored.level = stored.level.or(Some(1)),
                        }
                    }
                }
                _ => {}
            }
        }
        stored
    }

    pub fn ensure_unpackable(&self, entry: &Entry) -> Result<()> {
        let Some(name) = self.storage(entry).unsupported else { return Ok(()) };
        bail!(
            "{} is compressed with {name}, which is not supported; `nccopy -F none FILE converted.nc` converts it, where HDF5 has the {name} plug-in",
            entry.path
        )
    }

    /// Where a classic file has the slice of `entry` at `index`.
    pub fn locate(&self, entry @ Entry { variable, .. }: &Entry, index: &[usize]) -> Strided {
        let mut steps = entry.dense(variable.dtype.size().unwrap_or(1)).strides;
        if variable.is_record_var {
            steps[0] = self.record_stride();
        }
        let start = variable.data_offset + steps.iter().zip(index).map(|(step, &i)| step * i as u64).sum::<u64>();
        let from_end = |back: usize| steps[steps.len().saturating_sub(back)];
        Strided { start, per_row: from_end(2), per_col: from_end(1) }
    }

    /// Bytes from one record of a classic file to the next. Several variables are each padded to 4.
    fn record_stride(&self) -> u64 {
        let variables = self.entries.iter().map(|entry| &entry.variable).filter(|variable| variable.is_record_var);
        match &variables.map(record_bytes).collect::<Vec<_>>()[..] {
            &[only] => only,
            several => several.iter().map(|bytes| bytes.div_ceil(4).saturating_mul(4)).fold(0, u64::saturating_add),
        }
    }

    /// A classic file stores every value, so its header says how long it must be.
    fn ensure_stored(&self) -> Result<()> {
        let stride = self.record_stride();
        for Entry { path, variable } in self.entries.iter().filter(|entry| records(&entry.variable) > 0) {
            let len = stride.saturating_mul(records(variable) - 1).saturating_add(record_bytes(variable));
            self.blob.ensure_holds(variable.data_offset, len, &format!("the variable {path}"))?;
        }
        Ok(())
    }

    /// The bytes of a variable that holds no plain numbers, which the decoder gives only all at once.
    pub fn read_whole(&self, Entry { path, variable }: &Entry) -> Result<Vec<u8>> {
        if self.is_hdf5() {
            return Ok(self.decoder.read_variable_raw_bytes(path)?);
        }
        let stride = self.record_stride();
        let mut bytes = vec![];
        for record in 0..records(variable) {
            bytes.extend(
                self.blob
                    .part(variable.data_offset + record * stride, record_bytes(variable), path)?
                    .head(usize::MAX)?,
            );
        }
        Ok(bytes)
    }
}

/// In a classic file, a variable without the unlimited dimension is stored as one record.
fn records(variable: &NcVariable) -> u64 {
    if variable.is_record_var { variable.shape()[0] } else { 1 }
}

fn record_bytes(variable: &NcVariable) -> u64 {
    let lengths = variable.shape().into_iter().skip(usize::from(variable.is_record_var));
    lengths.fold(variable.dtype.size().unwrap_or(1) as u64, u64::saturating_mul)
}

/// `root` and every group within it, parents first, each with what its variables' paths start with.
pub fn groups(root: &NcGroup) -> Vec<(String, &NcGroup)> {
    let mut all = vec![(String::new(), root)];
    let mut done = 0;
    while let Some((prefix, group)) = all.get(done).cloned() {
        all.extend(group.groups.iter().map(|child| (format!("{prefix}{}/", child.name), child)));
        done += 1;
    }
    all
}

/// The dimensions that `groups` define, with their paths. The decoder lists with each group those that it inherits.
pub fn dimensions<'a>(groups: &[(String, &'a NcGroup)], hdf5: Option<&Hdf5File>) -> Vec<(String, &'a NcDimension)> {
    let mut defined: Vec<(String, &NcDimension)> = vec![];
    for (prefix, group) in groups {
        for dimension in &group.dimensions {
            let path = format!("{prefix}{}", dimension.name);
            let is_the_same = |(earlier, other): &(String, &NcDimension)| {
                (other.size, other.is_unlimited) == (dimension.size, dimension.is_unlimited)
                    && enclosing(&path).any(|outer| earlier.strip_prefix(outer) == Some(&dimension.name))
            };
            // HDF5 keeps a dimension as a dataset with a class, in the group that defines it.
            let is_own = || hdf5.is_some_and(|hdf5| hdf5.dataset(&path).and_then(|own| own.attribute("CLASS")).is_ok());
            if !defined.iter().any(is_the_same) || is_own() {
                defined.push((path, dimension));
            }
        }
    }
    defined
}

/// The length that an HDF5 superblock gives its file, which the decoder does not check.
fn hdf5_length(head: &[u8]) -> Option<u64> {
    let (address_bytes, at) = match *head.strip_prefix(b"\x89HDF\r\n\x1a\n")? {
        [0, _, _, _, _, size, ..] => (size, 40),
        [1, _, _, _, _, size, ..] => (size, 44),
        [2 | 3, size, ..] => (size, 28),
        _ => return None,
    };
    (address_bytes == 8).then_some(u64::from_le_bytes(*head.get(at..)?.first_chunk()?))
}

/// `None` for text, and for types that the file defines.
pub fn sample(dtype: &NcType) -> Option<Sample> {
    match dtype {
        NcType::Byte | NcType::Short | NcType::Int | NcType::Int64 => Sample::integer(dtype.size().ok()?, true),
        NcType::UByte | NcType::UShort | NcType::UInt | NcType::UInt64 => Sample::integer(dtype.size().ok()?, false),
        NcType::Float | NcType::Double => Sample::float(dtype.size().ok()?),
        _ => None,
    }
}

/// What the library leaves in cells that were never written. Bytes have no value to spare.
pub fn default_fill(dtype: &NcType) -> Option<f64> {
    Some(match dtype {
        NcType::Short => NC_FILL_SHORT.into(),
        NcType::UShort => NC_FILL_USHORT.into(),
        NcType::Int => NC_FILL_INT.into(),
        NcType::UInt => NC_FILL_UINT.into(),
        NcType::Int64 => NC_FILL_INT64 as f64,
        NcType::UInt64 => NC_FILL_UINT64 as f64,
        NcType::Float | NcType::Double => NC_FILL_DOUBLE,
        _ => return None,
    })
}

pub fn selection(region: &[Range<usize>]) -> NcSliceInfo {
    let span =
        |range: &Range<usize>| NcSliceInfoElem::Slice { start: range.start as u64, end: range.end as u64, step: 1 };
    NcSliceInfo { selections: region.iter().map(span).collect() }
}
