//! What the lock holder does before it adds to the active segment.
//!
//! - A bad frame at or before a position known to be synced is damage. It fails, and changes
//!   nothing.
//! - Any other bytes after the last whole commit are a torn tail. It saves them aside, zeroes them
//!   and syncs.
//! - A file shorter than it was made is a cut copy. It restores its length.
//! - Unsynced commits, in a file that it has just opened, may follow a sync that failed unseen. It
//!   writes them again.
//!
//! The last rule is there because a failed sync leaves pages that look written and never will be,
//! and a later sync reports success all the same. Only a process that had the file open at the time
//! is told. So a process trusts its syncs only once it has opened the file and written everything
//! unsynced again, and after a failure it starts over.

use std::fmt;
use std::sync::Arc;

use crate::frame::SEAL_BYTES;
use crate::limits::STRETCH_BYTES;
use crate::segment::{End, Raw, Stop};
use crate::sync::Handle;
use crate::tip::Active;
use crate::{Error, Result, Seq, Writer};

pub(crate) const TORN: &str = "torn";

/// The remains of a commit that was interrupted before it was acknowledged.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TornTail {
    /// The last event that was kept.
    pub after: Seq,
    /// How many bytes were set aside.
    pub bytes: usize,
    /// The file in the log's folder that holds them now.
    pub saved_as: String,
}

impl fmt::Display for TornTail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            after,
            bytes,
            saved_as,
        } = self;
        write!(
            f,
            "a commit after seq {after} was cut off before it was acknowledged; its {bytes} \
             bytes are in {saved_as}"
        )
    }
}

/// An active segment that is safe to write to at `end`.
pub(crate) struct Ready {
    pub(crate) raw: Arc<Raw>,
    pub(crate) end: End,
    pub(crate) handle: Arc<Handle>,
}

impl Writer<'_> {
    /// Makes the active segment ready. `None` if there is none, because the last segment is sealed.
    pub(crate) fn recover(&self) -> Result<Option<Ready>> {
        let Some(Active {
            raw,
            end,
            stop,
            handle,
        }) = self.log.tip.lock().active.clone()
        else {
            return Ok(None);
        };
        if let (Stop::Blank, Some(handle)) = (stop, handle.filter(|handle| !handle.has_failed())) {
            return Ok(Some(Ready { raw, end, handle }));
        }
        let likely_end = (end.offset + 1).next_multiple_of(STRETCH_BYTES);
        // This goes by the file's name. Opening it, below, fails if that has come to mean another.
        let written_end = self.log.disk.written_end(&raw.name, likely_end);
        let has_tail = !raw.tail_within(end, written_end).is_empty();
        if has_tail && raw.was_synced_past(end) {
            return Err(raw.damage(end, stop));
        }

        let (disk, ready) = (&*self.log.disk, self.open(raw, end)?);
        if self.log.synced() < ready.raw.preamble.first() {
            // Whoever made the file may have died before its name was durable.
            disk.sync_names()?;
        }
        self.rewrite_unsynced(&ready)?;
        if has_tail {
            self.set_tail_aside(&ready)?;
        }
        if ready.raw.is_short() {
            let capacity = ready.raw.preamble.capacity.max(end.offset + SEAL_BYTES);
            ready
                .handle
                .file
                .allocate(capacity)
                .map_err(Error::io("extend", &ready.raw.name))?;
        }
        self.trust(ready)
    }

    /// Like [`Writer::recover`], for a segment that this writer has just made. Searching its zeros
    /// for a tail would bring the whole file into memory.
    pub(crate) fn enter_new(&self) -> Result<Option<Ready>> {
        let Some(Active { raw, end, .. }) = self.log.caught_up()?.active.clone() else {
            return Ok(None);
        };
        self.trust(self.open(raw, end)?)
    }

    fn open(&self, raw: Arc<Raw>, end: End) -> Result<Ready> {
        let opened = self.log.disk.open(&raw.name);
        // It is opened by its name, and must be the file that was read.
        self.log.look_at_last_segment(&mut self.log.tip.lock())?;
        let file = opened.map_err(Error::io("write", &raw.name))?;
        Ok(Ready {
            raw,
            end,
            handle: Arc::new(Handle::new(file)),
        })
    }

    fn trust(&self, ready: Ready) -> Result<Option<Ready>> {
        let mut tip = self.log.caught_up()?;
        Ok(tip.active.as_mut().map(|active| {
            active.handle = Some(ready.handle.clone());
            Ready {
                raw: active.raw.clone(),
                ..ready
            }
        }))
    }

    fn rewrite_unsynced(&self, Ready { raw, end, handle }: &Ready) -> Result<()> {
        let synced = self.log.synced();
        if synced >= end.head.seq {
            return Ok(());
        }
        let offset = raw.offset_of(synced.next())?;
        let unsynced = raw.bytes()[offset..end.offset].to_vec();
        // Pages that failed to reach the disk can be dropped from memory, and then read as they
        // were before.
        if raw
            .follow(End {
                head: self.log.head_at(synced)?,
                offset,
            })
            .0
            .head
            != end.head
        {
            return Err(Error::Rewound { seq: end.head.seq });
        }
        handle
            .file
            .write_at(offset, &unsynced)
            .map_err(Error::io("write", &raw.name))
    }

    fn set_tail_aside(&self, Ready { raw, end, handle }: &Ready) -> Result<()> {
        let tail = raw.tail(*end).to_vec();
        if tail.is_empty() {
            return Ok(());
        }
        let (disk, after) = (&*self.log.disk, end.head.seq);
        let saved_as = format!(
            "{:020}-{:08x}.{TORN}",
            after.next().0,
            crc32fast::hash(&tail)
        );
        disk.remove_temporaries(TORN)?;
        disk.publish(&saved_as, &tail, tail.len())?;
        handle
            .file
            .write_at(end.offset, &vec![0; tail.len()])
            .map_err(Error::io("write", &raw.name))?;
        self.log
            .sync_file(handle, after)
            .map_err(Error::io("sync", &raw.name))?;
        (self.log.options.on_torn_tail)(&TornTail {
            after,
            bytes: tail.len(),
            saved_as,
        });
        Ok(())
    }
}
