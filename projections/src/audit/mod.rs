//! Who did what. A record is derived from the same event as its write, so the audit can miss none.

mod query;
mod record;
mod state;

pub use query::{Query, select, writes_since};
pub use record::{Action, Op, Record, Target};
pub(crate) use state::State;
