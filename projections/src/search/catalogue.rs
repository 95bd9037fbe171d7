//! The notes and entities by their groups and their age, for someone who has no words to search by.

use relive_log::Seq;
use serde::Serialize;

use super::Corpus;
use crate::error::Result;
use crate::model::Kind;
use crate::store::View;

/// The entities of one type, or the current notes of one project, user or of all.
#[derive(Debug, Clone, Serialize)]
pub struct Group {
    /// What it holds.
    pub kind: Kind,
    /// The type, or else `global`, `project:KEY` or `personal:USER`.
    pub name: String,
    /// How many.
    pub count: usize,
}

/// Those that hold anything.
pub fn groups_in_use(view: &View<'_>) -> Result<Vec<Group>> {
    let corpus = view.projection::<Corpus>()?;
    let mut groups = Vec::new();
    for (&(kind, group), history) in &corpus.counts {
        let last = history.last_until(&view.position());
        if let Some(count @ 1..) = last.map(|(_, count)| *count) {
            groups.push(Group {
                kind,
                name: corpus.groups[group as usize].clone(),
                count: count as usize,
            });
        }
    }
    groups.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
    Ok(groups)
}

/// The versions of the things in `groups` that were written last, the newest first.
pub fn newest(view: &View<'_>, groups: &[Group], offset: usize, limit: usize) -> Result<Vec<Seq>> {
    let corpus = view.projection::<Corpus>()?;
    let place = |group: &Group| Some((group.kind, corpus.groups.get_index_of(&group.name)? as u32));
    let wanted: std::collections::BTreeSet<_> = groups.iter().filter_map(place).collect();
    let total: usize = groups.iter().map(|group| group.count).sum();
    let written = corpus
        .entries
        .range(0..corpus.written(view.position()))
        .rev();
    let live =
        written.filter(|it| it.is_live(view.position()) && wanted.contains(&(it.kind, it.group)));
    Ok(live
        .take(total)
        .skip(offset)
        .take(limit)
        .map(|it| it.seq)
        .collect())
}
