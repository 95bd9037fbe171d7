//! Projections, and how each is loaded, caught up and saved on its own.
//!
//! A projection keeps every version, so one that is folded up to the head also answers for each
//! earlier position.

use std::ops::ControlFlow;

use parking_lot::{RecursiveRwLock, RecursiveRwLockReadGuard, RecursiveRwLockWriteGuard};
use relive_log::Seq;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checkpoint::{self, Saved};
use super::{Store, View};
use crate::error::{Error, Result};
use crate::model::Stored;

/// A state that is a fold of the log.
pub(crate) trait Projection:
    Default + Serialize + DeserializeOwned + Send + Sync + 'static
{
    /// The name of its checkpoint.
    const NAME: &str;

    /// Whether it is folded from payloads that a removal may change.
    const FEELS_REMOVALS: bool = true;

    /// Folds one event. It uses no clock, I/O or randomness, and fails only on bytes that do not
    /// decode, before it has changed anything.
    fn apply(&mut self, event: &Stored<'_>) -> Result<()>;

    /// Rebuilds the look-up tables that a checkpoint leaves out.
    fn reindex(&mut self) {}
}

/// What keeping the cache does to one projection, whatever its type.
#[derive(Clone, Copy)]
pub(crate) struct Upkeep {
    /// Folds it up to a view.
    pub(crate) fold: fn(&View<'_>) -> Result<()>,
    /// Saves it, if it has moved far enough.
    pub(crate) save: fn(&Store) -> Result<()>,
    /// Lets go of it, if it was folded before a removal and has not been needed since.
    pub(crate) drop_before: fn(&Store, Seq),
    /// Reads any bytes as its checkpoint.
    #[cfg(any(test, fuzzing))]
    pub(crate) fuzz: fn(&Store, &[u8]),
}

impl Upkeep {
    #[cfg(any(test, fuzzing))]
    pub(crate) const TIMELINE: Self = Self::of::<super::timeline::Timeline>();

    pub(crate) const fn of<P: Projection>() -> Self {
        Self {
            fold: |view| view.fold::<P>(),
            save: |store| store.slot::<Slot<P>>().save(store),
            drop_before: |store, removal| store.slot::<Slot<P>>().drop_before(removal),
            #[cfg(any(test, fuzzing))]
            fuzz: checkpoint::fuzz::<P>,
        }
    }
}

/// A projection that no other thread changes while it is held.
pub(crate) type Guard<'a, P> = parking_lot::MappedRecursiveRwLockReadGuard<'a, P>;

/// A projection that is loaded when it is first asked for.
#[derive(Default)]
pub(super) struct Slot<P>(RecursiveRwLock<Folded<P>>);

#[derive(Default)]
struct Folded<P> {
    state: P,
    /// The last event that is folded in.
    seq: Seq,
    /// The last removal before the fold began. A later one changes events that are already folded.
    /// `None` until loaded.
    removal: Option<Seq>,
    saved: Saved,
}

impl<P: Projection> Slot<P> {
    /// The projection, folded at least up to `position`, from the log as it is after the removal at
    /// `removal`.
    pub(super) fn get(&self, store: &Store, position: Seq, removal: Seq) -> Result<Guard<'_, P>> {
        // A recursive read does not queue behind a writer, so a query can ask again for what it
        // already holds.
        let mut folded = self.0.read();
        if folded.removal < Some(removal) || folded.seq < position {
            drop(folded);
            let mut writing = self.0.write();
            if writing.removal < Some(removal) {
                let (saved, state) = checkpoint::load(store, removal).unwrap_or_default();
                *writing = Folded {
                    state,
                    seq: saved.seq,
                    removal: Some(removal),
                    saved,
                };
            }
            writing.fold(store, position)?;
            folded = RecursiveRwLockWriteGuard::downgrade(writing);
        }
        Ok(RecursiveRwLockReadGuard::map(folded, |folded| {
            &folded.state
        }))
    }

    pub(super) fn save(&self, store: &Store) -> Result<()> {
        let folded = self.0.read();
        let Some(removal) = folded.removal else {
            return Ok(());
        };
        let seq = folded.seq;
        if seq < folded.saved.due() || store.log().synced() < seq {
            return Ok(());
        }
        let cache = if P::FEELS_REMOVALS {
            store.hold_cache(removal)
        } else {
            store.open_cache()
        };
        let Some(cache) = cache else { return Ok(()) };
        let saved = checkpoint::save(store, &cache, seq, removal, &folded.state)?;
        drop(folded);
        self.0.write().saved = saved;
        Ok(())
    }

    fn drop_before(&self, removal: Seq) {
        let is_stale = self.0.read().removal.is_some_and(|known| known < removal);
        if is_stale {
            *self.0.write() = Folded::default();
        }
    }
}

impl<P: Projection> Folded<P> {
    fn fold(&mut self, store: &Store, position: Seq) -> Result<()> {
        store.log().scan(self.seq.next()..=position, |event| {
            let event = Stored::new(event)?;
            event.unless_undecodable(self.state.apply(&event))?;
            self.seq = event.header.seq;
            Ok::<_, Error>(ControlFlow::Continue(()))
        })
    }
}
