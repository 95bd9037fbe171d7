//! The keys of the corpus's documents. A hook loads the corpus, and looks at next to none of them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize, Serializer};

use super::entry::Ordinal;
use crate::model::Key;
use crate::store::{LazyTable, Piece};

/// Keys are looked up by going through them, the newest first, until that has cost this many passes over
/// them all. Then a table pays.
const SCANS: usize = 16;

#[derive(Default, Deserialize)]
pub(super) struct Keys {
    /// Each document's key, encoded, one after another.
    stored: Piece,
    /// Where each ends, in the two together.
    ends: LazyTable<u64>,
    /// The keys that follow those.
    #[serde(skip)]
    added: Vec<u8>,
    #[serde(skip)]
    compared: usize,
    /// The last document of each key.
    #[serde(skip)]
    latest: Option<HashMap<Box<[u8]>, Ordinal>>,
}

impl Serialize for Keys {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let all = Piece::from([&self.stored[..], &self.added].concat());
        (all, &self.ends).serialize(serializer)
    }
}

fn encoded(key: &Key) -> Vec<u8> {
    postcard::to_stdvec(key).expect("a key can be written to memory")
}

impl Keys {
    fn bytes_of(&self, ordinal: usize) -> &[u8] {
        let before = ordinal.checked_sub(1);
        let start = before.map_or(0, |before| self.ends.at(before)) as usize;
        let length = self.ends.at(ordinal) as usize - start;
        match start.checked_sub(self.stored.len()) {
            Some(start) => &self.added[start..][..length],
            None => &self.stored[start..][..length],
        }
    }

    pub(super) fn get(&self, ordinal: usize) -> Key {
        postcard::from_bytes(self.bytes_of(ordinal)).expect("it was encoded from a key")
    }

    /// Adds that of the next document.
    pub(super) fn push(&mut self, key: &Key) {
        let key = encoded(key);
        self.added.extend(&key);
        if let Some(latest) = &mut self.latest {
            latest.insert(key.into(), self.ends.len() as Ordinal);
        }
        let end = self.stored.len() + self.added.len();
        self.ends.push(&(end as u64));
    }

    /// The last document that has had `key`.
    pub(super) fn latest(&mut self, key: &Key) -> Option<usize> {
        let key = encoded(key);
        let count = self.ends.len();
        if self.latest.is_none() && self.compared < SCANS * count {
            let found = (0..count).rfind(|at| self.bytes_of(*at) == key);
            self.compared += count - found.unwrap_or(0);
            return found;
        }
        if self.latest.is_none() {
            let entries = (0..count).map(|at| (self.bytes_of(at).into(), at as Ordinal));
            self.latest = Some(entries.collect());
        }
        let ordinal = self.latest.as_ref()?.get(&key[..])?;
        Some(*ordinal as usize)
    }
}
