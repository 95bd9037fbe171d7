//! The documents that bear on a question, best first, each with its best passage.

use std::collections::HashSet;

use relive_log::Seq;

use super::question::{Weighed, Weight, best_by};
use super::relevance::{Bar, score};
use super::{sought, terms, vectors};
use crate::error::Result;
use crate::model::Prose;
use crate::store::View;
use crate::text::clip;

/// The question is moved towards this many of its best answers, by this much of each, and put again
/// to this many. The best answers say in more words what it is about.
const FEEDBACK_DOCUMENTS: usize = 3;
const FEEDBACK_SHARE: f32 = 0.5 / FEEDBACK_DOCUMENTS as f32;
const SECOND_LOOKS: usize = 30;

/// Within one document, words that start with the same this many characters count as one.
const STEM_CHARS: usize = 5;

impl Weighed {
    /// The best `limit` of those that `bar` admits.
    pub(crate) fn best(&self, view: &View<'_>, bar: &Bar, limit: usize) -> Result<Vec<Weight>> {
        let admitted = self.weights().filter(|weight| bar.admits(weight));
        let mut best = best_by(admitted, limit.max(SECOND_LOOKS), score);
        if let Some(question) = &self.question
            && best.len() > FEEDBACK_DOCUMENTS
            && bar.trusts_meaning(&best[0])
        {
            let leading: Vec<_> = best[..FEEDBACK_DOCUMENTS].iter().map(|it| it.seq).collect();
            let moved = vectors::moved(view, question, &leading, FEEDBACK_SHARE)?;
            let mut scored = Vec::new();
            for weight in best {
                let cosines = vectors::of_passages(view, &moved, weight.seq)?;
                let nearest = cosines.into_iter().flatten().reduce(f32::max);
                let again = Weight {
                    meaning: nearest.map(f64::from),
                    ..weight
                };
                scored.push((score(&again), weight));
            }
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            best = scored.into_iter().map(|(_, weight)| weight).collect();
        }
        best.truncate(limit);
        Ok(best)
    }

    /// The place of the passage of `prose`, which is that of the version at `seq`, that best
    /// answers `question`, and the share of the question's words that it has.
    pub(crate) fn best_passage(
        &self,
        view: &View<'_>,
        question: &str,
        seq: Seq,
        prose: &Prose,
    ) -> Result<(usize, f64)> {
        let cosines = match &self.question {
            Some(vector) => vectors::of_passages(view, vector, seq)?,
            None => Vec::new(),
        };
        let mut best = (0, 0.0);
        let mut best_score = -1.0;
        for (place, coverage) in coverages(question, prose).into_iter().enumerate() {
            let cosine = cosines.get(place).copied().flatten().unwrap_or(0.0);
            let score = f64::from(cosine) + 0.5 * coverage;
            if score > best_score {
                best_score = score;
                best = (place, coverage);
            }
        }
        Ok(best)
    }
}

/// How much of the question each passage has. A word counts for less the more passages have it.
fn coverages(question: &str, prose: &Prose) -> Vec<f64> {
    let passages = prose.passages();
    let stem = |term: &str| clip(term, STEM_CHARS).to_owned();
    let wanted: Vec<_> = sought::words(question).keys().map(|it| stem(it)).collect();
    let mut holders = vec![Vec::new(); wanted.len()];
    for (place, passage) in passages.iter().enumerate() {
        let mut stems = HashSet::new();
        for text in passage
            .heading
            .into_iter()
            .chain([&prose.subject, passage.text])
        {
            terms::split(text, |term| {
                stems.insert(stem(term.text));
            });
        }
        for (word, holders) in wanted.iter().zip(&mut holders) {
            if stems.contains(word) {
                holders.push(place);
            }
        }
    }
    let mut coverages = vec![0.0; passages.len()];
    let mut most = f64::MIN_POSITIVE;
    for holders in holders {
        let worth = libm::log(1.0 + passages.len() as f64 / holders.len().max(1) as f64);
        most += worth;
        for place in holders {
            coverages[place] += worth;
        }
    }
    coverages.into_iter().map(|sum| sum / most).collect()
}
