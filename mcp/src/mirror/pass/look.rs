//! Comparing the files with what was last mirrored.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use relive_projections::schema::{Metamodel, ROOT_FILE};
use relive_projections::text::{Fault, count};
use relive_projections::{Key, Result, Subject, Thing, View};

use super::{Found, Pass, Seen, schema_digest};
use crate::limits::MAX_FILE_BYTES;
use crate::mirror::Scan;
use crate::mirror::disk::{self, Stat};
use crate::project;

impl Pass<'_> {
    /// A broken metamodel leaves `model` as the last good one.
    pub(super) fn look_at_schema(
        &mut self,
        view: &View<'_>,
        scan: Scan,
        model: &mut Option<Arc<Metamodel>>,
    ) -> Result<Found> {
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

    pub(super) fn look_at_all(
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

    pub(super) fn look_for(&mut self, key: &Key, model: &Metamodel) -> Found {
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
}
