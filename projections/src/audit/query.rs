//! Picking records by intersecting the audit's lists. No event is read until a record is loaded.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::{Op, Record, State};
use crate::event::Kind;
use crate::runs::Step;
use crate::store::Stay;
use crate::text::{did_you_mean, quote};
use crate::version::up_to;
use crate::{Author, Channel, Error, Key, Result, RunId, Seq, View, When};

/// Which records are wanted. All the conditions that are set must hold.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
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
}

impl Query {
    fn has_author(&self) -> bool {
        self.user.is_some() || self.tool.is_some() || self.agent.is_some() || self.run.is_some()
    }

    fn admits(&self, Author { principal, run }: &Author) -> bool {
        self.user.as_ref().is_none_or(|user| *user == principal.user)
            && self.tool.is_none_or(|tool| tool == principal.tool)
            && (self.agent.is_none() || self.agent == principal.agent)
            && self.run.as_ref().is_none_or(|wanted| wanted.trim() == run.as_str())
    }

    fn wants(&self, op: Op) -> bool {
        self.ops.contains(&op) || if op == Op::Read { self.reads } else { self.ops.is_empty() }
    }
}

/// The seqs of the records that match, in order, up to the view's position.
pub fn select(view: &View<'_>, query: &Query) -> Result<Vec<Seq>> {
    let names = query.subject.as_ref().map(|id| names(view, Key::readings(id))).transpose()?;
    let state = view.projection::<State>()?;
    let in_range = |seqs| {
        let seqs = up_to(seqs, view.position());
        &seqs[seqs.partition_point(|seq| *seq < query.since)..]
    };
    let by_op: Vec<_> =
        state.by_op.iter().filter(|(op, _)| query.wants(**op)).map(|(_, seqs)| in_range(seqs)).collect();
    let mut narrowed = names.map(|names| {
        merged(names.iter().filter_map(|(key, last)| Some(in_range(up_to(state.by_key.get(key)?, *last)))))
    });
    if query.has_author() {
        let contexts = state.by_context.values().filter(|(author, _)| query.admits(author));
        let by_author = merged(contexts.map(|(_, seqs)| in_range(seqs)));
        match &mut narrowed {
            Some(seqs) => seqs.retain(|seq| by_author.binary_search(seq).is_ok()),
            None => narrowed = Some(by_author),
        }
    }
    let Some(mut seqs) = narrowed else { return Ok(merged(by_op.into_iter())) };
    seqs.retain(|seq| by_op.iter().any(|seqs| seqs.binary_search(seq).is_ok()));
    Ok(seqs)
}

/// The record of each write after the position `since`. It reads those events, and loads no index.
pub fn writes_since(view: &View<'_>, since: Seq) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    view.scan(since.next()..=view.position(), |event| {
        let op = event.version()?.and_then(|version| Op::of_change(&version.change, version.thing.key().subject()));
        if op.is_some() || event.kind == Some(Kind::Account) {
            records.push(Record::load(view, event.header.seq)?);
        }
        Ok(std::ops::ControlFlow::Continue(()))
    })?;
    Ok(records)
}

/// For each run that was served the thing of `stay` after `from`, the first step in which it was.
pub(crate) fn first_reads(view: &View<'_>, stay: &Stay, from: Seq) -> Result<IndexMap<RunId, Seq>> {
    let (key, state, mut firsts) = (&stay.key, view.projection::<State>()?, IndexMap::new());
    let reads = state.by_op.get(&Op::Read).map_or(&[][..], Vec::as_slice);
    for &seq in up_to(state.by_key.get(key).map_or(&[][..], |seqs| seqs), view.position()) {
        // A script that failed counts as a refused write, and may have been shown things all the same.
        if seq > from
            && (reads.binary_search(&seq).is_ok()
                || (view.header(seq)?.kind == Kind::Step as u16 && view.load::<Step>(seq)?.served.contains(key)))
            && ((stay.previous == Seq(0) && stay.next.is_none()) || stay.spans(position_read(view, seq)?))
        {
            state
                .by_context
                .get(&view.header(seq)?.context)
                .map(|(author, _)| *firsts.entry(author.run.clone()).or_insert(seq));
        }
    }
    Ok(firsts)
}

/// The position that the step at `seq` read.
fn position_read(view: &View<'_>, seq: Seq) -> Result<Seq> {
    let step = view.load::<Step>(seq)?;
    let when =
        Some(&step.arguments["as_of"]).filter(|it| !it.is_null()).map(|it| crate::graph::as_text(it).parse::<When>());
    let past = when.and_then(|when| when.ok()?.position(&view.at_any(step.at).ok()?, step.clock).ok());
    Ok(past.unwrap_or(step.at))
}

/// The context events of an agent, each with its run.
pub(crate) fn contexts_of(view: &View<'_>, agent: &str) -> Result<BTreeMap<Seq, RunId>> {
    let state = view.projection::<State>()?;
    let own = state
        .by_context
        .range(..=view.position())
        .filter(|(_, (author, _))| author.principal.agent.as_deref() == Some(agent));
    Ok(own.map(|(seq, (author, _))| (*seq, author.run.clone())).collect())
}

/// Refuses the name of an agent that there has never been.
pub fn check_agent(view: &View<'_>, agent: &str) -> Result<()> {
    let state = view.projection::<State>()?;
    let known =
        state.by_context.range(..=view.position()).filter_map(|(_, (author, _))| author.principal.agent.as_ref());
    let known: BTreeSet<_> = known.collect();
    if known.iter().any(|name| *name == agent) {
        return Ok(());
    }
    let hint = did_you_mean(agent, known).unwrap_or_else(|| "`relive audit --count-by agent` lists them".into());
    Err(Error::not_found(format!("there is no agent {}", quote(agent)), hint))
}

/// Each of `keys`, and each that one was renamed from, with the last seq at which it did.
fn names(view: &View<'_>, keys: impl IntoIterator<Item = Key>) -> Result<Vec<(Key, Seq)>> {
    let mut names = Vec::new();
    for key in keys {
        let lineage = if key.can_move() { view.lineage(&key)? } else { Vec::new() };
        names.extend(
            lineage.windows(2).filter(|pair| pair[0].0 != pair[1].0).map(|pair| (pair[0].0.clone(), pair[1].1)),
        );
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
