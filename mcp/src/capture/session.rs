//! What the hooks of one session keep for each other.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use relive_projections::{Result, RunId};
use serde::{Deserialize, Serialize};

use super::{Client, state};
use crate::import::Bookmark;

const SESSIONS: &str = "sessions";
const UNFINISHED: &str = "unfinished";
const FACTS: &str = "facts.json";

/// What the mark of an unfinished session holds once that has ended. It is told by its length.
const ENDED: &str = "ended\n";

/// The variables in which clients give their session to the commands that an agent runs.
const SHELL_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"];

/// A session that no hook has run for in this long is forgotten here. Resumed, it is read again from
/// its start, which adds nothing.
const KEPT: Duration = Duration::from_hours(30 * 24);

pub(super) struct Session {
    home: PathBuf,
    pub(super) facts: Facts,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Facts {
    pub(super) client: Client,
    /// Where it began, which decides its store wherever it goes.
    pub(super) folder: PathBuf,
    /// Whether it has been in a folder that is left out.
    pub(super) is_left_out: bool,
    /// Whether its last event was its end.
    pub(super) has_ended: bool,
}

/// How far it has got with one store.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub(super) bookmarks: BTreeMap<PathBuf, Bookmark>,
    /// Whether its hooks' input is its record, for want of a transcript.
    pub(super) goes_by_input: bool,
    /// For the session and for each subagent.
    pub(super) contexts: BTreeMap<String, Context>,
}

/// What a model has before it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Context {
    pub(super) shown: VecDeque<String>,
    /// The checksums of the paths whose notes have been looked for.
    pub(super) touched: VecDeque<u32>,
    pub(super) is_owed_brief: bool,
}

/// A session's progress, while no other hook can change it.
pub(super) struct Held {
    pub(super) progress: Progress,
    file: PathBuf,
    /// The progress as the file has it.
    saved: Option<Vec<u8>>,
    _lock: File,
}

impl Held {
    pub(super) fn save(&mut self) -> Result<()> {
        let progress = serde_json::to_vec(&self.progress).ok();
        if progress != self.saved {
            state::save(&self.file, &self.progress)?;
            self.saved = progress;
        }
        Ok(())
    }
}

impl Session {
    /// The one with this id, which begins with `facts` if it is new.
    pub(super) fn named(id: &str, facts: Facts) -> Result<Self> {
        let home = state::folder(SESSIONS)?.join(state::name_for(id));
        if let Some(known) = Self::at(&home) {
            return Ok(known);
        }
        let session = Self { home, facts };
        session.save()?;
        Ok(session)
    }

    fn at(home: &Path) -> Option<Self> {
        let facts = state::load(&home.join(FACTS))?;
        let home = home.into();
        Some(Self { home, facts })
    }

    pub(super) fn save(&self) -> Result<()> {
        state::save(&self.home.join(FACTS), &self.facts)
    }

    pub(super) fn spool(&self) -> PathBuf {
        self.home.join("spool")
    }

    /// `None` if another hook has had it for all of `patience`.
    pub(super) fn hold(&self, address: &str, patience: Duration) -> Result<Option<Held>> {
        let file = self.home.join(state::name_for(address));
        let lock = state::lock(&file.with_extension("lock"), patience)?;
        let Some(lock) = lock else { return Ok(None) };
        let progress: Progress = state::load(&file).unwrap_or_default();
        Ok(Some(Held {
            saved: serde_json::to_vec(&progress).ok(),
            progress,
            file,
            _lock: lock,
        }))
    }

    fn mark(&self, address: &str) -> Result<PathBuf> {
        Ok(marks(address)?.join(self.home.file_name().unwrap_or_default()))
    }

    /// Says whether it may have steps that the store at `address` lacks.
    pub(super) fn set_unfinished(&self, address: &str, is_unfinished: bool) -> Result<()> {
        let mark = self.mark(address)?;
        if is_unfinished {
            let text = if self.facts.has_ended { ENDED } else { "\n" };
            return state::overwrite(&mark, text.as_bytes());
        }
        fs::remove_file(mark).ok();
        Ok(())
    }

    /// Those that may, each with the time since its last hook.
    pub(super) fn unfinished(address: &str) -> Result<Vec<(Self, Duration)>> {
        let sessions = state::folder(SESSIONS)?;
        let mut found = Vec::new();
        for mark in state::list(&marks(address)?) {
            match Self::at(&sessions.join(mark.file_name().unwrap_or_default())) {
                Some(session) => found.push((session, state::age(&mark))),
                None => fs::remove_file(mark).unwrap_or(()),
            }
        }
        Ok(found)
    }

    /// Whether another of those has ended, or has had no hook for `rest`.
    pub(super) fn is_other_over(&self, address: &str, rest: Duration) -> Result<bool> {
        let own = self.mark(address)?;
        let is_over = |mark: &PathBuf| {
            let Ok(file) = mark.metadata() else {
                return false;
            };
            let has_ended = || {
                let home = self.home.with_file_name(mark.file_name()?);
                Some(Self::at(&home)?.facts.has_ended)
            };
            let may_have_ended = file.len() == ENDED.len() as u64;
            state::age_of(&file) > rest || (may_have_ended && has_ended() == Some(true))
        };
        let others = state::list(&marks(address)?);
        Ok(others.iter().filter(|mark| **mark != own).any(is_over))
    }

    pub(super) fn forget_old() -> Result<()> {
        for home in state::list(&state::folder(SESSIONS)?) {
            if state::age(&home) > KEPT && state::list(&home.join("spool")).is_empty() {
                fs::remove_dir_all(home).ok();
            }
        }
        Ok(())
    }
}

fn marks(address: &str) -> Result<PathBuf> {
    Ok(state::folder(UNFINISHED)?.join(state::name_for(address)))
}

/// The session whose agent has run this command, if its hooks are relive's.
pub fn session_of_shell() -> Option<(Client, RunId)> {
    SHELL_VARIABLES.iter().find_map(|variable| {
        let id = std::env::var(variable).ok()?;
        let session = Session::at(&state::folder(SESSIONS).ok()?.join(state::name_for(&id)))?;
        Some((session.facts.client, RunId::new(&id).ok()?))
    })
}
