//! The fold of runs: which steps and versions belong to which. It decodes context events and nothing else.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::event::{Kind, Stored};
use crate::store::{Projection, Slot, Slots};
use crate::{Author, Result, RunId, Seq};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    /// In the order in which they began.
    pub(super) runs: IndexMap<RunId, Events>,
    /// The place in `runs` of each context event's run.
    contexts: BTreeMap<Seq, usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Events {
    pub(super) steps: Vec<Seq>,
    pub(super) writes: Vec<Seq>,
}

impl Projection for State {
    const NAME: &str = "runs";

    fn apply(&mut self, event: &Stored<'_>) -> Result<()> {
        let (seq, run) = (event.header.seq, self.contexts.get(&event.header.context));
        match (event.kind, run) {
            (Some(Kind::Context), _) => {
                let run = self.runs.entry(event.decode::<Author>()?.run);
                self.contexts.insert(seq, run.index());
                run.or_default();
            }
            (Some(Kind::Step), Some(&run)) => self.runs[run].steps.push(seq),
            (Some(_), Some(&run)) => self.runs[run].writes.push(seq),
            _ => {}
        }
        Ok(())
    }

    fn slot(slots: &Slots) -> &Slot<Self> {
        &slots.runs
    }
}
