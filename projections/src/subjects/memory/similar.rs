//! The notes that are close to a new one. No model decides whether two contradict each other: they
//! are named to their writer, and wait in the review.

use crate::error::Result;
use crate::model::{Note, NoteId};
use crate::search::{self, Among, Bar, Meaning, content_words, score};
use crate::store::View;
use crate::subjects::notes::{Audience, word_share};
use crate::text::clip;

const MAX_SIMILAR: usize = 3;
const CANDIDATES: usize = 10;

/// Two notes are close if their meaning is this near, or they share this much of their words.
const CLOSE_COSINE: f64 = 0.65;
const CLOSE_SHARE: f64 = 0.5;

/// Notes are compared by this much of their start.
const COMPARED_CHARS: usize = 800;

/// The current notes of `audience`, other than `new` itself, that say much the same. The nearest is
/// first.
pub fn similar(
    view: &View<'_>,
    audience: &Audience,
    new: &Note,
    meaning: Option<Meaning<'_>>,
) -> Result<Vec<NoteId>> {
    let text = new.text();
    let text = clip(&text, COMPARED_CHARS);
    let groups = audience.groups();
    let weighed = search::weigh(view, text, Among::notes(&groups), meaning)?;
    let bar = Bar::new(text, &weighed, meaning);
    let candidates = search::best_by(weighed.weights(), CANDIDATES, score);

    let words = content_words(text);
    let mut similar = Vec::new();
    for weight in &candidates {
        let old: Note = view.found(weight.seq)?.thing;
        let theirs = content_words(clip(&old.text(), COMPARED_CHARS));
        let is_near = bar.trusts_meaning(weight) && weight.meaning >= Some(CLOSE_COSINE);
        if old.id != new.id && (is_near || word_share(&words, &theirs) >= CLOSE_SHARE) {
            similar.push(old.id);
        }
    }
    similar.truncate(MAX_SIMILAR);
    Ok(similar)
}
