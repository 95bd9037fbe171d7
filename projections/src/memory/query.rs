//! All of memory at a view.

use super::{Entry, Record, Review, Switch};
use crate::store::MemoryShelf;
use crate::{Millis, Result, Subject, View};

/// Both layers, as one value. To write, change a copy and commit its [changes](Memory::changes).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Memory {
    /// Whether the agent is shown it.
    pub enabled: bool,
    /// The latest changed first.
    pub records: Vec<Record>,
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// What synthesis has done.
    pub review: Review,
    /// How many commits have changed it.
    pub revision: usize,
    /// When the last of them was.
    pub updated_at: Option<Millis>,
}

impl Memory {
    /// As it is at `view`.
    pub fn load(view: &View<'_>) -> Result<Self> {
        let (revision, last) = {
            let shelf = view.projection::<MemoryShelf>()?;
            let commits = shelf.commits(view.position());
            (commits.len(), commits.last().copied())
        };
        let (mut records, mut entries) =
            (view.all::<Record>(Subject::Memory)?, view.all::<Entry>(Subject::MemoryEntry)?);
        records.sort_by_key(|record| std::cmp::Reverse(record.seq));
        entries.sort_by(|a, b| (a.thing.created_at, &a.thing.id).cmp(&(b.thing.created_at, &b.thing.id)));
        Ok(Self {
            enabled: view.all::<Switch>(Subject::Setting)?.iter().all(|switch| switch.thing.enabled),
            records: records.into_iter().map(|found| found.thing).collect(),
            entries: entries.into_iter().map(|found| found.thing).collect(),
            review: view.all(Subject::Review)?.pop().map(|found| found.thing).unwrap_or_default(),
            revision,
            updated_at: last.map(|seq| view.time_of(seq)).transpose()?.map(Millis::from),
        })
    }

    /// The records that are neither archived nor expired.
    pub fn live_records(&self, now: Millis) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(move |record| !record.archived && record.is_current(now))
    }

    /// Whether synthesis has considered the turn with this name.
    pub fn has_reviewed(&self, turn: &str) -> bool {
        self.review.turns.contains(&crate::text::digest([turn]))
    }
}
