//! Ranked search over every kind, in any script, that ranks at a past position as it did then.
//!
//! Each version is one document. The [`Corpus`] knows when each was live, the index knows its
//! terms, and one BM25 function scores them from the statistics of the versions that were live at
//! the view's position.

mod blend;
mod bm25;
mod catalogue;
mod chat;
mod corpus;
mod disk;
mod disk_files;
mod embedding;
mod entry;
mod function_words;
mod index;
mod keys;
mod language;
mod overlap;
mod pattern;
mod query;
mod question;
mod ranking;
mod relevance;
mod sought;
mod stems;
mod stop_words;
mod terms;
mod vector_file;
mod vector_places;
mod vectors;

pub use blend::{has_meaning, search_with_meaning};
pub(crate) use corpus::Corpus;
pub(crate) use index::{is_open, prepare};
pub use query::{Hit, Hits, Query, search};
pub use question::Meaning;
pub(crate) use question::{
    Among, Weighed, Weight, best_by, groups, neighbours, weigh, weigh_threads,
};
pub(crate) use relevance::{Bar, score};

pub use catalogue::{Group, groups_in_use, newest};
pub use chat::is_chat;
pub use embedding::Embedder;
pub(crate) use language::is_english;
pub(crate) use stop_words::is_stop_word;
pub(crate) use terms::{Words, content_words, plain_words};
pub(crate) use vectors::SavedVectors;
pub use vectors::{embed_pending, has_embeddable, is_embedded};
