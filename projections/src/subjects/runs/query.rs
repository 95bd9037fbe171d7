//! Reading runs from a view.

use std::collections::{HashMap, HashSet};

use relive_log::{Micros, Seq};

use super::State;
use super::state::RunEvents;
use crate::error::{Error, Result};
use crate::model::{Changeable, EventKind, Kind, Principal, RunId, Step, TranscriptStep};
use crate::store::{View, up_to};
use crate::text::{count as counted, did_you_mean, quote};

/// A run, as far as it had got.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    /// Its name, or `NAME@USER` if another user has a run of that name too.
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

impl RunEvents {
    /// The first and last event up to the view. `None` if it has not begun, or has expired.
    fn extent(&self, view: &View<'_>) -> Option<(Seq, Seq)> {
        let (first, last) = self.span(view.position())?;
        if self.steps.is_empty() && last <= view.horizon() {
            return None;
        }
        Some((first, last))
    }

    fn span(&self, position: Seq) -> Option<(Seq, Seq)> {
        let lists = [up_to(&self.steps, position), up_to(&self.writes, position)];
        let first = lists.iter().filter_map(|seqs| seqs.first()).min()?;
        let last = lists.iter().filter_map(|seqs| seqs.last()).max()?;
        Some((*first, *last))
    }

    fn run(&self, view: &View<'_>, state: &State) -> Result<Option<Run>> {
        let Some((first, last)) = self.extent(view) else {
            return Ok(None);
        };
        Ok(Some(Run {
            id: state.id(self, view.position()),
            principal: view.author_of(first)?.principal,
            started: own_time(view, first)?,
            ended: own_time(view, last)?,
            steps: up_to(&self.steps, view.position()).to_vec(),
            writes: up_to(&self.writes, view.position()).to_vec(),
        }))
    }
}

/// Every run, oldest first.
pub fn list(view: &View<'_>) -> Result<Vec<Run>> {
    latest(view, usize::MAX)
}

/// The `count` runs that began last, oldest first.
pub fn latest(view: &View<'_>, count: usize) -> Result<Vec<Run>> {
    let state = view.projection::<State>()?;
    let mut runs = Vec::new();
    for events in state.runs.values().rev() {
        if runs.len() == count {
            break;
        }
        if let Some(run) = events.run(view, &state)? {
            runs.push(run);
        }
    }
    runs.reverse();
    Ok(runs)
}

/// How many runs there are.
pub fn count(view: &View<'_>) -> Result<usize> {
    let state = view.projection::<State>()?;
    let begun = state
        .runs
        .values()
        .filter(|events| events.extent(view).is_some());
    Ok(begun.count())
}

/// Whether any user has had a run of this name.
pub(crate) fn has_begun(view: &View<'_>, name: &RunId) -> Result<bool> {
    Ok(view.projection::<State>()?.names.contains_key(name))
}

/// The run with this id. A name that several users have given is refused, with the id of each one's
/// run.
pub fn run(view: &View<'_>, id: &str) -> Result<Run> {
    let state = view.projection::<State>()?;
    let Some(events) = state.find(id.trim(), view.position()) else {
        return Err(unknown(view, &state, id));
    };
    match events.run(view, &state)? {
        Some(run) => Ok(run),
        None if events.begun <= view.horizon() => {
            Err(view.beyond_horizon(&format!("run {}", quote(id))))
        }
        None => Err(unknown(view, &state, id)),
    }
}

fn unknown(view: &View<'_>, state: &State, id: &str) -> Error {
    let id_of = |events: &RunEvents| state.id(events, view.position()).to_string();
    let namesakes: Vec<_> = state.named(id.trim(), view.position()).map(id_of).collect();
    if namesakes.len() > 1 {
        let ids: Vec<_> = namesakes.iter().map(|id| quote(id)).collect();
        return Error::invalid(
            format!("{} is the name of more than one user's run", quote(id)),
            format!("say whose: {}", ids.join(" or ")),
        );
    }
    let begun = state
        .runs
        .values()
        .filter(|events| events.extent(view).is_some())
        .map(id_of);
    let hint = did_you_mean(id, begun).unwrap_or_else(|| "`relive runs` lists them".into());
    Error::not_found(format!("run {} not found", quote(id)), hint)
}

/// The id of the run that the event at `seq` is part of.
pub fn id_of(view: &View<'_>, seq: Seq) -> Result<RunId> {
    let state = view.projection::<State>()?;
    match state.contexts.get(&view.header(seq)?.context) {
        Some(run) => Ok(state.id(&state.runs[*run], view.position())),
        None => view.author_of(seq).map(|author| author.run),
    }
}

/// The context events of the run with this id. Each of its events points to one of them.
pub(crate) fn contexts(view: &View<'_>, id: &str) -> Result<HashSet<Seq>> {
    let state = view.projection::<State>()?;
    let run = state
        .find(id.trim(), view.position())
        .ok_or_else(|| unknown(view, &state, id))?;
    Ok(run.contexts.iter().copied().collect())
}

/// The same, but none if there is no such run.
pub(crate) fn contexts_if_any(view: &View<'_>, id: &str) -> Result<Vec<Seq>> {
    let state = view.projection::<State>()?;
    let run = state.find(id, view.position());
    Ok(run.map_or(Vec::new(), |run| run.contexts.to_vec()))
}

/// The run with this id, if there is one.
pub(crate) fn find(view: &View<'_>, id: &str) -> Result<Option<Run>> {
    let state = view.projection::<State>()?;
    match state.find(id, view.position()) {
        Some(events) => events.run(view, &state),
        None => Ok(None),
    }
}

/// The names under which no run has an event after `position`, each with its context events.
pub(crate) fn finished(view: &View<'_>, position: Seq) -> Result<HashMap<String, Vec<Seq>>> {
    let state = view.projection::<State>()?;
    let mut finished = HashMap::new();
    for (name, places) in state.names.iter() {
        let spans = places
            .iter()
            .filter_map(|place| state.runs[*place].span(view.position()));
        let last = spans.map(|(_, last)| last).max();
        if last.is_some_and(|last| last <= position) {
            let own = places.iter().flat_map(|place| &state.runs[*place].contexts);
            finished.insert(name.to_string(), own.copied().collect());
        }
    }
    Ok(finished)
}

/// The step at `seq`.
pub fn step(view: &View<'_>, seq: Seq) -> Result<Step> {
    match transcribed(view, seq)? {
        Some(step) => Ok(Step {
            erased: view.is_replaced(seq)?,
            ..step.into_step(view.time_of(seq)?)
        }),
        None => view.load(seq),
    }
}

/// The latest version of the transcript's step at `seq`, if it is one.
pub fn transcribed(view: &View<'_>, seq: Seq) -> Result<Option<TranscriptStep>> {
    if !view.is_of_kind(seq, EventKind::Version(Kind::TranscriptStep))? {
        return Ok(None);
    }
    let first: TranscriptStep = view.found(seq)?.thing;
    Ok(Some(view.optional(&first.key())?.unwrap_or(first)))
}

fn own_time(view: &View<'_>, seq: Seq) -> Result<Micros> {
    match transcribed(view, seq)?.and_then(|step| step.time) {
        Some(time) => Ok(time),
        None => view.time_of(seq),
    }
}

/// The versions that a run wrote after `after`, up to `last`.
pub(crate) fn writes_between(
    view: &View<'_>,
    id: &RunId,
    after: Seq,
    last: Seq,
) -> Result<Vec<Seq>> {
    let state = view.projection::<State>()?;
    let Some(events) = state.find(id.as_str(), view.position()) else {
        return Ok(Vec::new());
    };
    let writes = up_to(&events.writes, last);
    Ok(writes[up_to(writes, after).len()..].to_vec())
}

/// The seq of a run's step, counted from 1. Step 0 is the moment before the run began.
pub(super) fn step_seq(view: &View<'_>, id: &str, number: usize) -> Result<Seq> {
    let run = run(view, id)?;
    if number == 0 {
        let events = run.steps.iter().chain(&run.writes);
        let first = events.min().expect("a run has an event");
        return Ok(view.commit_start(*first)?.previous());
    }
    run.steps.get(number - 1).copied().ok_or_else(|| {
        let steps = counted(run.steps.len(), "step");
        let hint = format!("it has {steps}, counted from 1; step 0 is the moment before it began");
        Error::not_found(format!("run {} has no step {number}", quote(id)), hint)
    })
}
