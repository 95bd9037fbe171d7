//! Who wrote an event, without reading it.

use std::ops::Range;

use relive_log::Seq;

use super::State;
use crate::error::Result;
use crate::model::{Principal, RunId};
use crate::store::View;

/// Events in a row that have one author.
pub(crate) struct Turn {
    pub(crate) seqs: Range<Seq>,
    pub(crate) principal: Principal,
    /// As `runs` calls it.
    pub(crate) run: RunId,
}

impl Turn {
    /// The one that has the event at `seq`.
    pub(crate) fn at(view: &View<'_>, seq: Seq) -> Result<Self> {
        let state = view.projection::<State>()?;
        let turn = state.turn_at(seq, view.position());
        let known = turn.and_then(|(seqs, context)| Some((seqs, state.author(context)?.clone())));
        let (seqs, author) = match known {
            Some(known) => known,
            None => (seq..seq.next(), view.author_of(seq)?),
        };
        Ok(Self {
            seqs,
            run: state.run_id(&author, view.position()),
            principal: author.principal,
        })
    }
}
