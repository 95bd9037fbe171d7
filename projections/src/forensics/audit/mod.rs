//! Who did what. A record is derived from the same event as its write, so the audit can miss none.

mod activity;
mod calls;
mod count;
mod lookup;
mod op;
mod query;
mod readers;
mod record;
mod state;
mod turn;

pub use activity::{Activity, activity, changes_around};
pub use count::{Count, Grouping, count};
pub(super) use lookup::{Narrowing, look_up};
pub use op::{Action, Op};
pub use query::{Query, horizon_met, select, unknown_names, writes_since};
pub(super) use query::{check_agent, contexts_of, dealings};
pub(super) use readers::Readers;
pub use record::{Record, Subject};
pub(crate) use state::State;
pub(super) use turn::Turn;
