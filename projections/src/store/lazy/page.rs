//! Some neighbouring entries of a map.

use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use serde::ser::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Piece;

pub(super) struct Page<E> {
    /// As the checkpoint has them, until they are changed.
    stored: Option<Piece>,
    entries: OnceLock<Vec<E>>,
}

impl<E> Page<E> {
    pub(super) fn new(entries: Vec<E>) -> Self {
        Self {
            stored: None,
            entries: entries.into(),
        }
    }
}

impl<E: DeserializeOwned> Page<E> {
    pub(super) fn entries(&self) -> &[E] {
        self.entries.get_or_init(|| {
            let decoded = self.stored.as_ref().and_then(Piece::decode);
            decoded.expect("a page was encoded from its entries")
        })
    }

    pub(super) fn entries_mut(&mut self) -> &mut Vec<E> {
        self.entries();
        self.stored = None;
        self.entries.get_mut().expect("they have just been decoded")
    }
}

impl<E: Serialize> Serialize for Page<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(stored) = &self.stored {
            return stored.serialize(serializer);
        }
        let entries = self.entries.get().map_or(&[][..], Vec::as_slice);
        serializer.serialize_bytes(&postcard::to_stdvec(entries).map_err(S::Error::custom)?)
    }
}

impl<'de, E> Deserialize<'de> for Page<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self {
            stored: Some(Piece::deserialize(deserializer)?),
            entries: OnceLock::new(),
        })
    }
}
