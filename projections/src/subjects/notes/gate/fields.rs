//! One text of a note, judged on its own, since a good field does not rescue a note that has an
//! empty one.
//!
//! A text is too short for its cues to be weighed as a note's are. So they are set against what
//! else it says: the words that are left when the cues, the words that fit any work and those that
//! hold a sentence together are taken out.

use super::cues::Prose;
use super::frames::{self, Role};
use super::marks::{self, MarkKind};
use crate::limits::JUDGED_TEXTS;
use crate::model::Note;

/// A longer text says enough to outweigh any cues.
const SHORT_BYTES: usize = 400;

/// One cue may be chance.
const LEAST_CUES: f64 = 2.0;

const FAMILIES: [(MarkKind, &str); 6] = [
    (MarkKind::Placeholder, "placeholder"),
    (MarkKind::Guess, "guess"),
    (MarkKind::Status, "status"),
    (MarkKind::Diary, "diary"),
    (MarkKind::Platitude, "vague"),
    (MarkKind::Meta, "meta"),
];

/// The first field with a text that is no part of a lesson, and what kind of text that is.
pub(super) fn first_empty(note: &Note) -> Option<(&'static str, MarkKind)> {
    let lesson = &note.memory;
    let title = note.title();
    let one = std::slice::from_ref;
    let fields: [(_, &[String]); 8] = [
        ("title", one(&title)),
        ("summary", one(&lesson.summary)),
        ("root_cause", one(&lesson.root_cause)),
        ("resolution", one(&lesson.resolution)),
        ("pitfalls", &lesson.pitfalls),
        ("reusable_patterns", &lesson.reusable_patterns),
        ("decisions", &lesson.decisions),
        ("key_conclusions", &lesson.key_conclusions),
    ];
    let texts = fields
        .into_iter()
        .flat_map(|(field, texts)| texts.iter().map(move |text| (field, text.trim())));
    for (field, text) in texts
        .filter(|(_, text)| !text.is_empty())
        .take(JUDGED_TEXTS)
    {
        let role = match field {
            "root_cause" => Role::Cause,
            "resolution" => Role::Resolution,
            _ => Role::Other,
        };
        // A goal that stands in for the title need not read as a lesson.
        let is_goal = field == "title" && lesson.title.trim().is_empty();
        let mut kind = None;
        if text.len() <= SHORT_BYTES && !is_goal {
            kind = kind_by_cues(text, role == Role::Cause);
        }
        if text.len() <= marks::READ_CHARS {
            kind = kind.or_else(|| frames::kind(text, role));
        }
        if let Some(kind) = kind {
            return Some((field, kind));
        }
    }
    None
}

fn kind_by_cues(text: &str, is_cause: bool) -> Option<MarkKind> {
    let prose = Prose::of(&[text]);
    let names = marks::names(text);
    let substance = |families: &[&str]| (prose.words_beside(families) + names) as f64;
    let action = prose.cues("action").min(2.0);
    for (kind, family) in FAMILIES {
        let cues = prose.cues(family);
        // The words of a placeholder are also those of queues and forms.
        let margin = if kind == MarkKind::Placeholder {
            1.0
        } else {
            0.0
        };
        if cues >= LEAST_CUES && cues >= substance(&[family, marks::GENERIC]) + action + margin {
            return Some(kind);
        }
    }
    if names > 0 {
        return None;
    }
    let is_mostly_seen = || prose.cues("seen") >= substance(&["seen", marks::GENERIC]).max(1.0);
    if is_cause && prose.cues("reason") == 0.0 && is_mostly_seen() {
        return Some(MarkKind::Observation);
    }
    let all: Vec<_> = FAMILIES
        .iter()
        .map(|(_, family)| *family)
        .chain([marks::GENERIC])
        .collect();
    (substance(&all) == 0.0).then_some(MarkKind::Platitude)
}
