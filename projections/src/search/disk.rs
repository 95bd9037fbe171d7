//! The index in `cache/search/`, kept by tantivy. It always holds a prefix of the corpus, and its commit says which.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tantivy::columnar::ColumnValues;
use tantivy::schema::{FAST, Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::termdict::TermStreamer;
use tantivy::{InvertedIndexReader, SegmentReader, TantivyDocument, TantivyError};

use super::corpus::{Entry, Ordinal};
use super::pattern::Pattern;
use crate::store::Stamp;
use crate::{Error, Result, View};

const TERMS: Field = Field::from_field_id(0);
const ORDINAL: Field = Field::from_field_id(1);

const WRITER_BYTES: usize = 48 << 20;

/// Terms arrive ready-made, with spaces between them, each as many times as it counts.
fn schema() -> Schema {
    let indexing = TextFieldIndexing::default().set_tokenizer("whitespace").set_fieldnorms(false);
    let mut schema = Schema::builder();
    schema.add_text_field(
        "terms",
        TextOptions::default().set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqs)),
    );
    schema.add_u64_field("ordinal", FAST);
    schema.build()
}

/// One commit of the index, open for reading.
pub(super) struct Disk {
    folder: PathBuf,
    segments: Vec<(Arc<InvertedIndexReader>, Arc<dyn ColumnValues<u64>>)>,
    documents: usize,
}

fn folder(view: &View<'_>) -> Option<PathBuf> {
    Some(view.store().cache()?.join("search"))
}

impl Disk {
    /// `None` if the index is missing, damaged or not of this log's history.
    pub(super) fn open(view: &View<'_>) -> Option<Self> {
        let folder = folder(view)?;
        let index = tantivy::Index::open_in_dir(&folder).ok()?;
        let commit = index.load_metas().ok()?;
        let (stamp, documents) = serde_json::from_str::<(Stamp, usize)>(commit.payload.as_ref()?).ok()?;
        let held: usize = commit.segments.iter().map(|segment| segment.max_doc() as usize).sum();
        if commit.schema != schema() || held != documents || !stamp.holds(view.store(), view.last_removal()) {
            return None;
        }
        let mut files = commit.list_segment_files().into_iter().filter(|file| folder.join(file).exists());
        if !files.all(|file| index.directory().validate_checksum(&file).unwrap_or(false)) {
            return None;
        }
        let mut segments = Vec::new();
        for segment in commit.segments {
            let reader = SegmentReader::open(&index.segment(segment)).ok()?;
            segments.push((
                reader.inverted_index(TERMS).ok()?,
                reader.fast_fields().u64("ordinal").ok()?.first_or_default_col(0),
            ));
        }
        Some(Self { folder, segments, documents })
    }

    pub(super) fn documents(&self) -> usize {
        self.documents
    }

    pub(super) fn postings(&self, pattern: &Pattern, visit: &mut impl FnMut(Ordinal, u32)) -> Result<()> {
        let mut read = || {
            for (index, ordinals) in &self.segments {
                let mut terms: TermStreamer<'_, _> = index.terms().search(pattern).into_stream()?;
                while let Some((term, info)) = terms.next() {
                    let Some(weight) = str::from_utf8(term).ok().and_then(|term| pattern.weight(term)) else {
                        continue;
                    };
                    let mut block = index.read_block_postings_from_terminfo(info, IndexRecordOption::WithFreqs)?;
                    while !block.docs().is_empty() {
                        for (&document, count) in block.docs().iter().zip(block.freqs()) {
                            visit(ordinals.get_val(document) as Ordinal, count * weight);
                        }
                        block.advance();
                    }
                }
            }
            Ok(())
        };
        read().map_err(Error::io("read", &self.folder))
    }
}

/// Makes the index hold `entries`, unless another process is writing it, and opens it as it then is.
pub(super) fn extend(view: &View<'_>, entries: &[Entry]) -> Result<Option<Disk>> {
    let (Some(folder), Some(last)) = (folder(view), entries.last()) else { return Ok(None) };
    let Some(_held) = view.store().hold_cache(view.last_removal()) else { return Ok(None) };
    let lock = lock(&folder).map_err(Error::io("write", &folder))?;
    let found = Disk::open(view);
    let held = found.as_ref().map_or(0, Disk::documents);
    if lock.is_none() || held >= entries.len() {
        return Ok(found);
    }
    let failed = |cause: TantivyError| Error::io("write", &folder)(io::Error::other(cause));
    let index = if found.is_some() { tantivy::Index::open_in_dir(&folder) } else { create(&folder) };
    let mut writer = index.and_then(|index| index.writer_with_num_threads(1, WRITER_BYTES)).map_err(failed)?;
    let mut text = String::new();
    for (ordinal, entry) in entries.iter().enumerate().skip(held) {
        text.clear();
        if let Some(document) = view.version(entry.seq)?.thing.document() {
            document.terms(|term, weight| (0..weight).for_each(|_| text.extend([term, " "])));
        }
        let mut document = TantivyDocument::with_capacity(text.len() + 16);
        document.add_text(TERMS, &text);
        document.add_u64(ORDINAL, ordinal as u64);
        writer.add_document(document).map_err(failed)?;
    }
    let payload = (Stamp::new(view.store(), last.seq, view.last_removal())?, entries.len());
    let mut commit = writer.prepare_commit().map_err(failed)?;
    commit.set_payload(&serde_json::to_string(&payload).expect("a stamp is plain data"));
    commit.commit().map_err(failed)?;
    writer.wait_merging_threads().map_err(failed)?;
    Ok(Disk::open(view))
}

/// The lock is beside the folder, so that it also covers throwing the folder away. `None` if it is taken.
fn lock(folder: &Path) -> io::Result<Option<File>> {
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = File::create(folder.with_extension("lock"))?;
    Ok(file.try_lock().is_ok().then_some(file))
}

fn create(folder: &Path) -> tantivy::Result<tantivy::Index> {
    fs::remove_dir_all(folder).or_else(|_| fs::remove_file(folder)).ok();
    fs::create_dir_all(folder)?;
    tantivy::Index::create_in_dir(folder, schema())
}
