//! A projection's state in `cache/`. A checkpoint that is damaged, or is not of this log's history,
//! is ignored.
//!
//! The file is a CRC32 of the rest, then the stamp and the state in postcard's encoding. It is
//! never synced.

use std::fs::File;

use relive_log::{Head, Seq};
use serde::{Deserialize, Serialize};
use tantivy::directory::OwnedBytes;

use super::{Folder, Piece, Projection, Store, check_mapped_cache, contents, ends_soon};
use crate::error::{Error, Result};
use crate::limits::{BRIEF_CHECKPOINT_EVENTS, BYTES_SAVED_FOR_A_FOLD, CHECKPOINT_EVENTS};

/// Raise this when any projection's state, or the way that text is indexed, changes.
const LAYOUT: u32 = 9;

/// What a cached state was made from.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    layout: u32,
    program: String,
    /// The versions of Unicode that say what a letter and its case are, and how it is composed.
    unicode: [(u8, u8, u8); 2],
    pub(crate) head: Head,
    removal: Seq,
}

impl Stamp {
    pub(crate) fn new(store: &Store, seq: Seq, removal: Seq) -> Result<Self> {
        let program = env!("CARGO_PKG_VERSION").to_owned();
        Ok(Self {
            layout: LAYOUT,
            program,
            unicode: [
                char::UNICODE_VERSION,
                unicode_normalization::UNICODE_VERSION,
            ],
            head: store.log().head_at(seq)?,
            removal,
        })
    }

    /// Whether this program would make the same from this log.
    pub(crate) fn holds(&self, store: &Store, removal: Seq) -> bool {
        Self::new(store, self.head.seq, removal).is_ok_and(|stamp| stamp == *self)
    }
}

/// A checkpoint that there is.
#[derive(Clone, Copy, Default)]
pub(super) struct Saved {
    pub(super) seq: Seq,
    bytes: usize,
}

impl Saved {
    /// The position from which it is worth saving again. A larger state is saved less often.
    pub(super) fn due(self) -> Seq {
        let events = if ends_soon() {
            // Each of the many processes to come would fold these events anew.
            BRIEF_CHECKPOINT_EVENTS + self.bytes as u64 / BYTES_SAVED_FOR_A_FOLD
        } else {
            // Saving then takes a fixed share of the time spent writing.
            CHECKPOINT_EVENTS.max(self.seq.0 / 64)
        };
        Seq(self.seq.0 + events)
    }
}

pub(super) fn load<P: Projection>(store: &Store, removal: Seq) -> Option<(Saved, P)> {
    let file = File::open(store.cache()?.join(P::NAME)).ok()?;
    parse(store, removal, contents(file).ok()?)
}

fn parse<P: Projection>(store: &Store, removal: Seq, bytes: OwnedBytes) -> Option<(Saved, P)> {
    let (crc, rest) = bytes.split_first_chunk()?;
    if u32::from_le_bytes(*crc) != crc32fast::hash(rest) {
        return None;
    }
    let (stamp, rest) = postcard::take_from_bytes::<Stamp>(rest).ok()?;
    if !stamp.holds(store, removal) {
        return None;
    }
    let state = bytes.slice(bytes.len() - rest.len()..bytes.len());
    let mut state: P = Piece::new(state).decode()?;
    state.reindex();
    let saved = Saved {
        seq: stamp.head.seq,
        bytes: bytes.len(),
    };
    Some((saved, state))
}

fn file(store: &Store, seq: Seq, removal: Seq, state: &impl Serialize) -> Result<Vec<u8>> {
    let stamped = (Stamp::new(store, seq, removal)?, state);
    let mut bytes =
        postcard::to_extend(&stamped, vec![0; 4]).expect("a state can be written to memory");
    let crc = crc32fast::hash(&bytes[4..]);
    bytes[..4].copy_from_slice(&crc.to_le_bytes());
    Ok(bytes)
}

pub(super) fn save<P: Projection>(
    store: &Store,
    cache: &Folder,
    seq: Seq,
    removal: Seq,
    state: &P,
) -> Result<Saved> {
    let bytes = file(store, seq, removal, state)?;
    check_mapped_cache()?;
    if let Err(cause) = cache.replace(P::NAME, &bytes)
        && !store.has_dropped(cache)
    {
        let path = store.folder().join("cache").join(P::NAME);
        return Err(Error::io("write", path)(cause));
    }
    let bytes = bytes.len();
    Ok(Saved { seq, bytes })
}

/// Reads `bytes` as a whole file, and then as the state behind a sound stamp.
#[cfg(any(test, fuzzing))]
pub(super) fn fuzz<P: Projection>(store: &Store, bytes: &[u8]) {
    parse::<P>(store, Seq(0), OwnedBytes::new(bytes.to_vec()));
    let empty = file(store, Seq(0), Seq(0), &()).expect("seq 0 has a head");
    let stamped = [&empty[4..], bytes].concat();
    let crc = crc32fast::hash(&stamped).to_le_bytes();
    let whole = [&crc[..], &stamped].concat();
    parse::<P>(store, Seq(0), OwnedBytes::new(whole));
}
