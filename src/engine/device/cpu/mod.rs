//! The CPU: threads, and vector instructions chosen at run time.

#[cfg(feature = "program")]
pub mod ceilings;
pub mod flat;
mod reduce;
pub mod simd;
pub mod symmetric;
pub mod tasks;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::fields::Fields;
use super::{Cache, Detail, Device, DeviceInfo, DeviceKind, FieldId, Slabs, Speeds};
#[cfg(feature = "program")]
use crate::engine::field::Relief;
use crate::engine::{Field, Normalization, Result, Shape, Span, Summary, Window, Work, spans};

/// A field in the host's memory.
pub struct Grid {
    pub field: Field,
    /// The next pass is written here. Until then it holds the field as it was before the last pass.
    pub spare: Option<Field>,
    /// For an operator's working memory.
    pub cache: Cache,
}

impl Grid {
    pub fn take_spare(&mut self) -> Result<Field> {
        self.spare.take().map_or_else(|| Field::zeros(self.field.shape()), Ok)
    }

    /// Replaces the field by what `kernel` writes from it.
    pub fn pass<T>(&mut self, kernel: impl FnOnce(&Field, &mut Field, &mut Cache) -> Result<T>) -> Result<T> {
        tasks::uninterrupted()?;
        let mut target = self.take_spare()?;
        let outcome = kernel(&self.field, &mut target, &mut self.cache)?;
        self.spare = Some(std::mem::replace(&mut self.field, target));
        Ok(outcome)
    }
}

pub struct Cpu {
    info: DeviceInfo,
    pub grids: Fields<Grid>,
    pub spans: Vec<Span>,
}

impl Cpu {
    pub fn new() -> Self {
        Self { info: Self::describe(), grids: Fields(HashMap::new()), spans: Vec::new() }
    }

    pub fn describe() -> DeviceInfo {
        static NAME: LazyLock<String> = LazyLock::new(|| {
            let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
            let brand = system.as_ref().ok().and_then(|system| system.cpus().first()).map(|cpu| cpu.brand().trim());
            brand.filter(|brand| !brand.is_empty()).unwrap_or("CPU").to_owned()
        });
        let threads = Detail::Count(rayon::current_num_threads() as u64);
        let details = vec![("threads", threads), ("simd", Detail::Text(simd::name()))];
        DeviceInfo { name: NAME.clone(), backend: "cpu", kind: DeviceKind::Cpu, adapter: None, details }
    }

    /// Runs `task` on the grids, and records that it moved `cells`.
    fn timed<T>(
        &mut self,
        name: &'static str,
        work: Work,
        cells: usize,
        task: impl FnOnce(&mut Fields<Grid>) -> T,
    ) -> T {
        let start = spans::now();
        let result = task(&mut self.grids);
        self.spans.push(Span { bytes: 4 * cells as u64, ..Span::since(start, name, work) });
        result
    }
}

impl Device for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&mut self, field: FieldId, shape: Shape, _slabs: Slabs) -> Result<()> {
        if self.grids.0.get(&field).is_none_or(|grid| grid.field.shape() != shape) {
            self.grids.0.remove(&field);
            self.grids.0.insert(field, Grid { field: Field::zeros(shape)?, spare: None, cache: Cache::default() });
        }
        Ok(())
    }

    fn shape(&self, field: FieldId) -> Shape {
        self.grids[field].field.shape()
    }

    fn clear(&mut self) {
        self.grids.0.clear();
    }

    fn hand_over(&mut self, field: FieldId, values: Field) -> Result<Option<Field>> {
        let grid = &mut self.grids[field];
        // Fresh pages cost as much as a pass, so the memory that it replaces becomes the spare.
        grid.spare = Some(std::mem::replace(&mut grid.field, values));
        Ok(None)
    }

    fn take_back(&mut self, field: FieldId, _room: Option<Field>) -> Result<Field> {
        let grid = &mut self.grids[field];
        let spare = grid.take_spare()?;
        Ok(std::mem::replace(&mut grid.field, spare))
    }

    fn write(&mut self, field: FieldId, first_row: usize, values: &[f32]) -> Result<()> {
        self.timed("copy in", Work::Upload, values.len(), |grids| grids[field].field.set_rows(first_row, values));
        Ok(())
    }

    fn read(&mut self, field: FieldId, window: Window, values: &mut [f32]) -> Result<()> {
        self.timed("copy out", Work::Download, values.len(), |grids| grids[field].field.copy_to(window, values));
        Ok(())
    }

    fn copy(&mut self, from: FieldId, window: Window, to: FieldId, row: usize, col: usize) -> Result<()> {
        self.timed("copy", Work::Support, 2 * window.shape().cells(), |grids| {
            let [source, target] = grids.pair(from, to);
            target.field.paste(&source.field, window, row, col);
        });
        Ok(())
    }

    fn shift(&mut self, field: FieldId, range: [f32; 2], amount: f32) -> Result<()> {
        let normalization = Normalization { offset: amount.into(), scale: 1.0, range };
        let cells = 2 * self.shape(field).cells();
        self.timed("shift", Work::Support, cells, |grids| normalization.to_user(grids[field].field.values_mut()));
        Ok(())
    }

    fn largest_change(&mut self, field: FieldId, rows: Range<usize>) -> Result<f32> {
        let cells = 2 * rows.len() * self.shape(field).cols;
        Ok(self.timed(spans::CHANGE, Work::Support, cells, |grids| {
            let Grid { field, spare, .. } = &grids[field];
            let before = spare.as_ref().expect("a step came first");
            reduce::largest_change(before.rows(rows.clone()), field.rows(rows))
        }))
    }

    #[cfg(feature = "program")]
    fn preview(&mut self, field: FieldId, window: Window, pixels: Shape, relief: Option<Relief>) -> Result<Field> {
        let name = if relief.is_some() { "hillshade" } else { "downsample" };
        Ok(self.timed(name, Work::Downsample, window.shape().cells(), |grids| match relief {
            Some(relief) => grids[field].field.hillshade(window, pixels, relief),
            None => grids[field].field.preview(window, pixels),
        }))
    }

    fn summarize(&mut self, field: FieldId) -> Result<Summary> {
        Ok(self.timed("summary", Work::Support, self.shape(field).cells(), |grids| grids[field].field.summary()))
    }

    #[cfg(feature = "program")]
    fn histogram(&mut self, field: FieldId, low: f32, high: f32) -> Result<Vec<u64>> {
        let count = |grids: &mut Fields<Grid>| reduce::histogram(grids[field].field.values(), low, high);
        Ok(self.timed("histogram", Work::Support, self.shape(field).cells(), count))
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    fn take_spans(&mut self) -> Result<Vec<Span>> {
        Ok(std::mem::take(&mut self.spans))
    }

    fn speeds(&self, masked: bool) -> Speeds {
        Speeds::of_cpu(masked)
    }
}
