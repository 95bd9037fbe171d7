//! The form of a text's clauses.
//!
//! Counting cues misses a report on a long subject, as in "The nightly export to the billing
//! warehouse is green again". Its form gives it away, however many words the subject has. A word
//! that links a cause to an effect, or a clause that says something else, redeems the text.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::cues::Prose;
use super::marks::{self, MarkKind};
use crate::search::plain_words;

/// Clauses with no frame may have this many words of their own, and the text still says nothing.
const SPARE_WORDS: usize = 2;

/// A placeholder may also name what it stands in for.
const PLACEHOLDER_SPARE_WORDS: usize = 4;

/// The most words of its own that a mere observation has, as a root cause and elsewhere. A
/// symptom that is given as the cause has the fewer.
const OBSERVED_CAUSE_WORDS: usize = 10;
const OBSERVED_WORDS: usize = 5;

/// With more words of its own, advice is specific, though its purpose is vague.
const PLATITUDE_WORDS: usize = 2;

static FRAMES: LazyLock<HashMap<&str, Regex>> = LazyLock::new(|| {
    let mut frames = HashMap::new();
    for (name, lines) in marks::sections(include_str!("frames.txt")) {
        let forms: Vec<_> = lines.lines().collect();
        frames.insert(name, marks::regex(&forms.join("|").replace('_', " ")));
    }
    frames
});

static CLAUSE_END: LazyLock<Regex> =
    LazyLock::new(|| marks::regex(r"[.,;:!?]( |$)|[。，；：！？\n—]| - | and "));

/// A text that opens as `TODO: find the cause` does.
static PUT_OFF: LazyLock<Regex> =
    LazyLock::new(|| marks::regex(r"^[\[(]?(?i-u:todo|tbd|fixme|wip|placeholder)([\]):：]| -)"));

/// What a text is to its note.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Cause,
    Resolution,
    Other,
}

fn padded(text: &str) -> String {
    format!(" {} ", plain_words(text))
}

/// Whether `text` has a form of `family`.
pub(super) fn has(family: &str, text: &str) -> bool {
    FRAMES[family].is_match(&padded(text))
}

/// How many times `text` has a form of `family`.
pub(super) fn count(family: &str, text: &str) -> usize {
    let text = padded(text);
    let mut count = 0;
    let mut start = 0;
    while let Some(found) = FRAMES[family].find_at(&text, start) {
        count += 1;
        // Two finds may share the space between them.
        start = found.start() + found.as_str().trim_end().len();
    }
    count
}

/// How many words of `text` would not fit any work.
pub(super) fn own_words(text: &str) -> usize {
    Prose::of(&[text]).words_beside(&[marks::GENERIC, "vague"])
}

fn clauses(text: &str) -> Vec<&str> {
    let clauses = CLAUSE_END.split(text).map(str::trim);
    clauses.filter(|clause| !clause.is_empty()).collect()
}

/// What kind of text it is by its form, unless it may be part of a lesson.
pub(super) fn kind(text: &str, role: Role) -> Option<MarkKind> {
    if PUT_OFF.is_match(text) || marks::is_slot(text) {
        return Some(MarkKind::Placeholder);
    }
    if is_platitude(text) {
        return Some(MarkKind::Platitude);
    }
    if text.contains(['?', '？']) {
        return None;
    }
    let mut first = None;
    let mut spare_words = 0;
    for clause in clauses(text) {
        let kind = kind_of_clause(clause, role);
        // "Not yet known" and "the root cause" have such words, and link nothing.
        if kind != Some(MarkKind::Placeholder) && has("link", clause) {
            return None;
        }
        // "Run the migration, then restart the workers" has its remedy before its routine.
        let has_remedy = role == Role::Resolution && first.is_none() && spare_words > 0;
        if has_remedy && kind == Some(MarkKind::Diary) {
            return None;
        }
        first = first.or(kind);
        let is_next_step = first == Some(MarkKind::Diary) && is_step(clause, role);
        if kind.is_none() && !is_next_step {
            spare_words += own_words(clause) + marks::names(clause);
        }
    }
    let is_placeholder = first == Some(MarkKind::Placeholder);
    let most = if is_placeholder {
        PLACEHOLDER_SPARE_WORDS
    } else {
        SPARE_WORDS
    };
    if spare_words > most {
        return None;
    }
    first
}

fn kind_of_clause(clause: &str, role: Role) -> Option<MarkKind> {
    if has("placeholder", clause) {
        return Some(MarkKind::Placeholder);
    }
    if has("meta", clause) {
        return Some(MarkKind::Meta);
    }
    // "Acknowledge after the export is complete" reports nothing.
    let words = padded(clause);
    let is_news = words.contains(" again ") || words.contains(" now ");
    let is_stated = is_news || !has("subordinate", clause);
    if is_stated && has("status", clause) {
        return Some(MarkKind::Status);
    }
    // "Ran ANALYZE on the table" is a resolution, though it is told as a diary would.
    let is_specific = marks::names(clause) > 0 || has_means(&words) || words.contains(" to ");
    let is_diary = match role {
        Role::Resolution => !is_specific && (has("diary", clause) || has("retry", clause)),
        Role::Cause | Role::Other => has("diary", clause),
    };
    if is_diary {
        return Some(MarkKind::Diary);
    }
    let is_short = |family, most| has(family, clause) && own_words(clause) <= most;
    let is_observation = is_stated
        && match role {
            Role::Cause => {
                is_short("seen", OBSERVED_CAUSE_WORDS) || is_short("symptom", OBSERVED_WORDS)
            }
            Role::Resolution | Role::Other => is_short("seen", OBSERVED_WORDS),
        };
    is_observation.then_some(MarkKind::Observation)
}

/// Whether a clause goes on with a diary, as "then renamed two helpers" does. A resolution's next
/// step may be the remedy.
fn is_step(clause: &str, role: Role) -> bool {
    let words = plain_words(clause);
    let verb = words
        .split(' ')
        .find(|word| !["then", "i", "we", "also", "finally"].contains(word));
    let is_past = verb.is_some_and(|verb| verb.ends_with("ed") || verb.contains('了'));
    is_past && role != Role::Resolution
}

/// Whether it gives a vague purpose to an action that is vague too.
fn is_platitude(text: &str) -> bool {
    let words = padded(text);
    if let Some(caution) = FRAMES["caution"].find(&words) {
        return own_words(&words[caution.end()..]) + marks::names(text) <= PLATITUDE_WORDS;
    }
    let Some(purpose) = FRAMES["purpose"].find(&words) else {
        return false;
    };
    let action = format!("{} {}", &words[..purpose.start()], &words[purpose.end()..]);
    if marks::names(text) > 0 || has("link", &action) {
        return false;
    }
    let is_one_vague_action = has("vague verb", &action) && !has_means(&action);
    (is_one_vague_action && clauses(text).len() <= 2) || own_words(&action) <= PLATITUDE_WORDS
}

/// Whether an action says how it is done: "harden the parser with a depth limit".
fn has_means(action: &str) -> bool {
    let means = [" with ", " using ", " via ", " into ", "用", "把"];
    means.iter().any(|word| action.contains(word))
}
