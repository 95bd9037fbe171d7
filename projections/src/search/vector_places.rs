//! Where each record is in a file of vectors: a hash table that is used as the bytes that it is.
//!
//! A process that ends soon finds it in `cache/vector-places`, and so need not go through the file:
//!
//! ```text
//! crc u32 | bytes covered u64 | the last 32 of those | each slot, u64
//! ```
//!
//! A slot is empty, or has the top of a digest above one more than an offset. It is a hint: the record
//! itself says whose it is.

use std::fs::File;
use std::hint::select_unpredictable;
use std::io;
use std::path::Path;

use tantivy::directory::OwnedBytes;

use crate::store::{Folder, contents};

const NAME: &str = "vector-places";

const CRC_BYTES: usize = 4;
const ENDING_AT: usize = CRC_BYTES + 8;
const SLOTS_AT: usize = ENDING_AT + 32;

const NEAR_SLOTS: usize = 8;

const OFFSET_BITS: u32 = 40;
const OFFSET_MASK: u64 = (1 << OFFSET_BITS) - 1;

pub(super) struct Places(OwnedBytes);

/// The slots in which `digest` may be, in the order in which they are tried.
#[inline]
fn probes(digest: u64, slots: usize) -> impl Iterator<Item = usize> {
    let first = ((u64::from(digest as u32) * slots as u64) >> u32::BITS) as usize;
    (first..slots).chain(0..first)
}

impl Places {
    /// `records` has the digest and the offset of each record in `covered`, the start of a file.
    pub(super) fn new(records: &[(u64, usize)], covered: &[u8]) -> Self {
        let count = 2 * records.len() + 1;
        let mut bytes = vec![0; CRC_BYTES];
        bytes.extend((covered.len() as u64).to_le_bytes());
        bytes.extend(ending(covered));
        bytes.resize(SLOTS_AT + 8 * count, 0);
        let slots = bytes[SLOTS_AT..].as_chunks_mut().0;
        for &(digest, offset) in records {
            let free = probes(digest, count).find(|at| slots[*at] == [0; 8]);
            let slot = digest & !OFFSET_MASK | (offset as u64 + 1);
            slots[free.expect("half of the slots stay free")] = slot.to_le_bytes();
        }
        let crc = crc32fast::hash(&bytes[CRC_BYTES..]);
        bytes[..CRC_BYTES].copy_from_slice(&crc.to_le_bytes());
        Self(OwnedBytes::new(bytes))
    }

    /// Those that are saved in `cache`, if they are of the start of `file`.
    pub(super) fn load(cache: &Path, file: &[u8]) -> Option<Self> {
        let places = Self(File::open(cache.join(NAME)).and_then(contents).ok()?);
        let (crc, rest) = places.0.split_first_chunk()?;
        let saved_ending = places.0.get(ENDING_AT..SLOTS_AT)?;
        let is_sound = u32::from_le_bytes(*crc) == crc32fast::hash(rest);
        let is_of_file = ending(file.get(..places.covered())?) == saved_ending;
        (is_sound && is_of_file).then_some(places)
    }

    pub(super) fn save(&self, cache: &Folder) -> io::Result<()> {
        cache.replace(NAME, &self.0)
    }

    /// How much of the file they are of.
    pub(super) fn covered(&self) -> usize {
        u64::from_le_bytes(self.0[CRC_BYTES..].as_chunks().0[0]) as usize
    }

    #[inline]
    fn slots(&self) -> &[[u8; 8]] {
        self.0[SLOTS_AT..].as_chunks().0
    }

    /// Asks for the slots of `digests` from memory.
    pub(super) fn prefetch(&self, digests: &[u64]) {
        let slots = self.slots();
        for digest in digests {
            if let Some(first) = probes(*digest, slots.len()).next() {
                relive_embed::prefetch(&slots[first]);
                relive_embed::prefetch(&slots[(first + NEAR_SLOTS).min(slots.len()) - 1]);
            }
        }
    }

    /// The first of [`Places::of`], if that is in a near slot. It takes no branch that depends on the table,
    /// since a processor cannot foresee those.
    #[inline]
    pub(super) fn likeliest(&self, digest: u64) -> Option<usize> {
        let slots = self.slots();
        let first = probes(digest, slots.len()).next()?;
        let mut found = 0;
        for slot in slots[first..].first_chunk::<NEAR_SLOTS>()?.iter().rev() {
            let slot = u64::from_le_bytes(*slot);
            found = select_unpredictable((slot ^ digest) & !OFFSET_MASK == 0, slot, found);
        }
        ((found & OFFSET_MASK) as usize).checked_sub(1)
    }

    /// Where the record with this digest may be. There is seldom more than one such place.
    #[inline]
    pub(super) fn of(&self, digest: u64) -> impl Iterator<Item = usize> {
        let slots = self.slots();
        let tried = probes(digest, slots.len()).map(|at| u64::from_le_bytes(slots[at]));
        let taken = tried.take_while(|slot| *slot != 0);
        let alike = taken.filter(move |slot| (slot ^ digest) & !OFFSET_MASK == 0);
        alike.map(|slot| ((slot - 1) & OFFSET_MASK) as usize)
    }
}

/// The last bytes of what has been read of a file. A file that lacks them is another.
pub(super) fn ending(bytes: &[u8]) -> [u8; 32] {
    bytes.last_chunk().copied().unwrap_or_default()
}
