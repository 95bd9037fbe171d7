//! Reading runs from a view.

use std::collections::{BTreeSet, HashMap};

use super::state::Events;
use super::{Part, Role, State, Step, Transcribed};
use crate::event::Kind;
use crate::text::{clip, count as counted, did_you_mean, quote};
use crate::thing::Changeable;
use crate::version::up_to;
use crate::{Error, Micros, Principal, Result, RunId, Seq, View, audit};

/// How much of a prompt is given as the origin of a write.
const PROMPT_CHARS: usize = 1000;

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
    /// The first and last event up to the view. `None` if it has not begun, or has expired.
    fn extent(&self, view: &View<'_>) -> Option<(Seq, Seq)> {
        self.span(view.position()).filter(|(_, last)| !self.steps.is_empty() || *last > view.horizon())
    }

    fn span(&self, position: Seq) -> Option<(Seq, Seq)> {
        let lists = [up_to(&self.steps, position), up_to(&self.writes, position)];
        Some((
            *lists.iter().filter_map(|seqs| seqs.first()).min()?,
            *lists.iter().filter_map(|seqs| seqs.last()).max()?,
        ))
    }

    fn run(&self, view: &View<'_>, id: &RunId) -> Result<Option<Run>> {
        let Some((first, last)) = self.extent(view) else { return Ok(None) };
        Ok(Some(Run {
            id: id.clone(),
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
    let runs = state.runs.iter().rev().filter_map(|(id, events)| events.run(view, id).transpose()).take(count);
    Ok(runs.collect::<Result<Vec<_>>>()?.into_iter().rev().collect())
}

/// How many runs there are.
pub fn count(view: &View<'_>) -> Result<usize> {
    Ok(view.projection::<State>()?.runs.values().filter(|events| events.extent(view).is_some()).count())
}

/// The run with this name.
pub fn run(view: &View<'_>, id: &str) -> Result<Run> {
    let state = view.projection::<State>()?;
    let found = state.runs.get_key_value(id.trim()).map(|(id, events)| events.run(view, id)).transpose()?;
    found.flatten().ok_or_else(|| {
        if state.contexts.range(..=view.horizon()).any(|(_, run)| Some(*run) == state.runs.get_index_of(id.trim())) {
            return view.beyond_horizon(&format!("run {}", quote(id)));
        }
        let begun = state.runs.iter().filter(|(_, events)| events.extent(view).is_some());
        let hint = did_you_mean(id, begun.map(|(id, _)| id.as_str()));
        Error::not_found(
            format!("run {} not found", quote(id)),
            hint.unwrap_or_else(|| "`relive runs` lists them".into()),
        )
    })
}

/// The runs that have no event after `position`, each with its context events.
pub(crate) fn finished(view: &View<'_>, position: Seq) -> Result<HashMap<String, Vec<Seq>>> {
    let (state, mut finished) = (view.projection::<State>()?, HashMap::<_, Vec<_>>::new());
    for (context, (id, events)) in
        state.contexts.iter().filter_map(|(seq, run)| Some((seq, state.runs.get_index(*run)?)))
    {
        if events.span(view.position()).is_some_and(|(_, last)| last <= position) {
            finished.entry(id.to_string()).or_default().push(*context);
        }
    }
    Ok(finished)
}

/// The step at `seq`.
pub fn step(view: &View<'_>, seq: Seq) -> Result<Step> {
    match transcribed(view, seq)? {
        Some(step) => Ok(Step { erased: view.is_replaced(seq)?, ..step.step(view.time_of(seq)?) }),
        None => view.load(seq),
    }
}

/// The latest version of the transcript's step at `seq`, if it is one.
fn transcribed(view: &View<'_>, seq: Seq) -> Result<Option<Transcribed>> {
    if view.header(seq)?.kind != Kind::Run as u16 {
        return Ok(None);
    }
    let first: Transcribed = view.found(seq)?.thing;
    Ok(Some(view.optional(&first.key())?.unwrap_or(first)))
}

fn own_time(view: &View<'_>, seq: Seq) -> Result<Micros> {
    transcribed(view, seq)?.and_then(|step| step.time).map_or_else(|| view.time_of(seq), Ok)
}

/// The number and the seq of the step that the event at `seq` is, or was committed with.
pub(crate) fn step_of(view: &View<'_>, seq: Seq) -> Result<Option<(usize, Seq)>> {
    let (context, end, state) = (view.header(seq)?.context, view.commit_end(seq)?, view.projection::<State>()?);
    let steps = state.contexts.get(&context).map_or(&[][..], |run| &state.runs[*run].steps);
    let at = steps.partition_point(|step| *step < seq);
    Ok(steps.get(at).filter(|step| **step <= end).map(|step| (at + 1, *step)))
}

/// The run and the step of a transcript that called for the step at `seq`, and the last prompt before that.
pub(crate) fn origin(view: &View<'_>, seq: Seq) -> Result<Option<(RunId, usize, Option<String>)>> {
    if view.projection::<State>()?.origins.is_empty() {
        return Ok(None);
    }
    let called = match step(view, seq)?.part {
        Part::Child(start) | Part::End(start) => start,
        _ => seq,
    };
    let linked =
        view.projection::<State>()?.origins.get(&called).filter(|(linked, _)| *linked <= view.position()).cloned();
    let Some(first) = linked.map(|(_, key)| view.changes(&key)).transpose()?.and_then(|seqs| seqs.first().copied())
    else {
        return Ok(None);
    };
    let run = run(view, view.author_of(first)?.run.as_str())?;
    let earlier = up_to(&run.steps, first);
    let mut prompts =
        earlier.iter().rev().filter_map(|seq| transcribed(view, *seq).ok()?.filter(|it| it.role == Role::Prompt)?.text);
    Ok(Some((run.id, earlier.len(), prompts.next().map(|text| clip(&text, PROMPT_CHARS).into()))))
}

/// The versions that a run wrote after `after`, up to `last`.
pub(crate) fn writes_between(view: &View<'_>, id: &RunId, after: Seq, last: Seq) -> Result<Vec<Seq>> {
    let state = view.projection::<State>()?;
    let writes = state.runs.get(id).map_or(&[][..], |events| up_to(&events.writes, last));
    Ok(writes[up_to(writes, after).len()..].to_vec())
}

/// The versions that an agent wrote from `since` on, in any run.
pub(crate) fn writes_of_agent(view: &View<'_>, agent: &str, since: Seq) -> Result<Vec<Seq>> {
    audit::check_agent(view, agent)?;
    let (contexts, mut writes) = (audit::contexts_of(view, agent)?, Vec::new());
    for run in contexts.values().collect::<BTreeSet<_>>() {
        for seq in writes_between(view, run, since.previous(), view.position())? {
            writes.extend(contexts.contains_key(&view.header(seq)?.context).then_some(seq));
        }
    }
    Ok(writes)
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
