//! Working out what each thing becomes in a revert.
//!
//! The writes are undone newest first, field by field. A field that still has the value that a write gave it gets back the
//! one before. A field that another write has since given a third value is a conflict. An entity's id counts as a field.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::diff::{Difference, after, edits, shown};
use super::{Conflict, Plan, Provenance, Undone};
use crate::graph::{self, Entity, EntityId, RENAME_CAUSE, Relation};
use crate::store::Sequel;
use crate::thing::Changeable;
use crate::{Change, Error, Event, Key, Result, Seq, Subject, Thing, Version, View, fields, notes, version};

/// A field that every write sets, and so is never the reason for a conflict.
const STAMP: &str = "updatedAt";

/// An entity or a relation, whatever its key: the seq of its last version.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ThingId(Seq);

pub(super) struct Undoing<'a, 's> {
    view: &'a View<'s>,
    selected: &'a BTreeSet<Seq>,
    /// What each thing that has been looked at is to become, and the earliest write of it that has been undone.
    wanted: BTreeMap<Key, (Option<Thing>, Seq)>,
    /// For each entity, the relations of it that have been wanted.
    linked: HashMap<EntityId, Vec<Key>>,
    /// The thing of each version from a selected one on.
    things: HashMap<Seq, ThingId>,
    /// The key that each thing has so far, and the version by which another took its last one.
    places: HashMap<ThingId, (Key, Option<Seq>)>,
    /// The thing that each key has been given to.
    holders: HashMap<Key, ThingId>,
    /// For each key that a thing gets back, the one that it has in the view, and the rename that has been undone.
    moved: BTreeMap<Key, (Key, Seq)>,
    pub(super) conflicts: Vec<Conflict>,
    /// The write that each conflict is about, and its place among them.
    pub(super) stuck: Vec<(Seq, usize)>,
}

impl<'a, 's> Undoing<'a, 's> {
    pub(super) fn new(view: &'a View<'s>, selected: &'a BTreeSet<Seq>) -> Result<Self> {
        let (mut things, mut places) = (HashMap::new(), HashMap::new());
        for &seq in selected {
            if !things.contains_key(&seq)
                && let key @ (Key::Entity(_) | Key::Relation(_)) = view.version(seq)?.thing.key()
            {
                let Sequel { versions, key, successor } = view.sequel(&key, seq)?;
                let thing = ThingId(versions.last().map_or(seq, |it| it.1));
                things.extend(versions.iter().map(|it| it.1).chain([seq]).map(|seq| (seq, thing)));
                places.insert(thing, (key, successor));
            }
        }
        let (wanted, linked, holders, moved, conflicts, stuck) = Default::default();
        Ok(Self { view, selected, wanted, linked, things, places, holders, moved, conflicts, stuck })
    }

    fn place(&mut self, thing: ThingId, key: &Key) {
        self.places.entry(thing).or_insert_with(|| (key.clone(), None)).0 = key.clone();
        self.holders.insert(key.clone(), thing);
    }

    /// Where the thing at `key` is in the view, if it has been moved from there, and the rename that was undone.
    fn origin(&self, key: &Key) -> Result<Option<(Key, Seq)>> {
        let Some((known, rename)) = self.moved.get(key) else { return Ok(None) };
        let is_same = self.view.version_of(known)?.map(ThingId) == self.holders.get(key).copied();
        Ok(is_same.then(|| (known.clone(), *rename)))
    }

    fn want(&mut self, key: Key, thing: Option<Thing>, seq: Seq) {
        if let Some(Thing::Relation(edge)) = &thing {
            [&edge.from, &edge.to]
                .into_iter()
                .for_each(|end| self.linked.entry(end.clone()).or_default().push(key.clone()));
        }
        self.wanted.insert(key, (thing, seq));
    }

    /// The relations that touch `id`, with what has been undone so far.
    fn edges(&self, id: &EntityId) -> Result<Vec<Relation>> {
        let mut keys: BTreeSet<_> = self.linked.get(id).into_iter().flatten().cloned().collect();
        keys.extend(graph::links(self.view, id)?.into_iter().map(|link| Key::from(link.triple)));
        let things = keys.iter().map(|key| self.current(key)).collect::<Result<Vec<_>>>()?;
        Ok(things
            .into_iter()
            .filter_map(|it| if let Some(Thing::Relation(edge)) = it { Some(edge) } else { None })
            .collect())
    }

    /// The key that the thing written at `seq` has, with what has been undone so far. `None` if another has taken its place.
    fn follow(&self, key: &Key, seq: Seq) -> Option<Key> {
        let Some((key, successor)) = self.things.get(&seq).map(|thing| &self.places[thing]) else {
            return Some(key.clone());
        };
        successor.is_none_or(|seq| self.selected.contains(&seq)).then(|| key.clone())
    }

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

    pub(super) fn undo(&mut self, seq: Seq) -> Result<()> {
        let version = self.view.version(seq)?;
        let mut key = version.thing.key();
        let earlier = self.view.change_before(&key, seq)?.map(|seq| self.view.version(seq)).transpose()?;
        if version.expired && !key.subject().is_bookkeeping() {
            return self.conflict(&key, seq, None, &key, "that write is before the horizon");
        } else if version.erased || (key.subject().is_bookkeeping() && key.subject() != Subject::Receipt) {
            return Ok(());
        } else if let Change::RenamedFrom { id } = &version.change {
            return self.undo_rename(seq, &key, id.as_str().into());
        } else if self.view.moved_to(seq)?.or(self.view.moved_from(seq)?).is_some() {
            return Ok(());
        } else if earlier.as_ref().is_some_and(|it| it.erased) && version.change != Change::Created {
            return self.conflict(&key, seq, None, &key, "its earlier version has been erased, or has expired");
        }
        let (mut before, mut written) =
            (earlier.filter(|it| it.is_live()).map(|it| it.thing), version.is_live().then_some(version.thing));
        if written.is_some() {
            key = match self.follow(&key, seq) {
                Some(key) => key,
                None if before.is_none() => return Ok(()),
                None => return self.conflict(&key, seq, None, &key, "it has been deleted since"),
            };
        }
        for thing in [&mut before, &mut written] {
            if let (Some(Thing::Relation(edge)), Key::Relation(now)) = (thing, &key) {
                (edge.from, edge.to) = (now.from.clone(), now.to.clone());
            }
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
        self.things.get(&seq).copied().filter(|_| now.is_some()).into_iter().for_each(|thing| self.place(thing, &key));
        self.want(key, now, seq);
        Ok(())
    }

    /// Gives the entity that was renamed to `key` at `seq` its `old` id, with the values and the relations that it has by now.
    fn undo_rename(&mut self, seq: Seq, key: &Key, old: EntityId) -> Result<()> {
        let (entity, id) = match self.follow(key, seq).map(|key| self.current(&key)).transpose()?.flatten() {
            Some(Thing::Entity(entity)) if entity.id == old => return Ok(()),
            Some(Thing::Entity(entity)) if Key::from(entity.id.clone()) == *key => (entity.clone(), entity.id),
            Some(_) => return self.conflict(key, seq, None, key, "it has been renamed again since"),
            None => return self.conflict(key, seq, None, key, "it has been deleted since"),
        };
        let edges = self.edges(&id)?;
        let mut moves = vec![(key.clone(), Thing::from(Entity { id: old.clone(), ..entity }))];
        moves.extend(edges.iter().map(|edge| (edge.triple().into(), edge.with_end_renamed(&id, &old).into())));
        for taken in moves.iter().map(|(_, thing)| thing.key()) {
            if self.current(&taken)?.is_some() {
                return self.conflict(&taken, seq, None, &taken, "another thing has taken its id since");
            }
        }
        for (from, thing) in moves {
            let known = self.moved.remove(&from).map_or(from.clone(), |(known, _)| known);
            self.moved.insert(thing.key(), (known, seq));
            let holder = self.holders.get(&from).copied().or(self.view.version_of(&from)?.map(ThingId));
            holder.into_iter().for_each(|holder| self.place(holder, &thing.key()));
            self.want(from, None, seq);
            self.want(thing.key(), Some(thing), seq);
        }
        Ok(())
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
    pub(super) fn keep_edges_whole(&mut self) -> Result<()> {
        let entities = self.wanted.iter().filter_map(|(key, (thing, seq))| match key {
            Key::Entity(id) if thing.is_none() => Some((id.clone(), *seq)),
            _ => None,
        });
        for (id, seq) in entities.collect::<Vec<_>>() {
            let (key, existed) = (Key::Entity(id.clone()), self.view.at_any(self.view.commit_start(seq)?.previous())?);
            for edge in self.edges(&id)?.iter().map(|edge| Key::from(edge.triple())) {
                let edge = self.origin(&edge)?.map_or(edge, |(known, _)| known);
                if let Some((known, rename)) = self.origin(&key)? {
                    self.conflict(&known, rename, None, &edge, &format!("it has been linked since: {edge}"))?;
                } else if self.view.version_of(&key)?.is_some() && existed.version_of(&edge)?.is_none() {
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
                    && self.origin(&key)?.is_none()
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

    /// A note that someone has linked on purpose stays too.
    pub(super) fn keep_linked_notes(&mut self) -> Result<()> {
        let removed = self.wanted.iter().filter_map(|(key, (thing, seq))| match key {
            Key::Note(id) if thing.is_none() => Some((*id, *seq)),
            _ => None,
        });
        for (id, seq) in removed.collect::<Vec<_>>() {
            for link in notes::links(self.view, id)?.into_iter().filter(|link| !link.thing.automatic) {
                let (key, other) = (Key::Note(id), Key::NoteLink(link.thing.ends));
                if link.seq > seq && self.current(&other)?.is_some() {
                    self.conflict(&key, seq, None, &other, &format!("it has been linked since: {other}"))?;
                    self.wanted.remove(&key);
                }
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self, cause: &str) -> Result<Plan> {
        let (mut plan, renames) =
            (Plan { conflicts: std::mem::take(&mut self.conflicts), ..Plan::default() }, self.renames()?);
        for [before, after] in renames {
            let difference = Difference::new(&after.key(), edits(&fields::of(&before), &fields::of(&after)));
            plan.reverted.push(Undone { action: "restored", difference });
            [&before, &after].into_iter().for_each(|thing| drop(self.wanted.remove(&thing.key())));
            plan.events.extend(renaming(before, after, cause));
        }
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

    /// Each thing that gets back a key which is free, and leaves its own free: as it is, and as it is to be.
    fn renames(&self) -> Result<Vec<[Thing; 2]>> {
        let mut renames = Vec::new();
        for to in self.moved.keys() {
            let Some((ref from, _)) = self.origin(to)? else { continue };
            if let (Some(before), None, Some(after), None) =
                (self.view.get(from)?, self.current(from)?, self.current(to)?, self.view.version_of(to)?)
            {
                renames.push([before.thing, after]);
            }
        }
        Ok(renames)
    }
}

/// The versions that give a thing another key, and then any other values.
fn renaming(before: Thing, after: Thing, cause: &str) -> Vec<Event> {
    fn events<T: Changeable>([before, moved, after]: [T; 3], changes: [Change; 2], causes: [&str; 2]) -> Vec<Event>
    where
        Event: From<Version<T>>,
    {
        let (update, [end, start]) = (version::put(Some(&moved), after), changes);
        let pair =
            [Version::new(end, before.identity()), Version::new(start, moved)].map(|it| it.triggered_by(causes[0]));
        pair.into_iter().chain(update.map(|it| it.triggered_by(causes[1]))).map(Event::from).collect()
    }
    match (before, after) {
        (Thing::Entity(before), Thing::Entity(after)) => {
            let changes =
                [Change::RenamedTo { id: after.id.to_string() }, Change::RenamedFrom { id: before.id.to_string() }];
            let moved = Entity { id: after.id.clone(), ..before.clone() };
            events([before, moved, after], changes, [cause; 2])
        }
        (Thing::Relation(before), Thing::Relation(after)) => {
            let rename = format!("{RENAME_CAUSE}{}", if before.from == after.from { &before.to } else { &before.from });
            let moved = Relation { from: after.from.clone(), to: after.to.clone(), ..before.clone() };
            events([before, moved, after], [Change::Deleted { relations: 0 }, Change::Created], [&rename, cause])
        }
        _ => Vec::new(),
    }
}
