//! Erasing one thing, or one run.
//!
//! A step cannot be cut up by the thing that each part is about, so one that wrote, served or named the thing loses its
//! arguments and its whole result. It keeps its tool, its position and the ids that it served, and so `impact` still works.

use std::collections::{HashMap, HashSet};

use relive_log::Replacement;

use super::rule::{Rule, stand_in};
use crate::event::{self, Kind, Stored};
use crate::runs::{Part, Step};
use crate::{Author, Error, Key, Result, Seq, Subject, Thing, View};

const ALWAYS: Seq = Seq(u64::MAX);

const ID: &str = "/id";
const BODY: &str = "/content";
const SUMMARY: &str = "/memory/summary";

/// A shorter body may well be another thing's too.
const DISTINCT_BYTES: usize = 24;

#[derive(Default)]
pub(super) struct Erase {
    /// The keys to erase, each with the first and last seq at which it names the thing, since a rename frees an id.
    keys: HashMap<Key, (Seq, Seq)>,
    /// What a call's arguments may hold, though it changed nothing, and where: an id, a body, or a lesson's summary.
    arguments: HashSet<(&'static str, String)>,
    run: Option<String>,
    /// That run's context events.
    contexts: HashSet<Seq>,
    /// The steps that lose their text. All the steps of a script, or of a run of the agent, go by the first.
    calls: HashSet<Seq>,
    is_in_commit: bool,
}

impl Erase {
    pub(super) fn thing(view: &View<'_>, key: &Key) -> Result<Self> {
        if *key == Key::Schema {
            let hint = "to take a text out of it, use `relive erase --match-file`";
            return Err(Error::invalid("the metamodel cannot be erased whole, since the graph is read by it", hint));
        }
        let (mut erase, mut key, known) = (Self::default(), key.clone(), view.lineage(key)?);
        erase.cover(view, &known)?;
        for (at, (name, seq)) in known.iter().enumerate() {
            // It was renamed, and is not a new thing under its old key since.
            let next = known.get(at + 1).map(|(name, seq)| view.is_same_thing(name, *seq)).transpose()?;
            if view.moved_to(*seq)?.is_some() && next != Some(false) {
                let sequel = view.sequel(name, *seq)?;
                erase.cover(view, &[&known[at..=at], &sequel.versions].concat())?;
                match sequel.successor {
                    Some(successor) => erase.keys.entry(sequel.key).or_default().1 = successor.previous(),
                    None if next.is_none() => key = sequel.key,
                    None => {}
                }
            }
        }
        erase.arguments.insert((ID, key.to_string()));
        let last = erase.keys.get(&key).map_or(ALWAYS, |(_, last)| *last);
        erase.keys.insert(key, (Seq(0), last));
        Ok(erase)
    }

    /// Takes in the keys of some versions of one thing, which are in order.
    fn cover(&mut self, view: &View<'_>, versions: &[(Key, Seq)]) -> Result<()> {
        for (at, (name, seq)) in versions.iter().enumerate() {
            let last = match versions.get(at + 1) {
                Some((_, next)) => view.commit_end(*next)?,
                None if view.moved_to(*seq)?.is_some() => view.commit_end(*seq)?,
                None => ALWAYS,
            };
            let span = self.keys.entry(name.clone()).or_insert((view.commit_start(*seq)?, last));
            span.1 = span.1.max(last);
        }
        Ok(())
    }

    pub(super) fn run(run: &str) -> Self {
        Self { run: Some(run.into()), ..Self::default() }
    }

    fn span(&self, key: &Key, seq: Seq) -> Option<(Seq, Seq)> {
        self.keys.get(key).copied().filter(|(first, last)| (*first..=*last).contains(&seq))
    }

    /// The seqs in which `thing` is a part of what is being erased.
    fn belonging(&self, thing: &Thing, seq: Seq) -> Option<(Seq, Seq)> {
        let is_run = |run: &String| self.run.as_ref() == Some(run);
        let of = |keys: [Key; 2]| keys.iter().find_map(|key| self.span(key, seq));
        match thing {
            Thing::Relation(edge) => of([edge.from.clone().into(), edge.to.clone().into()]),
            Thing::NoteLink(link) => of([Key::Note(link.ends.source), Key::Note(link.ends.target)]),
            Thing::Turn(turn) => self.span(&Subject::Conversation.key(turn.conversation), seq),
            Thing::Feedback(rating) => {
                self.span(&Subject::Conversation.key(crate::graph::as_text(rating.conversation_id.as_ref()?)), seq)
            }
            Thing::Inquiry(it) => (is_run(&it.id) || self.calls.contains(&it.start)).then_some((Seq(0), ALWAYS)),
            Thing::Run(it) => (is_run(&it.run) || self.calls.contains(&it.served_by?)).then_some((Seq(0), ALWAYS)),
            _ => None,
        }
    }

    fn learn(&mut self, place: &'static str, text: &str) {
        self.arguments.extend((text.len() >= DISTINCT_BYTES).then(|| (place, text.into())));
    }

    fn step(&mut self, event: &Stored<'_>, is_in_commit: bool) -> Result<Option<Replacement>> {
        let (seq, mut step) = (event.header.seq, event.decode::<Step>()?);
        let call = if let Part::Child(start) | Part::End(start) = step.part { start } else { seq };
        let given = |place| step.arguments.pointer(place).and_then(|it| it.as_str());
        for place in [BODY, SUMMARY].into_iter().filter(|_| is_in_commit) {
            self.learn(place, given(place).unwrap_or_default());
        }
        let names = |place| given(place).is_some_and(|it| self.arguments.contains(&(place, it.into())));
        // With `as_of`, it may have read the thing under an id that it no longer has.
        let reads_past = !step.arguments["as_of"].is_null();
        let is_it =
            |key| self.keys.get(key).is_some_and(|(first, last)| *first <= seq && (step.at <= *last || reads_past));
        let is_tied = is_in_commit
            || self.contexts.contains(&event.header.context)
            || step.served.iter().chain(&step.target).any(is_it)
            || [ID, BODY, SUMMARY].into_iter().any(names)
            || step.resumes().is_some_and(|source| self.calls.contains(&source));
        self.calls.extend(is_tied.then_some(call));
        let is_due = self.calls.contains(&call) && step.erase();
        Ok(is_due.then(|| Replacement::StandIn(event::encode(&step))))
    }
}

impl Rule for Erase {
    fn replace(&mut self, event: &Stored<'_>) -> Result<Option<Replacement>> {
        let (seq, mut replacement) = (event.header.seq, None);
        if let Some(version) = event.version()? {
            let key = version.thing.key();
            if let Some(span) = self.span(&key, seq).or_else(|| self.belonging(&version.thing, seq)) {
                match &version.thing {
                    Thing::Entity(entity) => self.learn(BODY, &entity.content),
                    Thing::Note(note) => self.learn(SUMMARY, &note.memory.summary),
                    _ => {}
                }
                self.is_in_commit |= !key.subject().is_bookkeeping();
                self.keys.insert(key, span);
                replacement = stand_in(version, false);
            }
        } else if event.kind == Some(Kind::Step) {
            replacement = self.step(event, self.is_in_commit)?;
        } else if event.kind == Some(Kind::Context)
            && self.run.as_deref() == Some(event.decode::<Author>()?.run.as_str())
        {
            self.contexts.insert(seq);
        }
        self.is_in_commit &= !event.header.last_in_commit;
        Ok(replacement)
    }
}
