//! Following a thing through renames, and telling apart the things that have had one key.
//!
//! A rename is a pair of neighbouring versions for the entity, and one for each of its relations: the end of the old key, and
//! then the start of the new.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::de::IgnoredAny;

use crate::graph::RENAME_CAUSE;
use crate::{Change, Key, Result, Seq, Subject, Version, View};

/// The versions that a thing has under one key, with none of another thing between them.
#[derive(Debug, Clone)]
pub(crate) struct Stay {
    pub(crate) key: Key,
    pub(crate) versions: Vec<Seq>,
    /// The version under that key before them, or 0.
    pub(crate) previous: Seq,
    /// The one after them.
    pub(crate) next: Option<Seq>,
}

impl Stay {
    /// That of a thing which never changes its key.
    fn whole(key: &Key) -> Self {
        Self { key: key.clone(), versions: Vec::new(), previous: Seq(0), next: None }
    }

    pub(crate) fn last(&self) -> Seq {
        self.versions.last().copied().unwrap_or_default()
    }

    /// Whether `seq` is after the thing that had the key before, and before the one that takes it.
    pub(crate) fn spans(&self, seq: Seq) -> bool {
        self.previous < seq && self.next.is_none_or(|next| seq < next)
    }
}

/// One thing's stays, oldest first.
pub(crate) type Life = Vec<Stay>;

fn is_moved<T>(version: &Version<T>) -> bool {
    version.triggered_by.as_ref().is_some_and(|it| it.starts_with(RENAME_CAUSE))
}

impl View<'_> {
    /// The key of the version at `seq`, unless a salvage has lost it.
    fn key_at(&self, seq: Seq) -> Result<Option<Key>> {
        match (Seq(1)..=self.position()).contains(&seq) {
            true => self.read(seq, |event| Ok(event.version()?.map(|version| version.thing.key()))),
            false => Ok(None),
        }
    }

    /// The key that the thing had before, if the version at `seq` gives it a new one.
    pub(crate) fn moved_from(&self, seq: Seq) -> Result<Option<Key>> {
        let version = self.load::<Version<IgnoredAny>>(seq)?;
        match &version.change {
            Change::RenamedFrom { id } => Ok(Some(Key::Entity(id.as_str().into()))),
            Change::Created if is_moved(&version) => self.key_at(seq.previous()),
            _ => Ok(None),
        }
    }

    /// The key under which the thing goes on, if the version at `seq` ends its old one.
    pub fn moved_to(&self, seq: Seq) -> Result<Option<Key>> {
        let version = self.load::<Version<IgnoredAny>>(seq)?;
        match &version.change {
            Change::RenamedTo { id } => Ok(Some(Key::Entity(id.as_str().into()))),
            Change::Deleted { .. } if is_moved(&version) => self.key_at(seq.next()),
            _ => Ok(None),
        }
    }

    /// The same thing's version before the one at `seq`. A deleted entity is the same one if a revert brings it back, or if it
    /// returns as it was, as in a checkout.
    fn earlier(&self, key: &Key, seq: Seq) -> Result<Option<(Key, Seq)>> {
        let version = self.load::<Version<IgnoredAny>>(seq)?;
        if let Some(former) = self.moved_from(seq)? {
            return Ok(self.change_before(&former, seq)?.map(|last| (former, last)));
        } else if let Some(deletion) = version.resumes.filter(|deletion| *deletion < seq) {
            return Ok(self.key_at(deletion)?.map(|key| (key, deletion)));
        }
        let Some(last) = self.change_before(key, seq)? else { return Ok(None) };
        let is_same = version.change != Change::Created
            || (self.moved_to(last)?.is_none() && (key.subject() != Subject::Entity || self.is_return(key, seq)?));
        Ok(is_same.then(|| (key.clone(), last)))
    }

    /// Whether the version at `seq` creates a thing just as it was when it last had `key`.
    fn is_return(&self, key: &Key, seq: Seq) -> Result<bool> {
        let last = self.change_before(key, seq)?.map(|end| self.change_before(key, end)).transpose()?.flatten();
        let (Some(last), version) = (last, self.version(seq)?) else { return Ok(false) };
        let is_plain = version.change == Change::Created && version.resumes.is_none() && !is_moved(&version);
        Ok(is_plain && self.version(last)?.thing == version.thing)
    }

    /// Like [`View::changes`], but going back through each rename to the earlier keys of the same thing. It leaves out another
    /// thing that had `key` and was renamed.
    pub(crate) fn lineage(&self, key: &Key) -> Result<Vec<(Key, Seq)>> {
        let (mut lineage, mut next) = (Vec::new(), self.last_change(key)?.map(|(seq, _)| (key.clone(), seq)));
        while let Some((name, seq)) = next {
            next = self.earlier(&name, seq)?;
            if next.is_none()
                && name == *key
                && let Some(last) = self.change_before(key, seq)?
                && (self.moved_to(last)?.is_none() || self.is_return(key, seq)?)
            {
                next = Some((key.clone(), last));
            }
            // A rename shows once, under the new key.
            if lineage.last().is_none_or(|(later, _)| *later == name) || self.moved_to(seq)?.is_none() {
                lineage.push((name, seq));
            }
        }
        lineage.reverse();
        Ok(lineage)
    }

    /// Each thing that has had `key`, or any key of a thing that has, and so on.
    pub(crate) fn lives(&self, key: &Key) -> Result<Vec<Life>> {
        if !matches!(key.subject(), Subject::Entity | Subject::Relation) {
            return Ok(vec![vec![Stay::whole(key)]]);
        }
        let (mut versions, mut keys, mut unread) = (BTreeMap::new(), HashSet::from([key.clone()]), vec![key.clone()]);
        while let Some(key) = unread.pop() {
            let seqs = self.changes(&key)?;
            for (at, &seq) in seqs.iter().enumerate() {
                let earlier = self.earlier(&key, seq)?;
                let others = earlier.as_ref().map(|(key, _)| key.clone()).into_iter().chain(self.moved_to(seq)?);
                unread.extend(others.filter(|other| keys.insert(other.clone())));
                let (previous, next) = (seqs[..at].last().copied().unwrap_or_default(), seqs.get(at + 1).copied());
                let stay = Stay { key: key.clone(), versions: vec![seq], previous, next };
                versions.insert(seq, (stay, earlier.map(|(_, seq)| seq)));
            }
        }
        // Each life is found by its last version so far.
        let (mut lives, mut ends) = (Vec::<Life>::new(), HashMap::new());
        for (seq, (stay, earlier)) in versions {
            let at = earlier.and_then(|earlier| ends.remove(&earlier)).unwrap_or(lives.len());
            lives.extend((at == lives.len()).then(Life::new));
            ends.insert(seq, at);
            match lives[at].last_mut().filter(|last| last.next == Some(seq)) {
                Some(last) => {
                    last.versions.push(seq);
                    last.next = stay.next;
                }
                None => lives[at].push(stay),
            }
        }
        Ok(lives)
    }

    /// The stays of all that a person means by `key`: what has it, what was deleted under it, and what was renamed from it
    /// unless another thing has taken it since.
    pub(crate) fn meant_by(&self, key: &Key) -> Result<Vec<Stay>> {
        let mut stays = Vec::new();
        for life in self.lives(key)? {
            let mut is_meant = life.last().is_some_and(|last| last.key == *key);
            for stay in life.iter().filter(|stay| stay.key == *key) {
                is_meant |= stay.next.map_or(Ok(true), |next| self.is_return(key, next))?;
            }
            stays.extend(life.into_iter().filter(|_| is_meant));
        }
        stays.sort_by_key(Stay::last);
        Ok(stays)
    }
}
