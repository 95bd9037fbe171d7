//! Working out what each thing becomes in a revert.
//!
//! The writes are undone newest first, field by field. A field that still has the value that a write gave it gets back the
//! one before. A field that another write has since given a third value is a conflict. An entity's id counts as a field.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::diff::{after, edits};
use super::restore::{Source, Wanted, with_key};
use super::{Conflict, Provenance};
use crate::graph::{self, Entity, EntityId, Relation, Triple};
use crate::store::Stay;
use crate::{Change, Error, Key, Result, Seq, Subject, Thing, View, fields, notes};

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
    /// The thing of each version of the things that the selected writes are about.
    things: HashMap<Seq, ThingId>,
    /// The key that each thing has so far.
    places: HashMap<ThingId, Key>,
    /// Every key that each has had.
    keys: HashSet<(ThingId, Key)>,
    /// The thing that each key has been given to.
    holders: HashMap<Key, ThingId>,
    /// For each key that a thing gets back, the one that it has in the view, and the rename that has been undone.
    moved: BTreeMap<Key, (Key, Seq)>,
    /// The last write of a key, or of a field of it, that is not selected.
    last_others: HashMap<(Key, Option<String>), Option<Seq>>,
    /// By their key, field and reason, and the write that is in the way.
    pub(super) conflicts: IndexMap<(Key, Option<String>, String, Seq), Conflict>,
    /// The write that each conflict is about, and its place among them.
    pub(super) stuck: Vec<(Seq, usize)>,
}

impl<'a, 's> Undoing<'a, 's> {
    pub(super) fn new(view: &'a View<'s>, selected: &'a BTreeSet<Seq>) -> Result<Self> {
        let (wanted, linked, things, places, keys, holders, moved, last_others, conflicts, stuck) = Default::default();
        let mut undoing = Self {
            view,
            selected,
            wanted,
            linked,
            things,
            places,
            keys,
            holders,
            moved,
            last_others,
            conflicts,
            stuck,
        };
        for &seq in selected {
            let key = view.version(seq)?.thing.key();
            undoing.meet(&key, seq)?;
            if let Key::Relation(edge) = &key {
                for end in [&edge.from, &edge.to].map(|end| Key::from(end.clone())) {
                    undoing.version_before(&end, seq)?.map_or(Ok(()), |seq| undoing.meet(&end, seq))?;
                }
            }
        }
        Ok(undoing)
    }

    /// Learns which versions belong to the thing of the one at `seq`.
    fn meet(&mut self, key: &Key, seq: Seq) -> Result<()> {
        if self.things.contains_key(&seq) || !matches!(key, Key::Entity(_) | Key::Relation(_)) {
            return Ok(());
        }
        for life in self.view.lives(key)? {
            let thing = ThingId(life.last().map_or(seq, Stay::last));
            for Stay { key, versions, .. } in life {
                self.things.extend(versions.into_iter().map(|seq| (seq, thing)));
                self.places.insert(thing, key.clone());
                self.keys.insert((thing, key));
            }
        }
        Ok(())
    }

    /// The version that `key` had before the commit of `seq`.
    fn version_before(&self, key: &Key, seq: Seq) -> Result<Option<Seq>> {
        self.view.at_any(self.view.commit_start(seq)?.previous())?.version_of(key)
    }

    /// Where the thing that was deleted at `seq` comes back: a relation goes where its ends have gone. The error is an end whose
    /// id another thing has taken.
    fn way_back(&self, key: &Key, seq: Seq) -> Result<Result<Key, Key>> {
        let Key::Relation(edge) = key else { return Ok(Ok(self.follow(key, seq)?.unwrap_or(key.clone()))) };
        let mut edge = edge.clone();
        let Triple { from, to, .. } = &mut *edge;
        for id in [from, to] {
            let end = Key::from(id.clone());
            match self.version_before(&end, seq)?.map(|seq| self.follow(&end, seq)).transpose()? {
                Some(Some(Key::Entity(now))) => *id = now,
                Some(_) => return Ok(Err(end)),
                None => {}
            }
        }
        Ok(Ok(Key::Relation(edge)))
    }

    fn place(&mut self, thing: ThingId, key: &Key) {
        self.places.insert(thing, key.clone());
        self.holders.insert(key.clone(), thing);
    }

    /// The thing that has `key`, with what has been undone so far.
    fn holder(&self, key: &Key) -> Result<Option<ThingId>> {
        Ok(match self.wanted.get(key) {
            Some((None, _)) => None,
            Some(_) if self.holders.contains_key(key) => self.holders.get(key).copied(),
            _ => self.view.version_of(key)?.map(ThingId),
        })
    }

    /// Whether the thing that has `key` in the view is there, and has not been moved to another.
    fn stays(&self, key: &Key) -> Result<bool> {
        let thing = self.view.version_of(key)?.map(ThingId);
        Ok(thing.is_some_and(|thing| self.places.get(&thing).is_none_or(|place| place == key)))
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
    fn follow(&self, key: &Key, seq: Seq) -> Result<Option<Key>> {
        let Some((thing, key)) = self.things.get(&seq).map(|thing| (thing, &self.places[thing])) else {
            return Ok(Some(key.clone()));
        };
        Ok(self.holder(key)?.is_none_or(|holder| holder == *thing).then(|| key.clone()))
    }

    fn current(&self, key: &Key) -> Result<Option<Thing>> {
        self.wanted
            .get(key)
            .map_or_else(|| Ok(self.view.get(key)?.map(|found| found.thing)), |(thing, _)| Ok(thing.clone()))
    }

    fn last_other(&mut self, key: &Key, field: Option<&str>) -> Result<Option<Seq>> {
        let asked = (key.clone(), field.map(str::to_owned));
        if let Some(known) = self.last_others.get(&asked) {
            return Ok(*known);
        }
        let (mut last, mut before) = (None, fields::Fields::new());
        for change in self.view.changes(key)? {
            let now = after(self.view, change)?.as_ref().map(fields::of).unwrap_or_default();
            if !self.selected.contains(&change) && field.is_none_or(|field| now.get(field) != before.get(field)) {
                last = Some(change);
            }
            before = now;
        }
        Ok(*self.last_others.entry(asked).or_insert(last))
    }

    /// Notes that the write at `seq` cannot be undone, because of the last other write to `other` (or to its `field`).
    fn conflict(&mut self, key: &Key, seq: Seq, field: Option<&str>, other: &Key, reason: &str) -> Result<()> {
        let (by, field) = (self.last_other(other, field)?.unwrap_or(seq), field.map(str::to_owned));
        let entry = self.conflicts.entry((key.clone(), field.clone(), reason.into(), by));
        self.stuck.push((seq, entry.index()));
        if let indexmap::map::Entry::Vacant(entry) = entry {
            let (kind, id, by) = (key.subject(), key.to_string(), Provenance::of(self.view, by)?);
            entry.insert(Conflict { kind, id, field, reason: reason.into(), by });
        }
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
        key = match (&written, self.follow(&key, seq)?) {
            (None, _) => match self.way_back(&key, seq)? {
                Ok(key) => key,
                Err(end) => return self.conflict(&key, seq, None, &end, &format!("its end {end} is gone")),
            },
            (_, Some(key)) => key,
            (_, None) if before.is_none() => return Ok(()),
            (_, None) => return self.conflict(&key, seq, None, &key, "it has been deleted since"),
        };
        // An entity's id counts as a field of what was written, and a relation's ends do not.
        if written.is_none() || key.subject() == Subject::Relation {
            [before, written] = [before, written].map(|thing| thing.map(|thing| with_key(thing, &key)));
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
        if now.is_none()
            && let Some(edge) = self.link_to_successor(&key, seq)?
        {
            return self.conflict(&key, seq, None, &edge, &format!("it has been linked since: {edge}"));
        }
        // Another thing that is just like it may have taken its key.
        if let Some(thing) = self.holder(&key)?.or(self.things.get(&seq).copied()).filter(|_| now.is_some()) {
            self.place(thing, &key);
        }
        self.want(key, now, seq);
        Ok(())
    }

    /// A relation that has been made since `seq`, if that created an entity with the id of another, which would inherit it.
    fn link_to_successor(&self, key: &Key, seq: Seq) -> Result<Option<Key>> {
        let (Key::Entity(id), Some(earlier)) = (key, self.view.change_before(key, seq)?) else { return Ok(None) };
        if self.things.get(&earlier) == self.things.get(&seq) {
            return Ok(None);
        }
        for edge in self.edges(id)?.iter().map(|edge| Key::from(edge.triple())) {
            let known = self.origin(&edge)?.map_or(edge.clone(), |(known, _)| known);
            if self.view.version_of(&known)? > Some(seq) && self.version_before(&edge, seq)?.is_none() {
                return Ok(Some(known));
            }
        }
        Ok(None)
    }

    /// Gives the entity that was renamed to `key` at `seq` its `old` id, with the values and the relations that it has by now.
    fn undo_rename(&mut self, seq: Seq, key: &Key, old: EntityId) -> Result<()> {
        let (entity, id) = match self.follow(key, seq)?.map(|key| self.current(&key)).transpose()?.flatten() {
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
            self.holder(&from)?.into_iter().for_each(|holder| self.place(holder, &thing.key()));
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
                } else if self.stays(&key)? && existed.version_of(&edge)?.is_none() {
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
            let then = match self.view.version(seq)?.thing {
                Thing::Relation(edge) => [edge.from, edge.to],
                _ => ends.clone(),
            };
            for (end, then) in ends.map(Key::Entity).into_iter().zip(then.map(Key::Entity)) {
                if !self.stays(&key)?
                    && self.origin(&key)?.is_none()
                    && self.current(&end)?.is_none()
                    && existed.version_of(&then)?.is_some()
                {
                    self.conflict(&key, seq, None, &end, &format!("its end {end} is gone"))?;
                    self.wanted.insert(key.clone(), (None, seq));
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

    /// What each key is to have, and from where.
    pub(super) fn finish(self) -> Result<Wanted> {
        let mut wanted = Wanted::new();
        for (key, (thing, _)) in &self.wanted {
            let thing = thing.clone().map(|thing| self.source(key).map(|source| (thing, source))).transpose()?;
            wanted.insert(key.clone(), thing);
        }
        Ok(wanted)
    }

    fn source(&self, key: &Key) -> Result<Source> {
        let (Some(thing), Key::Entity(_) | Key::Relation(_)) = (self.holder(key)?, key) else {
            return Ok(Source::Here);
        };
        let last = self.view.version(thing.0)?;
        let from = last.thing.key();
        if !last.is_live() {
            return Ok(Source::Gone(self.keys.contains(&(thing, key.clone())).then_some(thing.0)));
        }
        // A relation goes on as the same one as long as its ends do.
        if let (Key::Relation(now), Key::Relation(was)) = (key, &from) {
            for [now, was] in
                [[&now.from, &was.from], [&now.to, &was.to]].map(|ends| ends.map(|it| Key::from(it.clone())))
            {
                let (end, was_end) = (self.holder(&now)?, self.view.version_of(&was)?.map(ThingId));
                if (end != was_end && end.is_some() && was_end.is_some()) || (now != was && end.and(was_end).is_none())
                {
                    return Ok(Source::Gone(None));
                }
            }
        }
        Ok(if from == *key { Source::Here } else { Source::Moved(from) })
    }
}
