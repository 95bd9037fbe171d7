//! The meaning of relive's log: its events, and the graph, search, audit and runs that are folded
//! from them.
//!
//! Imports run one way, from the top down:
//!
//! | Layer | Job |
//! |---|---|
//! | `upkeep` | Filling and saving `cache/`, for every projection |
//! | `forensics` | History, audit, impact, revert, forgetting and the archive, for any kind |
//! | `subjects` | The graph, notes, runs, access, and the research agent's data |
//! | `search` | Ranked search, by words and by meaning |
//! | `store` | [`Store`], [`View`], the index of versions, and checkpoints |
//! | `model` | Every stored type, and the table of kinds |
//! | `text`, `error`, `limits` | What all of them share |
//!
//! A [`Store`] has one way in and one way out. [`Store::write`] runs a pure decision against the
//! head and commits the events that it returns. [`Store::view`] gives a [`View`], the state at one
//! position, and every query takes one.
//!
//! ```
//! use relive_projections::graph::{self, NewEntity};
//! use relive_projections::{Author, Error, Options, Store};
//!
//! # fn main() -> Result<(), Error> {
//! # let folder = tempfile::tempdir().unwrap();
//! let store = Store::open_or_create(folder.path(), Options::default())?;
//! let author = Author::local("ada", "run-1")?;
//! let before = store.view()?.position();
//!
//! let new = NewEntity::new("service").with_id("auth").with_content("Signs people in.");
//! store.write(&author, |view, batch| {
//!     batch.push(graph::create(view, &new)?);
//!     Ok::<_, Error>(())
//! })?;
//!
//! assert!(graph::entity(&store.view()?, "auth").is_ok());
//! assert!(graph::entity(&store.view()?.at(before)?, "auth").is_err());
//! # Ok(())
//! # }
//! ```

pub mod limits;
pub mod search;
pub mod text;

mod error;
mod forensics;
mod model;
mod store;
mod subjects;
mod upkeep;

#[cfg(any(test, fuzzing))]
pub mod fuzz;
#[cfg(test)]
mod tests;

pub use error::{Error, Explanation, Result};
pub use forensics::{archive, audit, feed, forget, history, incident, sql, why};
pub use model::{
    Author, Change, Channel, Edition, Event, Found, Key, Kind, Millis, Principal, RunId, Thing,
    Version, rfc3339, rfc3339_seconds,
};
pub use relive_log::{Head, Micros, Options, Seq};
pub use store::{Batch, Store, View, check_mapped_cache, expect_to_end_soon, holder_of};
pub use subjects::graph::script;
pub use subjects::research::{conversations, dataset, feedback, preferences};
pub use subjects::runs::When;
pub use subjects::{access, graph, memory, notes};

/// Runs: what each agent asked, was shown and wrote, step by step.
pub mod runs {
    pub use crate::forensics::bodies::{
        check_body_is_as_at, check_body_is_known, check_text_is_known,
    };
    pub use crate::subjects::runs::*;
}

/// The metamodel: the types that a graph may have, and the rules that it should keep.
pub mod schema {
    pub use crate::subjects::graph::rules::{Checked, Finding, check_rules, run_rules};
    pub use crate::subjects::graph::schema::*;
}
