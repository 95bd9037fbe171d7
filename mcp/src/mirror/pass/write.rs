//! Writing what has changed in the log to the files.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use relive_projections::schema::{Metamodel, ROOT_FILE, Schema};
use relive_projections::text::{Fault, inner_path};
use relive_projections::{Error, Key, Result, Seq, Thing, View};

use super::{Found, Pass, Seen, schema_digest};
use crate::limits::MAX_FILE_BYTES;
use crate::mirror::audit;
use crate::mirror::disk::{self, Stat};
use crate::mirror::journal::{Entry, Mirrored};
use crate::project;

/// A pass that changes nothing still notes its position once the log is this far ahead.
const NOTED_EVENTS: u64 = 1000;

impl Pass<'_> {
    /// Writes each file whose head has moved, and the audit, and then notes it all in the journal.
    pub(super) fn write_out(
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
