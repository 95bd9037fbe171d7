//! All that the log asks of the machine. Tests put a disk that loses and tears writes behind the
//! same traits.

#[cfg(unix)]
mod guard;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;

#[cfg(unix)]
pub use guard::Guarded;
#[cfg(unix)]
pub(crate) use unix::OsDisk;
#[cfg(windows)]
pub use windows::Guarded;
#[cfg(windows)]
pub(crate) use windows::OsDisk;

use crate::{Error, Result};

/// The file that [`Lock::Maintenance`] is on.
pub(crate) const MAINTENANCE_LOCK: &str = "maintenance";

/// One folder of files, as one process sees it. It stays that folder if it is moved.
pub(crate) trait Disk: Send + Sync {
    fn list(&self) -> io::Result<Vec<String>>;
    /// Maps a whole file. The map shows later writes to the file, and outlives its removal.
    fn map(&self, name: &str) -> io::Result<Box<dyn Map>>;
    /// An offset from which on the file has nothing but zeros, as far as the system tells. That is
    /// expected to be no later than `_likely`.
    fn written_end(&self, _name: &str, _likely: usize) -> Option<usize> {
        None
    }
    /// The file that has this name at the folder's path now, whichever folder that is.
    fn identify(&self, name: &str) -> io::Result<Option<Identity>>;
    /// Whether the folder's path still leads to this folder.
    fn is_in_place(&self) -> io::Result<bool>;
    /// Opens a file that exists, to write to it.
    fn open(&self, name: &str) -> io::Result<Box<dyn File>>;
    /// Like `open`, but makes the file if there is none.
    fn create(&self, name: &str) -> io::Result<Box<dyn File>>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Makes the creations, renames and removals so far durable.
    fn sync_folder(&self) -> io::Result<()>;
    /// Takes a lock against other processes, if it is free. It ends with the process that holds it.
    fn try_lock(&self, lock: Lock) -> io::Result<bool>;
    fn unlock(&self, lock: Lock);
    /// Fills `bytes` with values that nobody can predict.
    fn random(&self, bytes: &mut [u8]);
}

pub(crate) trait File: Send + Sync {
    fn write_at(&self, offset: usize, bytes: &[u8]) -> io::Result<()>;
    /// Reserves space up to `len`, so that writing and mapping there cannot run out of it. Never
    /// shrinks the file.
    fn allocate(&self, len: usize) -> io::Result<()>;
    /// Makes the file's content durable, whoever wrote it.
    fn sync(&self) -> io::Result<()>;
}

pub(crate) trait Map: Send + Sync {
    fn bytes(&self) -> &[u8];

    /// Its file, as that was when it was mapped.
    fn identity(&self) -> Identity {
        Identity::default()
    }

    /// Whether it has shown zeros in place of bytes that its file had lost.
    fn is_cut(&self) -> bool {
        false
    }
}

/// Tells a file from one that has taken its place, and from itself at another length.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    pub(crate) device: u64,
    pub(crate) inode: u64,
    pub(crate) len: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lock {
    /// Held for each commit.
    Write,
    /// Held while sealed segments are replaced.
    Maintenance,
    /// Held during a sync, so that other processes can wait for it to cover them too. No guarantee
    /// rests on it.
    Sync,
}

/// Holds a lock until it is dropped.
pub(crate) struct Held<'a>(&'a dyn Disk, Lock);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.unlock(self.1);
    }
}

impl dyn Disk {
    pub(crate) fn try_hold(&self, lock: Lock) -> Result<Option<Held<'_>>> {
        Ok(self
            .try_lock(lock)
            .map_err(Error::io("lock", "the log's folder"))?
            .then(|| Held(self, lock)))
    }

    /// Maps a file, or gives `None` if there is none.
    pub(crate) fn find(&self, name: &str) -> Result<Option<Box<dyn Map>>> {
        match self.map(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            result => result.map(Some).map_err(Error::io("read", name)),
        }
    }

    /// Whether `map` shows the file that has this name now.
    pub(crate) fn still_has(&self, name: &str, map: &dyn Map) -> Result<bool> {
        let found = self.identify(name).map_err(Error::io("find", name))?;
        Ok(found == Some(map.identity()) && !map.is_cut())
    }

    pub(crate) fn names(&self) -> Result<Vec<String>> {
        self.list().map_err(Error::io("list", "the log's folder"))
    }

    pub(crate) fn sync_names(&self) -> Result<()> {
        self.sync_folder()
            .map_err(Error::io("sync", "the log's folder"))
    }

    pub(crate) fn random_array<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        self.random(&mut bytes);
        bytes
    }

    /// Makes a durable file of `len` bytes that starts with `content`. Under `name` it is whole or
    /// not there.
    pub(crate) fn publish(&self, name: &str, content: &[u8], len: usize) -> Result<()> {
        let temporary = format!("{name}.{}.tmp", hex::encode(self.random_array::<4>()));
        let write = || {
            let file = self.create(&temporary)?;
            file.allocate(len)?;
            file.write_at(0, content)?;
            file.sync()?;
            self.rename(&temporary, name)
        };
        if let Err(cause) = write() {
            // If this fails too, `remove_temporaries` gets it later.
            let _ = self.remove(&temporary);
            return Err(Error::io("write", name)(cause));
        }
        self.sync_names()
    }

    /// Removes what interrupted calls of `publish` left, for names that end in `extension`. The
    /// caller holds the lock under which such files are written.
    pub(crate) fn remove_temporaries(&self, extension: &str) -> Result<()> {
        let is_left_over =
            |name: &String| name.ends_with(".tmp") && name.split('.').nth(1) == Some(extension);
        let mut left_over = self.names()?.into_iter().filter(is_left_over);
        left_over.try_for_each(|name| self.remove(&name).map_err(Error::io("remove", &name)))
    }
}

/// A file of the real disk.
struct Mapped {
    map: Guarded,
    identity: Identity,
}

impl Map for Mapped {
    fn bytes(&self) -> &[u8] {
        self.map.bytes()
    }

    fn identity(&self) -> Identity {
        self.identity
    }

    fn is_cut(&self) -> bool {
        self.map.is_cut()
    }
}
