//! Forgetting on purpose: what has expired, one thing, one run, or one text wherever it occurs.
//!
//! Each [`Target`] is a rule that says what becomes of an event. The log does the rewriting, and no link changes.

mod erase;
mod event;
mod expire;
mod redact;
mod rule;
mod secret;

pub use event::{Account, Cause};
pub use rule::{Forgetting, Target};
pub use secret::{ERASED, Secret};
