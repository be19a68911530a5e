//! Parts of an array of any rank.

use std::ops::Range;

/// A range for each of an array's dimensions, the rows and the columns last.
pub type Region = Vec<Range<usize>>;

/// `range`, cut at every multiple of `size`.
pub fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    (range.start / size..range.end.div_ceil(size))
        .map(move |i| range.start.max(i * size)..range.end.min((i + 1) * size))
}

/// `region`, cut wherever a chunk of `lengths` ends, in C order.
pub fn cut(region: &[Range<usize>], lengths: &[usize]) -> Vec<Region> {
    region.iter().zip(lengths).fold(vec![vec![]], |parts, (range, &len)| {
        let longer = |part: Region| pieces(range.clone(), len).map(move |piece| [&part[..], &[piece]].concat());
        parts.into_iter().flat_map(longer).collect()
    })
}
