//! Picking records by intersecting the audit's lists. No event is read until a record is loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use relive_log::Seq;

use super::{Op, Record, State};
use crate::error::{Error, Result};
use crate::forensics::lineage::lineage;
use crate::model::{Author, Channel, EventKind, Key, Principal, RunId};
use crate::store::{View, within};
use crate::subjects::runs;
use crate::text::{did_you_mean, quote};

/// Which records are wanted. All the conditions that are set must hold.
#[derive(Debug, Clone, Default)]
pub struct Query {
    /// The principal's user.
    pub user: Option<String>,
    /// The principal's way in.
    pub tool: Option<Channel>,
    /// The principal's agent.
    pub agent: Option<String>,
    /// The run.
    pub run: Option<String>,
    /// Any of these operations. None means all the writes, refused or not.
    pub ops: Vec<Op>,
    /// The id of a thing.
    pub subject: Option<String>,
    /// The first seq to consider.
    pub since: Seq,
    /// Whether reads are wanted too.
    pub reads: bool,
    /// The tool whose call made it. Reads count too then, and the calls in transcripts.
    pub call: Option<String>,
    /// Whether that call failed. The same count then.
    pub failed: bool,
    /// Labels of that call, each with its value.
    pub labels: Vec<(String, String)>,
}

impl Query {
    fn has_author(&self) -> bool {
        self.user.is_some() || self.tool.is_some() || self.agent.is_some() || self.run.is_some()
    }

    fn admits(&self, Author { principal, .. }: &Author) -> bool {
        self.user
            .as_ref()
            .is_none_or(|user| *user == principal.user)
            && self.tool.is_none_or(|tool| tool == principal.tool)
            && (self.agent.is_none() || self.agent == principal.agent)
    }

    fn wants(&self, op: Op) -> bool {
        let wants_any_call = self.ops.is_empty() && (self.call.is_some() || self.failed);
        let is_implied = match op {
            Op::Read => self.reads || wants_any_call,
            Op::Call => wants_any_call,
            _ => self.ops.is_empty(),
        };
        is_implied || self.ops.contains(&op)
    }
}

/// The seqs of the records that match, in order, up to the view's position.
pub fn select(view: &View<'_>, query: &Query) -> Result<Vec<Seq>> {
    let listed = listed(view, query)?;
    if !query.asks_of_calls() && !query.wants(Op::Call) {
        return Ok(listed);
    }
    let state = view.projection::<State>()?;
    let mut seqs = Vec::new();
    for seq in listed {
        if let Some(op) = state.op_of(seq)
            && query.admits_call(view, seq, op)?
        {
            seqs.push(seq);
        }
    }
    Ok(seqs)
}

/// Those that match in all that the audit's lists can tell.
fn listed(view: &View<'_>, query: &Query) -> Result<Vec<Seq>> {
    let names = match &query.subject {
        Some(id) => Some(names(view, keys_meant(view, id)?)?),
        None => None,
    };
    let state = view.projection::<State>()?;
    let wanted = query.since..=view.position();
    let by_op: Vec<_> = state
        .by_op
        .iter()
        .filter(|(op, _)| query.wants(**op))
        .map(|(_, seqs)| within(seqs, &wanted))
        .collect();
    let mut narrowed = names.map(|names| {
        let lists = names.iter().map(|(key, last)| state.about(key, *last));
        merged(lists.map(|seqs| within(seqs, &wanted)))
    });
    if query.has_author() {
        let run = query.run.as_deref().map(str::trim);
        if let Some(name) = run
            && state.is_shared(name, view.position())
        {
            // This refuses it, with the id of each user's run.
            runs::run(view, name)?;
        }
        let is_of_run = |author| run.is_none_or(|id| state.is_run(id, author, view.position()));
        let contexts = state
            .by_context
            .values()
            .filter(|(author, _)| query.admits(author) && is_of_run(author));
        let by_author = merged(contexts.map(|(_, seqs)| within(seqs, &wanted)));
        match &mut narrowed {
            Some(seqs) => seqs.retain(|seq| by_author.binary_search(seq).is_ok()),
            None => narrowed = Some(by_author),
        }
    }
    let Some(mut seqs) = narrowed else {
        return Ok(merged(by_op.into_iter()));
    };
    seqs.retain(|seq| by_op.iter().any(|seqs| seqs.binary_search(seq).is_ok()));
    Ok(seqs)
}

/// The record of each write after the position `since`. It reads those events, and loads no index.
pub fn writes_since(view: &View<'_>, since: Seq) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    view.scan(since.next()..=view.position(), |event| {
        let is_record = match event.version()? {
            Some(version) => Op::of_change(&version.change, version.thing.kind()).is_some(),
            None => event.kind == Some(EventKind::Account),
        };
        if is_record {
            let seq = event.header.seq;
            records.push(Record::by(view, seq, view.author_of(seq)?)?);
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(records)
}

/// The steps of `run` that were served `key`, and the versions of it that `run` wrote, oldest
/// first.
pub(crate) fn dealings(view: &View<'_>, key: &Key, author: &Author) -> Result<Vec<Seq>> {
    let state = view.projection::<State>()?;
    let mut own = Vec::new();
    for &seq in state.about(key, view.position()) {
        let by = state.author(view.header(seq)?.context);
        if by.is_some_and(|by| by.is_in_run_of(author)) {
            own.push(seq);
        }
    }
    Ok(own)
}

/// The horizon, if it may have taken steps that `query` asks for, and what to say of that.
pub fn horizon_met(view: &View<'_>, query: &Query) -> Result<Option<(Seq, String)>> {
    let needs_whole_steps = query.asks_of_calls() || query.wants(Op::Call);
    let (horizon, missing) = if needs_whole_steps {
        (view.horizon(), "some of their calls")
    } else if query.wants(Op::Read) || query.wants(Op::DeniedWrite) {
        (view.read_horizon()?, "their reads and refused writes")
    } else {
        return Ok(None);
    };
    if horizon == Seq(0) || query.since > horizon {
        return Ok(None);
    }
    let caveat = format!(
        "The steps of runs that finished before the horizon, seq {horizon}, have expired, so \
         {missing} are missing."
    );
    Ok(Some((horizon, caveat)))
}

/// An error for each name in `query` that the log has never had. An empty answer may be a
/// misspelling.
pub fn unknown_names(view: &View<'_>, query: &Query) -> Vec<Error> {
    let mut unknown = Vec::new();
    if let Some(user) = &query.user
        && let Err(error) = check_name(view, "user", user, |who| Some(&who.user))
    {
        unknown.push(error);
    }
    if let Some(agent) = &query.agent
        && let Err(error) = check_agent(view, agent)
    {
        unknown.push(error);
    }
    if let Some(run) = &query.run
        && let Err(error) = runs::run(view, run)
    {
        unknown.push(error);
    }
    if let Some(id) = &query.subject
        && let Err(error) = view.key_of(id)
    {
        unknown.push(error);
    }
    unknown
}

/// The context events of an agent, each with its run.
pub(crate) fn contexts_of(view: &View<'_>, agent: &str) -> Result<BTreeMap<Seq, RunId>> {
    let state = view.projection::<State>()?;
    let own = state
        .by_context
        .range(..=view.position())
        .filter(|(_, (author, _))| author.principal.agent.as_deref() == Some(agent));
    Ok(own
        .map(|(seq, (author, _))| (*seq, state.run_id(author, view.position())))
        .collect())
}

/// Refuses the name of an agent that there has never been.
pub(crate) fn check_agent(view: &View<'_>, agent: &str) -> Result<()> {
    check_name(view, "agent", agent, |who| who.agent.as_ref())
}

fn check_name(
    view: &View<'_>,
    what: &str,
    name: &str,
    name_of: fn(&Principal) -> Option<&String>,
) -> Result<()> {
    let state = view.projection::<State>()?;
    let authors = state
        .by_context
        .range(..=view.position())
        .map(|(_, (author, _))| author);
    let known: BTreeSet<_> = authors
        .filter_map(|author| name_of(&author.principal))
        .collect();
    if known.iter().any(|known| *known == name) {
        return Ok(());
    }
    let hint = did_you_mean(name, known)
        .unwrap_or_else(|| format!("`relive audit --count-by {what}` lists them"));
    Err(Error::not_found(
        format!("there is no {what} {}", quote(name)),
        hint,
    ))
}

fn keys_meant(view: &View<'_>, id: &str) -> Result<Vec<Key>> {
    match view.key_of(id) {
        Ok(key) => Ok(vec![key]),
        // A call that failed may have been aimed at a thing that never existed.
        Err(Error::NotFound(_)) => Ok(Key::readings(id)),
        Err(error) => Err(error),
    }
}

/// Each of `keys`, and each that one was renamed from, with the last seq at which it did.
fn names(view: &View<'_>, keys: impl IntoIterator<Item = Key>) -> Result<Vec<(Key, Seq)>> {
    let mut names = Vec::new();
    for key in keys {
        if key.can_move() {
            for [(old, _), (new, seq)] in lineage(view, &key)?.array_windows() {
                if old != new {
                    names.push((old.clone(), *seq));
                }
            }
        }
        names.push((key, view.position()));
    }
    Ok(names)
}

fn merged<'a>(lists: impl Iterator<Item = &'a [Seq]>) -> Vec<Seq> {
    let mut seqs: Vec<_> = lists.flatten().copied().collect();
    seqs.sort();
    seqs.dedup();
    seqs
}
