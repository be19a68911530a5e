//! Changing the order of an array's dimensions in memory.

/// Copies samples of `size` bytes from `source`, where the two indices of each count in `steps` samples, to `target`,
/// where they count in `target_steps`. It goes in small squares, so that both sides stay in the cache.
pub fn transpose(
    size: usize,
    lengths: [usize; 2],
    source: &[u8],
    steps: [usize; 2],
    target: &mut [u8],
    target_steps: [usize; 2],
) {
    fn sized<const N: usize>(lengths: [usize; 2], source: &[u8], steps: [usize; 2], target: &mut [u8], to: [usize; 2]) {
        const SIDE: usize = 16;
        let (source, target) = (source.as_chunks::<N>().0, target.as_chunks_mut::<N>().0);
        for first in (0..lengths[1]).step_by(SIDE) {
            for i in 0..lengths[0] {
                for j in first..lengths[1].min(first + SIDE) {
                    target[i * to[0] + j * to[1]] = source[i * steps[0] + j * steps[1]];
                }
            }
        }
    }
    let copy = match size {
        1 => sized::<1>,
        2 => sized::<2>,
        4 => sized::<4>,
        8 => sized::<8>,
        _ => sized::<16>,
    };
    copy(lengths, source, steps, target, target_steps);
}

/// `source`, an array of `lengths`, with dimension `order[i]` as its dimension number `i`. It has two or more.
pub fn permute(size: usize, lengths: &[usize], source: &[u8], order: &[usize]) -> Vec<u8> {
    let rank = lengths.len();
    let (mut steps, mut target_steps) = (vec![0; rank], vec![0; rank]);
    for i in 0..rank {
        steps[i] = lengths[i + 1..].iter().product();
        target_steps[order[i]] = order[i + 1..].iter().map(|&axis| lengths[axis]).product();
    }
    // The dimensions that are fastest in the source and in the target.
    let pair = [if order[rank - 1] == rank - 1 { order[rank - 2] } else { rank - 1 }, order[rank - 1]];
    let mut starts = vec![(0, 0)];
    for axis in (0..rank).filter(|axis| !pair.contains(axis)) {
        let (step, target_step) = (steps[axis] * size, target_steps[axis] * size);
        let along = |(from, to)| (0..lengths[axis]).map(move |i| (from + i * step, to + i * target_step));
        starts = starts.into_iter().flat_map(along).collect();
    }
    let mut target = vec![0; source.len()];
    let of_pair = |numbers: &[usize]| pair.map(|axis| numbers[axis]);
    for (from, to) in starts {
        transpose(size, of_pair(lengths), &source[from..], of_pair(&steps), &mut target[to..], of_pair(&target_steps));
    }
    target
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected orders are NumPy's.
    #[test]
    fn dimensions_change_places() {
        let array: Vec<u8> = (0..12).collect();
        assert_eq!(permute(1, &[2, 3, 2], &array, &[2, 0, 1]), [0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11]);
        assert_eq!(permute(1, &[2, 3, 2], &array, &[1, 0, 2]), [0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11]);
    }
}
