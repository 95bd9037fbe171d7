//! The index of versions: which version of each thing was in force when.

use relive_log::Seq;
use serde::{Deserialize, Serialize};

use super::{Guard, LazyMap, Versions, View};
use crate::error::Result;
use crate::model::{Key, Kind, Shelf, Thing, Version};

/// Gives the index of a shelf, folded up to a view.
pub(crate) type FindIndex = for<'s> fn(&View<'s>, Shelf) -> Result<Guard<'s, dyn VersionIndex>>;

/// What the projection of each shelf can say.
pub(crate) trait VersionIndex {
    /// The seq of the last event that touched `key`, and whether the thing exists after it.
    fn last_change(&self, key: &Key, position: Seq) -> Option<(Seq, bool)>;

    /// The seq of the first event after `seq` that touched `key`.
    fn next_change(&self, key: &Key, seq: Seq) -> Option<Seq>;

    /// The seqs of all the events that touched `key`. `None` if it has never had one.
    fn changes(&self, key: &Key, position: Seq) -> Option<Vec<Seq>>;

    /// Each thing of `kind` that exists, with the seq of its version.
    fn live(&self, kind: Kind, position: Seq) -> Vec<(Key, Seq)>;
}

/// The plainest index: each key's versions, in order of key.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Ledger(LazyMap<Key, Versions>);

impl Ledger {
    pub(crate) fn push(&mut self, seq: Seq, version: &Version<Thing>) {
        let versions = self.0.get_or_default(version.thing.key());
        versions.mark(seq, version.is_live());
    }

    pub(crate) fn version(&self, key: &Key, position: Seq) -> Option<Seq> {
        self.0.get(key)?.seq_at(position)
    }

    /// Every [named](Key::Named) key of `kind` whose id starts with `prefix`, each with its version
    /// if it exists.
    pub(crate) fn starting(
        &self,
        kind: Kind,
        prefix: &str,
        position: Seq,
    ) -> Vec<(Key, Option<Seq>)> {
        let is_wanted =
            |key: &Key| key.kind() == kind && key.name().is_some_and(|id| id.starts_with(prefix));
        self.0
            .range(kind.key(prefix)..)
            .take_while(|(key, _)| is_wanted(key))
            .map(|(key, versions)| (key.clone(), versions.seq_at(position)))
            .collect()
    }
}

impl VersionIndex for Ledger {
    fn last_change(&self, key: &Key, position: Seq) -> Option<(Seq, bool)> {
        self.0.get(key)?.last_change(position)
    }

    fn next_change(&self, key: &Key, seq: Seq) -> Option<Seq> {
        self.0.get(key)?.next_change(seq)
    }

    fn changes(&self, key: &Key, position: Seq) -> Option<Vec<Seq>> {
        Some(self.0.get(key)?.seqs(position))
    }

    fn live(&self, kind: Kind, position: Seq) -> Vec<(Key, Seq)> {
        self.0
            .iter()
            .filter(|(key, _)| key.kind() == kind)
            .filter_map(|(key, versions)| Some((key.clone(), versions.seq_at(position)?)))
            .collect()
    }
}
