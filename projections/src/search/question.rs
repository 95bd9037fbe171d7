//! Weighing documents against a question, by its words and by its meaning. Each subject combines
//! the two in its own way.
//!
//! Word statistics come from the documents in scope alone, so those of another group change no
//! score.

use std::time::Instant;

use relive_log::Seq;

use super::embedding::{Embedder, Vector};
use super::entry::{Entry, Ordinal};
use super::language::Tongue;
use super::overlap::Overlaps;
use super::query::check_length;
use super::vectors::{Embeddable, Nearness};
use super::{Corpus, vectors};
use crate::error::Result;
use crate::model::{Key, Kind};
use crate::store::View;

/// A model, and how long a search may spend on documents that have no vector yet.
#[derive(Clone, Copy)]
pub struct Meaning<'a> {
    pub(super) embedder: &'a dyn Embedder,
    deadline: Option<Instant>,
}

impl<'a> Meaning<'a> {
    /// With no deadline, every document in scope is embedded.
    pub fn new(embedder: &'a dyn Embedder, deadline: Option<Instant>) -> Self {
        Self { embedder, deadline }
    }
}

/// How one document answers a question.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Weight {
    pub(crate) seq: Seq,
    /// Its BM25 score as a share of the most that any document could have.
    pub(crate) words: f64,
    /// The share of the question's words that it has, each counted by its rarity.
    pub(crate) coverage: f64,
    /// How many of those words it has.
    pub(crate) matched: u32,
    /// Whether it has an error code or an identifier of the question's that few others have.
    pub(crate) has_rare_code: bool,
    /// The cosine of its nearest passage.
    pub(crate) meaning: Option<f64>,
    pub(super) tongue: Tongue,
    /// The place of its group, or its thread, among those that were asked for.
    pub(crate) group: usize,
}

/// A document to weigh. There may be very many, so it is small.
pub(super) struct Chosen {
    seq: Seq,
    pub(super) ordinal: Ordinal,
    /// As [`Weight::group`].
    pub(super) group: u32,
    pub(super) length: u32,
    /// Thousands of them raise the bar as far as it goes, so the count stops short.
    passages: u16,
    tongue: Tongue,
}

impl Chosen {
    #[inline]
    fn new(entry: &Entry, group: usize) -> Self {
        Self {
            seq: entry.seq,
            ordinal: entry.ordinal,
            group: group as u32,
            length: entry.length,
            passages: entry.passages.try_into().unwrap_or(u16::MAX),
            tongue: entry.tongue,
        }
    }

    #[inline(always)]
    pub(super) fn entry(&self, corpus: &Corpus) -> Entry {
        corpus.entries.at(self.ordinal as usize)
    }
}

/// Which documents a question is put to.
#[derive(Clone, Copy)]
pub(crate) struct Among<'a> {
    /// The notes of these groups, or with `None` of all.
    pub(crate) groups: Option<&'a [String]>,
    /// Whether the entities too. Their group is the one after the last.
    pub(crate) entities: bool,
}

impl<'a> Among<'a> {
    pub(crate) fn notes(groups: &'a [String]) -> Self {
        Self {
            groups: Some(groups),
            entities: false,
        }
    }

    fn choose(self, corpus: &Corpus, position: Seq) -> Vec<Chosen> {
        let names = self.groups.unwrap_or_default();
        // For each group of the corpus, its place among those names.
        let mut places = vec![None; corpus.groups.len()];
        for (place, name) in names.iter().enumerate() {
            if let Some(group) = corpus.groups.get_index_of(name) {
                places[group] = Some(place);
            }
        }
        let place_of_group = |entry: &Entry| match entry.kind {
            Kind::Entity if self.entities => Some(names.len()),
            Kind::Note if self.groups.is_none() => Some(0),
            Kind::Note => places[entry.group as usize],
            _ => None,
        };
        let mut chosen = Vec::with_capacity(corpus.entries.len());
        for entry in corpus.entries.iter() {
            if entry.is_live(position)
                && let Some(group) = place_of_group(&entry)
            {
                chosen.push(Chosen::new(&entry, group));
            }
        }
        chosen
    }

    /// The key of each of them, with the seq of its version.
    pub(crate) fn things(self, view: &View<'_>) -> Result<Vec<(Key, Seq)>> {
        let corpus = view.projection::<Corpus>()?;
        let chosen = self.choose(&corpus, view.position());
        let entries = chosen.iter().map(|it| it.entry(&corpus));
        Ok(entries.map(|it| (corpus.key(&it), it.seq)).collect())
    }
}

/// How each document in scope answers a question.
pub(crate) struct Weighed {
    chosen: Vec<Chosen>,
    overlaps: Overlaps,
    /// It is empty if there is no model.
    nearness: Vec<Nearness>,
    /// How many of them lack a vector, if there is a model.
    pub(crate) unembedded: usize,
    pub(super) question: Option<Vector>,
}

impl Weighed {
    /// In their order.
    pub(crate) fn weights(&self) -> impl ExactSizeIterator<Item = Weight> {
        (0..self.chosen.len()).map(|place| self.weight(place))
    }

    #[inline(always)]
    fn weight(&self, place: usize) -> Weight {
        let chosen = &self.chosen[place];
        let overlap = self.overlaps.of(place);
        let cosine = self.nearness.get(place).and_then(Nearness::cosine);
        Weight {
            seq: chosen.seq,
            words: overlap.words,
            coverage: overlap.coverage,
            matched: overlap.matched,
            has_rare_code: overlap.has_rare_code,
            meaning: cosine.map(f64::from),
            tongue: chosen.tongue,
            group: chosen.group as usize,
        }
    }

    /// That of the version at `seq`, if they are in the order of the log.
    pub(crate) fn weight_of(&self, seq: Seq) -> Option<Weight> {
        let place = self.chosen.binary_search_by_key(&seq, |it| it.seq).ok()?;
        Some(self.weight(place))
    }

    /// How many passages they have.
    pub(super) fn passages(&self) -> usize {
        self.chosen.iter().map(|it| usize::from(it.passages)).sum()
    }
}

/// Weighs them in the order of the log.
pub(crate) fn weigh(
    view: &View<'_>,
    text: &str,
    among: Among<'_>,
    meaning: Option<Meaning<'_>>,
) -> Result<Weighed> {
    weigh_chosen(view, text, false, meaning, |corpus| {
        among.choose(corpus, view.position())
    })
}

/// The names of all the groups that there have ever been.
pub(crate) fn groups(view: &View<'_>) -> Result<Vec<String>> {
    let corpus = view.projection::<Corpus>()?;
    Ok(corpus.groups.iter().cloned().collect())
}

/// Like [`weigh`], for the versions in `threads`, in that order. Each also has the words of its
/// [`neighbours`].
pub(crate) fn weigh_threads(
    view: &View<'_>,
    text: &str,
    threads: &[Vec<Seq>],
    meaning: Option<Meaning<'_>>,
) -> Result<Weighed> {
    weigh_chosen(view, text, true, meaning, |corpus| {
        let mut chosen = Vec::new();
        for (group, seqs) in threads.iter().enumerate() {
            let entries = seqs.iter().filter_map(|seq| corpus.entry_at(*seq));
            chosen.extend(entries.map(|entry| Chosen::new(&entry, group)));
        }
        chosen
    })
}

/// The documents around `at` in its thread, each with the share that it counts for.
pub(crate) fn neighbours(
    weights: &[Weight],
    at: usize,
) -> impl Iterator<Item = (usize, f64)> + use<'_> {
    around(at, |place| Some(weights.get(place)?.group))
}

/// The same, among documents whose `thread_of` each place is known.
pub(super) fn around<T: PartialEq>(
    at: usize,
    thread_of: impl Fn(usize) -> Option<T>,
) -> impl Iterator<Item = (usize, f64)> {
    const SHARES: [(isize, f64); 4] = [(-2, 0.25), (-1, 0.5), (1, 0.5), (2, 0.25)];
    SHARES.into_iter().filter_map(move |(offset, share)| {
        let other = at.checked_add_signed(offset)?;
        (thread_of(other) == thread_of(at)).then_some((other, share))
    })
}

fn weigh_chosen(
    view: &View<'_>,
    text: &str,
    in_threads: bool,
    meaning: Option<Meaning<'_>>,
    choose: impl FnOnce(&Corpus) -> Vec<Chosen>,
) -> Result<Weighed> {
    check_length(text)?;
    let by_words = || {
        let corpus = view.projection::<Corpus>()?;
        let chosen = choose(&corpus);
        let weighed = Weighed {
            overlaps: Overlaps::find(view, &corpus, text, &chosen, in_threads)?,
            chosen,
            nearness: Vec::new(),
            unembedded: 0,
            question: None,
        };
        Ok((weighed, corpus))
    };
    let Some(Meaning { embedder, deadline }) = meaning else {
        return Ok(by_words()?.0);
    };
    let (question, (mut weighed, corpus)) = vectors::ask(view, embedder, text, by_words)?;
    if weighed.chosen.is_empty() {
        return Ok(weighed);
    }
    weighed.nearness = vectors::nearness(view, &question, &weighed.chosen, |chosen| {
        corpus.passages_of(&chosen.entry(&corpus))
    });

    let mut places = Vec::new();
    let mut lacking = Vec::new();
    for (place, nearness) in weighed.nearness.iter().enumerate() {
        if nearness.lacks_vectors {
            let entry = weighed.chosen[place].entry(&corpus);
            places.push(place);
            lacking.push(Embeddable::of(&corpus, &entry));
        }
    }
    // Embedding may take long, and the corpus cannot follow the log while it is held.
    drop(corpus);
    if !lacking.is_empty() {
        weighed.unembedded = vectors::fill(view, embedder, &lacking, deadline)?;
        let found = vectors::nearness(view, &question, &lacking, Embeddable::digests);
        for (place, nearness) in places.into_iter().zip(found) {
            weighed.nearness[place] = nearness;
        }
    }
    weighed.question = Some(question);
    Ok(weighed)
}

/// The `limit` best by `score`, in order. Of two that tie, the earlier in the log comes first.
pub(crate) fn best_by(
    weights: impl Iterator<Item = Weight>,
    limit: usize,
    score: impl Fn(&Weight) -> f64,
) -> Vec<Weight> {
    let order = |a: &Weight, b: &Weight| score(b).total_cmp(&score(a)).then(a.seq.cmp(&b.seq));
    let mut best = Vec::new();
    // One that is known not to be among them.
    let mut outdone = None;
    for weight in weights {
        if outdone.is_some_and(|outdone| order(&weight, &outdone).is_gt()) {
            continue;
        }
        best.push(weight);
        if best.len() > limit.saturating_mul(2) {
            outdone = Some(*best.select_nth_unstable_by(limit, order).1);
            best.truncate(limit);
        }
    }
    best.sort_unstable_by(order);
    best.truncate(limit);
    best
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::tests::seeded(200))]

        #[test]
        fn the_best_are_the_first_in_a_stable_sort(
            scores in prop::collection::vec(0..9_u32, 0..80),
            limit in prop_oneof![0..12_usize, Just(usize::MAX)],
        ) {
            let weight = |(seq, score): (u64, &u32)| Weight {
                seq: Seq(seq),
                words: f64::from(*score),
                coverage: 0.0,
                matched: 0,
                has_rare_code: false,
                meaning: None,
                tongue: Tongue::Unknown,
                group: 0,
            };
            let mut all: Vec<_> = (1..).zip(&scores).map(weight).collect();
            let best = best_by(all.iter().copied(), limit, |it| it.words);
            all.sort_by(|a, b| b.words.total_cmp(&a.words));
            prop_assert!(best.iter().map(|it| it.seq).eq(all.iter().take(limit).map(|it| it.seq)));
        }
    }
}
