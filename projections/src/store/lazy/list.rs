//! A list that can be added to without being decoded.

use std::ops::Deref;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use serde::ser::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Piece;

pub(crate) struct LazyList<T> {
    /// The first items, each encoded after the other, and their count.
    stored: Option<(usize, Piece)>,
    /// Those after them.
    added: Vec<T>,
    /// Both together, once they have been read.
    whole: OnceLock<Vec<T>>,
}

impl<T> Default for LazyList<T> {
    fn default() -> Self {
        Self {
            stored: None,
            added: Vec::new(),
            whole: OnceLock::new(),
        }
    }
}

impl<T> LazyList<T> {
    pub(crate) fn push(&mut self, item: T) {
        if let Some(whole) = self.whole.take() {
            self.stored = None;
            self.added = whole;
        }
        self.added.push(item);
    }

    pub(crate) fn len(&self) -> usize {
        self.stored.as_ref().map_or(0, |(count, _)| *count) + self.added.len()
    }
}

impl<T: Copy + DeserializeOwned> Deref for LazyList<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        let Some((count, stored)) = &self.stored else {
            return &self.added;
        };
        self.whole.get_or_init(|| {
            let mut items = postcard::Deserializer::from_bytes(stored);
            let mut whole = Vec::with_capacity(self.len());
            for _ in 0..*count {
                whole.push(T::deserialize(&mut items).expect("it was encoded from its items"));
            }
            whole.extend(&self.added);
            whole
        })
    }
}

impl<T: Serialize> Serialize for LazyList<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = self.stored.as_ref().map(|(_, stored)| stored.to_vec());
        let mut bytes = stored.unwrap_or_default();
        for item in &self.added {
            bytes = postcard::to_extend(item, bytes).map_err(S::Error::custom)?;
        }
        (self.len(), Piece::from(bytes)).serialize(serializer)
    }
}

impl<'de, T> Deserialize<'de> for LazyList<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self {
            stored: Some(Deserialize::deserialize(deserializer)?),
            ..Self::default()
        })
    }
}
