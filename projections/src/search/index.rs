//! The terms of every document: most on disk, and the latest in memory, because a commit to disk is
//! slow and needs a lock that another process may hold.
//!
//! After an erasure, all must be indexed again. A search among a small part of the documents, such
//! as a project's notes, does not wait for that. It indexes its own documents in memory, and gets
//! the same answer, since no score depends on a document that is out of scope.

use std::collections::BTreeMap;
use std::ops::{Bound, Deref};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use relive_log::Seq;

use super::disk::{self, Disk};
use super::entry::{Entry, Ordinal};
use super::language::Languages;
use super::pattern::{FULL, INFLECTED, Pattern};
use super::stems::Spellings;
use super::terms::Shape;
use super::{Corpus, terms};
use crate::error::Result;
use crate::limits::{INDEX_DOCUMENTS, UNINDEXED_BYTES};
use crate::model::Kind;
use crate::store::{Store, View};

/// A search leaves the commit to [`prepare`] until the tail would be this many times
/// [`INDEX_DOCUMENTS`].
const PATIENCE: usize = 4;

/// A scope is indexed alone only if it is this many times smaller than what it would wait for.
const SMALL_SCOPE: u64 = 16;

/// How long a search waits for another thread's indexing before it looks at its scope, and how much
/// longer for each byte of that, which is about what indexing the byte takes.
const SHORT_WAIT: Duration = Duration::from_millis(20);
const WAIT_NANOS_A_BYTE: u64 = 50;

#[derive(Default)]
struct Index {
    terms: RwLock<Terms>,
    is_open: AtomicBool,
    /// The last scope that was indexed alone, since one call may search it several times.
    alone: Mutex<Option<Alone>>,
}

struct Alone {
    removal: Seq,
    scope: Vec<usize>,
    terms: Arc<Terms>,
}

#[derive(Default)]
pub(super) struct Terms {
    /// The last removal when this was opened. `None` until then.
    removal: Option<Seq>,
    disk: Option<Disk>,
    tail: BTreeMap<String, Vec<(Ordinal, u32)>>,
    /// How many documents the disk and the tail cover together.
    covered: usize,
    /// The steps of transcripts among those, which are left out of the tail until a search wants them.
    /// They are most of what is new, and a hook never does.
    passed_over: Vec<usize>,
    /// Those that any of these documents has stems in.
    languages: Languages,
}

/// The terms that one search reads.
pub(super) enum Held<'s> {
    Whole(RwLockReadGuard<'s, Terms>),
    Alone(Arc<Terms>),
}

impl Deref for Held<'_> {
    type Target = Terms;

    fn deref(&self) -> &Terms {
        match self {
            Self::Whole(terms) => terms,
            Self::Alone(terms) => terms,
        }
    }
}

/// Moves the documents that are on disk in the log to the index in `cache/`, if there are enough to
/// be worth it.
pub(crate) fn prepare(view: &View<'_>) -> Result<()> {
    let corpus = view.projection::<Corpus>()?;
    let index = view.store().slot::<Index>();
    let mut terms = index.terms.write();
    index.is_open.store(true, Ordering::Relaxed);
    terms.open(view);
    let Some(seqs) = terms.due(view, &corpus, INDEX_DOCUMENTS) else {
        return Ok(());
    };
    // Indexing may take long, and the corpus cannot follow the log while it is held.
    drop(corpus);
    let flushed = terms.flush(view, &seqs);
    index.alone.lock().take();
    flushed
}

/// Whether this process has searched the whole index, or prepared to.
pub(crate) fn is_open(store: &Store) -> bool {
    store.slot::<Index>().is_open.load(Ordering::Relaxed)
}

/// The terms of at least the documents in `scope`, which gives their places in the corpus. None of
/// them is past the view's position.
pub(super) fn terms<'s>(
    view: &View<'s>,
    corpus: &Corpus,
    has_transcripts: bool,
    scope: impl Fn() -> Vec<usize>,
) -> Result<Held<'s>> {
    let index = view.store().slot::<Index>();
    let wanted = corpus.written(view.position());
    if let Some(terms) = index.terms.try_read_for(SHORT_WAIT)
        && terms.removal >= Some(view.last_removal())
        && terms.covered >= wanted
        && (!has_transcripts || terms.passed_over.is_empty())
    {
        return Ok(Held::Whole(terms));
    }
    let bytes_of = |scope: &[usize]| bytes(scope.iter().map(|at| corpus.entries.at(*at)));
    let mut terms = match index.terms.try_write_for(SHORT_WAIT) {
        Some(terms) => terms,
        None => {
            let scope = scope();
            let own = bytes_of(&scope);
            let wait = Duration::from_nanos(own * WAIT_NANOS_A_BYTE);
            if own * SMALL_SCOPE >= bytes(corpus.entries.range(0..wanted)) {
                index.terms.write()
            } else if let Some(terms) = index.terms.try_write_for(wait) {
                terms
            } else {
                return index.alone(view, corpus, scope);
            }
        }
    };
    terms.open(view);
    let is_wanted = |entry: &Entry| has_transcripts || entry.kind != Kind::TranscriptStep;
    let unindexed = corpus.entries.range(terms.covered.min(wanted)..wanted);
    let unindexed = bytes(unindexed.filter(is_wanted));
    if unindexed > UNINDEXED_BYTES {
        let scope = scope();
        if bytes_of(&scope) * SMALL_SCOPE < unindexed {
            drop(terms);
            return index.alone(view, corpus, scope);
        }
    }
    index.is_open.store(true, Ordering::Relaxed);
    index.alone.lock().take();
    if let Some(seqs) = terms.due(view, corpus, PATIENCE * INDEX_DOCUMENTS) {
        // Where the cache cannot be written, the tail gives the same answers.
        terms.flush(view, &seqs).ok();
    }
    while terms.covered < wanted {
        let next = terms.covered;
        if is_wanted(&corpus.entries.at(next)) {
            terms.add(view, corpus, next)?;
        } else {
            terms.passed_over.push(next);
        }
        terms.covered += 1;
    }
    while has_transcripts && let Some(&next) = terms.passed_over.last() {
        terms.add(view, corpus, next)?;
        terms.passed_over.pop();
    }
    Ok(Held::Whole(RwLockWriteGuard::downgrade(terms)))
}

fn bytes(entries: impl Iterator<Item = Entry>) -> u64 {
    let lengths = entries.map(|entry| u64::from(entry.length));
    lengths.sum()
}

impl Index {
    fn alone<'s>(&self, view: &View<'_>, corpus: &Corpus, scope: Vec<usize>) -> Result<Held<'s>> {
        let removal = view.last_removal();
        if let Some(last) = &*self.alone.lock()
            && last.removal == removal
            && last.scope == scope
        {
            return Ok(Held::Alone(last.terms.clone()));
        }
        let mut terms = Terms::default();
        let mut ordinals = scope.clone();
        ordinals.sort_unstable();
        ordinals.dedup();
        for ordinal in ordinals {
            terms.add(view, corpus, ordinal)?;
        }
        let terms = Arc::new(terms);
        *self.alone.lock() = Some(Alone {
            removal,
            scope,
            terms: terms.clone(),
        });
        Ok(Held::Alone(terms))
    }
}

/// What one term of a query stands for.
pub(super) struct Sought {
    pattern: Pattern,
    /// The terms of its stems in other languages than English.
    stems: Vec<String>,
}

impl From<Pattern> for Sought {
    fn from(pattern: Pattern) -> Self {
        Self {
            pattern,
            stems: Vec::new(),
        }
    }
}

impl Terms {
    fn open(&mut self, view: &View<'_>) {
        if self.removal < Some(view.last_removal()) {
            *self = Self::on(view, Disk::open(view));
        }
    }

    fn on(view: &View<'_>, disk: Option<Disk>) -> Self {
        let covered = disk.as_ref().map_or(0, Disk::documents);
        Self {
            removal: Some(view.last_removal()),
            languages: disk.as_ref().map(Disk::languages).unwrap_or_default(),
            disk,
            tail: BTreeMap::new(),
            covered,
            passed_over: Vec::new(),
        }
    }

    fn on_disk(&self) -> usize {
        self.disk.as_ref().map_or(0, Disk::documents)
    }

    /// The documents that are safe in the log, if the disk lacks `threshold` of them.
    fn due(&self, view: &View<'_>, corpus: &Corpus, threshold: usize) -> Option<Vec<Seq>> {
        let synced = corpus.written(view.position().min(view.store().log().synced()));
        let seqs = corpus.entries.range(0..synced).map(|entry| entry.seq);
        (synced >= self.on_disk() + threshold).then(|| seqs.collect())
    }

    fn flush(&mut self, view: &View<'_>, seqs: &[Seq]) -> Result<()> {
        if let Some(disk) = disk::extend(view, seqs, self.disk.as_ref())?
            && disk.documents() > self.on_disk()
        {
            *self = Self::on(view, Some(disk));
        }
        Ok(())
    }

    fn add(&mut self, view: &View<'_>, corpus: &Corpus, ordinal: usize) -> Result<()> {
        let thing = view.version(corpus.entries.at(ordinal).seq)?.thing;
        if let Some(document) = thing.document() {
            let languages = terms::of_document(&document, |term, weight| {
                self.add_term(term, ordinal as Ordinal, weight)
            });
            self.languages = self.languages.with(languages);
        }
        Ok(())
    }

    fn add_term(&mut self, term: &str, ordinal: Ordinal, weight: u32) {
        let Some(postings) = self.tail.get_mut(term) else {
            self.tail.insert(term.into(), vec![(ordinal, weight)]);
            return;
        };
        match postings.last_mut() {
            Some((last, count)) if *last == ordinal => *count += weight,
            _ => postings.push((ordinal, weight)),
        }
    }

    /// A word stands for each of its forms, and any other term for itself.
    pub(super) fn sought(&self, term: &str, shape: Shape, spellings: &Spellings) -> Sought {
        let mut sought = Sought::from(Pattern::of_term(term, shape));
        if matches!(shape, Shape::Word | Shape::Part) && !self.languages.is_empty() {
            sought.stems = spellings.word(term).sought(self.languages);
        }
        sought
    }

    /// Visits each document that has what is sought, with its weighted count. A document may be
    /// visited several times, and its counts then add up.
    pub(super) fn postings(
        &self,
        sought: &Sought,
        mut visit: impl FnMut(Ordinal, u32),
    ) -> Result<()> {
        let mut counts = Vec::new();
        for stem in &sought.stems {
            self.of_pattern(&Pattern::Exact(stem.clone()), |ordinal, count| {
                counts.push((ordinal, count / FULL * INFLECTED));
            })?;
        }
        if counts.is_empty() {
            return self.of_pattern(&sought.pattern, visit);
        }
        // One word of a document is there as it is spelt, and under a stem for each language. So
        // the document's count is the highest of those, and not their sum.
        let mut spelt = Vec::new();
        self.of_pattern(&sought.pattern, |ordinal, count| {
            spelt.push((ordinal, count))
        })?;
        spelt.sort_unstable();
        for forms in spelt.chunk_by(|a, b| a.0 == b.0) {
            let sum = forms.iter().map(|form| form.1).fold(0, u32::saturating_add);
            counts.push((forms[0].0, sum));
        }
        counts.sort();
        for readings in counts.chunk_by(|a, b| a.0 == b.0) {
            let (ordinal, highest) = readings[readings.len() - 1];
            visit(ordinal, highest);
        }
        Ok(())
    }

    /// Visits each document that has a term of `pattern`, once for each such term, with that term's
    /// weighted count.
    fn of_pattern(&self, pattern: &Pattern, mut visit: impl FnMut(Ordinal, u32)) -> Result<()> {
        if let Some(disk) = &self.disk {
            disk.postings(pattern, &mut visit)?;
        }
        let prefix = pattern.prefix();
        let from_prefix = (Bound::Included(prefix), Bound::Unbounded);
        for (term, postings) in self.tail.range::<str, _>(from_prefix) {
            if !term.starts_with(prefix) {
                break;
            }
            if let Some(weight) = pattern.weight(term) {
                for &(ordinal, count) in postings {
                    visit(ordinal, count * weight);
                }
            }
            if let Pattern::Exact(_) = pattern {
                break;
            }
        }
        Ok(())
    }
}
