//! The files that hooks keep between them. They are this user's alone, and can all be deleted.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use relive_projections::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

const LOCK_POLL: Duration = Duration::from_millis(3);

/// The folder with this name in the user's state folder.
pub(super) fn folder(name: &str) -> Result<PathBuf> {
    // macOS and Windows have no such folder, and may empty that for caches.
    let base = dirs::state_dir().or_else(dirs::data_local_dir);
    let base = base.ok_or_else(|| Error::not_found("there is no home folder", "set HOME"))?;
    Ok(base.join("relive").join(name))
}

/// A file's name for any text.
pub(super) fn name_for(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}

/// `None` if the file is missing or damaged.
pub(super) fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Replaces the file whole, and does not wait for the disk.
pub(super) fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(make_parent(path)?)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(Error::io("write", path))
}

/// Writes `bytes` over the start of a file, which may be new. It costs a fraction of [`save`], since no
/// file system writes it out at once.
pub(super) fn overwrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        make_parent(path)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        file.write_all(bytes)
    };
    write().map_err(Error::io("write", path))
}

fn make_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(parent)?;
    Ok(parent)
}

/// The files in a folder that may not exist, in the order of their names, but for hidden ones.
pub(super) fn list(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let shown = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The time since a file was changed. None has passed for one that is missing.
pub(super) fn age(path: &Path) -> Duration {
    path.metadata().as_ref().map(age_of).unwrap_or_default()
}

pub(super) fn age_of(file: &fs::Metadata) -> Duration {
    let changed = file.modified().ok();
    changed.and_then(|it| it.elapsed().ok()).unwrap_or_default()
}

/// The lock lasts as long as the file is open. `None` if another has held it for all of `patience`.
pub(super) fn lock(path: &Path, patience: Duration) -> Result<Option<File>> {
    let deadline = Instant::now() + patience;
    let take = || {
        make_parent(path)?;
        let file = File::create(path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(file)),
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_POLL),
            }
        }
    };
    take().map_err(Error::io("lock", path))
}
