//! Following a thing through renames.
//!
//! A rename is a pair of neighbouring versions for the entity, and one for each of its relations: the end of the old key, and
//! then the start of the new.

use serde::de::IgnoredAny;

use crate::graph::RENAME_CAUSE;
use crate::history::REVERT_CAUSE;
use crate::{Change, Key, Result, Seq, Subject, Version, View};

/// What became of a thing after one of its versions.
pub(crate) struct Sequel {
    /// Its later versions, oldest first.
    pub(crate) versions: Vec<(Key, Seq)>,
    /// The last key that it had.
    pub(crate) key: Key,
    /// The version by which another thing took that key, after this one was deleted.
    pub(crate) successor: Option<Seq>,
}

fn is_caused_by<T>(version: &Version<T>, cause: &str) -> bool {
    version.triggered_by.as_ref().is_some_and(|it| it.starts_with(cause))
}

impl View<'_> {
    /// The key that the thing had before, if the version at `seq` gives it a new one.
    pub(crate) fn moved_from(&self, seq: Seq) -> Result<Option<Key>> {
        let version = self.load::<Version<IgnoredAny>>(seq)?;
        Ok(match &version.change {
            Change::RenamedFrom { id } => Some(Key::Entity(id.as_str().into())),
            Change::Created if is_caused_by(&version, RENAME_CAUSE) => Some(self.version(seq.previous())?.thing.key()),
            _ => None,
        })
    }

    /// The key under which the thing goes on, if the version at `seq` ends its old one.
    pub(crate) fn moved_to(&self, seq: Seq) -> Result<Option<Key>> {
        let version = self.load::<Version<IgnoredAny>>(seq)?;
        Ok(match &version.change {
            Change::RenamedTo { id } => Some(Key::Entity(id.as_str().into())),
            Change::Deleted { .. } if is_caused_by(&version, RENAME_CAUSE) => {
                Some(self.version(seq.next())?.thing.key())
            }
            _ => None,
        })
    }

    /// Like [`View::changes`], but going back through each rename to the earlier keys of the same thing.
    pub(crate) fn lineage(&self, key: &Key) -> Result<Vec<(Key, Seq)>> {
        let (mut lineage, mut key, mut seqs) = (Vec::new(), key.clone(), self.changes(key)?);
        while let Some(seq) = seqs.pop() {
            lineage.push((key.clone(), seq));
            if let Some(former) = self.moved_from(seq)? {
                (seqs, key) = (self.changes(&former)?, former);
                seqs.retain(|earlier| *earlier < seq.previous());
            }
        }
        lineage.reverse();
        Ok(lineage)
    }

    /// Follows forward the thing whose version under `key` is at `seq`.
    pub(crate) fn sequel(&self, key: &Key, mut seq: Seq) -> Result<Sequel> {
        let mut sequel = Sequel { versions: Vec::new(), key: key.clone(), successor: None };
        let mut seqs = self.changes(key)?;
        loop {
            seq = if let Some(key) = self.moved_to(seq)? {
                (seqs, sequel.key) = (self.changes(&key)?, key);
                seq.next()
            } else {
                match seqs.get(seqs.partition_point(|earlier| *earlier <= seq)) {
                    Some(&next) if self.is_same_thing(&sequel.key, next)? => next,
                    next => return Ok(Sequel { successor: next.copied(), ..sequel }),
                }
            };
            sequel.versions.push((sequel.key.clone(), seq));
        }
    }

    /// Whether the version at `seq` is of the thing that had `key` before. A deleted entity is the same one if a revert brings it
    /// back, or if it returns as it was, as in a checkout.
    pub(crate) fn is_same_thing(&self, key: &Key, seq: Seq) -> Result<bool> {
        let version = self.load::<Version<IgnoredAny>>(seq)?;
        if self.moved_from(seq)?.is_some() {
            return Ok(false);
        } else if version.change != Change::Created
            || key.subject() != Subject::Entity
            || is_caused_by(&version, REVERT_CAUSE)
        {
            return Ok(true);
        }
        let last = self.change_before(key, seq)?.map(|end| self.change_before(key, end)).transpose()?.flatten();
        last.map_or(Ok(false), |last| Ok(self.version(last)?.thing == self.version(seq)?.thing))
    }
}
