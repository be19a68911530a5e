//! Evenly spaced nodes that stand for the cells around them, by Lagrange's interpolation.

use std::f64::consts::TAU;

/// The nodes that a point is interpolated from.
pub const ORDER: usize = 8;
/// How many of those nodes lie before the last node at or below the point.
pub const LEAD: isize = ORDER as isize / 2 - 1;
/// Nodes that are not this many cells apart save less than they cost, and the cells are their own nodes.
pub const LEAST_STRIDE: f64 = 1.15;
/// The outputs of a [`Banded`] that share a window.
pub const BLOCK: usize = 16;

/// The weights at `position` of the nodes from `first` on, which lie at whole numbers.
pub fn lagrange(position: f64, first: isize) -> [f64; ORDER] {
    const DIVISORS: [f64; ORDER] = [-5040.0, 720.0, -240.0, 144.0, -144.0, 240.0, -720.0, 5040.0];
    let from = |node: usize| position - (first + node as isize) as f64;
    std::array::from_fn(|node| (0..ORDER).filter(|&other| other != node).map(from).product::<f64>() / DIVISORS[node])
}

/// A matrix whose outputs each weigh a few neighbouring inputs.
pub struct Banded {
    /// The first input that each block weighs.
    pub firsts: Vec<u32>,
    /// The inputs that a block weighs.
    pub width: usize,
    /// By block, then input, then output.
    pub weights: Vec<f32>,
}

impl Banded {
    /// From output, input and weight. `outputs` is a whole number of blocks.
    fn new(outputs: usize, entries: impl Iterator<Item = (usize, usize, f64)> + Clone) -> Self {
        let mut windows = vec![[usize::MAX, 0]; outputs / BLOCK];
        for (output, input, _) in entries.clone() {
            let [first, end] = &mut windows[output / BLOCK];
            *first = input.min(*first);
            *end = (input + 1).max(*end);
        }
        let firsts: Vec<u32> = windows.iter().map(|&[first, end]| first.min(end) as u32).collect();
        let width = windows.iter().map(|&[first, end]| end.saturating_sub(first)).max().unwrap_or(0);
        let mut weights = vec![0.0; outputs * width];
        for (output, input, weight) in entries {
            let block = output / BLOCK;
            weights[(block * width + input - firsts[block] as usize) * BLOCK + output % BLOCK] = weight as f32;
        }
        Self { firsts, width, weights }
    }

    pub fn outputs(&self) -> usize {
        self.firsts.len() * BLOCK
    }

    /// How long a line of inputs must be. Any finite values will do for those that have no weight.
    pub fn inputs(&self) -> usize {
        self.firsts.iter().max().map_or(0, |&first| first as usize + self.width)
    }
}

/// The nodes along a parallel: those that its cells are interpolated from, and a margin on each side.
/// The parallel is unrolled, so they need not repeat where it closes.
pub struct Lattice {
    /// Without the margins. It is a whole number of [`Self::GROUP`]s.
    pub nodes: usize,
    pub margin: usize,
    /// The column, beyond the edge, of the first input of `down`.
    pub first_col: isize,
    /// From cells to the nodes with their margins.
    pub down: Banded,
    /// From the nodes to cells.
    pub up: Banded,
}

impl Lattice {
    pub const GROUP: usize = 4 * BLOCK;

    /// The spacing for nodes that may be `widest` apart, on cells `step` apart. There are few to choose
    /// from, so that zones share lattices, and each puts a node half way round.
    pub fn spacing(widest: f64, step: f64) -> f64 {
        if widest < LEAST_STRIDE * step {
            return step;
        }
        let count = (TAU / widest).ceil() as usize;
        let spacing = TAU / count.next_multiple_of((count.next_power_of_two() / 16).max(2)) as f64;
        if spacing < LEAST_STRIDE * step { step } else { spacing }
    }

    pub fn new(cols: usize, step: f64, spacing: f64, margin: usize) -> Self {
        let stride = spacing / step;
        let (lead, order) = if spacing == step { (0, 1) } else { (LEAD, ORDER) };
        // The first node of each column, counted from that of column 0, and its weights.
        let stencil = move |col: isize| {
            let position = col as f64 / stride;
            let first = position.floor() as isize;
            let weights = if order == 1 { [1.0; ORDER] } else { lagrange(position, first - lead) };
            (first..).zip(weights).take(order)
        };
        let used = ((cols - 1) as f64 / stride) as usize + order;
        let nodes = used.next_multiple_of(Self::GROUP);
        let up =
            (0..cols).flat_map(|col| stencil(col as isize).map(move |(node, weight)| (col, node as usize, weight)));

        let first_col = (-((margin + order - 1) as f64) * stride).floor() as isize;
        let end_col = ((used + margin) as f64 * stride).ceil() as isize;
        let down = (first_col..end_col).flat_map(|col| {
            stencil(col).filter_map(move |(node, weight)| {
                let node = margin.checked_add_signed(node).filter(|&node| node < used + 2 * margin)?;
                Some((node, (col - first_col) as usize, weight / stride))
            })
        });
        Self {
            nodes,
            margin,
            first_col,
            down: Banded::new((nodes + 2 * margin).next_multiple_of(BLOCK), down),
            up: Banded::new(cols.next_multiple_of(BLOCK), up),
        }
    }
}
