//! From a query to ranked hits. Every sum is taken in the order of the query's words, so no score
//! depends on how the documents are laid out.

use std::collections::HashSet;

use relive_log::Seq;

use super::corpus::Totals;
use super::entry::{Entry, Ordinal};
use super::index::{self, Sought, Terms};
use super::pattern::{Pattern, has_digit};
use super::stems::Spellings;
use super::terms::{self, Shape};
use super::{Corpus, bm25};
use crate::error::{Error, Result};
use crate::limits::{MAX_EXPANDED_WORDS, MAX_QUERY_BYTES};
use crate::model::{Key, Kind};
use crate::store::View;
use crate::text::Glob;

/// What to look for.
#[derive(Debug, Clone)]
pub struct Query<'a> {
    /// Plain words, any of which may match. One with `*` or `?` is a glob. Empty text, or `*`,
    /// matches everything.
    pub text: &'a str,
    /// The kinds of thing to look at. Word statistics come from these alone.
    pub subjects: &'a [Kind],
    /// If not empty, the groups that a hit must be in: for an entity or a relation, its type.
    pub groups: &'a [&'a str],
    /// The most hits to return.
    pub limit: usize,
}

impl<'a> Query<'a> {
    /// Looks for `text` in things of these kinds.
    pub fn new(text: &'a str, subjects: &'a [Kind], limit: usize) -> Self {
        Self {
            text,
            subjects,
            groups: &[],
            limit,
        }
    }
}

/// A thing that matched.
#[derive(Debug, Clone, PartialEq)]
pub struct Hit {
    /// Its name.
    pub key: Key,
    /// The seq of its version.
    pub seq: Seq,
    /// Higher is better. Scores of different queries cannot be compared.
    pub score: f64,
}

/// The best hits, and how many there were.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hits {
    /// Best first, and then by kind and id.
    pub best: Vec<Hit>,
    /// How many things matched.
    pub total: usize,
}

/// Ranks the things that existed at the view's position, exactly as they were ranked when that was
/// the head.
pub fn search(view: &View<'_>, query: &Query<'_>) -> Result<Hits> {
    check_length(query.text)?;
    let corpus = view.projection::<Corpus>()?;
    let visible = Visible {
        corpus: &corpus,
        kinds: query.subjects,
        position: view.position(),
    };
    let mut scored = match query.text.trim() {
        "" | "*" => corpus
            .entries
            .iter()
            .filter(|entry| visible.holds(entry))
            .map(|entry| (entry.ordinal, 0.0))
            .collect(),
        text => {
            let terms = index::terms(
                view,
                &corpus,
                query.subjects.contains(&Kind::TranscriptStep),
                || visible.ordinals(),
            )?;
            Ranking::new(visible, &terms, Spellings::of(text)).rank(text)?
        }
    };
    if !query.groups.is_empty() {
        let groups: Vec<_> = query
            .groups
            .iter()
            .filter_map(|group| corpus.groups.get_index_of(*group))
            .collect();
        let group_of = |ordinal: Ordinal| corpus.entries.at(ordinal as usize).group as usize;
        scored.retain(|(ordinal, _)| groups.contains(&group_of(*ordinal)));
    }
    let total = scored.len();
    // Keys settle ties, and are read for no document that its score alone leaves out.
    if query.limit < total {
        scored.select_nth_unstable_by(query.limit, |a, b| b.1.total_cmp(&a.1));
        let (_, least) = scored[query.limit];
        scored.retain(|(_, score)| *score >= least);
    }
    let hits = scored.into_iter().map(|(ordinal, score)| {
        let entry = corpus.entries.at(ordinal as usize);
        Hit {
            key: corpus.key(&entry),
            seq: entry.seq,
            score,
        }
    });
    let mut best: Vec<_> = hits.collect();
    let order = |a: &Hit, b: &Hit| b.score.total_cmp(&a.score).then_with(|| a.key.cmp(&b.key));
    if query.limit < best.len() {
        best.select_nth_unstable_by(query.limit, order);
        best.truncate(query.limit);
    }
    best.sort_unstable_by(order);
    Ok(Hits { best, total })
}

pub(super) fn check_length(text: &str) -> Result<()> {
    if text.len() > MAX_QUERY_BYTES {
        let cause = format!("the query is {} bytes long", text.len());
        return Err(Error::invalid(
            cause,
            format!("keep it to {MAX_QUERY_BYTES} bytes"),
        ));
    }
    Ok(())
}

/// The documents that a search can see.
#[derive(Clone, Copy)]
struct Visible<'a> {
    corpus: &'a Corpus,
    kinds: &'a [Kind],
    position: Seq,
}

impl Visible<'_> {
    #[inline]
    fn holds(&self, entry: &Entry) -> bool {
        entry.is_live(self.position) && self.kinds.contains(&entry.kind)
    }

    fn ordinals(&self) -> Vec<usize> {
        let entries = &self.corpus.entries;
        (0..entries.len())
            .filter(|at| self.holds(&entries.at(*at)))
            .collect()
    }
}

struct Ranking<'a, 't> {
    visible: Visible<'a>,
    terms: &'t Terms,
    spellings: Spellings,
    totals: Totals,
    /// Each word's share of each document's score, word after word.
    shares: Vec<(Ordinal, f64)>,
    /// No document can score as much as this on words alone.
    ceiling: f64,
    seen: HashSet<String>,
}

impl<'a, 't> Ranking<'a, 't> {
    fn new(visible: Visible<'a>, terms: &'t Terms, spellings: Spellings) -> Self {
        let totals = visible.corpus.totals(visible.kinds, visible.position);
        Self {
            visible,
            terms,
            spellings,
            totals,
            shares: Vec::new(),
            ceiling: 0.0,
            seen: HashSet::new(),
        }
    }

    fn rank(mut self, text: &str) -> Result<Vec<(Ordinal, f64)>> {
        for word in text.split_whitespace() {
            self.word(word)?;
        }
        // The start of an id outranks any words, and the whole id outranks that.
        let id = terms::of_id(text);
        for pattern in [Pattern::Prefix(id.clone()), Pattern::Exact(id)] {
            for (ordinal, _) in self.matches(pattern)? {
                self.shares.push((ordinal, self.ceiling.max(1.0)));
            }
        }
        self.shares.sort_by_key(|(ordinal, _)| *ordinal);
        let mut scored = Vec::new();
        for shares in self.shares.chunk_by(|a, b| a.0 == b.0) {
            let (ordinal, _) = shares[0];
            let score = shares.iter().map(|(_, share)| share).sum();
            scored.push((ordinal, score));
        }
        Ok(scored)
    }

    fn word(&mut self, word: &str) -> Result<()> {
        let globbed = word.contains(['*', '?']) && self.glob(word)?;
        // A glob that matched is done, unless it has other parts or its `?` may end a question.
        if globbed && !word.ends_with('?') && word.chars().all(is_glob_char) {
            return Ok(());
        }
        let mut found = Vec::new();
        terms::split(word, |term| found.push((term.text.to_owned(), term.shape)));
        let first_share = self.shares.len();
        let may_be_misspelt = !globbed && !is_code(word);
        let mut has_bigram = false;
        let mut scored = Vec::new();
        for (term, shape) in &found {
            let may_expand = self.seen.len() < MAX_EXPANDED_WORDS;
            if *shape == (Shape::Character { alone: false }) || !self.seen.insert(term.clone()) {
                has_bigram |= *shape == Shape::Bigram;
                continue;
            }
            scored.push(term);
            let matched = self.score(self.terms.sought(term, *shape, &self.spellings))?;
            has_bigram |= matched && *shape == Shape::Bigram;
            let is_long_word = *shape == Shape::Word && term.chars().count() >= 3;
            if !matched && may_be_misspelt && may_expand && is_long_word {
                self.score(Pattern::near(term))?;
            }
        }
        if !globbed && is_serial(word) {
            self.require_numbers(&found, first_share)?;
            // These have counted for some documents alone, so a later word may ask for them again.
            for term in scored {
                self.seen.remove(term);
            }
        }
        // A Korean stem of one syllable shares no pair with its other forms.
        if let Some((stem, Shape::Character { alone: false })) = found.first()
            && !has_bigram
            && terms::is_hangul(stem)
        {
            self.score(Pattern::Exact(stem.clone()))?;
        }
        Ok(())
    }

    /// Drops the shares from `first` on of the documents that lack a number among `terms`, or its
    /// pair with a number.
    fn require_numbers(&mut self, terms: &[(String, Shape)], first: usize) -> Result<()> {
        let mut shares = self.shares.split_off(first);
        for (term, shape) in terms {
            let is_needed = match shape {
                Shape::Word => has_digit(term),
                Shape::Pair => !term.contains(char::is_alphabetic),
                _ => false,
            };
            if is_needed && !shares.is_empty() {
                let holders = self.matches(Pattern::Exact(term.clone()))?;
                shares.retain(|(ordinal, _)| {
                    holders
                        .binary_search_by_key(ordinal, |holder| holder.0)
                        .is_ok()
                });
            }
        }
        self.shares.extend(shares);
        Ok(())
    }

    /// Scores each part of `word` that has a wildcard and a letter. Says whether any matched.
    fn glob(&mut self, word: &str) -> Result<bool> {
        let mut matched = false;
        for part in terms::normalize(word).split(|c| !is_glob_char(c)) {
            let mut pattern = String::new();
            terms::fold_case(part, &mut pattern);
            // Text that is no usable glob, such as a row of stars, is still searched for as plain
            // words.
            if let Ok(glob) = Glob::new(&pattern)
                && glob.has_wildcard()
                && pattern.contains(char::is_alphanumeric)
                && self.seen.len() < MAX_EXPANDED_WORDS
                && self.seen.insert(pattern)
            {
                matched |= self.score(Pattern::Glob(glob))?;
            }
        }
        Ok(matched)
    }

    /// The documents in scope that have what is sought, in order, each with its weighted
    /// count.
    fn matches(&self, sought: impl Into<Sought>) -> Result<Vec<(Ordinal, u32)>> {
        let mut found = Vec::new();
        self.terms.postings(&sought.into(), |ordinal, count| {
            // The index may have been written by a process that had read further.
            let entry = self.visible.corpus.entries.get(ordinal as usize);
            if entry.is_some_and(|entry| self.visible.holds(&entry)) {
                found.push((ordinal, count));
            }
        })?;
        found.sort_by_key(|(ordinal, _)| *ordinal);
        found.dedup_by(|(ordinal, count), (kept, total)| {
            let is_same = ordinal == kept;
            if is_same {
                *total = total.saturating_add(*count);
            }
            is_same
        });
        Ok(found)
    }

    /// Adds one word's BM25 shares, and says whether it matched.
    fn score(&mut self, sought: impl Into<Sought>) -> Result<bool> {
        let matched = self.matches(sought)?;
        if matched.is_empty() {
            return Ok(false);
        }
        let documents = self.totals.documents as f64;
        let most = bm25::most(documents, matched.len() as f64);
        let average_length = self.totals.length as f64 / documents;
        self.ceiling += most;
        self.shares.reserve(matched.len());
        for (ordinal, count) in matched {
            let entry = self.visible.corpus.entries.at(ordinal as usize);
            let length = f64::from(entry.length) / average_length;
            self.shares
                .push((ordinal, most * bm25::saturation(count.into(), length)));
        }
        Ok(true)
    }
}

/// A word with a digit, or all in capitals. One edit makes another code of it, and not a
/// misspelling.
fn is_code(word: &str) -> bool {
    has_digit(word) || (word.contains(char::is_uppercase) && !word.contains(char::is_lowercase))
}

/// A code in several parts, such as `ORD-4821` or `10.0.0.2`. Without its number, a part of it says
/// nothing.
fn is_serial(word: &str) -> bool {
    let is_joint = |c: char| matches!(c, '-' | '.' | '_');
    let word = word.trim_matches(|c: char| !c.is_alphanumeric());
    has_digit(word)
        && word.contains(is_joint)
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || is_joint(c))
}

fn is_glob_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '*' | '?')
}
