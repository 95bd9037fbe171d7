//! The fold of search: which documents there are, when each was live, and the totals that BM25
//! needs at any position.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use relive_log::Seq;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Ordinal};
use super::keys::Keys;
use super::language::Tongue;
use crate::error::Result;
use crate::model::{Change, Key, Kind, Stored};
use crate::store::{LazyMap, LazyTable, Projection};
use crate::text::digest;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Corpus {
    pub(super) entries: LazyTable<Entry>,
    keys: Keys,
    pub(super) groups: IndexSet<String>,
    totals: BTreeMap<Kind, LazyMap<Seq, Totals>>,
    /// How many entities or notes each group has had.
    pub(super) counts: Counts,
    /// A digest of each passage of each document.
    pub(super) passages: LazyTable<u64>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub(super) documents: u64,
    pub(super) length: u64,
}

impl Totals {
    fn add(&mut self, entry: &Entry) {
        self.documents += 1;
        self.length += u64::from(entry.length);
    }

    fn remove(&mut self, entry: &Entry) {
        self.documents -= 1;
        self.length -= u64::from(entry.length);
    }
}

type Counts = BTreeMap<(Kind, u32), LazyMap<Seq, u32>>;

fn recount(counts: &mut Counts, entry: &Entry, seq: Seq, change: i32) {
    if matches!(entry.kind, Kind::Entity | Kind::Note) {
        let history = counts.entry((entry.kind, entry.group)).or_default();
        let before = history.last_until(&seq).map_or(0, |(_, count)| *count);
        *history.get_or_default(seq) = before.saturating_add_signed(change);
    }
}

impl Projection for Corpus {
    const NAME: &str = "corpus";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        let Some(version) = event.version()? else {
            return Ok(());
        };
        let seq = event.header.seq;
        let key = version.thing.key();
        let kind = key.kind();
        let document = if version.is_live() {
            version.thing.document()
        } else {
            None
        };
        let earlier = match version.change {
            Change::Created => None,
            _ => self.keys.latest(&key),
        };
        let earlier = earlier.map(|ordinal| self.entries.at(ordinal));
        let replaced = earlier.filter(|entry| entry.until == Seq(0));
        if replaced.is_none() && document.is_none() {
            return Ok(());
        }
        let history = self.totals.entry(kind).or_default();
        let mut totals = history
            .last_until(&seq)
            .map(|(_, totals)| *totals)
            .unwrap_or_default();
        if let Some(mut entry) = replaced {
            entry.until = seq;
            self.entries.set(entry.ordinal as usize, &entry);
            totals.remove(&entry);
            recount(&mut self.counts, &entry, seq, -1);
        }
        if let Some(document) = document {
            let ordinal = self.entries.len() as Ordinal;
            self.keys.push(&key);
            let group = match self.groups.get_index_of(&*document.group) {
                Some(known) => known,
                None => self.groups.insert_full(document.group.to_string()).0,
            };
            let first_passage = self.passages.len();
            let passages = version.thing.passages();
            for passage in &passages {
                self.passages.push(&digest([passage]));
            }
            let entry = Entry {
                seq,
                until: Seq(0),
                first_passage: first_passage as u32,
                passages: (self.passages.len() - first_passage) as u32,
                length: document.length(),
                group: group as u32,
                ordinal,
                kind,
                tongue: passages
                    .first()
                    .map_or(Tongue::Unknown, |it| Tongue::of(it)),
            };
            totals.add(&entry);
            recount(&mut self.counts, &entry, seq, 1);
            self.entries.push(&entry);
        }
        history.get_or_insert(seq, totals);
        Ok(())
    }
}

impl Corpus {
    pub(super) fn key(&self, entry: &Entry) -> Key {
        self.keys.get(entry.ordinal as usize)
    }

    /// The digests of its passages.
    pub(super) fn passages_of(&self, entry: &Entry) -> impl Iterator<Item = u64> + use<'_> {
        self.passages.range(entry.passage_places())
    }

    /// The document of the version at `seq`, if that has one.
    pub(super) fn entry_at(&self, seq: Seq) -> Option<Entry> {
        let last = self.entries.at(self.written(seq).checked_sub(1)?);
        (last.seq == seq).then_some(last)
    }

    /// How many documents had been written by `position`, live or not.
    pub(super) fn written(&self, position: Seq) -> usize {
        self.entries.partition_point(|entry| entry.seq <= position)
    }

    pub(super) fn totals(&self, kinds: &[Kind], position: Seq) -> Totals {
        let mut sum = Totals::default();
        for (kind, history) in &self.totals {
            if !kinds.contains(kind) {
                continue;
            }
            if let Some((_, totals)) = history.last_until(&position) {
                sum.documents += totals.documents;
                sum.length += totals.length;
            }
        }
        sum
    }
}
