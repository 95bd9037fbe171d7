//! Planning a removal, and carrying it out.

use std::ops::ControlFlow;

use relive_log::{Compaction, Draft, Removal, Replacement};

use super::{Account, Cause, Secret, erase::Erase, expire::Expire, redact::Redact};
use crate::event::{self, Kind, Stored};
use crate::{Author, Error, Key, Result, Seq, Store, Thing, Version, View, search};

/// What to forget.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Target {
    /// The versions that were superseded, and the runs that were finished, by this position.
    Before(Seq),
    /// Every version of a thing, with what is part of it, and the text of the steps that wrote or served it.
    Thing(Key),
    /// What a run asked and was told. What it wrote stays.
    Run(String),
    /// A text, in every event.
    Text(Secret),
}

/// Says what becomes of each event. It sees them in order, more than once, and may keep what it has learnt.
pub(super) trait Rule {
    fn replace(&mut self, event: &Stored<'_>) -> Result<Option<Replacement>>;
}

/// The stand-in that keeps what the folds need of a version: what it did, and to which thing.
pub(super) fn stand_in(version: Version<Thing>, expired: bool) -> Option<Replacement> {
    let is_done = version.erased && (expired || !version.expired);
    let bare = Version { erased: true, expired, ..version.map(|thing| thing.identity()) };
    (!is_done).then(|| Replacement::StandIn(event::encode(&bare)))
}

/// A removal that has been planned. Events that are written before it is carried out are covered too.
pub struct Forgetting<'s> {
    store: &'s Store,
    rule: Box<dyn Rule + 's>,
    account: Account,
    /// The payloads of its context and its account.
    payloads: [Vec<u8>; 2],
}

impl<'s> Forgetting<'s> {
    /// Reads the log up to `view`, and changes nothing.
    pub fn plan(view: &View<'s>, target: &Target) -> Result<Self> {
        let (rule, cause, passes): (Box<dyn Rule>, _, _) = match target {
            Target::Before(horizon) => (Box::new(Expire::new(view, *horizon)?), Cause::Expired(*horizon), 1),
            // What ties an event to the target can come after it, so the first pass finds the ties.
            Target::Thing(key) => (Box::new(Erase::thing(view, key)?), Cause::Thing(key.clone()), 2),
            Target::Run(run) => (Box::new(Erase::run(run)), Cause::Run(run.clone()), 2),
            Target::Text(secret) => (Box::new(Redact::new(view, secret)), Cause::Text, 2),
        };
        let account = Account { cause, first: Seq(0), versions: 0, steps: 0, others: 0 };
        let mut plan = Self { store: view.store(), rule, account, payloads: Default::default() };
        for _ in 0..passes {
            plan.count_anew();
            let seqs = Seq(1)..=view.position();
            view.store().log().scan(seqs, |event| plan.replace(event).map(|_| ControlFlow::Continue(())))?;
        }
        Ok(plan)
    }

    /// How much it would take, or has taken.
    pub fn account(&self) -> &Account {
        &self.account
    }

    fn count_anew(&mut self) {
        self.account = Account { cause: self.account.cause.clone(), first: Seq(0), versions: 0, steps: 0, others: 0 };
    }

    /// What it would do to the size of the log.
    pub fn estimate(&mut self, progress: impl FnMut(u64, u64)) -> Result<Compaction> {
        self.count_anew();
        self.store.log().estimate_removal(self, progress)
    }

    /// Rewrites the log, and throws away all that was cached from it, but for the embeddings of texts that remain.
    pub fn carry_out(&mut self, author: &Author, progress: impl FnMut(u64, u64)) -> Result<Compaction> {
        let (store, vectors) = (self.store, search::Saved::read(self.store));
        self.count_anew();
        self.payloads[0] = event::encode(author);
        let done = store.log().remove(self, progress)?;
        if !matches!(self.account.cause, Cause::Expired(_)) {
            store.log().discard_remains()?;
        }
        let view = store.view()?;
        store.settle_cache(view.last_removal())?;
        if self.account.events() > 0 {
            vectors.restore(&view)?;
        }
        Ok(done)
    }
}

impl Removal for Forgetting<'_> {
    type Error = Error;

    fn replace(&mut self, event: relive_log::Event<'_>) -> Result<Option<Replacement>> {
        let event = Stored::new(event)?;
        let replacement = event.kind.map(|_| self.rule.replace(&event)).transpose()?.flatten();
        if replacement.is_some() {
            if self.account.events() == 0 {
                self.account.first = event.header.seq;
            }
            *match event.kind {
                Some(Kind::Step | Kind::Run) => &mut self.account.steps,
                Some(kind) if kind.is_version() && kind != Kind::Inquiry => &mut self.account.versions,
                _ => &mut self.account.others,
            } += 1;
        }
        Ok(replacement)
    }

    fn account(&mut self, next: Seq) -> Vec<Draft<'_>> {
        self.payloads[1] = event::encode(&self.account);
        let mut account = Draft::new(Kind::Account as u16, &self.payloads[1]);
        account.context = next;
        vec![Draft::new(Kind::Context as u16, &self.payloads[0]), account]
    }
}
