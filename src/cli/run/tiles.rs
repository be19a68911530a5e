//! The mosaics among the inputs of a run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::args::RunArgs;
use crate::format::{Dataset, Footprint, Mosaic, Outline, is_same_file};

/// An input, and the name of its output.
pub type Pair<'a> = (&'a Path, Option<PathBuf>);

/// For each field of one file that is a tile, by its name: the mosaic, and its number there.
pub type Tiles = HashMap<String, (Arc<Mosaic>, usize)>;

pub struct Mosaics {
    /// For each input.
    pub tiles: Vec<Tiles>,
    /// The places of the inputs, in the order in which they are best smoothed.
    pub order: Vec<usize>,
    pub notices: Vec<String>,
}

impl Mosaics {
    pub fn find(args: &RunArgs, pairs: &[Pair]) -> Result<Self> {
        let mut found = Self { tiles: vec![Tiles::new(); pairs.len()], order: vec![], notices: vec![] };
        let request = args.smoothing.request()?;
        let choice = args.choice_for(pairs[0].0, pairs[0].1.as_deref());
        let footprints = |(file, (input, _)): (usize, &Pair)| -> Result<Vec<Footprint>> {
            let fields = Dataset::open(&args.input.choice.origin(input.into()))?.select_maps(&choice)?.selections;
            fields.iter().filter_map(|field| Footprint::of(field, file).transpose()).collect()
        };
        let is_bare = |input: &Path| input.extension().is_some_and(|own| own == "npy" || own == "npz");
        let may_adjoin = args.reads_around() && pairs.len() > 1;
        let placed = pairs.par_iter().enumerate().filter(|(_, (input, _))| may_adjoin && !is_bare(input));

        let (read, mut unread): (Vec<_>, Vec<_>) = placed.map(footprints).partition(Result::is_ok);

        let footprints = Vec::from_iter(read.into_iter().flatten().flatten());
        let mut outlines = Vec::from_iter(footprints.iter().map(Footprint::outline));

        for mosaic in Mosaic::find(footprints, &choice)? {
            // With no mosaic, a file that cannot be opened is reported in its turn.
            unread.pop().transpose().context("the inputs are tiles, and the neighbours of one would lack it")?;
            let remedy = "smooth each file --apart";
            ensure!(
                request.until.is_none(),
                "--until goes by the whole of a mosaic, of which only a few tiles are held; give -n, or {remedy}"
            );
            ensure!(request.kernel.is_none(), "a kernel of your own may read any cell of a mosaic; {remedy}");
            for (number, tile) in mosaic.tiles.iter().enumerate() {
                let (input, output) = &pairs[tile.file];
                ensure!(
                    !output.as_deref().is_some_and(|output| is_same_file(input, output)),
                    "{} is a tile that its neighbours still need, and cannot be replaced; write to another folder, or {remedy}",
                    input.display()
                );
                if found.tiles[tile.file].is_empty() {
                    found.order.push(tile.file);
                }
                found.tiles[tile.file].insert(tile.field.clone(), (Arc::clone(&mosaic), number));
            }
            found.notices.push(format!(
                "{} inputs adjoin, and are smoothed as one mosaic; --apart keeps them apart",
                mosaic.tiles.len()
            ));
        }
        outlines.retain(|outline| found.tiles[outline.file].is_empty());
        if let Some([one, other]) =
            Outline::find_adjoining(outlines).map(|files| files.map(|file| pairs[file].0.display()))
        {
            found.notices.push(format!(
                "{one} and {other} adjoin, but are smoothed apart: they differ in their fields, units or slices, or in the size or the direction of their cells"
            ));
        }
        found.order.extend((0..pairs.len()).filter(|&file| found.tiles[file].is_empty()));
        Ok(found)
    }
}
