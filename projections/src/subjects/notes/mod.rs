//! Task memory: lessons that agents recall before work and write back after it.

mod audience;
mod command;
mod gate;
mod merge;
mod query;
mod recall;
mod state;

pub use crate::model::{
    Lesson, LinkKey, LinkType, Mode, Note, NoteId, NoteLink, OutcomeType, Receipt, Scope, Snippet,
    SourceAgent, TaskKind,
};
pub use audience::{Audience, has_group};
pub use command::{Appraisal, Decision, Request, Written, appraise, link, unlink, write};
pub(crate) use command::{check_size, links_to_similar, word_share};
pub(crate) use gate::judge_fact;
pub use gate::{Judgement, judge};
pub use query::{links, list, note};
pub(crate) use recall::is_quoted;
pub use recall::{Recall, Recalled, Why, recall, search};
pub(crate) use state::{Sign, State};
