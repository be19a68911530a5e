//! A field on the device, and copies into, out of and between such fields.

use super::transfer::{Rows, StoreLine};
use super::{Buffer, Context, Dispatch, Layout, Plain, layout, parameters};
use crate::engine::{Result, Shape, Span, Window, Work};

pub const COPY: Plain = Plain { name: "copy", block: [64, 4] };
pub const SHIFT: Plain = Plain { name: "shift", block: [64, 4] };

/// One buffer for each slab.
pub type Plane = Vec<Buffer>;

/// G(m), the filtered mask: for each cell, the total weight of its valid neighbours.
pub struct Covers {
    pub plane: Plane,
    pub are_precise: bool,
}

pub struct Grid {
    pub layout: Layout,
    pub cells: Plane,
    /// The next pass is written here. Until then it holds the field as it was before the last pass.
    pub spare: Option<Plane>,
    /// Kept for as long as the same cells are missing.
    pub covers: Option<Covers>,
    /// Whether rows were written since the halos were last brought up to date.
    pub halos_stale: bool,
}

/// A place in a buffer of rows.
#[derive(Clone, Copy)]
pub struct Corner<'a> {
    pub buffer: &'a Buffer,
    pub pitch: usize,
    pub row: usize,
    pub col: usize,
}

pub fn plane(context: &mut Context, layout: &Layout, label: &str) -> Result<Plane> {
    layout.slabs().iter().map(|_| context.used_buffer(label, layout.slab_bytes())).collect()
}

pub fn copy_rectangle(context: &mut Context, from: Corner, to: Corner, shape: Shape) -> Result<Dispatch> {
    let kernel = context.kernel(&COPY)?;
    let parameters = parameters! {
        rows: shape.rows,
        cols: shape.cols,
        source_start: from.row * from.pitch + from.col,
        source_pitch: from.pitch,
        result_start: to.row * to.pitch + to.col,
        result_pitch: to.pitch,
    };
    let groups = [shape.cols.div_ceil(64), shape.rows.div_ceil(16)];
    Ok(context.dispatch(&kernel, &[to.buffer, from.buffer], parameters, groups))
}

/// The launches that bring the halos of `plane` up to date.
pub fn halo_launches(context: &mut Context, layout: &Layout, plane: &Plane) -> Result<Vec<Dispatch>> {
    let mut launches = Vec::new();
    for copy in layout.partition.halo_copies() {
        let corner = |buffer, row| Corner { buffer, pitch: layout.pitch, row, col: 0 };
        let shape = Shape::new(copy.rows, layout.shape.cols);
        let (from, to) = (corner(&plane[copy.from], copy.from_row), corner(&plane[copy.to], copy.to_row));
        launches.push(copy_rectangle(context, from, to, shape)?);
    }
    Ok(launches)
}

impl Grid {
    pub fn new(context: &mut Context, layout: Layout) -> Result<Self> {
        Ok(Self::of(plane(context, &layout, "the field")?, layout))
    }

    pub fn of(cells: Plane, layout: Layout) -> Self {
        Self { cells, layout, spare: None, covers: None, halos_stale: false }
    }

    /// Readies the grid for a kernel that reads `cells`, halos too, and writes the plane returned.
    pub fn begin_pass(&mut self, context: &mut Context) -> Result<Plane> {
        self.refresh_halos(context)?;
        self.spare.take().map_or_else(|| plane(context, &self.layout, "the next iteration"), Ok)
    }

    /// Makes `next` the field, and keeps what it replaces as the spare.
    pub fn end_pass(&mut self, next: Plane) {
        self.spare = Some(std::mem::replace(&mut self.cells, next));
        self.overwritten();
    }

    pub fn refresh_halos(&mut self, context: &mut Context) -> Result<()> {
        if std::mem::take(&mut self.halos_stale) {
            let launches = halo_launches(context, &self.layout, &self.cells)?;
            context.run(Span::pending("halos", Work::Support), &launches)?;
        }
        Ok(())
    }

    /// Returns a plane to compute the covers into, or `None` if the grid's own are precise enough.
    pub fn covers_to_make(&mut self, context: &mut Context, precise: bool) -> Result<Option<Plane>> {
        match self.covers.take_if(|covers| precise && !covers.are_precise) {
            Some(rough) => Ok(Some(rough.plane)),
            None if self.covers.is_some() => Ok(None),
            None => plane(context, &self.layout, "the missing cells' weights").map(Some),
        }
    }

    pub fn overwritten(&mut self) {
        self.halos_stale = true;
        self.covers = None;
    }

    pub fn write(&mut self, context: &mut Context, first_row: usize, values: &[f32]) -> Result<()> {
        let cols = self.layout.shape.cols;
        for (index, slab, rows) in self.layout.partition.owners(first_row..first_row + values.len() / cols) {
            let first = slab.local(rows.start);
            let to = Rows { buffer: &self.cells[index], pitch: self.layout.pitch, first, cols: 0..cols };
            context.upload(to, &values[(rows.start - first_row) * cols..][..rows.len() * cols])?;
        }
        self.overwritten();
        Ok(())
    }

    pub fn read(&self, context: &mut Context, window: Window, values: &mut [f32]) -> Result<()> {
        self.read_with(context, window, values, &<[f32]>::copy_from_slice)
    }

    pub fn read_with(&self, context: &mut Context, window: Window, values: &mut [f32], store: StoreLine) -> Result<()> {
        for (index, _, rows) in self.layout.partition.owners(window.row_range()) {
            let values = &mut values[(rows.start - window.row) * window.cols..][..rows.len() * window.cols];
            let from = self.corner(index, rows.start, window.col);
            if 2 * window.cols > self.layout.pitch {
                let rows = Rows { buffer: from.buffer, pitch: from.pitch, first: from.row, cols: window.col_range() };
                context.download(rows, values, store)?;
                continue;
            }
            // Whole rows would be mostly waste, so the window is gathered on the device first.
            let pitch = layout::pitch(window.cols);
            let buffer = context.buffer("a window", 4 * (rows.len() * pitch) as u64)?;
            let shape = Shape::new(rows.len(), window.cols);
            let launch = copy_rectangle(context, from, Corner { buffer: &buffer, pitch, row: 0, col: 0 }, shape)?;
            context.run(Span { bytes: 2 * shape.bytes(), ..Span::pending("copy", Work::Support) }, [&launch])?;
            context.download(Rows { buffer: &buffer, pitch, first: 0, cols: 0..window.cols }, values, store)?;
        }
        Ok(())
    }

    /// Copies `window` of `source` here, with its first cell at `row`, `col`.
    pub fn paste(
        &mut self,
        context: &mut Context,
        source: &Grid,
        window: Window,
        row: usize,
        col: usize,
    ) -> Result<()> {
        let mut launches = Vec::new();
        for (from, _, read) in source.layout.partition.owners(window.row_range()) {
            for (to, _, written) in
                self.layout.partition.owners(read.start - window.row + row..read.end - window.row + row)
            {
                let from = source.corner(from, written.start - row + window.row, window.col);
                let shape = Shape::new(written.len(), window.cols);
                launches.push(copy_rectangle(context, from, self.corner(to, written.start, col), shape)?);
            }
        }
        self.overwritten();
        context.run(Span { bytes: 2 * window.shape().bytes(), ..Span::pending("copy", Work::Support) }, &launches)
    }

    pub fn shift(&mut self, context: &mut Context, [low, high]: [f32; 2], amount: f32) -> Result<()> {
        let (kernel, quads) = (context.kernel(&SHIFT)?, self.layout.pitch / 4);
        let mut launches = Vec::new();
        for (slab, cells) in self.layout.slabs().iter().zip(&self.cells) {
            let parameters = parameters! {
                rows: slab.len,
                pitch: quads,
                low: low.to_bits(),
                high: high.to_bits(),
                amount: amount.to_bits(),
            };
            launches.push(context.dispatch(&kernel, &[cells], parameters, [quads.div_ceil(64), slab.len.div_ceil(4)]));
        }
        context.run(Span { bytes: 2 * self.layout.shape.bytes(), ..Span::pending("shift", Work::Support) }, &launches)
    }

    fn corner(&self, slab: usize, row: usize, col: usize) -> Corner<'_> {
        Corner { buffer: &self.cells[slab], pitch: self.layout.pitch, row: self.layout.slabs()[slab].local(row), col }
    }
}
