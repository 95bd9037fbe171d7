//! The audit's fold: the seqs of the records by operation, by author and by thing, each list in
//! order.

use std::collections::BTreeMap;
use std::ops::Range;

use relive_log::{Header, Seq};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Op;
use crate::error::Result;
use crate::model::{Author, Change, Effect, EventKind, Key, Role, RunId, Stored, Thing, Version};
use crate::store::{LazyList, LazyMap, Projection, up_to};
use crate::text::digest;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub(super) by_op: BTreeMap<Op, LazyList<Seq>>,
    pub(super) by_context: LazyMap<Seq, (Author, Vec<Seq>)>,
    pub(super) by_key: LazyMap<Key, SmallVec<[Seq; 2]>>,
    /// The steps that are listed under a thing for having asked for it, and may not have been
    /// served it.
    pub(super) attempts: LazyList<Seq>,
    /// A digest of the first user of each name of a run, by a digest of that name.
    first_users: LazyMap<u64, u64>,
    /// The names that a second user has given to a run too, each with the context event in which
    /// they did.
    shared_names: BTreeMap<RunId, Seq>,
    /// Each event that has another context than the one before it, with that context.
    turns: LazyMap<Seq, Seq>,
    last_context: Seq,
}

impl State {
    /// The author in the context event at `context`.
    pub(super) fn author(&self, context: Seq) -> Option<&Author> {
        let (author, _) = self.by_context.get(&context)?;
        Some(author)
    }

    /// The events around `seq` that all have its context, and that context.
    pub(super) fn turn_at(&self, seq: Seq, position: Seq) -> Option<(Range<Seq>, Seq)> {
        let (&first, &context) = self.turns.last_until(&seq)?;
        let next = self.turns.range(seq.next()..).next();
        let end = next.map_or(position.next(), |(next, _)| *next);
        Some((first..end, context))
    }

    /// The operation of the record at `seq`.
    pub(super) fn op_of(&self, seq: Seq) -> Option<Op> {
        self.op_among(seq, |_| true)
    }

    /// The same, if it is one that the caller `wants`. The lists of the others are not read.
    pub(super) fn op_among(&self, seq: Seq, wants: impl Fn(Op) -> bool) -> Option<Op> {
        let mut wanted = self.by_op.iter().filter(|(op, _)| wants(**op));
        let (op, _) = wanted.find(|(_, seqs)| seqs.binary_search(&seq).is_ok())?;
        Some(*op)
    }

    pub(super) fn reads(&self) -> &[Seq] {
        self.by_op.get(&Op::Read).map_or(&[], |seqs| seqs)
    }

    /// The records up to `position` that are about `key`.
    pub(super) fn about(&self, key: &Key, position: Seq) -> &[Seq] {
        match self.by_key.get(key) {
            Some(seqs) => up_to(seqs, position),
            None => &[],
        }
    }

    /// Lists an event as a record, unless its author is not known.
    fn add_record(&mut self, header: Header, op: Op, keys: impl IntoIterator<Item = Key>) {
        let Some((_, seqs)) = self.by_context.get_mut(&header.context) else {
            return;
        };
        seqs.push(header.seq);
        self.by_op.entry(op).or_default().push(header.seq);
        for key in keys {
            self.by_key.get_or_default(key).push(header.seq);
        }
    }

    fn add_version(&mut self, header: Header, version: &Version<Thing>) {
        if let Thing::TranscriptStep(step) = &version.thing
            && step.role == Role::Call
            && version.change == Change::Created
            && !version.expired
        {
            self.add_record(header, Op::Call, []);
        }
        let Some(op) = Op::of_change(&version.change, version.thing.kind()) else {
            return;
        };
        let key = version.thing.key();
        match &version.change {
            Change::RenamedFrom { id } => {
                self.add_record(header, op, [key, Key::Entity(id.as_str().into())])
            }
            _ => self.add_record(header, op, [key]),
        }
    }

    fn add_step(&mut self, header: Header, step: StepFacts) {
        if step.target.is_some() {
            self.attempts.push(header.seq);
        }
        if let Some(op) = Op::of_step(step.effect, step.failed, &step.served) {
            self.add_record(header, op, step.served.into_iter().chain(step.target));
        }
    }

    /// Whether more than one user had a run of this name at `position`.
    pub(super) fn is_shared(&self, name: &str, position: Seq) -> bool {
        self.shared_names
            .get(name)
            .is_some_and(|since| *since <= position)
    }

    /// What the run of `author` is called at `position`.
    pub(super) fn run_id(&self, author: &Author, position: Seq) -> RunId {
        author.run.of_user(&author.principal.user, |name| {
            self.is_shared(name, position)
        })
    }

    /// Whether `id` means the run of `author` at `position`.
    pub(super) fn is_run(&self, id: &str, author: &Author, position: Seq) -> bool {
        match id.strip_prefix(author.run.as_str()) {
            Some("") => self.run_id(author, position) == author.run,
            Some(rest) => rest.strip_prefix('@') == Some(&author.principal.user),
            None => false,
        }
    }

    fn add_context(&mut self, seq: Seq, author: Author) {
        let user = digest([&author.principal.user]);
        let name = digest([author.run.as_str()]);
        let first_user = *self.first_users.get_or_insert(name, user);
        if first_user != user {
            self.shared_names.entry(author.run.clone()).or_insert(seq);
        }
        self.by_context.get_or_insert(seq, (author, Vec::new()));
    }
}

/// The fields of a step that the fold needs.
#[derive(Deserialize)]
struct StepFacts {
    effect: Effect,
    #[serde(default)]
    failed: bool,
    target: Option<Key>,
    served: Vec<Key>,
}

impl Projection for State {
    const NAME: &str = "audit";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        let header = event.header;
        if header.context != self.last_context && event.kind != Some(EventKind::Context) {
            self.turns.get_or_insert(header.seq, header.context);
            self.last_context = header.context;
        }
        match event.kind {
            Some(EventKind::Version(kind)) => self.add_version(header, &kind.decode(event)?),
            Some(EventKind::Step) => self.add_step(header, event.decode()?),
            Some(EventKind::Account) => {
                let account = event.decode()?;
                let (op, key) = Op::of_removal(&account);
                self.add_record(header, op, key.cloned());
            }
            Some(EventKind::Token) => self.add_record(header, Op::of_token(&event.decode()?), []),
            Some(EventKind::Context) => self.add_context(header.seq, event.decode()?),
            None => {}
        }
        Ok(())
    }
}
