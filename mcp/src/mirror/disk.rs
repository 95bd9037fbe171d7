//! The mirror's dealings with files.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use relive_projections::{Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::limits::MIRROR_PATIENCE;

/// Some file systems tell time this coarsely, so a file this young can change again and look the same.
const CLOCK_TICK: Duration = Duration::from_secs(2);

pub(super) fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// What a change to a file also changes: its size, when it was modified, and on Unix when its inode was.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stat(u64, Duration, i64);

impl Stat {
    /// `None` if there is no file.
    pub(super) fn of(path: &Path) -> io::Result<Option<Self>> {
        let facts = match fs::metadata(path) {
            Ok(facts) if facts.is_file() => facts,
            Err(cause) if !matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Err(cause);
            }
            _ => return Ok(None),
        };
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            facts.ctime().wrapping_mul(1_000_000_000).wrapping_add(facts.ctime_nsec())
        };
        #[cfg(not(unix))]
        let changed = 0;
        Ok(Some(Self(
            facts.len(),
            facts.modified()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
            changed,
        )))
    }

    /// Itself, if any later change is sure to show in it.
    pub(super) fn settled(self) -> Option<Self> {
        (SystemTime::UNIX_EPOCH + self.1).elapsed().is_ok_and(|age| age > CLOCK_TICK).then_some(self)
    }
}

/// Held until the file is dropped.
pub(super) fn lock(folder: &Path) -> Result<File> {
    let (path, started) = (folder.join("lock"), Instant::now());
    let file = fs::create_dir_all(folder).and_then(|()| File::create(&path)).map_err(Error::io("create", &path))?;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if started.elapsed() < MIRROR_PATIENCE => {
                std::thread::sleep((started.elapsed() / 8).clamp(Duration::from_micros(50), Duration::from_millis(5)));
            }
            locked => return locked.map(|()| file).map_err(|cause| Error::io("lock", &path)(cause.into())),
        }
    }
}

/// Puts `bytes` at `path` all at once, or removes the file, unless it is no longer as `seen`. Syncs all but its folder.
pub(super) fn replace(path: &Path, seen: Option<Stat>, bytes: Option<&[u8]>) -> io::Result<()> {
    let unchanged = || match Stat::of(path)? == seen {
        true => Ok(()),
        false => Err(io::Error::other("it was edited just then, and the edit was kept")),
    };
    let Some(bytes) = bytes else { return unchanged().and_then(|()| fs::remove_file(path)) };
    // One name serves every write, since they are made under the lock. So a crash leaves no more than one behind.
    let temporary = path.with_file_name(".relive.tmp");
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::remove_file(&temporary).ok();
    let write = || {
        let mut file = File::create_new(&temporary)?;
        fs::metadata(path).map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        file.write_all(bytes)?;
        file.sync_data()?;
        unchanged()?;
        fs::rename(&temporary, path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&temporary)))
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
