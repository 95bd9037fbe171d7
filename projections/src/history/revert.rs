//! Undoing some writes with new events, and leaving all others as they are.
//!
//! The writes are undone newest first, field by field. A field that still has the value that a write gave it gets back the
//! one before. A field that another write has since given a third value is a conflict.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Provenance;
use super::diff::{Difference, after, edits, shown};
use crate::graph::{self, EntityId};
use crate::{Change, Error, Event, Key, Result, Seq, Subject, Thing, View, fields, runs};

/// A field that every write sets, and so is never the reason for a conflict.
const STAMP: &str = "updatedAt";

/// Which writes to undo.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// Those of a run.
    Run(String),
    /// The one at this seq, with the rest of its tool call if it was one.
    Seq(Seq),
    /// Those of an agent, from this seq on.
    Agent(String, Seq),
}

impl Selection {
    fn versions(&self, view: &View<'_>) -> Result<Vec<Seq>> {
        match self {
            Self::Run(run) => Ok(runs::run(view, run)?.writes),
            Self::Seq(seq) => {
                let (end, start) = (view.at(*seq)?, view.commit_start(*seq)?);
                let is_call = *seq > Seq(0) && runs::step_of(view, *seq)?.is_some();
                let seqs: Vec<_> = end
                    .changed_since(start.previous())?
                    .into_iter()
                    .map(|it| it.1)
                    .filter(|it| is_call || it == seq)
                    .collect();
                let no_write = || {
                    Error::not_found(
                        format!("seq {seq} is no write"),
                        "`relive audit` lists the writes with their seqs",
                    )
                };
                Some(seqs).filter(|seqs| !seqs.is_empty()).ok_or_else(no_write)
            }
            Self::Agent(agent, since) => runs::writes_of_agent(view, agent, *since),
        }
    }

    fn cause(&self) -> String {
        match self {
            Self::Run(run) => format!("revert:run:{run}"),
            Self::Seq(seq) => format!("revert:seq:{seq}"),
            Self::Agent(agent, _) => format!("revert:agent:{agent}"),
        }
    }
}

/// A write that cannot be undone without losing another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Conflict {
    /// The thing's subject.
    pub kind: Subject,
    /// Its key, as it prints.
    pub id: String,
    /// The field, unless it is about the whole thing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// What is in the way.
    pub reason: String,
    /// The write that is in the way.
    #[serde(flatten)]
    pub by: Provenance,
}

/// One thing that a revert changes.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// `restored`, `brought back` or `removed`.
    pub action: &'static str,
    /// How it changes.
    #[serde(flatten)]
    pub difference: Difference,
}

/// What a revert would do.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// What can be undone.
    pub reverted: Vec<Undone>,
    /// What cannot.
    pub conflicts: Vec<Conflict>,
    /// The events that undo the former.
    #[serde(skip)]
    pub events: Vec<Event>,
}

/// Plans the revert of the selected writes, on the state at `view`.
pub fn plan(view: &View<'_>, selection: &Selection) -> Result<Plan> {
    let (mut selected, mut kept) = (BTreeSet::from_iter(selection.versions(view)?), Vec::new());
    loop {
        let mut undoing =
            Undoing { view, selected: &selected, wanted: BTreeMap::new(), conflicts: Vec::new(), stuck: Vec::new() };
        selected.iter().rev().try_for_each(|seq| undoing.undo(*seq))?;
        undoing.keep_edges_whole()?;
        // Half a rename would leave the entity under both ids, so one that is in conflict stays whole, edges and all.
        let stuck = undoing
            .stuck
            .iter()
            .filter(|(seq, _)| matches!(view.change(*seq), Ok(Change::RenamedFrom { .. } | Change::RenamedTo { .. })));
        let Some((seq, conflict)) = stuck.map(|(seq, at)| (*seq, undoing.conflicts[*at].clone())).next() else {
            undoing.conflicts.append(&mut kept);
            return undoing.finish(&selection.cause());
        };
        let commit = view.commit_start(seq)?..=view.commit_end(seq)?;
        selected.retain(|seq| !commit.contains(seq));
        kept.push(conflict);
    }
}

struct Undoing<'a, 's> {
    view: &'a View<'s>,
    selected: &'a BTreeSet<Seq>,
    /// What each thing that has been looked at is to become, and the earliest write of it that has been undone.
    wanted: BTreeMap<Key, (Option<Thing>, Seq)>,
    conflicts: Vec<Conflict>,
    /// The write that each conflict is about, and its place among them.
    stuck: Vec<(Seq, usize)>,
}

impl Undoing<'_, '_> {
    fn current(&self, key: &Key) -> Result<Option<Thing>> {
        self.wanted
            .get(key)
            .map_or_else(|| Ok(self.view.get(key)?.map(|found| found.thing)), |(thing, _)| Ok(thing.clone()))
    }

    /// Notes that the write at `seq` cannot be undone, because of the last other write to `other` (or to its `field`).
    fn conflict(&mut self, key: &Key, seq: Seq, field: Option<&str>, other: &Key, reason: &str) -> Result<()> {
        let (mut by, mut before) = (seq, fields::Fields::new());
        for change in self.view.changes(other)? {
            let now = after(self.view, change)?.as_ref().map(fields::of).unwrap_or_default();
            if !self.selected.contains(&change) && field.is_none_or(|field| now.get(field) != before.get(field)) {
                by = change;
            }
            before = now;
        }
        let (kind, id, field, by) =
            (key.subject(), key.to_string(), field.map(str::to_owned), Provenance::of(self.view, by)?);
        let conflict = Conflict { kind, id, field, reason: reason.into(), by };
        let at = self.conflicts.iter().position(|known| *known == conflict).unwrap_or(self.conflicts.len());
        self.conflicts.extend((at == self.conflicts.len()).then_some(conflict));
        self.stuck.push((seq, at));
        Ok(())
    }

    fn undo(&mut self, seq: Seq) -> Result<()> {
        let version = self.view.version(seq)?;
        let mut key = version.thing.key();
        let earlier = self.view.change_before(&key, seq)?.map(|seq| self.view.version(seq)).transpose()?;
        if version.expired && !key.subject().is_bookkeeping() {
            return self.conflict(&key, seq, None, &key, "that write is before the horizon");
        } else if version.erased || (key.subject().is_bookkeeping() && key.subject() != Subject::Receipt) {
            return Ok(());
        } else if earlier.as_ref().is_some_and(|it| it.erased)
            && !matches!(version.change, Change::Created | Change::RenamedFrom { .. })
        {
            return self.conflict(&key, seq, None, &key, "its earlier version has been erased, or has expired");
        }
        let (before, written) =
            (earlier.filter(|it| it.is_live()).map(|it| it.thing), version.is_live().then_some(version.thing));
        if before.is_some() && written.is_some() {
            key = self.renamed(key, seq)?;
        }
        let now = match (before, written, self.current(&key)?) {
            (before, written, now) if now == written || now == before => before,
            (Some(before), Some(written), Some(now)) => Some(self.merge(&key, seq, [&before, &written, &now])?),
            (None, ..) => {
                return self.conflict(
                    &key,
                    seq,
                    None,
                    &key,
                    "it has been changed since, and removing it would lose that",
                );
            }
            (_, None, _) => return self.conflict(&key, seq, None, &key, "another thing has taken its id since"),
            (.., None) => return self.conflict(&key, seq, None, &key, "it has been deleted since"),
        };
        self.wanted.insert(key, (now, seq));
        Ok(())
    }

    /// The key that the thing written at `seq` has now, if others have renamed it.
    fn renamed(&self, mut key: Key, mut seq: Seq) -> Result<Key> {
        while let Some(last) =
            self.view.changes(&key)?.pop().filter(|last| *last > seq && !self.selected.contains(last))
            && let Change::RenamedTo { id } = self.view.change(last)?
        {
            (key, seq) = (Key::Entity(id.as_str().into()), last);
        }
        Ok(key)
    }

    fn merge(&mut self, key: &Key, seq: Seq, [before, written, now]: [&Thing; 3]) -> Result<Thing> {
        let (mut merged, mut undone) = (fields::of(now), Vec::new());
        for edit in edits(&fields::of(before), &fields::of(written)).into_iter().filter(|edit| edit.field != STAMP) {
            match merged.get(&edit.field) {
                value if value == edit.after.as_ref() || value == edit.before.as_ref() => {
                    undone.push((edit.field, edit.before))
                }
                _ => self.conflict(key, seq, Some(&edit.field), key, "it has been given another value since")?,
            }
        }
        fields::apply(&mut merged, undone);
        now.with_fields(merged).map_err(|cause| Error::Undecodable { seq, cause })
    }

    /// A revert leaves no edge dangling that was not: an entity that others have linked to stays, and an edge whose end is
    /// gone does not come back.
    fn keep_edges_whole(&mut self) -> Result<()> {
        let entities = self.wanted.iter().filter_map(|(key, (thing, seq))| match key {
            Key::Entity(id) if thing.is_none() => Some((id.clone(), *seq)),
            _ => None,
        });
        for (id, seq) in entities.collect::<Vec<_>>() {
            let (key, existed) = (Key::Entity(id.clone()), self.view.at_any(self.view.commit_start(seq)?.previous())?);
            for edge in graph::links(self.view, &id)?.into_iter().map(|link| Key::from(link.triple)) {
                if self.view.version_of(&key)?.is_some()
                    && self.current(&edge)?.is_some()
                    && existed.version_of(&edge)?.is_none()
                {
                    self.conflict(&key, seq, None, &edge, &format!("it has been linked since: {edge}"))?;
                    self.wanted.remove(&key);
                }
            }
        }
        let edges = self.wanted.iter().filter_map(|(key, (thing, seq))| match key {
            Key::Relation(edge) if thing.is_some() => Some((key.clone(), [edge.from.clone(), edge.to.clone()], *seq)),
            _ => None,
        });
        for (key, ends, seq) in edges.collect::<Vec<(Key, [EntityId; 2], Seq)>>() {
            let existed = self.view.at_any(self.view.commit_start(seq)?.previous())?;
            for end in ends.map(Key::Entity) {
                if self.view.version_of(&key)?.is_none()
                    && self.current(&end)?.is_none()
                    && existed.version_of(&end)?.is_some()
                {
                    self.conflict(&key, seq, None, &end, &format!("its end {end} is gone"))?;
                    self.wanted.remove(&key);
                }
            }
        }
        Ok(())
    }

    fn finish(self, cause: &str) -> Result<Plan> {
        let mut plan = Plan { conflicts: self.conflicts, ..Plan::default() };
        for (key, (thing, _)) in self.wanted {
            let [before, after] = [self.view.get(&key)?.as_ref().map(|it| &it.thing), thing.as_ref()]
                .map(|it| it.map(shown).unwrap_or_default());
            let Some(version) = thing.map_or_else(|| self.view.remove(&key), |thing| self.view.put(thing))? else {
                continue;
            };
            let action = match version.change {
                Change::Created => "brought back",
                Change::Deleted { .. } => "removed",
                _ => "restored",
            };
            plan.reverted.extend(
                (!key.subject().is_bookkeeping())
                    .then(|| Undone { action, difference: Difference::new(&key, edits(&before, &after)) }),
            );
            plan.events.push(version.triggered_by(cause).into());
        }
        Ok(plan)
    }
}
