//! Keeping removed text out of `cache/`, though processes that still have it in memory write there.
//!
//! `cache/removal` names the removal after which the cache was made. A process writes only while it shares a lock on the
//! store's folder and that file names the removal that it knows. Whoever knows a later one empties the cache, under the same
//! lock held alone.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::atomic::Ordering;

use crate::{Error, Head, Result, Seq, Store};

const MARK: &str = "removal";

impl Store {
    /// The removal that the cache is marked with. `None` if that is not of this history.
    fn marked(&self, cache: &Path) -> Option<Seq> {
        let Ok(text) = fs::read_to_string(cache.join(MARK)) else { return Some(Seq(0)) };
        text.parse::<Head>()
            .ok()
            .filter(|mark| self.log.head_at(mark.seq).is_ok_and(|it| it == *mark))
            .map(|mark| mark.seq)
    }

    fn empty_cache(&self, removal: Seq, waits: bool) -> io::Result<()> {
        let Some(cache) = self.cache().filter(|cache| self.marked(cache) < Some(removal)) else { return Ok(()) };
        let lock = File::open(&self.folder)?;
        if waits {
            lock.lock()?
        } else {
            lock.try_lock()?
        }
        if self.marked(cache) < Some(removal) {
            remove(cache)?;
            fs::create_dir_all(cache)?;
            fs::write(cache.join(MARK), self.log.head_at(removal).map_err(io::Error::other)?.to_string())?;
        }
        Ok(())
    }

    /// Empties the cache if it is from before `removal`, and waits for those who are writing to it.
    pub(crate) fn settle_cache(&self, removal: Seq) -> Result<()> {
        self.empty_cache(removal, true).map_err(Error::io("empty", self.folder.join("cache")))
    }

    /// The same, for a removal whose own process may have died, and without waiting.
    pub(super) fn meet_removal(&self, removal: Seq) {
        if self.met.load(Ordering::Relaxed) < removal.0 && self.empty_cache(removal, false).is_ok() {
            self.met.store(removal.0, Ordering::Relaxed);
        }
    }

    /// Allows writing what was read after `removal` to the cache, until it is dropped. `None` if there has been a later one.
    pub(crate) fn hold_cache(&self, removal: Seq) -> Option<File> {
        let (cache, lock) = (self.cache()?, File::open(&self.folder).ok()?);
        self.empty_cache(removal, false).ok()?;
        lock.lock_shared().ok().filter(|()| self.marked(cache) == Some(removal)).map(|()| lock)
    }

    /// Throws `cache/` away. It is rebuilt from the log as it is needed.
    pub fn clear_cache(&mut self) -> Result<()> {
        (self.slots, self.index, self.vectors) = Default::default();
        self.cache().map_or(Ok(()), |cache| remove(cache).map_err(Error::io("remove", cache)))
    }
}

fn remove(cache: &Path) -> io::Result<()> {
    let removed = if cache.is_dir() { fs::remove_dir_all(cache) } else { fs::remove_file(cache) };
    removed.or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
