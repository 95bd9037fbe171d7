//! The marks of a text that is no lesson.
//!
//! No single word decides. Each kind of text has a family of cues (hedges, words of time, praise
//! and so on). The family that a note has most of is weighed against the marks of a lesson:
//! reasons, an action, concrete detail and substance. The weights are a logistic regression's on
//! `tests/lessons`, rounded, and shifted in favour of accepting.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::cues::Prose;
use crate::model::{Lesson, Note};
use crate::search::content_words;
use crate::text::clip;

/// The gate reads this far into each text, and this many of the texts.
pub(super) const READ_CHARS: usize = 2000;
const READ_TEXTS: usize = 12;

/// The length, in bytes, of the notes that the thresholds are set for. A longer one has more of
/// every cue.
const USUAL_BYTES: f64 = 600.0;

/// The family of the words that fit any work.
pub(super) const GENERIC: &str = "generic";

/// What a text is, if it is no lesson.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum MarkKind {
    Placeholder,
    Log,
    Guess,
    Question,
    Status,
    Diary,
    Chore,
    Platitude,
    Meta,
    Observation,
    /// None of those, and yet it gives no reason, action or detail.
    Thin,
}

impl MarkKind {
    pub(super) fn advice(self) -> &'static str {
        match self {
            Self::Placeholder => {
                "It reads as a placeholder. Add the actual cause and action, once they are known."
            }
            Self::Log => {
                "It reads as raw output. Add what caused it and what mends it, and keep one line \
                 in error_signatures."
            }
            Self::Guess => {
                "It reads as a guess. Verify it, and then add the cause as a fact and the action \
                 that worked."
            }
            Self::Question => {
                "It reads as an answer to a general question. Add what to do in this work, and \
                 what that avoids."
            }
            Self::Status => {
                "It reads as a status report. Add why the problem arose and the specific change \
                 that mends it."
            }
            Self::Diary => {
                "It reads as a log of the work. Add the conclusion: what the next person should \
                 do, and why."
            }
            Self::Chore => {
                "It reads as a routine change. Add what was not obvious about it, and when that \
                 will matter again."
            }
            Self::Platitude => {
                "It would fit any project. Add the specific component, the action, and the failure \
                 that it avoids."
            }
            Self::Meta => {
                "It speaks of itself. Add the lesson: the cause, the action and the consequence."
            }
            Self::Thin => {
                "It gives no reason or action. Add what to do, to what, and the consequence that \
                 this avoids."
            }
            Self::Observation => {
                "Its root cause is something that was seen. Add the mechanism behind that, and a \
                 change that removes it."
            }
        }
    }
}

/// The name and the lines of each `[section]` of a file.
pub(super) fn sections(file: &str) -> impl Iterator<Item = (&str, &str)> {
    file.split("\n[")
        .filter_map(|section| section.split_once("]\n"))
}

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is sound")
}

/// A slot of a template: `<the cause>`, `[insert fix]`, `[NAME]`, `{{title}}`, `____`, `???`.
static SLOT: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"<[a-zA-Z]+( [a-z,']+)+>|\[[a-zA-Z]+( [a-zA-Z,']+)+\]|\[[A-Z_]{4,}\]|",
        r"\{\{[^{}]+\}\}|_{4,}|\?{3,}|【[^】]+】"
    ))
});

/// What machines print: clock times, levels, source positions, addresses and `key=value`.
static OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"[0-9]{2}:[0-9]{2}:[0-9]{2}|(?m)^ *[\[!#>$]|",
        r"(?-u:\b)(INFO|WARN|WARNING|ERROR|ERR|DEBUG|FATAL|FAIL|FAILED|",
        r"Traceback|[Ee]rror:|[Ww]arning:)|",
        r"[a-zA-Z)]:[0-9]+|, line [0-9]+|0x[0-9a-fA-F]{3,}|[a-zA-Z_]=[^ ]|\n|^ *at |",
        r"^[^ ]+: |\*\*\*|HTTP/[0-9]|([0-9]+\.){3}[0-9]"
    ))
});

/// A token that names something: it has a mark of code, or a capital inside it.
static CONCRETE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"[A-Za-z]+[_./:=(][A-Za-z_)][A-Za-z_./:=()]*|[a-z][A-Z][A-Za-z]*|[A-Z]{2,}| --?[a-z]")
});

/// How many numbers, and names with a mark of code, it has.
pub(super) fn names(text: &str) -> usize {
    let marked = CONCRETE
        .find_iter(text)
        .filter(|name| !["TBD", "TBC", "TODO"].contains(&name.as_str()));
    let numbers = text
        .split(|c: char| !c.is_ascii_digit())
        .filter(|digits| !digits.is_empty());
    marked.count() + numbers.count()
}

/// Whether slots of a template are most of `text`, or it has one among several `<names>`.
pub(super) fn is_slot(text: &str) -> bool {
    let slots: usize = SLOT.find_iter(text).map(|slot| slot.len()).sum();
    2 * slots > text.len() || (slots > 0 && text.matches(" <").count() >= 3)
}

/// What kind of text the note is, unless it is a lesson.
pub(super) fn kind(note: &Note) -> Option<MarkKind> {
    let title = note.title();
    let lesson = &note.memory;
    let texts: Vec<_> = [title.as_str(), &lesson.summary]
        .into_iter()
        .chain(lesson.core().map(|(_, text)| text))
        .chain(lesson.key_conclusions.iter().map(String::as_str))
        .map(|text| clip(text, READ_CHARS))
        .take(READ_TEXTS)
        .collect();
    let count = |pattern: &Regex| {
        texts
            .iter()
            .map(|text| pattern.find_iter(text).count() as f64)
            .sum::<f64>()
    };
    let prose = Prose::of(&texts);
    let bytes = texts.iter().map(|text| text.len() as f64).sum::<f64>();
    let scale = (bytes / USUAL_BYTES).max(1.0).powf(0.75);
    let cues = |family| prose.cues(family) / scale;
    let names: HashSet<_> = texts
        .iter()
        .flat_map(|text| CONCRETE.find_iter(text))
        .map(|name| name.as_str().trim_end_matches('.'))
        .collect();
    let concrete = (names.len() as f64 / scale).min(4.0);
    let asks = f64::from(u8::from(title.ends_with(['?', '？'])));
    let printed = printed_share(&texts[1..]);
    let advice = advice(lesson);
    let reasons = advice.cues("reason");
    // How far each is beyond what a lesson may have of it by chance.
    let excesses = [
        (
            MarkKind::Placeholder,
            cues("placeholder") + 1.5 * count(&SLOT) / scale - 1.0,
        ),
        (
            MarkKind::Log,
            6.0 * printed + (count(&OUTPUT) / scale).min(8.0) / 4.0 - 1.5,
        ),
        (MarkKind::Guess, cues("guess") - 1.5),
        (MarkKind::Question, cues("question") + asks - 1.0),
        (MarkKind::Status, cues("status") - 2.5),
        (MarkKind::Diary, cues("diary") - 2.5),
        (MarkKind::Chore, cues("chore") - reasons.min(1.0) - 1.5),
        (MarkKind::Platitude, cues("vague") - concrete / 4.0 - 1.5),
        (MarkKind::Meta, cues("meta") - 1.5),
        (MarkKind::Observation, observation(lesson, &texts[..2])),
        (MarkKind::Thin, 0.0),
    ];
    let (kind, excess) = excesses.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;

    let action = advice.cues("action");
    let substance = content_words(&texts[2..].join(" ")).len().min(24) as f64;
    let merit =
        0.9 * cues("reason").min(8.0) + 0.85 * action.min(2.0) + 0.4 * concrete + 0.13 * substance;
    (merit < 2.5 * excess + 1.3).then_some(kind)
}

/// The share of `texts` that read as what a machine printed.
fn printed_share(texts: &[&str]) -> f64 {
    let is_bare_output =
        |text: &&str| OUTPUT.is_match(text) && !text.trim_end().ends_with(['.', '。']);
    // Where nothing is a sentence and all has a mark of output, one mark is enough.
    let marks = if texts.iter().all(is_bare_output) {
        1
    } else {
        2
    };
    let printed = texts
        .iter()
        .filter(|text| OUTPUT.find_iter(text).count() >= marks);
    printed.count() as f64 / texts.len() as f64
}

/// The texts that say what to do.
pub(super) fn advice(lesson: &Lesson) -> Prose {
    let texts: Vec<_> = [&lesson.resolution]
        .into_iter()
        .chain(&lesson.reusable_patterns)
        .chain(&lesson.decisions)
        .map(|text| clip(text, READ_CHARS))
        .take(READ_TEXTS)
        .collect();
    Prose::of(&texts)
}

/// How far the root cause is something that was seen, and the resolution something that was waited
/// for.
fn observation(lesson: &Lesson, lead: &[&str]) -> f64 {
    let cause = clip(lesson.root_cause.trim(), READ_CHARS);
    let resolution = clip(lesson.resolution.trim(), READ_CHARS);
    if cause.is_empty() {
        return 0.0;
    }
    let waited = Prose::of(&[resolution]).cues("waited").min(3.0);
    let seen =
        Prose::of(&[cause]).cues("seen").min(3.0) + Prose::of(lead).cues("seen").min(2.0) / 2.0;
    if resolution.is_empty() || waited > 0.0 {
        seen + waited - 1.0
    } else {
        seen - 2.0
    }
}
