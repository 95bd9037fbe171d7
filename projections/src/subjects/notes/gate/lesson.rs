//! Whether a note has the parts of a lesson: a mechanism and a specific action, or else an action,
//! its object and the consequence that it avoids.

use super::cues::Prose;
use super::frames::{self, own_words};
use super::length::{SENTENCE, reaches};
use super::marks::{self, READ_CHARS};
use crate::limits::JUDGED_TEXTS;
use crate::model::{Lesson, Note};
use crate::search::is_english;
use crate::text::clip;

/// A mechanism has a thing that does something to another. An action has an object.
const MECHANISM_WORDS: usize = 3;
const ACTION_WORDS: usize = 2;

/// Advice with this many words of its own has room for a consequence that no cue marks.
const REASONED_WORDS: usize = 8;

/// This many words of versions, environments and checks make a report of a setting.
const SETTING_WORDS: usize = 3;

pub(super) fn is_whole(lesson: &Lesson) -> bool {
    is_sound_fix(lesson) || has_reasoned_advice(lesson)
}

fn says(text: &str, words: usize) -> bool {
    let text = clip(text, READ_CHARS);
    reaches(text, SENTENCE) && own_words(text) + marks::names(text) >= words
}

fn is_sound_fix(lesson: &Lesson) -> bool {
    says(&lesson.root_cause, MECHANISM_WORDS) && says(&lesson.resolution, ACTION_WORDS)
}

fn has_reasoned_advice(lesson: &Lesson) -> bool {
    let is_specific = |text: &&String| says(text, ACTION_WORDS);
    let advice = lesson.reusable_patterns.iter().chain(&lesson.decisions);
    let advice: Vec<_> = advice.take(JUDGED_TEXTS).filter(is_specific).collect();
    if advice.iter().any(|text| has_consequence(text)) {
        return true;
    }
    // A pitfall or a cause is itself the consequence, if another field has the way round it.
    let has_way_round = !advice.is_empty() || says(&lesson.resolution, ACTION_WORDS);
    if has_way_round && says(&lesson.root_cause, MECHANISM_WORDS) {
        return true;
    }
    let mut pitfalls = lesson.pitfalls.iter().take(JUDGED_TEXTS);
    pitfalls.any(|text| is_specific(&text) && (has_way_round || has_consequence(text)))
}

/// The forms of a consequence are known for English and Chinese. Advice in another language is
/// taken to have one.
fn has_consequence(text: &str) -> bool {
    let text = clip(text, READ_CHARS);
    let is_chinese = text.contains(|c| matches!(c, '\u{3400}'..='\u{9fff}'))
        && !text.contains(|c| matches!(c, '\u{3040}'..='\u{30ff}'));
    if !is_chinese && !is_english(text) {
        return true;
    }
    let has_second_clause = ["; ", ": ", ". ", ", ", "；", "：", "，"]
        .iter()
        .any(|mark| text.trim().contains(mark));
    has_second_clause || frames::has("consequence", text) || own_words(text) >= REASONED_WORDS
}

/// Whether it tells of versions, environments and checks, with no action or mechanism.
pub(super) fn is_report_of_setting(note: &Note) -> bool {
    let lesson = &note.memory;
    let core: Vec<_> = lesson
        .core()
        .map(|(_, text)| text)
        .take(JUDGED_TEXTS)
        .collect();
    let core = core.join("\n");
    let core = clip(&core, READ_CHARS);
    let title = note.title();
    let all = [
        clip(&title, READ_CHARS),
        clip(&lesson.summary, READ_CHARS),
        core,
    ]
    .join("\n");
    if frames::count("setting", &all) < SETTING_WORDS {
        return false;
    }
    let has_action = marks::advice(lesson).cues("action") > 0.0;
    let has_mechanism = frames::has("link", core) || Prose::of(&[core]).cues("reason") > 0.0;
    let is_mostly_setting = 3 * frames::count("setting", core) >= own_words(core);
    let is_fix = is_sound_fix(lesson) && !is_mostly_setting;
    !has_action && !has_mechanism && !is_fix
}
