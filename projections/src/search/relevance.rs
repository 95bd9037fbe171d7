//! Whether a document bears on a question at all, so that an unrelated one gets no answer.
//!
//! Meaning leads, and words add to it in proportion to how much of the question they cover. A
//! paraphrase shares few of a document's words, so chance matches cannot push it down, while an
//! error code is most of any question that holds it.

use super::chat::is_chat;
use super::language::Tongue;
use super::question::{Meaning, Weighed, Weight};

/// How much of the way from its cosine to 1 a document's words can take it.
const WORDS_SHARE: f64 = 0.7;

/// The least score, among up to this many passages.
const LEAST_SCORE: f64 = 0.22;
const FEW_PASSAGES: f64 = 50.0;

/// The best of many unrelated passages is nearer than the best of a few. So each bar rises by this
/// much whenever their number grows e-fold, up to a limit.
const RISE: f64 = 0.05;
const MAX_RISE: f64 = 0.25;

/// What is shown unasked must be nearer by this much, and by this share of the rise again.
const UNASKED_MARGIN: f64 = 0.11;
const UNASKED_SHARE_OF_RISE: f64 = 0.4;

/// Words can make up for this much of the cosine that a document lacks, and for half the rise.
const WORDS_CREDIT: f64 = 0.04;

/// This much of the question's words is enough, whatever the cosine.
const AMPLE_COVERAGE: f64 = 0.55;

/// Where words are all there is to go on: this much in one word, or this much in several.
const LEAST_COVERAGE_IN_ONE: f64 = 0.3;
const LEAST_COVERAGE_IN_SEVERAL: f64 = 0.12;

/// From 0 to 1.
pub(crate) fn score(weight: &Weight) -> f64 {
    match weight.meaning.map(|cosine| cosine.clamp(0.0, 1.0)) {
        Some(cosine) => cosine + (1.0 - cosine) * WORDS_SHARE * weight.words,
        None => weight.words,
    }
}

/// What a document must reach, for one question.
pub(crate) struct Bar {
    is_chat: bool,
    /// That of the question, unless the model knows every language.
    tongue: Option<Tongue>,
    rise: f64,
    /// Whether one shared term is enough to trust a cosine that would not be trusted alone.
    takes_one_term: bool,
}

impl Bar {
    pub(crate) fn new(question: &str, weighed: &Weighed, meaning: Option<Meaning<'_>>) -> Self {
        let crowding = (weighed.passages() as f64 / FEW_PASSAGES).max(1.0);
        let knows_all = meaning.is_some_and(|meaning| meaning.embedder.is_multilingual());
        Self {
            is_chat: is_chat(question),
            tongue: (!knows_all).then(|| Tongue::of(question)),
            rise: (RISE * libm::log(crowding)).min(MAX_RISE),
            takes_one_term: false,
        }
    }

    /// For the goal of a task. In a script without spaces, that shares next to no terms with the
    /// lesson that fits it, and among few lessons one term is seldom shared by chance.
    pub(crate) fn for_task(mut self) -> Self {
        self.takes_one_term = self.tongue == Some(Tongue::OtherScript) && self.rise < RISE;
        self
    }

    /// Whether a document that it admits is so close that it is worth showing unasked.
    pub(crate) fn is_cleared_by(&self, weight: &Weight) -> bool {
        let margin = UNASKED_MARGIN + UNASKED_SHARE_OF_RISE * self.rise;
        let least = LEAST_SCORE + self.rise;
        if weight.meaning.is_some() && self.trusts_meaning(weight) {
            return score(weight) >= least + if weight.has_rare_code { 0.0 } else { margin };
        }
        let least_coverage = match weight.matched {
            0 | 1 => LEAST_COVERAGE_IN_ONE,
            _ => LEAST_COVERAGE_IN_SEVERAL,
        };
        weight.has_rare_code || weight.coverage >= least_coverage + self.rise + margin / 2.0
    }

    /// To a model, all texts in a language that it hardly knows are alike.
    pub(crate) fn trusts_meaning(&self, weight: &Weight) -> bool {
        match self.tongue {
            None | Some(Tongue::English) => true,
            Some(Tongue::Unknown) => matches!(weight.tongue, Tongue::English | Tongue::Unknown),
            Some(Tongue::Foreign) => weight.tongue == Tongue::English,
            Some(Tongue::OtherScript) => false,
        }
    }

    #[inline]
    pub(crate) fn admits(&self, weight: &Weight) -> bool {
        if self.is_chat {
            return false;
        }
        if weight.has_rare_code {
            return true;
        }
        let least = LEAST_SCORE + self.rise;
        let credit = WORDS_CREDIT + self.rise / 2.0;
        let has_least_cosine = weight.meaning.is_some_and(|it| it >= least - credit);
        let is_near = has_least_cosine && score(weight) >= least;
        if weight.meaning.is_some() && self.trusts_meaning(weight) {
            return is_near || weight.coverage >= AMPLE_COVERAGE + 1.5 * self.rise;
        }
        if is_near && self.takes_one_term && weight.matched > 0 {
            return true;
        }
        match weight.matched {
            0 | 1 => weight.coverage >= LEAST_COVERAGE_IN_ONE + self.rise,
            _ => weight.coverage >= LEAST_COVERAGE_IN_SEVERAL + self.rise,
        }
    }
}
