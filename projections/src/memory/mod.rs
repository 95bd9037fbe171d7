//! What the research agent remembers of its user: records that are kept by hand, and entries that a model edits.

mod command;
mod event;
mod gate;
mod query;

pub use command::{Operation, Outcome};
pub use event::{Category, Entry, Record, Review, ReviewStatus, Switch};
pub use gate::issues;
pub use query::Memory;
