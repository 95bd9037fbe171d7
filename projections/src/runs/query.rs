//! Reading runs from a view.

use super::state::Events;
use super::{State, Step};
use crate::text::{count as counted, did_you_mean, quote};
use crate::version::up_to;
use crate::{Error, Micros, Principal, Result, RunId, Seq, View};

/// A run, as far as it had got.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// Its name.
    pub id: RunId,
    /// Who began it.
    pub principal: Principal,
    /// The time of its first event.
    pub started: Micros,
    /// The time of its last event.
    pub ended: Micros,
    /// The seqs of its steps. Step 1 is the first.
    pub steps: Vec<Seq>,
    /// The seqs of the versions that it wrote.
    pub writes: Vec<Seq>,
}

impl Events {
    /// The first and last event up to `position`.
    fn extent(&self, position: Seq) -> Option<(Seq, Seq)> {
        let lists = [up_to(&self.steps, position), up_to(&self.writes, position)];
        Some((
            *lists.iter().filter_map(|seqs| seqs.first()).min()?,
            *lists.iter().filter_map(|seqs| seqs.last()).max()?,
        ))
    }

    fn run(&self, view: &View<'_>, id: &RunId) -> Result<Option<Run>> {
        let Some((first, last)) = self.extent(view.position()) else { return Ok(None) };
        Ok(Some(Run {
            id: id.clone(),
            principal: view.author_of(first)?.principal,
            started: view.time_of(first)?,
            ended: view.time_of(last)?,
            steps: up_to(&self.steps, view.position()).to_vec(),
            writes: up_to(&self.writes, view.position()).to_vec(),
        }))
    }
}

/// Every run, oldest first.
pub fn list(view: &View<'_>) -> Result<Vec<Run>> {
    view.projection::<State>()?.runs.iter().filter_map(|(id, events)| events.run(view, id).transpose()).collect()
}

/// How many runs there are.
pub fn count(view: &View<'_>) -> Result<usize> {
    Ok(view.projection::<State>()?.runs.values().filter(|events| events.extent(view.position()).is_some()).count())
}

/// The run with this name.
pub fn run(view: &View<'_>, id: &str) -> Result<Run> {
    let state = view.projection::<State>()?;
    let found = state.runs.get_key_value(id.trim()).map(|(id, events)| events.run(view, id)).transpose()?;
    found.flatten().ok_or_else(|| {
        let begun = state.runs.iter().filter(|(_, events)| events.extent(view.position()).is_some());
        let hint = did_you_mean(id, begun.map(|(id, _)| id.as_str()));
        Error::not_found(
            format!("run {} not found", quote(id)),
            hint.unwrap_or_else(|| "`relive runs` lists them".into()),
        )
    })
}

/// The step at `seq`.
pub fn step(view: &View<'_>, seq: Seq) -> Result<Step> {
    view.load(seq)
}

/// The seq of a run's step, counted from 1. Step 0 is the moment before the run began.
pub(crate) fn step_seq(view: &View<'_>, id: &str, number: usize) -> Result<Seq> {
    let run = run(view, id)?;
    match number.checked_sub(1) {
        Some(index) => run.steps.get(index).copied().ok_or_else(|| {
            let hint = format!(
                "it has {}, counted from 1; step 0 is the moment before it began",
                counted(run.steps.len(), "step")
            );
            Error::not_found(format!("run {} has no step {number}", quote(id)), hint)
        }),
        None => {
            let first = run.steps.iter().chain(&run.writes).min().expect("a run has an event");
            Ok(view.commit_start(*first)?.previous())
        }
    }
}
