//! How a run began, and the runs that belong with it.

use relive_log::Seq;

use super::query::transcribed;
use super::steps::step_of;
use super::{Run, State, session_of};
use crate::error::Result;
use crate::model::{Role, RunId};
use crate::store::View;

/// A run's first prompt is among this many steps, if it has one.
const OPENING_STEPS: usize = 12;

impl Run {
    /// The first thing that its agent was asked.
    pub fn prompt(&self, view: &View<'_>) -> Result<Option<String>> {
        for &seq in self.steps.iter().take(OPENING_STEPS) {
            if let Some(step) = transcribed(view, seq)?.filter(|it| it.role == Role::Prompt) {
                return Ok(step.text);
            }
        }
        Ok(None)
    }

    /// The session that it is a subagent of.
    pub fn session(&self) -> Option<&str> {
        Some(session_of(self.id.as_str())).filter(|session| *session != self.id.as_str())
    }

    /// The run that it is a fork of.
    pub fn parent(&self, view: &View<'_>) -> Result<Option<String>> {
        match self.steps.first() {
            Some(&first) => parent_in(view, first),
            None => Ok(None),
        }
    }

    /// The runs that are forks of it.
    pub fn forks(&self, view: &View<'_>) -> Result<Vec<RunId>> {
        let state = view.projection::<State>()?;
        let mut forks = Vec::new();
        for run in state.runs.values() {
            if let Some(&first) = run.steps.first()
                && Some(&first) > self.steps.first()
                && first <= view.position()
                && parent_in(view, first)?.as_deref() == Some(self.id.as_str())
            {
                forks.push(state.id(run, view.position()));
            }
        }
        Ok(forks)
    }

    /// The runs of its subagents.
    pub fn subagents(&self, view: &View<'_>) -> Result<Vec<RunId>> {
        let state = view.projection::<State>()?;
        let Some(run) = state.find(self.id.as_str(), view.position()) else {
            return Ok(Vec::new());
        };
        let subagents = state.with_subagents(run).into_iter().skip(1);
        let begun = subagents.filter(|it| it.begun <= view.position());
        Ok(begun.map(|it| state.id(it, view.position())).collect())
    }
}

fn parent_in(view: &View<'_>, first_step: Seq) -> Result<Option<String>> {
    let start = transcribed(view, first_step)?.filter(|step| step.role == Role::Context);
    Ok(start.and_then(|step| Some(step.input["parent"].as_str()?.into())))
}

/// The number, in its run, of the step that the event at `seq` is or was committed with.
pub fn step_number(view: &View<'_>, seq: Seq) -> Result<Option<usize>> {
    Ok(step_of(view, seq)?.map(|(number, _)| number))
}

/// The same for any version of a transcript's step.
pub fn place_in_transcript(view: &View<'_>, seq: Seq) -> Result<(RunId, Option<usize>)> {
    let key = view.version(seq)?.thing.key();
    let first = view.changes(&key)?.first().copied().unwrap_or(seq);
    Ok((super::id_of(view, first)?, step_number(view, first)?))
}
