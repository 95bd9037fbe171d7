//! Finding the notes that bear on a task.

use std::collections::HashMap;

use relive_log::Seq;

use super::state::plain;
use super::{Audience, query};
use crate::error::{Error, Result};
use crate::model::{Found, LinkKey, Note, NoteId, Scope};
use crate::search::{Among, Bar, Meaning, Weight, best_by, score, weigh};
use crate::store::View;
use crate::text::without_escapes;

/// A linked note gets this share of its neighbour's score, times the link's confidence, if that is
/// high enough.
const LINKED_SHARE: f64 = 0.7;
const LEAST_CONFIDENCE: f64 = 0.5;

/// How many notes are read, beyond the limits, to see whether they have an error signature.
const SIGNATURE_CANDIDATES: usize = 20;

/// What a task needs.
#[derive(Debug, Clone, Default)]
pub struct Recall {
    /// What it is meant to do.
    pub goal: String,
    /// The errors that it has met.
    pub error_signatures: Vec<String>,
    /// Whether notes with those errors come before all others.
    pub debugging: bool,
    /// Whose it is.
    pub audience: Audience,
    /// The most notes of its project, and then the most global ones.
    pub limits: [usize; 2],
    /// Whether notes one link away count too.
    pub follows_links: bool,
}

impl Recall {
    /// Puts the best first.
    fn sort(&self, found: &mut [Recalled]) {
        let is_first =
            |recalled: &Recalled| self.debugging && matches!(recalled.why, Why::Signature(_));
        found.sort_by(|a, b| {
            is_first(b)
                .cmp(&is_first(a))
                .then(b.score.total_cmp(&a.score))
                .then(a.note.id.cmp(&b.note.id))
        });
    }
}

/// Why a note was found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Why {
    /// It is near in meaning.
    Meaning,
    /// It has the question's words.
    Words,
    /// It has this error signature.
    Signature(String),
    /// It is at the other end of this link from a note that was found.
    Linked(LinkKey),
}

/// A note that was found.
#[derive(Debug, Clone, PartialEq)]
pub struct Recalled {
    /// The note.
    pub note: Note,
    /// From 0 to 1, to three places.
    pub score: f64,
    /// Why.
    pub why: Why,
}

impl Recalled {
    fn new(note: Note, score: f64, why: Why) -> Self {
        Self {
            note,
            score: (score * 1000.0).round() / 1000.0,
            why,
        }
    }

    fn of(view: &View<'_>, weight: &Weight) -> Result<Self> {
        let why = if weight.meaning.is_some_and(|cosine| cosine >= weight.words) {
            Why::Meaning
        } else {
            Why::Words
        };
        Ok(Self::new(view.found(weight.seq)?.thing, score(weight), why))
    }
}

/// The best notes of every project that `user` may see, however weak, and how many notes had no
/// vector.
pub fn search(
    view: &View<'_>,
    user: &str,
    text: &str,
    limit: usize,
    meaning: Option<Meaning<'_>>,
) -> Result<(Vec<Recalled>, usize)> {
    if text.trim().is_empty() {
        return Err(Error::invalid(
            "the query is blank",
            "give a few words, or browse with list_notes",
        ));
    }
    let groups = query::groups_of(view, user)?;
    let weighed = weigh(view, text, Among::notes(&groups), meaning)?;
    let is_any = |weight: &Weight| weight.meaning.is_some() || weight.words > 0.0;
    let weights = best_by(weighed.weights().filter(is_any), limit, score);
    let found = weights.iter().map(|weight| Recalled::of(view, weight));
    Ok((found.collect::<Result<_>>()?, weighed.unembedded))
}

/// The project's notes and then the global ones that bear on a task, best first, and how many notes
/// had no vector.
pub fn recall(
    view: &View<'_>,
    task: &Recall,
    meaning: Option<Meaning<'_>>,
) -> Result<([Vec<Recalled>; 2], usize)> {
    if task.goal.trim().is_empty() {
        return Err(Error::invalid(
            "`task.goal` is empty",
            "say in a sentence what you are about to do",
        ));
    }
    let groups = task.audience.groups();
    let among = Among::notes(&groups);
    let signatures = task.error_signatures.join("\n");
    let question = format!("{}\n{signatures}", task.goal);
    let weighed = weigh(view, question.trim(), among, meaning)?;
    let bar = Bar::new(&question, &weighed, meaning).for_task();

    let mut found = HashMap::<NoteId, Recalled>::new();
    let [own_limit, global_limit] = task.limits;
    for (is_global, limit) in [(false, own_limit), (true, global_limit)] {
        let admitted = weighed
            .weights()
            .filter(|weight| (weight.group < Audience::GLOBAL_GROUPS) == is_global)
            .filter(|weight| bar.admits(weight));
        for weight in &best_by(admitted, limit, score) {
            let recalled = Recalled::of(view, weight)?;
            found.insert(recalled.note.id, recalled);
        }
    }
    for (seq, signature) in with_signatures(view, task, among)? {
        let Some(weight) = &weighed.weight_of(seq) else {
            continue;
        };
        let recalled = Recalled {
            why: Why::Signature(signature),
            ..Recalled::of(view, weight)?
        };
        found.insert(recalled.note.id, recalled);
    }
    let mut found: Vec<_> = found.into_values().collect();
    task.sort(&mut found);
    if task.follows_links {
        add_linked(view, &mut found)?;
        task.sort(&mut found);
    }
    found.retain(|recalled| recalled.note.is_current() && task.audience.includes(&recalled.note));
    let (mut own, mut global): (Vec<_>, Vec<_>) = found
        .into_iter()
        .partition(|recalled| recalled.note.scope == Scope::Project);
    own.truncate(own_limit);
    global.truncate(global_limit);
    Ok(([own, global], weighed.unembedded))
}

/// The notes with an error signature that is, or is part of, one of the task's, or the other way
/// round.
fn with_signatures(view: &View<'_>, task: &Recall, among: Among<'_>) -> Result<Vec<(Seq, String)>> {
    let [own_limit, global_limit] = task.limits;
    let candidates = SIGNATURE_CANDIDATES
        .saturating_add(own_limit)
        .saturating_add(global_limit);
    let signatures = task
        .error_signatures
        .iter()
        .map(|text| plain(&without_escapes(text)))
        .filter(|text| !text.is_empty());
    let mut found = Vec::new();
    for wanted in signatures.take(SIGNATURE_CANDIDATES) {
        let weighed = weigh(view, &wanted, among, None)?;
        let matched = weighed.weights().filter(|weight| weight.words > 0.0);
        let weights = best_by(matched, candidates, |weight| weight.words);
        let fits = |signature: &String| {
            let signature = plain(&without_escapes(signature));
            is_within(&signature, &wanted) || is_within(&wanted, &signature)
        };
        for Weight { seq, .. } in weights {
            let lesson = view.found::<Note>(seq)?.thing.memory;
            if let Some(signature) = lesson.error_signatures.into_iter().find(fits) {
                found.push((seq, signature));
            }
        }
    }
    Ok(found)
}

/// Whether `output` has `text`, whatever its case, spacing and colours.
pub(crate) fn is_quoted(text: &str, output: &str) -> bool {
    let text = plain(&without_escapes(text));
    !text.is_empty() && is_within(&text, &plain(&without_escapes(output)))
}

/// Whether `part` stands in `whole` as whole words.
fn is_within(part: &str, whole: &str) -> bool {
    let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_ascii_alphanumeric());
    let stands_alone = |at: usize| {
        is_edge(whole[..at].chars().next_back()) && is_edge(whole[at + part.len()..].chars().next())
    };
    !part.is_empty() && whole.match_indices(part).any(|(at, _)| stands_alone(at))
}

fn add_linked(view: &View<'_>, found: &mut Vec<Recalled>) -> Result<()> {
    for at in 0..found.len() {
        let id = found[at].note.id;
        let score = found[at].score;
        for Found { thing: link, .. } in query::links(view, id)? {
            if link.confidence < LEAST_CONFIDENCE {
                continue;
            }
            let other = link.ends.other_end(id);
            if found.iter().all(|known| known.note.id != other) {
                found.push(Recalled::new(
                    query::note(view, other)?.thing,
                    score * LINKED_SHARE * link.confidence,
                    Why::Linked(link.ends),
                ));
            }
        }
    }
    Ok(())
}
