//! What differs between two states, field by field.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::fields::{self, Fields};
use crate::runs::Run;
use crate::{Key, Result, Seq, Subject, Thing, View};

/// One field that differs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Edit {
    /// Such as `content` or `properties.title`.
    pub field: String,
    /// `None` if it was not set.
    pub before: Option<Value>,
    /// `None` if it is no longer.
    pub after: Option<Value>,
}

/// One thing that differs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Its subject.
    pub kind: Subject,
    /// Its key, as it prints.
    pub id: String,
    /// Its fields that differ, by name.
    pub changes: Vec<Edit>,
    #[serde(skip)]
    key: Key,
}

impl Difference {
    pub(super) fn new(key: &Key, changes: Vec<Edit>) -> Self {
        Self { kind: key.subject(), id: key.to_string(), changes, key: key.clone() }
    }
}

/// The things that differ, each list in order of key.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub struct Diff {
    pub added: Vec<Difference>,
    pub changed: Vec<Difference>,
    pub removed: Vec<Difference>,
}

impl Diff {
    /// Of every thing in it.
    pub fn keys(&self) -> Vec<Key> {
        [&self.added, &self.changed, &self.removed].into_iter().flatten().map(|it| it.key.clone()).collect()
    }

    fn add(&mut self, key: &Key, [before, after]: [Option<Fields>; 2]) {
        let list = match (&before, &after) {
            _ if before == after || key.subject().is_bookkeeping() => return,
            (None, _) => &mut self.added,
            (_, None) => &mut self.removed,
            _ => &mut self.changed,
        };
        list.push(Difference::new(key, edits(&before.unwrap_or_default(), &after.unwrap_or_default())));
    }
}

pub(super) fn edits(before: &Fields, after: &Fields) -> Vec<Edit> {
    let edit = |field: String| Edit { before: before.get(&field).cloned(), after: after.get(&field).cloned(), field };
    crate::thing::changed_keys(before, after).into_iter().map(edit).collect()
}

/// What a reader would call a thing's fields: all but those that its key repeats.
pub(super) fn shown(thing: &Thing) -> Fields {
    let mut fields = fields::of(thing);
    let is_name = |name: &str| ["id", "from", "relation", "to"].contains(&name) || name.starts_with("ends.");
    fields.retain(|name, value| !is_name(name) && !value.is_null());
    fields
}

/// The thing as the version at `seq` left it.
pub(super) fn after(view: &View<'_>, seq: Seq) -> Result<Option<Thing>> {
    view.version(seq).map(|version| version.is_live().then_some(version.thing))
}

/// From the state at one view to that at another, which may be earlier.
pub fn between(from: &View<'_>, to: &View<'_>) -> Result<Diff> {
    let (early, late) = if from.position() <= to.position() { (from, to) } else { (to, from) };
    let mut diff = Diff::default();
    for key in late.changed_since(early.position())?.into_iter().collect::<BTreeMap<_, _>>().keys() {
        diff.add(key, [from.get(key)?, to.get(key)?].map(|found| found.map(|found| shown(&found.thing))));
    }
    Ok(diff)
}

/// What a run's own writes came to. What others did to the same things meanwhile is left out.
pub fn of_run(view: &View<'_>, run: &Run) -> Result<Diff> {
    let mut states = BTreeMap::<Key, [Option<Fields>; 2]>::new();
    for &seq in &run.writes {
        let key = view.version(seq)?.thing.key();
        let earlier = view.change_before(&key, seq)?.map(|seq| after(view, seq)).transpose()?.flatten();
        let [before, now] = [earlier, after(view, seq)?].map(|thing| thing.as_ref().map(shown));
        match (states.entry(key).or_insert_with(|| [before.clone(), before.clone()]), before, now) {
            ([_, Some(own)], Some(before), Some(now)) => {
                fields::apply(own, edits(&before, &now).into_iter().map(|it| (it.field, it.after)))
            }
            ([_, own], _, now) => *own = now,
        }
    }
    let mut diff = Diff::default();
    states.into_iter().for_each(|(key, states)| diff.add(&key, states));
    Ok(diff)
}
