//! The index in `cache/search/`, kept by tantivy. It always holds a prefix of the corpus, and its
//! commit says which.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use relive_log::Seq;
use serde::{Deserialize, Serialize};
use tantivy::columnar::ColumnValues;
use tantivy::directory::error::OpenReadError;
use tantivy::schema::{FAST, Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::termdict::TermStreamer;
use tantivy::{IndexSettings, InvertedIndexReader, SegmentReader, TantivyDocument, TantivyError};

use super::disk_files::{Contents, Files};
use super::entry::Ordinal;
use super::language::Languages;
use super::pattern::Pattern;
use super::stems::STEMMER;
use super::terms;
use crate::error::{Error, Result};
use crate::store::{Folder, Stamp, View, check_mapped_cache};

const TERMS: Field = Field::from_field_id(0);
const ORDINAL: Field = Field::from_field_id(1);

const WRITER_BYTES: usize = 48 << 20;

const FOLDER: &str = "search";
const LOCK: &str = "search.lock";

/// Terms arrive ready-made, with spaces between them, each as many times as it counts.
fn schema() -> Schema {
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("whitespace")
        .set_fieldnorms(false)
        .set_index_option(IndexRecordOption::WithFreqs);
    let options = TextOptions::default().set_indexing_options(indexing);
    let mut schema = Schema::builder();
    schema.add_text_field("terms", options);
    schema.add_u64_field("ordinal", FAST);
    schema.build()
}

/// What a commit says of itself.
#[derive(Serialize, Deserialize)]
struct Summary {
    stamp: Stamp,
    stemmer: String,
    documents: usize,
    /// Those that any document has stems in.
    languages: Languages,
}

/// One commit of the index, open for reading.
pub(super) struct Disk {
    folder: PathBuf,
    contents: Contents,
    segments: Vec<Segment>,
    summary: Summary,
}

struct Segment {
    index: Arc<InvertedIndexReader>,
    /// Each of its documents' place in the corpus.
    ordinals: Arc<dyn ColumnValues<u64>>,
}

impl Segment {
    fn open(segment: &tantivy::Segment) -> tantivy::Result<Self> {
        let reader = SegmentReader::open(segment)?;
        Ok(Self {
            index: reader.inverted_index(TERMS)?,
            ordinals: reader.fast_fields().u64("ordinal")?.first_or_default_col(0),
        })
    }

    fn postings(&self, pattern: &Pattern, visit: &mut impl FnMut(Ordinal, u32)) -> io::Result<()> {
        let mut terms: TermStreamer<'_, _> = self.index.terms().search(pattern).into_stream()?;
        while let Some((term, info)) = terms.next() {
            let Ok(term) = str::from_utf8(term) else {
                continue;
            };
            let Some(weight) = pattern.weight(term) else {
                continue;
            };
            let mut block = self
                .index
                .read_block_postings_from_terminfo(info, IndexRecordOption::WithFreqs)?;
            while !block.docs().is_empty() {
                for (&document, count) in block.docs().iter().zip(block.freqs()) {
                    visit(self.ordinals.get_val(document) as Ordinal, count * weight);
                }
                block.advance();
            }
        }
        Ok(())
    }
}

fn folder(view: &View<'_>) -> Option<PathBuf> {
    Some(view.store().cache()?.join(FOLDER))
}

impl Disk {
    /// `None` if the index is missing, damaged or not of this log's history.
    pub(super) fn open(view: &View<'_>) -> Option<Self> {
        let folder = folder(view)?;
        let files = Files::new(Folder::open(&folder).ok()?, Contents::new());
        Self::read(view, &files, &folder)
    }

    fn read(view: &View<'_>, files: &Files, folder: &Path) -> Option<Self> {
        let index = tantivy::Index::open(files.clone()).ok()?;
        let commit = index.load_metas().ok()?;
        let summary: Summary = serde_json::from_str(commit.payload.as_ref()?).ok()?;
        let held: usize = commit
            .segments
            .iter()
            .map(|segment| segment.max_doc() as usize)
            .sum();
        if commit.schema != schema()
            || held != summary.documents
            || summary.stemmer != STEMMER
            || !summary.stamp.holds(view.store(), view.last_removal())
        {
            return None;
        }
        let names = commit.list_segment_files();
        // A segment need not have every kind of file.
        let is_sound = |name: &PathBuf| {
            matches!(
                index.directory().validate_checksum(name),
                Ok(true) | Err(OpenReadError::FileDoesNotExist(_))
            )
        };
        if !names.iter().all(is_sound) {
            return None;
        }
        let mut segments = Vec::new();
        for segment in commit.segments {
            segments.push(Segment::open(&index.segment(segment)).ok()?);
        }
        Some(Self {
            folder: folder.into(),
            contents: files.contents(&names),
            segments,
            summary,
        })
    }

    pub(super) fn documents(&self) -> usize {
        self.summary.documents
    }

    pub(super) fn languages(&self) -> Languages {
        self.summary.languages
    }

    pub(super) fn postings(
        &self,
        pattern: &Pattern,
        visit: &mut impl FnMut(Ordinal, u32),
    ) -> Result<()> {
        for segment in &self.segments {
            segment
                .postings(pattern, visit)
                .map_err(Error::io("read", &self.folder))?;
        }
        Ok(())
    }
}

/// Makes the index hold the documents at `seqs`, unless another process is writing it, and opens it as it then
/// is. The files that it shares with `known` are not read again.
pub(super) fn extend(view: &View<'_>, seqs: &[Seq], known: Option<&Disk>) -> Result<Option<Disk>> {
    let Some(folder) = folder(view) else {
        return Ok(None);
    };
    let Some(cache) = view.store().hold_cache(view.last_removal()) else {
        return Ok(None);
    };
    let extend = || {
        let lock = cache
            .open_to_append(LOCK)
            .map_err(Error::io("write", &folder))?;
        let is_ours = lock.try_lock().is_ok();
        let known = known.map(|disk| disk.contents.clone()).unwrap_or_default();
        let child = cache.child(FOLDER).map_err(Error::io("write", &folder))?;
        let files = Files::new(child, known);
        let found = Disk::read(view, &files, &folder);
        if !is_ours || found.as_ref().map_or(0, Disk::documents) >= seqs.len() {
            return Ok(found);
        }
        let held = found.map(|disk| disk.summary);
        add(view, seqs, held, &files, &folder)?;
        Ok(Disk::read(view, &files, &folder))
    };
    match extend() {
        Err(Error::Io { .. }) if view.store().has_dropped(&cache) => Ok(None),
        extended => extended,
    }
}

/// Adds the documents after those that are `held`. With `None`, the index is made anew.
fn add(
    view: &View<'_>,
    seqs: &[Seq],
    held: Option<Summary>,
    files: &Files,
    folder: &Path,
) -> Result<()> {
    let Some(&last) = seqs.last() else {
        return Ok(());
    };
    let failed = |cause: TantivyError| Error::io("write", folder)(io::Error::other(cause));
    let index = if held.is_some() {
        tantivy::Index::open(files.clone())
    } else {
        create(files)
    };
    let mut writer = index
        .and_then(|index| index.writer_with_num_threads(1, WRITER_BYTES))
        .map_err(failed)?;
    let mut text = String::new();
    let first = held.as_ref().map_or(0, |held| held.documents);
    let mut languages = held.map(|held| held.languages).unwrap_or_default();
    for (ordinal, &seq) in seqs.iter().enumerate().skip(first) {
        text.clear();
        if let Some(document) = view.version(seq)?.thing.document() {
            let own = terms::of_document(&document, |term, weight| {
                for _ in 0..weight {
                    text.extend([term, " "]);
                }
            });
            languages = languages.with(own);
        }
        let mut document = TantivyDocument::with_capacity(text.len() + 16);
        document.add_text(TERMS, &text);
        document.add_u64(ORDINAL, ordinal as u64);
        writer.add_document(document).map_err(failed)?;
    }
    let summary = Summary {
        stamp: Stamp::new(view.store(), last, view.last_removal())?,
        stemmer: STEMMER.into(),
        documents: seqs.len(),
        languages,
    };
    let mut commit = writer.prepare_commit().map_err(failed)?;
    commit.set_payload(&serde_json::to_string(&summary).expect("a summary is plain data"));
    commit.commit().map_err(failed)?;
    writer.wait_merging_threads().map_err(failed)?;
    // What has been merged may have come from a damaged file.
    check_mapped_cache().inspect_err(|_| files.remove_all().unwrap_or(()))
}

fn create(files: &Files) -> tantivy::Result<tantivy::Index> {
    files.remove_all()?;
    tantivy::Index::create(files.clone(), schema(), IndexSettings::default())
}
