//! The fold of edits: the calls that name each file, and those that wrote each line. Both go by
//! digest, so a caller reads what it finds.

use std::path::{Component, Path, PathBuf};

use relive_log::Seq;
use serde::{Deserialize, Serialize};

use super::call::edits;
use super::edit::digest;
use crate::error::Result;
use crate::model::{Change, Kind, Stored, TranscriptStep, Version};
use crate::store::{LazyList, LazySet, Projection};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    /// By a file's whole path, and by its name.
    by_file: LazySet<(u32, Seq)>,
    by_line: LazySet<(u32, Seq)>,
    /// Every call that edits.
    pub(super) edits: LazyList<Seq>,
}

/// Where `path` leads from the folder of `call`.
pub(super) fn located(call: &TranscriptStep, path: impl AsRef<Path>) -> PathBuf {
    let folder = Path::new(call.folder.as_deref().unwrap_or_default());
    let mut whole = PathBuf::new();
    for part in folder.join(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if whole.file_name().is_some() => drop(whole.pop()),
            part => whole.push(part),
        }
    }
    whole
}

fn digest_of(path: impl AsRef<Path>) -> u32 {
    digest(&path.as_ref().to_string_lossy())
}

fn latest_first(set: &LazySet<(u32, Seq)>, key: u32, last: Seq) -> impl Iterator<Item = Seq> {
    let entries = set.range((key, Seq(0))..=(key, last));
    entries.rev().map(|(_, seq)| *seq)
}

impl State {
    /// The calls up to `last` that may name this whole path, or this bare name.
    pub(super) fn naming(&self, path: &Path, last: Seq) -> impl Iterator<Item = Seq> {
        latest_first(&self.by_file, digest_of(path), last)
    }

    /// Those that may have written the line with this digest.
    pub(super) fn writing(&self, line: u32, last: Seq) -> impl Iterator<Item = Seq> {
        latest_first(&self.by_line, line, last)
    }

    pub(super) fn has_written(&self, call: Seq, line: u32) -> bool {
        self.by_line.contains(&(line, call))
    }
}

impl Projection for State {
    const NAME: &str = "edits";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        if event.thing_kind() != Some(Kind::TranscriptStep) {
            return Ok(());
        }
        let version: Version<TranscriptStep> = event.decode()?;
        if version.change != Change::Created {
            return Ok(());
        }
        let seq = event.header.seq;
        let call = version.thing;
        let edits = edits(&call);
        let edited = edits.iter().map(|edit| edit.path.as_str());
        for file in edited.chain(call.files()) {
            let path = located(&call, file);
            self.by_file.insert((digest_of(&path), seq));
            self.by_file
                .extend(path.file_name().map(|name| (digest_of(name), seq)));
        }
        for edit in &edits {
            self.by_line
                .extend(edit.new_lines().into_iter().map(|line| (line, seq)));
        }
        if !edits.is_empty() {
            self.edits.push(seq);
        }
        Ok(())
    }
}
