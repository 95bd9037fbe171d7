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
use super::vector_places::{Places, ending};
use crate::limits::{APPEND_PATIENCE, MAPPED_BYTES, UNPLACED_VECTOR_BYTES};
use crate::store::{Folder, MAY_MAP, lock_within};

pub(super) const FOLDER: &str = "vectors";

/// The bytes of a record's CRC and length, and of its digest and its count of vectors.
const FRAME_BYTES: usize = 8;
const HEADING_BYTES: usize = 12;

/// While one record is compared, the one this far ahead is fetched from memory.
const LOOK_AHEAD: usize = 8;

/// As much of the file as has been read.
#[derive(Default)]
pub(super) struct VectorFile {
    pub(super) model: String,
    /// Whether its process ends soon. It then checks a record when it uses it, and not all of them first.
    pub(super) is_brief: bool,
    /// How much of the file has been read, and the [`ending`] of that.
    offset: u64,
    ending: [u8; 32],
    /// The start of a large file.
    mapped: Option<Mapped>,
    /// The records after those, and where each is.
    bytes: Vec<u8>,
    passages: HashMap<u64, Range<usize>, BuildHasherDefault<AsItIs>>,
}

struct Mapped {
    map: Guarded,
    places: Places,
    /// Whether each record has passed its checksum.
    is_checked: bool,
    /// Whether the next process would be glad of the places.
    is_unsaved: bool,
}

impl Mapped {
    /// Goes through the whole of `map`, as far as its records are sound.
    fn checked(map: Guarded, is_unsaved: bool) -> Self {
        let mut records = Vec::new();
        let mut end = 0;
        while let Some((digest, record)) = sound_record(&map.bytes()[end..]) {
            records.push((digest, end));
            end += record.len();
        }
        Self {
            places: Places::new(&records, &map.bytes()[..end]),
            map,
            is_checked: true,
            is_unsaved,
        }
    }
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
        self.record(digest).map(vectors_in)
    }

    /// The same for each of many. They are all over the file, so each is asked for before it is needed.
    pub(super) fn many(&self, digests: &[u64]) -> impl Iterator<Item = Option<&[u8]>> {
        if let Some(mapped) = &self.mapped {
            mapped.places.prefetch(digests);
        }
        let guesses: Vec<_> = digests.iter().map(|it| self.guess(*it)).collect();
        let mut usual_length = 0;
        digests.iter().enumerate().map(move |(at, &digest)| {
            let ahead = guesses.get(at + LOOK_AHEAD);
            let ahead = ahead.and_then(|bytes| bytes.get(..usual_length));
            relive_embed::prefetch(ahead.unwrap_or_default());
            let record = self.confirm(guesses[at], digest);
            let record = record.or_else(|| self.record(digest))?;
            usual_length = record.len();
            Some(vectors_in(record))
        })
    }

    /// Bytes that most likely start with the record of `digest`. None of them is read.
    #[inline]
    fn guess(&self, digest: u64) -> &[u8] {
        let in_map = |mapped: &Mapped| mapped.places.likeliest(digest);
        match self.mapped.as_ref().and_then(in_map) {
            Some(offset) => self.mapped_from(offset),
            None => (self.passages.get(&digest)).map_or(&[], |place| &self.bytes[place.clone()]),
        }
    }

    #[inline]
    fn mapped_from(&self, offset: usize) -> &[u8] {
        let all = self.mapped.as_ref().map(|mapped| mapped.map.bytes());
        all.and_then(|all| all.get(offset..)).unwrap_or_default()
    }

    /// The record that `bytes` start with, if it is that of `digest`.
    #[inline]
    fn confirm<'b>(&self, bytes: &'b [u8], digest: u64) -> Option<&'b [u8]> {
        let (owner, record) = match &self.mapped {
            Some(mapped) if !mapped.is_checked => sound_record(bytes)?,
            _ => first_record(bytes)?,
        };
        (owner == digest).then_some(record)
    }

    /// The whole record of the text with this digest.
    pub(super) fn record(&self, digest: u64) -> Option<&[u8]> {
        if let Some(place) = self.passages.get(&digest) {
            return Some(&self.bytes[place.clone()]);
        }
        let mut offsets = self.mapped.as_ref()?.places.of(digest);
        offsets.find_map(|offset| self.confirm(self.mapped_from(offset), digest))
    }

    /// The places of its records, once, if they should be saved.
    pub(super) fn take_unsaved_places(&mut self) -> Option<&Places> {
        let mapped = self.mapped.as_mut()?;
        std::mem::take(&mut mapped.is_unsaved).then_some(&mapped.places)
    }

    /// Reads what has been appended to its file in `cache`.
    pub(super) fn catch_up(&mut self, cache: &Path) -> io::Result<()> {
        let mut file = File::open(cache.join(FOLDER).join(&self.model))?;
        self.read_on(&mut file, Some(cache))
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

    /// Stops before a record that is damaged, or still being written. Places are looked for in `cache`.
    fn read_on(&mut self, file: &mut File, cache: Option<&Path>) -> io::Result<()> {
        if !self.has_read_from(file) {
            self.offset = 0;
        }
        // What is mapped goes with its file, if another program has written over that.
        let is_lost = |mapped: &Mapped| self.offset == 0 || mapped.map.is_cut();
        if self.mapped.as_ref().is_some_and(is_lost) {
            self.offset = 0;
            self.mapped = None;
            self.bytes.clear();
            self.passages.clear();
        }
        if self.mapped.is_none()
            && self.bytes.is_empty()
            && MAY_MAP
            && file.metadata()?.len() >= MAPPED_BYTES
        {
            self.map(file, cache.filter(|_| self.is_brief))?;
        }
        let start = self.bytes.len();
        file.seek(SeekFrom::Start(self.offset))?;
        file.read_to_end(&mut self.bytes)?;
        let end = self.index_from(start);
        if end > start {
            self.offset += (end - start) as u64;
            self.ending = ending(&self.bytes);
        }
        if self.should_map_anew() && self.map(file, None).is_ok() {
            self.bytes = Vec::new();
            self.passages = HashMap::default();
        }
        Ok(())
    }

    /// Whether so much has been added that it pays to go through the whole file again. Records that the
    /// file lacks would be lost by that.
    fn should_map_anew(&self) -> bool {
        let covered = self.mapped.as_ref().map_or(0, |it| it.places.covered());
        let is_all_in_file = self.offset == (covered + self.bytes.len()) as u64;
        let has_grown = self.bytes.len() > UNPLACED_VECTOR_BYTES.max(covered / 8);
        MAY_MAP && is_all_in_file && has_grown
    }

    fn map(&mut self, file: &File, cache: Option<&Path>) -> io::Result<()> {
        let map = Guarded::new(file)?;
        let length = map.bytes().len();
        let saved = cache.and_then(|cache| Places::load(cache, map.bytes()));
        let is_recent = |places: &Places| length - places.covered() <= UNPLACED_VECTOR_BYTES;
        let mapped = match saved.filter(is_recent) {
            Some(places) => Mapped {
                map,
                places,
                is_checked: false,
                is_unsaved: false,
            },
            None => Mapped::checked(map, cache.is_some() && length > UNPLACED_VECTOR_BYTES),
        };
        let covered = &mapped.map.bytes()[..mapped.places.covered()];
        self.offset = covered.len() as u64;
        self.ending = ending(covered);
        self.mapped = Some(mapped);
        Ok(())
    }

    /// Notes the sound records from `at` on, drops what follows them, and gives their end.
    fn index_from(&mut self, mut at: usize) -> usize {
        while let Some((digest, record)) = sound_record(&self.bytes[at..]) {
            self.passages.insert(digest, at..at + record.len());
            at += record.len();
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
        let appended = self.append_locked(records, &mut file);
        // Closing it would not end the lock, if it has been mapped meanwhile.
        file.unlock()?;
        appended
    }

    fn append_locked(&mut self, records: &[u8], file: &mut File) -> io::Result<()> {
        self.read_on(file, None)?;
        file.set_len(self.offset)?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(records)?;
        self.read_on(file, None)
    }
}

/// The digest and the bytes of the record that `bytes` start with, unchecked.
#[inline]
fn first_record(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (length, body) = bytes.get(size_of::<u32>()..)?.split_first_chunk()?;
    let length = u32::from_le_bytes(*length) as usize;
    let digest = u64::from_le_bytes(*body.first_chunk()?);
    let record = bytes.get(..FRAME_BYTES + length)?;
    (length >= HEADING_BYTES).then_some((digest, record))
}

/// The same, if it passes its checksum.
fn sound_record(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (digest, record) = first_record(bytes)?;
    let crc = u32::from_le_bytes(*record.first_chunk()?);
    (crc == crc32fast::hash(&record[FRAME_BYTES..])).then_some((digest, record))
}

fn vectors_in(record: &[u8]) -> &[u8] {
    &record[FRAME_BYTES + HEADING_BYTES..]
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    const DIGESTS: u64 = 40;

    /// Some share their slot and their top bits.
    fn digest(number: u64) -> u64 {
        (number / 3).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ (number % 3) << 33
    }

    fn add(cache: &Path, numbers: Range<u64>) {
        let mut file = VectorFile::new("model");
        for number in numbers {
            let vector = Vector::new(&[1.0, number as f32 / 127.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
            file.add(digest(number), &[vector], Folder::open(cache).ok());
        }
        let other = File::open(cache.join("vectors/model")).unwrap();
        assert!(file.mapped.is_some() && other.try_lock().is_ok());
    }

    /// Each number whose own vector a brief process finds, and whether it had the places.
    fn found_briefly(cache: &Path) -> (Vec<u64>, bool) {
        let mut file = VectorFile::new("model");
        file.is_brief = true;
        file.catch_up(cache).unwrap();
        if let Some(places) = file.take_unsaved_places() {
            places.save(&Folder::open(cache).unwrap()).unwrap();
        }
        let digests: Vec<_> = (0..2 * DIGESTS).map(digest).collect();
        let mut found = Vec::new();
        for (number, vectors) in (0..).zip(file.many(&digests)) {
            assert_eq!(vectors, file.vectors(digest(number)));
            if let Some(vectors) = vectors {
                assert_eq!(u64::from(vectors[5]), number);
                found.push(number);
            }
        }
        (found, !file.mapped.unwrap().is_checked)
    }

    fn flip(path: &Path, at: usize) {
        let mut bytes = fs::read(path).unwrap();
        bytes[at] ^= 1;
        fs::write(path, bytes).unwrap();
    }

    #[test]
    fn saved_places_serve_while_they_fit_the_file_and_never_give_a_damaged_vector() {
        let folder = tempfile::tempdir().unwrap();
        let cache = folder.path();
        let up_to = |end| Vec::from_iter(0..end);
        add(cache, 0..DIGESTS);
        assert_eq!(found_briefly(cache), (up_to(DIGESTS), false));
        assert_eq!(found_briefly(cache), (up_to(DIGESTS), true));
        add(cache, DIGESTS..DIGESTS + 2);
        assert_eq!(found_briefly(cache), (up_to(DIGESTS + 2), true));
        add(cache, DIGESTS + 2..2 * DIGESTS);
        assert_eq!(found_briefly(cache), (up_to(2 * DIGESTS), false));

        flip(&cache.join("vector-places"), 100);
        assert_eq!(found_briefly(cache), (up_to(2 * DIGESTS), false));
        flip(&cache.join("vectors/model"), 25);
        assert_eq!(found_briefly(cache), (Vec::from_iter(1..2 * DIGESTS), true));
        fs::remove_file(cache.join("vectors/model")).unwrap();
        add(cache, 1..DIGESTS);
        assert_eq!(found_briefly(cache), (Vec::from_iter(1..DIGESTS), false));
    }
}
