//! Reads .npy.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::fortran::Fortran;
use crate::engine::field::Shape;
use crate::format::model::{Coding, Dimension, Reader, Sample, SliceWindow, Strided, Survey, Variable};
use crate::format::storage::{Blob, guarded};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses longer headers.
const MAX_HEADER: usize = 10_000;

/// What the header says.
#[derive(Clone)]
pub struct Array {
    pub variable: Variable,
    coding: Coding,
    start: u64,
    /// Bytes between neighbours along each dimension, then along rows and columns.
    strides: Vec<u64>,
    /// The length of a whole file.
    pub end: u64,
}

impl Array {
    pub fn parse(name: &str, stream: impl Read) -> Result<Self> {
        let (header, start) = read_header(stream)?;
        let coding = coding(&header.dtype())?;
        let mut lengths = header.shape().to_vec();
        let is_auxiliary = lengths.len() < 2;
        while lengths.len() < 2 {
            lengths.insert(0, 1);
        }
        let (leading, &[rows, cols]) = lengths.split_last_chunk().expect("two or more");
        let shape = Shape::checked(rows, cols)?;
        ensure!(!leading.contains(&0), "the array of shape {:?} has no cells", header.shape());

        let mut axes: Vec<usize> = (0..lengths.len()).collect();
        if header.order() == Order::C {
            axes.reverse();
        }
        let (mut strides, mut bytes) = (vec![0; axes.len()], coding.sample.bytes() as u64);
        for axis in axes {
            strides[axis] = bytes;
            bytes = bytes.checked_mul(lengths[axis]).context("the array's shape is too large")?;
        }
        let dimensions = leading.iter().enumerate().map(|(i, &len)| Dimension::new(format!("axis{i}"), len as usize));
        let line = (header.shape().len() == 1).then(|| "x".into());
        let variable = Variable {
            dimensions: dimensions.collect(),
            line,
            is_bare: true,
            is_auxiliary,
            ..Variable::new(name, shape, coding.sample)
        };
        Ok(Self { variable, coding, start, strides, end: start.saturating_add(bytes) })
    }

    /// The same with a picture's channels as its slices, where they seem to be its last axis.
    pub fn by_map(&self) -> Self {
        let (mut turned, Variable { dimensions, shape, .. }) = (self.clone(), &self.variable);
        if let Some((rows, leading)) = dimensions.split_last().filter(|_| self.variable.has_channels_last()) {
            let rank = leading.len();
            turned.strides[rank..].rotate_right(1);
            turned.variable = Variable {
                shape: Shape::new(rows.len, shape.rows),
                dimensions: leading.iter().cloned().chain([Dimension::new("channel", shape.cols)]).collect(),
                is_colour: true,
                stored_axes: Some((0..rank).chain([rank + 2, rank, rank + 1]).collect()),
                ..turned.variable
            };
        }
        turned
    }

    pub fn ensure_whole(&self, blob: &Blob) -> Result<()> {
        blob.ensure_holds(0, self.end, &format!("its {} array", self.variable.shape))
    }

    /// Whether it is a stack in Fortran order.
    pub fn interleaves_slices(&self) -> bool {
        self.variable.slices() > 1 && self.strides.is_sorted() && !self.variable.is_colour
    }

    pub fn read(&self, blob: &Blob, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        let coding = self.coding.clone().under(wanted.overrides);
        if self.interleaves_slices() && wanted.is_one_of_several() {
            return wanted.read_chunks(&Fortran::new(blob, self.start, &self.strides), &coding, cells);
        }
        let (leading, &[per_row, per_col]) = self.strides.split_last_chunk().expect("two or more");
        let start = self.start + leading.iter().zip(wanted.index).map(|(stride, &i)| stride * i as u64).sum::<u64>();
        Strided { start, per_row, per_col }.read(blob, &coding, wanted.window, cells)
    }
}

fn read_header(stream: impl Read) -> Result<(NpyHeader, u64)> {
    let mut head = Vec::new();
    stream.take(MAX_HEADER as u64 + 12).read_to_end(&mut head)?;
    let end = match *head.strip_prefix(MAGIC).context("it is not a .npy array")? {
        [1, _, a, b, ..] => 10 + usize::from(u16::from_le_bytes([a, b])),
        [_, _, a, b, c, d, ..] => 12 + u32::from_le_bytes([a, b, c, d]) as usize,
        _ => 12,
    };
    ensure!(end <= MAX_HEADER, "the .npy header claims {end} bytes, and the limit is {MAX_HEADER}");
    ensure!(end <= head.len(), "the file is truncated: it ends after {} bytes, inside its header", head.len());
    // The parser's time doubles with each level of nesting, which only records have.
    let brackets = head[10..end].iter().filter(|byte| b"([{".contains(byte)).count();
    ensure!(brackets <= 4, "the array holds records, not plain numbers; save one of its columns");
    let header = guarded(|| Ok(NpyHeader::from_reader(Cursor::new(&head))?));
    let header = header.ok().context("the .npy header is damaged, or its shape is too large")?;
    Ok((header, end as u64))
}

fn coding(dtype: &DType) -> Result<Coding> {
    let DType::Plain(plain) = dtype else {
        bail!("the array holds records, not plain numbers; save one of its columns")
    };
    let bytes = plain.size_field() as usize;
    let sample = match plain.type_char() {
        TypeChar::Bool => Some(Sample::Bool),
        TypeChar::Int => Sample::integer(bytes, true),
        TypeChar::Uint => Sample::integer(bytes, false),
        TypeChar::Float if bytes == 16 && cfg!(target_arch = "x86_64") => Some(Sample::F80),
        TypeChar::Float => Sample::float(bytes),
        TypeChar::Complex => bail!("the array holds complex numbers; save its real part or its magnitude"),
        _ => None,
    };
    let sample = sample.with_context(|| format!("the array's dtype, {plain}, is not a real number"))?;
    Ok(Coding::new(sample, plain.endianness() == Endianness::Big))
}

struct Npy(Blob, Array);

pub fn open(blob: Blob) -> Result<Box<dyn Reader>> {
    let array = Array::parse("array", blob.reader())?;
    array.ensure_whole(&blob)?;
    Ok(Box::new(Npy(blob, array)))
}

impl Reader for Npy {
    fn variables(&self) -> &[Variable] {
        std::slice::from_ref(&self.1.variable)
    }

    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        self.1.read(&self.0, wanted, cells)
    }

    fn by_map(&self) -> Result<Option<Box<dyn Reader>>> {
        Ok(Some(Box::new(Self(self.0.clone(), self.1.by_map()))))
    }

    fn streams(&self) -> bool {
        true
    }

    fn unpacks_ahead(&self, _variable: usize) -> bool {
        self.1.interleaves_slices()
    }
}
