//! Finding records by the one list that has the fewest of them, for a caller that checks each again.

use std::ops::RangeInclusive;

use relive_log::Seq;

use super::{Op, State};
use crate::error::Result;
use crate::model::{Author, Key};
use crate::store::{View, within};
use crate::subjects::runs;

/// What is known of the records that are wanted.
#[derive(Default)]
pub(crate) struct Narrowing {
    /// The key of their thing, as it prints.
    pub(crate) id: Option<String>,
    pub(crate) run: Option<String>,
    pub(crate) user: Option<String>,
    pub(crate) agent: Option<String>,
}

impl Narrowing {
    fn admits(&self, Author { principal, .. }: &Author) -> bool {
        let is_user = self.user.as_ref().is_none_or(|it| *it == principal.user);
        is_user && (self.agent.is_none() || self.agent == principal.agent)
    }
}

/// The records among `seqs` with an operation that it `wants`, oldest first. Some may not meet
/// `narrowing`.
pub(crate) fn look_up(
    view: &View<'_>,
    narrowing: &Narrowing,
    seqs: RangeInclusive<Seq>,
    wants: impl Fn(Op) -> bool,
) -> Result<Vec<(Seq, Op)>> {
    let state = view.projection::<State>()?;
    let mut lists = Vec::<&[Seq]>::new();
    let mut records = Vec::new();
    if let Some(id) = &narrowing.id {
        for key in Key::readings(id) {
            lists.push(state.about(&key, view.position()));
        }
    } else if let Some(run) = &narrowing.run {
        for context in runs::contexts_if_any(view, run)? {
            lists.extend(state.by_context.get(&context).map(|(_, seqs)| &seqs[..]));
        }
    } else if (narrowing.user.is_some() || narrowing.agent.is_some()) && seqs.start() < seqs.end() {
        let authors = state.by_context.values();
        let admitted = authors.filter(|(author, _)| narrowing.admits(author));
        lists.extend(admitted.map(|(_, seqs)| &seqs[..]));
    } else {
        for (&op, list) in state.by_op.iter().filter(|(op, _)| wants(**op)) {
            records.extend(within(list, &seqs).iter().map(|seq| (*seq, op)));
        }
    }
    for &seq in lists.into_iter().flat_map(|list| within(list, &seqs)) {
        records.extend(state.op_among(seq, &wants).map(|op| (seq, op)));
    }
    records.sort_by_key(|(seq, _)| *seq);
    records.dedup();
    Ok(records)
}
