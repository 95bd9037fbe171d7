//! Steps by the many: their numbers, and the little that a scan needs of each.

use std::ops::RangeInclusive;

use relive_log::{Micros, Seq};
use serde::Deserialize;

use super::State;
use super::query::transcribed;
use crate::error::Result;
use crate::model::Role;
use crate::store::{View, up_to, within};

/// A step without its arguments and its result.
#[derive(Deserialize)]
pub(crate) struct Outline {
    pub(crate) tool: String,
    pub(crate) clock: Micros,
    #[serde(default)]
    pub(crate) failed: bool,
    #[serde(skip, default = "call")]
    pub(crate) role: Role,
    /// Whether it is a transcript's call that another step of the log served.
    #[serde(skip)]
    pub(crate) is_echo: bool,
}

fn call() -> Role {
    Role::Call
}

impl Outline {
    pub(crate) fn of(view: &View<'_>, seq: Seq) -> Result<Self> {
        let Some(step) = transcribed(view, seq)? else {
            return view.load(seq);
        };
        Ok(Self {
            tool: step.tool,
            clock: step.time.unwrap_or(view.time_of(seq)?),
            failed: step.failed,
            role: step.role,
            is_echo: step.served_by.is_some(),
        })
    }
}

/// The steps among `seqs`, of one run or of all, in the order of the log. Each has its number in
/// its run.
pub(crate) fn numbered(
    view: &View<'_>,
    run: Option<&str>,
    seqs: RangeInclusive<Seq>,
) -> Result<Vec<(Seq, usize)>> {
    let state = view.projection::<State>()?;
    let is_one_event = seqs.start() == seqs.end() && *seqs.start() > Seq(0);
    let runs: Vec<_> = if is_one_event {
        let place = state.contexts.get(&view.header(*seqs.start())?.context);
        place.map(|place| &state.runs[*place]).into_iter().collect()
    } else if let Some(id) = run {
        state.find(id, view.position()).into_iter().collect()
    } else {
        state.runs.values().collect()
    };
    let mut steps = Vec::new();
    for run in runs {
        let wanted = within(&run.steps, &seqs);
        let Some(&first) = wanted.first() else {
            continue;
        };
        let numbers = up_to(&run.steps, first).len()..;
        steps.extend(wanted.iter().copied().zip(numbers));
    }
    steps.sort();
    Ok(steps)
}
