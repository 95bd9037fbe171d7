//! One pass of the mirror, under its lock: look at the files, commit what changed in them, write what changed in the log.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use relive_projections::schema::{self, Metamodel, ROOT_FILE, Schema};
use relive_projections::text::{Fault, count, inner_path};
use relive_projections::{Author, Channel, Error, Event, Key, Principal, Result, Seq, Store, Subject, Thing, View};

use super::disk::{self, Stat};
use super::journal::{Entry, Journal, Mirrored};
use super::{Scan, audit};
use crate::import::Report;
use crate::limits::MAX_FILE_BYTES;
use crate::{fresh_run, os_user, project};

/// A pass that changes nothing still notes its position once the log is this far ahead.
const NOTED_EVENTS: u64 = 1000;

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
                keys.extend(given.iter().flat_map(with_ends));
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

    /// A broken metamodel leaves `model` as the last good one.
    fn look_at_schema(&mut self, view: &View<'_>, scan: Scan, model: &mut Option<Arc<Metamodel>>) -> Result<Found> {
        let (read, warning) = match project::metamodel(self.root) {
            Ok(read) => read,
            Err(mut broken) => {
                broken.fault.cause += if model.is_some() { " (the last good metamodel stays in force)" } else { "" };
                self.report.skip(&broken.file, broken.fault);
                return Ok(Found::Unusable);
            }
        };
        let seen = Seen { path: ROOT_FILE.into(), digest: schema_digest(&read.source), stat: None };
        let is_same = self.journal.files.get(&Key::Schema).is_some_and(|last| last.digest == seen.digest);
        if let Some(warning) = warning.filter(|_| !is_same || scan > Scan::Quick) {
            self.report.warn(&warning.file, warning.fault);
        }
        if is_same && view.version_of(&Key::Schema)?.is_some() {
            return Ok(Found::Same(Some(seen)));
        }
        Ok(Found::Edited(seen, Box::new(model.insert(Arc::new(read)).source.clone().into())))
    }

    fn look_at_all(
        &mut self,
        view: &View<'_>,
        model: &Metamodel,
        scan: Scan,
        mut keys: BTreeSet<Key>,
        found: &mut BTreeMap<Key, Found>,
    ) -> Result<()> {
        // Another metamodel may have a folder for things that had none.
        if keys.contains(&Key::Schema) || matches!(found[&Key::Schema], Found::Edited(..)) {
            keys.extend(
                [view.live(Subject::Entity)?, view.live(Subject::Relation)?].concat().into_iter().map(|(key, _)| key),
            );
        }
        let listing = project::list(self.root, Some(model), &|key| self.journal.files.contains_key(key))?;
        listing
            .strays
            .into_iter()
            .for_each(|(file, cause)| self.report.warn(&file, Fault::new(format!("ignored: {cause}"))));
        listing.shadowed.into_iter().for_each(|(file, cause)| self.report.skip(&file, Fault::new(cause)));
        for folder in listing.untyped {
            let cause = "it is the plural of no type in the metamodel, so a clone will ignore its files; move them, or declare the type";
            self.report.warn(&folder, Fault::new(cause));
        }
        keys.extend(self.journal.pending.iter().cloned());
        // Most files and their heads are as last mirrored, and need no more work.
        let mut at_rest = HashSet::with_capacity(self.journal.files.len());
        for (key, path) in listing.files {
            match self.look_at(&key, path, model, scan) {
                Found::Same(Some(seen)) if !keys.contains(&key) && self.is_noted(view, &key, &seen)? => {
                    at_rest.insert(key);
                }
                file => drop(found.insert(key, file)),
            }
        }
        self.report.unchanged += at_rest.len();
        for key in keys.iter().chain(self.journal.files.keys()) {
            if !at_rest.contains(key) && !found.contains_key(key) {
                found.insert(key.clone(), self.absent(key));
            }
        }
        self.hold_if_too_many_went(scan, found);
        Ok(())
    }

    /// A hold lasts until it is forced or all its files are back, however many others are written meanwhile.
    fn hold_if_too_many_went(&mut self, scan: Scan, found: &mut BTreeMap<Key, Found>) {
        let gone: BTreeSet<_> =
            found.iter().filter(|(_, file)| matches!(file, Found::Gone)).map(|(key, _)| key.clone()).collect();
        let files = self.journal.files.len() - usize::from(self.journal.files.contains_key(&Key::Schema));
        let is_holding = !self.held.is_disjoint(&gone);
        self.held.clear();
        if (is_holding || 2 * gone.len() > files) && scan < Scan::Forced {
            let cause = format!(
                "{} of {} are gone, and were not deleted from the store. If that is meant, call refresh or run `relive import` on the project",
                gone.len(),
                count(files, "file")
            );
            self.report.skip("the project's files", Fault::new(cause));
            found.extend(gone.iter().map(|key| (key.clone(), Found::Same(None))));
            self.held = gone;
        }
    }

    fn is_noted(&self, view: &View<'_>, key: &Key, seen: &Seen) -> Result<bool> {
        let head = view.version_of(key)?;
        Ok(self.journal.files.get(key).is_some_and(|last| last.stat == seen.stat && Some(last.seq) == head))
    }

    fn absent(&self, key: &Key) -> Found {
        if self.journal.files.contains_key(key) { Found::Gone } else { Found::Same(None) }
    }

    fn look_for(&mut self, key: &Key, model: &Metamodel) -> Found {
        let mut paths = project::candidates(key, model);
        paths.extend(self.journal.files.get(key).map(|last| last.path.clone()));
        match paths.into_iter().rfind(|path| !matches!(Stat::of(&self.root.join(path)), Ok(None))) {
            Some(path) => self.look_at(key, path, model, Scan::Quick),
            None => self.absent(key),
        }
    }

    fn look_at(&mut self, key: &Key, path: String, model: &Metamodel, scan: Scan) -> Found {
        let (file, last) = (self.root.join(&path), self.journal.files.get(key).filter(|last| last.path == path));
        let mut warnings = Vec::new();
        let mut look = || {
            let stat = Stat::of(&file).map_err(|cause| Fault::new(cause.to_string()))?;
            let stat = Some(stat.ok_or_else(|| Fault::new("it is not a plain file"))?);
            if let Some(last) = last.filter(|last| last.stat == stat && scan == Scan::Quick) {
                return Ok(Found::Same(Some(Seen { path: path.clone(), digest: last.digest.clone(), stat })));
            }
            let bytes = project::read_bytes(&file, MAX_FILE_BYTES)?;
            let seen = Seen { path: path.clone(), digest: disk::digest(&bytes), stat };
            let is_same = last.is_some_and(|last| last.digest == seen.digest);
            if is_same && scan == Scan::Quick {
                return Ok(Found::Same(Some(seen)));
            }
            let parsed = project::parse(key, &path, &bytes, Some(model), &mut warnings);
            if is_same {
                return Ok(Found::Same(Some(seen)));
            }
            let thing = self.head_written_as(key, &path, &bytes, model).map_or(parsed, Ok)?;
            Ok(Found::Edited(seen, thing.into()))
        };
        let found = look();
        warnings.into_iter().for_each(|warning| self.report.warn(&path, warning));
        found.map_err(|fault| self.report.skip(&path, fault)).unwrap_or(Found::Unusable)
    }

    /// The head, if a crash came between writing its file and noting that. Not every body reads back as it was written.
    fn head_written_as(&self, key: &Key, path: &str, bytes: &[u8], model: &Metamodel) -> Option<Thing> {
        let (head, text) = (self.store.view().and_then(|view| view.get(key)).ok()??.thing, str::from_utf8(bytes).ok()?);
        let is_in_place = project::path_of(&head, model).ok().is_none_or(|own| own == path);
        (is_in_place && project::render(&head, model, text) == text).then_some(head)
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

    /// Writes each file whose head has moved, and the audit, and then notes it all in the journal.
    fn write_out(
        &mut self,
        view: &View<'_>,
        model: &Metamodel,
        found: BTreeMap<Key, Found>,
        imported: bool,
    ) -> Result<()> {
        let (mut files, mut pending) = (Vec::new(), self.journal.pending.clone());
        // What was committed while the files were being looked at is left for the next pass.
        let (changed, is_behind) = (view.changed_since(self.journal.position())?, self.is_behind_removal(view));
        pending.extend(
            changed.iter().map(|(key, _)| key).filter(|key| !project::candidates(key, model).is_empty()).cloned(),
        );
        let mut renamed = if is_behind { HashMap::new() } else { self.renamed_texts(view, &changed)? };
        for (key, file) in found {
            let (last, head) = (self.journal.files.get(&key).cloned(), view.version_of(&key)?);
            let note = |Seen { path, digest, stat }| {
                Some(Mirrored { path, digest, seq: head?, stat: stat.and_then(Stat::settled) })
            };
            let is_replaced = head.filter(|_| is_behind).map_or(Ok(false), |seq| view.is_replaced(seq))?;
            let now = match file {
                Found::Unusable => continue,
                Found::Gone => None,
                Found::Edited(seen, _) => note(seen),
                Found::Same(seen) if head == last.as_ref().map(|last| last.seq) && !is_replaced => {
                    seen.map_or(last.clone(), note)
                }
                Found::Same(seen) => {
                    // After an erasure nothing is kept of the old text, not even a comment.
                    let own = || seen.as_ref().filter(|_| !is_replaced).map(|seen| self.text_of(&seen.path));
                    let old = renamed.remove(&key).or_else(own).unwrap_or_default();
                    match self.write(view.get(&key)?.map(|head| head.thing), seen, model, &old) {
                        Ok(written) => written.and_then(note),
                        Err(fault) => {
                            self.report.skip(&key.to_string(), fault);
                            continue;
                        }
                    }
                }
            };
            pending.remove(&key);
            if now != last {
                self.held.remove(&key);
                files.push((key, now));
            }
        }
        for folder in std::mem::take(&mut self.touched) {
            disk::sync_folder(&folder).map_err(Error::io("sync", &folder))?;
        }
        let audited = self.write_audit(view);
        let is_far = is_behind || view.position().0 > self.journal.position().0 + NOTED_EVENTS;
        if files.is_empty()
            && changed.is_empty()
            && pending == self.journal.pending
            && self.held == self.journal.held
            && !is_far
            && self.journal.head.is_some()
        {
            return Ok(());
        }
        if is_behind {
            self.journal.start_anew();
        }
        let imported = if imported { view.position() } else { self.journal.imported };
        let (head, held) = (self.store.log().head_at(view.position())?, self.held.clone());
        self.journal.add(Entry { head, pending, held, audited, imported, files })
    }

    /// Gives the position up to which the audit files are whole.
    fn write_audit(&mut self, view: &View<'_>) -> Seq {
        match if self.store.is_scratch() { Ok(()) } else { audit::append(self.root, view, self.journal.audited) } {
            Ok(()) => view.position(),
            Err(error) => {
                self.report.warn(audit::FOLDER, Fault::new(format!("{error}; the records will follow")));
                self.journal.audited
            }
        }
    }

    fn text_of(&self, path: &str) -> String {
        project::read_text(&self.root.join(path), MAX_FILE_BYTES).unwrap_or_default().0
    }

    /// For each thing that has been renamed, by its new key, the text of its old file. A key that a thing has left has none.
    fn renamed_texts(&self, view: &View<'_>, changed: &[(Key, Seq)]) -> Result<HashMap<Key, String>> {
        let mut texts = HashMap::new();
        for (key, seq) in changed {
            if let Some((new, file)) = view.moved_to(*seq)?.map(|new| (new, self.journal.files.get(key))) {
                let text = texts.insert(key.clone(), String::new()).or_else(|| Some(self.text_of(&file?.path)));
                texts.insert(new, text.unwrap_or_default());
            }
        }
        Ok(texts)
    }

    /// Makes the files hold `thing`, or nothing. It keeps the comments of the `old` text.
    fn write(
        &mut self,
        thing: Option<Thing>,
        seen: Option<Seen>,
        model: &Metamodel,
        old: &str,
    ) -> Result<Option<Seen>, Fault> {
        let written = match &thing {
            Some(Thing::Schema(schema)) => return self.write_schema(schema).map(Some),
            Some(thing) => {
                let path = match (project::path_of(thing, model), &seen) {
                    (Ok(path), _) => path,
                    (Err(_), Some(seen)) => seen.path.clone(),
                    (Err(cause), None) => {
                        let fault = Fault::new(format!("it is kept in the store alone, since {cause}"));
                        self.report.warn(&thing.key().to_string(), fault);
                        return Ok(None);
                    }
                };
                let (text, there) =
                    (project::render(thing, model, old), seen.as_ref().filter(|seen| seen.path == path));
                if let Err(mut fault) =
                    project::parse(&thing.key(), &path, text.as_bytes(), Some(model), &mut Vec::new())
                {
                    fault.cause = format!(
                        "it is stored, but a clone will skip this file until its text is changed, as if {}",
                        fault.cause
                    );
                    self.report.warn(&path, fault);
                }
                let digest = disk::digest(text.as_bytes());
                if there.is_none_or(|there| there.digest != digest) {
                    self.replace(&path, there.and_then(|there| there.stat), Some(text.as_bytes()))?;
                }
                Some(Seen { path, digest, stat: None })
            }
            None => None,
        };
        if let Some(old) = seen.filter(|old| written.as_ref().is_none_or(|new| new.path != old.path)) {
            self.replace(&old.path, old.stat, None)?;
        }
        Ok(written)
    }

    fn write_schema(&mut self, schema: &Schema) -> Result<Seen, Fault> {
        for (path, text) in schema.files.iter().filter(|(path, _)| inner_path(path).as_ref() == Some(path)) {
            let file = self.root.join(path);
            if !project::read_text(&file, MAX_FILE_BYTES).is_ok_and(|(there, _)| there.lines().eq(text.lines())) {
                self.replace(path, Stat::of(&file).unwrap_or_default(), Some(text.as_bytes()))?;
            }
        }
        Ok(Seen { path: ROOT_FILE.into(), digest: schema_digest(schema), stat: None })
    }

    fn replace(&mut self, path: &str, seen: Option<Stat>, bytes: Option<&[u8]>) -> Result<(), Fault> {
        let file = self.root.join(path);
        // Writing through a link could reach a file outside the project.
        if bytes.is_some() && file.is_symlink() {
            self.report.warn(path, Fault::new("it was a link and is now a plain file; what it led to is unchanged"));
        }
        disk::replace(&file, seen, bytes)
            .map_err(|cause| Fault::new(format!("{path} could not be written: {cause}")))?;
        self.touched.extend(file.parent().map(Path::to_owned));
        Ok(())
    }
}

/// A write to a relation also depends on the entities at its ends.
fn with_ends(key: &Key) -> Vec<Key> {
    match key {
        Key::Relation(edge) => vec![key.clone(), edge.from.clone().into(), edge.to.clone().into()],
        Key::Entity(_) => vec![key.clone()],
        _ => Vec::new(),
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
