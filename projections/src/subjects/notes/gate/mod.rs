//! The quality gate: whether a note holds a lesson that will still be of use to someone else. It is
//! deterministic, and asks no model.

mod checks;
mod cues;
mod fact;
mod fields;
mod frames;
mod labels;
mod length;
mod lesson;
mod marks;

pub use checks::{Judgement, judge};
pub(crate) use fact::judge_fact;
