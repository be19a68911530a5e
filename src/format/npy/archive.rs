//! NumPy's .npz: a zip archive of .npy arrays.

use std::io::{BufReader, Read};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail, ensure};
use zip::{CompressionMethod, ZipArchive};

use super::read::Array;
use crate::engine::limits::format_bytes;
use crate::format::model::{Metadata, Native, Reader, SliceWindow, Survey, Variable, VariableCache};
use crate::format::storage::{Blob, Cursor, DEFLATE_RATIO, MAX_UNPACKED, zeroed};

type Archive = ZipArchive<BufReader<Cursor>>;

struct Member {
    number: usize,
    array: Array,
    /// The array's bytes, where they are not packed.
    stored: Option<Blob>,
}

/// All that an archive holds: what an .npz output can take over.
pub struct Members {
    pub blob: Blob,
    pub names: Vec<String>,
    pub is_compressed: bool,
}

struct Npz {
    all: Arc<Members>,
    archive: Mutex<Archive>,
    members: Vec<Member>,
    variables: Vec<Variable>,
    skipped: Vec<String>,
    unpacked: VariableCache<Blob>,
}

pub fn open(blob: Blob) -> Result<Box<dyn Reader>> {
    open_as(blob, Array::clone)
}

/// Each array is `seen` in some way.
fn open_as(blob: Blob, seen: fn(&Array) -> Array) -> Result<Box<dyn Reader>> {
    let mut archive = ZipArchive::new(blob.reader()).context("the zip archive is truncated or damaged")?;
    let (mut members, mut skipped, mut names) = (vec![], vec![], vec![]);
    for number in 0..archive.len() {
        let path = String::from_utf8_lossy(archive.by_index_raw(number)?.name_raw()).into_owned();
        if let Some(name) = path.strip_suffix(".npy") {
            match member(&mut archive, &blob, number, name) {
                Ok(member) => members.push(Member { array: seen(&member.array), ..member }),
                Err(cause) => skipped.push(format!("{name} cannot be read: {cause:#}")),
            }
        }
        names.push(path);
    }
    if members.is_empty() {
        let is_spreadsheet = ["xl/workbook.xml", "content.xml"].iter().any(|name| archive.by_name(name).is_ok());
        let other = match is_spreadsheet {
            true => "it is a spreadsheet; `soffice --convert-to csv FILE` saves it as CSV",
            false => "it is a zip archive with no .npy array; `unzip FILE` unpacks it",
        };
        bail!(skipped.pop().unwrap_or(other.into()));
    }
    let variables = members.iter().map(|member| member.array.variable.clone()).collect();
    let is_compressed = members.iter().any(|member| member.stored.is_none());
    let all = Arc::new(Members { blob, names, is_compressed });
    let (archive, unpacked) = (Mutex::new(archive), VariableCache::default());
    Ok(Box::new(Npz { all, archive, members, variables, skipped, unpacked }))
}

fn member(archive: &mut Archive, blob: &Blob, number: usize, name: &str) -> Result<Member> {
    let mut entry = archive.by_index(number)?;
    let array = Array::parse(name, &mut entry)?;
    let packed = blob.part(entry.data_start().context("the archive is damaged")?, entry.compressed_size(), name)?;
    let stored = (entry.compression() == CompressionMethod::Stored).then(|| packed.clone());
    let most = entry.size().min(packed.len().saturating_mul(if stored.is_some() { 1 } else { DEFLATE_RATIO }));
    ensure!(array.end <= most, "it is truncated: it has at most {most} bytes, and its shape needs {}", array.end);
    Ok(Member { number, array, stored })
}

impl Npz {
    /// Unpacks no more than the array's shape calls for.
    fn unpack(&self, Member { number, array, .. }: &Member) -> Result<Blob> {
        let (size, limit) = (format_bytes(array.end), format_bytes(MAX_UNPACKED));
        ensure!(array.end <= MAX_UNPACKED, "it unpacks to {size}, and the limit is {limit}; save it as .npy");
        let mut bytes = zeroed(array.end, "the unpacked array")?;
        let mut archive = self.archive.lock().map_err(|_| anyhow!("the archive is damaged"))?;
        let mut entry = archive.by_index(*number)?;
        // The read past the end is what checks the checksum.
        let more =
            entry.read_exact(&mut bytes).and_then(|()| entry.read(&mut [0])).context("its packed data is damaged")?;
        ensure!(more == 0, "it unpacks to more than the {size} that its shape needs");
        Ok(bytes.into())
    }
}

impl Reader for Npz {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        let member = &self.members[wanted.variable];
        match &member.stored {
            Some(blob) => member.array.read(blob, wanted, cells),
            None => member.array.read(&self.unpacked.get(wanted.variable, || self.unpack(member))?, wanted, cells),
        }
    }

    fn metadata(&self, _variable: usize, _index: &[usize]) -> Result<Metadata> {
        Ok(Metadata { native: Native::new(self.all.clone()), ..Metadata::default() })
    }

    fn by_map(&self) -> Result<Option<Box<dyn Reader>>> {
        let differs = self.variables.iter().any(Variable::has_channels_last);
        differs.then(|| open_as(self.all.blob.clone(), Array::by_map)).transpose()
    }

    fn other_members(&self) -> Vec<String> {
        let others = self
            .all
            .names
            .iter()
            .enumerate()
            .filter(|(number, _)| self.members.iter().all(|own| own.number != *number));
        others.map(|(_, name)| name.clone()).collect()
    }

    fn streams(&self) -> bool {
        self.members.iter().all(|member| member.stored.is_some())
    }

    fn unpacks_ahead(&self, variable: usize) -> bool {
        self.members[variable].array.interleaves_slices()
    }

    fn notices(&self) -> Vec<String> {
        self.skipped.clone()
    }
}
