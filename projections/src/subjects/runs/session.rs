//! A coding agent's session: its run, and those of its subagents.

use relive_log::{Micros, Seq};

use super::query::transcribed;
use super::{Run, State, run};
use crate::error::Result;
use crate::model::{EventKind, TranscriptStep};
use crate::store::{View, up_to};

const SUBAGENT: &str = "/agent-";

/// The run of a subagent whose transcript gives it no id.
const NAMELESS_SUBAGENT: &str = "/subagent";

/// The name of a subagent's run.
pub fn subagent_of(session: &str, agent: Option<&str>) -> String {
    match agent {
        Some(agent) => format!("{session}{SUBAGENT}{agent}"),
        None => format!("{session}{NAMELESS_SUBAGENT}"),
    }
}

/// The reverse of that. Any other run is its own session.
pub fn session_of(run: &str) -> &str {
    match run.split_once(SUBAGENT) {
        Some((session, _)) => session,
        None => run.strip_suffix(NAMELESS_SUBAGENT).unwrap_or(run),
    }
}

/// What a run and its subagents wrote, also by calls that were recorded under another run.
pub(crate) fn writes_of_session(view: &View<'_>, id: &str) -> Result<Vec<Seq>> {
    let mut writes = run(view, id)?.writes;
    let state = view.projection::<State>()?;
    let position = view.position();
    let Some(session) = state.find(id.trim(), position) else {
        return Ok(writes);
    };
    for part in state.with_subagents(session) {
        writes.extend(up_to(&part.writes, position));
        for &step in &part.served_elsewhere {
            if state.origins[step].0 > position {
                continue;
            }
            let Some(&place) = state.contexts.get(&view.header(step)?.context) else {
                continue;
            };
            let until_step = up_to(&state.runs[place].writes, step);
            let earlier = up_to(until_step, view.commit_start(step)?.previous());
            writes.extend(&until_step[earlier.len()..]);
        }
    }
    writes.sort_unstable();
    writes.dedup();
    Ok(writes)
}

/// The calls that relive has served `since` that time, and that no transcript's call has been paired
/// with, latest first.
pub fn unlinked_steps(view: &View<'_>, since: Option<Micros>) -> Result<Vec<Seq>> {
    let mut steps = Vec::new();
    for seq in (1..=view.position().0).rev().map(Seq) {
        if since.is_some() && Some(view.time_of(seq)?) < since {
            break;
        }
        if view.is_of_kind(seq, EventKind::Step)? {
            steps.push(seq);
        }
    }
    let state = view.projection::<State>()?;
    steps.retain(|seq| !state.origins.contains_key(seq));
    Ok(steps)
}

/// Whether `run` has a step from a transcript of which `holds` is true.
pub fn has_call(
    view: &View<'_>,
    run: &Run,
    holds: impl Fn(&TranscriptStep) -> bool,
) -> Result<bool> {
    for &seq in &run.steps {
        if transcribed(view, seq)?.is_some_and(|step| holds(&step)) {
            return Ok(true);
        }
    }
    Ok(false)
}
