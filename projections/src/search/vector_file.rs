//! One model's file in `cache/vectors/`, to which any process appends:
//!
//! ```text
//! crc u32 | length of the rest u32 | digest u64 | vectors u32 | each vector
//! ```
//!
//! A record is found by a digest of its passage, so it holds in any history. It has several vectors
//! if the passage has more tokens than the model reads.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasherDefault, Hasher};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use relive_log::Guarded;

use super::embedding::Vector;
use crate::limits::{APPEND_PATIENCE, MAPPED_BYTES};
use crate::store::{Folder, lock_within};

pub(super) const FOLDER: &str = "vectors";

/// The bytes of a record's CRC and length, and of its digest and its count of vectors.
const FRAME_BYTES: usize = 8;
const HEADING_BYTES: usize = 12;

/// As much of the file as has been read.
#[derive(Default)]
pub(super) struct VectorFile {
    pub(super) model: String,
    /// How much of the file has been read, and the last bytes of that. A file that lacks them is
    /// another.
    offset: u64,
    ending: [u8; 32],
    /// A large file as it was first found, with the length of its sound records.
    mapped: Option<(Guarded, usize)>,
    /// The records after those.
    bytes: Vec<u8>,
    /// Where each passage's vectors are, in the two together.
    passages: HashMap<u64, Range<usize>, BuildHasherDefault<AsItIs>>,
}

/// A digest is its own hash.
#[derive(Default)]
struct AsItIs(u64);

impl Hasher for AsItIs {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.first_chunk().map_or(0, |it| u64::from_ne_bytes(*it));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

impl VectorFile {
    pub(super) fn new(model: &str) -> Self {
        Self {
            model: model.into(),
            ..Self::default()
        }
    }

    /// The stored vectors of the text with this digest.
    pub(super) fn vectors(&self, digest: u64) -> Option<&[u8]> {
        let place = self.passages.get(&digest)?;
        Some(self.at(place.clone()))
    }

    fn mapped_bytes(&self) -> usize {
        self.mapped.as_ref().map_or(0, |(_, length)| *length)
    }

    fn at(&self, place: Range<usize>) -> &[u8] {
        let skipped = self.mapped_bytes();
        match &self.mapped {
            Some((map, _)) if place.start < skipped => &map.bytes()[place],
            _ => &self.bytes[place.start - skipped..place.end - skipped],
        }
    }

    /// The whole record of the text with this digest, which it then no longer has.
    pub(super) fn take_record(&mut self, digest: u64) -> Option<&[u8]> {
        let place = self.passages.remove(&digest)?;
        Some(self.at(place.start - FRAME_BYTES - HEADING_BYTES..place.end))
    }

    /// Reads what has been appended to its file in `cache`.
    pub(super) fn catch_up(&mut self, cache: &Path) -> io::Result<()> {
        let mut file = File::open(cache.join(FOLDER).join(&self.model))?;
        self.read_on(&mut file)
    }

    fn has_read_from(&self, mut file: &File) -> bool {
        let mut ending = [0; 32];
        let Some(start) = self.offset.checked_sub(ending.len() as u64) else {
            return false;
        };
        let read = file
            .seek(SeekFrom::Start(start))
            .and_then(|_| file.read_exact(&mut ending));
        read.is_ok() && ending == self.ending
    }

    /// Stops before a record that is damaged, or still being written.
    fn read_on(&mut self, file: &mut File) -> io::Result<()> {
        if !self.has_read_from(file) {
            self.offset = 0;
        }
        // What is mapped goes with its file, if another program has written over that.
        let is_lost = |(map, _): &(Guarded, usize)| self.offset == 0 || map.is_cut();
        if self.mapped.as_ref().is_some_and(is_lost) {
            *self = Self::new(&self.model);
        }
        if self.passages.is_empty()
            && self.bytes.is_empty()
            // Windows would not let an erasure delete it.
            && cfg!(unix)
            && file.metadata()?.len() >= MAPPED_BYTES
        {
            self.map(file)?;
        }
        let start = self.bytes.len();
        file.seek(SeekFrom::Start(self.offset))?;
        file.read_to_end(&mut self.bytes)?;
        let end = self.index_from(start);
        if end > start {
            self.offset += (end - start) as u64;
            self.ending = self.bytes.last_chunk().copied().unwrap_or_default();
        }
        Ok(())
    }

    fn map(&mut self, file: &File) -> io::Result<()> {
        let map = Guarded::new(file)?;
        let bytes = map.bytes();
        let first_length = first_record(bytes).map_or(usize::MAX, |(_, length)| length);
        self.passages.reserve(bytes.len() / first_length);
        let mut end = 0;
        while let Some((digest, length)) = first_record(&bytes[end..]) {
            self.passages
                .insert(digest, end + FRAME_BYTES + HEADING_BYTES..end + length);
            end += length;
        }
        self.offset = end as u64;
        self.ending = bytes[..end].last_chunk().copied().unwrap_or_default();
        self.mapped = Some((map, end));
        Ok(())
    }

    /// Notes the sound records from `at` on, drops what follows them, and gives their end.
    fn index_from(&mut self, mut at: usize) -> usize {
        let skipped = self.mapped_bytes();
        while let Some((digest, length)) = first_record(&self.bytes[at..]) {
            let start = at + FRAME_BYTES + HEADING_BYTES;
            at += length;
            self.passages.insert(digest, skipped + start..skipped + at);
        }
        self.bytes.truncate(at);
        at
    }

    pub(super) fn add(&mut self, digest: u64, vectors: &[Vector], cache: Option<Folder>) {
        let mut body = Vec::from(digest.to_le_bytes());
        body.extend((vectors.len() as u32).to_le_bytes());
        for vector in vectors {
            vector.write(&mut body);
        }
        let mut record = Vec::from(crc32fast::hash(&body).to_le_bytes());
        record.extend((body.len() as u32).to_le_bytes());
        record.extend(body);
        self.append(&record, cache);
    }

    /// Where the cache cannot be written, the records are kept in memory.
    pub(super) fn append(&mut self, records: &[u8], cache: Option<Folder>) {
        if let Some(cache) = cache
            && self.append_to_file(records, &cache).is_ok()
        {
            return;
        }
        let start = self.bytes.len();
        self.bytes.extend(records);
        self.index_from(start);
    }

    fn append_to_file(&mut self, records: &[u8], cache: &Folder) -> io::Result<()> {
        let mut file = cache.child(FOLDER)?.open_to_append(&self.model)?;
        if !lock_within(&file, APPEND_PATIENCE)? {
            return Err(io::ErrorKind::ResourceBusy.into());
        }
        self.read_on(&mut file)?;
        file.set_len(self.offset)?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(records)?;
        self.read_on(&mut file)
    }
}

/// The digest and the whole length of the record that `bytes` start with, if it is sound.
fn first_record(bytes: &[u8]) -> Option<(u64, usize)> {
    let (crc, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let body = rest.get(..u32::from_le_bytes(*length) as usize)?;
    if body.len() < HEADING_BYTES || crc32fast::hash(body) != u32::from_le_bytes(*crc) {
        return None;
    }
    let digest = u64::from_le_bytes(*body.first_chunk()?);
    Some((digest, FRAME_BYTES + body.len()))
}
