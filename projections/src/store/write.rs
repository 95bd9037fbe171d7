//! The one way to write to a store.

use std::time::{Duration, Instant};

use relive_log::{Micros, Node, Seq};

use super::{Batch, Store, View, check_mapped_cache};
use crate::error::{Error, Result};
use crate::limits::{UPSTREAM_ATTEMPTS, UPSTREAM_PATIENCE};
use crate::model::{Author, Key};

impl Store {
    /// Commits the events that `decide` adds to its batch, and returns once they are on disk.
    ///
    /// The events land on exactly the head that `decide` saw: if another writer got in first, it is
    /// run again. So it must do nothing but read the view and fill the batch.
    pub fn write<T, E: From<Error>>(
        &self,
        author: &Author,
        decide: impl FnMut(&View<'_>, &mut Batch<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let (decided, head) = self.commit(author, None, decide)?;
        // A node's commit is safe upstream by now.
        if self.log.node().is_none() {
            self.log.sync(head).map_err(Error::from)?;
        }
        Ok(decided)
    }

    /// Like [`Store::write`], but waits at most `patience` for the lock, and not at all for the
    /// disk. The commit survives this process, and survives a power cut after the next
    /// [`Store::durable_head`] or write.
    pub fn write_unsynced<T, E: From<Error>>(
        &self,
        author: &Author,
        patience: Duration,
        decide: impl FnMut(&View<'_>, &mut Batch<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let (decided, _) = self.commit(author, Some(patience), decide)?;
        Ok(decided)
    }

    /// The things that `decide` would change if it ran on the head now. Nothing is written.
    pub fn rehearse<T, E: From<Error>>(
        &self,
        author: &Author,
        decide: impl FnOnce(&View<'_>, &mut Batch<'_>) -> Result<T, E>,
    ) -> Result<Vec<Key>, E> {
        let view = self.view()?;
        let mut batch = Batch::new(self, &view, author);
        decide(&view, &mut batch)?;
        Ok(batch.keys)
    }

    fn commit<T, E: From<Error>>(
        &self,
        author: &Author,
        patience: Option<Duration>,
        mut decide: impl FnMut(&View<'_>, &mut Batch<'_>) -> Result<T, E>,
    ) -> Result<(T, Seq), E> {
        let mut attempt = |view: View<'_>| {
            let mut batch = Batch::new(self, &view, author);
            let decided = decide(&view, &mut batch)?;
            batch.check()?;
            check_mapped_cache()?;
            Ok::<_, E>((decided, batch))
        };
        if let Some(node) = self.log.node() {
            return self.commit_upstream(node, patience, attempt);
        }
        // The first attempt runs without the lock, so that loading a projection holds up no other
        // writer.
        let view = self.view()?;
        let (mut decided, mut batch) = attempt(view)?;
        if batch.is_empty() {
            return Ok((decided, view.position()));
        }
        let locked = match patience {
            Some(patience) => self.log.lock_within(patience),
            None => self.log.lock(),
        };
        let writer = locked.map_err(Error::from)?;
        if writer.head().seq != view.position() {
            (decided, batch) = attempt(View::new(self, writer.head().seq)?)?;
        }
        let head = writer
            .commit(Micros::now(), &batch.drafts())
            .map_err(Error::from)?;
        batch.note_committed();
        Ok((decided, head.seq))
    }

    /// Decides on the local head, and again on the upstream's if that turns out to be another.
    fn commit_upstream<'b, T, E: From<Error>>(
        &self,
        node: Node<'_>,
        patience: Option<Duration>,
        mut attempt: impl FnMut(View<'_>) -> Result<(T, Batch<'b>), E>,
    ) -> Result<(T, Seq), E> {
        let patience = patience.unwrap_or(UPSTREAM_PATIENCE);
        for attempts_before in 0..UPSTREAM_ATTEMPTS {
            let insists = attempts_before > 0;
            let turn = node.turn(patience, insists).map_err(Error::from)?;
            let seen = turn.head().seq;
            // A refusal is held back, since it too may rest on a state that is not the latest.
            let decided = attempt(View::new(self, seen)?);
            let drafts = match &decided {
                Ok((_, batch)) => batch.drafts(),
                Err(_) => Vec::new(),
            };
            let head = match turn.commit(Micros::now(), &drafts) {
                Ok(head) => head,
                Err(relive_log::Error::Overtaken) => continue,
                Err(error) => return Err(Error::from(error).into()),
            };
            // If nothing was appended, nothing has shown that it decided on the latest state.
            if drafts.is_empty() && !insists && self.upstream_head(&node)? > seen {
                continue;
            }
            let (decided, batch) = decided?;
            batch.note_committed();
            return Ok((decided, head.seq));
        }
        Err(Error::from(relive_log::Error::Overtaken).into())
    }

    fn upstream_head(&self, node: &Node<'_>) -> Result<Seq> {
        node.pull(Instant::now())?;
        Ok(self.log.head()?.seq)
    }
}
