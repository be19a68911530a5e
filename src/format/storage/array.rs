//! An array at a known place in a file, whose parts are read and written in any order and from any thread.

use std::fs::File;
use std::io;
use std::ops::Range;

use super::blob::read_exact_at;
use super::transpose::permute;
use crate::engine::field::Window;

#[derive(Clone, Debug)]
pub struct FileArray {
    pub start: u64,
    pub lengths: Vec<usize>,
    /// Bytes between neighbours along each dimension.
    pub strides: Vec<u64>,
    /// The bytes of one value.
    pub size: usize,
}

impl FileArray {
    /// In C order, without gaps.
    pub fn dense(start: u64, lengths: Vec<usize>, size: usize) -> Self {
        let stride =
            |axis: usize| lengths[axis + 1..].iter().fold(size as u64, |bytes, &len| bytes.saturating_mul(len as u64));
        Self { start, strides: (0..lengths.len()).map(stride).collect(), lengths, size }
    }

    /// The bytes of its values, without gaps. It saturates well below `u64::MAX`, so that adding an offset cannot overflow.
    pub fn bytes(&self) -> u64 {
        self.lengths.iter().fold(self.size as u64, |bytes, &len| bytes.saturating_mul(len as u64)).min(1 << 56)
    }

    /// The same array, seen with dimension `axes[i]` as its number `i`.
    pub fn seen_as(&self, axes: &[usize]) -> Self {
        let lengths = axes.iter().map(|&axis| self.lengths[axis]).collect();
        Self { lengths, strides: axes.iter().map(|&axis| self.strides[axis]).collect(), ..*self }
    }

    /// Its dimensions from the slowest in the file to the fastest.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.lengths.len()).collect();
        if !self.is_in_c_order() {
            order.sort_by_key(|&axis| std::cmp::Reverse((self.lengths[axis] == 1, self.strides[axis])));
        }
        order
    }

    pub fn is_in_c_order(&self) -> bool {
        self.strides.iter().zip(&self.lengths).filter(|(_, len)| **len > 1).map(|(stride, _)| stride).rev().is_sorted()
    }

    /// The part that is `window` of a slice, where its last two dimensions are rows and columns.
    pub fn region(&self, mut slice: usize, window: Window) -> Vec<Range<usize>> {
        let mut region = vec![window.col_range(), window.row_range()];
        for len in self.lengths.iter().rev().skip(2) {
            region.push(slice % len..slice % len + 1);
            slice /= len;
        }
        region.reverse();
        region
    }

    /// `bytes` are in C order.
    pub fn write(&self, file: &File, region: &[Range<usize>], bytes: &[u8]) -> io::Result<()> {
        if self.is_in_c_order() {
            return self.runs(region).try_for_each(|(offset, run)| write_all_at(file, &bytes[run], offset));
        }
        let (order, lengths) = (self.order(), Vec::from_iter(region.iter().map(Range::len)));
        let region: Vec<_> = order.iter().map(|&axis| region[axis].clone()).collect();
        self.seen_as(&order).write(file, &region, &permute(self.size, &lengths, bytes, &order))
    }

    /// For an array in C order.
    pub fn read(&self, file: &File, region: &[Range<usize>], bytes: &mut [u8]) -> io::Result<()> {
        self.runs(region).try_for_each(|(offset, run)| read_exact_at(file, &mut bytes[run], offset))
    }

    /// Copies `region` out of an array in C order that is in memory. Each value is `size` elements of `all`.
    pub fn gather<T: Clone>(&self, all: &[T], region: &[Range<usize>]) -> Vec<T> {
        let runs = self.runs(region).filter(|(_, run)| !run.is_empty());
        runs.map(|(offset, run)| &all[offset as usize..][..run.len()]).collect::<Vec<_>>().concat()
    }

    /// The stretches of the file that `region` takes up: each one's offset, and its place among the region's bytes.
    pub fn runs(&self, region: &[Range<usize>]) -> impl Iterator<Item = (u64, Range<usize>)> {
        let (mut outer, mut len) = (region.len(), self.size);
        while outer > 0 && (region[outer - 1].len() == 1 || self.strides[outer - 1] == len as u64) {
            outer -= 1;
            len *= region[outer].len();
        }
        let first = self.start
            + region.iter().zip(&self.strides).map(|(range, stride)| range.start as u64 * stride).sum::<u64>();
        (0..region[..outer].iter().map(Range::len).product()).map(move |run: usize| {
            let (mut offset, mut rest) = (first, run);
            for (range, stride) in region[..outer].iter().zip(&self.strides).rev() {
                offset += (rest % range.len()) as u64 * stride;
                rest /= range.len();
            }
            (offset, run * len..(run + 1) * len)
        })
    }
}

/// Claims the room for a file of `len` bytes, so that a full disk shows before the work.
pub fn reserve(file: &File, len: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs;
        use rustix::io::Errno;
        // A failed fallocate fills the disk first, so ask. File systems that cannot say report no blocks.
        if fs::fstatvfs(file).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bfree.saturating_mul(disk.f_frsize) < len) {
            return Err(Errno::NOSPC.into());
        }
        if let Err(error @ (Errno::NOSPC | Errno::DQUOT)) = fs::fallocate(file, fs::FallocateFlags::empty(), 0, len) {
            return Err(error.into());
        }
    }
    file.set_len(len)
}

#[cfg(unix)]
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(windows)]
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match std::os::windows::fs::FileExt::seek_write(file, &bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => done += count,
        }
    }
    Ok(())
}
