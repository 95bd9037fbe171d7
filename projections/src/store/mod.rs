//! A store: a log, the projections folded from it, and the one way to write to it.
//!
//! It knows no subject. It holds each projection in a slot, by type, and is told on opening which
//! one has the versions of each shelf.

mod batch;
mod cache;
mod checkpoint;
mod clocks;
mod contents;
mod copies;
#[cfg_attr(unix, path = "folder_unix.rs")]
#[cfg_attr(windows, path = "folder_windows.rs")]
mod folder;
mod index;
mod lazy;
#[cfg_attr(unix, path = "private_unix.rs")]
#[cfg_attr(windows, path = "private_windows.rs")]
mod private;
mod projection;
mod renames;
mod slots;
#[allow(clippy::module_inception, reason = "the file is named for its type")]
mod store;
mod things;
mod timeline;
mod versions;
mod view;
mod write;

pub use batch::Batch;
pub use cache::holder_of;
pub(crate) use cache::lock_within;
pub(crate) use checkpoint::Stamp;
pub(crate) use contents::{MAY_MAP, contents, ends_soon};
pub use contents::{check_mapped_cache, expect_to_end_soon};
pub(crate) use folder::Folder;
pub(crate) use index::{FindIndex, Ledger, VersionIndex};
pub(crate) use lazy::{LazyList, LazyMap, LazySet, LazyTable, Piece, Row};
pub(crate) use private::{create_folder, temporary_folder};
pub(crate) use projection::{Guard, Projection, Upkeep};
pub use store::Store;
pub(crate) use versions::{Versions, up_to, within};
pub use view::View;
