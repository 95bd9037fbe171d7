//! A part of a checkpoint that is kept as it is.

use std::cell::RefCell;
use std::ops::Deref;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tantivy::directory::OwnedBytes;

/// Bytes in postcard's encoding, whose checksum has passed.
#[derive(Clone)]
pub(crate) struct Piece(OwnedBytes);

thread_local! {
    /// The piece that is being decoded. serde has no other way to tell those within it whose they are.
    static WHOLE: RefCell<Option<OwnedBytes>> = const { RefCell::new(None) };
}

impl Piece {
    pub(crate) fn new(bytes: OwnedBytes) -> Self {
        Self(bytes)
    }

    /// The pieces within it share its bytes.
    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Option<T> {
        let outer = WHOLE.replace(Some(self.0.clone()));
        let decoded = postcard::from_bytes(&self.0).ok();
        WHOLE.set(outer);
        decoded
    }
}

impl From<Vec<u8>> for Piece {
    fn from(bytes: Vec<u8>) -> Self {
        Self(OwnedBytes::new(bytes))
    }
}

impl Default for Piece {
    fn default() -> Self {
        Self(OwnedBytes::empty())
    }
}

impl Deref for Piece {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for Piece {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Piece {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let part = <&[u8]>::deserialize(deserializer)?;
        let within = |whole: &Option<OwnedBytes>| {
            let whole = whole.as_ref()?;
            let start = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
            let end = start + part.len();
            (end <= whole.len()).then(|| Self(whole.slice(start..end)))
        };
        let piece = WHOLE.with_borrow(within);
        piece.ok_or_else(|| D::Error::custom("a piece is decoded as part of another"))
    }
}
