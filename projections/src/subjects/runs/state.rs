//! The fold of runs: which steps and versions belong to which. It decodes context events,
//! transcripts and stand-ins, and nothing else.
//!
//! A run is one user's. Two users who give the same name have a run each.

use relive_log::Seq;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::deeds::error_digest;
use super::session_of;
use crate::error::Result;
use crate::model::{
    Author, Change, Changeable, EventKind, Key, Kind, Nature, RunId, Step, Stored, TranscriptStep,
    Version,
};
use crate::store::{LazyMap, LazySet, Projection};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    /// Each by its place in the order in which they began.
    pub(super) runs: LazyMap<usize, RunEvents>,
    run_count: usize,
    /// The places in `runs` of each name's runs.
    pub(super) names: LazyMap<RunId, SmallVec<[usize; 1]>>,
    /// The place in `runs` of each context event's run.
    pub(super) contexts: LazyMap<Seq, usize>,
    /// The places in `runs` of the subagents of each session.
    subagents: LazyMap<String, Vec<usize>>,
    /// For each step that a transcript has too, the event that links them and the transcript's
    /// step.
    pub(super) origins: LazyMap<Seq, (Seq, Key)>,
    /// The digest of each failed command's error, with the version that has it.
    pub(super) failures: LazySet<(u32, Seq)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RunEvents {
    name: RunId,
    pub(super) user: String,
    /// Its first context event.
    pub(super) begun: Seq,
    pub(super) contexts: SmallVec<[Seq; 1]>,
    pub(super) steps: Vec<Seq>,
    pub(super) writes: Vec<Seq>,
    /// The steps of other runs that served its calls.
    pub(super) served_elsewhere: Vec<Seq>,
}

impl State {
    /// The runs that had this name at `position`, one for each user.
    pub(super) fn named(
        &self,
        name: &str,
        position: Seq,
    ) -> impl Iterator<Item = &RunEvents> + use<'_> {
        let runs = self
            .names
            .get(name)
            .into_iter()
            .flatten()
            .map(|place| &self.runs[*place]);
        runs.take_while(move |run| run.begun <= position)
    }

    /// What a run is called at `position`.
    pub(super) fn id(&self, run: &RunEvents, position: Seq) -> RunId {
        run.name.of_user(&run.user, |name| {
            self.named(name, position).nth(1).is_some()
        })
    }

    /// The run that is called `id` at `position`. `NAME@USER` finds a run even while no other has
    /// its name.
    pub(super) fn find(&self, id: &str, position: Seq) -> Option<&RunEvents> {
        let by_name = self
            .named(id, position)
            .find(|run| self.id(run, position).as_str() == id);
        let by_user = |(at, _): (usize, &str)| {
            self.named(&id[..at], position)
                .find(|run| run.user == id[at + 1..])
        };
        by_name.or_else(|| id.match_indices('@').find_map(by_user))
    }

    fn add_context(&mut self, seq: Seq, author: Author) {
        let session = session_of(author.run.as_str());
        let parent = (session != author.run.as_str()).then(|| session.to_owned());
        let user = author.principal.user;
        let places = self.names.get_or_default(author.run.clone());
        let known = places
            .iter()
            .copied()
            .find(|place| self.runs[*place].user == user);
        let place = known.unwrap_or(self.run_count);
        self.contexts.get_or_insert(seq, place);
        if known.is_none() {
            places.push(place);
            self.run_count += 1;
            if let Some(parent) = parent {
                self.subagents.get_or_default(parent).push(place);
            }
        }
        let new = RunEvents {
            name: author.run,
            user,
            begun: seq,
            contexts: SmallVec::new(),
            steps: Vec::new(),
            writes: Vec::new(),
            served_elsewhere: Vec::new(),
        };
        self.runs.get_or_insert(place, new).contexts.push(seq);
    }

    fn run_mut(&mut self, place: usize) -> &mut RunEvents {
        self.runs.get_mut(&place).expect("each context has its run")
    }

    /// Notes a version of a transcript's step, which the run at this place wrote. A call that its
    /// session has a step for already is no second one.
    fn add_transcribed(&mut self, run: usize, seq: Seq, version: &Version<TranscriptStep>) {
        let step = &version.thing;
        let is_echo = step.served_by.is_some_and(|it| self.is_in_session(run, it));
        if version.change == Change::Created && !version.expired && !is_echo {
            self.run_mut(run).steps.push(seq);
        }
        if let Some(served) = step.served_by
            && !self.origins.contains_key(&served)
        {
            self.origins.get_or_insert(served, (seq, step.key()));
            if !is_echo {
                self.run_mut(run).served_elsewhere.push(served);
            }
        }
        if step.failed
            && step.command().is_some()
            && let Some(digest) = step.text.as_deref().and_then(error_digest)
        {
            self.failures.insert((digest, seq));
        }
    }

    /// Whether `step` is one of the run at this place, or of the session that it is a subagent of.
    fn is_in_session(&self, run: usize, step: Seq) -> bool {
        let run = &self.runs[run];
        let session = session_of(run.name.as_str());
        let mut runs = self.named(session, step).chain([run]);
        runs.any(|run| run.steps.binary_search(&step).is_ok())
    }

    /// `run`, and if it is a session, its subagents.
    pub(super) fn with_subagents<'s>(&'s self, run: &'s RunEvents) -> Vec<&'s RunEvents> {
        let places = self.subagents.get(run.name.as_str());
        let subagents = places.into_iter().flatten().map(|place| &self.runs[*place]);
        let own = subagents.filter(|subagent| subagent.user == run.user);
        [run].into_iter().chain(own).collect()
    }
}

impl Projection for State {
    const NAME: &str = "runs";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        let seq = event.header.seq;
        let Some(kind) = event.kind else {
            return Ok(());
        };
        if kind == EventKind::Context {
            self.add_context(seq, event.decode()?);
            return Ok(());
        }
        let Some(&run) = self.contexts.get(&event.header.context) else {
            return Ok(());
        };
        match kind {
            EventKind::Step if event.is_replaced && event.decode::<Step>()?.expired => {}
            EventKind::Step => self.run_mut(run).steps.push(seq),
            EventKind::Version(Kind::TranscriptStep) => {
                self.add_transcribed(run, seq, &event.decode()?)
            }
            EventKind::Version(kind) => {
                if kind.nature() != Nature::PartOfRun {
                    self.run_mut(run).writes.push(seq);
                }
            }
            EventKind::Context | EventKind::Account | EventKind::Token => {}
        }
        Ok(())
    }
}
