//! The audit's fold: the seqs of the records by operation, by author and by thing, each list in order.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Op;
use crate::event::{Kind, Stored};
use crate::runs::Effect;
use crate::store::{Projection, Slot, Slots};
use crate::{Author, Change, Key, Result, Seq};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub(super) by_op: BTreeMap<Op, Vec<Seq>>,
    pub(super) by_context: BTreeMap<Seq, (Author, Vec<Seq>)>,
    pub(super) by_key: IndexMap<Key, SmallVec<[Seq; 2]>>,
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
        let seq = event.header.seq;
        let (op, keys) = match (event.kind, event.version()?) {
            (_, Some(version)) => {
                let mut keys = vec![version.thing.key()];
                if let Change::RenamedFrom { id } = &version.change {
                    keys.push(Key::Entity(id.as_str().into()));
                }
                (Op::of_change(&version.change, keys[0].subject()), keys)
            }
            (Some(Kind::Step), _) => {
                let StepFacts { effect, failed, target, served } = event.decode()?;
                (Op::of_step(effect, failed, &served), served.into_iter().chain(target).collect())
            }
            (Some(Kind::Account), _) => {
                let account = event.decode()?;
                let (op, key) = Op::of_removal(&account);
                (Some(op), Vec::from_iter(key.cloned()))
            }
            (Some(Kind::Token), _) => (Some(Op::of_token(&event.decode()?)), Vec::new()),
            (Some(Kind::Context), _) => {
                self.by_context.insert(seq, (event.decode()?, Vec::new()));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let (Some(op), Some((_, seqs))) = (op, self.by_context.get_mut(&event.header.context)) else { return Ok(()) };
        seqs.push(seq);
        self.by_op.entry(op).or_default().push(seq);
        for key in keys {
            self.by_key.entry(key).or_default().push(seq);
        }
        Ok(())
    }

    fn slot(slots: &Slots) -> &Slot<Self> {
        &slots.audit
    }
}
