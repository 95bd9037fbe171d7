//! Deciding what becomes of a lesson. The gate is part of the decision, so no caller can go round
//! it.

use super::merge::merge;
use super::{Judgement, Sign, State, judge, query};
use crate::error::{Error, Result, check_name};
use crate::limits::{MAX_ID_BYTES, MAX_NOTE_BYTES};
use crate::model::{
    Change, Event, Key, Kind, LinkKey, LinkType, Mode, Note, NoteId, NoteLink, Receipt, Scope,
    Version, payload, version,
};
use crate::search::{self, Among, content_words};
use crate::store::View;
use crate::text::{clip, digest};

/// A new note is linked to at most this many that share at least this much of its vocabulary.
const SIMILAR_LINKS: usize = 3;
const SIMILAR_SHARE: f64 = 0.6;
const SIMILAR_CONFIDENCE: f64 = 0.75;

/// A note that may be stored. Its id is not yet set.
#[derive(Debug, Clone)]
pub struct Request(Note);

impl Request {
    /// Refuses what breaks the rules of its mode, or a limit.
    pub fn new(note: Note) -> Result<Self> {
        for (what, text) in [
            ("task.goal", &note.goal),
            ("memory.summary", &note.memory.summary),
        ] {
            if text.trim().is_empty() {
                return Err(Error::invalid(
                    format!("`{what}` is empty"),
                    "give it a sentence",
                ));
            }
        }
        if let Some(key) = &note.source_run_key {
            check_name("source_run_key", key, MAX_ID_BYTES)?;
        }
        if let Some(key) = &note.project_key {
            check_name("project_key", key, MAX_ID_BYTES)?;
        }
        check_size(&note)?;
        if note.mode == Mode::Auto && note.source_run_key.is_none() {
            return Err(Error::invalid(
                "mode auto needs a `source_run_key`",
                "give a key that stays the same for this run, such as the id of your session",
            ));
        }
        if note.mode == Mode::Auto && note.scope == Scope::Global {
            return Err(Error::invalid(
                "mode auto cannot write with scope global",
                "leave `scope` out. A global note needs mode manual, for when a person asks for \
                 one",
            ));
        }
        Ok(Self(note))
    }

    /// The note as it would be stored.
    pub fn note(&self) -> &Note {
        &self.0
    }

    fn receipt_id(&self) -> Option<String> {
        if self.0.mode != Mode::Auto {
            return None;
        }
        let key = self.0.source_run_key.as_ref()?;
        let parts = [self.0.source_agent.to_string(), key.clone()];
        Some(format!(
            "{:016x}{:016x}",
            digest(&parts),
            digest(parts.iter().rev())
        ))
    }
}

pub(crate) fn check_size(note: &Note) -> Result<()> {
    let bytes = payload::encode(note).len();
    if bytes > MAX_NOTE_BYTES {
        return Err(Error::invalid(
            format!(
                "the note takes {bytes} bytes, and the limit is {} MiB",
                MAX_NOTE_BYTES >> 20
            ),
            "state the lesson, and leave logs and whole files out",
        ));
    }
    Ok(())
}

/// What became of a lesson.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    /// It is this new note.
    Created(NoteId),
    /// This note already held it.
    Merged(NoteId),
    /// It was not stored: the gate turned it away, or its run key has stored another.
    Skipped(Judgement),
}

impl Decision {
    fn stored(note: NoteId, merged: bool) -> Self {
        if merged {
            Self::Merged(note)
        } else {
            Self::Created(note)
        }
    }
}

/// A decision, with its events.
#[derive(Debug, Clone, PartialEq)]
pub struct Written {
    /// What became of the lesson.
    pub decision: Decision,
    /// Whether an earlier write with the same run key had stored it.
    pub repeated: bool,
    /// What to commit.
    pub events: Vec<Event>,
}

impl Written {
    fn skipped(judgement: Judgement) -> Self {
        Self {
            decision: Decision::Skipped(judgement),
            repeated: false,
            events: Vec::new(),
        }
    }
}

/// The slow part of a write, which need not be done again if another writer gets in first.
pub struct Appraisal {
    judgement: Judgement,
    similar: Vec<NoteId>,
}

/// Puts a lesson through the gate, and meanwhile finds the notes that are like it.
pub fn appraise(view: &View<'_>, request: &Request) -> Result<Appraisal> {
    std::thread::scope(|scope| {
        let judging = scope.spawn(|| judge(request.note()));
        Ok(Appraisal {
            similar: similar(view, request)?,
            judgement: judging.join().expect("the gate does not panic"),
        })
    })
}

/// Stores a lesson, merges it into the note that already has it, or skips it. A new note is linked
/// to similar ones.
pub fn write(view: &View<'_>, request: &Request, appraisal: &Appraisal) -> Result<Written> {
    let new = request.note();
    let receipt_id = request.receipt_id();
    if let Some(id) = &receipt_id
        && let Some(receipt) = view.optional(&Kind::Receipt.key(id))?
    {
        return sent_again(view, &receipt, new);
    }
    let Appraisal { judgement, similar } = appraisal;
    if !judgement.accepted {
        return Ok(Written::skipped(judgement.clone()));
    }
    let state = view.projection::<State>()?;
    let mut events = Vec::<Event>::new();
    let holder = holder(view, &state, new)?;
    let merged = holder.is_some();
    let note = if let Some((old, enlarged)) = holder {
        let Request(enlarged) = Request::new(enlarged)?;
        if let Some(update) = version::put(Some(&old), enlarged) {
            events.push(update.into());
        }
        old.id
    } else {
        let id = NoteId(state.last_note.0 + 1);
        events.push(Version::new(Change::Created, Note { id, ..new.clone() }).into());
        let mut last_link = state.last_link;
        events.extend(links_to_similar(view, &state, &mut last_link, id, similar));
        id
    };
    if let Some(id) = receipt_id {
        events.push(Version::new(Change::Created, Receipt { id, note, merged }).into());
    }
    Ok(Written {
        decision: Decision::stored(note, merged),
        repeated: false,
        events,
    })
}

/// The links from a note to those of `similar` that exist, numbered on from `last_link`.
pub(crate) fn links_to_similar(
    view: &View<'_>,
    state: &State,
    last_link: &mut u64,
    source: NoteId,
    similar: &[NoteId],
) -> Vec<Event> {
    let live = similar
        .iter()
        .filter(|id| state.note(**id, view.position()).is_some());
    let mut events = Vec::new();
    for &target in live {
        *last_link += 1;
        let link = NoteLink {
            ends: LinkKey {
                source,
                r#type: LinkType::SimilarTo,
                target,
            },
            number: *last_link,
            confidence: SIMILAR_CONFIDENCE,
            description: None,
            automatic: true,
        };
        let version = Version::new(Change::Created, link);
        events.push(version.triggered_by(format!("similar:{source}")).into());
    }
    events
}

/// The earlier result, if the note that the run key stored says all of this lesson. Any other
/// lesson is skipped.
fn sent_again(view: &View<'_>, receipt: &Receipt, new: &Note) -> Result<Written> {
    let stored: Option<Note> = view.optional(&Key::Note(receipt.note))?;
    if !stored.is_some_and(|stored| merge(&stored, new).as_ref() == Some(&stored)) {
        return Ok(Written::skipped(Judgement {
            accepted: false,
            reason: "run-key-used",
            warnings: vec!["source_run_key"],
            advice: vec![
                "This lesson was not stored, since its source_run_key has stored one. Send it with \
                 a new key.".into(),
            ],
        }));
    }
    Ok(Written {
        decision: Decision::stored(receipt.note, receipt.merged),

        repeated: true,
        events: Vec::new(),
    })
}

/// The note that is about the same thing, and what it becomes. One that says it all already goes
/// before the oldest.
fn holder(view: &View<'_>, state: &State, new: &Note) -> Result<Option<(Note, Note)>> {
    let Some((_, text)) = new.memory.core().next() else {
        return Ok(None);
    };
    let group = &new.own_group();
    let mut oldest = None;
    for id in state.having(Sign::Part { group, text }) {
        let Some(seq) = state.note(id, view.position()) else {
            continue;
        };
        let old: Note = view.found(seq)?.thing;
        let Some(merged) = merge(&old, new) else {
            continue;
        };
        if !old.is_current() {
            continue;
        }
        if merged == old {
            return Ok(Some((old, merged)));
        }
        // Only a person adds to a pinned note.
        if !old.pinned {
            oldest.get_or_insert((old, merged));
        }
    }
    Ok(oldest)
}

/// The notes of its project that say much the same in much the same words, the nearest first. It
/// asks no model, so a write waits for none.
fn similar(view: &View<'_>, request: &Request) -> Result<Vec<NoteId>> {
    let new = request.note();
    let title = clip(&new.title(), 1000).to_owned();
    let groups = [new.own_group()];
    let weighed = search::weigh(view, &title, Among::notes(&groups), None)?;
    let weights = search::best_by(weighed.weights(), 3 * SIMILAR_LINKS, |weight| weight.words);
    let words = content_words(&new.paragraphs().join(" "));
    let mut similar = Vec::new();
    for weight in weights {
        let old: Note = view.found(weight.seq)?.thing;
        let theirs = content_words(&old.paragraphs().join(" "));
        let share = word_share(&words, &theirs);
        if share >= SIMILAR_SHARE && similar.len() < SIMILAR_LINKS {
            similar.push(old.id);
        }
    }
    Ok(similar)
}

/// How much of their vocabulary two texts share, from 0 to 1.
pub(crate) fn word_share(words: &search::Words, others: &search::Words) -> f64 {
    let sizes = (words.len() * others.len()).max(1) as f64;
    words.intersection(others).count() as f64 / sizes.sqrt()
}

/// Links two notes, or changes the link that is there. `None` if it is already so.
pub fn link(
    view: &View<'_>,
    ends: LinkKey,
    confidence: f64,
    description: Option<&str>,
) -> Result<Option<Version<NoteLink>>> {
    query::note(view, ends.source)?;
    query::note(view, ends.target)?;
    if ends.source == ends.target {
        return Err(Error::invalid(
            format!("{} cannot be linked to itself", ends.source),
            "name two notes",
        ));
    }
    if !(0.0..=1.0).contains(&confidence) {
        return Err(Error::invalid(
            format!("the confidence is {confidence}"),
            "give one from 0 to 1",
        ));
    }
    let before: Option<NoteLink> = view.optional(&Key::NoteLink(ends))?;
    let number = match &before {
        Some(link) => link.number,
        None => view.projection::<State>()?.last_link + 1,
    };
    let link = NoteLink {
        ends,
        number,
        confidence,
        description: description.map(str::to_owned),
        automatic: false,
    };
    Ok(version::put(before.as_ref(), link))
}

/// Removes a link.
pub fn unlink(view: &View<'_>, ends: LinkKey) -> Result<Version<NoteLink>> {
    let link: NoteLink = view.existing(&Key::NoteLink(ends))?.thing;
    Ok(version::delete(&link))
}
