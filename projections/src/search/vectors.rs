//! The vectors of a store's passages: making those that are lacking, and comparing them with a
//! question.

use std::collections::HashSet;
use std::fs::{self, File};
use std::thread;
use std::time::Instant;

use parking_lot::{Mutex, RwLock};
use rayon::prelude::*;
use relive_log::Seq;
use smallvec::SmallVec;

use super::corpus::Corpus;
use super::embedding::{Embedder, Vector};
use super::entry::Entry;
use super::vector_file::{FOLDER, VectorFile};
use crate::error::Result;
use crate::limits::{EMBEDDER_PATIENCE, EMBEDDING_THREADS, FEW_UNEMBEDDED, SHARED_DOCUMENTS};
use crate::model::Kind;
use crate::store::{Folder, Store, View, ends_soon, lock_within};

const LOCK: &str = "vectors.lock";

/// A version, with the digest of each of its passages.
pub(super) struct Embeddable {
    seq: Seq,
    digests: SmallVec<[u64; 3]>,
}

impl Embeddable {
    pub(super) fn of(corpus: &Corpus, entry: &Entry) -> Self {
        Self {
            seq: entry.seq,
            digests: corpus.passages_of(entry).collect(),
        }
    }

    pub(super) fn digests(&self) -> impl Iterator<Item = u64> {
        self.digests.iter().copied()
    }

    fn at(view: &View<'_>, seq: Seq) -> Result<Option<Self>> {
        let corpus = view.projection::<Corpus>()?;
        Ok(corpus.entry_at(seq).map(|entry| Self::of(&corpus, &entry)))
    }
}

/// The vectors that a store has in memory. All are read again after a removal, or for another
/// model.
#[derive(Default)]
struct Loaded {
    removal: Seq,
    file: VectorFile,
}

impl Loaded {
    fn of<'s>(view: &View<'s>) -> &'s RwLock<Self> {
        view.store().slot()
    }

    fn catch_up(&mut self, view: &View<'_>, embedder: &dyn Embedder) {
        if self.file.model != embedder.id() || self.removal != view.last_removal() {
            self.removal = view.last_removal();
            self.file = VectorFile::new(embedder.id());
            self.file.is_brief = ends_soon();
        }
        let store = view.store();
        if let Some(cache) = store.borrowed_cache().or(store.cache()) {
            self.file.catch_up(cache).ok();
        }
        if let Some(places) = self.file.take_unsaved_places()
            && let Some(cache) = store.hold_cache(self.removal)
        {
            places.save(&cache).ok();
        }
    }

    fn has(&self, digest: u64) -> bool {
        self.file.vectors(digest).is_some()
    }

    fn lacks(&self, document: &Embeddable) -> bool {
        !document.digests.iter().all(|digest| self.has(*digest))
    }

    fn cosine(&self, question: &Vector, digest: u64) -> Option<f32> {
        question.nearest(self.file.vectors(digest)?)
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// Embeds what `documents` lack, the last of them first, until `deadline`. Gives how many still
/// lack a vector.
pub(super) fn fill(
    view: &View<'_>,
    embedder: &dyn Embedder,
    documents: &[Embeddable],
    deadline: Option<Instant>,
) -> Result<usize> {
    let loaded = Loaded::of(view);
    loaded.write().catch_up(view, embedder);
    let mut missing: Vec<_> = documents.iter().collect();
    let keep_lacking = |missing: &mut Vec<&Embeddable>| {
        let loaded = loaded.read();
        missing.retain(|document| loaded.lacks(document));
    };
    keep_lacking(&mut missing);
    if missing.is_empty() || has_passed(deadline) {
        return Ok(missing.len());
    }
    let _turn = (missing.len() > FEW_UNEMBEDDED).then(|| wait_for_turn(view, deadline));
    loaded.write().catch_up(view, embedder);
    let queue = Mutex::new(missing.iter().rev());
    let work = || {
        while !has_passed(deadline) {
            let Some(document) = queue.lock().next() else {
                break;
            };
            embed(view, embedder, document, deadline)?;
        }
        Ok(())
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(EMBEDDING_THREADS).min(missing.len());
    thread::scope(|scope| -> Result<()> {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let joined = helpers
            .into_iter()
            .map(|it| it.join().expect("embedding does not panic"));
        [work()].into_iter().chain(joined).collect()
    })?;
    keep_lacking(&mut missing);
    Ok(missing.len())
}

/// Keeps two threads or processes from embedding the same passages side by side. The turn lasts as long
/// as the file is open.
fn wait_for_turn(view: &View<'_>, deadline: Option<Instant>) -> Option<File> {
    let left = deadline.map(|it| it.saturating_duration_since(Instant::now()));
    let patience = left.map_or(EMBEDDER_PATIENCE, |left| left.min(EMBEDDER_PATIENCE));
    let lock = view.store().open_cache()?.open_to_append(LOCK).ok()?;
    lock_within(&lock, patience).ok()?.then_some(lock)
}

/// Reads the vectors and embeds a question, beside some `other` work.
pub(super) fn ask<T>(
    view: &View<'_>,
    embedder: &dyn Embedder,
    question: &str,
    other: impl FnOnce() -> Result<T>,
) -> Result<(Vector, T)> {
    let loaded = Loaded::of(view);
    let own = || {
        loaded.write().catch_up(view, embedder);
        Vector::of(embedder, question)
    };
    thread::scope(|scope| {
        let asking = scope.spawn(own);
        let done = other()?;
        Ok((asking.join().expect("embedding does not panic")?, done))
    })
}

fn embed(
    view: &View<'_>,
    embedder: &dyn Embedder,
    document: &Embeddable,
    deadline: Option<Instant>,
) -> Result<()> {
    let loaded = Loaded::of(view);
    let passages = view.version(document.seq)?.thing.passages();
    for (passage, &digest) in passages.iter().zip(&document.digests) {
        // Another text, thread or process may have got to it.
        if loaded.read().has(digest) {
            continue;
        }
        if has_passed(deadline) {
            break;
        }
        let vectors = Vector::of_whole(embedder, passage)?;
        let cache = match view.store().borrowed_cache() {
            Some(borrowed) => Folder::open_or_create(borrowed).ok(),
            None => view.store().hold_cache(view.last_removal()),
        };
        loaded.write().file.add(digest, &vectors, cache);
    }
    Ok(())
}

/// How near a document is to a question.
#[derive(Clone, Copy)]
pub(super) struct Nearness {
    /// That of its nearest passage. It is infinitely low if none has a vector.
    cosine: f32,
    pub(super) lacks_vectors: bool,
}

impl Nearness {
    const UNKNOWN: Self = Self {
        cosine: f32::NEG_INFINITY,
        lacks_vectors: false,
    };

    #[inline]
    pub(super) fn cosine(&self) -> Option<f32> {
        (self.cosine > f32::NEG_INFINITY).then_some(self.cosine)
    }
}

/// How near each of `documents` is, by the `digests` of its passages.
pub(super) fn nearness<'d, D: Sync, P: Iterator<Item = u64>>(
    view: &View<'_>,
    question: &Vector,
    documents: &'d [D],
    digests: impl Fn(&'d D) -> P + Sync,
) -> Vec<Nearness> {
    let file = &Loaded::of(view).read().file;
    let compare = |(documents, nearness): (&'d [D], &mut [Nearness])| {
        let mut owners = Vec::with_capacity(documents.len());
        let mut passages = Vec::with_capacity(documents.len());
        for (owner, document) in documents.iter().enumerate() {
            passages.extend(digests(document));
            owners.resize(passages.len(), owner);
        }
        for (owner, vectors) in owners.into_iter().zip(file.many(&passages)) {
            let nearness = &mut nearness[owner];
            match vectors.and_then(|vectors| question.nearest(vectors)) {
                Some(cosine) => nearness.cosine = nearness.cosine.max(cosine),
                None => nearness.lacks_vectors = true,
            }
        }
    };
    let mut nearness = vec![Nearness::UNKNOWN; documents.len()];
    let shares = documents.par_chunks(SHARED_DOCUMENTS);
    let results = nearness.par_chunks_mut(SHARED_DOCUMENTS);
    shares.zip(results).for_each(compare);
    nearness
}

/// The cosine of `question` with each passage of the version at `seq`.
pub(super) fn of_passages(
    view: &View<'_>,
    question: &Vector,
    seq: Seq,
) -> Result<Vec<Option<f32>>> {
    let Some(document) = Embeddable::at(view, seq)? else {
        return Ok(Vec::new());
    };
    let loaded = Loaded::of(view).read();
    let digests = document.digests.iter();
    Ok(digests.map(|it| loaded.cosine(question, *it)).collect())
}

/// `question`, moved by `share` towards the nearest passage of each of the versions at `seqs`.
pub(super) fn moved(
    view: &View<'_>,
    question: &Vector,
    seqs: &[Seq],
    share: f32,
) -> Result<Vector> {
    let mut digests = Vec::new();
    for &seq in seqs {
        let Some(document) = Embeddable::at(view, seq)? else {
            continue;
        };
        let loaded = Loaded::of(view).read();
        let cosine = |digest: &u64| loaded.cosine(question, *digest).unwrap_or(-1.0);
        let all = document.digests.into_iter();
        digests.extend(all.max_by(|a, b| cosine(a).total_cmp(&cosine(b))));
    }
    let loaded = Loaded::of(view).read();
    let stored = digests.iter().filter_map(|it| loaded.file.vectors(*it));
    Ok(question.moved_towards(stored, share))
}

/// Each model's vectors, read before a removal empties the cache, since they take long to make
/// again.
pub(crate) struct SavedVectors(Vec<VectorFile>);

impl SavedVectors {
    pub(crate) fn read(store: &Store) -> Self {
        let mut files = Vec::new();
        if let Some(cache) = store.cache()
            && let Ok(entries) = fs::read_dir(cache.join(FOLDER))
        {
            for entry in entries.flatten() {
                let Ok(model) = entry.file_name().into_string() else {
                    continue;
                };
                let mut file = VectorFile::new(&model);
                if file.catch_up(cache).is_ok() {
                    files.push(file);
                }
            }
        }
        Self(files)
    }

    /// Puts back those of the passages that are still in the log.
    pub(crate) fn restore(self, view: &View<'_>) -> Result<()> {
        for file in self.0 {
            let corpus = view.projection::<Corpus>()?;
            let mut records = Vec::new();
            let mut seen = HashSet::new();
            for digest in corpus.passages.iter().filter(|it| seen.insert(*it)) {
                if let Some(record) = file.record(digest) {
                    records.extend_from_slice(record);
                }
            }
            let cache = view.store().hold_cache(view.last_removal());
            VectorFile::new(&file.model).append(&records, cache);
        }
        Ok(())
    }
}

/// Whether a thing of one of `kinds` exists that can be searched by meaning.
pub fn has_embeddable(view: &View<'_>, kinds: &[Kind]) -> Result<bool> {
    let corpus = view.projection::<Corpus>()?;
    Ok(corpus.totals(kinds, view.position()).documents > 0)
}

/// Embeds what the things of `kinds` lack, in that order, until `deadline`. Gives how many still
/// lack a vector.
pub fn embed_pending(
    view: &View<'_>,
    embedder: &dyn Embedder,
    kinds: &[Kind],
    deadline: Option<Instant>,
) -> Result<usize> {
    let corpus = view.projection::<Corpus>()?;
    let mut documents = Vec::new();
    // The last is embedded first.
    for kind in kinds.iter().rev() {
        for entry in corpus.entries.iter() {
            if entry.kind == *kind && entry.is_live(view.position()) {
                documents.push(Embeddable::of(&corpus, &entry));
            }
        }
    }
    drop(corpus);
    fill(view, embedder, &documents, deadline)
}

/// Whether the version at `seq` has its vectors, or needs none. It embeds nothing.
pub fn is_embedded(view: &View<'_>, embedder: &dyn Embedder, seq: Seq) -> Result<bool> {
    let Some(document) = Embeddable::at(view, seq)? else {
        return Ok(true);
    };
    let lacking = fill(view, embedder, &[document], Some(Instant::now()))?;
    Ok(lacking == 0)
}
