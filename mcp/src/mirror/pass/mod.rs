//! One pass of the mirror, under its lock: look at the files, commit what changed in them, write what changed in the log.

mod look;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use relive_projections::schema::{self, Schema};
use relive_projections::text::Fault;
use relive_projections::{Author, Channel, Error, Event, Key, Principal, Result, Seq, Store, Subject, Thing, View};

use super::Scan;
use super::disk::{self, Stat};
use super::journal::Journal;
use crate::import::Report;
use crate::{fresh_run, os_user};

/// What a pass looks at, besides the things that have changed in the log.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    All(Scan),
    Keys(&'a [Key]),
}

/// A file that exists, as it was read. The metamodel's files count as one.
struct Seen {
    path: String,
    digest: String,
    stat: Option<Stat>,
}

/// How a key's file compares with what was last mirrored.
enum Found {
    /// The same, or still absent.
    Same(Option<Seen>),
    Edited(Seen, Box<Thing>),
    Gone,
    Unusable,
}

pub(super) struct Pass<'a> {
    root: &'a Path,
    store: &'a Store,
    journal: &'a mut Journal,
    pub(super) report: Report,
    /// The folders whose names have changed.
    touched: BTreeSet<PathBuf>,
    /// What the journal is to have as held.
    held: BTreeSet<Key>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(root: &'a Path, store: &'a Store, journal: &'a mut Journal) -> Self {
        let (held, report) = (journal.held.clone(), Report::of("mirrored project"));
        Self { root, store, journal, report, touched: BTreeSet::new(), held }
    }

    /// Refuses to create a thing whose file is there and cannot be read: once mended, that file would replace it.
    pub(super) fn check_free(&mut self, key: &Key) -> Result<()> {
        let view = self.store.view()?;
        let (Some(model), None) = (schema::metamodel(&view)?, view.version_of(key)?) else { return Ok(()) };
        match (self.look_for(key, &model), self.report.problems.last()) {
            (Found::Unusable, Some(problem)) => Err(Error::conflict(
                format!("{key} is taken by {}, which cannot be read: {}", problem.file, problem.cause),
                "mend or delete that file, or choose another id",
            )),
            _ => Ok(()),
        }
    }

    /// Says whether it committed anything.
    pub(super) fn run(&mut self, scope: Scope<'_>) -> Result<bool> {
        let view = self.store.view()?;
        let mut keys: BTreeSet<_> =
            view.changed_since(self.journal.position())?.into_iter().map(|(key, _)| key).collect();
        keys.retain(|key| matches!(key.subject(), Subject::Entity | Subject::Relation | Subject::Schema));
        if self.is_behind_removal(&view) {
            keys.insert(Key::Schema);
        }
        let needs_all = keys.contains(&Key::Schema) || self.journal.head.is_none();
        let scope = if needs_all && matches!(scope, Scope::Keys(_)) { Scope::All(Scan::Quick) } else { scope };
        let (mut found, mut model) = (BTreeMap::new(), schema::metamodel(&view)?);
        if let Scope::All(scan) = scope {
            found.insert(Key::Schema, self.look_at_schema(&view, scan, &mut model)?);
        }
        let Some(model) = model else { return Ok(false) };
        match scope {
            Scope::All(scan) => self.look_at_all(&view, &model, scan, keys, &mut found)?,
            Scope::Keys(given) => {
                keys.extend(
                    given
                        .iter()
                        .filter(|key| matches!(key, Key::Entity(_) | Key::Relation(_)))
                        .flat_map(Key::with_ends),
                );
                for key in keys {
                    let file = self.look_for(&key, &model);
                    // Whether a file was deleted, or half of them were, shows only in the whole.
                    if matches!(file, Found::Gone) {
                        return self.run(Scope::All(Scan::Quick));
                    }
                    found.insert(key, file);
                }
            }
        }
        let (position, imported) = self.commit(&mut found)?;
        let now = self.store.view()?.at(position)?;
        // A removal does not wait for the mirror, and may have changed what any file should hold.
        if now.last_removal() != view.last_removal() {
            return self.run(scope).map(|again| imported || again);
        }
        self.write_out(&now, &model, found, imported).map(|()| imported)
    }

    /// A removal changes versions where they stand, and perhaps their keys.
    fn is_behind_removal(&self, view: &View<'_>) -> bool {
        (self.journal.position().next()..=view.position()).contains(&view.last_removal())
    }

    /// Makes one commit of every edit. Gives the position at which the edited files are the head, and whether it moved.
    fn commit(&mut self, found: &mut BTreeMap<Key, Found>) -> Result<(Seq, bool)> {
        let author = Author::new(Principal::new(&os_user(), Channel::File, None)?, fresh_run("file"));
        let (position, committed, report, refused) = self.store.write(&author, |view, batch| {
            let (mut position, mut report, mut refused) = (view.position(), self.report.clone(), Vec::new());
            for (key, file) in &*found {
                let (last, head) = (self.journal.files.get(key), view.version_of(key)?);
                let (path, version) = match file {
                    Found::Edited(seen, thing) => (&seen.path, view.put((**thing).clone())),
                    Found::Gone => (&self.journal.files[key].path, view.remove(key)),
                    Found::Same(Some(_)) => (&String::new(), Ok(None)),
                    Found::Same(None) | Found::Unusable => continue,
                };
                let event = version
                    .and_then(|it| it.map(Event::from).map(|event| event.check_size().map(|()| event)).transpose());
                match event {
                    Ok(None) => report.unchanged += usize::from(*key != Key::Schema),
                    Ok(Some(event)) => {
                        if let Some(seq) = view.changes(key)?.pop().filter(|_| head != last.map(|last| last.seq)) {
                            report.warn(path, conflict(view, key, seq)?);
                        }
                        match (file, head) {
                            _ if *key == Key::Schema => {}
                            (Found::Gone, _) => report.removed += 1,
                            (_, Some(_)) => report.changed += 1,
                            (_, None) => report.added += 1,
                        }
                        position = batch.push(event);
                    }
                    Err(error @ Error::Invalid(_)) => {
                        report.skip(path, Fault::new(format!("{error}; {}", error.hint())));
                        refused.push(key.clone());
                    }
                    Err(error) => return Err(error),
                }
            }
            Ok((position, !batch.is_empty(), report, refused))
        })?;
        self.report = report;
        found.extend(refused.into_iter().map(|key| (key, Found::Unusable)));
        Ok((position, committed))
    }
}

fn schema_digest(schema: &Schema) -> String {
    disk::digest(&serde_json::to_vec(schema).expect("a schema is plain data"))
}

fn conflict(view: &View<'_>, key: &Key, seq: Seq) -> Result<Fault> {
    Ok(Fault::new(format!(
        "conflict: {} also changed {key}, at seq {seq}. The file was taken; `relive show {key} --at {seq}` has the other version",
        view.author_of(seq)?
    )))
}
