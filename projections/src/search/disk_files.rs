//! The index's files, as tantivy sees them.
//!
//! Each is taken in once, as [`contents`] does it. None is synced: a damaged index is rebuilt.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    AntiCallToken, Directory, DirectoryLock, FileHandle, Lock, OwnedBytes, TerminatingWrite,
    WatchCallback, WatchHandle, WritePtr,
};

use crate::store::{Folder, contents};

/// Files by name. A segment's files have random names and never change, so they are good for any
/// later commit that lists them.
pub(super) type Contents = HashMap<PathBuf, OwnedBytes>;

#[derive(Debug, Clone)]
pub(super) struct Files {
    folder: Arc<Folder>,
    contents: Arc<Mutex<Contents>>,
}

impl Files {
    pub(super) fn new(folder: Folder, known: Contents) -> Self {
        Self {
            folder: Arc::new(folder),
            contents: Arc::new(Mutex::new(known)),
        }
    }

    /// Those of `names` that have been read.
    pub(super) fn contents(&self, names: &HashSet<PathBuf>) -> Contents {
        let mut contents = self.contents.lock().clone();
        contents.retain(|name, _| names.contains(name));
        contents
    }

    pub(super) fn remove_all(&self) -> io::Result<()> {
        self.contents.lock().clear();
        self.folder.remove_files()
    }
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> OpenReadError {
    |error| match error.kind() {
        io::ErrorKind::NotFound => OpenReadError::FileDoesNotExist(path.into()),
        _ => OpenReadError::wrap_io_error(error, path.into()),
    }
}

impl Directory for Files {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        let mut known = self.contents.lock();
        if !known.contains_key(path) {
            let read = self.folder.open_to_read(path).and_then(contents);
            known.insert(path.into(), read.map_err(unreadable(path))?);
        }
        Ok(Arc::new(known[path].clone()))
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.contents.lock().remove(path);
        self.folder
            .remove(path)
            .map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => DeleteError::FileDoesNotExist(path.into()),
                _ => DeleteError::IoError {
                    io_error: Arc::new(error),
                    filepath: path.into(),
                },
            })
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        Ok(self.folder.has(path))
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        let file = self
            .folder
            .create_new(path)
            .map_err(|error| OpenWriteError::wrap_io_error(error, path.into()))?;
        Ok(BufWriter::new(Box::new(Unsynced(file))))
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.folder.read(path).map_err(unreadable(path))
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        self.folder.replace(path, data)
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    /// Whoever writes holds `search.lock`, and a reader that loses a race sees no index.
    fn acquire_lock(&self, _: &Lock) -> Result<DirectoryLock, LockError> {
        Ok(DirectoryLock::from(Box::new(())))
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}

struct Unsynced(File);

impl Write for Unsynced {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl TerminatingWrite for Unsynced {
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        self.flush()
    }
}
