//! The events of a revert, in an order in which each key has one thing at a time: deletions, then renames, then the rest.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::diff::{Difference, edits, shown};
use super::{Plan, Undone};
use crate::graph::{Entity, EntityId, RENAME_CAUSE, Relation};
use crate::{Change, Event, Key, Result, Seq, Thing, Version, View, fields};

/// Where the thing that a key is to have comes from.
#[derive(PartialEq)]
pub(super) enum Source {
    /// It is there, if any is.
    Here,
    /// It has this other key.
    Moved(Key),
    /// It is gone, or has to go first, and this is its last version.
    Gone(Seq),
}

/// What each key is to have.
pub(super) type Wanted = BTreeMap<Key, Option<(Thing, Source)>>;

pub(super) fn plan(view: &View<'_>, wanted: Wanted, cause: &str) -> Result<Plan> {
    let origins: BTreeMap<_, _> = (wanted.iter())
        .filter_map(
            |(to, it)| if let Some((_, Source::Moved(from))) = it { Some((from.clone(), to.clone())) } else { None },
        )
        .collect();
    let moves = order_moves(view, &wanted, origins.clone())?;
    let leaving: HashSet<_> = moves.iter().map(|(from, _)| from).collect();
    let (mut deletions, mut rest, mut reverted) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
    let mut arrived = HashMap::new();
    let mut renames = Vec::new();
    for (from, to) in &moves {
        let before = match arrived.remove(from) {
            Some(parked) => parked,
            None => view.get(from)?.ok_or_else(|| view.missing(from))?.thing,
        };
        renames.extend(renaming(&before, to, cause));
        arrived.insert(to.clone(), with_key(before, to));
    }
    for (key, thing) in wanted {
        let there = view.get(&key)?.map(|found| found.thing).filter(|_| !leaving.contains(&key));
        if thing.as_ref().is_none_or(|(_, source)| *source != Source::Here) && there.is_some() {
            deletions.extend(view.remove(&key)?);
        }
        let (before, after, version) = match thing {
            None => (there, None, None),
            Some((thing, Source::Moved(from))) => {
                let undone = |action, changes| Undone { action, difference: Difference::new(&key, changes) };
                let before = view.get(&from)?.map(|it| fields::of(&it.thing)).unwrap_or_default();
                let there = there.filter(|_| !origins.contains_key(&key));
                reverted[1].extend(there.map(|it| undone("removed", edits(&shown(&it), &Default::default()))));
                reverted[0].push(undone("restored", edits(&before, &fields::of(&thing))));
                rest.extend(match arrived.get(&key) {
                    Some(moved) => update(moved, thing),
                    None => Some(resumed(thing, view.version_of(&from)?)),
                });
                continue;
            }
            Some((thing, Source::Gone(last))) => (there, Some(thing.clone()), Some(resumed(thing, Some(last)))),
            Some((thing, Source::Here)) => match view.put(thing.clone())? {
                Some(version) => (there, Some(thing), Some(version)),
                None => continue,
            },
        };
        let action = match (&before, &after) {
            (None, None) => continue,
            (None, _) => "brought back",
            (_, None) => "removed",
            _ => "restored",
        };
        let [before, after] = [before, after].map(|it| it.as_ref().map(shown).unwrap_or_default());
        let difference = Difference::new(&key, edits(&before, &after));
        reverted[1].extend((!key.subject().is_bookkeeping()).then_some(Undone { action, difference }));
        rest.extend(version);
    }
    let caused = |versions: Vec<Version<Thing>>| versions.into_iter().map(|it| it.triggered_by(cause));
    let events = caused(deletions).chain(renames).chain(caused(rest)).map(Event::from).collect();
    Ok(Plan { reverted: reverted.concat(), conflicts: Vec::new(), events })
}

/// Each move after the one that frees its key, entities first. Where things swap keys, an entity steps aside to a spare id, and
/// a relation is deleted and created.
fn order_moves(view: &View<'_>, wanted: &Wanted, mut left: BTreeMap<Key, Key>) -> Result<Vec<(Key, Key)>> {
    let mut moves = Vec::new();
    while let Some(first) = left.pop_first() {
        let mut chain = vec![first];
        while let Some(next) = left.remove_entry(&chain[chain.len() - 1].1) {
            chain.push(next);
        }
        if chain[chain.len() - 1].1 == chain[0].0 {
            if let Key::Entity(_) = chain[0].0 {
                let spare = spare_id(view, wanted)?;
                moves.push((std::mem::replace(&mut chain[0].0, spare.clone()), spare));
            } else {
                chain.remove(0);
            }
        }
        moves.extend(chain.into_iter().rev());
    }
    moves.sort_by_key(|(from, _)| matches!(from, Key::Relation(_)));
    Ok(moves)
}

fn spare_id(view: &View<'_>, wanted: &Wanted) -> Result<Key> {
    let mut number = view.position().0;
    loop {
        let key = Key::Entity(EntityId::from(format!("swap-{number}").as_str()));
        if view.last_change(&key)?.is_none() && !wanted.contains_key(&key) {
            return Ok(key);
        }
        number += 1;
    }
}

pub(super) fn with_key(thing: Thing, key: &Key) -> Thing {
    match (thing, key) {
        (Thing::Entity(entity), Key::Entity(id)) => Entity { id: id.clone(), ..entity }.into(),
        (Thing::Relation(edge), Key::Relation(ends)) => {
            Relation { from: ends.from.clone(), to: ends.to.clone(), ..edge }.into()
        }
        (thing, _) => thing,
    }
}

/// The pair of versions that gives a thing another key.
fn renaming(before: &Thing, to: &Key, cause: &str) -> [Version<Thing>; 2] {
    let ([end, start], cause) = match (before, to) {
        (Thing::Relation(edge), Key::Relation(ends)) => {
            let end = if edge.from == ends.from { &edge.to } else { &edge.from };
            ([Change::Deleted { relations: 0 }, Change::Created], format!("{RENAME_CAUSE}{end}"))
        }
        _ => {
            let changes =
                [Change::RenamedTo { id: to.to_string() }, Change::RenamedFrom { id: before.key().to_string() }];
            (changes, cause.into())
        }
    };
    [Version::new(end, before.identity()), Version::new(start, with_key(before.clone(), to))]
        .map(|version| version.triggered_by(&cause))
}

fn resumed(thing: Thing, resumes: Option<Seq>) -> Version<Thing> {
    Version { resumes, ..Version::new(Change::Created, thing) }
}

fn update(before: &Thing, after: Thing) -> Option<Version<Thing>> {
    match (before, after) {
        (Thing::Entity(before), Thing::Entity(after)) => {
            Some(crate::version::put(Some(before), after)?.map(Thing::from))
        }
        (Thing::Relation(before), Thing::Relation(after)) => {
            Some(crate::version::put(Some(before), after)?.map(Thing::from))
        }
        _ => None,
    }
}
