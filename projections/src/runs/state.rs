//! The fold of runs: which steps and versions belong to which. It decodes context events and transcripts, and nothing else.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Transcribed;
use crate::event::{Kind, Stored};
use crate::store::{Projection, Slot, Slots};
use crate::thing::Changeable;
use crate::{Author, Change, Key, Result, RunId, Seq, Version};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    /// In the order in which they began.
    pub(super) runs: IndexMap<RunId, Events>,
    /// The place in `runs` of each context event's run.
    pub(super) contexts: BTreeMap<Seq, usize>,
    /// For each step that a transcript has too, the event that links them and the transcript's step.
    pub(super) origins: BTreeMap<Seq, (Seq, Key)>,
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
            (Some(Kind::Run), Some(&run)) => {
                let version: Version<Transcribed> = event.decode()?;
                self.runs[run].steps.extend((version.change == Change::Created && !version.expired).then_some(seq));
                version.thing.served_by.map(|step| self.origins.entry(step).or_insert((seq, version.thing.key())));
            }
            (Some(Kind::Inquiry | Kind::Account | Kind::Token), _) => {}
            (Some(_), Some(&run)) => self.runs[run].writes.push(seq),
            _ => {}
        }
        Ok(())
    }

    fn slot(slots: &Slots) -> &Slot<Self> {
        &slots.runs
    }
}
