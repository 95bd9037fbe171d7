//! Deciding what becomes of a lesson. The gate is part of the decision, so no caller can go round it.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::event::EVIDENCE;
use super::state::plain;
use super::{Judgement, Link, LinkKey, LinkType, Note, NoteId, Receipt, Scope, State, judge, query};
use crate::error::check_name;
use crate::limits::{MAX_EVIDENCE_UPDATES, MAX_ID_BYTES, MAX_NOTE_BYTES};
use crate::search::{self, content_words};
use crate::text::{digest, squeeze};
use crate::{Change, Error, Event, Found, Key, Result, Subject, Version, View, event, version};

/// A new note is linked to at most this many that share at least this much of its vocabulary.
const SIMILAR_LINKS: usize = 3;
const SIMILAR_SHARE: f64 = 0.6;
const SIMILAR_CONFIDENCE: f64 = 0.75;

/// A summary is added to the note that it merges into if it has this many words that are new to that.
const NEW_WORDS: usize = 3;

/// Who chose to store a lesson.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "auto: your own choice, once a run. manual: a person asked")]
#[non_exhaustive]
#[allow(missing_docs, reason = "a comment would be part of the tools' schemas")]
pub enum Mode {
    #[default]
    Auto,
    Manual,
}

/// A note that may be stored. Its id is not yet set.
#[derive(Debug, Clone)]
pub struct Request(Note);

impl Request {
    /// Refuses what breaks the rules of its mode, or a limit.
    pub fn new(note: Note) -> Result<Self> {
        for (what, text) in [("task.goal", &note.goal), ("memory.summary", &note.memory.summary)] {
            if text.trim().is_empty() {
                return Err(Error::invalid(format!("`{what}` is empty"), "give it a sentence"));
            }
        }
        for (what, key) in [("source_run_key", &note.source_run_key), ("project_key", &note.project_key)] {
            key.as_ref().map_or(Ok(()), |key| check_name(what, key, MAX_ID_BYTES))?;
        }
        let bytes = event::encode(&note).len();
        match note.mode {
            _ if bytes > MAX_NOTE_BYTES => Err(Error::invalid(
                format!("the note takes {bytes} bytes, and the limit is {} MiB", MAX_NOTE_BYTES >> 20),
                "state the lesson, and leave logs and whole files out",
            )),
            Mode::Auto if note.source_run_key.is_none() => Err(Error::invalid(
                "mode auto needs a `source_run_key`",
                "give a key that stays the same for this run, such as the id of your session",
            )),
            Mode::Auto if note.scope == Scope::Global => Err(Error::invalid(
                "mode auto cannot write with scope global",
                "leave `scope` out. A global note needs mode manual, for when a person asks for one",
            )),
            _ => Ok(Self(note)),
        }
    }

    /// The note as it would be stored.
    pub fn note(&self) -> &Note {
        &self.0
    }

    fn receipt_id(&self) -> Option<String> {
        let key = self.0.source_run_key.as_ref().filter(|_| self.0.mode == Mode::Auto)?;
        let parts = [self.0.source_agent.to_string(), key.clone()];
        Some(format!("{:016x}{:016x}", digest(&parts), digest(parts.iter().rev())))
    }
}

/// What became of a lesson.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    /// It is this new note.
    Created(NoteId),
    /// This note already held it.
    Merged(NoteId),
    /// The gate turned it away. Its run key is still free.
    Skipped(Judgement),
}

/// A decision, with its events.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Written {
    /// What became of the lesson.
    pub decision: Decision,
    /// Whether that was decided by an earlier write with the same run key, and this lesson was not looked at.
    pub repeated: bool,
    /// Whether it was merged into a note that did not take its summary, though that has words which the note lacks.
    pub summary_left_out: bool,
    /// What to commit.
    pub events: Vec<Event>,
}

/// Stores a lesson, merges it into the note that already has it, or skips it. A new note is linked to `similar` ones.
pub fn write(view: &View<'_>, request: &Request, similar: &[NoteId]) -> Result<Written> {
    let (new, receipt_id) = (request.note(), request.receipt_id());
    let receipt = receipt_id.as_ref().map(|id| view.optional(&Subject::Receipt.key(id))).transpose()?;
    if let Some(Receipt { note, merged, .. }) = receipt.flatten() {
        let decision = if merged { Decision::Merged(note) } else { Decision::Created(note) };
        return Ok(Written { decision, repeated: true, summary_left_out: false, events: Vec::new() });
    }
    let judgement = judge(new);
    if !judgement.accepted {
        return Ok(Written {
            decision: Decision::Skipped(judgement),
            repeated: false,
            summary_left_out: false,
            events: Vec::new(),
        });
    }
    let (state, mut events) = (view.projection::<State>()?, Vec::<Event>::new());
    let mut summary_left_out = false;
    let (note, merged) = match holder(view, &state, new)? {
        Some(old) => {
            let merged = Request::new(merge(old.clone(), new))?.0;
            summary_left_out =
                !content_words(&new.memory.summary).is_subset(&content_words(&merged.paragraphs().join(" ")));
            events.extend(version::put(Some(&old), merged).map(Event::from));
            (old.id, true)
        }
        None => {
            let source = NoteId(state.last_note.0 + 1);
            events.push(Version::new(Change::Created, Note { id: source, ..new.clone() }).into());
            let live = similar.iter().filter(|id| state.ledger.version(&Key::Note(**id), view.position()).is_some());
            for (number, &target) in (state.last_link + 1..).zip(live) {
                let ends = LinkKey { source, r#type: LinkType::SimilarTo, target };
                let link = Link { ends, number, confidence: SIMILAR_CONFIDENCE, description: None, automatic: true };
                events.push(Version::new(Change::Created, link).triggered_by(format!("similar:{source}")).into());
            }
            (source, false)
        }
    };
    events.extend(receipt_id.map(|id| Version::new(Change::Created, Receipt { id, note, merged }).into()));
    Ok(Written {
        decision: if merged { Decision::Merged(note) } else { Decision::Created(note) },
        repeated: false,
        summary_left_out,
        events,
    })
}

/// The oldest note of the same project that is about the same thing.
fn holder(view: &View<'_>, state: &State, new: &Note) -> Result<Option<Note>> {
    let Some((_, first)) = new.memory.core().next() else { return Ok(None) };
    for seq in state.saying(new, first).filter_map(|id| state.ledger.version(&Key::Note(id), view.position())) {
        let old: Note = view.found(seq)?.thing;
        if old.own_group() == new.own_group() && is_same(&old, new) {
            return Ok(Some(old));
        }
    }
    Ok(None)
}

/// Either it is the same fix of the same error, or it says nothing else under the same title or summary.
fn is_same(old: &Note, new: &Note) -> bool {
    let (a, b) = (&old.memory, &new.memory);
    let shared =
        b.error_signatures.iter().filter(|it| a.error_signatures.iter().any(|known| known.trim() == it.trim())).count();
    let is_same_fix =
        [(&a.root_cause, &b.root_cause), (&a.resolution, &b.resolution)].iter().all(|(a, b)| plain(a) == plain(b));
    let said: HashSet<_> = a.core().map(|(_, text)| plain(text)).collect();
    (is_same_fix && shared > 0 && !b.root_cause.trim().is_empty())
        || (b.core().all(|(_, text)| said.contains(&plain(text)))
            && (shared > 0 || a.error_signatures.is_empty() || b.error_signatures.is_empty())
            && (plain(&old.title()) == plain(&new.title()) || plain(&a.summary).contains(&plain(&b.summary))))
}

/// Adds what is new, so a lesson that is stored again leaves its note as it was.
fn merge(mut note: Note, new: &Note) -> Note {
    let (known, said) = (content_words(&note.paragraphs().join(" ")), note.memory.conclusions());
    let (lesson, new) = (&mut note.memory, &new.memory);
    let is_news = |word: &&String| !known.contains(*word) && !word.contains(|c: char| c.is_ascii_digit());
    if content_words(&new.summary).iter().filter(is_news).count() >= NEW_WORDS
        && lesson.summary.matches(EVIDENCE).count() < MAX_EVIDENCE_UPDATES
    {
        lesson.summary = format!("{}{EVIDENCE}{}", lesson.summary.trim_end(), squeeze(&new.summary));
    }
    for (kept, more, derived) in [
        (&mut lesson.pitfalls, &new.pitfalls, &[][..]),
        (&mut lesson.reusable_patterns, &new.reusable_patterns, &[]),
        (&mut lesson.decisions, &new.decisions, &[]),
        (&mut lesson.key_conclusions, &new.key_conclusions, &said),
        (&mut lesson.files_touched, &new.files_touched, &[]),
        (&mut lesson.error_signatures, &new.error_signatures, &[]),
        (&mut lesson.tags, &new.tags, &[]),
    ] {
        let mut seen: HashSet<_> = kept.iter().chain(derived).map(|text| plain(text)).chain([String::new()]).collect();
        kept.extend(more.iter().filter(|text| seen.insert(plain(text))).cloned());
    }
    let mut seen: HashSet<_> = lesson.code_snippets.iter().map(|snippet| squeeze(&snippet.code)).collect();
    lesson
        .code_snippets
        .extend(new.code_snippets.iter().filter(|snippet| seen.insert(squeeze(&snippet.code))).cloned());
    note
}

/// The notes of its project that say much the same in much the same words, the nearest first. It asks no model, so a
/// write waits for none.
pub fn similar(view: &View<'_>, request: &Request) -> Result<Vec<NoteId>> {
    let new = request.note();
    let title = crate::text::clip(&new.title(), 1000).to_owned();
    let (mut weights, _) = search::weigh(view, &title, Subject::Note, &[&new.own_group()], None)?;
    search::keep_best(&mut weights, 3 * SIMILAR_LINKS, |weight| weight.words);
    let (words, mut similar) = (content_words(&new.paragraphs().join(" ")), Vec::new());
    for weight in weights {
        let old: Note = view.found(weight.seq)?.thing;
        let theirs = content_words(&old.paragraphs().join(" "));
        let share = words.intersection(&theirs).count() as f64 / ((words.len() * theirs.len()) as f64).sqrt();
        similar.extend((share >= SIMILAR_SHARE && similar.len() < SIMILAR_LINKS).then_some(old.id));
    }
    Ok(similar)
}

/// Links two notes, or changes the link that is there. `None` if it is already so.
pub fn link(
    view: &View<'_>,
    ends: LinkKey,
    confidence: f64,
    description: Option<&str>,
) -> Result<Option<Version<Link>>> {
    [ends.source, ends.target].into_iter().try_for_each(|end| query::note(view, end).map(drop))?;
    if ends.source == ends.target {
        return Err(Error::invalid(format!("{} cannot be linked to itself", ends.source), "name two notes"));
    } else if !(0.0..=1.0).contains(&confidence) {
        return Err(Error::invalid(format!("the confidence is {confidence}"), "give one from 0 to 1"));
    }
    let before: Option<Link> = view.optional(&Key::NoteLink(ends))?;
    let number = before.as_ref().map_or(view.projection::<State>()?.last_link + 1, |link| link.number);
    Ok(version::put(
        before.as_ref(),
        Link { ends, number, confidence, description: description.map(str::to_owned), automatic: false },
    ))
}

/// Removes a link.
pub fn unlink(view: &View<'_>, ends: LinkKey) -> Result<Version<Link>> {
    view.existing(&Key::NoteLink(ends)).map(|found: Found<Link>| version::delete(&found.thing))
}
