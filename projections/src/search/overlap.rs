//! What documents have of a question's words.

use super::bm25::{rarity, saturation};
use super::question::{Chosen, around};
use super::{Corpus, index, sought};
use crate::error::Result;
use crate::store::View;

/// Rarity is judged as if there were this many more documents, or in a small store every word that
/// matched would be common.
const UNSEEN_DOCUMENTS: f64 = 20.0;

/// A code that no more documents have is a sign of them.
const RARE_DOCUMENTS: usize = 5;

/// The fields of these names in a [`Weight`](super::Weight).
#[derive(Clone, Copy, Default)]
pub(super) struct Overlap {
    pub(super) words: f64,
    pub(super) coverage: f64,
    pub(super) matched: u32,
    pub(super) has_rare_code: bool,
    /// How often it has the word that is being sought. Counts are multiples of a quarter, so their sums
    /// are exact in any order.
    count: f64,
}

pub(super) struct Overlaps {
    /// For each document, its place in `found`. Most have none of the words, and share place 0.
    places: Vec<u32>,
    found: Vec<Overlap>,
    /// The documents that have the word that is being sought.
    holders: Vec<usize>,
}

impl Overlaps {
    /// That of the document at this place among the chosen.
    #[inline]
    pub(super) fn of(&self, place: usize) -> &Overlap {
        &self.found[self.places[place] as usize]
    }

    /// `in_threads`, each document also has the words of those [`around`] it.
    pub(super) fn find(
        view: &View<'_>,
        corpus: &Corpus,
        text: &str,
        chosen: &[Chosen],
        in_threads: bool,
    ) -> Result<Self> {
        let mut overlaps = Self {
            places: vec![0; chosen.len()],
            found: vec![Overlap::default()],
            holders: Vec::new(),
        };
        if chosen.is_empty() {
            return Ok(overlaps);
        }
        let scope = Scope::new(corpus, chosen, in_threads);
        let total = chosen.len() as f64;
        let average_length = (0..chosen.len()).map(|at| scope.length(at)).sum::<f64>() / total;
        let ordinals = || chosen.iter().map(|it| it.ordinal as usize).collect();
        let index = index::terms(view, corpus, false, ordinals)?;
        let mut most = 0.0;
        for (sought, word) in sought::in_index(text, &index) {
            index.postings(&sought, |ordinal, count| {
                let Some(place) = scope.place_of(ordinal as usize) else {
                    return;
                };
                overlaps.count(place, count.into());
                scope.each_neighbour(place, |other, share| {
                    overlaps.count(other, share * f64::from(count));
                });
            })?;
            let holders = overlaps.holders.len();
            let is_rare_code = word.is_code && holders <= RARE_DOCUMENTS;
            // A code that no document has says no more against each than any other word does.
            let emphasis = if holders == 0 { 1.0 } else { word.emphasis };
            let worth = emphasis * rarity(total + UNSEEN_DOCUMENTS, holders.max(1) as f64);
            most += worth;
            for place in overlaps.holders.drain(..) {
                let overlap = &mut overlaps.found[overlaps.places[place] as usize];
                let count = std::mem::take(&mut overlap.count);
                overlap.words += worth * saturation(count, scope.length(place) / average_length);
                overlap.coverage += worth;
                overlap.matched += 1;
                overlap.has_rare_code |= is_rare_code;
            }
        }
        for overlap in overlaps.found.iter_mut().filter(|it| it.coverage > 0.0) {
            overlap.words /= most;
            overlap.coverage /= most;
        }
        Ok(overlaps)
    }

    #[inline]
    fn count(&mut self, place: usize, count: f64) {
        if self.places[place] == 0 {
            self.places[place] = self.found.len() as u32;
            self.found.push(Overlap::default());
        }
        let overlap = &mut self.found[self.places[place] as usize];
        if overlap.count == 0.0 {
            self.holders.push(place);
        }
        overlap.count += count;
    }
}

/// The chosen documents, as the index names them.
struct Scope<'c> {
    chosen: &'c [Chosen],
    /// For each document of the corpus, one more than its place among the chosen, or else 0.
    places: Vec<u32>,
    in_threads: bool,
}

impl<'c> Scope<'c> {
    fn new(corpus: &Corpus, chosen: &'c [Chosen], in_threads: bool) -> Self {
        let mut places = vec![0; corpus.entries.len()];
        for (number, chosen) in (1..).zip(chosen) {
            places[chosen.ordinal as usize] = number;
        }
        Self {
            chosen,
            places,
            in_threads,
        }
    }

    fn place_of(&self, ordinal: usize) -> Option<usize> {
        (*self.places.get(ordinal)? as usize).checked_sub(1)
    }

    #[inline]
    fn each_neighbour(&self, place: usize, mut visit: impl FnMut(usize, f64)) {
        if self.in_threads {
            for (other, share) in around(place, |at| Some(self.chosen.get(at)?.group)) {
                visit(other, share);
            }
        }
    }

    /// With the shares of its neighbours' lengths.
    #[inline]
    fn length(&self, place: usize) -> f64 {
        let own = |place: usize| f64::from(self.chosen[place].length);
        let mut sum = own(place);
        self.each_neighbour(place, |other, share| sum += share * own(other));
        sum
    }
}
