//! Ratings of the research agent's answers.

mod event;
mod query;

pub use event::{Feedback, Rating, RunContext};
pub use query::{Summary, list, summary};
