//! The fold of the shelves that need no index beyond their versions.

use relive_log::Seq;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::{Shelf, Stored};
use crate::store::{LazyList, Ledger, Projection, up_to};

pub(crate) type DatasetShelf = PlainShelf<{ Shelf::Dataset as u8 }>;
pub(crate) type PreferenceShelf = PlainShelf<{ Shelf::Preferences as u8 }>;
pub(crate) type TranscriptShelf = PlainShelf<{ Shelf::Transcripts as u8 }>;
pub(crate) type GeneralShelf = PlainShelf<{ Shelf::General as u8 }>;

/// `SHELF` makes each a type of its own, and so gives it a slot of its own.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct PlainShelf<const SHELF: u8> {
    pub(crate) ledger: Ledger,
    /// The last event of each commit that changed it.
    commits: LazyList<Seq>,
    /// Whether the commit that is being folded has changed it.
    is_changing: bool,
}

impl<const SHELF: u8> PlainShelf<SHELF> {
    pub(crate) fn commits(&self, position: Seq) -> &[Seq] {
        up_to(&self.commits, position)
    }

    fn fold(&mut self, event: &Stored<'_>, shelf: Shelf) -> Result<()> {
        if let Some(version) = event.version_on(shelf)? {
            self.ledger.push(event.header.seq, &version);
            self.is_changing = true;
        }
        if event.header.last_in_commit && self.is_changing {
            self.commits.push(event.header.seq);
            self.is_changing = false;
        }
        Ok(())
    }
}

impl Projection for DatasetShelf {
    const NAME: &str = "dataset";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        self.fold(event, Shelf::Dataset)
    }
}

impl Projection for PreferenceShelf {
    const NAME: &str = "memory";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        self.fold(event, Shelf::Preferences)
    }
}

impl Projection for TranscriptShelf {
    const NAME: &str = "transcripts";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        self.fold(event, Shelf::Transcripts)
    }
}

impl Projection for GeneralShelf {
    const NAME: &str = "conversations";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        self.fold(event, Shelf::General)
    }
}
