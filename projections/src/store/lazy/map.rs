//! An ordered map that only grows: a tree whose leaves are pages.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::iter;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::{Index, RangeBounds};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use super::page::Page;

/// Loading costs a little for each page, and a look-up then decodes one.
const PAGE_ENTRIES: usize = if cfg!(test) { 4 } else { 64 };

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "K: Ord + Deserialize<'de>"))]
pub(crate) struct LazyMap<K, V> {
    /// The one at place 0 has the lowest keys. The others are in no order.
    pages: Vec<Page<(K, V)>>,
    /// The first key of each other page, with its place.
    #[serde(deserialize_with = "read_sorted")]
    starts: BTreeMap<K, usize>,
}

/// To build a tree from all its entries is several times as fast as to insert each.
fn read_sorted<'de, K, D>(deserializer: D) -> Result<BTreeMap<K, usize>, D::Error>
where
    K: Ord + Deserialize<'de>,
    D: Deserializer<'de>,
{
    Ok(BTreeMap::from_iter(Vec::deserialize(deserializer)?))
}

impl<K, V> Default for LazyMap<K, V> {
    fn default() -> Self {
        Self {
            pages: vec![Page::new(Vec::new())],
            starts: BTreeMap::new(),
        }
    }
}

/// Where `key` is among `entries`, or else where it belongs.
fn search<K: Borrow<Q>, Q: Ord + ?Sized, V>(entries: &[(K, V)], key: &Q) -> Result<usize, usize> {
    entries.binary_search_by(|(other, _)| other.borrow().cmp(key))
}

impl<K: Ord + Clone + DeserializeOwned, V: DeserializeOwned> LazyMap<K, V> {
    /// The place of the page that has `key`, or would.
    fn place_of<Q: Ord + ?Sized>(&self, key: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        let mut earlier = self.starts.range((Unbounded, Included(key)));
        earlier.next_back().map_or(0, |(_, place)| *place)
    }

    pub(crate) fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let entries = self.pages[self.place_of(key)].entries();
        Some(&entries[search(entries, key).ok()?].1)
    }

    pub(crate) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        let place = self.place_of(key);
        let entries = self.pages[place].entries_mut();
        let at = search(entries, key).ok()?;
        Some(&mut entries[at].1)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.starts.is_empty() && self.pages[0].entries().is_empty()
    }

    pub(crate) fn contains_key(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    /// The value of `key`, which is `value` if it has had none.
    pub(crate) fn get_or_insert(&mut self, key: K, value: V) -> &mut V {
        let mut place = self.place_of(&key);
        let at = match search(self.pages[place].entries(), &key) {
            Ok(at) => at,
            Err(mut at) => {
                if self.pages[place].entries().len() >= PAGE_ENTRIES {
                    (place, at) = self.split(place, at, &key);
                }
                self.pages[place].entries_mut().insert(at, (key, value));
                at
            }
        };
        &mut self.pages[place].entries_mut()[at].1
    }

    pub(crate) fn get_or_default(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.get_or_insert(key, V::default())
    }

    /// Makes room for `key`, which belongs `at` this index of a full page, and says where it then does.
    fn split(&mut self, place: usize, at: usize, key: &K) -> (usize, usize) {
        let new_place = self.pages.len();
        let last_place = self.starts.values().next_back().copied().unwrap_or(0);
        // Keys that come in order leave their pages full.
        if place == last_place && at == PAGE_ENTRIES {
            self.starts.insert(key.clone(), new_place);
            self.pages.push(Page::new(Vec::new()));
            return (new_place, 0);
        }
        let half = PAGE_ENTRIES / 2;
        let later = self.pages[place].entries_mut().split_off(half);
        self.starts.insert(later[0].0.clone(), new_place);
        self.pages.push(Page::new(later));
        if at <= half {
            (place, at)
        } else {
            (new_place, at - half)
        }
    }

    pub(crate) fn range<R: RangeBounds<K>>(
        &self,
        keys: R,
    ) -> impl DoubleEndedIterator<Item = (&K, &V)> + use<'_, K, V, R> {
        let start = keys.start_bound().cloned();
        let end = keys.end_bound().cloned();
        let first = match &start {
            Included(key) | Excluded(key) => self.place_of(key),
            Unbounded => 0,
        };
        let begun = self.starts.range(keys).map(|(_, place)| *place);
        let later = begun.filter(move |place| *place != first);
        let pages = iter::once(first).chain(later);
        let entries = pages.flat_map(move |place| {
            between(self.pages[place].entries(), start.as_ref(), end.as_ref())
        });
        entries.map(|(key, value)| (key, value))
    }

    /// The last entry that is not after `key`.
    pub(crate) fn last_until(&self, key: &K) -> Option<(&K, &V)> {
        let entries = self.pages[self.place_of(key)].entries();
        let (key, value) = between(entries, Unbounded, Included(key)).last()?;
        Some((key, value))
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &V)> {
        self.range(..)
    }

    pub(crate) fn values(&self) -> impl DoubleEndedIterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }
}

fn between<'e, K: Ord, V>(entries: &'e [(K, V)], start: Bound<&K>, end: Bound<&K>) -> &'e [(K, V)] {
    let first = entries.partition_point(|(key, _)| !(start, Unbounded).contains(key));
    let rest = &entries[first..];
    &rest[..rest.partition_point(|(key, _)| (Unbounded, end).contains(key))]
}

impl<K: Ord + Clone + DeserializeOwned, V: DeserializeOwned> Index<K> for LazyMap<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        self.get(&key).expect("the key has been inserted")
    }
}
