//! Reading a layer, and listing a folder.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::engine::device::DeviceChoice;
use crate::engine::domain::Beam;
use crate::engine::field::{Field, Shape, Window};
use crate::engine::request::{Request, TargetBeam, Value};
use crate::engine::stream::Source;
use crate::engine::text::number;
use crate::engine::{self, Engine, Strategy};
use crate::format::{Choice, Reading, Selection, Slice, SliceChoice};
use crate::tui::app::{Entry, FileChanged, LayerInfo, Loaded, Wanted, with_first_width};
use crate::tui::live::{Extras, Smoothing, Start};

/// The endings of the files that are listed. Any other can still be typed.
const EXTENSIONS: [&str; 22] = [
    "npy", "npz", "csv", "tsv", "txt", "dat", "xyz", "asc", "png", "jpg", "jpeg", "tif", "tiff", "nc", "nc4", "h5",
    "hgt", "fits", "fit", "fts", "fz", "gz",
];
/// A larger photograph is shown as luma, since its colours are smoothed on the CPU.
const LARGEST_PHOTO: usize = 1 << 26;

/// Reads a layer and resolves its request. If the layer shown `before` has the same volume, its cells are reused.
pub fn read(wanted: Wanted, before: Option<&LayerInfo>) -> Result<Box<Loaded>> {
    let dataset = wanted.selection.dataset().clone();
    read_layer(wanted, before).map_err(|error| match dataset.ensure_unchanged() {
        Err(_) if before.is_some() => FileChanged(dataset.origin().name()).into(),
        _ => error,
    })
}

fn read_layer(wanted: Wanted, before: Option<&LayerInfo>) -> Result<Box<Loaded>> {
    let Wanted { selection, choice, mut request, mut fallback, picks_width } = wanted;
    if picks_width {
        let given = fallback.as_mut().unwrap_or(&mut request);
        *given = with_first_width(given, &selection.domain()?);
    }
    // An option that does not suit the file is refused before the long read.
    let mut refusal = None;
    let (smoothing, stack) = match (resolve_for(&selection, &choice, request), fallback) {
        (Err(error), Some(fallback)) => {
            refusal = Some(format!(
                "the smoothing is back at its start, since the edited one does not suit this field: {error:#}"
            ));
            resolve_for(&selection, &choice, fallback)?
        }
        (resolved, _) => resolved?,
    };
    let selection = smoothing.reads(selection);
    let Slice { field, geo, mut notices } = selection.read(0)?;
    notices.extend(smoothing.notices.iter().cloned().chain(refusal));
    // Green follows from the luma, red and blue only where the smoothing is linear.
    let has_colours = stack.is_none() && smoothing.program.is_linear && !smoothing.is_beyond_a_session;
    let red_and_blue = if has_colours { red_and_blue(&selection, &field)? } else { None };
    if red_and_blue.is_some()
        && let Some([red, ..]) = selection.channels()
    {
        // Drop the notices about reading the picture as grey, since it is shown in colour.
        let (of_picture, of_channel) = (selection.notices(), red.notices());
        notices.retain(|notice| of_channel.contains(notice) || !of_picture.contains(notice));
    }
    let mut start = Start { field: Arc::new(field), red_and_blue, volume: None, extras: Extras::default() };
    let mut layer = LayerInfo::new(selection, geo, smoothing.quantity(), &start)?;
    if let Some((stack, place)) = stack {
        let known = before.and_then(|layer| layer.volume.clone()).filter(|(known, _)| known.is_same(&stack));
        let cells = known.map_or_else(|| volume(&stack, &mut notices), |(_, cells)| Ok(cells))?;
        start.volume = Some((Arc::clone(&cells), place));
        layer.has_holes = cells.summary().missing > 0;
        layer.volume = Some((stack, cells));
    }
    start.extras = extras(layer.smoothed(), &choice, &smoothing)?;
    let after = |iterations| {
        let request = Request { device: Some(DeviceChoice::Cpu), ..smoothing.for_run(iterations, Strategy::Leap) };
        start.result(&mut Engine::default(), &smoothing, &request, &())
    };
    if start.extras.weights.is_some() {
        // Only a run finds a bad weight, and here a refusal leaves the screen as it is.
        after(1)?;
    }
    if let Some(name) = smoothing.derived() {
        layer.derive(name, &after(0)?);
    }
    Ok(Box::new(Loaded { layer, start, smoothing, notices }))
}

/// The screen smooths one plane at a time, so the beam that is common to all planes is spelled out for it.
fn with_common_beam(mut request: Request, slice: &Selection, choice: &Choice) -> Result<Request> {
    if request.beam != Some(TargetBeam::Common) {
        return Ok(request);
    }
    let slices = choice.slice.clone().filter(SliceChoice::is_stack).or(Some(SliceChoice::All));
    let all = Choice { field: Some(slice.variable().name.clone()), slice: slices, ..choice.clone() };
    let beams = Vec::from_iter(slice.dataset().select(&all)?.beams()?.each.into_iter().flatten());
    if let Some(Beam { major, minor, angle }) = Beam::common(&beams) {
        let [major, minor, angle] = [3600.0 * major, 3600.0 * minor, angle].map(|value| number(value, 6));
        request.beam = Some(TargetBeam::parse(&format!("{major}arcsec,{minor}arcsec,{angle}deg"))?);
    }
    Ok(request)
}

/// The slices that are smoothed together with one, and its place among them.
type Stack = (Selection, usize);

/// What `request` means for `slice`, which is one of those that `choice` chooses.
fn resolve_for(slice: &Selection, choice: &Choice, request: Request) -> Result<(Arc<Smoothing>, Option<Stack>)> {
    let (request, mut stack, mut place) = (with_common_beam(request, slice, choice)?, slice.clone(), 0);
    if let Some(widths) = request.widths()
        && request.names_a_dimension()
    {
        let (field, slices) = (Some(slice.variable().name.clone()), choice.slice.clone().or(Some(SliceChoice::All)));
        let chosen = slice.dataset().select(&Choice { field, slice: slices, ..choice.clone() })?;
        chosen.ensure_slices_are_maps()?;
        let domain = chosen.domain()?;
        // A name that is no axis is refused below.
        let each = widths.for_each(&domain).unwrap_or_default();
        let is_smoothed = |&axis: &usize| matches!(each.get(axis), Some(Some(Some(width))) if width.value > 0.0);
        (stack, place) = slice.among(&chosen, &Vec::from_iter((0..domain.leading().len()).filter(is_smoothed)))?;
    }
    let smoothing = Smoothing::new(request, Arc::new(stack.domain()?))?;
    let stack = smoothing.program.volume.is_some().then(|| (smoothing.reads(stack), place));
    Ok((smoothing, stack))
}

/// The slices of `stack`, one below the other.
fn stacked(
    stack: &Selection,
    mut read: impl FnMut(usize, Window, &mut [f32]) -> engine::Result<()>,
) -> Result<Arc<Field>> {
    let shape = stack.shape();
    let rows = (stack.slices() as u64).saturating_mul(shape.rows as u64);
    let mut cells = Field::zeros(Shape::checked(rows, shape.cols as u64)?)?;
    for (slice, values) in cells.values_mut().chunks_mut(shape.cells()).enumerate() {
        read(slice, shape.whole(), values)?;
    }
    Ok(Arc::new(cells))
}

fn volume(stack: &Selection, notices: &mut Vec<String>) -> Result<Arc<Field>> {
    let mut source = Reading::new(stack);
    let cells = stacked(stack, |slice, window, values| source.read(slice, window, 0.0, values))?;
    notices.extend(source.notices());
    Ok(cells)
}

fn extras(stack: &Selection, choice: &Choice, smoothing: &Smoothing) -> Result<Extras> {
    let mut source = Reading::new(stack);
    let weights = source.weights().map(|read| stacked(stack, &*read)).transpose()?;
    let fills_a_mask = smoothing.request.inpaint.is_some() && (choice.mask.is_some() || choice.mask_field.is_some());
    let unmasked =
        fills_a_mask.then(|| stacked(stack, |slice, window, values| source.read_unmasked(slice, window, 0.0, values)));
    Ok(Extras { weights, unmasked: unmasked.transpose()? })
}

/// The two channels that give a colour picture's `luma` its colours, missing where it is.
fn red_and_blue(selection: &Selection, luma: &Field) -> Result<Option<[Arc<Field>; 2]>> {
    let (Some([red, _, blue]), ..=LARGEST_PHOTO) = (selection.channels(), luma.shape().cells()) else {
        return Ok(None);
    };
    let read = |channel: Selection| {
        let mut field = channel.read(0)?.field;
        let cells = field.values_mut().iter_mut().zip(luma.values());
        cells.filter(|(_, luma)| luma.is_nan()).for_each(|(cell, _)| *cell = f32::NAN);
        anyhow::Ok(Arc::new(field))
    };
    Ok(Some([read(red)?, read(blue)?]))
}

/// Files that may hold a field, and then folders, each by name.
pub fn list(folder: &Path) -> Result<Vec<Entry>> {
    let folder = Path::new(".").join(folder);
    let mut entries = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?.flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        let is_known =
            path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)));
        if name.as_encoded_bytes().starts_with(b".") {
            continue;
        } else if path.is_dir() {
            entries.push(Entry::Folder(name));
        } else if is_known {
            entries.push(Entry::File(name));
        }
    }
    entries.sort_by_cached_key(|entry| (matches!(entry, Entry::Folder(_)), entry.name().to_lowercase()));
    Ok(entries)
}
