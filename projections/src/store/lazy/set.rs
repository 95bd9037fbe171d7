//! An ordered set that only grows.

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::LazyMap;

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "T: Ord + Deserialize<'de>"))]
pub(crate) struct LazySet<T>(LazyMap<T, ()>);

impl<T> Default for LazySet<T> {
    fn default() -> Self {
        Self(LazyMap::default())
    }
}

impl<T: Ord + Clone + DeserializeOwned> LazySet<T> {
    pub(crate) fn insert(&mut self, item: T) {
        self.0.get_or_default(item);
    }

    pub(crate) fn contains(&self, item: &T) -> bool {
        self.0.contains_key(item)
    }

    pub(crate) fn range(&self, items: RangeInclusive<T>) -> impl DoubleEndedIterator<Item = &T> {
        self.0.range(items).map(|(item, ())| item)
    }
}

impl<T: Ord + Clone + DeserializeOwned> Extend<T> for LazySet<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        for item in items {
            self.insert(item);
        }
    }
}
