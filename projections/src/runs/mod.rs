//! Runs: what each agent asked, was shown and wrote, step by step.

mod event;
mod inquiry;
mod query;
mod state;

pub use event::{Effect, Outcome, Part, Step};
pub use inquiry::{Inquiry, Status};
pub(crate) use query::step_seq;
pub use query::{Run, count, list, run, step};
pub(crate) use state::State;
